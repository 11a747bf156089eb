//! What a probe saw. It comes out of the sandbox, so it is untrusted.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Diagnostic, Panic, Record, SavedState, Schemas, Severity};
use crate::model::ProviderId;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Observation {
    /// One for each step that ran, at the step's own index. Only the last can have failed.
    pub(crate) steps: Vec<StepResult>,
    /// Set when the probe stopped for a reason that says nothing about the configuration.
    pub(crate) untestable: Option<Untestable>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub(crate) enum Untestable {
    /// The source lacks a release, or the allow-list refuses it.
    #[error("{0}")]
    Unavailable(String),
    /// This engine cannot load a provider release.
    #[error("{0}")]
    Unloadable(String),
    /// Names the limit and its setting.
    #[error("{0}")]
    Limit(String),
    /// A service did not start or died, or polling was cut short.
    #[error("{0}")]
    Environment(String),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct StepResult {
    pub(crate) failed: bool,
    /// Errors of `init` belong to the step that needed it.
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) panic: Option<Panic>,
    /// Of a plan: every managed resource instance that it does not leave alone.
    pub(crate) changes: Vec<Change>,
    /// Of a simulated plan: those that some real state would not have, or would have less of.
    pub(crate) possible_changes: Vec<Change>,
    /// Of a plan, by instance: the actions that are none of [`Action`], as the engine names them.
    pub(crate) unknown_actions: BTreeMap<String, String>,
    /// Of a plan, if the conditions ask for it: the output of `show -json`. It holds secrets.
    pub(crate) plan_json: Option<String>,
    /// Of a plan: the outputs whose value changes, each before and after as [`Change::objects`] are.
    pub(crate) changed_outputs: BTreeMap<String, [Value; 2]>,
    /// Of a plan, every managed instance that it covers; of an apply, failed or not, those in the state.
    pub(crate) resources: Vec<String>,
    /// Of an apply.
    pub(crate) outputs: BTreeMap<String, Output>,
    /// Of `Step::State`: each value that is not sensitive, as JSON, by address and path.
    pub(crate) stored: BTreeMap<String, String>,
    /// Of `Step::Save`, if there is a state and it is not too large.
    pub(crate) saved: Option<SavedState>,
    pub(crate) unformatted: Vec<String>,
    pub(crate) test_runs: Vec<TestRun>,
    pub(crate) schemas: Schemas,
    /// The API calls made during this step.
    pub(crate) record: Record,
    pub(crate) simulated: Option<Simulated>,
}

/// How a simulation has gone so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Simulated {
    /// The types of the data sources whose answers were made up.
    pub(crate) made_up_look_ups: BTreeSet<String>,
    /// The types of those that a snapshot did not answer.
    pub(crate) unrecorded_look_ups: BTreeSet<String>,
    /// Those that plan without having signed in, each with its complaint.
    pub(crate) unconfigured: BTreeMap<ProviderId, String>,
    /// Those of them that crashed.
    pub(crate) unusable: BTreeSet<ProviderId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Action {
    Create,
    Update,
    Replace,
    Delete,
    Move,
    Import,
    Forget,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Change {
    pub(crate) address: String,
    pub(crate) action: Action,
    pub(crate) moved_from: Option<String>,
    /// For an update or a replacement, each leaf that differs.
    pub(crate) attributes: Vec<AttributeChange>,
    /// The paths that force a replacement.
    pub(crate) forcing: Vec<String>,
    /// The whole object before and after, with [`SENSITIVE`] and [`AFTER_APPLY`] in place of such values.
    #[serde(default)]
    pub(crate) objects: [Value; 2],
    /// Of a replacement: the old object is forgotten, and not destroyed.
    pub(crate) keeps_the_old: bool,
    /// The actions that it triggers.
    pub(crate) actions: Vec<Invocation>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Invocation {
    pub(crate) address: String,
    /// As `events` spells it: `after_update`.
    pub(crate) event: String,
}

pub(crate) const SENSITIVE: &str = "(sensitive value)";
pub(crate) const AFTER_APPLY: &str = "(known after apply)";

/// One `run` block of a test file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct TestRun {
    /// Relative to the root module.
    pub(crate) file: String,
    pub(crate) name: String,
    /// `None` if it was skipped.
    pub(crate) passed: Option<bool>,
    pub(crate) errors: Vec<Diagnostic>,
}

/// Values may be sensitive: compare them, never show them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct AttributeChange {
    /// Dotted, with indexes: `rule.0.filter`.
    pub(crate) path: String,
    pub(crate) before: Value,
    pub(crate) after: Value,
    pub(crate) known_after_apply: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Output {
    pub(crate) value: Value,
    /// As a state writes a type.
    pub(crate) kind: Value,
    pub(crate) sensitive: bool,
}

pub(crate) fn errors(step: &StepResult) -> impl Iterator<Item = &Diagnostic> {
    step.diagnostics
        .iter()
        .filter(|diagnostic| diagnostic.severity == Severity::Error)
}

impl Change {
    /// With no values.
    pub(crate) fn bare(address: &str, action: Action) -> Self {
        Self {
            address: address.to_owned(),
            action,
            moved_from: None,
            attributes: Vec::new(),
            forcing: Vec::new(),
            objects: Default::default(),
            keeps_the_old: false,
            actions: Vec::new(),
        }
    }
}

impl AttributeChange {
    /// Of each side, whether it is null or its type's empty value, which the older plugin SDK writes by turns.
    pub(crate) fn are_empty(&self) -> [bool; 2] {
        let empty = [
            json!(null),
            json!(""),
            json!(false),
            json!(0),
            json!([]),
            json!({}),
        ];
        [&self.before, &self.after].map(|it| !self.known_after_apply && empty.contains(it))
    }
}

impl Action {
    pub(crate) fn destroys(self) -> bool {
        matches!(self, Self::Delete | Self::Replace)
    }

    pub(crate) fn verb(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Replace => "replace",
            Self::Delete => "delete",
            Self::Move => "move",
            Self::Import => "import",
            Self::Forget => "forget",
        }
    }
}
