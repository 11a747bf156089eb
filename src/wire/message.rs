//! Whole HTTP requests and responses, in memory.

use std::borrow::Cow;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, HeaderName};
use http::{HeaderMap, HeaderValue, Method};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::model::Exchange;

#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    pub(crate) method: Method,
    /// Lower-case, without the port.
    pub(crate) host: String,
    /// The path and the query, as sent.
    pub(crate) target: String,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Response {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
}

/// `Example.com:443` gives `example.com` and 443.
pub(crate) fn split_authority(authority: &str) -> (String, Option<u16>) {
    let (host, port) = authority
        .rsplit_once(':')
        .and_then(|(host, port)| Some((host, Some(port.parse().ok()?))))
        .unwrap_or((authority, None));
    let host = host.trim_matches(['[', ']', '.']).to_ascii_lowercase();
    (host, port)
}

/// Leaves out a header that HTTP cannot carry.
pub(crate) fn set_header(headers: &mut HeaderMap, name: &str, value: &str) {
    if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
        let _ = headers.try_insert(name, value);
    }
}

fn header_map<'a>(pairs: impl IntoIterator<Item = (&'a String, &'a String)>) -> HeaderMap {
    let mut headers = HeaderMap::new();
    for (name, value) in pairs {
        set_header(&mut headers, name, value);
    }
    headers
}

impl Request {
    pub(crate) fn new(method: Method, host: &str, target: &str, body: impl Into<Bytes>) -> Self {
        Self {
            method,
            host: split_authority(host).0,
            target: target.to_owned(),
            headers: HeaderMap::new(),
            body: body.into(),
        }
    }

    pub(crate) fn logged(exchange: &Exchange) -> Self {
        let method = exchange.method.to_ascii_uppercase().parse();
        Self {
            headers: header_map(&exchange.request_headers),
            ..Self::new(
                method.unwrap_or_default(),
                &exchange.host,
                &exchange.path,
                exchange.request_body.trim().to_owned(),
            )
        }
    }

    pub(crate) fn path(&self) -> &str {
        self.target.split('?').next().unwrap_or_default()
    }

    /// Decoded, and never empty strings.
    pub(crate) fn segments(&self) -> Vec<String> {
        self.path()
            .split('/')
            .filter(|segment| !segment.is_empty())
            .map(|segment| percent_decode_str(segment).decode_utf8_lossy().into_owned())
            .collect()
    }

    pub(crate) fn query(&self) -> impl Iterator<Item = (Cow<'_, str>, Cow<'_, str>)> {
        let query = self.target.split_once('?').map_or("", |(_, query)| query);
        url::form_urlencoded::parse(query.as_bytes())
    }

    pub(crate) fn parameter(&self, name: &str) -> Option<String> {
        self.query()
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.into_owned())
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub(crate) fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }
}

impl Response {
    pub(crate) fn new(status: u16, content_type: &'static str, body: impl Into<Bytes>) -> Self {
        Self {
            status,
            headers: HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static(content_type))]),
            body: body.into(),
        }
    }

    pub(crate) fn of_json(status: u16, value: &Value) -> Self {
        Self::new(status, "application/json", value.to_string())
    }

    pub(crate) fn logged(exchange: &Exchange) -> Self {
        Self {
            status: exchange.status,
            headers: header_map(&exchange.response_headers),
            body: exchange.response_body.trim().to_owned().into(),
        }
    }

    pub(crate) fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub(crate) fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }

    pub(crate) fn json(&self) -> Option<Value> {
        serde_json::from_slice(&self.body).ok()
    }
}
