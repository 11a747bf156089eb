//! Nomad jobs in a node pool that nothing creates. A plan accepts them.
//!
//! The real server refuses such a job when it is applied. This reads the jobs themselves, to tell a
//! pool that is new from one that the base already relies on, and for runs that cannot apply.

use std::collections::BTreeSet;

use super::candidate::Candidate;
use super::findings::Ledger;
use crate::config::graph::{Graph, Symbol};
use crate::config::modules::join;
use crate::pattern::pattern;
use crate::report::Finding;

/// `setup` is the set-up configuration, and `has_applied` says that the server has had its say.
pub(super) fn judge_pools(
    first: Option<&Candidate>,
    second: &Candidate,
    setup: Option<&Graph>,
    has_applied: bool,
    ledger: &mut Ledger,
) {
    let before = first.map(|first| orphans(first, setup)).unwrap_or_default();
    let relied_on: BTreeSet<_> = before.into_iter().map(|(_, pool)| pool).collect();
    for finding in &mut ledger.findings {
        let said = format!("{} {}", finding.summary, finding.detail);
        let refused = pattern!(r#"nonexistent node pool \\?"([^"\\]+)"#).captures(&said);
        finding.new &= !refused.is_some_and(|pool| relied_on.contains(&pool[1]));
    }
    for (job, pool) in orphans(second, setup) {
        let was_submitted = has_applied && !second.filled.made_up.contains_key(&job);
        if was_submitted || relied_on.contains(&pool) {
            continue;
        }
        let (file, line) = second.graph.place(&job).unzip();
        ledger.add(Finding {
            step: "plan".to_owned(),
            summary: format!("The job is in the node pool \"{pool}\", which nothing creates"),
            detail: "Nomad refuses a job whose node pool does not exist. If the pool is made elsewhere, create it in the root's set-up configuration.".to_owned(),
            address: Some(second.graph.address(&job)),
            file,
            line,
            new: true,
            ..Finding::default()
        });
    }
}

fn of_type<'a>(graph: &'a Graph, prefix: &'a str) -> impl Iterator<Item = &'a Symbol> {
    graph
        .symbols()
        .filter(move |symbol| symbol.name.starts_with(prefix))
}

/// Each job with its pool. None at all if a pool's name is computed, since that could be any.
fn orphans(candidate: &Candidate, setup: Option<&Graph>) -> Vec<(Symbol, String)> {
    let mut pools = BTreeSet::from(["default", "all"]);
    for graph in setup.into_iter().chain([&candidate.graph]) {
        for pool in
            of_type(graph, "nomad_node_pool.").chain(of_type(graph, "data.nomad_node_pool."))
        {
            match graph.object(pool).and_then(|block| block.string("name")) {
                Some(name) => pools.insert(name),
                None => return Vec::new(),
            };
        }
    }
    let jobs = of_type(&candidate.graph, "nomad_job.")
        .filter_map(|job| Some((job.clone(), pool_of(candidate, job)?)));
    jobs.filter(|(_, pool)| !pools.contains(pool.as_str()))
        .collect()
}

/// From the job's text, written in place or in a file that the block names.
fn pool_of(candidate: &Candidate, job: &Symbol) -> Option<String> {
    let (file, block) = candidate.graph.declarations(job).next()?;
    let written = file.slice(block.get("jobspec")?.value.as_ref()?);
    let configuration = &candidate.side.configuration;
    let path =
        pattern!(r#"^(?:template)?file\(\s*"(\$\{path\.module\}/)?([^"$]+)""#).captures(written);
    let text = match path {
        Some(path) => {
            let module = &candidate.graph.modules[job.module].folder;
            let folder = path.get(1).map_or(&configuration.root, |_| module);
            configuration.files.text(&join(folder, &path[2])?)?
        }
        None => written.to_owned(),
    };
    let pool = pattern!(r#"(?m)^\s*node_pool\s*=\s*"([\w-]+)""#).captures(&text)?;
    Some(pool[1].to_owned())
}
