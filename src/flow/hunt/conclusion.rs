//! A finished or interrupted search, as the report gives it.

use itertools::Itertools;

use super::Trail;
use crate::release::{Subject, Version, compare_url};
use crate::report::{Bisection, Explanation, Outcome, Probe, Searched};
use crate::search::Boundary;
use crate::settings::{EngineSource, Settings, Source};

/// Beyond this many, a list of exclusions is harder to read than a lower bound.
const MOST_EXCLUSIONS: usize = 4;

pub(super) fn conclude(trail: &Trail, settings: &Settings, stopped: Option<String>) -> Bisection {
    let Trail {
        hunt,
        versions,
        search,
        judged,
    } = trail;
    let lists_every_release = match hunt.subject {
        Subject::Engine(_) => settings.engine_source == EngineSource::Registry,
        Subject::Provider(_) => settings.source == Source::Registry,
    };
    let name = |release: usize| versions[release].to_string();
    let with = |wanted: fn(Outcome) -> bool| {
        (0..versions.len()).filter(move |release| search.outcome(*release).is_some_and(wanted))
    };
    let tested = || with(|outcome| outcome != Outcome::Skipped);
    let is_range = |Boundary { good, bad }| {
        let span = &versions[good.min(bad)..=good.max(bad)];
        span.len() > 2 || !(lists_every_release || unbroken(span))
    };
    let (cause, fix) = (search.cause(), search.fix());
    Bisection {
        subject: hunt.subject.to_string(),
        reported: hunt.bad.to_string(),
        last_good: cause.map(|cause| name(cause.good)),
        first_bad: cause.map(|cause| name(cause.bad)),
        fixed_in: fix.map(|fix| name(fix.good)),
        last_bad: fix.map(|fix| name(fix.bad)),
        skipped: with(|outcome| outcome == Outcome::Skipped)
            .map(name)
            .collect(),
        cause_is_range: cause.is_some_and(is_range),
        fix_is_range: fix.is_some_and(is_range),
        searched: Searched {
            oldest: tested().next().map(name).unwrap_or_default(),
            newest: tested().next_back().map(name).unwrap_or_default(),
        },
        probes: judged
            .iter()
            .map(|(trial, judgement)| Probe {
                version: name(trial.release),
                outcome: judgement.outcome,
                note: judgement.note.clone(),
            })
            .collect(),
        flaky: search.flaky(),
        stopped,
        constraint: constraint(versions, cause, fix, lists_every_release),
        compare_url: cause.and_then(|cause| {
            compare_url(&hunt.subject, &versions[cause.good], &versions[cause.bad])
        }),
        explanation: Explanation::default(),
    }
}

/// Whether the numbering shows no release missing from among these.
fn unbroken(versions: &[Version]) -> bool {
    versions.iter().tuple_windows().all(|(older, newer)| {
        let next = |number: u64| number.saturating_add(1);
        [
            Version::new(older.major, older.minor, next(older.patch)),
            Version::new(older.major, next(older.minor), 0),
            Version::new(next(older.major), 0, 0),
        ]
        .contains(newer)
    })
}

/// Keeps out whatever lies inside a boundary too, since that may be bad.
fn constraint(
    versions: &[Version],
    cause: Option<Boundary>,
    fix: Option<Boundary>,
    lists_every_release: bool,
) -> Option<String> {
    if let (Some(cause), Some(fix)) = (cause, fix) {
        let avoided = &versions[cause.good + 1..fix.good];
        let complete = lists_every_release || unbroken(&versions[cause.good..=fix.good]);
        if complete && avoided.len() <= MOST_EXCLUSIONS {
            return Some(
                avoided
                    .iter()
                    .map(|version| format!("!= {version}"))
                    .join(", "),
            );
        }
    }
    fix.map(|fix| format!(">= {}", versions[fix.good]))
        .or_else(|| cause.map(|cause| format!("<= {}", versions[cause.good])))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn constraint_for(listed: &str, cause: Option<usize>, fix: Option<usize>) -> Option<String> {
        let versions = listed
            .split(' ')
            .map(|text| text.parse().unwrap())
            .collect_vec();
        let cause = cause.map(|good| Boundary {
            good,
            bad: good + 1,
        });
        let fix = fix.map(|good| Boundary {
            good,
            bad: good - 1,
        });
        constraint(&versions, cause, fix, false)
    }

    #[test]
    fn the_constraint_lets_in_no_release_that_may_be_bad() {
        let whole = "1.4.3 1.5.0 1.5.1 2.0.0";
        assert_eq!(
            constraint_for(whole, Some(0), Some(3)).unwrap(),
            "!= 1.5.0, != 1.5.1"
        );
        assert_eq!(constraint_for(whole, Some(0), None).unwrap(), "<= 1.4.3");
        assert_eq!(constraint_for(whole, None, Some(2)).unwrap(), ">= 1.5.1");
        assert_eq!(constraint_for(whole, None, None), None);
        let with_a_gap = "1.1.0 1.4.1 1.4.2";
        assert_eq!(
            constraint_for(with_a_gap, Some(0), Some(2)).unwrap(),
            ">= 1.4.2"
        );
    }
}
