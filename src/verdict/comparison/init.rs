//! What the real `init` and `plan` would meet in the parts that a run here leaves out: constraints,
//! the lock file, the backend and the values of variables.

use itertools::Itertools;

use super::doubt::Doubt;
use super::{Comparison, ComparisonInput, Finding, Side, Stage};
use crate::hcl::backend::{backends, is_override, state_address};
use crate::hcl::dialect::{ignores_terraforms_constraints, opentofus_constraints};
use crate::hcl::graph::Graph;
use crate::hcl::modules::{Module, modules};
use crate::hcl::requirements::LOCK_FILE;
use crate::hcl::{Node, Outline};
use crate::model::{Constraint, Diagnostic, EngineKind, Omission, ProviderId, Severity, VENDORED};
use crate::rewrite::placeholders::unset_variables;

const VERSION_FILE: &str = "The version file";

/// Adds the refusals, and the doubts that come of another state or a value that nothing sets.
/// A refusal that the base has too is no doubt: the pipeline gets past it, as by filling in a template.
pub(crate) fn judge(pair: &ComparisonInput, comparison: &mut Comparison) {
    let old = pair.base.as_ref().map(refusals).unwrap_or_default();
    let is_of_the_version_file = |it: &Diagnostic| it.detail.starts_with(VERSION_FILE);
    let was_stale = pair.base.is_none() || old.iter().any(is_of_the_version_file);
    for refusal in refusals(&pair.head) {
        // The engine does not read that file, and it is plain that the pipeline does not either.
        if was_stale && is_of_the_version_file(&refusal) {
            comparison
                .notes
                .push(format!("{} It was passed over.", refusal.detail));
            continue;
        }
        let new = !old
            .iter()
            .any(|it| (&it.summary, &it.detail) == (&refusal.summary, &refusal.detail));
        let is_told = |it: &Finding| {
            it.is_error()
                && (&it.diagnostic.file, it.diagnostic.line) == (&refusal.file, refusal.line)
        };
        if !comparison.findings.iter().any(is_told) {
            comparison.findings.push(Finding {
                new,
                ..Finding::new(Stage::Init, refusal)
            });
        }
    }
    let Some(base) = &pair.base else { return };
    let (address, place) = state_address(&pair.head.configuration);
    let [old, new] = [base, &pair.head].map(|it| &it.configuration.backend_configs);
    if address != state_address(&base.configuration).0
        || !(old.is_subset(new) && old.is_empty() == new.is_empty())
    {
        let (file, line) = place.unzip();
        comparison
            .doubts
            .push(Doubt::Backend { file: file.clone() });
        let warning = Diagnostic {
            severity: Severity::Warning,
            summary: "The backend points at another state".to_owned(),
            detail: "Unless the state is migrated first, the real plan does not know the resources that exist.".to_owned(),
            file, line, ..Diagnostic::default()
        };
        comparison.findings.push(Finding::new(Stage::Init, warning));
    }
    let [before, now] = [base, &pair.head]
        .map(|it| unset_variables(&it.configuration, &Graph::new(&it.configuration)));
    let unset = now.difference(&before).cloned();
    comparison
        .doubts
        .extend(unset.map(|name| Doubt::UnsetVariable { name }));
}

fn refusal(summary: &str, detail: String, (file, node): (&Outline, &Node)) -> Diagnostic {
    let place = (file.path.clone(), file.line_of(node.span.start));
    let (file, line) = Some(place)
        .filter(|(path, _)| !path.starts_with(VENDORED))
        .unzip();
    Diagnostic {
        summary: summary.to_owned(),
        detail,
        file,
        line,
        ..Diagnostic::default()
    }
}

fn refusals(side: &Side) -> Vec<Diagnostic> {
    let modules = modules(&side.configuration);
    let links = side
        .configuration
        .left_out
        .iter()
        .filter(|(_, it)| **it == Omission::DanglingLink);
    let links = links.map(|(path, _)| Diagnostic {
        summary: "A source file is a link to nothing".to_owned(),
        detail: format!("The engine cannot read {path}."),
        file: Some(path.clone()),
        ..Diagnostic::default()
    });
    links
        .chain(of_constraints(side, &modules))
        .chain(of_backends(side, &modules[0]))
        .chain(of_computed_calls(side))
        .collect()
}

/// Each with its provider, or with `None` for the engine.
fn constraints<'a>(
    side: &Side,
    module: &'a Module,
) -> Vec<(Option<ProviderId>, (&'a Outline, &'a Node))> {
    let names = module.provider_names();
    let meant =
        (side.requirements.engine_version.as_ref()).unwrap_or(&side.toolchain.engine_version);
    let is_recent_opentofu = ignores_terraforms_constraints(side.toolchain.engine, meant);
    let of_opentofu = opentofus_constraints(module).filter(|_| is_recent_opentofu);
    let mut found = of_opentofu.map(|it| (None, it)).collect_vec();
    for (file, block) in module.nodes() {
        let mut add = |name: &str, node| {
            found.extend(
                names
                    .named(name)
                    .zip(node)
                    .map(|(it, node)| (Some(it), (file, node))),
            )
        };
        match block.name.as_str() {
            "provider" => add(block.label(0), block.get("version")),
            "terraform" => {
                for entry in block.all("required_providers").flat_map(|it| &it.children) {
                    add(&entry.name, entry.get("version").or(Some(entry)));
                }
                let required = block
                    .all("required_version")
                    .filter(|_| !is_recent_opentofu);
                found.extend(required.map(|it| (None, (file, it))));
            }
            _ => {}
        }
    }
    found.retain(|(_, (_, node))| node.literal.is_some());
    let overridden = found
        .iter()
        .filter(|(_, (file, _))| is_override(&file.path))
        .map(|(of, _)| of.clone())
        .collect_vec();
    found.retain(|(of, (file, _))| is_override(&file.path) || !overridden.contains(of));
    found
}

fn of_constraints(side: &Side, modules: &[Module]) -> Vec<Diagnostic> {
    let by_subject = modules
        .iter()
        .flat_map(|it| constraints(side, it))
        .into_group_map()
        .into_iter();
    let refusals =
        by_subject
            .sorted_by_key(|(of, _)| of.clone())
            .filter_map(|(provider, places)| {
                let name = provider
                    .as_ref()
                    .map_or("the engine".to_owned(), ToString::to_string);
                let mut allowed = Constraint::default();
                for &(file, node) in &places {
                    let parse = if provider.is_some() {
                        Constraint::for_provider
                    } else {
                        Constraint::for_module
                    };
                    match parse(file.bare(node)) {
                        Ok(constraint) => allowed = allowed.and(constraint),
                        Err(error) => {
                            return Some(refusal(
                                "A version constraint is malformed",
                                format!("For {name}, {error}."),
                                (file, node),
                            ));
                        }
                    }
                }
                let written = places
                    .iter()
                    .map(|(file, node)| file.bare(node))
                    .unique()
                    .join(", ");
                if !allowed.is_satisfiable() {
                    return Some(refusal(
                        "Version constraints conflict",
                        format!("No release of {name} matches {written}."),
                        places[0],
                    ));
                }
                let (pinned, by) = match &provider {
                    Some(provider) => (side.requirements.locked.get(provider)?, LOCK_FILE),
                    None => (side.requirements.engine_version.as_ref()?, VERSION_FILE),
                };
                (!pinned.is_prerelease() && !allowed.allows(pinned)).then(|| {
                    refusal(
                        "A pinned release is outside the constraints",
                        format!("{by} has {name} at {pinned}, which does not match {written}."),
                        places[0],
                    )
                })
            });
    refusals.collect()
}

fn of_backends(side: &Side, root: &Module) -> Vec<Diagnostic> {
    let extra = backends(root)
        .filter(|(file, _)| !is_override(&file.path))
        .skip(1);
    let extra = extra.map(|it| {
        refusal(
            "The root has two backends",
            "A root may have one `backend` or `cloud` block.".to_owned(),
            it,
        )
    });
    let evaluates_early =
        side.toolchain.engine == EngineKind::OpenTofu && side.toolchain.is_at_least(1, 8, 0);
    let computed = backends(root)
        .filter(|(file, _)| !file.is_json() && !evaluates_early)
        .filter_map(|(file, block)| {
            let reference = file.references_in(&block.span).first()?;
            Some(refusal(
                "The backend refers to a value",
                format!("A backend is set up before {} has one.", reference.target),
                (file, block),
            ))
        });
    extra.chain(computed).collect()
}

fn of_computed_calls(side: &Side) -> impl Iterator<Item = Diagnostic> {
    let toolchain = &side.toolchain;
    side.configuration.computed_calls.iter().filter_map(|call| {
        let detail = match toolchain.engine {
            EngineKind::OpenTofu if toolchain.is_at_least(1, 8, 0) => return None,
            EngineKind::Terraform if toolchain.is_at_least(1, 15, 0) => {
                format!(
                    "{} needs `const = true` for that.",
                    call.plain_variable.as_ref()?
                )
            }
            _ => "That needs Terraform 1.15 or OpenTofu 1.8.".to_owned(),
        };
        let place = Some((call.file.clone(), call.line));
        let (file, line) = place.filter(|(it, _)| !it.starts_with(VENDORED)).unzip();
        Some(Diagnostic {
            summary: "A module's source or version refers to a value".to_owned(),
            detail,
            file,
            line,
            ..Diagnostic::default()
        })
    })
}
