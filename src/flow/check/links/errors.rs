//! Finds the cycles, lost units and shared states that a change brings in.

use itertools::Itertools;

use super::Roots;
use crate::verdict::comparison::Finding;
use crate::verdict::comparison::doubt::Doubt;
use crate::verdict::links::{Fit, Link, Producer, State, Target, errors};

impl Roots<'_> {
    pub(super) async fn link_errors(&self, index: usize) -> Vec<Finding> {
        let [old, new] = self.links(index).await;
        let mut found = Vec::new();
        for link in new
            .iter()
            .filter(|link| !old.iter().any(|it| it.producer == link.producer))
        {
            match link.producer {
                Producer::NoUnit(ref folder) => found.push(errors::no_unit(&link.read, folder)),
                Producer::One(producer) => {
                    found.extend(self.new_cycle(index, producer, link).await)
                }
                Producer::Elsewhere | Producer::Unsure(_) => {}
            }
        }
        found
    }

    async fn new_cycle(&self, index: usize, producer: usize, link: &Link) -> Option<Finding> {
        let back = self.way(producer, index, 1..2).await?;
        // Roots that were applied one step at a time can go on reading each other's states.
        let is_tolerated = link.read.unit().is_none()
            && (self.commits.base.is_none()
                || self
                    .way(producer, index, 0..1)
                    .await
                    .and(self.way(index, producer, 0..1).await)
                    .is_some());
        let roots = [index]
            .into_iter()
            .chain(back)
            .map(|it| self.members[it].name());
        (!is_tolerated).then(|| errors::cycle(&link.read, roots))
    }

    /// An error if it newly writes another root's state, or a doubt if workspaces may keep them apart.
    pub(super) async fn shared_state(&self, index: usize) -> Option<Result<Finding, Doubt>> {
        let [old, new] = self.wiring(index).await;
        let new = new.as_ref()?;
        let is_new = |state: &&State| !old.iter().flat_map(|it| &it.writes).any(|it| it.is(state));
        for state in new.writes.iter().filter(is_new) {
            let mut others = self.writers(state, 1).await;
            others.retain(|it| self.members[*it].work.root().path != new.path);
            // Where that is the custom, the pipeline must give each a key of its own.
            let is_the_custom = match self.commits.base {
                Some(_) => self.writers(state, 0).await.len() > 1,
                None => others.len() > 1,
            };
            if let Some(&other) = others.first().filter(|_| !is_the_custom) {
                let other = self.members[other].name();
                return Some(match new.has_unknown_workspaces {
                    true => Err(Doubt::SharedState {
                        other,
                        file: new.backend_place.clone().map(|it| it.0),
                    }),
                    false => Ok(errors::shared_state(new, &other)),
                });
            }
        }
        None
    }

    /// One for each folder.
    async fn writers(&self, state: &State, side: usize) -> Vec<usize> {
        let (target, mut found) = (Target::State(state.clone()), Vec::new());
        for (index, member) in self.members.iter().enumerate() {
            if member.written[side]
                .as_ref()
                .is_some_and(|it| it.fit(&target) > Fit::No)
                && let Some(wiring) = &self.wiring(index).await[side]
                && wiring.writes.iter().any(|it| it.is(state))
            {
                found.push(index);
            }
        }
        found
            .into_iter()
            .unique_by(|it| &self.members[*it].work.root().path)
            .collect()
    }
}
