//! The worker's end of the session.

use std::io;
use std::os::fd::AsFd;

use anyhow::{Context, Result};
use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::fs::File;
use tokio::io::AsyncWriteExt;

use super::usage;
use crate::model::Limits;
use crate::sandbox::frame::{Frame, Hello};
use crate::sandbox::{frame, layout};

pub(crate) struct Channel {
    requests: File,
    replies: File,
    limits: Limits,
}

impl Channel {
    /// Call once, on the runtime, before starting any process: puts the session out of their reach.
    pub(crate) async fn open() -> Result<Self> {
        let limits = layout::limits()?;
        // Closes /proc/PID/fd, /proc/PID/mem and ptrace to other processes of the same user.
        set_dumpable_behavior(DumpableBehavior::NotDumpable)?;

        // The copies close on exec, and the originals are replaced, so no child inherits either.
        let requests = io::stdin().as_fd().try_clone_to_owned()?;
        let replies = io::stdout().as_fd().try_clone_to_owned()?;
        rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
        rustix::stdio::dup2_stdout(io::stderr())?;
        let mut channel = Self {
            requests: File::from_std(requests.into()),
            replies: File::from_std(replies.into()),
            limits,
        };
        channel.send(&Hello::of_this_build()).await?;
        Ok(channel)
    }

    /// `None` when the session is over.
    pub(crate) async fn next_request<R: DeserializeOwned>(&mut self) -> Result<Option<R>> {
        match frame::read(&mut self.requests, u64::MAX).await? {
            Frame::Whole(body) => Ok(Some(
                serde_json::from_slice(&body).context("reading a request")?,
            )),
            Frame::TooLarge | Frame::Closed => Ok(None),
        }
    }

    pub(crate) async fn reply(&mut self, reply: &impl Serialize) -> Result<()> {
        // What ran into a limit since the watchdog last looked must not pass for a result.
        if let Some(limit) = usage::exceeded(&self.limits)? {
            std::process::exit(limit as i32);
        }
        self.send(reply).await
    }

    async fn send(&mut self, message: &impl Serialize) -> Result<()> {
        self.replies.write_all(&frame::encode(message)?).await?;
        Ok(self.replies.flush().await?)
    }
}
