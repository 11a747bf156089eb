//! Which release to try next, and the conclusion.
//!
//! Releases are known by their index, oldest first. What is wanted next depends only on the runs
//! recorded so far, never on the order in which they finished.

mod conclusion;
mod forecast;
mod runs;
pub(crate) mod select;
mod side;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

pub(crate) use self::conclusion::BisectState;
use self::runs::Runs;
pub(crate) use self::select::{Basis, Choice, ReleaseRequest};
use self::side::{Direction, Side};
use crate::model::{Flaky, Outcome};

#[derive(Clone, Debug)]
pub(crate) struct Search {
    runs: Vec<Runs>,
    reported: usize,
    said_good: Option<usize>,
    suspects: BTreeSet<usize>,
    /// The change is no likelier near the failing end than anywhere else.
    halves: bool,
}

/// One run of one release. `attempt` counts from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Trial {
    pub(crate) release: usize,
    pub(crate) attempt: usize,
}

/// A release seen to pass, and the nearest one towards the report that was seen not to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Boundary {
    pub(crate) good: usize,
    pub(crate) bad: usize,
}

impl Search {
    /// `reported` has been seen to fail once.
    pub(crate) fn new(releases: usize, reported: usize) -> Self {
        let mut search = Self {
            runs: vec![Runs::default(); releases],
            reported,
            said_good: None,
            suspects: BTreeSet::new(),
            halves: false,
        };
        search.record(reported, Outcome::Fails);
        search
    }

    /// Over commits: the first has been seen to fail once, and the last to pass once.
    pub(crate) fn between(commits: usize) -> Self {
        let mut search = Self {
            halves: true,
            ..Self::new(commits, 0)
        };
        search.record(commits - 1, Outcome::Passes);
        search
    }

    /// Someone says that this release passes. It is tried first, and believed only if it does.
    pub(crate) fn said_good(&mut self, release: usize) {
        self.said_good = Some(release);
    }

    /// Behaviour is likely to have changed in this release. That only orders the probes.
    pub(crate) fn suspect(&mut self, release: usize) {
        self.suspects.insert(release);
    }

    pub(crate) fn record(&mut self, release: usize, outcome: Outcome) {
        self.runs[release].push(outcome);
    }

    /// The runs needed now, which may go side by side. Empty when the search is over.
    pub(crate) fn wanted(&self) -> Vec<Trial> {
        let mut releases = self.side(Direction::Older).wanted();
        for release in self.side(Direction::Newer).wanted() {
            if !releases.contains(&release) {
                releases.push(release);
            }
        }
        releases
            .into_iter()
            .map(|release| Trial {
                release,
                attempt: self.runs[release].count(),
            })
            .collect()
    }

    pub(crate) fn cause(&self) -> Option<Boundary> {
        self.side(Direction::Older).boundary()
    }

    pub(crate) fn fix(&self) -> Option<Boundary> {
        self.side(Direction::Newer).boundary()
    }

    /// `None` for a release that was never tried.
    pub(crate) fn outcome(&self, release: usize) -> Option<Outcome> {
        self.runs[release].outcome(self.passes_needed())
    }

    pub(crate) fn flaky(&self) -> Option<Flaky> {
        self.runs.iter().any(Runs::disagree).then(|| {
            let failing = || self.runs.iter().filter(|runs| runs.failures() > 0);
            Flaky {
                failures: failing().map(Runs::failures).sum(),
                runs: failing().map(Runs::decisive).sum(),
            }
        })
    }

    /// Two, or for a flaky failure enough that a bad release is unlikely to pass them all.
    fn passes_needed(&self) -> usize {
        const DOUBT: f64 = 0.01;
        const FLAKY_RUNS: std::ops::RangeInclusive<usize> = 6..=24;
        let Some(flaky) = self.flaky() else { return 2 };
        // Releases that failed were not run again, so the plain rate would be too high.
        let rate = flaky.failures as f64 / (flaky.runs + flaky.failures + 1) as f64;
        let needed = (DOUBT.ln() / (1.0 - rate).ln()).ceil() as usize;
        needed.clamp(*FLAKY_RUNS.start(), *FLAKY_RUNS.end())
    }

    fn side(&self, direction: Direction) -> Side<'_> {
        Side::new(self, direction)
    }
}
