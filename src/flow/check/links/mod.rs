//! All of a repository's roots, and which of them reads which.
//!
//! A unit's links are known only once it is rendered. So its text first says what it may read, and
//! it is rendered when that matters.

mod errors;
mod spread;
mod supply;

use std::cell::{OnceCell as Lazy, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

use anyhow::Result;
use tokio::sync::OnceCell;

pub(super) use self::supply::Linked;
use self::supply::Supply;
use super::Commits;
use super::sides::Sides;
use crate::flow::Context;
use crate::model::{Fetched, OutputNames, shown};
use crate::project::affected::Work;
use crate::project::{Project, Root};
use crate::verdict::links::{Fit, Link, Producer, Read, Target, Wiring};

pub(super) struct Roots<'a> {
    context: &'a Context,
    commits: &'a Commits<'a>,
    /// In order of path.
    pub(super) members: Vec<Member>,
}

pub(super) struct Member {
    pub(super) work: Work,
    /// Something that it reads in the repository differs.
    pub(super) is_edited: bool,
    /// On each commit that has it, as far as its text says.
    written: [Option<Wiring>; 2],
    /// Those that may read it, as far as their text says.
    readers: Lazy<Vec<usize>>,
    /// With nothing from other roots.
    sides: OnceCell<Sides>,
    wiring: OnceCell<[Option<Wiring>; 2]>,
    links: OnceCell<[Vec<Link>; 2]>,
    /// Those that the change may alter.
    moved_outputs: RefCell<OutputNames>,
    /// By the outputs that were asked for.
    supplies: RefCell<BTreeMap<BTreeSet<String>, Rc<OnceCell<Supply>>>>,
}

fn written(project: &Project, root: &Root, named: &str) -> Result<Option<Wiring>> {
    Ok(match project.load(root, named)? {
        _ if root.is_library => None,
        Fetched::Ready(unit) if unit.is_unit() => {
            Some(Wiring::of_unit(&unit, |it| project.tree.is_folder(it)))
        }
        Fetched::Ready(module) => Some(Wiring::of_module(&module, &root.path)?),
        Fetched::Unavailable(_) => None,
    })
}

impl Member {
    fn new(commits: &Commits<'_>, work: Work, is_edited: bool) -> Result<Self> {
        let ([before, now], named) = (work.sides(), &work.root().path);
        let now = now
            .map(|it| written(&commits.head, it, named))
            .transpose()?
            .flatten();
        let before = match commits.base.as_ref().zip(before) {
            Some((base, root)) if is_edited => written(base, root, named)?,
            _ => now.clone().filter(|_| !is_edited),
        };
        Ok(Self {
            work,
            is_edited,
            written: [before, now],
            readers: Lazy::new(),
            sides: OnceCell::new(),
            wiring: OnceCell::new(),
            links: OnceCell::new(),
            moved_outputs: RefCell::default(),
            supplies: RefCell::default(),
        })
    }

    fn is_unit(&self) -> bool {
        self.written.iter().flatten().any(|it| it.is_unit)
    }

    /// As a sentence has it.
    fn name(&self) -> String {
        let root = self.work.root();
        let environment = root.environment.name().map(|it| format!(" ({it})"));
        shown(&root.path) + &environment.unwrap_or_default()
    }
}

impl<'a> Roots<'a> {
    pub(super) fn new(
        context: &'a Context,
        commits: &'a Commits<'a>,
        edited: Vec<Work>,
        others: Vec<Work>,
    ) -> Result<Self> {
        let all = edited
            .into_iter()
            .map(|it| (it, true))
            .chain(others.into_iter().map(|it| (it, false)));
        let members = all.map(|(work, is_edited)| Member::new(commits, work, is_edited));
        let mut members: Vec<_> = members.collect::<Result<_>>()?;
        members.sort_by(|one, other| one.work.root().cmp(other.work.root()));
        Ok(Self {
            context,
            commits,
            members,
        })
    }

    fn readers(&self, index: usize) -> &[usize] {
        let producer = &self.members[index];
        producer.readers.get_or_init(|| {
            let may_read = |reader: &Member| {
                let sides = reader.written.iter().zip(&producer.written);
                let mut sides = sides.filter_map(|(one, other)| one.as_ref().zip(other.as_ref()));
                sides.any(|(reader, written)| reader.may_read(written, producer.is_edited))
            };
            (0..self.members.len())
                .filter(|it| *it != index && may_read(&self.members[*it]))
                .collect()
        })
    }

    /// These, and all that may read them, however indirectly.
    fn downstream(&self, start: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
        let (mut waiting, mut found) = (Vec::from_iter(start), BTreeSet::new());
        while let Some(index) = waiting.pop() {
            if found.insert(index) {
                waiting.extend(self.readers(index));
            }
        }
        found
    }

    async fn sides(&self, index: usize) -> Result<&Sides> {
        let member = &self.members[index];
        let load = || {
            Box::pin(Sides::load(
                self.context,
                self.commits,
                &member.work,
                Default::default(),
            ))
        };
        member.sides.get_or_try_init(load).await
    }

    /// What its text says, where it does not render.
    async fn wiring(&self, index: usize) -> &[Option<Wiring>; 2] {
        let member = &self.members[index];
        if !member.is_unit() {
            return &member.written;
        }
        let render = async || {
            let sides = self.sides(index).await.ok();
            [0, 1].map(|side| {
                let written = member.written[side].as_ref()?;
                let rendered = sides.filter(|_| written.is_unit).and_then(|it| {
                    written
                        .rendered(it.dependencies[side].as_ref()?, it.ready()[side])
                        .ok()
                });
                Some(rendered.unwrap_or_else(|| written.clone()))
            })
        };
        member.wiring.get_or_init(render).await
    }

    async fn links(&self, index: usize) -> &[Vec<Link>; 2] {
        let resolve = async || {
            let mut links = [Vec::new(), Vec::new()];
            for (side, wiring) in self.wiring(index).await.iter().enumerate() {
                for read in wiring.iter().flat_map(|it| &it.reads).cloned() {
                    let producer = self.producer(index, side, &read).await;
                    links[side].push(Link { read, producer });
                }
            }
            links
        };
        self.members[index].links.get_or_init(resolve).await
    }

    async fn producer(&self, reader: usize, side: usize, read: &Read) -> Producer {
        let reads_a_state = matches!(read.target, Target::State(_));
        let mut fits = Vec::new();
        for (index, member) in self.members.iter().enumerate() {
            let fit = |it: &[Option<Wiring>; 2]| {
                it[side].as_ref().map_or(Fit::No, |it| it.fit(&read.target))
            };
            match fit(&member.written) {
                // A root may read its own state, which is what the last apply left.
                _ if index == reader && (reads_a_state || read.unit().is_none()) => {}
                written if reads_a_state && (written > Fit::No || member.is_edited) => {
                    fits.push((index, fit(self.wiring(index).await)))
                }
                written => fits.push((index, written)),
            }
        }
        let environment = |it: usize| self.members[it].work.root().environment.short_name();
        let project = self
            .commits
            .base
            .as_ref()
            .filter(|_| side == 0)
            .unwrap_or(&self.commits.head);
        match (
            Producer::among(&fits, |it| environment(it) == environment(reader)),
            read.unit(),
        ) {
            (Producer::One(one), _) if read.is_shared => Producer::Unsure(vec![one]),
            (Producer::Elsewhere, Some(folder))
                if read.settings.path.is_some() && !project.may_hold_a_unit(folder) =>
            {
                Producer::NoUnit(folder.to_owned())
            }
            (producer, _) => producer,
        }
    }

    /// The roots from `reader` to `producer`, each of which reads the next, if there is such a way.
    async fn way(&self, reader: usize, producer: usize, sides: Range<usize>) -> Option<Vec<usize>> {
        let mut unvisited = self.downstream([producer]);
        let mut waiting = Vec::from_iter(unvisited.take(&reader).map(|it| vec![it]));
        while let Some(way) = waiting.pop() {
            let last = *way.last()?;
            if last == producer {
                return Some(way);
            }
            let next = self.links(last).await[sides.clone()]
                .iter()
                .flatten()
                .filter_map(|it| it.producer.one());
            waiting.extend(
                next.filter_map(|it| unvisited.take(&it))
                    .map(|it| [&way[..], &[it]].concat()),
            );
        }
        None
    }
}
