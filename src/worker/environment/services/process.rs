//! A service's process.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use tokio::io::{AsyncRead, AsyncReadExt as _};
use tokio::process::{Child, Command};
use tokio::task::JoinHandle;

use crate::system::process_group::Group;

const KEPT_OUTPUT: usize = 2048;

/// Dropping it kills the process and its children.
pub(super) struct Process {
    group: Option<Group>,
    child: Child,
    /// The ends of standard output and standard error.
    outputs: Vec<JoinHandle<Vec<u8>>>,
}

impl Process {
    pub(super) fn spawn(command: &mut Command, directory: &Path) -> Result<Self> {
        command
            .current_dir(directory)
            .env("HOME", directory)
            .env("TMPDIR", directory);
        let (mut child, group) = Group::spawn(command)?;
        let outputs = [
            child.stdout.take().map(|pipe| tokio::spawn(end_of(pipe))),
            child.stderr.take().map(|pipe| tokio::spawn(end_of(pipe))),
        ];
        Ok(Self {
            group: Some(group),
            child,
            outputs: outputs.into_iter().flatten().collect(),
        })
    }

    pub(super) async fn exit(&mut self) -> String {
        match self.child.wait().await {
            Ok(status) => status.to_string(),
            Err(error) => error.to_string(),
        }
    }

    /// Waits until its ports are free. Returns the last line of each output.
    pub(super) async fn stop(&mut self) -> String {
        self.group = None;
        self.exit().await;
        let mut lines = Vec::new();
        for output in self.outputs.drain(..) {
            if let Ok(Ok(bytes)) = tokio::time::timeout(Duration::from_secs(1), output).await {
                let text = String::from_utf8_lossy(&bytes);
                lines.extend(text.trim().lines().last().map(str::to_owned));
            }
        }
        lines.iter().rev().join("; ")
    }
}

async fn end_of(mut pipe: impl AsyncRead + Unpin) -> Vec<u8> {
    let mut kept = Vec::with_capacity(4 * KEPT_OUTPUT);
    while pipe.read_buf(&mut kept).await.is_ok_and(|count| count > 0) {
        kept.drain(..kept.len().saturating_sub(KEPT_OUTPUT));
    }
    kept
}
