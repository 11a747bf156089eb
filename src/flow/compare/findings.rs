//! Sorts what the second side prints into new, old and unverified.

use std::collections::BTreeSet;

use super::blame::errors;
use super::candidate::Candidate;
use crate::config::graph::{Symbol, Symbols};
use crate::failure::{Diagnostic, Severity};
use crate::pattern::pattern;
use crate::probe::{StepKind, StepResult};
use crate::report::{Finding, FindingSeverity, Unverified};

/// What a change can have an effect on.
pub(super) enum Reach {
    Everything,
    Only(Symbols),
}

impl Reach {
    pub(super) fn between(first: &Candidate, second: &Candidate) -> Self {
        let inputs = |it: &Candidate| {
            let configuration = &it.side.configuration;
            let data = configuration.files.iter().filter(|(path, _)| {
                !crate::config::modules::is_source(path) && !path.ends_with(".lock.hcl")
            });
            let data: Vec<Vec<u8>> = data.map(|(_, content)| content.to_vec()).collect();
            (
                data,
                configuration.variables.clone(),
                it.graph.surroundings(),
            )
        };
        let (old, new) = (&first.side.toolchain, &second.side.toolchain);
        let moved =
            |(provider, version)| new.providers.get(provider).is_some_and(|it| it != version);
        if old.engine_version != new.engine_version
            || old.providers.iter().any(moved)
            || inputs(first) != inputs(second)
        {
            return Self::Everything;
        }
        Self::Only(second.graph.reached_since(&first.graph))
    }

    pub(super) fn includes(&self, symbol: &Symbol) -> bool {
        match self {
            Self::Everything => true,
            Self::Only(symbols) => symbols.contains(symbol),
        }
    }
}

pub(super) struct Ledger {
    pub(super) findings: Vec<Finding>,
    pub(super) unverified: Vec<Unverified>,
    pub(super) reach: Reach,
    /// The first side's diagnostics.
    known: BTreeSet<Identity>,
    /// The first side got no further, so it may have more mistakes than it showed.
    pub(super) first_stopped_at: Option<StepKind>,
    /// An error that is the first side's own.
    pub(super) first_error: Option<String>,
}

/// What stays the same when a diagnostic's block moves: its owner, summary and detail.
type Identity = [String; 3];

impl Ledger {
    pub(super) fn new(reach: Reach) -> Self {
        Self {
            findings: Vec::new(),
            unverified: Vec::new(),
            reach,
            known: BTreeSet::new(),
            first_stopped_at: None,
            first_error: None,
        }
    }

    pub(super) fn note_first(&mut self, first: &Candidate, kind: StepKind, step: &StepResult) {
        for diagnostic in diagnostics(step) {
            self.known.insert(identity(first, &diagnostic));
            if diagnostic.severity == Severity::Error
                && excuse(first, kind, &diagnostic, step).is_none()
            {
                self.first_error.get_or_insert(diagnostic.summary);
            }
        }
        if step.failed && (kind != StepKind::Validate || self.first_error.is_some()) {
            self.first_stopped_at.get_or_insert(kind);
        }
    }

    /// Returns whether the step has an error that is the configuration's own.
    pub(super) fn note_second(
        &mut self,
        second: &Candidate,
        kind: StepKind,
        step: &StepResult,
    ) -> bool {
        let mut own = false;
        for diagnostic in diagnostics(step) {
            let is_error = diagnostic.severity == Severity::Error;
            let owner = second.owner(&diagnostic);
            if is_error && let Some(reason) = excuse(second, kind, &diagnostic, step) {
                let address = diagnostic
                    .address
                    .or(owner.map(|it| second.graph.address(&it)));
                self.doubt(address.as_deref().unwrap_or("(root)"), &reason);
                continue;
            }
            own |= is_error;
            let masked = self.first_stopped_at.is_some_and(|stopped| stopped <= kind)
                && owner.is_some_and(|owner| !self.reach.includes(&owner));
            let (file, line) = second.place(&diagnostic);
            self.add(Finding {
                severity: if is_error {
                    FindingSeverity::Error
                } else {
                    FindingSeverity::Warning
                },
                step: format!("{kind:?}").to_lowercase(),
                new: !masked && !self.known.contains(&identity(second, &diagnostic)),
                summary: diagnostic.summary,
                detail: diagnostic.detail,
                address: diagnostic.address,
                file,
                line,
            });
        }
        own
    }

    /// The first side's apply errors, on the resources that the second leaves as they are.
    pub(super) fn note_inherited(
        &mut self,
        first: &Candidate,
        second: &Candidate,
        applied: &StepResult,
    ) {
        let inherited = errors(applied).filter_map(|error| {
            let symbol = second.graph.find(error.address.as_ref()?)?;
            let is_own = excuse(first, StepKind::Apply, error, applied).is_none();
            let (file, line) = second.graph.place(&symbol).unzip();
            (is_own && !self.reach.includes(&symbol)).then(|| Finding {
                step: "apply".to_owned(),
                summary: error.summary.clone(),
                detail: error.detail.clone(),
                address: error.address.clone(),
                file,
                line,
                ..Finding::default()
            })
        });
        let inherited: Vec<_> = inherited.collect();
        self.findings.extend(inherited);
    }

    /// Each step repeats the warnings of the one before, and each instance those of its block.
    pub(super) fn add(&mut self, finding: Finding) {
        let is_same = |it: &Finding| {
            (&it.file, it.line, &it.summary, &it.detail)
                == (
                    &finding.file,
                    finding.line,
                    &finding.summary,
                    &finding.detail,
                )
        };
        if !self.findings.iter().any(is_same) {
            self.findings.push(finding);
        }
    }

    /// The first reason for an address stands.
    pub(super) fn doubt(&mut self, address: &str, reason: &str) {
        if !self.unverified.iter().any(|it| it.address == address) {
            let (address, reason) = (address.to_owned(), reason.to_owned());
            self.unverified.push(Unverified { address, reason });
        }
    }
}

pub(super) fn excuse(
    candidate: &Candidate,
    kind: StepKind,
    error: &Diagnostic,
    step: &StepResult,
) -> Option<String> {
    let excuse = match kind {
        StepKind::Validate => candidate.excuse_in_validation(error),
        _ => candidate.excuse(error, step),
    };
    excuse.map(|excuse| excuse.reason())
}

/// Less the warnings that come of how we run the engine, and with a panic in place of its echoes.
fn diagnostics(step: &StepResult) -> Vec<Diagnostic> {
    let ours = pattern!(
        r"(?i)^(?:Resource targeting is in effect|Applied changes may be incomplete|Provider development overrides|Incomplete lock file|Additional provider information|Empty provider configuration|Redundant empty provider|Reference to undefined provider|AWS account ID not found)"
    );
    let echo = pattern!(r"(?i)^(?:Plugin did not respond|Request cancel|Plugin error|rpc error)");
    let mut found: Vec<_> = step
        .diagnostics
        .iter()
        .filter(|it| !ours.is_match(&it.summary))
        .cloned()
        .collect();
    if let Some(panic) = &step.panic {
        let first_echo = found.iter().find(|it| echo.is_match(&it.summary)).cloned();
        found.retain(|it| !echo.is_match(&it.summary));
        found.push(Diagnostic {
            summary: format!("panic: {}", panic.message),
            detail: panic
                .function
                .as_ref()
                .map_or_else(String::new, |it| format!("in {it}")),
            ..first_echo.unwrap_or_default()
        });
    } else if step.failed && errors(step).next().is_none() {
        found.push(Diagnostic {
            summary: "The engine failed without saying why".to_owned(),
            ..Diagnostic::default()
        });
    }
    found
}

fn identity(candidate: &Candidate, diagnostic: &Diagnostic) -> Identity {
    let by_file = || Some(crate::config::modules::name_of(diagnostic.file.as_ref()?).to_owned());
    let owner = candidate
        .owner(diagnostic)
        .map(|it| candidate.graph.address(&it));
    let is_crash = diagnostic.summary.starts_with("panic: ");
    let owner = owner
        .or_else(by_file)
        .filter(|_| !is_crash)
        .unwrap_or_default();
    [
        owner,
        steady(&diagnostic.summary),
        steady(&diagnostic.detail),
    ]
}

/// Without ids, times and positions, which differ from run to run.
pub(super) fn steady(text: &str) -> String {
    let varying = pattern!(
        r"\S+:\d+,[\d,-]+|(?i:RequestID: [^\s,]*|HostID: [^\s,]*)|\b[0-9a-fA-F]{8}[0-9a-fA-F-]*\b|\b0x[0-9a-f]+|\d{4}-\d\d-\d\dT\S+|\bline \d+|[\w-]*\d{12,}\w*|\s+"
    );
    varying.replace_all(text, " ").into_owned()
}
