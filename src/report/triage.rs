//! The result of `triage` and `bisect`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Bisection;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Triage {
    pub(crate) verdict: TriageVerdict,
    /// Why, in a sentence, where the verdict alone does not say.
    pub(crate) reason: Option<String>,
    pub(crate) reading: ReadingSummary,
    pub(crate) diagnoses: Vec<Diagnosis>,
    /// Every change made to the reporter's configuration.
    pub(crate) repairs: Vec<String>,
    /// What the environment had to do for the failure to appear.
    pub(crate) conditions: Vec<String>,
    pub(crate) missing: Vec<Missing>,
    pub(crate) bisection: Option<Bisection>,
    /// What ran, if anything did.
    pub(crate) run: Option<Run>,
    /// The symptom, as the report gives it.
    pub(crate) reported: Option<String>,
    /// What the run showed.
    pub(crate) observed: Option<String>,
    /// All that the run showed, whether or not the report tells of it.
    #[serde(default)]
    pub(crate) observations: Vec<Observed>,
    /// What the provider's repository has that bears on the report. None is a verdict.
    #[serde(default)]
    pub(crate) leads: Vec<Lead>,
    /// Whether the failure is a panic.
    pub(crate) crash: bool,
    /// Caveats, such as a release that stood in for one that could not be had.
    pub(crate) notes: Vec<String>,
    /// The smallest configuration found that fails the same way, by file name.
    pub(crate) minimised: Option<BTreeMap<String, String>>,
    /// The command that repeats the run.
    pub(crate) repeat: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum TriageVerdict {
    Reproduced,
    /// The failure appears only under a fault that was guessed.
    Simulated,
    NotReproduced,
    DifferentFailure,
    NeedsInfo,
    /// A limit of tfsleuth, not of the report.
    CannotRun,
    NotABugReport,
    #[default]
    NotRun,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Observed {
    pub(crate) kind: ObservedKind,
    pub(crate) step: String,
    pub(crate) text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ObservedKind {
    Crash,
    Error,
    /// A plan has it, though nothing was edited.
    Change,
    /// A write that the provider sent.
    Request,
}

pub(crate) const MOST_LEADS: usize = 5;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Lead {
    pub(crate) kind: LeadKind,
    pub(crate) text: String,
    pub(crate) url: Option<String>,
    pub(crate) file: Option<String>,
    pub(crate) line: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum LeadKind {
    Source,
    Changelog,
    Commit,
    Issue,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct ReadingSummary {
    pub(crate) is_bug_report: bool,
    pub(crate) engine: Option<String>,
    pub(crate) engine_version: Option<String>,
    pub(crate) providers: BTreeMap<String, String>,
    pub(crate) known_good: BTreeMap<String, String>,
    pub(crate) has_config: bool,
    pub(crate) resource_types: Vec<String>,
    pub(crate) errors: Vec<ErrorSummary>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct ErrorSummary {
    pub(crate) summary: String,
    pub(crate) detail: String,
    pub(crate) count: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Diagnosis {
    pub(crate) id: String,
    pub(crate) title: String,
    pub(crate) who_acts: String,
    pub(crate) next_step: String,
    /// Most likely first.
    pub(crate) causes: Vec<String>,
    /// Quoted from the report.
    pub(crate) evidence: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Missing {
    /// `provider-version`, `configuration`, `error`, `module` or `debug-log`.
    pub(crate) id: String,
    pub(crate) what: String,
    /// The command that prints it.
    pub(crate) command: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Run {
    pub(crate) engine: String,
    pub(crate) engine_version: String,
    pub(crate) providers: BTreeMap<String, String>,
    /// Where the providers came from: `registry`, `conda-forge` or `mirror`.
    pub(crate) source: String,
    /// Such as `apply`, `upgrade to 3.4.1`, `plan`.
    pub(crate) steps: Vec<String>,
}
