//! Earlier issues with the same failure. They are named, and nothing is done to them.

use anyhow::Result;
use itertools::Itertools;
use serde::Deserialize;

use crate::failure::signature::{Resource, same_panic, wording_of};
use crate::github::api::{Repository, escaped};
use crate::intake;
use crate::model::ReportedError;
use crate::report::{Lead, LeadKind};
use crate::text::pattern;

/// The search API takes no longer query.
const LONGEST_QUERY: usize = 256;

#[derive(Deserialize)]
struct Results {
    items: Vec<Found>,
}

#[derive(Deserialize)]
struct Found {
    number: u64,
    title: String,
    body: Option<String>,
    state: String,
}

/// One search finds candidates, and each is then read as a report. `home` is the repository's page.
pub(super) async fn with_the_same_failure(
    repository: &Repository,
    home: &str,
    number: u64,
    text: &str,
) -> Result<Vec<Lead>> {
    let Some(error) = intake::read(text).errors.into_iter().next() else {
        return Ok(Vec::new());
    };
    let said = format!("{} {}", error.diagnostic.summary, error.diagnostic.detail);
    let runs = pattern!(r"[A-Za-z]+(?: [A-Za-z]+){2,7}").find_iter(&said);
    let Some(phrase) = runs.map(|it| it.as_str()).max_by_key(|it| it.len()) else {
        return Ok(Vec::new());
    };
    let kind = Resource::of(&error.diagnostic).map(|it| {
        format!(
            "\"{}\"",
            it.type_name
                .replace(|it: char| !it.is_alphanumeric() && it != '_', "")
        )
    });
    let query = format!(
        "repo:{} is:issue \"{phrase}\" {}",
        repository.name,
        kind.unwrap_or_default()
    );
    if query.len() > LONGEST_QUERY {
        return Ok(Vec::new());
    }
    let path = format!("/search/issues?q={}&per_page=20", escaped(query.trim()));
    let Results { items } = repository.client.get(&path).await?;
    let has_it = |it: &Found| {
        let errors = intake::read(it.body.as_deref().unwrap_or_default()).errors;
        errors.iter().any(|it| is_the_same(&error, it))
    };
    let earlier = items
        .into_iter()
        .filter(|it| it.number < number && has_it(it));
    let lead = |it: Found| Lead {
        kind: LeadKind::Issue,
        text: format!(
            "An earlier issue, now {}, has the same failure: {}",
            it.state, it.title
        ),
        url: Some(format!("{home}/issues/{}", it.number)),
        file: None,
        line: None,
    };
    Ok(earlier
        .sorted_by_key(|it| it.number)
        .take(2)
        .map(lead)
        .collect())
}

fn is_the_same(one: &ReportedError, other: &ReportedError) -> bool {
    let types = [one, other].map(|it| Resource::of(&it.diagnostic).map(|it| it.type_name));
    match (&one.panic, &other.panic) {
        (Some(one), Some(other)) => {
            one.function.is_some() && other.function.is_some() && same_panic(one, other)
        }
        _ => {
            let [one, other] = [one, other].map(|it| wording_of(&it.diagnostic));
            let is_particular = types[0].is_some() || one.is_telling();
            types[0] == types[1] && is_particular && one.is(&other) && other.is(&one)
        }
    }
}
