//! Runs the program, and watches its clock and its memory.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::Job;

const RUNS: usize = 3;

pub(super) struct Cost {
    pub(super) size: usize,
    pub(super) seconds: f64,
    /// Of tfsleuth's own process, not of the engines that it starts.
    pub(super) peak_mib: f64,
}

/// The quickest run, since other work on the machine only ever adds time, and the highest peak.
pub(super) fn measure(program: &Path, job: &Job, size: usize) -> Result<Cost> {
    let (input, output) = (tempfile::tempdir()?, tempfile::NamedTempFile::new()?);
    let mut command = Command::new(program);
    (job.prepare)(input.path(), size, &mut command)?;
    command.current_dir(input.path()).args(["--format", "json"]);
    let mut cost = Cost {
        size,
        seconds: f64::INFINITY,
        peak_mib: 0.0,
    };
    for _ in 0..RUNS {
        let start = Instant::now();
        let mut child = command
            .stdout(std::fs::File::create(output.path())?)
            .spawn()?;
        let status = loop {
            cost.peak_mib = cost.peak_mib.max(peak_mib(child.id()).unwrap_or(0.0));
            match child.try_wait()? {
                Some(status) => break status,
                None => std::thread::sleep(Duration::from_millis(2)),
            }
        };
        cost.seconds = cost.seconds.min(start.elapsed().as_secs_f64());
        ensure!(
            status.success(),
            "{} at {size} {} ended with {status}",
            job.name,
            job.unit
        );
        let report = serde_json::from_slice(&fs_err::read(output.path())?)?;
        ensure!(
            (job.is_done)(&report, size),
            "{} at {size} {} gave a wrong report: {report}",
            job.name,
            job.unit
        );
    }
    Ok(cost)
}

/// The kernel's own high-water mark, so nothing between two looks is missed.
fn peak_mib(process: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kib = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(kib.trim_end_matches("kB").trim().parse::<f64>().ok()? / 1024.0)
}
