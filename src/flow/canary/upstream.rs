//! A report of a break for the provider's maintainers, with the smallest configuration that shows it.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::Result;

use crate::config::graph::Graph;
use crate::config::modules::modules;
use crate::config::{self, Configuration, Grain, VENDORED};
use crate::flow::Context;
use crate::flow::compare::{Comparison, Pair, compare};
use crate::report::{Bisection, CanaryVerdict, Run, UpgradeFinding, UpstreamReport};

const MOST_TRIALS: usize = 30;

/// The second side of `pair` has the release that gave `broken` and `findings`.
pub(super) async fn write(
    context: &Context,
    pair: &Pair,
    search: &Bisection,
    broken: &Comparison,
    findings: &[UpgradeFinding],
) -> Result<UpstreamReport> {
    let breaking = findings
        .iter()
        .filter(|finding| finding.kind.verdict() == CanaryVerdict::Breaks);
    let breaking: Vec<_> = breaking.cloned().collect();
    let smallest = smallest(context, pair, broken, &breaking).await?;
    let toolchain = &pair.first.as_ref().unwrap_or(&pair.second).toolchain;
    let needed =
        config::requirements(smallest.as_ref().unwrap_or(&pair.second.configuration)).providers;
    let providers = toolchain
        .providers
        .iter()
        .filter(|(name, _)| needed.contains_key(name) || name.to_string() == search.subject);
    let run = Run {
        engine: toolchain.engine.to_string(),
        engine_version: toolchain.engine_version.to_string(),
        providers: providers
            .map(|(name, version)| (name.to_string(), version.to_string()))
            .collect(),
        source: context.settings.source.to_string(),
        steps: Vec::new(),
    };
    let files = smallest.as_ref().map(own_sources).unwrap_or_default();
    Ok(UpstreamReport::new(&run, search, &breaking, &files))
}

/// Other roots' verdicts matter more than this, so it never starts in the second half of the run's time.
async fn smallest(
    context: &Context,
    pair: &Pair,
    broken: &Comparison,
    findings: &[UpgradeFinding],
) -> Result<Option<Configuration>> {
    if !context.settings.minimise || context.time_left() < context.settings.limits.run_time / 2 {
        return Ok(None);
    }
    let _task = context.progress.task("Minimising the configuration");
    let (sought, started, mut trials) = (broken.breaks(), Instant::now(), 0);
    let still_breaks = async |smaller: Vec<Configuration>| {
        trials += 1;
        if trials > MOST_TRIALS || started.elapsed() > pair.time {
            return Ok(None);
        }
        let mut pair = pair.clone();
        for side in pair.first.iter_mut().chain([&mut pair.second]) {
            side.configuration = smaller[0].clone();
        }
        let comparison = compare(context, &pair).await?;
        let is_same = comparison
            .breaks()
            .iter()
            .any(|one| sought.iter().any(|other| other.resembles(one)));
        Ok(Some(comparison.baseline_works && is_same))
    };
    let whole = &pair.second.configuration;
    let culprits = culprits(whole, findings);
    let reached = config::minimise(
        std::slice::from_ref(whole),
        &culprits,
        Grain::Arguments,
        still_breaks,
    )
    .await?;
    Ok(reached.first().map(config::detach))
}

/// The top-level block of the worst finding: a resource, or the call of the module that holds it.
fn culprits(configuration: &Configuration, findings: &[UpgradeFinding]) -> Vec<String> {
    let graph = Graph::new(configuration);
    let symbol = findings.iter().find_map(|finding| {
        let by_place = || Some(graph.at(finding.file.as_ref()?, finding.line?)?.0);
        finding
            .address
            .as_ref()
            .and_then(|address| graph.find(address))
            .or_else(by_place)
    });
    let outermost = |address: String| {
        let parts = if address.starts_with("data.") { 3 } else { 2 };
        Vec::from_iter(address.split('.').take(parts)).join(".")
    };
    symbol
        .map(|symbol| outermost(graph.address(&symbol)))
        .into_iter()
        .collect()
}

/// No variable file, and no copy of a remote module.
fn own_sources(configuration: &Configuration) -> BTreeMap<String, String> {
    let files = modules(configuration)
        .into_iter()
        .flat_map(|module| module.files);
    let own = files.filter(|file| !file.path.contains(VENDORED) && !file.text.trim().is_empty());
    own.map(|file| (file.path, file.text.to_string())).collect()
}
