//! One request at a time, with timeouts, rate limits and retries that never repeat a write.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode};
use http_body_util::{BodyExt as _, Limited};
use octocrab::Octocrab;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::sleep;

use crate::text::pattern;

const TIMEOUT: Duration = Duration::from_secs(30);
const ATTEMPTS: u32 = 4;
/// The longest that one request waits for rate limits, in all.
const PATIENCE: Duration = Duration::from_mins(15);
const REPLY_BYTES: usize = 64 << 20;
const PAGES: usize = 200;
/// GitHub asks for a second between writes when there are many.
const UNPACED_WRITES: usize = 10;

pub(in crate::github) struct Client {
    crab: Octocrab,
    patience: Duration,
    writes: AtomicUsize,
}

#[derive(Debug, thiserror::Error)]
pub(in crate::github) enum Failure {
    #[error("GitHub answered {status}: {message}")]
    Refused { status: StatusCode, message: String },
    #[error("GitHub's rate limit lasts another {} s, which is too long to wait", .0.as_secs())]
    RateLimited(Duration),
    /// The request may or may not have taken effect.
    #[error("GitHub did not answer: {0}")]
    Unanswered(String),
}

impl Failure {
    /// Whether the token may not do this. GitHub hides what a token may not see behind 404.
    pub(in crate::github) fn is_denial(error: &anyhow::Error) -> bool {
        [StatusCode::FORBIDDEN, StatusCode::NOT_FOUND]
            .iter()
            .any(|status| Self::has_status(error, *status))
    }

    fn has_status(error: &anyhow::Error, wanted: StatusCode) -> bool {
        matches!(error.downcast_ref(), Some(Self::Refused { status, .. }) if *status == wanted)
    }
}

/// Turns a refusal that is to be expected into `None`.
pub(in crate::github) trait OrRefused<T> {
    fn unless_denied(self) -> Result<Option<T>>;
    fn unless_status(self, status: StatusCode) -> Result<Option<T>>;
}

impl<T> OrRefused<T> for Result<T> {
    fn unless_denied(self) -> Result<Option<T>> {
        match self {
            Err(error) if Failure::is_denial(&error) => Ok(None),
            other => other.map(Some),
        }
    }

    fn unless_status(self, status: StatusCode) -> Result<Option<T>> {
        match self {
            Err(error) if Failure::has_status(&error, status) => Ok(None),
            other => other.map(Some),
        }
    }
}

struct Call<'a> {
    method: Method,
    path: &'a str,
    body: Option<&'a Value>,
}

struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    body: Bytes,
}

pub(in crate::github) fn http_client(
    redirects: reqwest::redirect::Policy,
) -> Result<reqwest::Client> {
    reqwest::Client::builder()
        .user_agent(concat!("tfsleuth/", env!("CARGO_PKG_VERSION")))
        .redirect(redirects)
        .read_timeout(TIMEOUT)
        .connect_timeout(TIMEOUT)
        .build()
        .context("setting up HTTPS")
}

impl Client {
    pub(super) fn new(crab: Octocrab) -> Self {
        Self {
            crab,
            patience: PATIENCE,
            writes: AtomicUsize::new(0),
        }
    }

    /// For requests that have another way to go when rate-limited.
    pub(in crate::github) fn impatient(mut self) -> Self {
        self.patience = Duration::ZERO;
        self
    }

    pub(super) fn crab(&self) -> &Octocrab {
        &self.crab
    }

    pub(in crate::github) async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.send(Method::GET, path, None).await
    }

    /// A body that is not JSON.
    pub(in crate::github) async fn download(&self, path: &str) -> Result<Bytes> {
        let call = Call {
            method: Method::GET,
            path,
            body: None,
        };
        Ok(self.repeat(&call).await?.body)
    }

    /// For a request that does no harm if it takes effect twice.
    pub(in crate::github) async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<T> {
        let call = Call { method, path, body };
        call.parse(&self.repeat(&call).await?)
    }

    /// For a write that must take effect once. After a lost answer, `find` looks for its result.
    pub(in crate::github) async fn write_once<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: &Value,
        find: impl AsyncFn() -> Result<Option<T>>,
    ) -> Result<T> {
        let body = Some(body);
        let call = Call { method, path, body };
        let mut attempt = 1;
        loop {
            let failure = match self.within_rate_limits(&call).await {
                Ok(reply) => return call.parse(&reply),
                Err(failure @ Failure::Unanswered(_)) => failure,
                Err(failure) => return Err(call.failed(failure)),
            };
            sleep(backoff(attempt)).await;
            if let Some(found) = find().await? {
                return Ok(found);
            }
            if attempt == ATTEMPTS {
                return Err(call.failed(failure));
            }
            attempt += 1;
        }
    }

    /// Every page of a list. Only the query of each `Link` is followed, so the host never changes.
    pub(in crate::github) async fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        filters: &[(&str, &str)],
    ) -> Result<Vec<T>> {
        let mut query = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(filters)
            .append_pair("per_page", "100")
            .finish();
        let mut items = Vec::new();
        for _ in 0..PAGES {
            let call = Call {
                method: Method::GET,
                path: &format!("{path}?{query}"),
                body: None,
            };
            let reply = self.repeat(&call).await?;
            items.extend(call.parse::<Vec<T>>(&reply)?);
            match reply.next_query() {
                Some(next) => query = next,
                None => return Ok(items),
            }
        }
        bail!("{path} has more than {PAGES} pages")
    }

    async fn repeat(&self, call: &Call<'_>) -> Result<Reply> {
        let mut attempt = 1;
        loop {
            match self.within_rate_limits(call).await {
                Err(Failure::Unanswered(_)) if attempt < ATTEMPTS => sleep(backoff(attempt)).await,
                outcome => return outcome.map_err(|failure| call.failed(failure)),
            }
            attempt += 1;
        }
    }

    async fn within_rate_limits(&self, call: &Call<'_>) -> Result<Reply, Failure> {
        if call.method != Method::GET
            && self.writes.fetch_add(1, Ordering::Relaxed) >= UNPACED_WRITES
        {
            sleep(Duration::from_secs(1)).await;
        }
        let mut waited = Duration::ZERO;
        loop {
            let reply = tokio::time::timeout(TIMEOUT, self.exchange(call))
                .await
                .map_err(|_| Failure::Unanswered("the request timed out".into()))??;
            let Some(wait) = reply.rate_limit(waited) else {
                // Whoever tries again must first look whether a write arrived, so this only waits.
                if let Some(seconds) = reply
                    .number("retry-after")
                    .filter(|_| reply.status.is_server_error())
                {
                    sleep(Duration::from_secs(seconds).min(self.patience / ATTEMPTS)).await;
                }
                return reply.successful();
            };
            waited = waited.saturating_add(wait);
            if waited > self.patience {
                return Err(Failure::RateLimited(wait));
            }
            tracing::warn!("waiting {} s for GitHub's rate limit", wait.as_secs());
            sleep(wait).await;
        }
    }

    async fn exchange(&self, call: &Call<'_>) -> Result<Reply, Failure> {
        let unanswered = |error: &dyn std::fmt::Display| {
            Failure::Unanswered(error.to_string().lines().next().unwrap_or("").to_owned())
        };
        let request = http::Request::builder()
            .method(call.method.clone())
            .uri(call.path)
            .header(http::header::ACCEPT, "application/vnd.github+json");
        let request = self
            .crab
            .build_request(request, call.body)
            .map_err(|error| unanswered(&error))?;
        let (parts, body) = match self.crab.execute(request).await {
            Ok(response) => response.into_parts(),
            // Only the renewal of an App's token fails this way.
            Err(octocrab::Error::GitHub { source, .. }) => {
                return Ok(Reply {
                    status: source.status_code,
                    headers: source.headers.unwrap_or_default(),
                    body: source.message.into(),
                });
            }
            Err(error) => return Err(unanswered(anyhow::Error::new(error).root_cause())),
        };
        let body = Limited::new(body, REPLY_BYTES).collect().await;
        Ok(Reply {
            status: parts.status,
            headers: parts.headers,
            body: body.map_err(|error| unanswered(&error))?.to_bytes(),
        })
    }
}

fn backoff(attempt: u32) -> Duration {
    Duration::from_secs(1 << (attempt - 1))
}

impl Call<'_> {
    fn failed(&self, failure: Failure) -> anyhow::Error {
        anyhow::Error::new(failure).context(format!("{} {}", self.method, self.path))
    }

    fn parse<T: DeserializeOwned>(&self, reply: &Reply) -> Result<T> {
        let body: &[u8] = if reply.body.is_empty() {
            b"null"
        } else {
            &reply.body
        };
        serde_json::from_slice(body)
            .with_context(|| format!("reading GitHub's answer to {} {}", self.method, self.path))
    }
}

impl Reply {
    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn number(&self, header: &str) -> Option<u64> {
        self.header(header)?.trim().parse().ok()
    }

    fn message(&self) -> String {
        let parsed: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let whole = String::from_utf8_lossy(&self.body);
        let message = parsed["message"].as_str().unwrap_or(&whole);
        message.chars().take(300).collect()
    }

    fn next_query(&self) -> Option<String> {
        let link = pattern!(r#"<[^>?]*\?([^>]*)>;\s*rel="next""#).captures(self.header("link")?)?;
        Some(link[1].to_owned())
    }

    /// How long GitHub wants us to wait, if this is a rate limit and not a lack of permission.
    fn rate_limit(&self, waited: Duration) -> Option<Duration> {
        if ![StatusCode::FORBIDDEN, StatusCode::TOO_MANY_REQUESTS].contains(&self.status) {
            return None;
        }
        let number = |name| self.number(name);
        let until_reset = || {
            let now = jiff::Timestamp::now().as_second().unsigned_abs();
            let reset = number("x-ratelimit-reset")?;
            (number("x-ratelimit-remaining")? == 0).then(|| reset.saturating_sub(now))
        };
        if let Some(seconds) = number("retry-after").or_else(until_reset) {
            return Some(Duration::from_secs(seconds.max(1)));
        }
        (self.status == StatusCode::TOO_MANY_REQUESTS
            || pattern!("(?i)rate limit|abuse").is_match(&self.message()))
        .then(|| waited.saturating_add(Duration::from_mins(1)))
    }

    fn successful(self) -> Result<Self, Failure> {
        if self.status.is_success() {
            Ok(self)
        } else if self.status.is_server_error() {
            Err(Failure::Unanswered(self.status.to_string()))
        } else {
            Err(Failure::Refused {
                status: self.status,
                message: self.message(),
            })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait(status: u16, headers: &[(&'static str, &str)], body: &'static str) -> Option<u64> {
        let reply = Reply {
            status: StatusCode::from_u16(status).unwrap(),
            headers: headers
                .iter()
                .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
                .collect(),
            body: body.into(),
        };
        reply.rate_limit(Duration::ZERO).map(|wait| wait.as_secs())
    }

    #[test]
    fn each_form_of_rate_limit_gives_its_wait() {
        assert_eq!(wait(403, &[("retry-after", "7")], ""), Some(7));
        assert_eq!(wait(429, &[], ""), Some(60));
        let secondary = r#"{"message":"You have exceeded a secondary rate limit"}"#;
        assert_eq!(wait(403, &[], secondary), Some(60));
        let reset = (jiff::Timestamp::now().as_second() + 300).to_string();
        let spent = [
            ("x-ratelimit-remaining", "0"),
            ("x-ratelimit-reset", &*reset),
        ];
        assert!((200..=300).contains(&wait(403, &spent, "").unwrap()));
    }

    #[test]
    fn a_lack_of_permission_is_not_a_rate_limit() {
        let headers = [("x-ratelimit-remaining", "9"), ("x-ratelimit-reset", "1")];
        let denied = r#"{"message":"Resource not accessible by integration"}"#;
        assert_eq!(wait(403, &headers, denied), None);
    }
}
