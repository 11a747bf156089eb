//! Each limit ends a probe and is named. Every load here is finite, so that a broken limit fails
//! its test and spares the machine.

use tempfile::TempDir;

use super::{check, root_with_script, under_both};
use crate::support::{folder_with, report_of};

under_both!(
    a_probe_inside_every_limit_passes,
    a_loop_hits_the_time_limit,
    a_huge_count_hits_the_memory_limit,
    memory_is_summed_over_processes,
    many_processes_hit_the_task_limit,
    files_in_both_folders_hit_the_scratch_limit,
    empty_files_hit_the_scratch_limit,
    a_flood_hits_the_output_limit,
    stopping_every_process_does_not_stop_the_watchdog,
    killing_the_worker_is_no_failure,
);

#[track_caller]
fn assert_stopped(sandbox: &str, root: &TempDir, limits: &str, reason: &str) {
    std::fs::write(
        root.path().join("tfsleuth.toml"),
        format!("[limits]\n{limits}\n"),
    )
    .unwrap();
    let report = report_of(&mut check(sandbox, root), 0);
    assert_eq!(report["roots"][0]["coverage"]["exercised"], 0, "{report}");
    assert_ne!(report["verdict"], "failed", "{report}");
    assert!(report.to_string().contains(reason), "{report}");
}

#[track_caller]
fn assert_hits(sandbox: &str, script: &str, setting: &str, value: &str) {
    let (limits, reason) = (format!("{setting} = {value}"), format!("limits.{setting}"));
    assert_stopped(sandbox, &root_with_script(script), &limits, &reason);
}

/// The control for the cases below. It also leaves more orphans than the limit on tasks.
fn a_probe_inside_every_limit_passes(sandbox: &str) {
    let root = root_with_script(
        "head -c 4M /dev/zero >file; for _ in $(seq 250); do (true &); sleep 0.001; done",
    );
    let limits = "[limits]\nprobe_memory = '256MiB'\nprobe_tasks = 200\nprobe_scratch = '16MiB'\nprobe_output = '1MiB'\n";
    std::fs::write(root.path().join("tfsleuth.toml"), limits).unwrap();
    let report = report_of(&mut check(sandbox, &root), 0);
    assert_eq!(report["verdict"], "passed", "{report}");
    assert_eq!(report["roots"][0]["depth"], "apply");
}

fn a_loop_hits_the_time_limit(sandbox: &str) {
    assert_hits(
        sandbox,
        "while ((SECONDS < 40)); do sleep 1; done",
        "probe_time",
        "'3s'",
    );
}

fn a_huge_count_hits_the_memory_limit(sandbox: &str) {
    let root = folder_with(&[(
        "main.tf",
        "resource \"terraform_data\" \"many\" { count = 1000000 }",
    )]);
    assert_stopped(
        sandbox,
        &root,
        "probe_memory = '256MiB'\nprobe_time = '1m'",
        "limits.probe_memory",
    );
}

fn memory_is_summed_over_processes(sandbox: &str) {
    let script =
        "for _ in 1 2 3 4; do (head -c 80M /dev/zero; sleep 20) | tail >/dev/null & done; wait";
    assert_hits(sandbox, script, "probe_memory", "'256MiB'");
}

fn many_processes_hit_the_task_limit(sandbox: &str) {
    assert_hits(
        sandbox,
        "for _ in $(seq 300); do sleep 20 & done; wait",
        "probe_tasks",
        "200",
    );
}

fn files_in_both_folders_hit_the_scratch_limit(sandbox: &str) {
    assert_hits(
        sandbox,
        "head -c 10M /dev/zero | tee /tmp/file >file",
        "probe_scratch",
        "'16MiB'",
    );
}

fn empty_files_hit_the_scratch_limit(sandbox: &str) {
    assert_hits(
        sandbox,
        "cd /tmp; seq 20000 | xargs touch",
        "probe_scratch",
        "'16MiB'",
    );
}

fn a_flood_hits_the_output_limit(sandbox: &str) {
    assert_hits(
        sandbox,
        "yes $(seq 200) | head -c 4M",
        "probe_output",
        "'1MiB'",
    );
}

/// Selects the sandbox's tfsleuth processes, and does nothing outside a sandbox.
const WORKERS: &str = "grep -qx tfsleuth /proc/1/comm || exit; workers=$(grep -lx tfsleuth /proc/[0-9]*/comm | cut -d/ -f3)";

fn stopping_every_process_does_not_stop_the_watchdog(sandbox: &str) {
    let script = format!("{WORKERS}; kill -STOP $workers; head -c 18M /dev/zero >/tmp/file");
    let limits = "probe_scratch = '16MiB'\nprobe_time = '1m'";
    assert_stopped(
        sandbox,
        &root_with_script(&script),
        limits,
        "limits.probe_scratch",
    );
}

fn killing_the_worker_is_no_failure(sandbox: &str) {
    let root = root_with_script(&format!("{WORKERS}; kill -KILL $workers"));
    assert_stopped(sandbox, &root, "", "killed by signal 9");
}
