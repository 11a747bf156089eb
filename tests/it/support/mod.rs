//! Runs the built program in a scrubbed environment.
#![allow(dead_code)]

pub(crate) mod github;
pub(crate) mod history;
pub(crate) mod release;
pub(crate) mod report;
pub(crate) mod sandbox;
pub(crate) mod site;
pub(crate) mod state;

pub(crate) mod check;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// Downloads are shared by all tests and kept between runs.
pub(crate) fn shared_cache() -> PathBuf {
    std::env::var_os("TFSLEUTH_TEST_CACHE").map_or_else(
        || Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"),
        PathBuf::from,
    )
}

/// The program, with none of the caller's tfsleuth, GitHub or engine settings, and no source.
pub(crate) fn bare_tfsleuth() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tfsleuth"));
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if ["TFSLEUTH_", "GITHUB_", "GH_", "INPUT_", "RUNNER_", "TF_"]
            .iter()
            .any(|prefix| text.starts_with(prefix))
        {
            command.env_remove(&name);
        }
    }
    command
}

/// The program, with releases from conda-forge and no remembered results.
pub(crate) fn tfsleuth() -> Command {
    let mut command = bare_tfsleuth();
    command
        .env("TFSLEUTH_SOURCE", "conda-forge")
        .env("TFSLEUTH_FRESH", "true")
        .env("TFSLEUTH_CACHE_DIR", shared_cache())
        .env("TFSLEUTH_CACHE_LIMIT", "20GiB");
    command
}

/// Runs the command, checks its exit status, and parses its JSON report.
#[track_caller]
pub(crate) fn report_of(command: &mut Command, status: i32) -> Value {
    let output = finished(command.args(["--format", "json"]), status);
    serde_json::from_slice(&output.stdout).unwrap()
}

#[track_caller]
pub(crate) fn finished(command: &mut Command, status: i32) -> Output {
    let output = command.output().unwrap();
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert_eq!(output.status.code(), Some(status), "{stdout}\n{stderr}");
    output
}

pub(crate) fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    write_files(folder.path(), files);
    folder
}

pub(crate) fn write_files(folder: &Path, files: &[(&str, &str)]) {
    for (name, text) in files {
        let path = folder.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
}

pub(crate) fn project_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Other people's data, which is not part of the project. Says so when it is absent.
pub(crate) fn reference_data(path: &str) -> Option<PathBuf> {
    let found = project_file("../shared/reference/data").join(path);
    if !found.exists() {
        eprintln!("skipped: the reference data {path} is absent");
    }
    found.exists().then_some(found)
}
