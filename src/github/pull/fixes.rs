//! A pull request to a provider: whether its build fixes the issues that it says it does.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::checkout::Checkout;
use super::{Code, Target, check_run};
use crate::flow::verify::{self, Input};
use crate::github::api::{OrRefused, PullRequest};
use crate::github::issue;
use crate::github::job::Job;
use crate::model::{bad_input, contained_path};
use crate::project::save;
use crate::report::{Report, Verification, VerifiedCase};
use crate::settings::{SettingsFile, Trust};
use crate::text::pattern;

/// GitHub links no more by hand either.
const MOST_ISSUES: usize = 10;

pub(in crate::github) async fn on_build(job: &Job, pull: &PullRequest) -> Result<Option<Report>> {
    if !pull.issue.is_open() {
        return job.skip("the pull request is closed");
    }
    let mut settings = Checkout::of_pull_request(job, pull, Code::InWorkspace)
        .await?
        .settings(Trust::Untrusted)
        .await?;
    settings.allow.providers.extend(job.runner.own_provider());
    let (repository, mut cases) = (job.repository().await?, Vec::new());
    let now = super::current(job, Some(pull.issue.number)).await;
    for number in closed_by(
        &now.as_ref().unwrap_or(pull).issue.body,
        &job.runner.home(),
        &job.runner.repository.to_string(),
    ) {
        let Some(found) = repository
            .issue(number)
            .await
            .unless_denied()?
            .filter(|it| !it.is_pull_request())
        else {
            continue;
        };
        let (settings, request) = issue::request(job, &settings, found).await?;
        let case = verify::run(
            settings,
            Trust::Untrusted,
            job.progress.clone(),
            request.origin.clone(),
            &Input::Report(Box::new(request)),
        )
        .await?;
        cases.push(VerifiedCase {
            issue: Some(number),
            ..case
        });
    }
    if let Some(written) = &job.inputs.reproductions {
        let inside = contained_path(written).ok_or_else(|| {
            bad_input(format!(
                "the reproductions {written:?} are outside the workspace"
            ))
        })?;
        for folder in save::find(&job.runner.workspace.join(inside))? {
            let name = folder
                .strip_prefix(&job.runner.workspace)
                .unwrap_or(Path::new(written))
                .display()
                .to_string();
            let settings = SettingsFile::reproduction(&folder, settings.clone())?;
            cases.push(
                verify::run(
                    settings,
                    Trust::Untrusted,
                    job.progress.clone(),
                    name,
                    &Input::Folder(folder),
                )
                .await?,
            );
        }
    }
    let verification = Verification {
        commit: Some(pull.head.sha.to_string()),
        ..Verification::of(cases)
    };
    let report = Report::Verify(verification.clone());
    job.record(&report)?;
    // The job's status is the verdict, and an outage of GitHub must not change it.
    if let Err(error) = post(
        job,
        &Target {
            commit: pull.head.sha.clone(),
            pull_request: Some(pull.issue.number),
        },
        &verification,
    )
    .await
    {
        job.log.warn(&format!("{error:#}"));
    }
    Ok(Some(report))
}

pub(in crate::github) async fn post(
    job: &Job,
    target: &Target,
    verification: &Verification,
) -> Result<()> {
    let check_run = check_run::of_verification(job, &target.commit, verification);
    let (report, is_empty) = (
        Report::Verify(verification.clone()),
        verification.cases.is_empty(),
    );
    super::post_both(job, target, check_run, ("verify", &report), is_empty).await
}

/// The issues after GitHub's closing keywords, outside code and hidden comments.
fn closed_by(body: &str, home: &str, repository: &str) -> Vec<u64> {
    let (mut prose, mut in_code) = (String::new(), false);
    for event in Parser::new(body) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Text(text) if !in_code => prose += &text,
            Event::Start(Tag::Strong | Tag::Emphasis | Tag::Link { .. })
            | Event::End(TagEnd::Strong | TagEnd::Emphasis | TagEnd::Link) => {}
            _ => prose.push('\n'),
        }
    }
    let own = [
        "#".to_owned(),
        "GH-".to_owned(),
        format!("{repository}#"),
        format!("{home}/issues/"),
    ];
    let named = pattern!(
        r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +(\S*?(?:#|GH-|/issues/))([0-9]+)\b"
    )
    .captures_iter(&prose);
    let numbers = named
        .filter(|it| own.iter().any(|prefix| prefix.eq_ignore_ascii_case(&it[1])))
        .filter_map(|it| it[2].parse().ok());
    numbers
        .filter(|it| *it > 0)
        .unique()
        .take(MOST_ISSUES)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_closing_keywords_on_the_repositorys_own_issues_count() {
        let body = "Fixes #1, **closes**: O/R#2.\r\nresolved https://example.com/o/r/issues/3#issuecomment-9\n\nRelates #4, prefixes #5, fixes other/r#6, `fixes #7`\n\n<!-- Closes #8 -->\n\n```\nfixes #9\n```\n\nCloses #0000, fix #1";
        assert_eq!(closed_by(body, "https://example.com/o/r", "o/r"), [1, 2, 3]);
    }
}
