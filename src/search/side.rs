//! The walk away from the reported release, in one direction. Releases are known by their distance.

use itertools::Itertools;

use super::{Boundary, Search};
use crate::model::Outcome;

/// Wide strides find a pass in few probes. Narrow ones are tried before saying that there is none.
const STRIDE_FACTORS: [usize; 2] = [4, 2];
/// A boundary that holds this many untestable releases is reported as the range that it is.
const SKIPS_IN_A_BOUNDARY: usize = 10;
const SHORT_GAP: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Older,
    Newer,
}

pub(super) struct Side<'a> {
    search: &'a Search,
    direction: Direction,
    passes_needed: usize,
    /// By distance, from the reported release up to the nearest pass or else the last release.
    outcomes: Vec<Option<Outcome>>,
}

impl<'a> Side<'a> {
    pub(super) fn new(search: &'a Search, direction: Direction) -> Self {
        let mut side = Self {
            search,
            direction,
            passes_needed: search.passes_needed(),
            outcomes: Vec::new(),
        };
        let farthest = match direction {
            Direction::Older => search.reported,
            Direction::Newer => search.runs.len() - 1 - search.reported,
        };
        side.outcomes = (0..=farthest)
            .map(|distance| search.runs[side.release(distance)].outcome(side.passes_needed))
            .take_while_inclusive(|outcome| *outcome != Some(Outcome::Passes))
            .collect();
        side
    }

    pub(super) fn wanted(&self) -> Vec<usize> {
        let distances = match self.pass() {
            None => self.outward().into_iter().collect(),
            Some(pass) if self.search.flaky().is_some() && self.unconfirmed(pass) => vec![pass],
            Some(pass) => match self.change_of_outcome() {
                Some(distance) => vec![distance],
                None => [pass, self.last_failure()]
                    .into_iter()
                    .filter(|distance| self.unconfirmed(*distance))
                    .collect(),
            },
        };
        distances
            .into_iter()
            .map(|distance| self.release(distance))
            .collect()
    }

    pub(super) fn boundary(&self) -> Option<Boundary> {
        let pass = self.pass()?;
        let doubtful = self.search.flaky().is_some() && self.unconfirmed(pass);
        (!doubtful).then(|| Boundary {
            good: self.release(pass),
            bad: self.release(self.last_failure()),
        })
    }

    fn release(&self, distance: usize) -> usize {
        match self.direction {
            Direction::Older => self.search.reported - distance,
            Direction::Newer => self.search.reported + distance,
        }
    }

    fn end(&self) -> usize {
        self.outcomes.len() - 1
    }

    fn pass(&self) -> Option<usize> {
        (self.outcomes.last() == Some(&Some(Outcome::Passes))).then(|| self.end())
    }

    fn last_failure(&self) -> usize {
        self.outcomes
            .iter()
            .rposition(|outcome| matches!(outcome, Some(Outcome::Fails | Outcome::Differs)))
            .unwrap_or(0)
    }

    fn untried(&self, distance: usize) -> bool {
        self.outcomes.get(distance) == Some(&None)
    }

    fn unconfirmed(&self, distance: usize) -> bool {
        let needed = match self.outcomes[distance] {
            Some(Outcome::Passes) => self.passes_needed,
            _ => 2,
        };
        self.search.runs[self.release(distance)].lack(needed)
    }

    /// With no pass yet: the release said to be good, the strides, then wherever one could hide.
    fn outward(&self) -> Option<usize> {
        let said_good = (1..=self.end())
            .find(|distance| Some(self.release(*distance)) == self.search.said_good);
        let [wide, narrow] = STRIDE_FACTORS;
        said_good
            .into_iter()
            .chain(self.strides(wide))
            .find(|distance| self.untried(*distance))
            .or_else(|| self.change_of_outcome())
            .or_else(|| self.edge_of_the_untestable())
            .or_else(|| self.past_a_short_gap())
            .or_else(|| {
                self.strides(narrow)
                    .find(|distance| self.untried(*distance) && *distance < self.last_failure())
            })
    }

    fn strides(&self, factor: usize) -> impl Iterator<Item = usize> {
        let end = self.end();
        std::iter::successors(Some(1_usize), move |distance| distance.checked_mul(factor))
            .take_while(move |distance| *distance < end)
            .chain([end])
    }

    /// Narrows the nearest pair of tested neighbours that ended differently. A pass may lie between
    /// one way of failing and another, so those are narrowed too.
    fn change_of_outcome(&self) -> Option<usize> {
        (0..=self.end())
            .filter(|distance| !matches!(self.outcomes[*distance], None | Some(Outcome::Skipped)))
            .tuple_windows()
            .filter(|(near, far)| self.outcomes[*near] != self.outcomes[*far])
            .find_map(|(near, far)| self.between(near, far))
    }

    /// The last releases that have the resource at all may be the ones that pass.
    fn edge_of_the_untestable(&self) -> Option<usize> {
        let near = self.last_failure();
        let far = (near + 1..=self.end()).find(|distance| !self.untried(*distance))?;
        self.between(near, far)
    }

    /// A release or two may be untestable for reasons of their own, such as a missing signature.
    fn past_a_short_gap(&self) -> Option<usize> {
        (self.last_failure() + 1..)
            .take(SHORT_GAP + 1)
            .find(|distance| self.untried(*distance))
    }

    fn between(&self, near: usize, far: usize) -> Option<usize> {
        let skipped = (near + 1..far)
            .filter(|distance| !self.untried(*distance))
            .collect_vec();
        let (Some(&first), Some(&last)) = (skipped.first(), skipped.last()) else {
            return self.split(near, far);
        };
        // Untestable releases come in runs, so the ends of the run are found before its inside.
        self.split(near, first)
            .or_else(|| self.split(last, far))
            .or_else(|| {
                (first..last)
                    .find(|distance| self.untried(*distance))
                    .filter(|_| skipped.len() < SKIPS_IN_A_BOUNDARY)
            })
    }

    /// Picks among releases that are all untried: beside a suspect, else the next stride or the middle.
    fn split(&self, near: usize, far: usize) -> Option<usize> {
        let stride = if self.search.halves {
            far
        } else {
            (near * STRIDE_FACTORS[0]).max(1)
        };
        let middle = near.midpoint(far).min(stride);
        let beside_a_suspect = |distance: &usize| {
            let release = self.release(*distance);
            [release, release + 1]
                .iter()
                .any(|release| self.search.suspects.contains(release))
        };
        let suspect = (near + 1..far)
            .filter(beside_a_suspect)
            .min_by_key(|distance| distance.abs_diff(middle));
        suspect.or((near + 1 < far).then_some(middle))
    }
}
