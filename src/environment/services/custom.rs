//! A service that the user describes in the settings.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::process::Command;

use super::{Needs, Program, ProviderId, Service, Site, Stage, get};
use crate::environment::lock;
use crate::pattern::pattern;

/// One `[[services]]` table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CustomService {
    pub(crate) name: String,
    /// It starts for a configuration that uses any of these providers.
    #[schemars(with = "Vec<String>")]
    providers: Vec<ProviderId>,
    /// A program's name, then its arguments.
    command: Vec<String>,
    /// conda-forge packages that hold the program, for when it is not on `PATH`.
    #[serde(default)]
    packages: Vec<String>,
    /// Where the command listens on 127.0.0.1.
    port: u16,
    /// An HTTP path that answers with success once it is ready. Without one, an open port is enough.
    #[serde(default)]
    ready: Option<String>,
    /// Hosts whose HTTP and HTTPS calls it answers, such as `api.example.com` or `*.example.com`.
    #[serde(default)]
    hosts: Vec<String>,
    /// Set for the command, the engine and the providers.
    #[serde(default)]
    variables: BTreeMap<String, String>,
}

impl CustomService {
    /// Says what is wrong with the table, if anything is.
    pub(crate) fn validate(&self) -> Result<(), String> {
        let is_name = |text: &str| pattern!(r"^[A-Za-z0-9][A-Za-z0-9_.+-]*$").is_match(text);
        let is_host =
            |host: &String| pattern!(r"^(?:\*\.)?[A-Za-z0-9][A-Za-z0-9.-]*$").is_match(host);
        let is_path = |path: &String| path.starts_with('/') && path.parse::<http::Uri>().is_ok();
        let is_variable = |name: &String| pattern!(r"^[A-Za-z_][A-Za-z0-9_]*$").is_match(name);
        let rules = [
            (
                is_name(&self.name),
                "`name` must be ASCII letters, digits, dots and dashes",
            ),
            (
                !self.providers.is_empty(),
                "`providers` must name at least one provider",
            ),
            (
                is_name(self.executable()),
                "`command` must start with a program's name, without a folder: put the folder on PATH",
            ),
            (self.port >= 1024, "`port` must be 1024 or above"),
            (
                !(18100..18200).contains(&self.port),
                "`port` must not be from 18100 to 18199, which the gateway uses",
            ),
            (
                self.ready.iter().all(is_path),
                "`ready` must be a path such as /health",
            ),
            (
                self.hosts.iter().all(is_host),
                "`hosts` must be names such as api.example.com or *.example.com",
            ),
            (
                self.variables.keys().all(is_variable),
                "`variables` must have names such as API_TOKEN",
            ),
        ];
        match rules.iter().find(|(holds, _)| !holds) {
            Some((_, rule)) => Err(format!("service {:?}: {rule}", self.name)),
            None => Ok(()),
        }
    }

    fn executable(&self) -> &str {
        self.command.first().map_or("", String::as_str)
    }
}

impl Service for CustomService {
    fn name(&self) -> &str {
        &self.name
    }

    fn programs(&self) -> Vec<Program> {
        // A `Program` borrows for ever, so each distinct one is made once and kept.
        static KEPT: Mutex<Vec<Program>> = Mutex::new(Vec::new());
        let mut kept = lock(&KEPT);
        let same = |program: &&Program| {
            program.executable == self.executable() && self.packages == program.packages
        };
        if let Some(program) = kept.iter().find(same) {
            return vec![*program];
        }
        let packages: Vec<&str> = self
            .packages
            .iter()
            .map(|package| &*package.clone().leak())
            .collect();
        let program = Program {
            executable: self.executable().to_owned().leak(),
            packages: packages.leak(),
        };
        kept.push(program);
        vec![program]
    }

    fn claim(&self, needs: &mut Needs<'_>) -> Option<String> {
        let names: Vec<_> = self
            .providers
            .iter()
            .map(|provider| provider.name.as_str())
            .collect();
        needs.take(&names).then(|| {
            needs.taken_ports.push(self.port);
            String::new()
        })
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

    fn service(changed: &str) -> CustomService {
        let mut table: toml::Table =
            "name = 'api'\nproviders = ['acme/api']\ncommand = ['api', '-dev']\nport = 8080"
                .parse()
                .unwrap();
        table.extend(changed.parse::<toml::Table>().unwrap());
        table.try_into().unwrap()
    }

    #[test]
    fn a_mistake_is_named() {
        assert_eq!(service("").validate(), Ok(()));
        for mistake in [
            "name = '../up'",
            "providers = []",
            "command = []",
            "command = ['./bin/api']",
            "port = 80",
            "port = 18100",
            "ready = 'health'",
            "hosts = ['https://api.example.com']",
            "variables = { 'A=B' = 'c' }",
        ] {
            let key = mistake.split(' ').next().unwrap();
            assert!(
                service(mistake)
                    .validate()
                    .unwrap_err()
                    .contains(&format!("`{key}`")),
                "{mistake}"
            );
        }
    }

    #[test]
    fn a_wildcard_covers_subdomains_only() {
        let service = service("hosts = ['*.Example.com', 'api.test']");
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
