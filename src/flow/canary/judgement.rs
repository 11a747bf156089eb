//! From a comparison of two sets of releases to the canary's verdict.

use itertools::Itertools;

use crate::config::graph::without_indexes;
use crate::flow::compare::{Comparison, Pair};
use crate::release::Subject;
use crate::report::{
    CanaryVerdict, ChangeAction, Depth, Finding, FindingKind, FindingSeverity, ResourceChange,
    UpgradeFinding,
};

const MOST_NAMED: usize = 5;

pub(super) struct Judged {
    pub(super) verdict: CanaryVerdict,
    /// The worst first.
    pub(super) findings: Vec<UpgradeFinding>,
    pub(super) notes: Vec<String>,
}

/// `moved` are the subjects whose releases differ between the sides.
pub(super) fn judge(pair: &Pair, moved: &[&Subject], comparison: &Comparison) -> Judged {
    // A root that fails already may fail in new words, and that is no break.
    let findings = if comparison.baseline_works {
        findings(comparison)
    } else {
        Vec::new()
    };
    let worst = findings.iter().map(|finding| finding.kind.verdict()).max();
    let is_shallow = comparison.depth < pair.depth || comparison.coverage.exercised == 0;
    let unexercised = moved
        .iter()
        .find(|subject| is_unexercised(pair, subject, comparison));
    let verdict = match worst {
        Some(CanaryVerdict::Breaks) => CanaryVerdict::Breaks,
        _ if !comparison.baseline_works || unexercised.is_some() => CanaryVerdict::Inconclusive,
        _ if comparison.doubt.is_some() && is_shallow => CanaryVerdict::Inconclusive,
        _ => worst.unwrap_or(CanaryVerdict::Safe),
    };
    let mut notes = comparison.notes.clone();
    if verdict == CanaryVerdict::Inconclusive {
        let nothing = unexercised
            .map(|subject| format!("Nothing that uses {subject} could be exercised here."));
        notes.extend(comparison.doubt.as_deref().map(reworded).or(nothing));
    }
    if pair.depth < Depth::Apply {
        notes.push(
            "The root's `depth` is not `apply`, so no state was written and none was upgraded."
                .into(),
        );
    }
    notes.extend(coverage(comparison).filter(|_| verdict != CanaryVerdict::Breaks));
    Judged {
        verdict,
        findings,
        notes,
    }
}

/// A comparison speaks of a pull request's base and change.
fn reworded(doubt: &str) -> String {
    doubt
        .replacen("The base", "With its current releases, the root", 1)
        .replacen("The change", "The upgrade", 1)
}

fn findings(comparison: &Comparison) -> Vec<UpgradeFinding> {
    let messages = comparison
        .findings
        .iter()
        .filter(|finding| finding.new)
        .map(of_message);
    let changes = comparison
        .changes
        .iter()
        .filter(|change| !change.unverified)
        .filter_map(of_change);
    let outputs = comparison
        .changed_outputs
        .iter()
        .map(|name| about(FindingKind::Output, Some(name)));
    messages.chain(changes).chain(outputs).sorted().collect()
}

fn about(kind: FindingKind, address: Option<&String>) -> UpgradeFinding {
    UpgradeFinding {
        kind,
        address: address.cloned(),
        attributes: Vec::new(),
        summary: None,
        detail: None,
        file: None,
        line: None,
    }
}

fn of_message(finding: &Finding) -> UpgradeFinding {
    let kind = match finding.severity {
        FindingSeverity::Warning => FindingKind::Warning,
        FindingSeverity::Error if finding.summary.starts_with("panic: ") => FindingKind::Crash,
        FindingSeverity::Error => FindingKind::Error,
    };
    UpgradeFinding {
        summary: Some(finding.summary.clone()),
        detail: Some(finding.detail.clone()).filter(|detail| !detail.is_empty()),
        file: finding.file.clone(),
        line: finding.line,
        ..about(kind, finding.address.as_ref())
    }
}

fn of_change(change: &ResourceChange) -> Option<UpgradeFinding> {
    let (kind, attributes) = match change.action {
        ChangeAction::Delete => (FindingKind::Delete, &change.attributes),
        ChangeAction::Replace => (FindingKind::Replace, &change.forced_by),
        ChangeAction::Create => (FindingKind::Create, &change.attributes),
        ChangeAction::Update => (FindingKind::Update, &change.attributes),
        ChangeAction::Move | ChangeAction::Import | ChangeAction::Forget => return None,
    };
    Some(UpgradeFinding {
        attributes: attributes.clone(),
        file: change.file.clone(),
        line: change.line,
        ..about(kind, Some(&change.address))
    })
}

/// Whether every type that the root takes from this provider has an instance that went unverified.
/// Other providers' resources would otherwise vouch for it.
fn is_unexercised(pair: &Pair, subject: &Subject, comparison: &Comparison) -> bool {
    let Subject::Provider(provider) = subject else {
        return false;
    };
    let addresses = comparison
        .unverified
        .iter()
        .map(|one| without_indexes(&one.address))
        .collect_vec();
    let is_unverified = |name: &String| {
        addresses
            .iter()
            .any(|address| address.rsplit('.').nth(1) == Some(name))
    };
    let types = pair.second.requirements.types_of(provider);
    types
        .iter()
        .map(is_unverified)
        .all_equal_value()
        .is_ok_and(|unverified| unverified)
}

fn coverage(comparison: &Comparison) -> Option<String> {
    let named = comparison.unverified.iter().take(MOST_NAMED);
    let named = named
        .map(|one| format!("`{}` ({})", one.address, one.reason))
        .join("; ");
    let more = match comparison.unverified.len().saturating_sub(MOST_NAMED) {
        0 => String::new(),
        more => format!("; and {more} more"),
    };
    let (exercised, total) = (comparison.coverage.exercised, comparison.coverage.total);
    (!named.is_empty()).then(|| {
        format!("{exercised} of {total} resources were exercised. Not verified: {named}{more}.")
    })
}
