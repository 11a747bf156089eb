//! What the first release stored still opens. That release's build wrote or read each fixture.

use std::process::Command;

use crate::support::check::{Repository, rows};
use crate::support::report::answer;
use crate::support::{finished, folder_with, project_file, report_of, tfsleuth};

fn stored(name: &str) -> std::path::PathBuf {
    project_file("tests/fixtures/release-1").join(name)
}

#[test]
fn a_saved_reproduction_gives_the_same_answer() {
    let reproduction = folder_with(&[]);
    finished(
        Command::new("cp")
            .arg("-r")
            .arg(stored("reproduction/."))
            .arg(reproduction.path()),
        0,
    );
    let report = report_of(tfsleuth().arg("bisect").arg(reproduction.path()), 0);
    let then = serde_json::from_slice(&std::fs::read(stored("triage.json")).unwrap()).unwrap();
    assert_eq!(answer(&report), answer(&then));
}

#[test]
fn settings_mean_the_same() {
    let settings = std::fs::read_to_string(stored("tfsleuth.toml")).unwrap();
    let pet = |length| {
        format!(
            "variable \"length\" {{}}\n\nresource \"random_pet\" \"name\" {{\n  length = {length}\n}}\n"
        )
    };
    let repository = Repository::with(&[
        ("tfsleuth.toml", &settings),
        ("main.tf", &pet("var.length")),
    ]);
    let root = &repository
        .commit(&[("main.tf", &pet("var.length + 1"))])
        .check(1)["roots"][0];
    assert_eq!(
        rows(&root["changes"], &["action", "unverified"]),
        ["replace false"]
    );
    assert_eq!(root["releases"]["terraform"], "1.15.5");
}

#[test]
fn a_cache_keeps_its_entries() {
    let cache = folder_with(&[]);
    finished(
        Command::new("cp")
            .arg("-r")
            .arg(stored("cache/."))
            .arg(cache.path()),
        0,
    );
    let listed = report_of(
        tfsleuth()
            .args(["cache", "list", "--cache-dir"])
            .arg(cache.path()),
        0,
    );
    assert_eq!(
        rows(&listed["entries"], &["name"]),
        ["hashicorp/random 1.0.0 from this machine"]
    );
}
