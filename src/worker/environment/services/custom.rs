//! A service that the user describes in the settings.

use std::path::Path;

use anyhow::Result;
use tokio::process::Command;

use super::{Service, Site, Stage, get};
use crate::model::{CustomService, ServiceFacts};

impl Service for CustomService {
    fn name(&self) -> &str {
        &self.name
    }

    fn facts(&self) -> Option<&'static ServiceFacts> {
        None
    }

    fn executables(&self) -> Vec<&str> {
        vec![self.executable()]
    }

    fn variables(&self, _: &Site) -> Result<Vec<(String, String)>> {
        Ok(self.variables.clone().into_iter().collect())
    }

    fn launch(&self, site: &Site, _: &Path, _: &str) -> Result<Vec<Stage>> {
        let program = site.program(self.executable())?;
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let folders = program
            .parent()
            .map(Path::to_owned)
            .into_iter()
            .chain(std::env::split_paths(&inherited));
        let mut command = Command::new(program);
        command
            .args(self.command.iter().skip(1))
            .env("PATH", std::env::join_paths(folders)?)
            .envs(&self.variables);
        let checks = self.ready.iter().map(|path| get(path)).collect();
        Ok(vec![Stage {
            command,
            port: self.port,
            checks,
        }])
    }

    fn port(&self) -> u16 {
        self.port
    }

    fn answers(&self, host: &str, _: u16) -> bool {
        self.hosts
            .iter()
            .map(|wanted| wanted.to_ascii_lowercase())
            .any(|wanted| {
                wanted
                    .strip_prefix('*')
                    .map_or(host == wanted, |suffix| host.ends_with(suffix))
            })
    }

    fn is_reached_directly(&self) -> bool {
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_covers_subdomains_only() {
        let table = "name = 'a'\nproviders = []\ncommand = []\nport = 8080\nhosts = ['*.Example.com', 'api.test']";
        let service: CustomService = toml::from_str(table).unwrap();
        let answered = [
            "eu.example.com",
            "api.test",
            "badexample.com",
            "v2.api.test",
        ]
        .map(|host| service.answers(host, 443));
        assert_eq!(answered, [true, true, false, false]);
    }
}
