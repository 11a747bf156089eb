//! HTTP exchanges in a pasted debug log.

mod dump;
mod fields;

use std::collections::{BTreeMap, VecDeque};

use super::document::{Document, Role};
use crate::failure::printed::{Line, LogEntry, Place};
use crate::model::Exchange;
use crate::text::{ascii_pattern, redact};

/// The failure is at the end of a log, so the last are kept.
const MOST_EXCHANGES: usize = 1_000;
const MOST_UNANSWERED: usize = 64;
const LONGEST_BODY: usize = 1 << 20;

pub(super) fn read(document: &mut Document) -> Vec<Exchange> {
    let mut traffic = Traffic::default();
    let mut dumps = dump::Reader::default();
    let mut at = 0;
    while at < document.lines.len() {
        let rest = &document.lines[at..];
        let length = fields::read(rest, &mut traffic)
            .unwrap_or_else(|| usize::from(dumps.add(&rest[0], &mut traffic)));
        for line in &mut document.lines[at..at + length] {
            line.place = Place::Log;
        }
        document.claim(at..at + length, Role::Log);
        at += length.max(1);
    }
    dumps.finish(&mut traffic);
    traffic.answered.into_iter().map(cleaned).collect()
}

/// What a line says, and the provider that logged it.
fn entry<'a>(line: &Line<'a>) -> LogEntry<'a> {
    let logged = (line.place == Place::Log)
        .then(|| LogEntry::of(line.text))
        .flatten();
    let entry = logged.unwrap_or(LogEntry {
        provider: None,
        message: line.text,
    });
    LogEntry {
        message: entry
            .message
            .rsplit_once(": timestamp=")
            .map_or(entry.message, |(message, _)| message),
        ..entry
    }
}

#[derive(Default)]
struct Response {
    status: u16,
    headers: BTreeMap<String, String>,
    body: String,
}

#[derive(Default)]
struct Traffic {
    /// Each with whatever the log offers to tie it to its response.
    unanswered: VecDeque<(String, Exchange)>,
    answered: VecDeque<Exchange>,
}

impl Traffic {
    fn request(&mut self, tie: String, mut request: Exchange) {
        if let Some((_, rest)) = request
            .path
            .split_once("://")
            .filter(|_| request.path.starts_with("http"))
        {
            let (host, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
            (request.host, request.path) = (
                host.to_owned(),
                format!("/{}", path.trim_start_matches('/')),
            );
        }
        if self.unanswered.len() == MOST_UNANSWERED {
            self.unanswered.pop_front();
        }
        self.unanswered.push_back((tie, request));
    }

    /// Of several requests in flight, takes the one whose object the response names, or else the oldest.
    fn respond(&mut self, tie: &str, url: Option<&str>, response: Response) -> bool {
        let candidates = || {
            self.unanswered
                .iter()
                .enumerate()
                .filter(|(_, (other, _))| other == tie)
        };
        let opening = &response.body[..response.body.floor_char_boundary(2_000)];
        let named = |request: &Exchange| match url {
            Some(url) => url.ends_with(&request.path),
            None => request
                .path
                .split('?')
                .next()
                .and_then(|path| path.rsplit('/').next())
                .is_some_and(|name| name.len() > 2 && opening.contains(name)),
        };
        let chosen = candidates()
            .find(|(_, (_, request))| named(request))
            .or_else(|| candidates().next().filter(|_| url.is_none()));
        let Some((_, request)) = chosen
            .map(|(index, _)| index)
            .and_then(|index| self.unanswered.remove(index))
        else {
            return false;
        };
        if self.answered.len() == MOST_EXCHANGES {
            self.answered.pop_front();
        }
        self.answered.push_back(Exchange {
            status: response.status,
            response_headers: response.headers,
            response_body: response.body,
            ..request
        });
        true
    }
}

/// Drops credentials, and whatever describes the bytes on the wire and not the logged text.
fn keep_header(headers: &mut BTreeMap<String, String>, name: &str, value: &str) {
    let name = name.to_ascii_lowercase();
    let unwanted = ascii_pattern!(
        r"auth|cookie|token|key|secret|signature|session|password|^(?:host|connection|content-length|x-amz-crc32|(?:content|transfer|accept)-encoding)$"
    );
    if !unwanted.is_match(&name) && headers.len() < 64 {
        headers.insert(name, value.trim().to_owned());
    }
}

fn append(body: &mut String, line: &str) {
    if body.len() < LONGEST_BODY {
        body.extend([line, "\n"]);
    }
}

fn cleaned(exchange: Exchange) -> Exchange {
    Exchange {
        request_body: redact(exchange.request_body.trim()),
        response_body: redact(exchange.response_body.trim()),
        ..exchange
    }
}
