//! The programs that answer for a provider's API, and which of them a scenario needs.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ProviderId, RunMode};

/// A helper program: taken from `PATH`, or else from conda-forge with its dependencies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Program {
    pub(crate) executable: &'static str,
    /// Conda match specifications.
    pub(crate) packages: &'static [&'static str],
}

/// One `[[services]]` table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CustomService {
    pub(crate) name: String,
    /// It starts for a configuration that uses any of these providers.
    #[schemars(with = "Vec<String>")]
    pub(crate) providers: Vec<ProviderId>,
    /// A program's name, then its arguments.
    pub(crate) command: Vec<String>,
    /// conda-forge packages that hold the program, for when it is not on `PATH`.
    #[serde(default)]
    pub(crate) packages: Vec<String>,
    /// Where the command listens on 127.0.0.1.
    pub(crate) port: u16,
    /// An HTTP path that answers with success once it is ready. Without one, an open port is enough.
    #[serde(default)]
    pub(crate) ready: Option<String>,
    /// Hosts whose HTTP and HTTPS calls it answers, such as `api.example.com` or `*.example.com`.
    #[serde(default)]
    pub(crate) hosts: Vec<String>,
    /// Set for the command, the engine and the providers.
    #[serde(default)]
    pub(crate) variables: BTreeMap<String, String>,
}

/// Decided outside the sandbox, and sent to the worker.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ServicePlan {
    /// Each service that may start, by name, with what it took from the configuration.
    pub(crate) needed: BTreeMap<String, String>,
    /// Needed or not: their variables stay the same through a reset.
    pub(crate) custom: Vec<CustomService>,
    /// The providers whose sign-in the gateway answers, by name.
    pub(crate) signing_in: Vec<String>,
    pub(crate) conditions: RunMode,
}

/// Whether one service starts and answers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ServiceCheck {
    pub(crate) name: String,
    pub(crate) problem: Option<String>,
}

pub(crate) struct ServiceFacts {
    pub(crate) name: &'static str,
    pub(crate) programs: &'static [Program],
    /// Where providers expect a server. A cloud has none, and exists before any apply.
    pub(crate) usual_port: Option<u16>,
    /// A pattern whose first group, found in the configuration, is the setting to launch with.
    pub(crate) setting: Option<&'static str>,
}

pub(crate) const SERVICES: [&ServiceFacts; 4] = [&MOTO, &NOMAD, &VAULT, &KUBERNETES];

pub(crate) const MOTO: ServiceFacts = ServiceFacts {
    name: "moto",
    programs: &[Program::new("moto_server", &["moto >=5.1"])],
    usual_port: None,
    setting: None,
};

pub(crate) const NOMAD: ServiceFacts = ServiceFacts {
    name: "nomad",
    programs: &[Program::new("nomad", &["nomad >=1.6"])],
    usual_port: Some(4646),
    // A server refuses jobs for any region but its own.
    setting: Some(
        r#"\bjob\s+"[^"\n]*"\s*\{(?:[^{}]|\$\{[^}]*\})*?\bregion\s*=\s*"([A-Za-z0-9_-]+)""#,
    ),
};

pub(crate) const VAULT: ServiceFacts = ServiceFacts {
    name: "vault",
    programs: &[Program::new("vault", &["vault >=1.19"])],
    usual_port: Some(8200),
    setting: None,
};

pub(crate) const KUBERNETES: ServiceFacts = ServiceFacts {
    name: "kubernetes",
    programs: &[
        Program::new("etcd", &["etcd >=3.4"]),
        Program::new("kube-apiserver", &["kubernetes-server >=1.30"]),
    ],
    usual_port: Some(6443),
    setting: None,
};

impl Program {
    pub(crate) const fn new(executable: &'static str, packages: &'static [&'static str]) -> Self {
        Self {
            executable,
            packages,
        }
    }
}

impl CustomService {
    pub(crate) fn executable(&self) -> &str {
        self.command.first().map_or("", String::as_str)
    }
}
