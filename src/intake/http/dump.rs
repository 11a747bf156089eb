//! Raw HTTP, as google, azurerm, the first aws SDK and the old plugin SDK log it.

use std::collections::BTreeMap;

use super::{Response, Traffic, append, entry, keep_header};
use crate::failure::printed::{Line, Place};
use crate::model::Exchange;
use crate::text::ascii_pattern;

#[derive(Default)]
pub(super) struct Reader {
    /// From the line that announced a dump.
    announced: Option<Announcement>,
    open: Option<Dump>,
    /// The last response lacks its body, which the first aws SDK logs as an entry of its own.
    body_due: bool,
}

#[derive(Default)]
struct Announcement {
    tie: String,
    url: Option<String>,
}

enum Start {
    Request { method: String, path: String },
    Response(u16),
    LateBody,
}

struct Dump {
    start: Start,
    announcement: Announcement,
    /// Whether each of its lines has the log's prefix, and whose.
    logged: bool,
    provider: Option<String>,
    host: String,
    headers: BTreeMap<String, String>,
    chunked: bool,
    body: Option<String>,
}

impl Reader {
    /// Whether the line is part of a dump.
    pub(super) fn add(&mut self, line: &Line, traffic: &mut Traffic) -> bool {
        let entry = entry(line);
        let logged = line.place == Place::Log;
        if let Some(dump) = &mut self.open {
            let own_line =
                logged == dump.logged && (!logged || entry.provider == dump.provider.as_deref());
            let new_entry = ascii_pattern!(
                r"^(?:\d{4}/\d\d/\d\d [\d:]+ )?\[(?:TRACE|DEBUG|INFO|WARN|ERROR)\]|^\W*Error: |^╷"
            )
            .is_match(entry.message);
            let ruled_off = entry.message.starts_with("----------");
            let late_tail = matches!(dump.start, Start::LateBody)
                && !logged
                && entry.message.trim_start().starts_with(['<', '{', '}', '"']);
            if line.place == Place::Boundary
                || new_entry
                || ruled_off
                || (logged && !dump.logged)
                || dump.is_left_behind(line)
            {
                self.finish(traffic);
                if ruled_off {
                    return true;
                }
            } else {
                if own_line || late_tail {
                    dump.add(entry.message);
                }
                return own_line || late_tail;
            }
        }
        self.begin(entry.message, logged, entry.provider)
    }

    fn begin(&mut self, message: &str, logged: bool, provider: Option<&str>) -> bool {
        if !ascii_pattern!(r"HTTP/|Request|Response|---\[|\[aws-sdk-go\]").is_match(message) {
            return false;
        }
        let announcing = ascii_pattern!(
            r"(?:Request|Response) (\S+/\w+) Details:|(\w+) API (?:Request|Response) Details:|(AzureRM|Azure Backend|AzureAD) (?:Request|Response for (\S+)):|\[DEBUG\] (?:Request|Response) Details:"
        );
        if let Some(found) = announcing.captures(message) {
            let tie = found
                .iter()
                .skip(1)
                .flatten()
                .next()
                .map(|tie| tie.as_str().to_owned())
                .unwrap_or_default();
            self.announced = Some(Announcement {
                tie,
                url: found.get(4).map(|url| url.as_str().to_owned()),
            });
            return true;
        }
        if message.trim_start().starts_with("---[ RE") {
            self.announced.get_or_insert_default();
            return true;
        }
        let late = message
            .split_once("[aws-sdk-go] ")
            .map(|(_, body)| body)
            .filter(|body| !body.starts_with("DEBUG") && self.body_due);
        let Some(start) = late
            .map(|_| Start::LateBody)
            .or_else(|| start_line(message).filter(|_| logged || self.announced.is_some()))
        else {
            return false;
        };
        self.open = Some(Dump {
            start,
            announcement: self.announced.take().unwrap_or_default(),
            logged,
            provider: provider.map(str::to_owned),
            host: String::new(),
            headers: BTreeMap::new(),
            chunked: false,
            body: late.map(|body| format!("{body}\n")),
        });
        true
    }

    pub(super) fn finish(&mut self, traffic: &mut Traffic) {
        let Some(Dump {
            start,
            announcement,
            host,
            headers,
            body,
            ..
        }) = self.open.take()
        else {
            return;
        };
        let body = body.unwrap_or_default();
        match start {
            // The state's own traffic is not a provider's.
            _ if announcement.tie == "Azure Backend" => {}
            Start::Request { method, path } => {
                traffic.request(
                    announcement.tie,
                    Exchange {
                        method,
                        host,
                        path,
                        request_headers: headers,
                        request_body: body,
                        ..Exchange::default()
                    },
                );
            }
            Start::Response(status) => {
                let empty = body.trim().is_empty();
                self.body_due = traffic.respond(
                    &announcement.tie,
                    announcement.url.as_deref(),
                    Response {
                        status,
                        headers,
                        body,
                    },
                ) && empty;
            }
            Start::LateBody => {
                self.body_due = false;
                if let Some(last) = traffic.answered.back_mut() {
                    last.response_body = body;
                }
            }
        }
    }
}

fn start_line(message: &str) -> Option<Start> {
    let found = ascii_pattern!(
        r"^\s*(?:(GET|HEAD|POST|PUT|PATCH|DELETE) (\S+) HTTP/[\d.]+|HTTP/[\d.]+ (\d{3})\b)"
    )
    .captures(message)?;
    Some(match found.get(3) {
        Some(status) => Start::Response(status.as_str().parse().ok()?),
        None => Start::Request {
            method: found[1].to_owned(),
            path: found[2].to_owned(),
        },
    })
}

impl Dump {
    /// Not every log rules a dump off. With no prefix to tell by, words after a blank line are no longer its body.
    fn is_left_behind(&self, line: &Line) -> bool {
        let paused = self
            .body
            .as_ref()
            .is_some_and(|body| body.ends_with("\n\n"));
        !self.logged && paused && ascii_pattern!(r"^\s*[A-Za-z]\S* ").is_match(line.text)
    }

    fn add(&mut self, message: &str) {
        let header = message.split_once(':').filter(|(name, _)| {
            name.trim()
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        });
        match (&mut self.body, header) {
            (None, Some((name, value))) => {
                let name = name.trim();
                self.chunked |= name.eq_ignore_ascii_case("transfer-encoding");
                if name.eq_ignore_ascii_case("host") {
                    value.trim().clone_into(&mut self.host);
                }
                keep_header(&mut self.headers, name, value);
            }
            (body, _) => {
                let chunk_size =
                    self.chunked && ascii_pattern!(r"^[0-9a-f]{1,6}\s*$").is_match(message);
                append(
                    body.get_or_insert_default(),
                    if chunk_size { "" } else { message },
                );
            }
        }
    }
}
