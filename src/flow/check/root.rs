//! The check of one root.

use std::time::Instant;

use anyhow::Result;

use super::{Commits, bump, format};
use crate::flow::Context;
use crate::flow::compare::{self, compare};
use crate::model::{BadInput, Bisection, Configuration, Depth, Fetched, ready, shown};
use crate::project::Project;
use crate::project::affected::{Work, changed_but_left_out};
use crate::report::json::hide;
use crate::report::{EditedBlock, RootCheck};
use crate::settings::Policy;
use crate::verdict::check::{as_removal, decide, untested_bump};
use crate::verdict::comparison::{Comparison, Pair, init, source};

/// A root that breaks tfsleuth costs the others nothing, and is reported as not reached.
pub(super) async fn check(
    context: &Context,
    commits: &Commits,
    work: &Work,
    deletions_accepted: bool,
) -> Result<RootCheck> {
    let (path, started) = (shown(work.path()), Instant::now());
    let _task = context.progress.task(format!("Checking {path}"));
    let unreached = |reason: String| RootCheck {
        reason: Some(reason),
        unreached: true,
        ..RootCheck::default()
    };
    let deletions_fail = context.settings.check.deletions == Policy::Fail && !deletions_accepted;
    let root = if context.time_left().is_zero() {
        unreached("the run's time was up (limits.run_time)".to_owned())
    } else {
        match Box::pin(examine(context, commits, work, deletions_fail)).await {
            // Whether the time ends just before a root or just after it starts must make no difference.
            Ok(Fetched::Ready(root)) if root.has_no_result() && context.time_left().is_zero() => {
                RootCheck {
                    unreached: true,
                    ..root
                }
            }
            Ok(Fetched::Ready(root)) => root,
            Ok(Fetched::Unavailable(why)) => RootCheck {
                reason: Some(why),
                ..RootCheck::default()
            },
            Err(error) if error.chain().any(|cause| cause.is::<BadInput>()) => return Err(error),
            Err(error) => unreached(format!("{error:#}")),
        }
    };

    Ok(RootCheck {
        blocks: edited_blocks(commits, work)?,
        path,
        seconds: started.elapsed().as_secs(),
        ..root
    })
}

fn edited_blocks(commits: &Commits, work: &Work) -> Result<Vec<EditedBlock>> {
    let Some(base) = &commits.base else {
        return Ok(Vec::new());
    };
    let (before, now) = match work {
        Work::Added(now) => (None, Some(now)),
        Work::Changed { before, now } => (Some(before), Some(now)),
        Work::Deleted(before) => (Some(before), None),
    };
    let load = |project: &Project, path: Option<&String>| {
        path.map_or(Ok(None), |it| {
            project.load(it, work.path()).map(Fetched::ready)
        })
    };
    let edited = source::edited_blocks(
        load(base, before)?.as_ref(),
        load(&commits.head, now)?.as_ref(),
    );
    Ok(edited.into_iter().map(Into::into).collect())
}

async fn examine(
    context: &Context,
    commits: &Commits,
    work: &Work,
    deletions_fail: bool,
) -> Result<Fetched<RootCheck>> {
    let (pair, mut comparison, bisection) = ready!(match (work, &commits.base) {
        (Work::Deleted(path), Some(base)) => removed(context, base, path).await?,
        (Work::Changed { before, now }, Some(base)) =>
            changed(context, &commits.head, now, Some(base.load(before, now)?)).await?,
        _ => changed(context, &commits.head, work.path(), None).await?,
    });
    if let Work::Changed { before, now } = work
        && before != now
    {
        comparison.notes.push(format!(
            "It was `{}`, and is taken to keep that root's state.",
            shown(before)
        ));
    }
    if let Some(base) = &commits.base {
        for side in pair.base.iter().chain([&pair.head]) {
            let path = changed_but_left_out(base, &commits.head, &side.configuration)?;
            comparison.doubt = comparison.doubt.or(path.map(|it| {
                format!(
                    "`{it}` changed, and does not fit in limits.config_size or limits.config_files."
                )
            }));
        }
    }
    comparison
        .notes
        .extend(source::renames(&comparison.changes));
    let findings = comparison
        .findings
        .iter_mut()
        .map(|it| &mut it.diagnostic.file);
    let changes = comparison
        .changes
        .iter_mut()
        .chain(&mut comparison.possible_changes);
    let files = findings.chain(changes.map(|it| &mut it.file));
    files.flatten().for_each(|it| commits.head.follow_link(it));
    let decision = decide(&comparison, deletions_fail);
    let root = RootCheck::new(&pair.head.toolchain, comparison, decision, bisection);
    hide(root, &pair.redactor()).map(Fetched::Ready)
}

type Compared = Fetched<(Pair, Comparison, Option<Bisection>)>;

async fn changed(
    context: &Context,
    project: &Project,
    path: &str,
    before: Option<Fetched<Configuration>>,
) -> Result<Compared> {
    let mut pair = ready!(compare::pair(context, project, path).await?);
    let mut unformatted = Vec::new();
    if context.settings.check.format
        && let Fetched::Ready(now) = project.load(path, path)?
    {
        let before = before.clone().and_then(Fetched::ready);
        unformatted =
            format::findings(context, &pair.head.toolchain, before.as_ref(), &now).await?;
    }
    let mut lost_base = None;
    if let Some(before) = before {
        match compare::prepare(context, before, None).await? {
            Fetched::Ready(base) => pair.base = Some(base),
            Fetched::Unavailable(why) => lost_base = Some(format!("The base cannot run. {why}")),
        }
    }
    let mut comparison = compare(context, &pair).await?;
    let bisection = bump::blame(context, &pair, &comparison).await?;
    comparison.findings.extend(unformatted);
    if lost_base.is_some() {
        comparison.changes.clear();
    }
    comparison.doubt = lost_base
        .or(comparison.doubt)
        .or_else(|| untested_bump(&pair));
    init::judge(&pair, &mut comparison);
    Ok(Fetched::Ready((pair, comparison, bisection)))
}

async fn removed(context: &Context, base: &Project, path: &str) -> Result<Compared> {
    let pair = Pair {
        base: None,
        head: ready!(compare::prepare(context, base.load(path, path)?, None).await?),
        setup: None,
        depth: Depth::Plan,
        time: context.settings.check.root_time.0,
        time_limit: "check.root_time",
        names: ["The base", "The change"],
    };
    let comparison = as_removal(compare(context, &pair).await?);
    Ok(Fetched::Ready((pair, comparison, None)))
}
