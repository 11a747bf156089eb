//! Which services a scenario needs.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::services::{self, CustomService, Needs, Service};
use super::{Conditions, Fault};
use crate::config::Configuration;
use crate::release::{Program, ProviderId};

/// Decided outside the sandbox, and sent to the worker.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Blueprint {
    /// Each service that may start, by name, with what it took from the configuration.
    pub(super) needed: BTreeMap<String, String>,
    /// Needed or not: their variables stay the same through a reset.
    pub(super) custom: Vec<CustomService>,
    pub(super) conditions: Conditions,
}

impl Blueprint {
    pub(crate) fn new(
        providers: &[ProviderId],
        configurations: &[&Configuration],
        conditions: &Conditions,
        custom: &[CustomService],
    ) -> Self {
        let mut blueprint = Self {
            needed: BTreeMap::new(),
            custom: custom.to_vec(),
            conditions: conditions.clone(),
        };
        let mut needs = Needs::new(providers, configurations);
        for service in blueprint.known() {
            if let Some(setting) = service.claim(&mut needs)
                && (service.is_cloud() || !blueprint.has_no_server())
            {
                blueprint.needed.insert(service.name().to_owned(), setting);
            }
        }
        blueprint
    }

    /// Every service, for `doctor`.
    pub(crate) fn everything(custom: &[CustomService]) -> Self {
        let mut blueprint = Self {
            custom: custom.to_vec(),
            ..Self::default()
        };
        for service in blueprint.known() {
            blueprint
                .needed
                .insert(service.name().to_owned(), String::new());
        }
        blueprint
    }

    /// What to fetch and mount for any step beyond validate.
    pub(crate) fn programs(&self) -> Vec<Program> {
        self.services()
            .flat_map(|(service, _)| service.programs())
            .unique_by(|program| program.executable)
            .collect()
    }

    pub(super) fn has_no_server(&self) -> bool {
        self.conditions.fault == Some(Fault::NoServer)
    }

    /// The user's come first, so that they can take a provider, a host or a name from ours.
    pub(super) fn known(&self) -> Vec<Arc<dyn Service>> {
        self.custom
            .iter()
            .map(|custom| Arc::new(custom.clone()) as Arc<dyn Service>)
            .chain(services::built_in())
            .unique_by(|service| service.name().to_owned())
            .collect()
    }

    pub(super) fn services(&self) -> impl Iterator<Item = (Arc<dyn Service>, &str)> {
        self.known().into_iter().filter_map(|service| {
            let setting = self.needed.get(service.name())?;
            Some((service, setting.as_str()))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Files;

    fn blueprint(
        providers: &[&str],
        text: &str,
        fault: Option<Fault>,
        custom: &[CustomService],
    ) -> Blueprint {
        let providers: Vec<_> = providers.iter().map(|name| name.parse().unwrap()).collect();
        let configuration = Configuration {
            files: Files::of(&[("main.tf", text)]),
            ..Configuration::default()
        };
        let conditions = Conditions {
            fault,
            ..Conditions::default()
        };
        Blueprint::new(&providers, &[&configuration], &conditions, custom)
    }

    fn executables(blueprint: &Blueprint) -> Vec<&str> {
        blueprint
            .programs()
            .iter()
            .map(|program| program.executable)
            .collect()
    }

    #[test]
    fn only_what_the_providers_need_is_fetched() {
        assert!(executables(&blueprint(&["random", "google"], "", None, &[])).is_empty());
        assert_eq!(
            executables(&blueprint(&["helm"], "", None, &[])),
            ["etcd", "kube-apiserver"]
        );
        let by_address = blueprint(
            &["http"],
            r#"url = "http://localhost:4646/v1/jobs""#,
            None,
            &[],
        );
        assert_eq!(executables(&by_address), ["nomad"]);
    }

    #[test]
    fn a_server_that_does_not_exist_yet_leaves_the_cloud_up() {
        let blueprint = blueprint(&["aws", "kubernetes"], "", Some(Fault::NoServer), &[]);
        assert_eq!(executables(&blueprint), ["moto_server"]);
    }

    #[test]
    fn nomad_takes_the_region_of_the_jobs() {
        let text =
            "provider \"aws\" {\n region = \"eu-west-1\"\n}\njob \"a\" {\n region = \"office\"\n}";
        assert_eq!(
            blueprint(&["nomad"], text, None, &[]).needed["nomad"],
            "office"
        );
    }

    #[test]
    fn a_users_service_replaces_ours() {
        let table = "name = 'bao'\nproviders = ['vault']\ncommand = ['bao']\nport = 8200";
        let custom = [toml::from_str(table).unwrap()];
        assert_eq!(
            executables(&blueprint(&["vault"], "# :8200", None, &custom)),
            ["bao"]
        );
        assert!(executables(&blueprint(&["random"], "", None, &custom)).is_empty());
    }
}
