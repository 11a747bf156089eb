//! `--provider-binary`, `verify` and `--commits`, with real releases as the builds.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::history::{BUILD, commit_named, git, write_history};
use crate::support::release::provider_executable;
use crate::support::{finished, folder_with, project_file, report_of, tfsleuth, write_files};

const PASSWORD: &str = "resource \"random_password\" \"key\" {\n  length = 96\n}\n";
const SAVED: &str = "[bisect]\nbad = \"3.5.0\"\nexpect = \"Hash Generation Error\"\n";

fn reproduction() -> TempDir {
    folder_with(&[("main.tf", PASSWORD), ("tfsleuth.toml", SAVED)])
}

fn with_build(command: &str, input: &Path, build: &Path) -> Command {
    let mut program = tfsleuth();
    program.arg(command).arg(input).arg(format!(
        "--provider-binary=hashicorp/random={}",
        build.display()
    ));
    program
}

#[test]
fn verify_tells_a_fix_from_a_failure_and_from_what_is_no_provider() {
    let (report, scratch) = (
        project_file("cases/complete/random-password-long/report.md"),
        folder_with(&[("script", "#!/bin/sh\necho hello\n")]),
    );
    for (build, status, verdict) in [
        (provider_executable("random", "3.5.1"), 0, "fixed"),
        (provider_executable("random", "3.5.0"), 1, "still-fails"),
        (scratch.path().join("script"), 125, "inconclusive"),
    ] {
        let report = report_of(&mut with_build("verify", &report, &build), status);
        assert_eq!(
            [&report["verdict"], &report["cases"][0]["runs"]],
            [&json!(verdict), &json!(2)],
            "{report:#}"
        );
    }
}

#[test]
fn a_result_is_remembered_by_the_builds_digest_and_not_its_path() {
    let (folder, scratch) = (reproduction(), TempDir::new().unwrap());
    let build = scratch.path().join("provider");
    for (version, status) in [("3.5.0", 1), ("3.5.1", 0)] {
        std::fs::copy(provider_executable("random", version), &build).unwrap();
        finished(
            with_build("verify", folder.path(), &build).env("TFSLEUTH_FRESH", "false"),
            status,
        );
    }
}

#[test]
fn a_suite_gives_one_table_and_a_changed_error_is_no_fix() {
    let later = format!(
        "{PASSWORD}resource \"terraform_data\" \"a\" {{\n  input = tonumber(random_password.key.bcrypt_hash)\n}}\n"
    );
    let suite = folder_with(&[
        ("fixed/main.tf", PASSWORD),
        ("fixed/tfsleuth.toml", SAVED),
        ("later/main.tf", &later),
        ("later/tfsleuth.toml", SAVED),
        ("never/failed/main.tf", "resource \"random_pet\" \"a\" {}\n"),
        ("never/failed/tfsleuth.toml", SAVED),
    ]);
    let verify = || {
        with_build(
            "verify",
            suite.path(),
            &provider_executable("random", "3.5.1"),
        )
    };
    let report = report_of(&mut verify(), 1);
    assert_eq!(
        [0, 1, 2].map(|index| &report["cases"][index]["verdict"]),
        ["fixed", "still-fails", "inconclusive"],
        "{report:#}"
    );
    let text =
        String::from_utf8(finished(verify().env("TFSLEUTH_FRESH", "false"), 1).stdout).unwrap();
    assert!(
        text.starts_with("This build passes 1 of 3 reproductions, and fails 1."),
        "{text}"
    );
}

#[test]
fn a_build_stands_in_for_its_provider_on_other_commands() {
    let (folder, build) = (
        folder_with(&[("main.tf", PASSWORD)]),
        provider_executable("random", "3.5.0"),
    );
    let report = report_of(&mut with_build("bisect", folder.path(), &build), 0);
    assert_eq!(
        [
            &report["verdict"],
            &report["run"]["providers"]["hashicorp/random"]
        ],
        ["reproduced", "0.0.0-build"]
    );
    let report = report_of(&mut with_build("check", folder.path(), &build), 1);
    assert!(
        report["roots"][0]["diagnostics"]
            .to_string()
            .contains("Hash Generation Error"),
        "{report:#}"
    );
    let refused = finished(
        &mut with_build("check", folder.path(), &folder.path().join("absent")),
        2,
    );
    assert!(String::from_utf8_lossy(&refused.stderr).contains("there is no file"));
}

fn search(repository: &Path, build: &str) -> Value {
    let folder = reproduction();
    let mut command = tfsleuth();
    command
        .env("TFSLEUTH_FRESH", "false")
        .arg("bisect")
        .arg(folder.path())
        .arg("--commits")
        .arg(repository);
    report_of(command.args(["--build", build]), 0)["bisection"].take()
}

#[test]
fn the_cause_inside_a_merge_and_the_fix_are_found_as_git_bisect_finds_them() {
    let repository = TempDir::new().unwrap();
    let top = repository.path();
    write_history(
        top,
        "start=3.4.3 v3.4.3 a broken= mended=3.4.3 ( b cause=3.5.0 c | d ) e v3.5.0 f fix=3.5.1 g v3.5.1",
    );
    write_files(top, &[("release", "edited"), ("untracked", "kept")]);
    let builds = TempDir::new().unwrap();
    let log = builds.path().join("log");
    let build = format!("{BUILD} && git rev-parse HEAD >>{}", log.display());

    let found = search(top, &build);
    assert_eq!(
        [&found["first_bad_commit"], &found["fixed_in_commit"]],
        [&commit_named(top, "cause"), &commit_named(top, "fix")],
        "{found:#}"
    );
    assert_eq!(found["cause_commits"]["title"], "cause");
    assert_eq!(git(top, "status --porcelain"), "M release\n?? untracked");
    let built = std::fs::read_to_string(&log).unwrap();
    assert_eq!(
        search(top, &build)["first_bad_commit"],
        found["first_bad_commit"]
    );
    assert_eq!(std::fs::read_to_string(&log).unwrap(), built);

    git(top, "checkout --force main");
    git(top, "bisect start v3.5.0 v3.4.3");
    let (folder, program) = (reproduction(), tfsleuth());
    let script = r#"test -f "$(cat release)" || exit 125; "$0" verify "$1" --provider-binary "hashicorp/random=$(cat release)""#;
    let mut run = Command::new("git");
    run.current_dir(top).envs(
        program
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    finished(
        run.args(["bisect", "run", "sh", "-c", script])
            .arg(program.get_program())
            .arg(folder.path()),
        0,
    );
    assert_eq!(
        git(top, "rev-parse refs/bisect/bad"),
        found["first_bad_commit"]
    );
}

#[test]
fn an_unbuildable_commit_at_the_boundary_makes_a_range_and_a_missing_tag_is_named() {
    let repository = TempDir::new().unwrap();
    write_history(
        repository.path(),
        "start=3.4.3 v3.4.3 a broken= after=3.5.0 b v3.5.0",
    );
    let found = search(repository.path(), BUILD);
    let range = &found["cause_commits"];
    assert_eq!(
        [
            &found["first_bad_commit"],
            &range["title"],
            &range["untested"]
        ],
        [&Value::Null, &json!("after"), &json!(1)],
        "{found:#}"
    );
    assert!(
        found["warnings"].to_string().contains("no tag v3.5.1"),
        "{found:#}"
    );
}

#[test]
fn builds_that_do_not_behave_as_the_releases_do_blame_no_commit() {
    let repository = TempDir::new().unwrap();
    write_history(repository.path(), "start=3.5.0 v3.4.3 a b v3.5.0 c v3.5.1");
    let found = search(repository.path(), BUILD);
    assert!(
        found["cause_commits"].is_null() && found["fix_commits"].is_null(),
        "{found:#}"
    );
}
