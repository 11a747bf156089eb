//! Merging shards, and what an issue remembers.

use super::saved_canary;
use crate::report::{Canary, CanaryMemory, CanaryVerdict, Shard};

const TLS: &str = "hashicorp/tls";

fn shards() -> [Canary; 2] {
    [(1, "envs/dev"), (2, "envs/prod")].map(|(index, root)| {
        let mut part = saved_canary();
        part.shard = Some(Shard { index, count: 2 });
        part.upgrades.retain(|upgrade| upgrade.root == root);
        part.untested.clear();
        part.concluded()
    })
}

fn with_tls(verdict: CanaryVerdict) -> Canary {
    let mut canary = saved_canary();
    canary.upgrades[2].verdict = verdict;
    canary.concluded()
}

#[test]
fn a_break_beyond_the_constraints_fails_nothing() {
    let [dev, prod] = shards();
    assert_eq!(dev.verdict, CanaryVerdict::Safe);
    assert!(dev.breaking_providers().is_empty() && !dev.failed());
    let whole = Canary::merge(vec![prod, dev]).unwrap();
    assert!(whole.failed() && whole.shard.is_none());
    assert_eq!(Vec::from_iter(whole.breaking_providers()), [TLS]);
    assert_eq!(whole.upgrades[0].root, "envs/dev");
}

#[test]
fn an_untested_root_is_not_safe() {
    assert_eq!(
        with_tls(CanaryVerdict::Safe).verdict,
        CanaryVerdict::Inconclusive
    );
}

#[test]
fn an_incomplete_or_mixed_set_is_refused() {
    let [dev, prod] = shards();
    let changed = |change: fn(&mut Canary)| {
        let mut part = prod.clone();
        change(&mut part);
        vec![dev.clone(), part]
    };
    for (parts, why) in [
        (vec![dev.clone()], "2/2 did not report"),
        (vec![dev.clone(), dev.clone()], "given twice"),
        (Vec::new(), "one run"),
        (changed(|part| part.shard = None), "one run"),
        (
            changed(|part| part.shard = Some(Shard { index: 3, count: 2 })),
            "no shard 3/2",
        ),
        (changed(|part| part.commit = None), "different commits"),
        (changed(|part| part.unreached.push("late".into())), "late"),
    ] {
        let error = Canary::merge(parts).unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
    }
}

#[test]
fn an_issue_closes_only_when_its_roots_are_seen_to_recover() {
    let broken = saved_canary().memory(TLS, &CanaryMemory::default());
    assert!(broken.affected.contains("envs/prod"));
    assert_eq!(broken.baselines["envs/prod"], "4.1.0");
    assert_eq!(
        with_tls(CanaryVerdict::Inconclusive).memory(TLS, &broken),
        broken
    );

    let mut unloadable = saved_canary();
    unloadable.upgrades.pop();
    assert_eq!(unloadable.memory(TLS, &broken), CanaryMemory::default());
    unloadable.untested[0].root = "envs/prod".into();
    assert_eq!(unloadable.memory(TLS, &broken), broken);

    let recovered = with_tls(CanaryVerdict::Safe).memory(TLS, &broken);
    assert!(recovered.affected.is_empty());
    assert_eq!(recovered.baselines["envs/prod"], "4.2.0");
}

#[test]
fn every_root_falls_in_exactly_one_shard() {
    let shares = [1, 2, 3].map(|index| Shard::share(Some(Shard { index, count: 3 }), 0..5));
    assert_eq!(shares, [vec![0, 3], vec![1, 4], vec![2]]);
}
