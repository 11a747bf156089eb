//! However a run ends, it leaves no process and no container.

use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use super::{check, docker, root_with_script, under_both};

under_both!(
    success_leaves_nothing,
    failure_leaves_nothing,
    an_interrupt_leaves_nothing,
    termination_leaves_nothing,
    a_kill_leaves_nothing,
);

/// What the runner allows between its first signal and its last.
pub(super) const GRACE: Duration = Duration::from_secs(10);

/// A process that a configuration starts in a group of its own, and that the host can recognise.
pub(super) struct Straggler {
    seconds: String,
}

/// A straggler that was seen running.
pub(super) struct Sighting {
    process: PathBuf,
    container: Option<String>,
}

impl Straggler {
    pub(super) fn new() -> Self {
        Self {
            seconds: format!("120.{}", fastrand::u64(..)),
        }
    }

    pub(super) fn script(&self, then: &str) -> String {
        format!(
            "set -m; trap '' HUP INT TERM; sleep {} >/dev/null 2>&1 & {then}",
            self.seconds
        )
    }

    pub(super) fn sight(&self, run: &mut Child, sandbox: &str) -> Sighting {
        let wanted = format!("sleep\0{}\0", self.seconds).into_bytes();
        let process = eventually(Duration::from_mins(10), "the script starts", || {
            assert_eq!(
                run.try_wait().unwrap(),
                None,
                "the run ended before its script started"
            );
            let processes = std::fs::read_dir("/proc").unwrap().flatten();
            processes
                .map(|entry| entry.path())
                .find(|path| std::fs::read(path.join("cmdline")).is_ok_and(|line| line == wanted))
        });
        let container = (sandbox == "docker").then(|| {
            let groups = std::fs::read_to_string(process.join("cgroup")).unwrap();
            let id = regex::Regex::new("[0-9a-f]{64}")
                .unwrap()
                .find_iter(&groups)
                .last();
            id.unwrap().as_str().to_owned()
        });
        Sighting { process, container }
    }
}

impl Sighting {
    pub(super) fn assert_gone_within(&self, time: Duration) {
        eventually(time, "the container is removed", || {
            let exists = |id: &String| docker(&["inspect", id]).output().unwrap().status.success();
            (!self.container.iter().any(exists)).then_some(())
        });
        eventually(GRACE, "the process ends", || {
            (!self.process.exists()).then_some(())
        });
    }
}

#[track_caller]
pub(super) fn eventually<T>(time: Duration, what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + time;
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "waited {time:?} until {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

fn start(sandbox: &str, then: &str) -> (Child, Sighting, TempDir) {
    let straggler = Straggler::new();
    let root = root_with_script(&straggler.script(then));
    let mut run = check(sandbox, &root)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let sighting = straggler.sight(&mut run, sandbox);
    (run, sighting, root)
}

fn ends_by_itself(sandbox: &str, status: i32) {
    let (mut run, sighting, _root) = start(sandbox, &format!("sleep 3; exit {status}"));
    assert_eq!(run.wait().unwrap().code(), Some(status));
    sighting.assert_gone_within(Duration::ZERO);
}

fn ends_by_signal(sandbox: &str, signal: Signal, clean_up: Duration) {
    let (mut run, sighting, _root) = start(sandbox, "wait");
    kill_process(Pid::from_child(&run), signal).unwrap();
    let status = eventually(GRACE, "tfsleuth exits", || run.try_wait().unwrap());
    let cause = status.signal().or(status.code().map(|code| code - 128));
    assert_eq!(cause, Some(signal.as_raw()));
    sighting.assert_gone_within(clean_up);
}

fn success_leaves_nothing(sandbox: &str) {
    ends_by_itself(sandbox, 0);
}

fn failure_leaves_nothing(sandbox: &str) {
    ends_by_itself(sandbox, 1);
}

fn an_interrupt_leaves_nothing(sandbox: &str) {
    ends_by_signal(sandbox, Signal::INT, Duration::ZERO);
}

fn termination_leaves_nothing(sandbox: &str) {
    ends_by_signal(sandbox, Signal::TERM, Duration::ZERO);
}

fn a_kill_leaves_nothing(sandbox: &str) {
    ends_by_signal(sandbox, Signal::KILL, GRACE);
}
