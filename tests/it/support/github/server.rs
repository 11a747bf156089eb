//! The stand-in's HTTP side, and the faults that it can put on.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http_body_util::{BodyExt as _, Full};
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::{Request, State, openapi, routes};

pub(super) const API: &str = "/api/v3";

#[derive(Clone, Debug)]
pub(crate) enum Fault {
    /// This status, and no effect.
    Refuse(u16),
    /// The request takes effect, then the answer is a 502.
    BadGatewayAfter,
    /// The request takes effect, then the connection closes.
    HangUpAfter,
    /// The request takes effect, and no answer comes.
    SilenceAfter,
    /// A secondary rate limit of this many seconds.
    RateLimit(u64),
    /// A 503 that names this many seconds.
    Unavailable(u64),
    /// Every installation token expires just before the request.
    ExpireAppTokens,
    /// A second run sends the same request just before.
    Race,
    Redirect(String),
}

pub(super) struct Answer {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: Vec<u8>,
}

impl Answer {
    pub(super) fn new(status: u16, body: &Value) -> Self {
        Self {
            status,
            headers: vec![("content-type", "application/json".into())],
            body: if status == 204 {
                Vec::new()
            } else {
                body.to_string().into()
            },
        }
    }

    pub(super) fn refusal(status: u16, message: &str) -> Self {
        Self::new(status, &json!({"message": message}))
    }

    pub(super) fn with(mut self, name: &'static str, value: String) -> Self {
        self.headers.push((name, value));
        self
    }
}

pub(super) fn serve(state: Arc<Mutex<State>>) -> (Runtime, String) {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()
        .unwrap();
    let listener = runtime
        .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
        .unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    runtime.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let state = Arc::clone(&state);
            let service =
                hyper::service::service_fn(move |request| respond(Arc::clone(&state), request));
            tokio::spawn(
                hyper::server::conn::http1::Builder::new()
                    .serve_connection(TokioIo::new(stream), service),
            );
        }
    });
    (runtime, url)
}

async fn respond(
    state: Arc<Mutex<State>>,
    request: http::Request<Incoming>,
) -> anyhow::Result<http::Response<Full<Bytes>>> {
    let (parts, body) = request.into_parts();
    let query = parts.uri.query().unwrap_or_default();
    let in_api = parts.uri.path().strip_prefix(API);
    let request = Request {
        method: parts.method.to_string(),
        path: in_api.unwrap_or(parts.uri.path()).to_owned(),
        query: url::form_urlencoded::parse(query.as_bytes())
            .into_owned()
            .collect(),
        token: parts.headers.get("authorization").map(|value| {
            let value = value.to_str().unwrap();
            value.trim_start_matches("Bearer ").to_owned()
        }),
        body: serde_json::from_slice(&body.collect().await?.to_bytes()).unwrap_or_default(),
    };
    let (answer, fault) = {
        let mut state = state.lock().unwrap();
        state.requests.push(request.clone());
        if in_api.is_some() {
            state.violations.extend(openapi::violations(&request));
        }
        let fault = take_fault(&mut state, &request);
        (answer(&mut state, &request, fault.clone()), fault)
    };
    match fault {
        Some(Fault::HangUpAfter) => anyhow::bail!("hanging up"),
        Some(Fault::SilenceAfter) => std::future::pending().await,
        _ => {}
    }
    let mut response = http::Response::builder().status(answer.status);
    for (name, value) in answer.headers {
        response = response.header(name, value);
    }
    Ok(response.body(Full::from(answer.body))?)
}

fn take_fault(state: &mut State, request: &Request) -> Option<Fault> {
    let line = format!("{} {}", request.method, request.path);
    let matches = |pattern: &str| regex::Regex::new(pattern).unwrap().is_match(&line);
    let position = state.faults.iter().position(|fault| matches(&fault.0))?;
    Some(state.faults.remove(position).1)
}

fn answer(state: &mut State, request: &Request, fault: Option<Fault>) -> Answer {
    match fault {
        Some(Fault::Refuse(status)) => return Answer::refusal(status, "Refused"),
        Some(Fault::RateLimit(seconds)) => {
            return Answer::refusal(403, "You have exceeded a secondary rate limit.")
                .with("retry-after", seconds.to_string());
        }
        Some(Fault::Unavailable(seconds)) => {
            return Answer::refusal(503, "Unavailable").with("retry-after", seconds.to_string());
        }
        Some(Fault::Redirect(to)) => return Answer::refusal(307, "Moved").with("location", to),
        Some(Fault::BadGatewayAfter) => {
            routes::route(state, request);
            return Answer::refusal(502, "Server Error");
        }
        Some(Fault::ExpireAppTokens) => state.app_tokens.clear(),
        Some(Fault::Race) => drop(routes::route(state, request)),
        Some(Fault::HangUpAfter | Fault::SilenceAfter) | None => {}
    }
    match state.downloads.get(&request.path) {
        Some(body) => Answer {
            status: 200,
            headers: Vec::new(),
            body: body.clone(),
        },
        None => routes::route(state, request),
    }
}
