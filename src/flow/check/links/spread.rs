//! Follows a change from root to root, before anything runs.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use futures_util::{StreamExt, stream};
use itertools::Itertools;
use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;
use petgraph::unionfind::UnionFind;

use super::Roots;
use crate::flow::check::sides::{Sides, pair};
use crate::model::{Fetched, OutputNames, ready};
use crate::project::affected::Work;
use crate::report::Shard;
use crate::rewrite::terragrunt::Feeds;
use crate::verdict::comparison::slice::{Aim, Slice};
use crate::verdict::comparison::source::{Edit, edited_blocks};
use crate::verdict::links::transfers::resource_type;
use crate::verdict::links::{Link, Producer};

/// By the address of a block that reads another root, the outputs of it that the change may alter.
pub(super) type Disturbed = BTreeMap<String, OutputNames>;

impl Roots<'_> {
    /// One job's roots that the change may reach, and how many others it answers for.
    /// Only the text decides, so every job of one commit agrees.
    pub(in crate::flow::check) fn share(
        &self,
        shard: Option<Shard>,
    ) -> Result<(Vec<usize>, usize)> {
        let all = 0..self.members.len();
        let near = self.downstream(all.clone().filter(|it| self.members[*it].is_edited));
        let mut groups = UnionFind::new(self.members.len());
        if shard.is_some() {
            let links = near
                .iter()
                .flat_map(|it| self.readers(*it).iter().map(move |reader| (*it, *reader)));
            for (one, other) in links.chain(self.may_trade(&near)?) {
                groups.union(one, other);
            }
        }
        let ours = Shard::share(shard, near.iter().map(|it| groups.find(*it)).unique());
        let far = Shard::share(shard, all.filter(|it| !near.contains(it)));
        Ok((
            near.into_iter()
                .filter(|it| ours.contains(&groups.find(*it)))
                .collect(),
            far.len(),
        ))
    }

    /// Pairs of which one loses a block and the other gains one of its type. Only one job can tell
    /// whether that is one object.
    fn may_trade(&self, among: &BTreeSet<usize>) -> Result<Vec<(usize, usize)>> {
        let mut by_type: BTreeMap<String, [BTreeSet<usize>; 2]> = BTreeMap::new();
        for &index in among.iter().filter(|it| self.members[**it].is_edited) {
            let work = &self.members[index].work;
            let mut loaded = [None, None];
            for (side, project) in [self.commits.base.as_ref(), Some(&self.commits.head)]
                .into_iter()
                .enumerate()
            {
                if let Some((project, root)) = project.zip(work.sides()[side]) {
                    loaded[side] = project.load(root, &work.root().path)?.ready();
                }
            }
            for block in edited_blocks(loaded[0].as_ref(), loaded[1].as_ref()) {
                // A resource's type starts with its provider's name.
                let kind = Some(resource_type(&block.address)).filter(|it| it.contains('_'));
                if let Some(kind) = kind.filter(|_| block.edit != Edit::Edited) {
                    by_type.entry(kind).or_default()[usize::from(block.edit == Edit::Added)]
                        .insert(index);
                }
            }
        }
        let trades = by_type
            .into_values()
            .filter(|[losers, gainers]| !losers.is_empty() && !gainers.is_subset(losers));
        Ok(trades
            .flat_map(|it| it.into_iter().flatten().tuple_windows())
            .collect())
    }

    /// Those of `among` that the change reaches, each after the roots that it reads.
    pub(in crate::flow::check) async fn reached(&self, among: &[usize]) -> Vec<usize> {
        let mut wave: BTreeSet<_> = among
            .iter()
            .copied()
            .filter(|it| self.members[*it].is_edited)
            .collect();
        let mut reached: BTreeMap<_, _> = wave.iter().map(|it| (*it, Disturbed::new())).collect();
        let jobs = self.context.settings.jobs;
        while !wave.is_empty() {
            let producers = std::mem::take(&mut wave)
                .into_iter()
                .filter(|it| !self.readers(*it).is_empty());
            let stirred = stream::iter(producers)
                .map(async |it| self.note_moved_outputs(it).await.then_some(it));
            let stirred: Vec<_> = stirred.buffer_unordered(jobs).collect().await;
            let readers = stirred
                .into_iter()
                .flatten()
                .flat_map(|it| self.readers(it))
                .unique();
            let readers = stream::iter(readers).map(async |it| (*it, self.disturbed(*it).await));
            for (reader, disturbed) in readers.buffer_unordered(jobs).collect::<Vec<_>>().await {
                if !disturbed.is_empty()
                    && reached.insert(reader, disturbed.clone()) != Some(disturbed)
                {
                    wave.insert(reader);
                }
            }
        }
        let mut graph = DiGraphMap::<usize, ()>::new();
        for producer in reached.keys() {
            graph.add_node(*producer);
            for reader in self
                .readers(*producer)
                .iter()
                .filter(|it| reached.contains_key(it))
            {
                graph.add_edge(*reader, *producer, ());
            }
        }
        tarjan_scc(&graph).concat()
    }

    /// Returns whether its readers may notice the change.
    async fn note_moved_outputs(&self, index: usize) -> bool {
        let slice = async { self.slice(index, self.sides(index).await?, None).await };
        // Its own check reports whatever stops this.
        let moved = match Box::pin(slice).await {
            Ok(Fetched::Ready(slice)) => OutputNames {
                named: slice.reached_outputs,
                is_open: false,
            },
            _ => OutputNames::all(),
        };
        let [old, new] = self
            .wiring(index)
            .await
            .each_ref()
            .map(|it| it.as_ref().map(|it| (&it.path, &it.writes)));
        let is_stirred = !moved.is_empty() || old != new;
        self.members[index].moved_outputs.replace(moved);
        is_stirred
    }

    pub(super) async fn disturbed(&self, index: usize) -> Disturbed {
        let [old, new] = self.links(index).await;
        let mut disturbed = Disturbed::new();
        for link in new {
            let before = old
                .iter()
                .filter(|it| it.read.address == link.read.address)
                .collect_vec();
            // What it read before cannot have been the state of a root that is only now added.
            let candidates = |it: &Link| {
                let is_too_new = |producer: &usize| {
                    matches!(self.members[*producer].work, Work::Added(_))
                        && matches!(it.producer, Producer::Unsure(_))
                        && !before.is_empty()
                };
                let all = it.producer.candidates().iter().copied();
                all.filter(|it| !is_too_new(it)).collect_vec()
            };
            let is_alike = |it: &&Link| {
                (it.producer == link.producer
                    || (matches!(link.producer, Producer::Unsure(_))
                        && it.producer.one().is_none()
                        && candidates(it) == candidates(link)))
                    && (link.producer.one().is_some() || it.read.unit() == link.read.unit())
            };
            if !before.is_empty() && !before.iter().any(is_alike) {
                disturbed.insert(link.read.address.clone(), link.read.outputs.clone());
                continue;
            }
            for producer in candidates(link) {
                let mut moved = self.members[producer]
                    .moved_outputs
                    .borrow()
                    .shared_with(&link.read.outputs);
                if matches!(link.producer, Producer::Unsure(_)) && link.read.outputs.is_open {
                    let sides = self.sides(index).await.ok();
                    moved.named.retain(|name| {
                        sides
                            .and_then(|it| it.ready()[1])
                            .is_none_or(|it| it.mentions(name))
                    });
                }
                if !moved.is_empty() {
                    let all = disturbed.entry(link.read.address.clone()).or_default();
                    all.is_open |= moved.is_open;
                    all.named.extend(moved.named);
                }
            }
        }
        disturbed
    }

    /// What the change reaches in a root, or else what these of its outputs need.
    pub(super) async fn slice(
        &self,
        index: usize,
        sides: &Sides,
        outputs: Option<&BTreeSet<String>>,
    ) -> Result<Fetched<Slice>> {
        let (context, root) = (self.context, self.members[index].work.root());
        let now = sides
            .now
            .clone()
            .map(Fetched::or_reason)
            .or(sides.before.clone());
        let now = now.unwrap_or(Fetched::Unavailable(String::new()));
        let (mut pair, lost_base) =
            ready!(pair(context, &self.commits.head, root, sides.before.clone(), now).await?);
        ready!(Fetched::from(
            lost_base.map_or_else(|| pair.note_missing_modules(), Err)
        ));
        let disturbed = self.disturbed(index).await;
        let feeds = self.links(index).await[1].iter().flat_map(|link| {
            let moved = disturbed.get(&link.read.address);
            let uses = link.read.uses.iter();
            uses.filter(move |it| {
                moved.is_some_and(|moved| it.output.as_ref().is_none_or(|it| moved.includes(it)))
            })
        });
        let feeds = feeds.map(|it| &it.feeds).collect_vec();
        let is_disturbed = |address: &str| {
            let variable = address.strip_prefix("var.");
            disturbed.contains_key(address)
                || feeds.iter().any(|it| match it {
                    Feeds::Input(name) => variable == Some(name),
                    Feeds::AnyInput => variable.is_some(),
                    Feeds::Other => true,
                })
        };
        Ok(Fetched::Ready(Slice::aimed(
            &pair,
            Aim {
                is_disturbed: Some(&is_disturbed),
                outputs,
            },
        )?))
    }
}
