//! What a probe is asked to do.

use crate::model::EngineCommand;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Configuration, EngineKind, ProviderId, RunMode, Subject, Version};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scenario {
    pub(crate) toolchain: Toolchain,
    pub(crate) configuration: Configuration,
    pub(crate) conditions: RunMode,
    /// Run in order, up to the first that fails.
    pub(crate) steps: Vec<Step>,
}

/// Exactly these releases run, whatever the configuration's constraints and lock file say.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Toolchain {
    pub(crate) engine: EngineKind,
    pub(crate) engine_version: Version,
    pub(crate) providers: BTreeMap<ProviderId, Version>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Step {
    /// Lists the files that `fmt` would change, as they are keyed in `files`. Never fails.
    Format,
    /// Reads the schemas of these types and of the providers' own blocks, even if the configuration is broken.
    /// Terraform 0.11 cannot tell: its answer has no `providers`.
    Schema(Vec<String>),
    /// The same for every type.
    WholeSchema,
    Validate,
    Plan,
    /// A plan limited to these addresses.
    PlanTargets(Vec<String>),
    /// Applies the plan of the step before it.
    Apply,
    Destroy,
    /// Runs the module's own tests. A test that fails does not fail the step.
    Test,
    /// Any other command, or one with flags.
    Command(EngineCommand),
    /// Swaps the configuration and keeps the state.
    Change(Box<Configuration>),
    /// Swaps the releases and keeps the state.
    Upgrade(Toolchain),
    /// Forgets the state and keeps what it built, as a set-up configuration needs.
    ForgetState,
    /// Reads what the state holds.
    State,
    /// Gives the state, so that a later run can start from it. Services' objects and files are no part of it.
    Save,
    /// Puts this file in place of the state.
    Load(String),
    /// Puts back what `Save` gave.
    Restore(Box<SavedState>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedState {
    /// The engine's own file.
    pub(crate) state: String,
    /// What a simulation made up for it.
    pub(crate) memory: String,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum StepKind {
    Validate,
    Plan,
    Apply,
    Destroy,
}

impl Toolchain {
    /// The engine, then the providers.
    pub(crate) fn releases(&self) -> impl Iterator<Item = (Subject, &Version)> {
        let providers = self.providers.iter();
        std::iter::once((Subject::Engine(self.engine), &self.engine_version))
            .chain(providers.map(|(id, version)| (Subject::Provider(id.clone()), version)))
    }

    pub(crate) fn version_of(&self, subject: &Subject) -> Option<&Version> {
        match subject {
            Subject::Engine(_) => Some(&self.engine_version),
            Subject::Provider(provider) => self.providers.get(provider),
        }
    }

    /// The same, but for one release.
    pub(crate) fn with(&self, subject: &Subject, version: &Version) -> Self {
        let mut other = self.clone();
        match subject {
            Subject::Engine(_) => other.engine_version = version.clone(),
            Subject::Provider(id) => drop(other.providers.insert(id.clone(), version.clone())),
        }
        other
    }

    /// Whether the engine is this Terraform release or later. OpenTofu's numbers go on from 1.5.
    pub(crate) fn is_at_least(&self, major: u64, minor: u64, patch: u64) -> bool {
        let version = &self.engine_version;
        (version.major, version.minor, version.patch) >= (major, minor, patch)
    }
}

impl Step {
    /// The engine's operation, if the step is one.
    pub(crate) fn kind(&self) -> Option<StepKind> {
        match self {
            Self::Validate => Some(StepKind::Validate),
            Self::Plan | Self::PlanTargets(_) => Some(StepKind::Plan),
            Self::Apply | Self::Test => Some(StepKind::Apply),
            Self::Destroy => Some(StepKind::Destroy),
            Self::Command(command) => Some(command.kind()),
            Self::Format
            | Self::Schema(_)
            | Self::WholeSchema
            | Self::Change(_)
            | Self::Upgrade(_)
            | Self::ForgetState
            | Self::Save
            | Self::Load(_)
            | Self::Restore(_)
            | Self::State => None,
        }
    }

    /// Whether providers are configured, and so may call a service.
    pub(crate) fn reaches_services(&self) -> bool {
        self.kind().is_some_and(|kind| kind != StepKind::Validate)
    }
}

impl StepKind {
    pub(crate) fn command(self) -> &'static str {
        match self {
            Self::Validate => "validate",
            Self::Plan => "plan",
            Self::Apply => "apply",
            Self::Destroy => "destroy",
        }
    }
}

/// How far a comparison goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Depth {
    #[default]
    Validate,
    Plan,
    Apply,
}
