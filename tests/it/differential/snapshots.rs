//! `check` on a snapshot against the engine's plan on the raw state, which has a history.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;

use itertools::Itertools;
use serde_json::Value;

use super::repository::{Model, RELEASES};
use super::{applied, borrowed, changes_in, engine, is_true, on_mirror, planned, report};
use crate::support::check::Repository;
use crate::support::release::mirror_with;
use crate::support::{finished, folder_with, tfsleuth};

fn is_exact(report: &Value, real: &BTreeSet<String>) -> bool {
    let [certain, possible] = changes_in(report);
    report["verdict"] == "passed" && certain == *real && possible.is_empty()
}

fn added(base: &BTreeMap<String, Value>, head: &BTreeMap<String, Value>) -> BTreeSet<String> {
    let new = head.iter().filter(|(name, it)| base.get(*name) != Some(it));
    let change = |(name, after): (&String, &Value)| {
        // Gaining or losing `count` moves an object, and the base's update goes with it.
        let before = name.strip_suffix("[0]");
        let before = before.map_or(format!("{name}[0]"), str::to_owned);
        match name.strip_prefix("update ") {
            Some(address) if base.get(&before) == Some(after) => format!("move {address}"),
            _ => name.clone(),
        }
    };
    new.map(change).collect()
}

/// An edit to what the base creates or replaces shows in the engine's plan only as other values for that action.
/// The check may instead say what the edit does once the base is applied.
fn once_applied(
    real: &BTreeSet<String>,
    unapplied: &BTreeMap<String, Value>,
    report: &Value,
) -> BTreeSet<String> {
    let [certain, possible] = changes_in(report);
    let as_listed = real.iter().filter_map(|change| {
        let (action, address) = change.split_once(' ')?;
        let update = format!("update {address}");
        match action {
            _ if !unapplied.contains_key(change) => Some(change.clone()),
            "create"
                if possible
                    .iter()
                    .any(|it| it.ends_with(&format!(" {address}"))) =>
            {
                None
            }
            "replace" if certain.contains(&update) => Some(update),
            _ => Some(change.clone()),
        }
    });
    as_listed.collect()
}

/// If the engine plans the edit, returns whether the check is exact with the snapshot, and without it.
fn try_edit(seed: u64, mirror: &Path) -> Result<Option<[bool; 2]>, String> {
    let mut random = fastrand::Rng::with_seed(seed);
    let deployed = Model::new(&mut random, seed % 2 == 1, seed % 4 >= 1);
    // A word that the repository lacks, so that the snapshot has a stand-in for it.
    let withheld = deployed.withheld().replace("First", "Quokka");
    let cloud = applied(&deployed.files(), &withheld, mirror);
    let run = |arguments: &str| engine(cloud.path(), mirror, arguments).unwrap();
    let plan = |model: &Model| planned(&model.files(), cloud.path(), &withheld, mirror);
    if seed.is_multiple_of(5) {
        run("state rm terraform_data.first");
    }

    let repository = Repository::with(&borrowed(&deployed.files()));
    let shelf = folder_with(&[("state", &String::from_utf8(run("state pull")).unwrap())]);
    let mut snapshot = tfsleuth();
    snapshot
        .current_dir(repository.path())
        .args(["snapshot", "envs/app"]);
    snapshot
        .arg("--state")
        .arg(shelf.path().join("state"))
        .arg("--output")
        .arg(shelf.path());
    snapshot.args(withheld.split_whitespace().map(|it| format!("-{it}")));
    finished(on_mirror(&mut snapshot, mirror), 0);

    // A third of the bases have a change that was merged and not applied.
    let merged = seed
        .is_multiple_of(3)
        .then(|| deployed.edited_in_place(&mut random));
    let bases = merged.into_iter().chain([deployed]);
    let Some((unapplied, base)) = bases.filter_map(|it| Some((plan(&it)?, it))).next() else {
        return Ok(None);
    };
    let head = base.edited_in_place(&mut random);
    for model in [&base, &head] {
        repository.git(&["branch", "--force", "main", "HEAD"]);
        repository
            .git(&["rm", "-r", "."])
            .commit(&borrowed(&model.files()));
    }
    let real = plan(&head).map(|it| added(&unapplied, &it));

    let mut command = repository.command();
    command.arg("--snapshots").arg(shelf.path());
    let with = report(command, mirror);
    let case = format!(
        "seed {seed}: {real:?}, unapplied {:?}\n{base:?}\n{head:?}\n{with}",
        unapplied.keys()
    );
    let to_list = real.as_ref().map(|it| once_applied(it, &unapplied, &with));
    if !is_true(&with, to_list.as_ref(), true) {
        eprintln!("false: {case}");
        return Err(case);
    }
    Ok(real.map(|real| {
        if !is_exact(&with, &real) {
            eprintln!("not exact: {case}");
        }
        [with, report(repository.command(), mirror)].map(|it| is_exact(&it, &real))
    }))
}

/// Of the edits that the engine plans, returns the percentage that is exact with a snapshot.
fn compare(seeds: Range<u64>) -> usize {
    let mirror = mirror_with("random", &RELEASES);
    let halves = [0, 1].map(|half| seeds.clone().filter(move |it| it / 4 % 2 == half));
    let (exact, wrong): (Vec<_>, Vec<_>) = std::thread::scope(|scope| {
        let threads =
            halves.map(|it| scope.spawn(|| it.map(|it| try_edit(it, mirror.path())).collect_vec()));
        threads
            .into_iter()
            .flat_map(|it| it.join().unwrap())
            .partition_result()
    });
    let planned = exact.into_iter().flatten().collect_vec();
    let [with, without] = [0, 1].map(|side| planned.iter().filter(|it| it[side]).count());
    eprintln!(
        "of {}, {with} are exact with a snapshot and {without} without",
        planned.len()
    );
    assert!(wrong.is_empty(), "{} are false", wrong.len());
    with * 100 / planned.len()
}

#[test]
fn a_snapshot_gives_the_changes_of_the_raw_state() {
    assert_eq!(compare(0..12), 100);
}

#[test]
fn a_base_that_is_not_yet_applied_gives_no_false_answer() {
    // One drops a type's last block, and in one a new block's keys need what is yet to be created.
    assert_eq!(compare(3225..3226), 100);
    let mirror = mirror_with("random", &RELEASES);
    assert_eq!(try_edit(3370, mirror.path()), Ok(None));
    // These edit what the base is yet to create, and yet to replace.
    for seed in [4010, 4107] {
        assert!(try_edit(seed, mirror.path()).is_ok(), "{seed}");
    }
}

#[test]
#[ignore = "slow"]
fn a_snapshot_gives_the_changes_of_the_raw_state_over_300_edits() {
    assert!(compare(4000..4380) >= 97);
}
