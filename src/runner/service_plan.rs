//! Which services a scenario needs.

use std::collections::BTreeMap;
use std::sync::Mutex;

use itertools::Itertools;
use regex::Regex;

use crate::model::{
    Api, Configuration, CustomService, Fault, Program, ProviderId, RunMode, SERVICES, ServiceFacts,
    ServicePlan,
};
use crate::system::lock;

pub(crate) fn service_plan(
    providers: &[ProviderId],
    configurations: &[&Configuration],
    conditions: &RunMode,
    custom: &[CustomService],
) -> ServicePlan {
    let has_servers = conditions.fault != Some(Fault::NoServer);
    let mut needed = BTreeMap::new();
    let (mut providers, mut taken_ports) = (providers.to_vec(), Vec::new());
    // The user's come first, so that they can take a provider or a port from ours.
    for service in custom {
        let serves = |it: &mut ProviderId| service.providers.iter().any(|own| own.name == it.name);
        if providers.extract_if(.., serves).count() > 0 && has_servers {
            taken_ports.push(service.port);
            needed.insert(service.name.clone(), String::new());
        }
    }
    let texts = || {
        configurations.iter().flat_map(|configuration| {
            let files = configuration
                .files
                .iter()
                .filter_map(|(_, content)| str::from_utf8(content).ok());
            files.chain(configuration.variables.values().map(String::as_str))
        })
    };
    let is_dialled = |port: u16| {
        !taken_ports.contains(&port)
            && providers.iter().any(|it| it.facts().api == Api::Any)
            && texts().any(|text| text.contains(&format!(":{port}")))
    };
    for service in built_in(custom).filter(|it| {
        if it.usual_port.is_some() {
            has_servers
        } else {
            conditions.simulation.is_none()
        }
    }) {
        let mut wanted = providers.iter().filter_map(|it| it.facts().service);
        if wanted.any(|it| it.name == service.name) || service.usual_port.is_some_and(is_dialled) {
            let pattern = service.setting.and_then(|source| Regex::new(source).ok());
            let setting = pattern
                .and_then(|it| texts().find_map(|text| Some(it.captures(text)?[1].to_owned())));
            needed.insert(service.name.to_owned(), setting.unwrap_or_default());
        }
    }
    ServicePlan {
        needed,
        custom: custom.to_vec(),
        signing_in: (providers
            .iter()
            .filter(|it| has_servers && !it.facts().replies.is_empty()))
        .map(|it| it.name.clone())
        .collect(),
        conditions: conditions.clone(),
    }
}

/// Every service, for `doctor`.
pub(super) fn everything(custom: &[CustomService]) -> ServicePlan {
    let names = custom
        .iter()
        .map(|it| it.name.as_str())
        .chain(SERVICES.map(|it| it.name));
    ServicePlan {
        needed: names.map(|name| (name.to_owned(), String::new())).collect(),
        custom: custom.to_vec(),
        ..ServicePlan::default()
    }
}

/// What to fetch and mount for any step beyond validate.
pub(crate) fn programs(service_plan: &ServicePlan) -> Vec<Program> {
    let is_needed = |name: &str| service_plan.needed.contains_key(name);
    let custom = service_plan.custom.iter().filter(|it| is_needed(&it.name));
    let ours = built_in(&service_plan.custom).filter(|it| is_needed(it.name));
    let programs = custom
        .map(program_of)
        .chain(ours.flat_map(|it| it.programs).copied());
    programs.unique_by(|program| program.executable).collect()
}

fn built_in(custom: &[CustomService]) -> impl Iterator<Item = &'static ServiceFacts> {
    SERVICES
        .into_iter()
        .filter(|ours| custom.iter().all(|it| it.name != ours.name))
}

fn program_of(service: &CustomService) -> Program {
    // A `Program` borrows for ever, so each distinct one is made once and kept.
    static KEPT: Mutex<BTreeMap<(String, Vec<String>), Program>> = Mutex::new(BTreeMap::new());
    let key = (service.executable().to_owned(), service.packages.clone());
    *lock(&KEPT)
        .entry(key)
        .or_insert_with_key(|(executable, packages)| {
            let packages = packages.iter().map(|package| &*package.clone().leak());
            Program::new(executable.clone().leak(), packages.collect_vec().leak())
        })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Files;

    fn blueprint_of(
        providers: &[&str],
        text: &str,
        fault: Option<Fault>,
        custom: &[CustomService],
    ) -> ServicePlan {
        let providers: Vec<_> = providers.iter().map(|name| name.parse().unwrap()).collect();
        let configuration = Configuration {
            files: Files::of(&[("main.tf", text)]),
            ..Configuration::default()
        };
        let conditions = RunMode {
            fault,
            ..RunMode::default()
        };
        service_plan(&providers, &[&configuration], &conditions, custom)
    }

    fn executables(service_plan: &ServicePlan) -> Vec<&str> {
        programs(service_plan)
            .iter()
            .map(|program| program.executable)
            .collect()
    }

    #[test]
    fn only_what_the_providers_need_is_fetched() {
        assert!(executables(&blueprint_of(&["random", "google"], "", None, &[])).is_empty());
        assert_eq!(
            executables(&blueprint_of(&["helm"], "", None, &[])),
            ["etcd", "kube-apiserver"]
        );
        let by_address = blueprint_of(
            &["http"],
            r#"url = "http://localhost:4646/v1/jobs""#,
            None,
            &[],
        );
        assert_eq!(executables(&by_address), ["nomad"]);
    }

    #[test]
    fn a_server_that_does_not_exist_yet_leaves_the_cloud_up() {
        let service_plan = blueprint_of(&["aws", "kubernetes"], "", Some(Fault::NoServer), &[]);
        assert_eq!(executables(&service_plan), ["moto_server"]);
    }

    #[test]
    fn nomad_takes_the_region_of_the_jobs() {
        let text =
            "provider \"aws\" {\n region = \"eu-west-1\"\n}\njob \"a\" {\n region = \"office\"\n}";
        assert_eq!(
            blueprint_of(&["nomad"], text, None, &[]).needed["nomad"],
            "office"
        );
    }

    #[test]
    fn a_users_service_replaces_ours() {
        let table = "name = 'bao'\nproviders = ['vault']\ncommand = ['bao']\nport = 8200";
        let custom = [toml::from_str(table).unwrap()];
        assert_eq!(
            executables(&blueprint_of(&["vault"], "# :8200", None, &custom)),
            ["bao"]
        );
        assert!(executables(&blueprint_of(&["random"], "", None, &custom)).is_empty());
    }
}
