//! Picks, from a debug log, the exchanges that may explain a failure.

use std::collections::HashSet;

use itertools::Itertools;

use super::call::finds_nothing;
use super::message::{Request, Response};
use super::stale::NewObjects;
use super::{aws, call};
use crate::model::Exchange;
use crate::text::pattern;

const MOST_TOLD: usize = 5;
/// A failure's cause is near the end of its log.
const MOST_READ: usize = 5_000;

struct Logged<'a> {
    exchange: &'a Exchange,
    request: Request,
    response: Response,
    is_stale_read: bool,
}

/// Whether the log shows an object created, and then a read that does not find it.
pub(crate) fn logged_stale_read(exchanges: &[Exchange]) -> bool {
    read_log(exchanges)
        .iter()
        .any(|logged| logged.is_stale_read)
}

/// The logged exchanges that may explain a failure, latest first, each with a sentence that describes it.
pub(crate) fn select_exchanges(exchanges: &[Exchange]) -> Vec<(Exchange, String)> {
    let log = read_log(exchanges);
    let mut recovered = HashSet::new();
    let mut found = Vec::new();
    for (from_end, logged) in log.iter().rev().enumerate() {
        let Logged {
            request, response, ..
        } = logged;
        let asked = (
            &request.host,
            &request.target,
            call::name(request),
            &request.body,
        );
        if !recovered.contains(&asked) {
            found.extend(oddity(logged, from_end == 0).map(|what| (logged, what)));
        }
        if response.is_success() {
            recovered.insert(asked);
        }
    }
    // With nothing odd in sight, what the provider read last may hold what it could not handle.
    if found.is_empty()
        && let Some(last) = log
            .last()
            .filter(|last| call::is_read(&last.request) && is_whole(&last.response))
    {
        found.push((last, "returned the same body".to_owned()));
    }
    found
        .into_iter()
        .unique_by(|(logged, _)| call::kind(&logged.request))
        .take(MOST_TOLD)
        .map(|(logged, what)| {
            let sentence = format!(
                "`{}` {what}, as in the report's debug log.",
                call::name(&logged.request)
            );
            (logged.exchange.clone(), sentence)
        })
        .collect()
}

fn read_log(exchanges: &[Exchange]) -> Vec<Logged<'_>> {
    let mut objects = NewObjects::default();
    let recent = &exchanges[exchanges.len().saturating_sub(MOST_READ)..];
    recent
        .iter()
        .filter(|exchange| (200..600).contains(&exchange.status) && !exchange.path.is_empty())
        .filter(|exchange| !pattern!(r"\.tfstate|\.tflock").is_match(&exchange.path))
        .map(|exchange| {
            let (request, response) = (Request::logged(exchange), Response::logged(exchange));
            objects.observe(&request, &response);
            let is_stale_read =
                finds_nothing(&request, &response) && objects.name_in(&request).is_some();
            Logged {
                exchange,
                request,
                response,
                is_stale_read,
            }
        })
        .collect()
}

fn oddity(logged: &Logged<'_>, is_last: bool) -> Option<String> {
    let Logged {
        request, response, ..
    } = logged;
    if finds_nothing(request, response) {
        // Providers look for a name before they take it, and for each optional part of a bucket.
        let is_optional =
            aws::service(&request.host).is_some() && aws::subresource(request).is_some();
        return (logged.is_stale_read || (is_last && !is_optional))
            .then(|| "did not find an object that exists".to_owned());
    }
    if response.status >= 400 {
        let text = response.text();
        let code =
            pattern!(r#"(?:<Code>|"(?:__type|status)": ?"(?:[^"]*#)?)([A-Za-z._]{1,80})["<]"#)
                .captures(&text);
        let code = code
            .map(|code| format!(" {}", &code[1]))
            .unwrap_or_default();
        return Some(format!("failed with {}{code}", response.status));
    }
    let operation = response.json()?;
    let is_operation = call::polls_operation(request) || !call::is_read(request);
    match (operation["done"] == true, operation["status"] == "DONE") {
        (true, _) | (_, true) if is_operation && operation["error"].is_object() => {
            Some("gave an operation that ended in an error".to_owned())
        }
        (true, _) if is_operation && operation["response"].is_null() => {
            Some("gave a finished operation with no `response`".to_owned())
        }
        _ => None,
    }
}

/// A body that the log cut short would fail for a reason of its own.
fn is_whole(response: &Response) -> bool {
    let text = response.text();
    let root = pattern!(r"^(?:<\?[^>]*>\s*)?<([\w:]+)").captures(&text);
    response.is_success()
        && (response.json().is_some()
            || root.is_some_and(|root| text.ends_with(&format!("</{}>", &root[1]))))
}
