//! The check of one root.

use std::time::Instant;

use anyhow::Result;

use super::work::Work;
use super::{Commits, bump, format};
use crate::bad_input::BadInput;
use crate::config::{Resolved, Tree};
use crate::flow::Context;
use crate::flow::compare::{Comparison, Pair, Project, Side, compare, shown};
use crate::report::{ChangeAction, CheckVerdict, Depth, RootCheck};
use crate::settings::Deletions;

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
    let mut root = if context.time_left().is_zero() {
        unreached("the run's time was up (limits.run_time)".to_owned())
    } else {
        match Box::pin(examine(context, commits, work)).await {
            Ok(Ok(root)) => root,
            Ok(Err(why)) => RootCheck {
                reason: Some(why),
                ..RootCheck::default()
            },
            Err(error) if error.chain().any(|cause| cause.is::<BadInput>()) => return Err(error),
            Err(error) => unreached(format!("{error:#}")),
        }
    };
    decide(
        &mut root,
        context.settings.check.deletions == Deletions::Fail && !deletions_accepted,
    );
    follow_links(&mut root, &*commits.head.tree);
    Ok(RootCheck {
        path,
        seconds: started.elapsed().as_secs(),
        ..root
    })
}

/// `Err` inside says why the root cannot run. So far, `reason` holds only doubts.
async fn examine(
    context: &Context,
    commits: &Commits,
    work: &Work,
) -> Result<Result<RootCheck, String>> {
    let (path, before) = match (work, &commits.base) {
        (Work::Deleted(path), Some(base)) => return deleted(context, base, path).await,
        (Work::Changed { before, now }, Some(base)) => {
            (now.as_str(), Some(base.load(context, before, now)?))
        }
        _ => (work.path(), None),
    };
    let second = match commits.head.side(context, path).await? {
        Ok(side) => side,
        Err(why) => return Ok(Err(why)),
    };
    let mut findings = Vec::new();
    if context.settings.check.format
        && let Ok(now) = commits.head.load(context, path, path)?
    {
        let before = before.as_ref().and_then(|it| it.as_ref().ok());
        findings = format::findings(context, &second.toolchain, before, &now).await?;
    }
    let first = match before {
        Some(Ok(configuration)) => Some(Side::prepare(context, configuration, None).await?),
        Some(Err(why)) => Some(Err(why)),
        None => None,
    };
    let lost_base = first
        .as_ref()
        .and_then(|it| it.as_ref().err())
        .map(|why| format!("The base cannot run. {why}"));
    let pair = commits
        .head
        .pair(context, path, first.and_then(Result::ok), second)
        .await?;
    let comparison = compare(context, &pair).await?;
    let bisection = bump::blame(context, &pair, &comparison).await?;
    let mut root = RootCheck {
        bisection,
        ..reported(&pair, comparison)
    };
    root.diagnostics.extend(findings);
    if lost_base.is_some() {
        root.changes.clear();
    }
    root.reason = lost_base.or(root.reason).or_else(|| bump::untested(&pair));
    if let Work::Changed { before, now } = work
        && before != now
    {
        root.notes.push(format!(
            "It was `{}`, and is taken to keep that root's state.",
            shown(before)
        ));
    }
    Ok(Ok(root))
}

/// All that the root would build from empty is what goes with it.
async fn deleted(
    context: &Context,
    base: &Project,
    path: &str,
) -> Result<Result<RootCheck, String>> {
    let side = match base.load(context, path, path)? {
        Ok(configuration) => Side::prepare(context, configuration, None).await?,
        Err(why) => Err(why),
    };
    let side = match side {
        Ok(side) => side,
        Err(why) => return Ok(Err(why)),
    };
    let pair = Pair {
        first: None,
        second: side,
        setup: None,
        depth: Depth::Plan,
        time: context.settings.check.root_time.0,
    };
    let mut root = reported(&pair, compare(context, &pair).await?);
    if let Some(error) = root.diagnostics.iter().find(|it| it.is_new_error()) {
        root.reason = Some(format!(
            "The base has an error of its own: {}",
            error.summary
        ));
    }
    root.diagnostics.clear();
    for change in &mut root.changes {
        (change.action, change.unverified) = (ChangeAction::Delete, false);
        (change.file, change.line) = (None, None);
    }
    root.notes
        .push("The root is removed. Its resources stay until someone destroys them.".to_owned());
    Ok(Ok(root))
}

fn reported(pair: &Pair, comparison: Comparison) -> RootCheck {
    let toolchain = &pair.second.toolchain;
    let providers = toolchain
        .providers
        .iter()
        .map(|(name, version)| (name.to_string(), version.to_string()));
    let engine = (
        toolchain.engine.to_string(),
        toolchain.engine_version.to_string(),
    );
    RootCheck {
        verdict: CheckVerdict::Passed,
        reason: comparison.doubt,
        depth: comparison.depth,
        coverage: comparison.coverage,
        unverified: comparison.unverified,
        changes: comparison.changes,
        changed_outputs: comparison.changed_outputs,
        diagnostics: comparison.findings,
        releases: providers.chain([engine]).collect(),
        notes: comparison.notes,
        ..RootCheck::default()
    }
}

fn decide(root: &mut RootCheck, deletions_fail: bool) {
    let failure = if root.diagnostics.iter().any(|it| it.is_new_error()) {
        Some("The change has a new error.")
    } else if deletions_fail
        && root
            .changes
            .iter()
            .any(|it| it.destroys() && !it.unverified)
    {
        Some("It deletes or replaces resources, and `check.deletions` is `fail`.")
    } else {
        None
    };
    if let Some(failure) = failure {
        root.notes.extend(root.reason.replace(failure.to_owned()));
        root.verdict = CheckVerdict::Failed;
    } else if root.reason.is_some() {
        root.verdict = CheckVerdict::Inconclusive;
    }
}

/// An annotation belongs on the file that a link leads to.
fn follow_links(root: &mut RootCheck, tree: &dyn Tree) {
    let findings = root.diagnostics.iter_mut().map(|it| &mut it.file);
    for file in findings
        .chain(root.changes.iter_mut().map(|it| &mut it.file))
        .flatten()
    {
        if let Resolved::File(real, _) = tree.resolve(file) {
            *file = real;
        }
    }
}
