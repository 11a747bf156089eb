//! Gives a root the outputs of those that it reads: the base's to its base, and the head's to its head.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;

use super::Roots;
use super::spread::Disturbed;
use crate::flow::check::sides::{Given, Sides};
use crate::flow::compare;
use crate::hcl::graph::Graph;
use crate::model::{BadInput, Configuration, Fetched, OutputNames, ready, shown};
use crate::report::Link as Reported;
use crate::system::secrets::declare;
use crate::verdict::comparison::Finding;
use crate::verdict::comparison::doubt::Doubt;
use crate::verdict::comparison::judge::Outputs;
use crate::verdict::links::outputs::{self, in_use};
use crate::verdict::links::{Link, Producer};

/// For outputs that the change does not reach. A guess serves nearly as well.
const UNCHANGED_TIME: Duration = Duration::from_secs(30);
/// Each root in a chain waits on the stack for the one that it reads.
const LONGEST_CHAIN: usize = 32;

/// Some of a root's outputs, on the base and on the head.
#[derive(Clone, Default)]
pub(super) struct Supply {
    outputs: [Outputs; 2],
    /// As a clause, why the change may alter them in a way that these do not show.
    doubt: Option<String>,
}

/// A root with what other roots give it.
pub(in crate::flow::check) struct Linked {
    pub(in crate::flow::check) sides: Sides,
    pub(in crate::flow::check) doubts: Vec<Doubt>,
    pub(in crate::flow::check) findings: Vec<Finding>,
    pub(in crate::flow::check) reads: Vec<Reported>,
}

impl Roots<'_> {
    /// Ready to be checked.
    pub(in crate::flow::check) async fn linked(&self, index: usize) -> Result<Linked> {
        let mut linked = self.link(index, None, 0).await?;
        linked.findings = self.link_errors(index).await;
        match self.shared_state(index).await {
            Some(Ok(error)) => linked.findings.push(error),
            Some(Err(doubt)) => linked.doubts.push(doubt),
            None => {}
        }
        Ok(linked)
    }

    /// With `outputs`, only for building those.
    async fn link(
        &self,
        index: usize,
        outputs: Option<&BTreeSet<String>>,
        depth: usize,
    ) -> Result<Linked> {
        let (plain, links) = (self.sides(index).await?, self.links(index).await);
        let mut linked = Linked {
            sides: plain.clone(),
            doubts: Vec::new(),
            findings: Vec::new(),
            reads: Vec::new(),
        };
        let mut disturbed = self.disturbed(index).await;
        let has_a_producer = links.iter().flatten().any(|it| it.producer.one().is_some());
        if plain.now.is_none() || (disturbed.is_empty() && !has_a_producer) {
            return Ok(linked);
        }
        let slice = self.slice(index, plain, outputs).await?.ready();
        let sliced = slice
            .iter()
            .flat_map(|it| it.pair.base.iter().chain([&it.pair.head]));
        let sliced = sliced
            .map(|it| (&it.configuration, Graph::new(&it.configuration)))
            .collect_vec();
        if outputs.is_some() {
            disturbed.retain(|address, _| {
                links[1].iter().any(|it| {
                    it.read.address == *address && !in_use(&it.read, &sliced, true).is_empty()
                })
            });
        }

        let mut wanted: BTreeMap<usize, BTreeSet<String>> = BTreeMap::new();
        for link in links.iter().flatten() {
            if let Some(producer) = link.producer.one() {
                let declared = self
                    .wiring(producer)
                    .await
                    .iter()
                    .flatten()
                    .flat_map(|it| it.outputs.iter().flatten());
                let names = declared.filter(|it| is_wanted(link, it, &disturbed, &sliced));
                wanted.entry(producer).or_default().extend(names.cloned());
            }
        }
        let mut supplies = BTreeMap::new();
        for (producer, names) in wanted {
            let supply = if names.is_empty() {
                Supply::default()
            } else if outputs.is_some() && self.way(producer, index, 0..2).await.is_some() {
                Supply::doubted("rest on this root's in turn".to_owned())
            } else {
                Box::pin(self.supply(producer, names, depth + 1)).await?
            };
            supplies.insert(producer, supply);
        }

        let given = self.given(links, &supplies).await;
        for link in &links[1] {
            let (address, producer) = (&link.read.address, link.producer.one());
            if let Some(moved) = disturbed.get(address).filter(|_| plain.before.is_some()) {
                let why = self.why_unseen(link, moved, &given, &supplies);
                linked.doubts.extend(why.map(|why| Doubt::Link {
                    address: address.clone(),
                    file: link.read.place.clone().map(|it| it.0),
                    why,
                }));
            }
            linked.reads.extend(producer.map(|producer| {
                let (root, (file, line)) = (
                    self.members[producer].work.root(),
                    link.read.place.clone().unzip(),
                );
                Reported {
                    root: shown(&root.path),
                    environment: root.environment.name(),
                    address: address.clone(),
                    changed_outputs: outputs::changed(given.each_ref().map(|it| it.get(address))),
                    file,
                    line,
                }
            }));
        }
        if given.iter().any(|it| !it.is_empty()) {
            let sides = Box::pin(Sides::load(
                self.context,
                self.commits,
                &self.members[index].work,
                given,
            ))
            .await?;
            match sides.ready().map(|it| it.is_some()) {
                // The real base renders, so what it was given here is at fault.
                [false, _] if plain.ready()[0].is_some() => {
                    let why = "the base does not render with them".to_owned();
                    linked
                        .doubts
                        .extend(disturbed.into_keys().map(|address| Doubt::Link {
                            address,
                            file: None,
                            why: why.clone(),
                        }));
                }
                _ => linked.sides = sides,
            }
        }
        Ok(linked)
    }

    /// What each block finds. One whose root is known on only one commit finds it on neither, or the
    /// guesses on the other would look like a change.
    async fn given(&self, links: &[Vec<Link>; 2], supplies: &BTreeMap<usize, Supply>) -> Given {
        let mut given = Given::default();
        for (side, link) in (0..2).flat_map(|side| links[side].iter().map(move |it| (side, it))) {
            let Some(producer) = link
                .producer
                .one()
                .filter(|_| !link.read.outputs.is_empty())
            else {
                continue;
            };
            let declared = self
                .wiring(producer)
                .await
                .each_ref()
                .map(|it| it.as_ref()?.outputs.as_ref());
            let found = outputs::found(
                &link.read,
                self.members[producer].name(),
                declared,
                &supplies[&producer].outputs[side],
                side,
            );
            given[side].extend(found.map(|it| (link.read.address.clone(), it)));
        }
        let unknown = (0..2).flat_map(|side| links[side].iter().map(move |it| (side, &it.read)));
        let unknown = unknown
            .filter(|(side, it)| !it.outputs.is_empty() && !given[*side].contains_key(&it.address));
        for (_, read) in unknown.collect_vec() {
            given
                .iter_mut()
                .for_each(|it| drop(it.remove(&read.address)));
        }
        given
    }

    /// As a clause, why the reader's run does not show what the change does to these outputs.
    fn why_unseen(
        &self,
        link: &Link,
        moved: &OutputNames,
        given: &Given,
        supplies: &BTreeMap<usize, Supply>,
    ) -> Option<String> {
        let names = link
            .producer
            .candidates()
            .iter()
            .map(|it| format!("`{}`", self.members[*it].name()));
        let names = names.take(3).join(" or ");
        let producer = match link.producer {
            _ if moved.is_empty() => return None,
            Producer::NoUnit(_) => return None,
            Producer::Elsewhere => {
                return Some("no root here writes the state that it now reads".to_owned());
            }
            Producer::Unsure(_) => {
                return Some(format!("it may read {names}, whose outputs may change"));
            }
            Producer::One(producer) => producer,
        };
        let found = given
            .iter()
            .filter_map(|it| it.get(&link.read.address))
            .collect_vec();
        let mut values = found.iter().flat_map(|it| &it.values);
        let is_unbuilt =
            found.is_empty() || values.any(|(name, it)| moved.includes(name) && it.is_none());
        match &supplies[&producer].doubt {
            Some(why) => Some(format!("the outputs of {names} may change, and {why}")),
            None => is_unbuilt.then(|| {
                format!("the outputs of {names} may change, and could not be built on both commits")
            }),
        }
    }

    async fn supply(&self, index: usize, names: BTreeSet<String>, depth: usize) -> Result<Supply> {
        let cell = self.members[index]
            .supplies
            .borrow_mut()
            .entry(names.clone())
            .or_default()
            .clone();
        if depth > LONGEST_CHAIN && !cell.initialized() {
            return Ok(Supply::doubted(format!(
                "rest on a chain of more than {LONGEST_CHAIN} roots"
            )));
        }
        let build = async || match Box::pin(self.build(index, &names, depth)).await {
            Ok(Fetched::Ready(supply)) => Ok(supply),
            Ok(Fetched::Unavailable(why)) => Ok(Supply::doubted(format!(
                "could not be built: {}",
                why.trim_end_matches('.')
            ))),
            Err(error) if error.is::<BadInput>() => Err(error),
            Err(error) => Ok(Supply::doubted(format!("could not be built: {error:#}"))),
        };
        cell.get_or_try_init(build).await.cloned()
    }

    async fn build(
        &self,
        index: usize,
        names: &BTreeSet<String>,
        depth: usize,
    ) -> Result<Fetched<Supply>> {
        let linked = self.link(index, Some(names), depth).await?;
        let mut pair = ready!(self.slice(index, &linked.sides, Some(names)).await?).pair;
        declare(pair.redactor());
        let is_moved = names
            .iter()
            .any(|it| self.members[index].moved_outputs.borrow().includes(it));
        if !is_moved {
            pair.head = pair.base.clone().unwrap_or(pair.head);
            (pair.time, pair.time_limit) = (
                pair.time.min(UNCHANGED_TIME),
                "the time for unchanged outputs",
            );
        }
        let built =
            ready!(compare::outputs(self.context, &pair, &self.members[index].name()).await?);
        declare(outputs::secrets(&built));
        let is_doubtful = is_moved && !(linked.doubts.is_empty() && linked.sides.unseen.is_none());
        Ok(Fetched::Ready(Supply {
            outputs: built,
            doubt: is_doubtful.then(|| "rest on another root's, which were not seen".to_owned()),
        }))
    }
}

impl Supply {
    fn doubted(why: String) -> Self {
        Self {
            doubt: Some(why),
            ..Self::default()
        }
    }
}

fn is_wanted(
    link: &Link,
    output: &str,
    disturbed: &Disturbed,
    sliced: &[(&Configuration, Graph)],
) -> bool {
    let used = in_use(&link.read, sliced, false);
    disturbed
        .get(&link.read.address)
        .is_some_and(|it| it.includes(output))
        || used.named.contains(output)
        || (used.is_open
            && (link.read.unit().is_some() || sliced.iter().any(|(it, _)| it.mentions(output))))
}
