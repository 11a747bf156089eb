//! What the runner and the worker say to each other.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};

use super::{Configuration, Files, ServicePlan, Step, Subject, Toolchain, Untestable, Version};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    /// Always first. Answered with `()`.
    Configure(WorkerConfig),
    /// Empties the state and the services. Answered with [`Begun`].
    Begin(Box<Begin>),
    /// Answered with an [`Observation`](crate::model::Observation).
    Run(Round),
    /// Answered with a check of each service, or why none could be made.
    CheckServices(ServicePlan),
    /// Answered with [`Rendered`], or why Terragrunt could not be run.
    Render(Box<Rendering>),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Reply<T> {
    pub(crate) answer: T,
    pub(crate) log: Vec<String>,
}

/// What is mounted, and how to use it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct WorkerConfig {
    /// Executables, by [`release_name`].
    pub(crate) releases: BTreeMap<String, PathBuf>,
    pub(crate) programs: BTreeMap<String, PathBuf>,
    pub(crate) provider_host: bool,
    /// What earlier probes learned, by [`release_name`].
    pub(crate) descriptions: BTreeMap<String, Description>,
    pub(crate) output_limit: u64,
    pub(crate) memory_limit: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Begin {
    pub(crate) toolchain: Toolchain,
    /// Those that a later step may upgrade to.
    pub(crate) upgrades: Vec<Toolchain>,
    pub(crate) configuration: Configuration,
    pub(crate) service_plan: ServicePlan,
    /// At once, and not on their first call.
    pub(crate) start_services: bool,
}

/// Holds the descriptions that the config lacked. They are taken before the configuration is written.
pub(crate) type Begun = Result<BTreeMap<String, Description>, Untestable>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Round {
    pub(crate) steps: Vec<Step>,
    /// For each `Format` step, the files as their author laid them out.
    pub(crate) as_written: Vec<Files>,
}

/// What a provider release says about itself. Only the worker looks inside.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Description {
    pub(crate) protocol: u8,
    /// Its reply to the schema call, compressed, in base64.
    pub(crate) schemas: String,
    /// The same for identity schemas, if it knows that call.
    pub(crate) identities: Option<String>,
}

pub(crate) fn release_name(subject: &Subject, version: &Version) -> String {
    format!("{subject} {version}")
}

impl WorkerConfig {
    pub(crate) fn executable(&self, subject: &Subject, version: &Version) -> Result<&Path> {
        let name = release_name(subject, version);
        self.releases
            .get(&name)
            .map(PathBuf::as_path)
            .with_context(|| format!("{name} is not in the sandbox"))
    }
}

/// A Terragrunt unit to evaluate, or a stack to generate.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Rendering {
    pub(crate) unit: Configuration,
    pub(crate) variables: BTreeMap<String, String>,
    /// What the clouds' own commands print, whatever they are asked.
    pub(crate) account: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Rendered {
    /// Terragrunt's own.
    pub(crate) version: Option<Version>,
    /// Its JSON, or its complaint. Of a stack, the text of each file that it wrote, by path.
    pub(crate) result: Result<serde_json::Value, String>,
    /// Its complaint about inputs that it could not evaluate. A render leaves those blank, and a real run fails.
    pub(crate) undecoded: Option<String>,
}

/// Where the top of a configuration's files is, inside a sandbox.
pub(crate) const WORK: &str = "/scratch/work";
pub(crate) const TERRAGRUNT: &str = "terragrunt";
