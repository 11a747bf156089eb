//! Requests to sources: retried, bounded, and checked at each redirect.

use std::collections::HashMap;
use std::io::Write as _;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail};
use bytesize::ByteSize;
use reqwest::header::{HeaderMap, LOCATION, RETRY_AFTER};
use reqwest::{Client, ClientBuilder, Response, StatusCode, redirect};
use serde::de::DeserializeOwned;
use sha2::{Digest as _, Sha256};
use tokio::sync::OnceCell;
use url::Url;

use super::task::blocking;
use crate::system::lock;
use crate::system::progress::Progress;

const REDIRECTS: usize = 10;
const DOCUMENT_BYTES: u64 = 32 << 20;
const DOWNLOAD_BYTES: u64 = 2 << 30;
const LONGEST_PAUSE: Duration = Duration::from_mins(1);
/// A rate limit that names no time gets pauses this many times as long: 70 s in all.
const RATE_LIMIT_FACTOR: u32 = 20;

#[derive(Clone, Copy)]
pub(super) struct Patience {
    /// The longest that a server may send nothing.
    pub(super) stall: Duration,
    /// Doubles with each retry.
    pub(super) first_pause: Duration,
    pub(super) retries: u32,
}

impl Default for Patience {
    fn default() -> Self {
        Self {
            stall: Duration::from_secs(30),
            first_pause: Duration::from_millis(500),
            retries: 3,
        }
    }
}

pub(super) struct Http {
    /// Made on first use: reading the system's certificates is slow.
    client: OnceCell<Client>,
    patience: Patience,
    progress: Progress,
    /// By address, the outage that outlasted every retry. The run does not ask there again.
    given_up: Mutex<HashMap<String, Outage>>,
}

#[derive(Clone)]
pub(super) struct Get<'a> {
    pub(super) url: Url,
    /// Sent only to the origin of `url`.
    pub(super) token: Option<String>,
    /// Must allow `url` and each redirect.
    pub(super) gate: Option<&'a (dyn Fn(&Url) -> bool + Sync)>,
    pub(super) most_bytes: Option<u64>,
    /// In place of tfsleuth's own.
    pub(super) user_agent: Option<&'static str>,
}

impl From<Url> for Get<'_> {
    fn from(url: Url) -> Self {
        Self {
            url,
            token: None,
            gate: None,
            most_bytes: None,
            user_agent: None,
        }
    }
}

pub(super) struct Document {
    /// After redirects.
    pub(super) url: Url,
    headers: HeaderMap,
    pub(super) body: Vec<u8>,
}

impl Document {
    pub(super) fn header(&self, name: &str) -> Option<String> {
        Some(self.headers.get(name)?.to_str().ok()?.to_owned())
    }

    pub(super) fn json<T: DeserializeOwned>(&self) -> Result<T> {
        let body = self
            .body
            .strip_prefix(b"\xef\xbb\xbf")
            .unwrap_or(&self.body);
        serde_json::from_slice(body)
            .with_context(|| format!("reading the reply of {}", shown(&self.url)))
    }
}

/// Each holds an address that is fit to show.
#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("{0} is not on the allow-list")]
    Gate(String),
    #[error("{0} denied access ({1})")]
    Denied(String, StatusCode),
    #[error("{0} sent more than {1}")]
    TooLarge(String, ByteSize),
    #[error("{0} is not an HTTPS address")]
    Insecure(String),
    #[error("{0} redirects more than {REDIRECTS} times")]
    Loops(String),
    #[error("{0} answered {1}")]
    Other(String, StatusCode),
}

/// A failure that another attempt may not meet.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{address}: {reason}")]
pub(super) struct Outage {
    address: String,
    reason: String,
    retry_after: Option<Duration>,
    is_rate_limit: bool,
}

impl Outage {
    pub(super) fn new(url: &Url, reason: impl Into<String>) -> Self {
        Self {
            address: shown(url),
            reason: reason.into(),
            retry_after: None,
            is_rate_limit: false,
        }
    }

    fn of(url: &Url, error: reqwest::Error) -> Self {
        let reason = if error.is_timeout() {
            "timed out".to_owned()
        } else {
            anyhow!(error.without_url()).root_cause().to_string()
        };
        Self::new(url, reason)
    }
}

/// Without the parts that can hold a secret.
pub(super) fn shown(url: &Url) -> String {
    let port = url
        .port()
        .map(|port| format!(":{port}"))
        .unwrap_or_default();
    format!(
        "{}://{}{port}{}",
        url.scheme(),
        url.host_str().unwrap_or_default(),
        url.path()
    )
}

/// `path` under `base`, whether or not `base` ends in a slash.
pub(super) fn under(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
    url
}

impl Http {
    pub(super) fn new(patience: Patience, progress: Progress) -> Self {
        Self {
            client: OnceCell::new(),
            patience,
            progress,
            given_up: Mutex::default(),
        }
    }

    pub(super) fn client_builder(&self) -> ClientBuilder {
        Client::builder()
            .user_agent(concat!("tfsleuth/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(self.patience.stall / 3)
            .read_timeout(self.patience.stall)
            .referer(false)
    }

    /// `None` if the server has no such document.
    pub(super) async fn document(&self, get: impl Into<Get<'_>>) -> Result<Option<Document>> {
        let get = get.into();
        self.retrying(&get.url, || async {
            let Some(response) = self.send(&get).await? else {
                return Ok(None);
            };
            let (url, headers) = (response.url().clone(), response.headers().clone());
            let mut body = Vec::new();
            read_body(
                response,
                get.most_bytes.unwrap_or(DOCUMENT_BYTES),
                |piece| body.write_all(piece),
            )
            .await?;
            Ok(Some(Document { url, headers, body }))
        })
        .await
    }

    /// Where the redirects end, without reading what is there.
    pub(super) async fn final_address(&self, get: Get<'_>) -> Result<Option<Url>> {
        let response = self.retrying(&get.url, || self.send(&get)).await?;
        Ok(response.map(|response| response.url().clone()))
    }

    /// Saves a file and gives its SHA-256, or `None` if the server has no such file.
    pub(super) async fn download(
        &self,
        get: impl Into<Get<'_>>,
        path: &Path,
        label: &str,
    ) -> Result<Option<String>> {
        let get = get.into();
        self.retrying(&get.url, || async {
            let Some(response) = self.send(&get).await? else {
                return Ok(None);
            };
            let task = self.progress.download(label, response.content_length());
            let mut file = fs_err::File::create(path)?;
            let mut hasher = Sha256::new();
            read_body(
                response,
                get.most_bytes.unwrap_or(DOWNLOAD_BYTES),
                |piece| {
                    hasher.update(piece);
                    task.advance(piece.len() as u64);
                    file.write_all(piece)
                },
            )
            .await?;
            Ok(Some(hex::encode(hasher.finalize())))
        })
        .await
    }

    pub(super) async fn retrying<T, F: Future<Output = Result<T>>>(
        &self,
        url: &Url,
        attempt: impl Fn() -> F,
    ) -> Result<T> {
        let mut retry = 0;
        loop {
            if let Some(outage) = lock(&self.given_up).get(url.as_str()) {
                bail!(outage.clone());
            }
            let outage = match attempt().await {
                Ok(value) => return Ok(value),
                Err(error) => error.downcast::<Outage>()?,
            };
            if retry == self.patience.retries {
                lock(&self.given_up).insert(url.to_string(), outage);
                continue;
            }
            tracing::debug!("trying again after {outage}");
            let factor = if outage.is_rate_limit {
                RATE_LIMIT_FACTOR
            } else {
                1
            };
            let pause = outage
                .retry_after
                .unwrap_or(self.patience.first_pause * (factor << retry));
            tokio::time::sleep(pause.min(LONGEST_PAUSE)).await;
            retry += 1;
        }
    }

    async fn client(&self) -> Result<&Client> {
        self.client
            .get_or_try_init(|| {
                let builder = self.client_builder().redirect(redirect::Policy::none());
                blocking(|_| builder.build().context("setting up HTTPS"))
            })
            .await
    }

    async fn send(&self, get: &Get<'_>) -> Result<Option<Response>> {
        let mut url = get.url.clone();
        for _ in 0..=REDIRECTS {
            if get.gate.is_some_and(|allows| !allows(&url)) {
                bail!(Refusal::Gate(shown(&url)));
            }
            if url.scheme() != "https" && (url.scheme(), get.url.scheme()) != ("http", "http") {
                bail!(Refusal::Insecure(shown(&url)));
            }
            let mut request = self.client().await?.get(url.clone());
            if let Some(token) = get
                .token
                .as_ref()
                .filter(|_| url.origin() == get.url.origin())
            {
                request = request.bearer_auth(token);
            }
            if let Some(name) = get.user_agent {
                request = request.header(http::header::USER_AGENT, name);
            }
            let response = request
                .send()
                .await
                .map_err(|error| Outage::of(&url, error))?;
            match response.headers().get(LOCATION) {
                Some(target) if response.status().is_redirection() => {
                    url = url.join(target.to_str()?)?
                }
                _ => return successful(response),
            }
        }
        bail!(Refusal::Loops(shown(&get.url)))
    }
}

fn successful(response: Response) -> Result<Option<Response>> {
    let (status, address) = (response.status(), shown(response.url()));
    match status.as_u16() {
        200..300 => Ok(Some(response)),
        404 | 410 => Ok(None),
        401 | 403 => bail!(Refusal::Denied(address, status)),
        408 | 429 | 500.. => {
            let seconds = response
                .headers()
                .get(RETRY_AFTER)
                .and_then(|value| value.to_str().ok()?.parse().ok());
            bail!(Outage {
                address,
                reason: status.to_string(),
                retry_after: seconds.map(Duration::from_secs),
                is_rate_limit: status == StatusCode::TOO_MANY_REQUESTS
            })
        }
        _ => bail!(Refusal::Other(address, status)),
    }
}

async fn read_body(
    mut response: Response,
    most_bytes: u64,
    mut take: impl FnMut(&[u8]) -> std::io::Result<()>,
) -> Result<()> {
    let url = response.url().clone();
    let mut received = 0;
    while let Some(piece) = response
        .chunk()
        .await
        .map_err(|error| Outage::of(&url, error))?
    {
        received += piece.len() as u64;
        if received > most_bytes {
            bail!(Refusal::TooLarge(shown(&url), ByteSize(most_bytes)));
        }
        take(&piece)?;
    }
    Ok(())
}
