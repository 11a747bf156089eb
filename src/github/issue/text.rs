//! An issue as one report: its title, its body, what the reporter added, and linked gists.

use anyhow::Result;
use itertools::Itertools as _;
use jiff::Timestamp;
use url::Url;

use super::gist;
use crate::github::api::{Comment, Credentials, Issue, OrRefused as _, Repository, RepositoryName};
use crate::github::marker::is_marked;
use crate::model::{Limits, bad_input};
use crate::settings::{Settings, variable};
use crate::text::pattern;

/// The text of the issue at an address and when it was filed, for `tfsleuth triage ISSUE_URL`.
pub(crate) async fn issue_text(
    url: &Url,
    settings: &Settings,
) -> Result<(String, Option<Timestamp>)> {
    let not_an_issue = || {
        bad_input(format!(
            "{url} is not the address of an issue, such as https://github.com/OWNER/NAME/issues/1"
        ))
    };
    let parts = pattern!(r"^/([^/]+/[^/]+)/issues/([0-9]+)/?$")
        .captures(url.path())
        .ok_or_else(not_an_issue)?;
    let name = RepositoryName::try_from(parts[1].to_owned())?;
    let number = parts[2].parse().map_err(|_| not_an_issue())?;
    let server = server_of(url)?;
    let (api, credentials) = access_to(&server)?;
    let mut repository = Repository::connect(&api, name, &credentials).await?;
    repository.client = repository.client.impatient();
    let issue = repository.issue(number).await.unless_denied()?;
    let issue = issue.ok_or_else(|| {
        bad_input(format!(
            "there is no issue at {url}. For a private repository, set GITHUB_TOKEN; \
             for Enterprise Server, GITHUB_API_URL too"
        ))
    })?;
    let comments = repository.comments(number).await?;
    let text = gather(&repository, &server, &issue, &comments, &settings.limits).await?;
    Ok((text, issue.created_at))
}

fn server_of(url: &Url) -> Result<Url> {
    Ok(match url.host_str() {
        Some("github.com" | "www.github.com") => Url::parse("https://github.com")?,
        _ => Url::parse(&url.origin().ascii_serialization())?,
    })
}

/// The server's API. The token is for `GITHUB_API_URL`, or else github.com, and no other gets it.
fn access_to(server: &Url) -> Result<(Url, Credentials)> {
    let host = server.host_str().unwrap_or_default();
    let api = if host == "github.com" || host.ends_with(".ghe.com") {
        Url::parse(&format!("https://api.{host}"))?
    } else {
        server.join("/api/v3")?
    };
    let home: Url =
        variable("GITHUB_", "API_URL")?.unwrap_or(Url::parse("https://api.github.com")?);
    let home_server: Option<Url> = variable("GITHUB_", "SERVER_URL")?;
    if home.origin() != api.origin() && home_server.is_none_or(|it| it.origin() != server.origin())
    {
        return Ok((api, Credentials::None));
    }
    let token = variable::<String>("GITHUB_", "TOKEN")?.or(variable("GH_", "TOKEN")?);
    Ok((home, Credentials::token(token.as_deref())?))
}

/// Whether a comment is part of the report.
pub(super) fn is_addition(issue: &Issue, comment: &Comment) -> bool {
    comment.user.is(&issue.user.login) && !is_marked(&comment.body)
}

pub(super) async fn gather(
    repository: &Repository,
    server: &Url,
    issue: &Issue,
    comments: &[Comment],
    limits: &Limits,
) -> Result<String> {
    let mut text = written(issue, comments);
    let room = limits.report_bytes.checked_sub(text.len() as u64);
    let room = room.ok_or_else(|| bad_input("the issue is larger than limits.report_size"))?;
    let gists = gist::linked(repository, server, &text, room).await?;
    text.push_str(&gists);
    Ok(text)
}

fn written(issue: &Issue, comments: &[Comment]) -> String {
    let (added, others): (Vec<_>, Vec<_>) = comments
        .iter()
        .partition(|comment| is_addition(issue, comment));
    let said: std::collections::HashSet<_> = others
        .iter()
        .flat_map(|other| other.body.lines())
        .map(str::trim)
        .collect();
    // A reply quotes other people's errors and versions, and tfsleuth's own.
    let is_own = |line: &&str| {
        let quoted = line.trim_start().strip_prefix('>').map(str::trim);
        !quoted.is_some_and(|quoted| said.contains(quoted)) && !line.starts_with("/tfsleuth")
    };
    let additions = added
        .iter()
        .map(|comment| comment.body.lines().filter(is_own).join("\n"));
    let title = format!("# {}", issue.title.split_whitespace().join(" "));
    let parts = [title, issue.body.lines().join("\n")]
        .into_iter()
        .chain(additions);
    parts.filter(|part| !part.trim().is_empty()).join("\n\n") + "\n"
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn only_the_reporters_own_words_are_added() {
        let issue =
            json!({"number": 1, "title": "It\nbroke", "body": "One\r\n", "user": {"login": "ann"}});
        let comment = |login, body| json!({"id": 1, "user": {"login": login}, "body": body});
        let comments = json!([
            comment("bob", "I have 9.9.9"),
            comment("Ann", "> I have 9.9.9\n> Error: mine\n\nTwo\n/tfsleuth retry"),
            {"id": 2, "user": null, "body": null},
        ]);
        let comments: Vec<Comment> = from_value(comments).unwrap();
        assert_eq!(
            written(&from_value(issue).unwrap(), &comments),
            "# It broke\n\nOne\n\n> Error: mine\n\nTwo\n"
        );
    }
}
