//! Holds each finding to a control, which is also its smallest configuration.

use anyhow::Result;
use itertools::Itertools;

use super::sifting::judge;
use super::trial::Trial;
use crate::report::ReleaseFinding;
use crate::verdict::release::example::Example;
use crate::verdict::release::regression::{Kind, Outcome, Regression};

/// A finding is certain if it comes back under other guesses: on its own block and what that needs, or else on its whole example.
pub(super) async fn confirmed(
    trial: &Trial<'_>,
    found: Vec<(Regression, Example)>,
) -> Result<Vec<ReleaseFinding>> {
    let engine = trial.toolchain.engine;
    let size = |it: &Example| it.listing().map_or(usize::MAX, |it| it.len());
    let found = found.into_iter().map(|(regression, example)| {
        let slice = example.control(regression.block.as_deref(), engine);
        (regression, example, slice)
    });
    let mut groups: Vec<Group> = Vec::new();
    for (regression, example, slice) in
        found.sorted_by_cached_key(|(it, _, slice)| (it.is_possible, size(slice)))
    {
        match groups.iter_mut().find(|it| it.regression.is(&regression)) {
            Some(group) => group.others.push(example.name),
            None => groups.push(Group {
                is_in_doubt: !regression.is_possible && regression.kind != Kind::Warning,
                shown: slice,
                whole: example.control(None, engine),
                regression,
                others: Vec::new(),
            }),
        }
    }
    for is_sliced in [true, false] {
        let mut doubted = groups.iter_mut().filter(|it| it.is_in_doubt).collect_vec();
        let controls = doubted.iter().enumerate().map(|(index, it)| Example {
            name: index.to_string(),
            ..if is_sliced { &it.shown } else { &it.whole }.clone()
        });
        // The controls of a whole root cannot share a run.
        let controls = controls.chunk_by(|it| it.is_fragment.then_some(()).ok_or(it.name.clone()));
        let batches = controls
            .into_iter()
            .map(|(_, it)| it.collect_vec())
            .collect_vec();
        for batch in batches {
            for (control, outcome) in Box::pin(judge(trial, batch)).await?.0 {
                let group = control
                    .name
                    .parse()
                    .ok()
                    .and_then(|it: usize| doubted.get_mut(it));
                if let (Some(group), Outcome::Judged(again)) = (group, outcome)
                    && again
                        .regressions
                        .iter()
                        .any(|it| !it.is_possible && it.is(&group.regression))
                {
                    group.is_in_doubt = false;
                    group.shown.configuration = control.configuration;
                }
            }
        }
    }
    Ok(groups.into_iter().flat_map(Group::findings).collect())
}

/// The examples of a batch that have one finding.
struct Group {
    regression: Regression,
    /// The smallest of them, cut down.
    shown: Example,
    whole: Example,
    others: Vec<String>,
    is_in_doubt: bool,
}

impl Group {
    fn findings(mut self) -> Vec<ReleaseFinding> {
        self.regression.is_possible |= self.is_in_doubt;
        let others = self.others.iter().map(|it| (it, None));
        let all = others.chain([(&self.shown.name, self.shown.listing())]);
        all.map(|(name, listing)| {
            ReleaseFinding::of_example(self.regression.clone(), name, listing)
        })
        .collect()
    }
}
