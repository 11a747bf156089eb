//! A search over named releases, and what it found.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{Boundary, Search, Trial};
use crate::model::{Bisection, Edge, Explanation, Judgement, Outcome, Subject, Version};

/// Beyond this many, a list of exclusions is harder to read than a lower bound.
const MOST_EXCLUSIONS: usize = 4;
/// Older ones take their providers another way.
const OLDEST_ENGINE: Version = Version::new(0, 11, 0);

/// A search, with the releases that its indexes stand for.
pub(crate) struct BisectState {
    pub(crate) subject: Subject,
    reported: Version,
    pub(crate) versions: Vec<Version>,
    pub(crate) search: Search,
    pub(crate) judged: BTreeMap<Trial, Judgement>,
}

impl BisectState {
    /// `bad` has been seen to fail, and `good` is said to pass. `suspects` only order the probes.
    pub(crate) fn new(
        subject: &Subject,
        mut versions: Vec<Version>,
        bad: &Version,
        good: Option<&Version>,
        suspects: &[Version],
    ) -> Self {
        versions.retain(|it| matches!(subject, Subject::Provider(_)) || *it >= OLDEST_ENGINE);
        versions.push(bad.clone());
        versions.sort();
        versions.dedup();
        let reported = versions.partition_point(|version| *version < *bad);
        let mut search = Search::new(versions.len(), reported);
        if let Some(good) = good {
            let at_or_before = versions.partition_point(|version| version <= good);
            search.said_good(at_or_before.saturating_sub(1));
        }
        for (index, pair) in versions.windows(2).enumerate() {
            let named = |suspect: &Version| pair[0] < *suspect && *suspect <= pair[1];
            if pair[0].major != pair[1].major || suspects.iter().any(named) {
                search.suspect(index + 1);
            }
        }
        let first = Trial {
            release: reported,
            attempt: 0,
        };
        let failed = Judgement {
            outcome: Outcome::Fails,
            note: None,
        };
        Self {
            subject: subject.clone(),
            reported: bad.clone(),
            versions,
            search,
            judged: BTreeMap::from([(first, failed)]),
        }
    }

    /// `lists_every_release` says that no release is missing from the source.
    pub(crate) fn conclude(self, lists_every_release: bool, stopped: Option<String>) -> Bisection {
        let Self {
            subject,
            reported,
            versions,
            search,
            judged,
        } = self;
        let edge = |Boundary { good, bad }| {
            let span = &versions[good.min(bad)..=good.max(bad)];
            Edge {
                good: versions[good].clone(),
                bad: versions[bad].clone(),
                is_range: span.len() > 2 || !(lists_every_release || unbroken(span)),
            }
        };
        let tried = versions.iter().enumerate();
        let outcomes =
            tried.filter_map(|(at, version)| Some((version.clone(), search.outcome(at)?)));
        let probes = judged
            .into_iter()
            .map(|(trial, it)| (versions[trial.release].clone(), it));
        let (cause, fix) = (search.cause(), search.fix());
        Bisection {
            subject,
            reported,
            cause: cause.map(edge),
            fix: fix.map(edge),
            outcomes: outcomes.collect(),
            probes: probes.collect(),
            flaky: search.flaky(),
            stopped,
            constraint: constraint(&versions, cause, fix, lists_every_release),
            explanation: Explanation::default(),
            warnings: Vec::new(),
        }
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

    #[test]
    fn an_engine_search_stops_at_0_11_and_a_hole_in_a_listing_makes_a_range() {
        let versions = ["0.10.8", "0.11.13", "0.11.15"].map(|it| it.parse::<Version>().unwrap());
        let mut state = BisectState::new(
            &Subject::Engine(Default::default()),
            versions.to_vec(),
            &versions[2],
            None,
            &[],
        );
        assert_eq!(state.versions, versions[1..]);
        (0..2).for_each(|_| state.search.record(0, Outcome::Passes));
        assert!(state.conclude(false, None).cause.unwrap().is_range);
    }
}
