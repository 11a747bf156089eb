//! What a report says.

use crate::model::EngineCommand;
use std::collections::{BTreeMap, BTreeSet};

use super::{
    Action, Diagnostic, EngineKind, Exchange, Files, Panic, ProviderId, StepKind, Version,
};

#[derive(Clone, Debug, Default)]
pub(crate) struct Reading {
    pub(crate) title: Option<String>,
    pub(crate) is_bug_report: bool,
    pub(crate) engine: Option<EngineKind>,
    pub(crate) engine_version: Option<Version>,
    /// A looser statement, as for providers.
    pub(crate) engine_constraint: Option<String>,
    pub(crate) engine_known_good: Option<Version>,
    /// Exact versions in the failing run.
    pub(crate) providers: BTreeMap<ProviderId, Version>,
    /// Looser statements about the failing run, as constraints: `~> 5.0`, or `~> 1.4.0` for "1.4".
    pub(crate) constraints: BTreeMap<ProviderId, String>,
    pub(crate) known_good: BTreeMap<ProviderId, Version>,
    /// Older releases that the report says applied this state before the upgrade, oldest first.
    pub(crate) state_written_by: Vec<(ProviderId, Version)>,
    /// Each is a whole configuration, in the order applied; the failure comes with the last.
    /// The HCL is as written, elisions and slips included. Files described in prose are here too.
    pub(crate) revisions: Vec<Files>,
    pub(crate) has_config: bool,
    /// A block that one snippet declares twice alike. It is taken once, as a slip in pasting.
    pub(crate) repeated_block: Option<String>,
    /// Some of it was not read.
    pub(crate) has_too_much_code: bool,
    pub(crate) resource_types: BTreeSet<String>,
    pub(crate) errors: Vec<ReportedError>,
    /// Resource changes in a pasted plan.
    pub(crate) planned: Vec<ReportedChange>,
    pub(crate) wrong_outputs: Vec<WrongOutput>,
    /// The step that the report says fails, if it is clear.
    pub(crate) failing_step: Option<StepKind>,
    /// The engine commands that it lists, in order.
    pub(crate) commands: Vec<EngineCommand>,
    /// A step of the report that cannot be followed, as a phrase.
    pub(crate) other_step: Option<String>,
    /// Values that the prose gives for variables and locals: bare name to HCL expression.
    pub(crate) stated_values: BTreeMap<String, String>,
    /// From a pasted debug log, in order.
    pub(crate) exchanges: Vec<Exchange>,
    /// The reporter's own words, without code, logs and template text.
    pub(crate) prose: String,
    /// The part of those under a heading that asks what happened.
    pub(crate) outcome: String,
    /// The lines that say what should have happened, where others say what did.
    pub(crate) hoped_for: BTreeSet<String>,
    /// The start of what it pastes that is no code, error, plan or log of a known form.
    pub(crate) other_pastes: String,
}

/// One error and its repeats.
#[derive(Clone, Debug, Default)]
pub(crate) struct ReportedError {
    /// For a panic, the summary is `panic: MESSAGE` and the address is that of the engine's wrapper error.
    pub(crate) diagnostic: Diagnostic,
    pub(crate) panic: Option<Panic>,
    pub(crate) count: usize,
    /// Every resource instance that had it.
    pub(crate) addresses: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ReportedChange {
    pub(crate) address: String,
    pub(crate) action: Action,
    /// Changed attributes as dotted names without indexes, less those that merely become unknown.
    pub(crate) attributes: Vec<String>,
    /// Those marked `forces replacement`, in the same form.
    pub(crate) forcing: Vec<String>,
}

/// Values are as the engine prints them: a string has its quotes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct WrongOutput {
    pub(crate) name: String,
    pub(crate) actual: String,
    pub(crate) expected: Option<String>,
}

#[derive(Clone, Debug)]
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
