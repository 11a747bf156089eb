//! A child process and all that it starts, ended together.

use std::process::Stdio;

use anyhow::{Context as _, Result};
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use tokio::process::{Child, Command};

/// Killed when dropped.
#[derive(Debug)]
pub(crate) struct Group(Pid);

impl Group {
    /// Starts the command in a group of its own, with both outputs piped.
    pub(crate) fn spawn(command: &mut Command) -> Result<(Child, Self)> {
        let child = command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0)
            .spawn()
            .with_context(|| format!("starting {}", command.as_std().get_program().display()))?;
        let leader = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        Ok((child, Self(leader.context("a new process has no id")?)))
    }

    pub(crate) fn signal(&self, signal: Signal) {
        // It fails only if the group is already gone.
        let _ = kill_process_group(self.0, signal);
    }

    pub(crate) fn is_alive(&self) -> bool {
        test_kill_process_group(self.0).is_ok()
    }

    /// For a group that has ended, whose number may go to another.
    pub(crate) fn forget(self) {
        std::mem::forget(self);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}
