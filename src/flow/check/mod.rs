//! What a change does to infrastructure built from the base commit.

mod bump;
mod format;
mod module_tests;
mod moves;
mod root;

use std::cell::Cell;
use std::path::PathBuf;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::{Context, without_secrets};
use crate::model::{bad_input, shown};
use crate::project::unread::unread_files;
use crate::project::{Project, affected};
use crate::report::{Acceptance, Check, Shard};

#[derive(Debug, Default)]
pub(crate) struct Request {
    pub(crate) directory: PathBuf,
    pub(crate) base: Option<String>,
    /// The commit to name in the report, if not `HEAD`: a pull request is checked out as a merge.
    pub(crate) commit: Option<String>,
    pub(crate) shard: Option<Shard>,
    pub(crate) acceptances: Vec<Acceptance>,
}

/// The two sides of a change. Without a base, every root is new.
struct Commits {
    base: Option<Project>,
    head: Project,
}

pub(crate) async fn run(context: &Context, request: &Request) -> Result<Check> {
    let commits = match &request.base {
        Some(base) => {
            let [base, head] = Project::open_change(&context.settings, &request.directory, base)?;
            Commits {
                base: Some(base),
                head,
            }
        }
        None => Commits {
            base: None,
            head: Project::open(&context.settings, &request.directory)?,
        },
    };
    let (affected, others) = affected::find(commits.base.as_ref(), &commits.head)?;
    if commits.base.is_none() && affected.is_empty() {
        let directory = request.directory.display();
        return Err(bad_input(format!(
            "there is no root module to check in {directory}"
        )));
    }
    let unread_files = commits
        .base
        .as_ref()
        .map(|base| unread_files(base, &commits.head, &affected))
        .transpose()?;
    let affected = Shard::share(request.shard, affected);
    let done = Cell::new(0);
    let checked: Vec<_> = stream::iter(&affected)
        .map(async |work| {
            let root = root::check(context, &commits, work).await?;
            done.set(done.get() + 1);
            let path = shown(&work.root().path);
            (context.progress).step(format!(
                "Checked {path}, {} of {}",
                done.get(),
                affected.len()
            ));
            anyhow::Ok(root.map(|it| (work, it)))
        })
        .buffer_unordered(context.settings.jobs)
        .try_collect()
        .await?;
    let roots: Vec<_> = checked.into_iter().flatten().collect();
    let mut check = Check {
        commit: request.commit.clone().or(commits.head.commit.clone()),
        base: commits.base.as_ref().and_then(|base| base.commit.clone()),
        shard: request.shard,
        source: context.settings.source.to_string(),
        unaffected: Shard::share(request.shard, 0..others).len() + affected.len() - roots.len(),
        unread_files: unread_files.unwrap_or_default(),
        acceptances: request.acceptances.clone(),
        ..Check::default()
    };
    for (work, root) in roots {
        let is_new = work.sides()[0].is_none() || work.root().is_library;
        check.add_root(root, &commits.head.rules(Some(&work.root().path)), is_new);
    }
    without_secrets(check.gated(&commits.head.rules(None)))
}
