//! Runs one command to its end, with bounded output.

use std::os::unix::process::ExitStatusExt as _;
use std::time::Duration;

use anyhow::{Context as _, Result};
use rustix::process::Signal;
use tokio::io::{AsyncRead, AsyncReadExt as _};
use tokio::process::Command;
use tokio::time::{sleep, timeout};

use super::untestable;
use crate::model::Untestable;
use crate::system::process_group::Group;

/// How long an interrupted engine has to save its state and print its errors.
const GRACE: Duration = Duration::from_secs(3);
/// A background process may hold the pipes open long after the engine is gone.
const LAST_WORDS: Duration = Duration::from_secs(2);

#[derive(Debug, Default)]
pub(super) struct Finished {
    pub(super) succeeded: bool,
    pub(super) stdout: String,
    pub(super) stderr: String,
    /// Why it did not end of its own accord.
    pub(super) stopped: Option<Untestable>,
    /// What it left running, such as a server that a provisioner started.
    pub(super) leftovers: Option<Group>,
}

/// `broken` resolves, with the reason, when waiting longer is pointless.
pub(super) async fn run(
    command: &mut Command,
    output_limit: u64,
    broken: impl Future<Output = String>,
) -> Result<Finished> {
    let (mut child, group) = Group::spawn(command)?;
    let pipes = (child.stdout.take(), child.stderr.take());
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let mut stopped = None;
    let overflowed = {
        let reading = async {
            tokio::try_join!(
                fill(pipes.0, &mut stdout, output_limit),
                fill(pipes.1, &mut stderr, output_limit)
            )
            .is_err()
        };
        let waiting = async {
            tokio::select! {
                _ = child.wait() => {}
                reason = broken => {
                    stopped = Some(Untestable::Environment(reason));
                    group.signal(Signal::INT);
                    if timeout(GRACE, child.wait()).await.is_err() {
                        group.signal(Signal::KILL);
                    }
                }
            }
            sleep(LAST_WORDS).await;
        };
        tokio::select! {
            overflowed = reading => overflowed,
            () = waiting => false,
        }
    };
    if overflowed {
        stopped = Some(untestable::output(output_limit));
        group.signal(Signal::KILL);
    }
    let status = child.wait().await.context("waiting for the engine")?;
    if stopped.is_none() && status.signal() == Some(Signal::KILL.as_raw()) {
        stopped = Some(untestable::killed("the engine"));
    }
    let lives_on = stopped.is_none() && group.is_alive();
    Ok(Finished {
        succeeded: status.success() && stopped.is_none(),
        stdout: text_of(stdout),
        stderr: text_of(stderr),
        stopped,
        leftovers: lives_on.then_some(group),
    })
}

struct TooMuch;

async fn fill(
    pipe: Option<impl AsyncRead + Unpin>,
    buffer: &mut Vec<u8>,
    limit: u64,
) -> Result<(), TooMuch> {
    if let Some(pipe) = pipe {
        // A pipe that fails has simply ended.
        let _ = pipe.take(limit.saturating_add(1)).read_to_end(buffer).await;
    }
    if buffer.len() as u64 > limit {
        buffer.clear();
        return Err(TooMuch);
    }
    Ok(())
}

fn text_of(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes)
        .unwrap_or_else(|invalid| String::from_utf8_lossy(invalid.as_bytes()).into_owned())
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use super::*;

    async fn shell(script: &str, broken: impl Future<Output = String>) -> Finished {
        run(Command::new("sh").args(["-c", script]), 4096, broken)
            .await
            .unwrap()
    }

    #[tokio::test]
    async fn endless_output_hits_the_limit() {
        for script in ["head -c 99999 /dev/zero", "head -c 99999 /dev/zero >&2"] {
            let finished = shell(script, pending()).await;
            assert!(
                matches!(&finished.stopped, Some(Untestable::Limit(text)) if text.contains("probe_output")),
                "{:?}",
                finished.stopped
            );
        }
    }

    #[tokio::test]
    async fn a_broken_environment_cuts_the_command_short() {
        let finished = shell("sleep 20", async { "stuck".to_owned() }).await;
        assert!(!finished.succeeded);
        assert_eq!(
            finished.stopped,
            Some(Untestable::Environment("stuck".into()))
        );
    }

    #[tokio::test]
    async fn a_background_process_does_not_hold_up_the_command() {
        let finished = shell("sleep 600 & echo done", pending()).await;
        assert!(finished.succeeded && finished.leftovers.is_some());
        assert_eq!(finished.stdout, "done\n");
    }

    #[tokio::test]
    async fn a_killed_command_is_a_limit_and_not_a_failure() {
        let finished = shell("kill -9 $$", pending()).await;
        assert!(matches!(finished.stopped, Some(Untestable::Limit(_))));
    }
}
