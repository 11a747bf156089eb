//! What the runs of one release add up to.

use crate::model::Outcome;

/// Untestable repeats after which a release's passes are no longer tried.
const SPARE_RUNS: usize = 2;

#[derive(Clone, Debug, Default)]
pub(super) struct Runs(Vec<Outcome>);

impl Runs {
    pub(super) fn push(&mut self, outcome: Outcome) {
        self.0.push(outcome);
    }

    pub(super) fn count(&self) -> usize {
        self.0.len()
    }

    /// Runs that showed something.
    pub(super) fn decisive(&self) -> usize {
        self.count() - self.with(Outcome::Skipped)
    }

    pub(super) fn failures(&self) -> usize {
        self.with(Outcome::Fails) + self.with(Outcome::Differs)
    }

    pub(super) fn disagree(&self) -> bool {
        self.failures() > 0 && self.with(Outcome::Passes) > 0
    }

    pub(super) fn lack(&self, decisive_runs: usize) -> bool {
        self.decisive() < decisive_runs && self.with(Outcome::Skipped) < SPARE_RUNS
    }

    /// One failure outweighs any number of passes. A pass that cannot be repeated shows nothing.
    pub(super) fn outcome(&self, passes_needed: usize) -> Option<Outcome> {
        let passes = self.with(Outcome::Passes);
        if self.0.is_empty() {
            None
        } else if self.with(Outcome::Fails) > 0 {
            Some(Outcome::Fails)
        } else if self.with(Outcome::Differs) > 0 {
            Some(Outcome::Differs)
        } else if passes >= passes_needed || (passes > 0 && self.lack(passes_needed)) {
            Some(Outcome::Passes)
        } else {
            Some(Outcome::Skipped)
        }
    }

    fn with(&self, outcome: Outcome) -> usize {
        self.0.iter().filter(|seen| **seen == outcome).count()
    }
}
