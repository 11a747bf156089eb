//! Time and peak memory at the usual size of a job and at ten times that, as ratios.
//!
//!     cargo bench --bench scale -- [--bin PATH] [JOB...]
#![allow(clippy::print_stdout)]

mod check;
mod code;
mod log;
mod measure;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use clap::Parser;
use serde_json::Value;

use self::measure::measure;

struct Job {
    name: &'static str,
    unit: &'static str,
    usual_size: usize,
    /// Writes an input of this size into an empty folder, and gives the command its arguments.
    prepare: fn(&Path, usize, &mut Command) -> Result<()>,
    /// Whether the JSON report shows that the whole job was done.
    is_done: fn(&Value, usize) -> bool,
}

const JOBS: &[Job] = &[log::JOB, code::JOB, check::ROOTS, check::RESOURCES];

#[derive(Parser)]
struct Arguments {
    /// The program to measure.
    #[arg(long, default_value = env!("CARGO_BIN_EXE_tfsleuth"))]
    bin: PathBuf,
    /// Run only these jobs.
    jobs: Vec<String>,
    /// Passed by `cargo bench`.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let Arguments { bin, jobs, .. } = Arguments::parse();
    let bin = fs_err::canonicalize(bin)?;
    for name in &jobs {
        ensure!(
            JOBS.iter().any(|job| job.name == name),
            "there is no job called {name}"
        );
    }
    println!("| Job | Size | Seconds | Peak MiB |\n|---|---|---|---|");
    for job in JOBS
        .iter()
        .filter(|job| jobs.is_empty() || jobs.iter().any(|name| name == job.name))
    {
        let (usual, large) = (
            measure(&bin, job, job.usual_size)?,
            measure(&bin, job, 10 * job.usual_size)?,
        );
        for cost in [&usual, &large] {
            println!(
                "| {} | {} {} | {:.2} | {:.0} |",
                job.name, cost.size, job.unit, cost.seconds, cost.peak_mib
            );
        }
        println!(
            "| {} | 10× | {:.1}× | {:.1}× |",
            job.name,
            large.seconds / usual.seconds,
            large.peak_mib / usual.peak_mib
        );
    }
    Ok(())
}
