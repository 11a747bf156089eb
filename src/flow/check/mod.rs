//! What a change does to infrastructure built from the base commit.

mod bump;
mod format;
mod links;
mod module_tests;
mod moves;
mod plans;
mod root;
mod sides;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;

use self::links::Roots;
use self::root::Checked;
use super::snapshot::Snapshots;
use super::{Context, stacks, without_secrets};
use crate::hcl::graph::without_indexes;
use crate::model::{bad_input, shown};
use crate::project::affected::Work;
use crate::project::unread::unread_files;
use crate::project::{Project, affected};
use crate::report::{Acceptance, Check, RootCheck, Shard, Transfer};
use crate::verdict::check::decide;
use crate::verdict::comparison::doubt::Doubt;
use crate::verdict::comparison::{Comparison, Finding, Stage};
use crate::verdict::links::transfers::transfers;

#[derive(Default)]
pub(crate) struct Request<'a> {
    pub(crate) directory: PathBuf,
    pub(crate) base: Option<String>,
    /// The commit to name in the report, if not `HEAD`: a pull request is checked out as a merge.
    pub(crate) commit: Option<String>,
    pub(crate) shard: Option<Shard>,
    pub(crate) acceptances: Vec<Acceptance>,
    pub(crate) snapshots: Snapshots<'a>,
    /// The folder for the roots' plans.
    pub(crate) plans: Option<PathBuf>,
}

/// The two sides of a change. Without a base, every root is new.
struct Commits<'a> {
    base: Option<Project>,
    head: Project,
    snapshots: &'a Snapshots<'a>,
    plans: Option<&'a Path>,
}

impl<'a> Commits<'a> {
    async fn open(context: &Context, request: &'a Request<'a>) -> Result<Self> {
        let (settings, directory) = (&context.settings, &request.directory);
        let (base, head) = match &request.base {
            Some(base) => {
                let [base, head] = Project::open_change(settings, directory, base)?;
                (Some(stacks::generate(context, base).await?), head)
            }
            None => (None, Project::open(settings, directory)?),
        };
        Ok(Self {
            base,
            head: stacks::generate(context, head).await?,
            snapshots: &request.snapshots,
            plans: request.plans.as_deref(),
        })
    }

    /// The parts of stacks that could not be generated, unless all that is known of one is unchanged.
    fn lost_stacks(&self) -> Vec<RootCheck> {
        let [old, new] =
            [self.base.as_ref(), Some(&self.head)].map(|it| it.map(|it| &it.generated.lost));
        let folders = [old, new]
            .into_iter()
            .flatten()
            .flat_map(BTreeMap::keys)
            .unique();
        let changed = folders.filter_map(|folder| {
            let [old, new] = [old, new].map(|it| it?.get(folder));
            (old.map(|it| &it.inputs) != new.map(|it| &it.inputs)).then_some(())?;
            let lost = new.or(old)?;
            let mut comparison = Comparison::default();
            match new
                .and_then(|it| it.cause.mistake.clone())
                .filter(|_| old.is_none())
            {
                Some(mistake) => comparison
                    .findings
                    .push(Finding::new(Stage::Init, *mistake)),
                None => comparison.doubts.push(Doubt::Stack {
                    file: lost.stack_file.clone(),
                    why: lost.cause.why.clone(),
                }),
            }
            let decision = decide(&comparison);
            Some(RootCheck {
                path: shown(folder),
                ..RootCheck::new(None, comparison, decision, None)
            })
        });
        changed.collect()
    }
}

pub(crate) async fn run(context: &Context, request: &Request<'_>) -> Result<Check> {
    if let Some(folder) = &request.plans {
        fs_err::create_dir_all(folder).map_err(|error| bad_input(format!("--plans: {error}")))?;
    }
    let commits = Box::pin(Commits::open(context, request)).await?;
    let (edited, others) = affected::find(commits.base.as_ref(), &commits.head)?;
    let lost = commits.lost_stacks();
    if commits.base.is_none() && edited.is_empty() && lost.is_empty() {
        let directory = request.directory.display();
        return Err(bad_input(format!(
            "there is no root module to check in {directory}"
        )));
    }
    let unread_files = commits
        .base
        .as_ref()
        .map(|base| unread_files(base, &commits.head, &edited))
        .transpose()?;
    let roots = Roots::new(context, &commits, edited, others)?;
    let (near, far) = roots.share(request.shard)?;
    let reached = context.in_time(Box::pin(roots.reached(&near))).await;
    let reached = reached.unwrap_or_else(|| near.clone());
    let done = Cell::new(0);
    let checked: Vec<_> = stream::iter(&reached)
        .map(async |index| {
            let checked = root::check(context, &commits, &roots, *index).await?;
            let work = &roots.members[*index].work;
            done.set(done.get() + 1);
            let path = shown(&work.root().path);
            (context.progress).step(format!(
                "Checked {path}, {} of {}",
                done.get(),
                reached.len()
            ));
            anyhow::Ok(checked.map(|it| (work, it)))
        })
        .buffer_unordered(context.settings.jobs)
        .try_collect()
        .await?;
    let mut checked: Vec<_> = checked.into_iter().flatten().collect();
    note_transfers(&mut checked);
    let mut check = Check {
        commit: request.commit.clone().or(commits.head.commit.clone()),
        base: commits.base.as_ref().and_then(|base| base.commit.clone()),
        shard: request.shard,
        source: context.settings.source.to_string(),
        unaffected: far + near.len() - checked.len(),
        unread_files: unread_files.unwrap_or_default(),
        acceptances: request.acceptances.clone(),
        ..Check::default()
    };
    for (work, Checked { root, .. }) in checked {
        let is_new = work.sides()[0].is_none() || work.root().is_library;
        check.add_root(root, &commits.head.rules(Some(&work.root().path)), is_new);
    }
    for root in Shard::share(request.shard, lost) {
        let rules = commits.head.rules(Some(&root.path));
        check.add_root(root, &rules, commits.base.is_none());
    }
    without_secrets(check.gated(&commits.head.rules(None)))
}

/// An object stays in its environment as it goes from one root to another.
fn note_transfers(checked: &mut [(&Work, Checked)]) {
    let objects = checked
        .iter()
        .enumerate()
        .flat_map(|(index, (_, it))| it.whole_objects.iter().map(move |it| (index, it)));
    let by_environment =
        objects.into_group_map_by(|(index, _)| checked[*index].0.root().environment.short_name());
    let pairs = by_environment.values().flat_map(|it| transfers(it));
    let found = pairs.map(|[(from, old), (to, new)]| {
        let (work, Checked { root, .. }) = &checked[from];
        // A change has a file only while the head has its block.
        let is_gone = root
            .changes
            .iter()
            .any(|it| it.address == old.address && it.file.is_none());
        let block = (is_gone && work.sides()[1].is_some()).then(|| without_indexes(&old.address));
        (
            from,
            Transfer::new(&old.address, block, &checked[to].1.root.path, &new.address),
        )
    });
    for (from, transfer) in found.collect_vec() {
        checked[from].1.root.transfers.push(transfer);
    }
}
