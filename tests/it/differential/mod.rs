//! `check` against the real engine's `init`, `apply` and `plan` on local state, over random edits.

mod graph;
mod linked;
mod repository;
mod snapshots;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;
use serde_json::Value;
use tempfile::TempDir;

use self::repository::{Model, RELEASES};
use crate::support::check::{Repository, rows};
use crate::support::release::{mirror_with, stored_content};
use crate::support::sandbox::sandboxed;
use crate::support::{folder_with, write_files};

const ENGINE: &str = "1.15.5";

/// The files of the base, and of the head.
type Change = [Vec<(String, String)>; 2];

fn borrowed(files: &[(String, String)]) -> Vec<(&str, &str)> {
    files
        .iter()
        .map(|(path, text)| (path.as_str(), text.as_str()))
        .collect()
}

fn check([base, head]: &Change, mirror: &Path) -> Value {
    let repository = Repository::with(&borrowed(base));
    repository.git(&["rm", "-r", "."]).commit(&borrowed(head));
    report(repository.command(), mirror)
}

fn on_mirror<'a>(command: &'a mut Command, mirror: &Path) -> &'a mut Command {
    command.args(["--engine-source", "conda-forge", "--source"]);
    command
        .arg(mirror)
        .arg(format!("--engine=terraform@{ENGINE}"))
}

fn report(mut command: Command, mirror: &Path) -> Value {
    let output = on_mirror(&mut command, mirror)
        .arg("--format=json")
        .output()
        .unwrap();
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
}

/// What the engine prints, if it succeeds.
fn engine(top: &Path, mirror: &Path, arguments: &str) -> Option<Vec<u8>> {
    let mut command = sandboxed(top, "envs/app");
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

/// A checkout with the state of its apply.
fn applied(files: &[(String, String)], withheld: &str, mirror: &Path) -> TempDir {
    let folder = folder_with(&borrowed(files));
    let apply = format!("apply -input=false -auto-approve{withheld}");
    for arguments in ["init -input=false", &apply] {
        engine(folder.path(), mirror, arguments).expect("the base is valid");
    }
    folder
}

/// From a fresh checkout, each change over the state in `before`, with its new values. `None` if the plan fails.
fn planned(
    files: &[(String, String)],
    before: &Path,
    withheld: &str,
    mirror: &Path,
) -> Option<BTreeMap<String, Value>> {
    let after = folder_with(&borrowed(files));
    for state in ["envs/app/terraform.tfstate", "envs/app/one.tfstate"] {
        if let Ok(text) = std::fs::read_to_string(before.join(state)) {
            write_files(after.path(), &[(state, &text)]);
        }
    }
    let run = |arguments: &str| engine(after.path(), mirror, arguments);
    run("init -input=false")?;
    run(&format!("plan -input=false -out=plan{withheld}"))?;
    let plan: Value = serde_json::from_slice(&run("show -json plan")?).unwrap();
    let changes = plan["resource_changes"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|it| it["mode"] == "managed")
        .filter_map(|it| {
            let action = match it["change"]["actions"].as_array()?.as_slice() {
                [_] if !it["change"]["importing"].is_null() => "import",
                [one] if one == "no-op" && it["previous_address"].is_string() => "move",
                [one] => one.as_str().filter(|it| *it != "no-op")?,
                _ => "replace",
            };
            Some((
                format!("{action} {}", it["address"].as_str()?),
                it["change"]["after"].clone(),
            ))
        });
    Some(changes.collect())
}

/// The head's changes over the base's state. `None` if the head fails.
fn real_changes([base, head]: &Change, withheld: &str, mirror: &Path) -> Option<BTreeSet<String>> {
    let before = applied(base, withheld, mirror);
    Some(
        planned(head, before.path(), withheld, mirror)?
            .into_keys()
            .collect(),
    )
}

/// The certain ones, and the possible ones.
fn changes_in(report: &Value) -> [BTreeSet<String>; 2] {
    ["changes", "possible_changes"].map(|list| {
        let roots = report["roots"].as_array().unwrap().iter();
        roots
            .flat_map(|it| rows(&it[list], &["action", "address"]))
            .collect()
    })
}

/// Whether a report is borne out by the engine's own changes.
fn is_true(report: &Value, real: Option<&BTreeSet<String>>, withholds: bool) -> bool {
    let roots = || report["roots"].as_array().unwrap().iter();
    let [certain, possible] = changes_in(report);
    // The key of an instance may be made up.
    let block = |change: &str| change.split('[').next().unwrap().to_owned();
    let is_possible =
        |change: &String| withholds && possible.iter().any(|it| block(it) == block(change));
    let has_another_state =
        roots().any(|it| rows(&it["doubts"], &["kind"]).contains(&"backend".to_owned()));
    match (report["verdict"].as_str().unwrap(), real) {
        ("passed", Some(real)) => {
            certain.is_subset(real) && real.difference(&certain).all(is_possible)
        }
        ("passed", None) | ("failed", Some(_)) => false,
        (_, Some(real)) => certain.is_subset(real) || has_another_state,
        (_, None) => true,
    }
}

/// Whether variables were withheld, the verdict, and whether the engine plans the change.
type Outcome = (bool, String, bool);

fn try_edit(seed: u64, mirror: &Path) -> Result<Outcome, String> {
    let mut random = fastrand::Rng::with_seed(seed);
    let (is_simulated, withholds) = (seed % 2 == 1, seed % 4 >= 2);
    let base = Model::new(&mut random, is_simulated, withholds);
    let head = base.edited(&mut random);
    let change = [base.files(), head.files()];
    let report = check(&change, mirror);
    let real = real_changes(&change, &base.withheld(), mirror);
    if !is_true(&report, real.as_ref(), withholds) {
        let failure = format!("seed {seed}: {real:?}\n{base:?}\n{head:?}\n{report}");
        eprintln!("{failure}");
        return Err(failure);
    }
    Ok((
        withholds,
        report["verdict"].as_str().unwrap().to_owned(),
        real.is_some(),
    ))
}

/// Returns, of the edits that the engine plans with nothing withheld, how many are inconclusive and how many there are.
fn compare(seeds: Range<u64>) -> (usize, usize) {
    let mirror = mirror_with("random", &RELEASES);
    let halves = [0, 1].map(|half| seeds.clone().filter(move |it| it / 4 % 2 == half));
    let (outcomes, wrong): (Vec<_>, Vec<_>) = std::thread::scope(|scope| {
        let threads =
            halves.map(|it| scope.spawn(|| it.map(|it| try_edit(it, mirror.path())).collect_vec()));
        threads
            .into_iter()
            .flat_map(|it| it.join().unwrap())
            .partition_result()
    });
    let counts: BTreeMap<_, _> = outcomes.iter().counts().into_iter().collect();
    eprintln!(
        "by whether variables are withheld, verdict, and whether the engine plans: {counts:?}"
    );
    assert!(wrong.is_empty(), "{} are false", wrong.len());
    let planned = outcomes
        .iter()
        .filter(|(withholds, _, plans)| !withholds && *plans);
    let doubts = planned.clone().filter(|(_, it, _)| it == "inconclusive");
    (doubts.count(), planned.count())
}

#[test]
fn check_agrees_with_the_engine() {
    let (doubts, planned) = compare(0..36);
    assert!(
        doubts * 5 <= planned,
        "{doubts} of {planned} are inconclusive"
    );
}

#[test]
#[ignore = "slow"]
fn check_agrees_with_the_engine_over_1000_edits() {
    let (doubts, planned) = compare(3000..4000);
    assert!(
        doubts * 100 <= planned * 3,
        "{doubts} of {planned} are inconclusive"
    );
}

/// The engine plans the whole root, and `check` only its slice.
fn compare_slices(seeds: Range<u64>) {
    let mirror = mirror_with("null", &[graph::RELEASE]);
    let try_edit = |seed: u64| {
        let change = graph::edited(&mut fastrand::Rng::with_seed(seed), seed % 4 >= 2);
        let report = check(&change, mirror.path());
        let real = real_changes(&change, "", mirror.path());
        let is_same = is_true(&report, real.as_ref(), false) && report["verdict"] != "inconclusive";
        (!is_same).then(|| format!("seed {seed}: {real:?}\n{}\n{report}", change[1][0].1))
    };
    let wrong = std::thread::scope(|scope| {
        let halves = [0, 1].map(|half| seeds.clone().filter(move |it| it % 2 == half));
        let threads = halves.map(|it| scope.spawn(|| it.filter_map(try_edit).collect_vec()));
        threads.map(|it| it.join().unwrap()).concat()
    });
    assert!(
        wrong.is_empty(),
        "{} differ:\n{}",
        wrong.len(),
        wrong.join("\n\n")
    );
}

#[test]
fn a_slice_has_the_changes_of_its_whole_root() {
    compare_slices(0..24);
}

#[test]
#[ignore = "slow"]
fn a_slice_has_the_changes_of_its_whole_root_over_300_edits() {
    compare_slices(1000..1300);
}
