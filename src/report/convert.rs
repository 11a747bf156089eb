//! From what the flows work with to what is published. Nothing goes the other way.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::triage::{Observed, ObservedKind};
use super::*;
use crate::model;
use crate::verdict::canary::choices::Choices;
use crate::verdict::canary::judgement::{Safety, Tried};
use crate::verdict::canary::upgrade;
use crate::verdict::check;
use crate::verdict::comparison::{self, Comparison, Stage};
use crate::verdict::reproduction::attempt::{Attempt, Ending};
use crate::verdict::reproduction::observations;
use crate::verdict::reproduction::{answer, missing_info};

/// For types that have the same parts today.
macro_rules! publish {
    ($from:ty => enum $to:ident: $($variant:ident)*) => {
        impl From<$from> for $to {
            fn from(it: $from) -> Self {
                match it { $(<$from>::$variant => Self::$variant),* }
            }
        }
    };
    ($from:ty => struct $to:ident: $($field:ident)* $(; $($list:ident)*)?) => {
        impl From<$from> for $to {
            fn from(it: $from) -> Self {
                Self { $($field: it.$field.into(),)* $($($list: all(it.$list),)*)? }
            }
        }
    };
}

publish!(model::Action => enum ChangeAction: Delete Replace Create Update Move Import Forget);
publish!(model::Depth => enum Depth: Validate Plan Apply);
publish!(model::Outcome => enum Outcome: Fails Passes Differs Skipped);
publish!(model::Severity => enum FindingSeverity: Error Warning);
publish!(Safety => enum CanaryVerdict: Safe Changes Inconclusive Breaks);
publish!(answer::Verdict => enum TriageVerdict:
    Reproduced Simulated NotReproduced DifferentFailure NeedsInfo CannotRun);
publish!(model::Diagnosis => struct Diagnosis: id title who_acts next_step causes evidence);
publish!(model::Explanation => struct Explanation: changelog schema_changes wire_changes);
publish!(model::CommitRange => struct CommitRange: after commit title untested url);
publish!(model::Flaky => struct Flaky: failures runs);
publish!(missing_info::Missing => struct Missing: id what command);
publish!(comparison::Coverage => struct Coverage: planned exercised total);
publish!(comparison::source::Edit => enum Edit: Added Removed Edited);
publish!(comparison::source::EditedBlock => struct EditedBlock: address edit);
publish!(comparison::OutputChange => struct OutputChange: name edits diff);
publish!(comparison::Unverified => struct Unverified: address reason);
publish!(comparison::ResourceChange => struct ResourceChange:
    address action moved_from attributes forced_by unverified depends_on when caused_by edits lost diff file line; actions);
publish!(model::Invocation => struct Invocation: address event);

fn all<T: Into<U>, U>(items: Vec<T>) -> Vec<U> {
    items.into_iter().map_into().collect()
}

fn text(value: Option<impl ToString>) -> Option<String> {
    value.map(|it| it.to_string())
}

fn names(
    pairs: impl IntoIterator<Item = (impl ToString, impl ToString)>,
) -> BTreeMap<String, String> {
    pairs
        .into_iter()
        .map(|(name, it)| (name.to_string(), it.to_string()))
        .collect()
}

impl From<model::Bisection> for Bisection {
    fn from(it: model::Bisection) -> Self {
        let (cause, fix) = (it.cause.as_ref(), it.fix.as_ref());
        let skipped = it
            .outcomes
            .iter()
            .filter(|(_, it)| **it == model::Outcome::Skipped);
        let searched = Searched {
            oldest: text(it.tested().next()).unwrap_or_default(),
            newest: text(it.tested().next_back()).unwrap_or_default(),
        };
        let probe = |(version, it): (model::Version, model::Judgement)| Probe {
            version: version.into(),
            outcome: it.outcome.into(),
            note: it.note,
        };
        Self {
            subject: it.subject.to_string(),
            reported: it.reported.into(),
            last_good: text(cause.map(|it| &it.good)),
            first_bad: text(cause.map(|it| &it.bad)),
            fixed_in: text(fix.map(|it| &it.good)),
            last_bad: text(fix.map(|it| &it.bad)),
            skipped: skipped.map(|(it, _)| it.to_string()).collect(),
            cause_is_range: cause.is_some_and(|it| it.is_range),
            fix_is_range: fix.is_some_and(|it| it.is_range),
            searched,
            probes: it.probes.into_iter().map(probe).collect(),
            flaky: it.flaky.map(Into::into),
            stopped: it.stopped,
            constraint: it.constraint,
            compare_url: it.explanation.compare_url.clone(),
            explanation: it.explanation.into(),
            warnings: it.warnings,
            ..Self::default()
        }
    }
}

impl Bisection {
    pub(crate) fn with_commits(mut self, it: model::CommitSearch) -> Self {
        let exact = |range: &Option<model::CommitRange>| {
            Some(range.as_ref().filter(|it| it.untested == 0)?.commit.clone())
        };
        (self.first_bad_commit, self.fixed_in_commit) = (exact(&it.cause), exact(&it.fix));
        (self.cause_commits, self.fix_commits) = (it.cause.map(Into::into), it.fix.map(Into::into));
        self.unreleased_fix = it.unreleased_fix;
        self.warnings.extend(it.notes);
        self
    }
}

impl From<&model::Reading> for ReadingSummary {
    fn from(it: &model::Reading) -> Self {
        let errors = it.errors.iter().map(|error| ErrorSummary {
            summary: error.diagnostic.summary.clone(),
            detail: error.diagnostic.detail.clone(),
            count: error.count,
        });
        Self {
            is_bug_report: it.is_bug_report,
            engine: text(it.engine),
            engine_version: text(it.engine_version.as_ref()),
            providers: names(&it.providers),
            known_good: names(&it.known_good),
            has_config: it.has_config,
            resource_types: it.resource_types.iter().cloned().collect(),
            errors: errors.collect(),
        }
    }
}

impl Run {
    pub(crate) fn new(toolchain: &model::Toolchain, source: String, steps: Vec<String>) -> Self {
        Self {
            engine: toolchain.engine.to_string(),
            engine_version: toolchain.engine_version.to_string(),
            providers: names(&toolchain.providers),
            source,
            steps,
        }
    }
}

const MOST_OBSERVATIONS: usize = 30;

impl Triage {
    pub(crate) fn after(mut self, attempt: &Attempt, source: String) -> Self {
        let experiment = &attempt.experiment;
        let mut steps = experiment.step_names();
        steps.truncate(attempt.observation.steps.len());
        self.run = Some(Run::new(&experiment.toolchain, source, steps));
        self.repairs = attempt.repairs();
        let observed = observations::observed(experiment, &attempt.observation).into_iter();
        let observed = observed.take(MOST_OBSERVATIONS).map(|(kind, step, text)| {
            let kind = match kind {
                observations::Kind::Crash => ObservedKind::Crash,
                observations::Kind::Error => ObservedKind::Error,
                observations::Kind::Change => ObservedKind::Change,
                observations::Kind::Request => ObservedKind::Request,
            };
            Observed { kind, step, text }
        });
        self.observations = observed.collect();
        if let Ending::Reproduced(found) = &attempt.ending {
            let writers = experiment.history.iter().map(|(provider, version)| {
                format!("The state was written by {provider} {version}.")
            });
            self.conditions = writers.chain(found.conditions.clone()).collect();
            self.reported = found.reported.describe();
            self.crash = found.sighting.panic.is_some();
        }
        self
    }

    pub(crate) fn concluded(self, it: answer::Conclusion) -> Self {
        Self {
            verdict: it.verdict.into(),
            reason: it.reason,
            observed: it.observed,
            missing: all(it.missing),
            ..self
        }
    }
}

impl From<comparison::Finding> for Finding {
    fn from(it: comparison::Finding) -> Self {
        let (summary, detail) = it.text();
        let step = match it.stage {
            Stage::Format => "format",
            Stage::Init => "init",
            Stage::Step(kind) => kind.command(),
            Stage::SecondPlan => "second-plan",
            Stage::Test => "test",
        };
        Self {
            severity: it.diagnostic.severity.into(),
            step: step.to_owned(),
            summary,
            detail,
            file: it.diagnostic.file,
            line: it.diagnostic.line,
            address: it.diagnostic.address,
            new: it.new,
        }
    }
}

impl From<comparison::history::PlannedOn> for SnapshotFacts {
    fn from(it: comparison::history::PlannedOn) -> Self {
        let unapplied = it.unapplied.into_iter();
        Self {
            commit: it.commit,
            made_at: it.made_at.to_string(),
            age_hours: it.age_hours,
            unapplied: unapplied
                .map(|(address, it)| Unapplied {
                    address,
                    action: it.into(),
                })
                .collect(),
        }
    }
}

impl RootCheck {
    pub(crate) fn new(
        toolchain: Option<&model::Toolchain>,
        it: Comparison,
        verdict: check::Verdict,
        bisection: Option<model::Bisection>,
    ) -> Self {
        let doubts: Vec<Doubt> = all(it.all_doubts());
        let (verdict, reason) = match verdict {
            check::Verdict::Passed => (CheckVerdict::Passed, None),
            check::Verdict::Inconclusive => (
                CheckVerdict::Inconclusive,
                doubts.first().map(|it| it.reason.clone()),
            ),
            check::Verdict::Failed => (
                CheckVerdict::Failed,
                Some("The change has a new error.".to_owned()),
            ),
        };
        Self {
            verdict,
            reason,
            doubts,
            state: it
                .snapshot
                .as_ref()
                .map_or(StateKind::Simulated, |_| StateKind::Snapshot),
            snapshot: it.snapshot.map(Into::into),
            depth: it.depth.into(),
            coverage: it.coverage.into(),
            unverified: all(it.unverified),
            changes: all(it.changes),
            possible_changes: all(it.possible_changes),
            changed_outputs: it
                .changed_outputs
                .iter()
                .map(|it| it.name.clone())
                .collect(),
            output_changes: all(it.changed_outputs),
            diagnostics: all(it.findings),
            bisection: bisection.map(Into::into),
            releases: names(toolchain.into_iter().flat_map(|it| it.releases())),
            moved_blocks: it.moves.iter().map(|it| it.block()).collect(),
            notes: it.notes,
            ..Self::default()
        }
    }
}

impl Upgrade {
    pub(crate) fn new(
        root: &str,
        choices: &Choices,
        it: upgrade::Upgrade,
        upstream: Option<UpstreamReport>,
        upgrade_guides: Vec<String>,
    ) -> Self {
        let (allowed, latest) = (&it.newest_allowed, &it.latest);
        let notes = it.notes.iter().chain(&allowed.notes).chain(&latest.notes);
        let beyond =
            (latest.release != allowed.release).then(|| UpgradeFinding::all(&latest.comparison));
        Self {
            root: root.to_owned(),
            provider: choices.subject.to_string(),
            current: text(it.current.as_ref()),
            locked: choices.locked.is_some() && it.current.is_some(),
            newest_allowed: text(allowed.release.as_ref()),
            verdict: allowed.verdict.into(),
            latest: text(latest.release.as_ref()),
            latest_verdict: latest.verdict.into(),
            newest_safe: text(it.newest_safe(choices)),
            findings: UpgradeFinding::all(&allowed.comparison),
            latest_findings: beyond.unwrap_or_default(),
            state: [allowed, latest]
                .into_iter()
                .find(|it| it.comparison.has_state)
                .map(|it| match it.comparison.snapshot {
                    Some(_) => StateKind::Snapshot,
                    None => StateKind::Simulated,
                }),
            upgrade_guides,
            notes: notes.unique().cloned().collect(),
            bisection: it.bisection.map(Into::into),
            upstream,
        }
    }
}

impl JointUpgrade {
    pub(crate) fn new(root: &str, moves: &[(&model::Subject, model::Version)], it: Tried) -> Self {
        Self {
            root: root.to_owned(),
            providers: names(moves.iter().cloned()),
            verdict: it.verdict.into(),
            findings: UpgradeFinding::all(&it.comparison),
            notes: it.notes,
        }
    }
}

impl UpgradeFinding {
    /// The worst first. A root that fails already may fail in new words, so it has none.
    pub(crate) fn all(it: &Comparison) -> Vec<Self> {
        let messages = it.findings.iter().filter(|it| it.new).map(Self::of_message);
        let changes = it.changes.iter().filter_map(Self::of_change);
        let outputs = it
            .changed_outputs
            .iter()
            .map(|it| Self::about(FindingKind::Output, Some(&it.name)));
        messages
            .chain(changes)
            .chain(outputs)
            .filter(|_| it.baseline_works)
            .sorted()
            .collect()
    }

    fn about(kind: FindingKind, address: Option<&String>) -> Self {
        Self {
            kind,
            address: address.cloned(),
            attributes: Vec::new(),
            summary: None,
            detail: None,
            file: None,
            line: None,
        }
    }

    fn of_message(it: &comparison::Finding) -> Self {
        let kind = match it.panic {
            Some(_) => FindingKind::Crash,
            None if it.is_error() => FindingKind::Error,
            None => FindingKind::Warning,
        };
        let (summary, detail) = it.text();
        Self {
            summary: Some(summary),
            detail: Some(detail).filter(|it| !it.is_empty()),
            file: it.diagnostic.file.clone(),
            line: it.diagnostic.line,
            ..Self::about(kind, it.diagnostic.address.as_ref())
        }
    }

    fn of_change(it: &comparison::ResourceChange) -> Option<Self> {
        let (kind, attributes) = match it.action.into() {
            _ if it.unverified => return None,
            ChangeAction::Delete => (FindingKind::Delete, &it.attributes),
            ChangeAction::Replace => (FindingKind::Replace, &it.forced_by),
            ChangeAction::Create => (FindingKind::Create, &it.attributes),
            ChangeAction::Update => (FindingKind::Update, &it.attributes),
            ChangeAction::Move | ChangeAction::Import | ChangeAction::Forget => return None,
        };
        Some(Self {
            attributes: attributes.clone(),
            file: it.file.clone(),
            line: it.line,
            ..Self::about(kind, Some(&it.address))
        })
    }
}
