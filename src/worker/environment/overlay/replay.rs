//! Gives logged responses to the requests that resemble the logged ones.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use itertools::Itertools;
use regex::{Captures, Regex};

use crate::model::Exchange;
use crate::system::lock;
use crate::text::pattern;
use crate::wire::call::{finds_nothing, is_transient};
use crate::wire::fields::Field;
use crate::wire::message::{Request, Response};
use crate::wire::{aws, call, fields, google};
use crate::worker::environment::journal::fingerprint;

const MOST_REMEMBERED: usize = 50_000;
const MOST_RENAMED: usize = 100;

pub(in crate::worker::environment) struct Replay {
    logged: Vec<Logged>,
    /// The requests that have had a response which is given only once.
    served: Mutex<HashSet<u64>>,
}

struct Logged {
    request: Request,
    response: Response,
    api: String,
    kind: String,
    manner: Manner,
}

#[derive(Clone, Copy, PartialEq)]
enum Manner {
    /// Once, for an object that exists.
    Missed,
    /// Once, in place of the call.
    Busy,
    /// In place of the call, whenever it says all that the logged one said.
    Rejected,
    /// After the call has had its effect.
    Answered,
}

impl Replay {
    pub(in crate::worker::environment) fn new(exchanges: &[Exchange]) -> Self {
        Self {
            logged: exchanges.iter().map(Logged::new).collect(),
            served: Mutex::default(),
        }
    }

    pub(in crate::worker::environment) fn knows(&self, host: &str) -> bool {
        self.logged.iter().any(|logged| logged.request.host == host)
    }

    /// If so, this API's operations must not finish at once, or nobody would poll them.
    pub(in crate::worker::environment) fn polls_operations(&self, request: &Request) -> bool {
        self.logged
            .iter()
            .any(|logged| call::polls_operation(&logged.request) && logged.api == api(request))
    }

    /// A logged error that keeps the request from the service.
    pub(in crate::worker::environment) fn rejection(&self, request: &Request) -> Option<Response> {
        let logged = self.matching(request).find(|logged| match logged.manner {
            Manner::Busy => self.is_first(request),
            Manner::Rejected => logged.is_covered_by(request),
            Manner::Missed | Manner::Answered => false,
        })?;
        Some(logged.rewritten(request, None))
    }

    /// A logged response to give in place of the service's own, if it had one.
    pub(in crate::worker::environment) fn instead_of(
        &self,
        request: &Request,
        own: Option<&Response>,
    ) -> Option<Response> {
        let logged = self.matching(request).find(|logged| match logged.manner {
            Manner::Missed => own.is_some_and(Response::is_success) && self.is_first(request),
            Manner::Answered => own.is_none_or(Response::is_success),
            Manner::Busy | Manner::Rejected => false,
        })?;
        Some(logged.rewritten(request, own))
    }

    fn matching(&self, request: &Request) -> impl Iterator<Item = &Logged> {
        let wanted = (!self.logged.is_empty()).then(|| (api(request), call::kind(request)));
        self.logged.iter().filter(move |logged| {
            wanted
                .as_ref()
                .is_some_and(|(api, kind)| logged.api == *api && logged.kind == *kind)
        })
    }

    fn is_first(&self, request: &Request) -> bool {
        let mut served = lock(&self.served);
        served.len() < MOST_REMEMBERED && served.insert(fingerprint(request, &Response::default()))
    }
}

/// Empty for a server, whose address in the sandbox is not the reporter's.
fn api(request: &Request) -> String {
    aws::service(&request.host)
        .or_else(|| google::service(request))
        .unwrap_or_default()
}

impl Logged {
    fn new(exchange: &Exchange) -> Self {
        let (request, mut response) = (Request::logged(exchange), Response::logged(exchange));
        // These describe bytes that the log decoded, and that are about to change.
        for name in [
            "content-encoding",
            "content-length",
            "content-md5",
            "x-amz-crc32",
        ] {
            response.headers.remove(name);
        }
        if response.json().is_some() && !response.headers.contains_key("content-type") {
            response
                .headers
                .extend(Response::new(200, "application/json", "").headers);
        }
        let manner = match response.status {
            _ if finds_nothing(&request, &response) => Manner::Missed,
            _ if is_transient(&response) => Manner::Busy,
            // Nomad and Vault reject with a 500; a cloud means "try again".
            500 if !api(&request).is_empty() => Manner::Busy,
            400.. => Manner::Rejected,
            _ => Manner::Answered,
        };
        Self {
            api: api(&request),
            kind: call::kind(&request),
            request,
            response,
            manner,
        }
    }

    /// The API may have objected to any field of the logged request. A release that does not send
    /// one of them must not get the error, or a regression would pass for the API's doing.
    fn is_covered_by(&self, request: &Request) -> bool {
        let sent: HashSet<_> = fields::of_request(request)
            .into_iter()
            .map(|field| field.path)
            .collect();
        let incidental = pattern!(
            r"(?i)(?:^|\.)(?:tags?|labels|annotations|tagspecifications?)\b|token$|^(?:alt|prettyPrint|x-id)$"
        );
        matches!(self.response.status, 401 | 403)
            || (fields::of_request(&self.request).iter())
                .all(|field| sent.contains(&field.path) || incidental.is_match(&field.path))
    }

    /// The logged response, with this run's names and ids in place of the reporter's.
    fn rewritten(&self, request: &Request, own: Option<&Response>) -> Response {
        let segments = self
            .request
            .segments()
            .into_iter()
            .rev()
            .zip(request.segments().into_iter().rev());
        let mut pairs: Vec<_> = segments
            .filter(|(logged, _)| !call::is_version(logged))
            .collect();
        pairs.extend(same_fields(
            &fields::of_request(&self.request),
            &fields::of_request(request),
        ));
        if let Some(own) = own {
            pairs.extend(same_fields(
                &fields::of_body(&self.response.body),
                &fields::of_body(&own.body),
            ));
        }
        Response {
            body: renamed(&self.response.text(), pairs).into(),
            ..self.response.clone()
        }
    }
}

/// The logged and the live value of each identity that occurs once in both.
fn same_fields(logged: &[Field], live: &[Field]) -> Vec<(String, String)> {
    let identities = |fields: &[Field]| {
        let named = fields.iter().filter(|field| field.is_identity());
        named
            .map(|field| (field.path.clone(), field.value.clone()))
            .into_group_map()
    };
    let live = identities(live);
    let pairs = identities(logged)
        .into_iter()
        .sorted()
        .filter_map(
            |(path, values)| match (values.as_slice(), live.get(&path)?.as_slice()) {
                ([logged], [live]) => Some((logged.clone(), live.clone())),
                _ => None,
            },
        );
    pairs.collect()
}

/// Replaces whole names in one pass, the longest first, and leaves keys and tags alone.
fn renamed(text: &str, pairs: Vec<(String, String)>) -> String {
    let is_plain =
        |name: &str| name.len() <= 512 && pattern!(r#"^\w(?:[^"\\<>&\s]*\w)?$"#).is_match(name);
    let usable = pairs
        .into_iter()
        .filter(|(logged, live)| logged != live && is_plain(logged) && is_plain(live));
    let names: HashMap<_, _> = usable
        .unique_by(|(logged, _)| logged.clone())
        .take(MOST_RENAMED)
        .collect();
    let longest_first = names
        .keys()
        .sorted_by_key(|name| std::cmp::Reverse(name.len()));
    let compound = longest_first.filter(|name| !pattern!(r"^[\w-]+$").is_match(name));
    let alternatives = compound
        .map(|name| format!(r"{}\b|", regex::escape(name)))
        .join("");
    let Ok(search) = Regex::new(&format!(r#""[\w@]+"\s*:|</?[\w:]+|{alternatives}[\w-]+"#)) else {
        return text.to_owned();
    };
    let swap = |found: &Captures<'_>| {
        names
            .get(&found[0])
            .map_or(&found[0], String::as_str)
            .to_owned()
    };
    search.replace_all(text, swap).into_owned()
}
