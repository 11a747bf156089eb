//! Process 1 of a sandbox: starts the worker, reaps orphans and enforces the limits.
//!
//! Nothing in the sandbox can stop or kill process 1, and when it exits the kernel kills the rest.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{
    DumpableBehavior, Pid, Resource, Rlimit, WaitOptions, set_dumpable_behavior, setrlimit, wait,
};

use super::{syscalls, usage};
use crate::model::Limits;
use crate::sandbox::layout::NOBODY;
use crate::sandbox::{SCRATCH, layout};

const INTERVAL: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 50_000_000,
};

pub(crate) fn main() -> ExitCode {
    match layout::limits().and_then(|limits| supervise(&limits)) {
        Ok(status) => status.into(),
        Err(error) => {
            drop(writeln!(io::stderr(), "{error:#}"));
            ExitCode::from(3)
        }
    }
}

/// Returns the sandbox's exit status: a limit's, or the worker's own.
fn supervise(limits: &Limits) -> Result<u8> {
    // It holds the session's descriptors too.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    let worker = start_worker(limits).context("starting the worker")?;
    while !caller_left()? {
        let ended = reap(worker)?;
        if let Some(limit) = usage::exceeded(limits).context("measuring the sandbox")? {
            return Ok(limit as u8);
        }
        if let Some(status) = ended {
            return Ok(status);
        }
    }
    Ok(0)
}

fn start_worker(limits: &Limits) -> Result<Pid> {
    setrlimit(
        Resource::Core,
        Rlimit {
            current: Some(0),
            maximum: Some(0),
        },
    )?;
    // `bwrap` hands on whatever files and pipes tfsleuth itself inherited.
    close_fds::set_fds_cloexec(3, &[]);
    syscalls::restrict().context("filtering system calls")?;
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("worker").current_dir(SCRATCH);
    command.env_clear().envs(layout::variables(limits)?);
    if rustix::process::geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    Ok(Pid::from_child(&command.spawn()?))
}

/// Waits one interval. Standard input hangs up however the caller ends, even by `SIGKILL`.
fn caller_left() -> io::Result<bool> {
    let input = io::stdin();
    match poll(
        &mut [PollFd::new(&input, PollFlags::RDHUP)],
        Some(&INTERVAL),
    ) {
        Ok(ready) => Ok(ready > 0),
        Err(Errno::INTR) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// The worker's status, as a shell would give it, once it has ended.
fn reap(worker: Pid) -> io::Result<Option<u8>> {
    // Bounded, so that a stream of orphans cannot keep the limits from being checked.
    for _ in 0..1024 {
        match wait(WaitOptions::NOHANG)? {
            Some((process, status)) if process == worker => {
                let signalled = status.terminating_signal().map(|signal| 128 + signal);
                let code = status.exit_status().or(signalled);
                return Ok(Some(
                    code.and_then(|code| code.try_into().ok()).unwrap_or(1),
                ));
            }
            Some(_) => {}
            None => break,
        }
    }
    Ok(None)
}
