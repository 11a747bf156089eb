//! The `[[services]]` tables.

use crate::model::CustomService;
use crate::text::pattern;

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
}
