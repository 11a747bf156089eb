//! A root as the engine would get it, on each commit.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Commits;
use crate::flow::terragrunt::{self, Unit};
use crate::flow::{Context, compare};
use crate::model::{Configuration, EngineKind, Fetched, LinkedOutputs, ready, shown};
use crate::project::affected::Work;
use crate::project::{Project, Root};
use crate::rewrite::terragrunt::Dependency;
use crate::verdict::check::doubt_one_sided_values;
use crate::verdict::comparison::ComparisonInput;
use crate::verdict::comparison::doubt::Doubt;
use crate::verdict::engine;
use crate::verdict::snapshot::attach::add_written_answers;
use crate::verdict::unit::{self, Unrendered};

/// On the base and on the head, what other roots give it, by the address of the block that reads each.
pub(super) type Given = [BTreeMap<String, LinkedOutputs>; 2];

#[derive(Clone)]
pub(super) struct Sides {
    pub(super) before: Option<Fetched<Configuration>>,
    pub(super) now: Option<Fetched<Configuration, Unrendered>>,
    /// Of a unit, on each commit where it renders.
    pub(super) dependencies: [Option<Vec<(String, Dependency)>>; 2],
    /// A part of the change that no run can show.
    pub(super) unseen: Option<Doubt>,
    /// Both commits would run the same.
    pub(super) is_same: bool,
}

impl Sides {
    pub(super) async fn load(
        context: &Context,
        commits: &Commits<'_>,
        work: &Work,
        given: Given,
    ) -> Result<Self> {
        let [before, now] = work.sides();
        let before = commits.base.as_ref().zip(before);
        let mut before = before
            .map(|(base, it)| base.load(it, &work.root().path))
            .transpose()?;
        let mut now = now.map(|it| commits.head.load_strictly(it)).transpose()?;
        for (side, links) in [&mut before, &mut now].into_iter().zip(given) {
            if let Some(Fetched::Ready(configuration)) = side {
                configuration.links = links;
            }
        }
        let is_unedited = before == now;
        let units = match (&before, &now) {
            (Some(Fetched::Ready(old)), Some(Fetched::Ready(new)))
                if new.is_unit() && new.left_out.is_empty() =>
            {
                Some(unit::unseen_edit(old, new))
            }
            _ => None,
        };
        let render = async |side: Option<_>| match side {
            Some(it) => terragrunt::unit(context, it).await.map(Some),
            None => Ok(None),
        };
        let (before, now) = tokio::try_join!(render(before.filter(|_| !is_unedited)), render(now))?;
        let before = before.or(now.clone().filter(|_| is_unedited));
        let dependencies = |it: &Option<Unit>| it.as_ref()?.dependencies.clone();
        let [old, new] = [&before, &now].map(|it| it.as_ref().and_then(|it| it.undecoded.clone()));
        let undecoded = new
            .filter(|it| old.as_ref() != Some(it))
            .map(Doubt::NotPlanned);
        let mut sides = Self {
            dependencies: [&before, &now].map(dependencies),
            before: before.map(|it| it.module.or_reason()),
            now: now.map(|it| it.module),
            unseen: None,
            is_same: false,
        };
        if let (Some(Fetched::Ready(old)), Some(Fetched::Ready(new))) =
            (&mut sides.before, &mut sides.now)
        {
            doubt_one_sided_values(old, new);
            sides.unseen = unit::align_guesses(old, new);
            if let Some(doubt) = units.filter(|_| old == new) {
                (sides.is_same, sides.unseen) = (doubt.is_none(), doubt);
            }
        }
        if let Some(Fetched::Ready(new)) = &mut sides.now
            && commits.base.is_some()
            && context.settings.engine.is_none()
            && !is_unedited
        {
            let old = sides.before.as_mut().and_then(Fetched::as_ready_mut);
            let runs_terraform = commits.head.pipeline_engine()? == Some(EngineKind::Terraform);
            sides.unseen = engine::settle(old, new, runs_terraform).or(sides.unseen);
        }
        if undecoded.is_some() {
            (sides.is_same, sides.unseen) = (false, undecoded);
        }
        sides.recall(context, commits, work).await?;
        Ok(sides)
    }

    /// Adds what the settings and the snapshot know of the real account.
    async fn recall(
        &mut self,
        context: &Context,
        commits: &Commits<'_>,
        work: &Work,
    ) -> Result<()> {
        let (mut old, mut new) = (
            self.before.as_mut().and_then(Fetched::as_ready_mut),
            self.now.as_mut().and_then(Fetched::as_ready_mut),
        );
        let answers = commits.head.look_ups(&work.root().path);
        let sides = old.as_deref_mut().into_iter().chain(new.as_deref_mut());
        let strays = sides
            .map(|it| add_written_answers(it, &answers))
            .reduce(|one, other| &one & &other);
        for address in strays.into_iter().flatten() {
            let root = shown(&work.root().path);
            context.progress.note(format!(
                "[[roots]] gives {address}, which is no data source of {root} or its local modules."
            ));
        }
        if let Some((old, root)) = old.zip(work.sides()[0]) {
            commits.snapshots.attach(context, root, old, new).await?;
        }
        Ok(())
    }

    pub(super) fn ready(&self) -> [Option<&Configuration>; 2] {
        [
            self.before.as_ref().and_then(Fetched::as_ready),
            self.now.as_ref().and_then(Fetched::as_ready),
        ]
    }
}

/// With why it has no base, if the base commit has one that cannot run.
pub(super) async fn pair(
    context: &Context,
    project: &Project,
    root: &Root,
    before: Option<Fetched<Configuration>>,
    now: Fetched<Configuration>,
) -> Result<Fetched<(ComparisonInput, Option<String>)>> {
    let mut pair = ready!(compare::pair(context, project, &root.path, now).await?);
    let mut lost_base = None;
    if let Some(before) = before {
        match compare::prepare(context, before, None).await? {
            Fetched::Ready(base) => pair.base = Some(base),
            Fetched::Unavailable(why) => lost_base = Some(format!("The base cannot run. {why}")),
        }
    }
    Ok(Fetched::Ready((pair, lost_base)))
}
