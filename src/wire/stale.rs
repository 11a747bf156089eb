//! Follows objects from their creation, so that one read of each can miss it.

use std::collections::{HashMap, HashSet};

use http::Method;
use regex::Regex;

use super::message::{Request, Response, set_header};
use super::{aws, call, fields};
use crate::text::pattern;

const MOST_NAMES: usize = 50_000;
const LONGEST_NAME: usize = 256;

#[derive(Default)]
pub(crate) struct NewObjects {
    /// Each family of calls with the names that were created in it.
    created: HashSet<(String, String)>,
    /// By object: how often it has been read, or `None` once its step has ended.
    reads: HashMap<String, Option<u32>>,
}

pub(crate) struct Read {
    /// Counted from 1.
    pub(crate) number: u32,
    /// What the request calls the object.
    pub(crate) name: String,
}

impl NewObjects {
    /// Notes an exchange. Returns which read it is, if it is a successful read of a new object.
    pub(crate) fn observe(&mut self, request: &Request, response: &Response) -> Option<Read> {
        if !response.is_success() || self.created.len() + self.reads.len() > MOST_NAMES {
            return None;
        }
        if !call::is_read(request) {
            self.note_write(request, response);
            return None;
        }
        let name = self.name_in(request)?;
        let key = format!("{} {name}", call::kind(request));
        let number = self.reads.entry(key).or_insert(Some(0)).as_mut()?;
        *number += 1;
        Some(Read {
            number: *number,
            name,
        })
    }

    /// The new object that a read asks for.
    pub(crate) fn name_in(&self, request: &Request) -> Option<String> {
        let family = family(request);
        let mut names = asked_for(request).into_iter();
        names.find(|name| {
            !call::polls_operation(request)
                && self.created.contains(&(family.clone(), name.clone()))
        })
    }

    /// Ends a step: by the next, every object can be seen.
    pub(crate) fn settle(&mut self) {
        self.created.clear();
        self.reads.values_mut().for_each(|count| *count = None);
    }

    fn note_write(&mut self, request: &Request, response: &Response) {
        let family = family(request);
        let procedure = call::procedure(request);
        let verb = procedure.as_deref().unwrap_or(request.method.as_str());
        if pattern!(r"^(?:DELETE$|Delete|Terminate|Release|Deregister)").is_match(verb) {
            for name in asked_for(request) {
                self.created.remove(&(family.clone(), name));
            }
        } else if pattern!(r"^(?:POST$|PUT$|Create|Run|Put|Register|Allocate|Request|Import)")
            .is_match(verb)
        {
            let mut fields = fields::of_request(request);
            fields.extend(fields::of_body(&response.body));
            let mut names = identities(&fields);
            // A path that ends in a plural is the collection, and not the object.
            if request.method != Method::POST || !request.path().ends_with('s') {
                names.extend(asked_for(request));
            }
            names.retain(|name| name.len() <= LONGEST_NAME);
            self.created
                .extend(names.into_iter().map(|name| (family.clone(), name)));
        }
    }
}

/// Equal for the calls that create, read and delete one kind of object.
fn family(request: &Request) -> String {
    let service = aws::service(&request.host);
    match (call::procedure(request), service) {
        (Some(action), Some(service)) => {
            let noun = pattern!(r"^[A-Z][a-z]+(.*?)(?:Attributes|Value)?$").replace(&action, "$1");
            format!(
                "{service} {}",
                pattern!(r"(?:ies|y|es|e|s)+$").replace(&noun, "")
            )
        }
        (_, Some(service)) if service == "s3" => {
            format!("s3 {}", aws::subresource(request).unwrap_or_default())
        }
        _ => request.host.clone(),
    }
}

fn asked_for(request: &Request) -> Vec<String> {
    if call::procedure(request).is_some() {
        return identities(&fields::of_request(request));
    }
    let bucket = pattern!(r"^(.+)\.s3[.-]")
        .captures(&request.host)
        .map(|found| found[1].to_owned());
    request.segments().pop().or(bucket).into_iter().collect()
}

/// Leaves out the names of what the object belongs to or is described by.
fn identities(fields: &[fields::Field]) -> Vec<String> {
    let borrowed = pattern!(r"(?i)project_?id$|owner|tags?\.|labels\.|filter|(?:.+\.){3}");
    let own = fields
        .iter()
        .filter(|field| field.is_identity() && !borrowed.is_match(&field.path));
    own.map(|field| fields::tail(&field.value).to_owned())
        .filter(|name| !name.is_empty())
        .collect()
}

/// A read of an object that does not exist, in place of one that does. The service's own answer to
/// it has the right status, code and shape, whatever the protocol.
pub(crate) struct Disguise {
    pub(crate) request: Request,
    real: String,
    made_up: String,
}

impl Disguise {
    pub(crate) fn new(original: &Request, name: &str) -> Self {
        // The part that no encoding alters, changed so that it is still a valid id of its kind.
        let real = pattern!(r"[A-Za-z0-9_.-]*$")
            .find(name)
            .map_or("", |found| found.as_str());
        let kept = if real.len() >= 12 {
            real.len() - 6
        } else {
            real.len()
        };
        let made_up = format!("{}0f1e2d", &real[..kept]);
        let mut request = original.clone();
        if call::procedure(original).is_some() && !original.body.is_empty() {
            request.body = swap_values(&original.text(), real, &made_up).into();
        } else if original.segments().is_empty() && aws::has_bucket_in_host(original) {
            request.host = original.host.replacen(real, &made_up, 1);
            set_header(&mut request.headers, "host", &request.host);
        } else if let Some((before, after)) = original.path().rsplit_once(real) {
            request.target = format!(
                "{before}{made_up}{after}{}",
                &original.target[original.path().len()..]
            );
        }
        Self {
            request,
            real: real.to_owned(),
            made_up,
        }
    }

    pub(crate) fn reveal(&self, mut response: Response) -> Response {
        if response.text().contains(&self.made_up) {
            response.body = response.text().replace(&self.made_up, &self.real).into();
            response.headers.remove("x-amz-crc32");
        }
        response
    }
}

/// Replaces the end of each value in a form or in JSON.
fn swap_values(body: &str, real: &str, made_up: &str) -> String {
    let value_end = format!(
        r#"([=/:"]|%[0-9A-F]{{2}}){}(&|$|"\s*[,}}\]])"#,
        regex::escape(real)
    );
    Regex::new(&value_end).map_or_else(
        |_| body.to_owned(),
        |value_end| {
            value_end
                .replace_all(body, format!("${{1}}{made_up}${{2}}"))
                .into_owned()
        },
    )
}
