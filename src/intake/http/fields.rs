//! HTTP as `key=value` fields, as the second aws SDK and the new plugin SDK log it.

use std::collections::BTreeMap;

use super::{Response, Traffic, append, keep_header};
use crate::failure::printed::{Line, Place};
use crate::model::Exchange;
use crate::text::ascii_pattern;

fn openings() -> &'static regex::Regex {
    ascii_pattern!(
        r"(?:HTTP Request Sent|HTTP Response Received|Sending HTTP Request|Received HTTP Response):"
    )
}

/// Reads the entry that starts at the first line, and returns its length.
pub(super) fn read(lines: &[Line], traffic: &mut Traffic) -> Option<usize> {
    let opening = openings().find(lines[0].text)?;
    let mut fields = Fields::default();
    let (mut open_key, mut length) = fields.add_first(&lines[0].text[opening.end()..], &lines[1..]);
    for line in lines[length..]
        .iter()
        .take_while(|line| matches!(line.place, Place::Prose | Place::Verbatim))
    {
        let text = line.text.trim_start();
        if let (Some(part), Some(key)) = (text.strip_prefix('|'), open_key) {
            append(
                fields.0.entry(key).or_default(),
                part.strip_prefix(' ').unwrap_or(part),
            );
        } else if ascii_pattern!(r"^@?[\w.-]+=").is_match(text)
            || (text.is_empty() && !line.text.is_empty())
        {
            open_key = fields.add(text);
        } else {
            break;
        }
        length += 1;
    }
    if opening.as_str().contains("Request") {
        traffic.request(fields.tie(), fields.request());
    } else if let Ok(status) = fields
        .first(&["http.status_code", "tf_http_res_status_code"])
        .parse()
    {
        let body = fields
            .first(&["http.response.body", "tf_http_res_body"])
            .to_owned();
        traffic.respond(
            &fields.tie(),
            None,
            Response {
                status,
                headers: fields.headers("http.response.header."),
                body,
            },
        );
    }
    Some(length)
}

#[derive(Default)]
struct Fields<'a>(BTreeMap<&'a str, String>);

impl<'a> Fields<'a> {
    /// Some releases quote a body of many lines and escape nothing in it. Returns the last key, and the lines read.
    fn add_first(&mut self, text: &'a str, following: &[Line<'a>]) -> (Option<&'a str>, usize) {
        let entry = following.iter().take_while(|line| {
            matches!(line.place, Place::Prose | Place::Verbatim) && !openings().is_match(line.text)
        });
        let unclosed = ascii_pattern!(r#"(http\.\w+\.body|tf_http_\w+_body)="(.*)$"#)
            .captures(text)
            .filter(|found| !found[2].contains("\" ") && !found[2].ends_with('"'));
        let closing = || {
            entry
                .clone()
                .position(|line| ascii_pattern!(r#"^\s*"(?: @?[\w.]+=|\s*$)"#).is_match(line.text))
        };
        let Some((key, first, end)) =
            unclosed.and_then(|found| Some((found.get(1)?, found.get(2)?, closing()?)))
        else {
            return (self.add(text), 1);
        };
        self.add(&text[..key.start()]);
        let body = self.0.entry(key.as_str()).or_default();
        append(body, first.as_str());
        following[..end]
            .iter()
            .for_each(|line| append(body, line.text));
        (self.add(following[end].text), end + 2)
    }

    /// Returns the last key, whose value may follow on lines of its own.
    fn add(&mut self, text: &'a str) -> Option<&'a str> {
        let mut last = None;
        for field in ascii_pattern!(r#"[\w.@-]+=(?:"(?:[^"\\]|\\.)*"|\S*)"#)
            .find_iter(text)
            .take(200)
        {
            let (key, value) = field.as_str().split_once('=')?;
            let unquoted = value
                .starts_with('"')
                .then(|| serde_json::from_str(value).ok())
                .flatten();
            self.0.insert(
                key,
                unquoted.unwrap_or_else(|| value.trim_matches('"').to_owned()),
            );
            last = Some(key);
        }
        last
    }

    fn first(&self, keys: &[&str]) -> &str {
        keys.iter()
            .find_map(|key| self.0.get(*key))
            .map_or("", String::as_str)
    }

    fn tie(&self) -> String {
        format!(
            "{} {}",
            self.first(&["tf_http_trans_id", "tf_req_id"]),
            self.first(&["rpc.method", "aws.operation"])
        )
    }

    fn request(&self) -> Exchange {
        Exchange {
            method: self
                .first(&["http.method", "tf_http_req_method"])
                .to_owned(),
            host: self.first(&["Host", "net.peer.name"]).to_owned(),
            path: self.first(&["http.url", "tf_http_req_uri"]).to_owned(),
            request_headers: self.headers("http.request.header."),
            request_body: self
                .first(&["http.request.body", "tf_http_req_body"])
                .to_owned(),
            ..Exchange::default()
        }
    }

    /// The aws SDK gives headers a prefix; the plugin SDK logs them under their own capitalised names.
    fn headers(&self, prefix: &str) -> BTreeMap<String, String> {
        let mut headers = BTreeMap::new();
        for (key, value) in &self.0 {
            if let Some(name) = key
                .strip_prefix(prefix)
                .or_else(|| key.starts_with(char::is_uppercase).then_some(key))
            {
                keep_header(&mut headers, &name.replace('_', "-"), value);
            }
        }
        headers
    }
}
