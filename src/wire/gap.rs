//! Calls that nothing here can answer. They fail at once, and are marked as ours.

use serde_json::json;

use super::aws;
use super::message::{Request, Response};

/// One word, so that no wrapping of an error's text can split it.
const MARK: &str = "TfsleuthGap";

/// Why a call has no answer.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Gap(pub(crate) String);

impl Gap {
    pub(crate) fn of_host(host: &str) -> Self {
        Self(format!("nothing in the sandbox stands in for {host}"))
    }
}

pub(crate) type Answer = Result<Response, Gap>;

/// Whether an error's text comes from a gap in the environment.
pub(crate) fn is_gap_message(text: &str) -> bool {
    text.contains(MARK)
}

/// One short line of plain characters, fit for a status line.
pub(crate) fn describe(call: &str, Gap(reason): &Gap) -> String {
    const LONGEST: usize = 300;
    format!("{call}: {reason}")
        .chars()
        .map(|c| if c.is_ascii_graphic() { c } else { ' ' })
        .take(LONGEST)
        .collect()
}

pub(crate) fn marked(description: &str) -> String {
    format!("{MARK}: {description}")
}

/// A 400, which providers do not retry, in a shape whose message they print.
pub(crate) fn response(request: &Request, description: &str) -> Response {
    if aws::service(&request.host).is_some() {
        return aws::error(request, MARK, &marked(description));
    }
    let message = marked(description);
    // Google reads `error`, Vault `errors`, and Kubernetes a `Status`.
    let body = json!({
        "error": {"code": 400, "message": message, "status": "UNIMPLEMENTED"},
        "errors": [message],
        "kind": "Status", "apiVersion": "v1", "status": "Failure", "code": 400, "message": message,
    });
    Response::of_json(400, &body)
}
