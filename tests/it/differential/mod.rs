//! `check` against the real engine's `init`, `apply` and `plan` on local state, over random edits.

mod repository;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use self::repository::{Model, RELEASES};
use crate::support::check::{Repository, rows};
use crate::support::release::{mirror_with, stored_content};
use crate::support::{folder_with, write_files};

const ENGINE: &str = "1.15.5";

fn borrowed(files: &[(String, String)]) -> Vec<(&str, &str)> {
    files
        .iter()
        .map(|(path, text)| (path.as_str(), text.as_str()))
        .collect()
}

fn check(base: &Model, head: &Model, mirror: &Path) -> Value {
    let repository = Repository::with(&borrowed(&base.files()));
    repository
        .git(&["rm", "-r", "."])
        .commit(&borrowed(&head.files()));
    let mut command = repository.command();
    command.args([
        "--format",
        "json",
        "--engine-source",
        "conda-forge",
        "--engine",
        &format!("terraform@{ENGINE}"),
    ]);
    let output = command.arg("--source").arg(mirror).output().unwrap();
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
}

/// What the engine prints, if it succeeds. It has no network, and can write only in `top`.
fn engine(top: &Path, mirror: &Path, arguments: &str) -> Option<Vec<u8>> {
    let stored = stored_content("bwrap").map(|it| it.join("bin/bwrap"));
    let mut command = Command::new(stored.unwrap_or(PathBuf::from("bwrap")));
    command.args([
        "--unshare-all",
        "--clearenv",
        "--ro-bind",
        "/",
        "/",
        "--dev",
        "/dev",
        "--tmpfs",
        "/dev/shm",
    ]);
    command.args([
        "--setenv",
        "TMPDIR",
        "/dev/shm",
        "--setenv",
        "HOME",
        "/dev/shm",
        "--setenv",
        "CHECKPOINT_DISABLE",
        "1",
    ]);
    command
        .arg("--bind")
        .args([top, top])
        .arg("--chdir")
        .arg(top.join("envs/app"));
    command.args([
        "--setenv",
        "TF_CLI_ARGS_init",
        &format!("-plugin-dir={}", mirror.display()),
    ]);
    command.arg(
        stored_content(&format!("terraform-{ENGINE}-"))
            .unwrap()
            .join("terraform"),
    );
    let output = command.args(arguments.split(' ')).output().unwrap();
    output.status.success().then_some(output.stdout)
}

/// The head's changes over the base's state, each from a fresh checkout. `None` if the head fails.
fn real_changes(base: &Model, head: &Model, mirror: &Path) -> Option<BTreeSet<String>> {
    let before = folder_with(&borrowed(&base.files()));
    for arguments in ["init -input=false", "apply -input=false -auto-approve"] {
        engine(before.path(), mirror, arguments).expect("the base is valid");
    }
    let after = folder_with(&borrowed(&head.files()));
    for state in ["envs/app/terraform.tfstate", "envs/app/one.tfstate"] {
        if let Ok(text) = std::fs::read_to_string(before.path().join(state)) {
            write_files(after.path(), &[(state, &text)]);
        }
    }
    let run = |arguments| engine(after.path(), mirror, arguments);
    run("init -input=false")?;
    run("plan -input=false -out=plan")?;
    let plan: Value = serde_json::from_slice(&run("show -json plan")?).unwrap();
    run("apply plan")?;
    let changes = plan["resource_changes"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|it| {
            let action = match it["change"]["actions"].as_array()?.as_slice() {
                [one] => one.as_str().filter(|it| *it != "no-op")?,
                _ => "replace",
            };
            Some(format!("{action} {}", it["address"].as_str()?))
        });
    Some(changes.collect())
}

fn compare(seeds: Range<u64>) {
    let mirror = mirror_with("random", &RELEASES);
    let mut counts: BTreeMap<(String, bool), u64> = BTreeMap::new();
    let mut wrong = Vec::new();
    for seed in seeds.clone() {
        let mut random = fastrand::Rng::with_seed(seed);
        let base = Model::new(&mut random);
        let head = base.edited(&mut random);
        let report = check(&base, &head, mirror.path());
        let real = real_changes(&base, &head, mirror.path());
        let roots = report["roots"].as_array().unwrap().iter();
        let changes: BTreeSet<_> = roots
            .flat_map(|it| rows(&it["changes"], &["action", "address"]))
            .collect();
        let verdict = report["verdict"].as_str().unwrap();
        if (verdict == "passed" && real != Some(changes)) || (verdict == "failed" && real.is_some())
        {
            wrong.push(format!(
                "seed {seed}: {real:?}\n{base:?}\n{head:?}\n{report}"
            ));
        }
        *counts
            .entry((verdict.to_owned(), real.is_some()))
            .or_default() += 1;
    }
    eprintln!("by verdict, and whether the real engine succeeds: {counts:?}");
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
    let doubts: u64 = counts
        .iter()
        .filter(|((it, _), _)| it == "inconclusive")
        .map(|(_, it)| it)
        .sum();
    assert!(doubts * 3 <= seeds.end - seeds.start, "too few answers");
}

#[test]
fn check_agrees_with_the_engine() {
    compare(0..36);
}

#[test]
#[ignore = "slow"]
fn check_agrees_with_the_engine_over_500_edits() {
    compare(1000..1500);
}
