//! The check of one root.

use std::collections::BTreeSet;
use std::time::Instant;

use anyhow::Result;
use itertools::Itertools;

use crate::flow::Context;
use crate::flow::check::links::{Linked, Roots};
use crate::flow::check::sides::{self, Sides};
use crate::flow::check::{Commits, bump, format, module_tests, moves, plans};
use crate::flow::compare::{self, compare};
use crate::hcl::requirements::VERSION_FILES;
use crate::model::{
    BadInput, Bisection, Change, Configuration, Depth, Fetched, Toolchain, ancestors, join, ready,
    shown,
};
use crate::project::Root;
use crate::project::affected::{Work, changed_but_left_out};
use crate::report::{EditedBlock, RootCheck};
use crate::system::secrets::declare;
use crate::system::stop;
use crate::verdict::check::{as_removal, decide, untested_bump};
use crate::verdict::comparison::doubt::Doubt;
use crate::verdict::comparison::slice::Slice;
use crate::verdict::comparison::{Comparison, ComparisonInput, Finding, Side, Stage, init, source};
use crate::verdict::secrets;
use crate::verdict::unit::Unrendered;

pub(super) struct Checked {
    pub(super) root: RootCheck,
    /// What it certainly creates or deletes, and does not just rename. The values may be secret.
    pub(super) whole_objects: Vec<Change>,
}

/// `None` if the root turns out not to be affected.
/// One that breaks tfsleuth costs the others nothing, and is reported as not reached.
pub(super) async fn check(
    context: &Context,
    commits: &Commits<'_>,
    roots: &Roots<'_>,
    index: usize,
) -> Result<Option<Checked>> {
    let work = &roots.members[index].work;
    let (path, started) = (shown(&work.root().path), Instant::now());
    let _task = context.progress.step(format!("Checking {path}"));
    let unreached = |reason: String| RootCheck {
        reason: Some(reason),
        unreached: true,
        ..RootCheck::default()
    };
    let mut whole_objects = Vec::new();
    let root = if context.time_left().is_zero() {
        unreached("the run's time was up (limits.run_time)".to_owned())
    } else {
        match stop::unless_asked(Box::pin(examine(context, commits, roots, index)))
            .await
            .transpose()
        {
            Ok(None) => unreached("the run was told to stop".to_owned()),
            // Whether the time ends just before a root or just after it starts must make no difference.
            Ok(Some(Some(checked))) => {
                whole_objects = checked.whole_objects;
                RootCheck {
                    unreached: checked.root.has_no_result() && context.time_left().is_zero(),
                    ..checked.root
                }
            }
            Ok(Some(None)) => return Ok(None),
            Err(error) if error.chain().any(|cause| cause.is::<BadInput>()) => return Err(error),
            Err(error) => unreached(format!("{error:#}")),
        }
    };
    let root = RootCheck {
        path,
        environment: work.root().environment.name(),
        settings_entry: commits.head.pin(work.root()),
        seconds: started.elapsed().as_secs(),
        ..root
    };
    Ok(Some(Checked {
        root,
        whole_objects,
    }))
}

async fn examine(
    context: &Context,
    commits: &Commits<'_>,
    roots: &Roots<'_>,
    index: usize,
) -> Result<Option<Checked>> {
    let (member, linked) = (&roots.members[index], roots.linked(index).await?);
    let [before, now] = linked.sides.ready();
    let is_same = linked.sides.is_same
        || (!member.is_edited && before == now && linked.sides.unseen.is_none());
    let result = match is_same {
        true if linked.doubts.is_empty() && linked.findings.is_empty() => return Ok(None),
        true => Outcome::default(),
        false => run(context, commits, &member.work, &linked.sides).await?,
    };
    let Linked {
        doubts,
        findings,
        mut reads,
        ..
    } = linked;
    let Outcome {
        mut comparison,
        toolchain,
        bisection,
        blocks,
    } = result;
    comparison.doubts.extend(doubts);
    comparison.findings.extend(findings);
    let files = comparison
        .findings
        .iter_mut()
        .map(|it| &mut it.diagnostic.file);
    (files
        .chain(reads.iter_mut().map(|it| &mut it.file))
        .flatten())
    .for_each(|it| commits.head.follow_link(it));
    let mut whole_objects = std::mem::take(&mut comparison.whole_objects);
    let renamed: BTreeSet<_> = comparison
        .renames
        .iter()
        .flat_map(|it| [&it.from, &it.to])
        .collect();
    let certain: BTreeSet<_> = comparison.changes.iter().map(|it| &it.address).collect();
    whole_objects.retain(|it| certain.contains(&it.address) && !renamed.contains(&it.address));
    if let Some((folder, plan)) = commits.plans.zip(comparison.plan.take()) {
        plans::write(folder, member.work.root(), plan)?;
    }
    let decision = decide(&comparison);
    let root = RootCheck {
        blocks,
        reads,
        ..RootCheck::new(toolchain.as_ref(), comparison, decision, bisection)
    };
    Ok(Some(Checked {
        root,
        whole_objects,
    }))
}

#[derive(Default)]
struct Outcome {
    comparison: Comparison,
    /// The releases that ran.
    toolchain: Option<Toolchain>,
    bisection: Option<Bisection>,
    blocks: Vec<EditedBlock>,
}

async fn run(
    context: &Context,
    commits: &Commits<'_>,
    work: &Work,
    sides: &Sides,
) -> Result<Outcome> {
    let [before, now] = sides.ready();
    let blocks = commits
        .base
        .iter()
        .flat_map(|_| source::edited_blocks(before, now))
        .map(Into::into)
        .collect();
    let compared = match (&sides.before, &sides.now) {
        (
            Some(Fetched::Ready(_)),
            Some(Fetched::Unavailable(Unrendered {
                mistake: Some(mistake),
                ..
            })),
        ) => {
            let comparison = Comparison {
                findings: vec![Finding::new(Stage::Init, *mistake.clone())],
                ..Comparison::default()
            };
            declare(secrets::redactor(before));
            return Ok(Outcome {
                comparison,
                ..Outcome::default()
            });
        }
        (before, Some(now)) => {
            changed_on_a_trusted_engine(
                context,
                commits,
                work.root(),
                before.clone(),
                now.clone().or_reason(),
            )
            .await?
        }
        (Some(before), None) => removed(context, before.clone()).await?,
        (None, None) => return Ok(Outcome::default()),
    };
    let (pair, mut comparison, bisection) = match compared {
        Fetched::Ready(compared) => compared,
        Fetched::Unavailable(why) => {
            declare(secrets::redactor(before.into_iter().chain(now)));
            let comparison = Comparison {
                doubts: vec![Doubt::NotPlanned(why)],
                ..Comparison::default()
            };
            return Ok(Outcome {
                comparison,
                blocks,
                ..Outcome::default()
            });
        }
    };
    comparison.doubts.extend(sides.unseen.clone());
    let unused = commits.head.unused_inputs(work.root())?;
    let unread = unused.pipelines.into_iter();
    comparison
        .doubts
        .extend(unread.map(|(file, error)| Doubt::Pipeline { file, error }));
    let files = unused.var_files.iter();
    comparison
        .notes
        .extend(files.map(|it| {
            format!("No environment that was found uses `{it}`, so it was not checked.")
        }));
    comparison.notes.extend(assumption(work));
    if let Some(base) = &commits.base {
        for side in pair.base.iter().chain([&pair.head]) {
            let path = changed_but_left_out(base, &commits.head, &side.configuration)?;
            comparison
                .doubts
                .extend(path.map(|file| Doubt::TooLarge { file }));
        }
    }
    let changes = comparison
        .changes
        .iter_mut()
        .chain(&mut comparison.possible_changes);
    let changes = changes.map(|it| {
        it.diff.retain(|_| context.settings.check.values);
        it.lost.retain(|_| context.settings.check.values);
        (&mut it.file, &mut it.line)
    });
    for (file, line) in comparison
        .findings
        .iter_mut()
        .map(|it| (&mut it.diagnostic.file, &mut it.diagnostic.line))
        .chain(changes)
    {
        let Some(file) = file else { continue };
        if let Some(origin) = pair.head.configuration.origins.get(file) {
            line.take_if(|_| crate::model::name_of(origin) != crate::model::name_of(file));
            origin.clone_into(file);
        }
        commits.head.follow_link(file);
    }
    for output in &mut comparison.changed_outputs {
        output.diff.retain(|_| context.settings.check.values);
    }
    Ok(Outcome {
        comparison,
        toolchain: Some(pair.head.toolchain),
        bisection,
        blocks,
    })
}

/// What is taken for granted in pairing the two sides.
fn assumption(work: &Work) -> Option<String> {
    match work {
        Work::Changed { before, now } if before.path != now.path => Some(format!(
            "It was `{}`, and is taken to keep that root's state.",
            shown(&before.path)
        )),
        Work::Refitted(root) => Some(format!(
            "`{}` fits this root on only one of the commits, and is taken to be deployed on both. If the change starts or ends this environment, all of its resources are created or deleted.",
            root.environment.name()?
        )),
        _ => None,
    }
}

type Compared = Fetched<(ComparisonInput, Comparison, Option<Bisection>)>;

/// An error on the engine of a version file that the repository itself disregards proves nothing.
async fn changed_on_a_trusted_engine(
    context: &Context,
    commits: &Commits<'_>,
    root: &Root,
    mut before: Option<Fetched<Configuration>>,
    mut now: Fetched<Configuration>,
) -> Result<Compared> {
    let first = ready!(changed(context, commits, root, before.clone(), now.clone()).await?);
    let (
        Side {
            requirements,
            toolchain,
            ..
        },
        findings,
    ) = (&first.0.head, &first.1.findings);
    let engine = &toolchain.engine_version;
    let is_suspect = requirements.engine_version.as_ref() == Some(engine)
        && findings.iter().any(Finding::is_new_error);
    let Some(other) = is_suspect
        .then(|| commits.head.refuses_pin(&root.path, engine))
        .transpose()?
        .flatten()
    else {
        return Ok(Fetched::Ready(first));
    };
    for side in before.iter_mut().chain([&mut now]) {
        if let Fetched::Ready(Configuration { files, root, .. }) = side {
            let above = ancestors(root).skip(1).cartesian_product(VERSION_FILES);
            above
                .filter_map(|(folder, name)| join(folder, name))
                .for_each(|it| files.remove(&it));
        }
    }
    let mut second = ready!(changed(context, commits, root, before, now).await?);
    second.1.notes.push(format!(
        "A version file has the engine at {engine}, which `{}` refuses. It was passed over.",
        shown(&other)
    ));
    Ok(Fetched::Ready(second))
}

async fn changed(
    context: &Context,
    commits: &Commits<'_>,
    root: &Root,
    before: Option<Fetched<Configuration>>,
    now: Fetched<Configuration>,
) -> Result<Compared> {
    let (mut pair, lost_base) =
        ready!(sides::pair(context, &commits.head, root, before.clone(), now.clone()).await?);
    declare(pair.redactor());
    if root.is_library {
        let mut comparison = Comparison::default();
        comparison
            .notes
            .push("Other roots call this module, so only its own tests ran.".to_owned());
        module_tests::run(context, &pair, &mut comparison).await?;
        return Ok(Fetched::Ready((pair, comparison, None)));
    }
    ready!(Fetched::from(pair.note_missing_modules()));
    let slice = Slice::of(&pair)?;
    let exporting = ComparisonInput {
        exports: commits.plans.is_some(),
        ..slice.pair.clone()
    };
    let formatting = async {
        let Some(now) = now.as_ready().filter(|_| context.settings.check.format) else {
            return Ok(Vec::new());
        };
        let before = before.as_ref().and_then(Fetched::as_ready);
        format::findings(context, &pair.head.toolchain, before, now).await
    };
    let (mut comparison, unformatted) = tokio::try_join!(compare(context, &exporting), formatting)?;
    let bisection = bump::blame(context, &slice.pair, &comparison).await?;
    comparison.moves = moves::proven(context, &slice.pair, &comparison).await?;
    comparison.doubts.extend(slice.doubts);
    if pair.depth > Depth::Validate && comparison.depth > Depth::Validate {
        module_tests::run(context, &pair, &mut comparison).await?;
    }
    comparison.findings.extend(unformatted);
    if let Some(why) = lost_base {
        comparison.changes.clear();
        comparison.doubts.insert(0, Doubt::NotPlanned(why));
    }
    comparison.doubts.extend(untested_bump(&pair));
    init::judge(&pair, &mut comparison);
    // Only these releases ran.
    pair.head.toolchain = slice.pair.head.toolchain;
    Ok(Fetched::Ready((pair, comparison, bisection)))
}

async fn removed(context: &Context, before: Fetched<Configuration>) -> Result<Compared> {
    let pair = ComparisonInput {
        base: None,
        head: ready!(compare::prepare(context, before, None).await?),
        setup: None,
        depth: Depth::Plan,
        time: context.settings.check.root_time.0,
        time_limit: "check.root_time",
        exports: false,
        names: ["The base", "The change"],
    };
    declare(pair.redactor());
    let mut comparison = as_removal(compare(context, &pair).await?);
    comparison.doubts.extend(Slice::of(&pair)?.doubts);
    Ok(Fetched::Ready((pair, comparison, None)))
}
