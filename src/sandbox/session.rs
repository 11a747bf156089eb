//! The caller's end of the session. Everything that a sandbox sends is untrusted.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures_util::future::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::timeout;

use super::frame;
use super::frame::{Frame, Hello};
use super::limit::Limit;
use crate::model::Limits;
use crate::release::Installed;

/// For a sandbox to start or to end, on a machine that may be very busy.
const PATIENCE: Duration = Duration::from_mins(2);
const LAST_WORDS_BYTES: usize = 4096;

/// A started sandbox of either kind. Dropping this ends it.
pub(super) struct Link {
    pub(super) requests: Box<dyn AsyncWrite + Send + Unpin>,
    pub(super) replies: Box<dyn AsyncRead + Send + Unpin>,
    pub(super) ending: BoxFuture<'static, Result<Ending>>,
}

pub(super) struct Ending {
    pub(super) status: i32,
    /// The end of the sandbox's standard error.
    pub(super) last_words: String,
}

/// A running worker. Dropping this kills everything in its sandbox.
pub(crate) struct Worker {
    /// In a mutex only so that `Worker` is `Sync`.
    link: tokio::sync::Mutex<Option<Link>>,
    limits: Limits,
    /// Keeps the mounted entries in the store.
    _mounts: Vec<Installed>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Answer<T> {
    Reply(T),
    /// The worker is gone; the text names the limit and its setting.
    HitLimit(String),
}

impl Worker {
    pub(super) async fn greet(
        mut link: Link,
        limits: Limits,
        mounts: Vec<Installed>,
    ) -> Result<Self> {
        let greeting = timeout(PATIENCE, frame::read(&mut link.replies, 1024))
            .await
            .context("the sandbox did not start in time")??;
        let theirs: Option<Hello> = match greeting {
            Frame::Whole(body) => serde_json::from_slice(&body).ok(),
            Frame::TooLarge => None,
            Frame::Closed => bail!(
                link.end()
                    .await?
                    .explain(&limits)
                    .unwrap_or_else(|error| error.to_string())
            ),
        };
        let theirs = theirs.context("what started in the sandbox is not a tfsleuth worker")?;
        let ours = Hello::of_this_build();
        ensure!(
            theirs == ours,
            "the worker is tfsleuth {}, but this is {}; use an image built from the same source",
            theirs.build.escape_debug(),
            ours.build
        );
        Ok(Self {
            link: Some(link).into(),
            limits,
            _mounts: mounts,
        })
    }

    /// The probe's limits apply to each request. Anything but a reply ends the sandbox, and so
    /// does dropping the future.
    pub(crate) async fn ask<R: DeserializeOwned>(
        &mut self,
        request: &impl Serialize,
    ) -> Result<Answer<R>> {
        let request = frame::encode(request)?;
        let mut link = self
            .link
            .get_mut()
            .take()
            .context("the worker has already stopped")?;
        let exchange = link.exchange(&request, self.limits.probe_output);
        let Ok(frame) = timeout(self.limits.probe_time, exchange).await else {
            return Ok(Answer::HitLimit(Limit::Time.describe(&self.limits)));
        };
        match frame? {
            Frame::Whole(body) => {
                let reply = serde_json::from_slice(&body).map_err(|error| malformed(&error))?;
                *self.link.get_mut() = Some(link);
                Ok(Answer::Reply(reply))
            }
            Frame::TooLarge => Ok(Answer::HitLimit(Limit::Output.describe(&self.limits))),
            Frame::Closed => link
                .end()
                .await?
                .explain(&self.limits)
                .map(Answer::HitLimit),
        }
    }
}

/// Leaves out the parser's own message, which quotes the reply.
fn malformed(error: &serde_json::Error) -> anyhow::Error {
    tracing::debug!(error = ?error.to_string(), "malformed reply");
    anyhow!("the worker's reply is malformed at byte {}", error.column())
}

impl Link {
    async fn exchange(&mut self, request: &[u8], most: u64) -> Result<Frame> {
        if self.requests.write_all(request).await.is_err() {
            return Ok(Frame::Closed);
        }
        frame::read(&mut self.replies, most)
            .await
            .context("reading the worker's reply")
    }

    async fn end(self) -> Result<Ending> {
        drop(self.requests);
        timeout(PATIENCE, self.ending)
            .await
            .context("the sandbox fell silent but did not end")?
    }
}

impl Ending {
    /// The reason, if the probe brought this on itself. Otherwise tfsleuth has failed.
    fn explain(&self, limits: &Limits) -> Result<String> {
        if let Some(limit) = Limit::from_status(self.status) {
            return Ok(limit.describe(limits));
        }
        if let signal @ 1..=64 = self.status - 128 {
            return Ok(format!(
                "the probe was killed by signal {signal}, from one of its own commands or for lack of memory"
            ));
        }
        bail!(
            "the sandbox ended with status {}: {}",
            self.status,
            self.last_words
        )
    }
}

/// Drains a stream, and keeps its end as one line of plain text.
pub(super) async fn last_words(mut stream: impl AsyncRead + Unpin) -> String {
    let mut kept = Vec::with_capacity(2 * LAST_WORDS_BYTES);
    while let Ok(1..) = stream.read_buf(&mut kept).await {
        kept.drain(..kept.len().saturating_sub(LAST_WORDS_BYTES));
    }
    String::from_utf8_lossy(&kept)
        .trim()
        .replace(char::is_control, " ")
}

#[cfg(test)]
impl Link {
    fn that_sends(bytes: Vec<u8>, status: i32) -> Self {
        Self {
            requests: Box::new(tokio::io::sink()),
            replies: Box::new(std::io::Cursor::new(bytes)),
            ending: Box::pin(async move {
                Ok(Ending {
                    status,
                    last_words: "it broke".to_owned(),
                })
            }),
        }
    }
}

#[cfg(test)]
impl Worker {
    /// Gives these replies in turn, whatever it is asked.
    pub(crate) fn that_replies(replies: &[serde_json::Value]) -> Self {
        let frames = replies.iter().flat_map(|it| frame::encode(it).unwrap());
        Self {
            link: Some(Link::that_sends(frames.collect(), 0)).into(),
            limits: Limits::default(),
            _mounts: Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A sandbox that sends these bytes after greeting as `build`, then ends with `status`.
    async fn worker_that_sends(build: Hello, bytes: &[u8], status: i32) -> Result<Worker> {
        let sent = [&frame::encode(&build).unwrap(), bytes].concat();
        let link = Link::that_sends(sent, status);
        Worker::greet(
            link,
            Limits {
                probe_output: 16,
                ..Limits::default()
            },
            Vec::new(),
        )
        .await
    }

    async fn answer_to(bytes: &[u8], status: i32) -> String {
        let mut worker = worker_that_sends(Hello::of_this_build(), bytes, status)
            .await
            .unwrap();
        match worker.ask::<Vec<u8>>(&()).await {
            Ok(Answer::Reply(reply)) => format!("reply {reply:?}"),
            Ok(Answer::HitLimit(text)) => text,
            Err(error) => format!("error: {error:#}"),
        }
    }

    #[tokio::test]
    async fn a_reply_at_the_limit_is_read_and_one_past_it_is_refused() {
        assert_eq!(
            answer_to(b"\0\0\0\x10[1,2]           ", 0).await,
            "reply [1, 2]"
        );
        let refusal = "the probe hit its output limit of 16 B (limits.probe_output)";
        assert_eq!(answer_to(b"\0\0\0\x11[1,2]            ", 0).await, refusal);
        assert_eq!(answer_to(b"\xff\xff\xff\xff", 0).await, refusal);
    }

    #[tokio::test]
    async fn a_malformed_reply_is_refused_and_not_quoted() {
        for bytes in [
            &b"\0\0\0\x08\"marker\""[..],
            b"\0\0\0\x09[1]marker",
            b"\0\0\0\0",
        ] {
            let answer = answer_to(bytes, 0).await;
            assert!(
                answer.starts_with("error: the worker's reply is malformed"),
                "{answer}"
            );
            assert!(!answer.contains("marker"), "{answer}");
        }
    }

    #[tokio::test]
    async fn nothing_is_read_after_a_refusal() {
        let bytes = b"\0\0\0\x01?\0\0\0\x011";
        let mut worker = worker_that_sends(Hello::of_this_build(), bytes, 0)
            .await
            .unwrap();
        assert!(worker.ask::<u8>(&()).await.is_err());
        assert!(worker.ask::<u8>(&()).await.is_err());
    }

    #[tokio::test]
    async fn a_reply_cut_short_gives_the_reason_for_the_end() {
        let cut = b"\0\0\0\x09[1]";
        assert!(
            answer_to(cut, Limit::Memory as i32)
                .await
                .contains("limits.probe_memory")
        );
        assert!(
            answer_to(cut, 137)
                .await
                .starts_with("the probe was killed by signal 9")
        );
        assert_eq!(
            answer_to(cut, 101).await,
            "error: the sandbox ended with status 101: it broke"
        );
    }

    #[tokio::test]
    async fn a_worker_of_another_build_is_refused() {
        let stale = Hello {
            build: "0.0.1".to_owned(),
        };
        let error = worker_that_sends(stale, b"", 0).await.err().unwrap();
        assert!(
            error
                .to_string()
                .starts_with("the worker is tfsleuth 0.0.1, but this is")
        );
    }

    #[tokio::test]
    async fn last_words_are_bounded_and_plain() {
        let text = format!("{}\n\x1b[2Jend\n", "x".repeat(1 << 20));
        let kept = last_words(text.as_bytes()).await;
        assert!(
            kept.len() <= LAST_WORDS_BYTES && kept.ends_with("x  [2Jend"),
            "{kept}"
        );
    }
}
