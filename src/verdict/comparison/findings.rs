//! Sorts what the head prints into new, old and unverified.

use crate::model::{ProviderFacts, Severity};
use itertools::Itertools;

use super::impact::Impact;
use super::traced_root::TracedRoot;
use super::{Finding, ResourceChange, Stage, Unverified};
use crate::failure::signature::is_dead_plugin;
use crate::hcl::graph::Symbol;
use crate::model::{Diagnostic, StepKind, StepResult, errors, name_of};
use crate::text::pattern;

pub(crate) struct Findings {
    pub(crate) findings: Vec<Finding>,
    pub(crate) unverified: Vec<Unverified>,
    pub(crate) impact: Impact,
    /// What the base printed, each with its owner.
    known: Vec<(String, Finding)>,
    /// The base got no further, so it may have more mistakes than it showed.
    pub(crate) base_stopped_at: Option<StepKind>,
    /// An error that is the base's own.
    pub(crate) base_error: Option<String>,
}

impl Findings {
    pub(crate) fn new(impact: Impact) -> Self {
        Self {
            findings: Vec::new(),
            unverified: Vec::new(),
            impact,
            known: Vec::new(),
            base_stopped_at: None,
            base_error: None,
        }
    }

    pub(crate) fn note_base(&mut self, base: &TracedRoot, kind: StepKind, step: &StepResult) {
        for finding in printed(kind, step) {
            if finding.is_error()
                && unverified_reason(base, kind, &finding.diagnostic, step).is_none()
            {
                let diagnostic = base.concealed(finding.diagnostic.clone());
                self.base_error.get_or_insert(
                    Finding {
                        diagnostic,
                        ..finding.clone()
                    }
                    .text()
                    .0,
                );
            }
            self.known.push((owner_name(base, &finding), finding));
        }
        if step.failed && (kind != StepKind::Validate || self.base_error.is_some()) {
            self.base_stopped_at = self.base_stopped_at.into_iter().chain([kind]).min();
        }
    }

    /// Returns whether the step has an error that is the configuration's own.
    pub(crate) fn note_head(
        &mut self,
        head: &TracedRoot,
        kind: StepKind,
        step: &StepResult,
    ) -> bool {
        let mut own = false;
        for mut finding in printed(kind, step) {
            let is_error = finding.is_error();
            let owner = head.owner(&finding.diagnostic);
            if is_error
                && let Some(reason) = unverified_reason(head, kind, &finding.diagnostic, step)
            {
                let address = finding
                    .diagnostic
                    .address
                    .or(owner.map(|it| head.graph.address(&it)));
                self.mark_unverified(address.as_deref().unwrap_or("(root)"), &reason);
                continue;
            }
            let is_made_up = |it: &Symbol| {
                head.filled.made_up.contains_key(it)
                    || head.graph.is_look_up(it)
                    || head.provenance().is_in_the_cloud(it)
            };
            // What a `check` block says of made-up values, or of those not known yet, is no news.
            if let Some(check) = owner.as_ref().filter(|it| it.name.starts_with("check."))
                && !is_error
                && (finding.diagnostic.summary.contains("known after apply")
                    || head.graph.upstream([check.clone()]).iter().any(is_made_up))
            {
                continue;
            }
            own |= is_error;
            let masked = self.base_stopped_at.is_some_and(|stopped| stopped <= kind)
                && owner.is_some_and(|owner| !self.impact.includes(&owner));
            let name = owner_name(head, &finding);
            finding.new = !masked
                && !self
                    .known
                    .iter()
                    .any(|(of, it)| *of == name && it.reads_as(&finding));
            finding.diagnostic = head.concealed(finding.diagnostic);
            (finding.diagnostic.file, finding.diagnostic.line) = head.place(&finding.diagnostic);
            self.add(finding);
        }
        own
    }

    /// The base's apply errors, on the resources that the head leaves as they are.
    pub(crate) fn note_inherited(
        &mut self,
        base: &TracedRoot,
        head: &TracedRoot,
        applied: &StepResult,
    ) {
        let inherited = errors(applied).filter_map(|error| {
            let symbol = head.graph.find(error.address.as_ref()?)?;
            let is_own = unverified_reason(base, StepKind::Apply, error, applied).is_none();
            let (file, line) = head.graph.place(&symbol).unzip();
            (is_own && !self.impact.includes(&symbol)).then(|| Finding {
                new: false,
                ..Finding::new(
                    Stage::Step(StepKind::Apply),
                    Diagnostic {
                        file,
                        line,
                        ..base.concealed(error.clone())
                    },
                )
            })
        });
        let inherited: Vec<_> = inherited.collect();
        self.findings.extend(inherited);
    }

    /// Returns whether `prevent_destroy` refuses one of these changes, which are the certain ones.
    pub(crate) fn note_refusals(&mut self, head: &TracedRoot, changes: &[ResourceChange]) -> bool {
        let before = self.findings.len();
        for refusal in &head.refusals {
            let is_named =
                |it: &&ResourceChange| refusal.detail.contains(&format!(" {} ", it.address));
            if let Some(change) = changes
                .iter()
                .filter(|it| it.certainly_destroys())
                .find(is_named)
            {
                let (file, line) = head.place(refusal);
                let address = Some(change.address.clone());
                let diagnostic = Diagnostic {
                    file,
                    line,
                    address,
                    ..refusal.clone()
                };
                self.add(Finding::new(Stage::Step(StepKind::Plan), diagnostic));
            }
        }
        self.findings.len() > before
    }

    /// Each step repeats the warnings of the one before, and each instance those of its block. The
    /// engine reports one inconsistent answer of a provider once for each attribute.
    pub(crate) fn add(&mut self, finding: Finding) {
        let key = |it: &Finding| {
            let (summary, detail) = it.text();
            let detail = Some(detail).filter(|_| !summary.starts_with("Provider produced"));
            (
                it.diagnostic.file.clone(),
                it.diagnostic.line,
                summary,
                detail,
            )
        };
        if !self.findings.iter().map(key).contains(&key(&finding)) {
            self.findings.push(finding);
        }
    }

    /// The first reason for an address stands.
    pub(crate) fn mark_unverified(&mut self, address: &str, reason: &str) {
        if !self.unverified.iter().any(|it| it.address == address) {
            let (address, reason) = (address.to_owned(), reason.to_owned());
            self.unverified.push(Unverified { address, reason });
        }
    }
}

pub(crate) fn unverified_reason(
    root: &TracedRoot,
    kind: StepKind,
    error: &Diagnostic,
    step: &StepResult,
) -> Option<String> {
    root.cause(error, kind, step).excuse()
}

/// Less the warnings that come of how we run the engine, and with a panic in place of its echoes.
fn printed(kind: StepKind, step: &StepResult) -> Vec<Finding> {
    let ours = pattern!(
        r"(?i)^(?:Resource targeting is in effect|Applied changes may be incomplete|Provider development overrides|Incomplete lock file|Additional provider information|Empty provider configuration|Redundant empty provider|Reference to undefined provider|AWS account ID not found)"
    );

    let mut found: Vec<_> = step
        .diagnostics
        .iter()
        .filter(|it| !ours.is_match(&it.summary) && !is_about_signing_in(it))
        .cloned()
        .collect();
    let mut crash = None;
    if step.panic.is_some() {
        let echo = found.iter().find(|it| is_dead_plugin(it)).cloned();
        found.retain(|it| !is_dead_plugin(it));
        crash = Some(Finding {
            panic: step.panic.clone(),
            ..Finding::new(Stage::Step(kind), echo.unwrap_or_default())
        });
    } else if step.failed && errors(step).next().is_none() {
        found.push(Diagnostic {
            summary: "The engine failed without saying why".to_owned(),
            ..Diagnostic::default()
        });
    }
    found
        .into_iter()
        .map(|it| Finding::new(Stage::Step(kind), it))
        .chain(crash)
        .collect()
}

/// What stays the same when a finding's block moves. A crash takes bystanders with it, so it has none.
fn owner_name(root: &TracedRoot, finding: &Finding) -> String {
    let by_file = || Some(name_of(finding.diagnostic.file.as_ref()?).to_owned());
    let owner = root
        .owner(&finding.diagnostic)
        .map(|it| root.graph.address(&it));
    owner
        .or_else(by_file)
        .filter(|_| finding.panic.is_none())
        .unwrap_or_default()
}

/// A provider's warning about a setting that the environment gives it in place of the user's.
fn is_about_signing_in(diagnostic: &Diagnostic) -> bool {
    let provider = diagnostic
        .address
        .as_ref()
        .and_then(|it| pattern!(r#"^provider\["[^"]*/([^"/]+)"\]"#).captures(it));
    let mut settings = pattern!(r"`(\w+)`").captures_iter(&diagnostic.detail);
    diagnostic.severity == Severity::Warning
        && provider.is_some_and(|it| {
            settings.any(|setting| ProviderFacts::of(&it[1]).is_account_setting(&setting[1]))
        })
}
