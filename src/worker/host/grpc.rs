//! As much of gRPC and protocol buffers as passing calls along needs.

use std::convert::Infallible;

use anyhow::{Result, ensure};
use bytes::{BufMut as _, Bytes, BytesMut};
use futures_util::stream;
use http::header::{CONTENT_TYPE, TE};
use http::{HeaderMap, HeaderValue, Request, Response};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt as _, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};

const STATUS: &str = "grpc-status";
const MESSAGE: &str = "grpc-message";
/// A flag and a length come before each message.
const PREFIX: usize = 5;

#[derive(Clone, Copy)]
pub(super) enum Status {
    Ok = 0,
    Unimplemented = 12,
    Unavailable = 14,
}

/// The whole of a reply.
#[derive(Clone, Debug)]
pub(super) struct Reply {
    /// Each message with its prefix.
    body: Bytes,
    trailers: HeaderMap,
}

impl Reply {
    pub(super) fn of(message: &[u8]) -> Self {
        Self {
            body: framed(message),
            ..Self::refusal(Status::Ok, "")
        }
    }

    pub(super) fn refusal(status: Status, text: &'static str) -> Self {
        let mut trailers = HeaderMap::new();
        trailers.insert(STATUS, HeaderValue::from(status as u16));
        trailers.insert(MESSAGE, HeaderValue::from_static(text));
        Self {
            body: Bytes::new(),
            trailers,
        }
    }

    pub(super) async fn read(response: Response<Incoming>) -> Result<Self> {
        let (head, body) = response.into_parts();
        let body = body.collect().await?;
        // A reply with no message has its status in its head.
        let mut trailers = body.trailers().cloned().unwrap_or(head.headers);
        trailers.remove(CONTENT_TYPE);
        ensure!(trailers.contains_key(STATUS), "a reply was cut short");
        Ok(Self {
            body: body.to_bytes(),
            trailers,
        })
    }

    pub(super) fn has(&self, status: Status) -> bool {
        self.trailers.get(STATUS) == Some(&HeaderValue::from(status as u16))
    }

    pub(super) fn message(&self) -> Result<Bytes> {
        ensure!(self.has(Status::Ok), "a call failed: {:?}", self.trailers);
        unframed(&self.body)
    }

    pub(super) fn into_response(self) -> Response<BoxBody<Bytes, Infallible>> {
        let data = (!self.body.is_empty()).then(|| Frame::data(self.body));
        let frames = data.into_iter().chain([Frame::trailers(self.trailers)]);
        let mut response = Response::new(StreamBody::new(stream::iter(frames.map(Ok))).boxed());
        let grpc = HeaderValue::from_static("application/grpc");
        response.headers_mut().insert(CONTENT_TYPE, grpc);
        response
    }
}

pub(super) fn framed(message: &[u8]) -> Bytes {
    let mut body = BytesMut::with_capacity(PREFIX + message.len());
    body.put_u8(0);
    body.put_u32(message.len() as u32);
    body.put_slice(message);
    body.freeze()
}

pub(super) fn unframed(body: &Bytes) -> Result<Bytes> {
    ensure!(
        body.len() >= PREFIX && body[0] == 0,
        "a message is absent or compressed"
    );
    Ok(body.slice(PREFIX..))
}

pub(super) fn request(path: &str, body: Bytes) -> Result<Request<Full<Bytes>>> {
    Ok(Request::post(format!("http://localhost{path}"))
        .header(CONTENT_TYPE, "application/grpc")
        .header(TE, "trailers")
        .body(Full::new(body))?)
}

#[derive(Clone)]
pub(super) struct Field {
    pub(super) number: u32,
    /// The bytes of a string or a message, or the encoding of a number.
    pub(super) value: Bytes,
    /// The field as it was encoded, so that it can be passed on untouched.
    pub(super) whole: Bytes,
}

/// Splits a message without knowing its fields, so that those of later protocols survive.
pub(super) fn fields(message: &Bytes) -> Result<Vec<Field>> {
    let mut rest = &message[..];
    let mut found = Vec::new();
    while !rest.is_empty() {
        let start = message.len() - rest.len();
        let (number, kind) = decode_key(&mut rest)?;
        let mut value = rest;
        skip_field(kind, number, &mut rest, DecodeContext::default())?;
        if kind == WireType::LengthDelimited {
            decode_varint(&mut value)?;
        }
        let end = message.len() - rest.len();
        found.push(Field {
            number,
            value: message.slice(message.len() - value.len()..end),
            whole: message.slice(start..end),
        });
    }
    Ok(found)
}
