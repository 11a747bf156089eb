//! The Action's first step, with stand-ins for `docker` and `curl` that reach nothing.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::support::{finished, folder_with, project_file};

const DOCKER: &str = "#!/bin/sh\n[ $1 = build ] && echo \"image $*\"\n";
/// Saves what the release would serve, with the checksum of `$SUMMED`.
const CURL: &str = r#"#!/bin/sh
archive=tfsleuth-$(uname -m)-linux.tar.gz
echo program >tfsleuth && tar -czf "$archive" tfsleuth
echo "$(sha256sum <"${SUMMED:-$archive}" | cut -c-64)  $archive" >"$archive.sha256"
"#;

/// The step's outputs.
fn prepare(variables: &[(&str, &str)]) -> String {
    let folder = folder_with(&[("docker", DOCKER), ("curl", CURL)]);
    for name in ["docker", "curl"] {
        std::fs::set_permissions(
            folder.path().join(name),
            std::fs::Permissions::from_mode(0o755),
        )
        .unwrap();
    }
    let mut command = Command::new("bash");
    command
        .arg(project_file("action/prepare"))
        .env_clear()
        .env("PATH", format!("{}:/usr/bin:/bin", folder.path().display()));
    command
        .env("GITHUB_ACTION_PATH", project_file(""))
        .env("RUNNER_TEMP", folder.path())
        .env("GITHUB_OUTPUT", folder.path().join("outputs"));
    command.envs(
        ["INPUT_IMAGE", "INPUT_CACHE", "INPUT_REPORTS", "INPUT_SHARD"].map(|name| (name, "")),
    );
    command.envs([
        ("RUNNER_OS", "Linux"),
        ("RUNNER_ARCH", "X64"),
        ("GITHUB_JOB", "triage"),
        ("GITHUB_EVENT_NAME", "issues"),
        ("GITHUB_SERVER_URL", "https://github.com"),
        ("ACTION_REPOSITORY", "o/r"),
        ("ACTION_REF", concat!("v", env!("CARGO_PKG_VERSION"))),
    ]);
    finished(command.envs(variables.iter().copied()), 0);
    std::fs::read_to_string(folder.path().join("outputs")).unwrap()
}

#[test]
fn with_no_image_a_releases_verified_binary_is_preferred_to_compiling() {
    assert!(prepare(&[]).contains("PREBUILT=tfsleuth"));
    assert!(!prepare(&[("SUMMED", "/dev/null")]).contains("PREBUILT"));
    assert!(!prepare(&[("ACTION_REF", "main")]).contains("PREBUILT"));
}

#[test]
fn every_job_restores_any_jobs_cache_and_only_events_that_may_write_save() {
    assert!(prepare(&[]).contains("cache_shared_prefix=tfsleuth-v1-X64-\n"));
    let saves = ["issues", "pull_request", "push", "schedule"]
        .map(|it| prepare(&[("GITHUB_EVENT_NAME", it)]).contains("saves_cache=true"));
    assert_eq!(saves, [false, false, true, true]);
}
