//! What the newer releases of one provider, or of the engine, do to one root.

use super::choices::Choices;
use super::judgement::{Safety, Tried};
use crate::model::{Bisection, Outcome, Version};
use crate::verdict::comparison::Comparison;

#[derive(Clone, Debug, Default)]
pub(crate) struct Upgrade {
    /// The release that wrote the state.
    pub(crate) current: Option<Version>,
    pub(crate) newest_allowed: Tried,
    pub(crate) latest: Tried,
    pub(crate) bisection: Option<Bisection>,
    pub(crate) notes: Vec<String>,
}

impl Upgrade {
    pub(crate) fn without_baseline(choices: &Choices) -> Self {
        let untried = |release: Option<&Version>| Tried {
            release: release.cloned(),
            ..Tried::default()
        };
        Self { newest_allowed: untried(choices.newest_allowed()), latest: untried(choices.latest()),
        notes: vec!["No release is locked, and the root works with none that was tried. `tfsleuth check` shows how it fails.".into()], ..Self::default() }
    }

    pub(crate) fn doubt_unless_it_plans(&mut self, comparison: &Comparison) {
        let plans =
            comparison.baseline_works && (comparison.has_state || !comparison.breaks().is_empty());
        if let Some(why) = comparison.obstacle().filter(|_| !plans) {
            for tried in [&mut self.newest_allowed, &mut self.latest]
                .into_iter()
                .filter(|it| it.verdict.is_harmless())
            {
                tried.verdict = Safety::Inconclusive;
            }
            self.notes.push(why);
        }
    }

    /// The first that breaks.
    pub(crate) fn broken(&self) -> Option<&Tried> {
        [&self.newest_allowed, &self.latest]
            .into_iter()
            .find(|it| it.verdict == Safety::Breaks)
    }

    /// Keeps the search of the first break, unless it shows that the upgrade is not to blame.
    pub(crate) fn weigh(&mut self, mut search: Bisection, choices: &Choices) {
        let current = self.current.as_ref();
        let is_before_lock =
            |locked: &&Version| current < Some(locked) && search.last_good() < Some(locked);
        let doubt = if current.and_then(|it| search.outcomes.get(it)) == Some(&Outcome::Fails) {
            Some("The same happens with no upgrade at all.".into())
        } else {
            choices
                .locked
                .as_ref()
                .filter(is_before_lock)
                .map(|it| format!("The break may be older than {it}, which could not be run."))
        };
        let is_searched = |it: &Tried| it.release.as_ref() == Some(&search.reported);
        if let Some(doubt) = doubt {
            for tried in [&mut self.newest_allowed, &mut self.latest]
                .into_iter()
                .filter(|it| is_searched(it))
            {
                tried.verdict = Safety::Inconclusive;
            }
            return self.notes.push(doubt);
        }
        if is_searched(&self.newest_allowed) {
            search.constraint = choices.tightened(search.constraint.clone(), search.last_good());
        }
        self.bisection = Some(search);
    }

    /// How far its subject can go within the constraints, if that is anywhere.
    pub(crate) fn harmless_move(&self, choices: &Choices) -> Option<Version> {
        let furthest = if self.newest_allowed.verdict.is_harmless() {
            self.newest_allowed.release.as_ref()
        } else {
            self.bisection.as_ref()?.last_good()
        };
        let version = furthest.filter(|it| choices.allowed.contains(it))?;
        (version > self.current.as_ref()?).then(|| version.clone())
    }

    /// The newest release that was seen to break nothing.
    pub(crate) fn newest_safe(&self, choices: &Choices) -> Option<&Version> {
        let harmless = [&self.newest_allowed, &self.latest]
            .into_iter()
            .filter(|it| it.verdict.is_harmless());
        let searched = self.bisection.iter().flat_map(|it| &it.outcomes);
        let passed = searched
            .filter(|(_, it)| **it == Outcome::Passes)
            .map(|(it, _)| it);
        let seen = harmless.filter_map(|it| it.release.as_ref()).chain(passed);
        seen.filter(|it| choices.is_offered(it) || Some(*it) == self.current.as_ref())
            .max()
    }
}

impl Tried {
    /// A state that a substitute wrote vouches for no upgrade.
    pub(crate) fn discounted(mut self, choices: &Choices, current: &Version) -> Self {
        let skipped = choices.locked.as_ref().filter(|locked| *locked < current);
        if self.verdict.is_harmless() && (skipped.is_some() || choices.lacks_allowed) {
            self.verdict = Safety::Inconclusive;
            self.notes.extend(
                skipped.map(|it| format!("The upgrade from {it} to {current} was not tested.")),
            );
        }
        self
    }
}
