//! Other releases to run, where the engine and a provider speak no protocol in common.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::model::{ProviderId, Subject, Toolchain, Version};

/// Engines load protocol 4, then 5, and then 5 and 6.
fn era(engine: &Version) -> usize {
    let starts = [Version::new(0, 12, 0), Version::new(0, 15, 4)];
    starts.iter().filter(|it| engine >= it).count()
}

/// The least unlike `refused` first: the providers in `free` go back a major version at a time, and only then does the
/// engine change. `free` and `engines` are the releases that may be taken, oldest first.
pub(crate) fn others(
    refused: &Toolchain,
    free: &BTreeMap<ProviderId, Vec<Version>>,
    engines: &[Version],
) -> Vec<Toolchain> {
    let own = era(&refused.engine_version);
    let mut found = vec![refused.clone()];
    // The newest engines refuse only what is too old.
    while let Some(last) = found.last().filter(|_| own < 2) {
        let mut older = last.clone();
        for (provider, version) in &mut older.providers {
            let mut releases = free.get(provider).into_iter().flatten();
            if let Some(before) = releases.rfind(|it| it.major < version.major) {
                *version = before.clone();
            }
        }
        if older == *last {
            break;
        }
        found.push(older);
    }
    let stable = || engines.iter().filter(|it| !it.is_prerelease());
    let later = stable().filter(|it| era(it) > own);
    let earlier = stable().rev().filter(|it| era(it) < own);
    let engine = Subject::Engine(refused.engine);
    let nearest = later.chain(earlier).unique_by(|it| era(it));
    found.extend(nearest.map(|it| refused.with(&engine, it)));
    found.split_off(1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::EngineKind;

    #[test]
    fn a_provider_that_nobody_named_gives_way_before_the_engine() {
        let versions = |text: &str| text.split(' ').map(|it| it.parse().unwrap()).collect_vec();
        let engines = versions("0.11.7 0.11.14 0.12.31 0.13.7 1.3.9 1.9.0");
        let acme: ProviderId = "acme".parse().unwrap();
        for (engine, releases, expected) in [
            (
                "0.11.14",
                "1.0.0 1.4.0 2.1.0 3.0.0 3.2.0",
                "0.11.14+2.1.0 0.11.14+1.4.0 0.12.31+3.2.0 1.3.9+3.2.0",
            ),
            ("0.13.7", "3.2.0", "1.3.9+3.2.0 0.11.14+3.2.0"),
            ("1.9.0", "2.1.0 3.2.0", "0.13.7+3.2.0 0.11.14+3.2.0"),
        ] {
            let refused = Toolchain {
                engine: EngineKind::Terraform,
                engine_version: engine.parse().unwrap(),
                providers: [(acme.clone(), Version::new(3, 2, 0))].into(),
            };
            let free = [(acme.clone(), versions(releases))].into();
            let pair = |it: &Toolchain| format!("{}+{}", it.engine_version, it.providers[&acme]);
            let found = others(&refused, &free, &engines);
            assert_eq!(found.iter().map(pair).join(" "), expected);
        }
    }
}
