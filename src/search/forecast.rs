//! The runs that a search may come to want, for spare cores to make ahead of need.

use itertools::Itertools;

use super::{Search, Trial};
use crate::model::Outcome;

/// Strides go on failing for a while before one passes.
const FIRST_RUN: [(Outcome, f64); 2] = [(Outcome::Fails, 0.6), (Outcome::Passes, 0.4)];
const MOST_BRANCHES: usize = 64;

/// One way that the search may go, up to a run that it then wants.
struct Branch {
    likelihood: f64,
    search: Search,
    trial: Trial,
}

impl Search {
    /// What may be wanted after the runs needed now, likeliest first. `seen` gives the outcomes
    /// of runs that were made ahead of need.
    pub(crate) fn forecast(&self, seen: impl Fn(&Trial) -> Option<Outcome>) -> Vec<Trial> {
        let wanted = self.wanted();
        let mut open = Branch::each(1.0, self, wanted.clone()).collect_vec();
        let likeliest = std::iter::from_fn(|| {
            let index = open
                .iter()
                .position_min_by(|one, other| other.likelihood.total_cmp(&one.likelihood))?;
            let branch = open.remove(index);
            open.extend(branch.sequels(seen(&branch.trial)));
            Some(branch.trial)
        });
        likeliest
            .take(MOST_BRANCHES)
            .unique()
            .filter(|trial| !wanted.contains(trial))
            .collect()
    }
}

impl Branch {
    fn each(likelihood: f64, search: &Search, trials: Vec<Trial>) -> impl Iterator<Item = Self> {
        trials.into_iter().map(move |trial| Self {
            likelihood,
            search: search.clone(),
            trial,
        })
    }

    fn sequels(&self, seen: Option<Outcome>) -> Vec<Self> {
        // A repeat is taken to end as the first run did.
        let outcomes = match seen.or(self.search.outcome(self.trial.release)) {
            Some(outcome) => vec![(outcome, 1.0)],
            None => FIRST_RUN.to_vec(),
        };
        let before = self.search.wanted();
        let mut sequels = Vec::new();
        for (outcome, chance) in outcomes {
            let mut search = self.search.clone();
            search.record(self.trial.release, outcome);
            let mut next = search.wanted();
            next.retain(|trial| !before.contains(trial));
            sequels.extend(Self::each(self.likelihood * chance, &search, next));
        }
        sequels
    }
}
