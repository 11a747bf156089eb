//! A pull request to a provider: what its build does to configurations that the last release ran.

use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;

use super::checkout::Checkout;
use super::{Code, Target, check_run};
use crate::flow::release_check::{self, Candidate, Request};
use crate::github::api::PullRequest;
use crate::github::job::Job;
use crate::model::bad_input;
use crate::report::{ReleaseCheck, Report};
use crate::settings::Trust;

pub(in crate::github) async fn on_build(
    job: &Job,
    pull: &PullRequest,
    old: &str,
) -> Result<Option<Report>> {
    if !pull.issue.is_open() {
        return job.skip("the pull request is closed");
    }
    let checkout = Checkout::of_pull_request(job, pull, Code::InWorkspace).await?;
    let author = if pull.is_from_fork() {
        Trust::Untrusted
    } else {
        Trust::Trusted
    };
    let mut settings = checkout.settings(author).await?;
    let builds = std::mem::take(&mut settings.provider_binaries);
    let (provider, build) = (builds.into_iter().exactly_one())
        .map_err(|_| bad_input("release_check needs one build in provider_binary: NS/NAME=PATH"))?;
    settings.allow.providers.push(provider.to_string());
    // Whoever wrote the pull request, its build is no release yet.
    let context = job.context(settings, Trust::Untrusted)?;
    let old = release_check::release(&context, &provider, old).await?;
    let written = job
        .inputs
        .corpus
        .lines()
        .map(str::trim)
        .filter(|it| !it.is_empty());
    let documentation = match written.clone().next() {
        Some(_) => None,
        None => Some(checkout.tagged(&format!("v{old}")).await?.to_string()),
    };
    let paths = written.chain(job.inputs.reproductions.as_deref());
    let corpus: Vec<PathBuf> = paths.map(|it| checkout.inside(it.as_ref())).try_collect()?;
    let request = Request {
        provider,
        old,
        new: Candidate::Build(build),
        directory: checkout.inside("".as_ref())?,
        corpus,
        documentation,
        base: Some(checkout.base.to_string()),
        shard: job.inputs.shard,
        trust: Trust::Untrusted,
    };
    let check = ReleaseCheck {
        commit: Some(pull.head.sha.to_string()),
        ..release_check::run(&context, &request).await?
    };
    let report = Report::ReleaseCheck(check.clone());
    job.record(&report)?;
    let target = Target {
        commit: pull.head.sha.clone(),
        pull_request: Some(pull.issue.number),
    };
    // The job's status is the verdict, and an outage of GitHub must not change it.
    if let Err(error) = post(job, &target, &check).await {
        job.log.warn(&format!("{error:#}"));
    }
    Ok(Some(report))
}

pub(in crate::github) async fn post(
    job: &Job,
    target: &Target,
    check: &ReleaseCheck,
) -> Result<()> {
    let check_run = check_run::of_release(job, &target.commit, check);
    let report = Report::ReleaseCheck(check.clone());
    super::post_both(job, target, check_run, ("release-check", &report), false).await
}
