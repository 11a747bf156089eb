//! The gists that a report links to. Templates ask for logs that way.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context as _, Result};
use itertools::Itertools as _;
use serde::Deserialize;
use url::Url;

use crate::github::api::{Credentials, Repository, http_client};
use crate::text::{decode, pattern};

const GISTS: usize = 5;
const FILES_IN_A_GIST: usize = 20;
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(5)];

#[derive(Deserialize)]
struct Gist {
    files: BTreeMap<String, Option<File>>,
}

#[derive(Deserialize)]
struct File {
    content: Option<String>,
    /// The API gives only the first megabyte.
    #[serde(default)]
    truncated: bool,
    raw_url: Option<String>,
}

/// Their files as Markdown, within `room` bytes. What cannot be had is left out, with a warning: the issue may be enough.
pub(super) async fn linked(
    repository: &Repository,
    server: &Url,
    text: &str,
    room: u64,
) -> Result<String> {
    let mut gathered = String::new();
    for (id, page) in links(server, text) {
        for (name, file) in files(repository, &id, &page)
            .await?
            .into_iter()
            .take(FILES_IN_A_GIST)
        {
            let left = room.saturating_sub(gathered.len() as u64);
            let section = content(server, file, left).await.map(|it| {
                it.map(|it| section(&name, &it))
                    .filter(|it| it.len() as u64 <= left)
            });
            match section {
                Ok(Some(section)) => gathered.push_str(&section),
                Ok(None) => tracing::warn!("{name} in {page} is gone or over limits.report_size"),
                Err(error) => tracing::warn!("{name} in {page} was left out: {error:#}"),
            }
        }
    }
    Ok(gathered)
}

/// Each gist's id and page. Only those on the issue's own server count.
fn links(server: &Url, text: &str) -> Vec<(String, Url)> {
    let gist = |found: regex::Match<'_>| {
        let mut url = Url::parse(found.as_str())
            .ok()
            .filter(|url| is_gist(server, url))?;
        let path = url.path().to_owned();
        let parts =
            pattern!(r"^(?:/[\w-]+){0,2}?/([0-9a-f]{20,32}|[0-9]{4,})\b").captures(&path)?;
        url.set_path(&parts[0]);
        url.set_query(None);
        url.set_fragment(None);
        Some((parts[1].to_owned(), url))
    };
    let found = pattern!(r#"https?://[^\s<>()\[\]"'`]+"#).find_iter(text);
    found
        .filter_map(gist)
        .unique_by(|(id, _)| id.clone())
        .take(GISTS)
        .collect()
}

fn is_gist(server: &Url, url: &Url) -> bool {
    let (home, host) = (
        server.host_str().unwrap_or_default(),
        url.host_str().unwrap_or_default(),
    );
    let fits = host.strip_prefix("gist.") == Some(home)
        || (home, host) == ("github.com", "gist.githubusercontent.com")
        || (home == host && home != "github.com" && url.path().starts_with("/gist/"));
    fits && url.scheme() == server.scheme() && url.port() == server.port()
}

/// The tokens of Actions and Apps may not read gists, and a runner's address may have used up the
/// anonymous allowance. The last resort, the raw page, has only the first file.
async fn files(repository: &Repository, id: &str, page: &Url) -> Result<Vec<(String, File)>> {
    let path = format!("/gists/{id}");
    let anonymous = Credentials::None.client(&repository.api)?.impatient();
    let gist = match repository.client.get::<Gist>(&path).await {
        Ok(gist) => Ok(gist),
        Err(_) => anonymous.get::<Gist>(&path).await,
    };
    match gist {
        Ok(gist) => {
            let files = gist.files.into_iter();
            Ok(files
                .filter_map(|(name, file)| Some((name, file?)))
                .collect())
        }
        Err(error) => {
            tracing::warn!("only the first file of {page} can be read: {error:#}");
            let raw = File {
                content: None,
                truncated: true,
                raw_url: Some(format!("{page}/raw")),
            };
            Ok(vec![("Gist".to_owned(), raw)])
        }
    }
}

async fn content(server: &Url, file: File, limit: u64) -> Result<Option<String>> {
    if !file.truncated {
        return Ok(file.content);
    }
    let raw = file.raw_url.and_then(|raw| Url::parse(&raw).ok());
    match raw.filter(|raw| is_gist(server, raw)) {
        Some(raw) => download(server.clone(), &raw, limit)
            .await
            .with_context(|| format!("downloading {raw}")),
        None => Ok(None),
    }
}

/// Sends no token, and follows no redirect away from the gists.
async fn download(server: Url, raw: &Url, limit: u64) -> Result<Option<String>> {
    let redirects = reqwest::redirect::Policy::custom(move |attempt| {
        if attempt.previous().len() < 5 && is_gist(&server, attempt.url()) {
            attempt.follow()
        } else {
            attempt.stop()
        }
    });
    let client = http_client(redirects)?;
    let ask = || {
        client
            .get(raw.clone())
            .timeout(Duration::from_mins(2))
            .send()
    };
    let is_outage = |status: http::StatusCode| {
        status.is_server_error() || status == http::StatusCode::TOO_MANY_REQUESTS
    };
    let mut response = ask().await?;
    for pause in PAUSES {
        if is_outage(response.status()) {
            tokio::time::sleep(pause).await;
            response = ask().await?;
        }
    }
    let status = response.status();
    if is_outage(status) {
        anyhow::bail!("GitHub answered {status}");
    }
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() as u64 > limit {
            return Ok(None);
        }
    }
    Ok(decode(&bytes).filter(|_| status.is_success()))
}

/// The file as the reporter would have pasted it.
fn section(name: &str, content: &str) -> String {
    let name = name.split_whitespace().join(" ");
    let language = match name.rsplit_once('.').map(|(_, extension)| extension) {
        Some("md") => return format!("\n{content}\n"),
        Some("tf" | "tofu" | "tfvars" | "hcl") => "hcl",
        _ => "",
    };
    let longest = content.split(|c| c != '`').map(str::len).max();
    let fence = "`".repeat(longest.unwrap_or(0).max(2) + 1);
    format!(
        "\n### {name}\n\n{fence}{language}\n{}\n{fence}\n",
        content.trim_end()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_servers_own_gists_are_followed() {
        let [a, b, c] = ["a", "b", "c"].map(|letter| letter.repeat(32));
        let text = format!(
            "[log](https://gist.github.com/ann/{a}#file-x), https://gist.github.com/{a}.
             <https://gist.githubusercontent.com/ann/{b}/raw/{c}/main.tf>
             https://gist.github.com.example/ann/{c} https://gist.github.com:8443/ann/{c}
             http://gist.github.com/ann/{c} https://github.com/gist/ann/{c}"
        );
        let found = links(&Url::parse("https://github.com").unwrap(), &text);
        assert_eq!(found.iter().map(|(id, _)| id).collect_vec(), [&a, &b]);
        assert_eq!(found[1].1.path(), format!("/ann/{b}"));
    }

    #[test]
    fn a_fence_in_a_file_does_not_end_it() {
        assert_eq!(
            section("a.tf", "```\n"),
            "\n### a.tf\n\n````hcl\n```\n````\n"
        );
    }
}
