//! Supplies what a fragment refers to and does not show.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::guess::{Guess, Origin, has_bare_expressions, has_terraform_data};
use super::reported::given_to;
use super::{Complaint, Draft, root};
use crate::failure::signature::{MADE_UP, describe};
use crate::hcl::modules::Module;
use crate::hcl::references::{Access, Reference, Shape, Site, declared_by};
use crate::hcl::{Edit, Outline};
use crate::model::{Configuration, Schemas, is_variable_file};
use crate::rewrite::values::{ValueShape, shape_of_type, shape_of_use};
use crate::text::pattern;

impl Draft {
    pub(super) fn declare_what_is_missing(
        &mut self,
        complaint: &Complaint,
        schemas: &Schemas,
    ) -> bool {
        let is_about_names = pattern!(
            r"(?i)undeclared|not\s+been\s+declared|required variable|unknown (?:variable|resource|module|local)|no local value|non-existent"
        );
        let mut errors = complaint.errors.iter();
        errors.any(|error| is_about_names.is_match(&describe(error)))
            && self.supply_what_is_missing(schemas)
    }

    /// Returns whether anything was.
    pub(crate) fn supply_what_is_missing(&mut self, schemas: &Schemas) -> bool {
        let mut changed = self.drop_unshown_dependencies();
        changed |= self.replace_unshown_resources(schemas);
        for guess in (self.revisions.iter().rev())
            .flat_map(|revision| self.missing_values(revision, schemas))
            .collect_vec()
        {
            changed |= self.add_guess(guess);
        }
        changed
    }

    /// A variable may have a default in the configuration and another value in the failing run.
    pub(super) fn with_stated_inputs(&self) -> Option<Self> {
        let mut stated = self.clone();
        for (_, variable) in root(self.revisions.last()?).blocks("variable") {
            if let Some(guess) = self.stated(&format!("var.{}", variable.label(0))) {
                stated.add_guess(guess);
            }
        }
        (stated.guesses.len() > self.guesses.len()).then_some(stated)
    }

    fn stated(&self, target: &str) -> Option<Guess> {
        let value = self.hints.stated.get(target.split_once('.')?.1)?;
        crate::hcl::parse(&format!("value = {value}\n"))?;
        Some(Guess {
            target: target.to_owned(),
            origin: Origin::Stated,
            candidates: vec![value.clone()],
            deferred: false,
        })
    }

    fn drop_unshown_dependencies(&mut self) -> bool {
        let mut dropped = Vec::new();
        let changed = self.edit(|module, file| {
            let declared = declared(module);
            let lists = file.nodes.iter().flat_map(|node| {
                let triggers = node
                    .all("lifecycle")
                    .filter_map(|block| block.get("replace_triggered_by"));
                node.get("depends_on").into_iter().chain(triggers)
            });
            lists
                .filter_map(|list| {
                    let span = list.value.clone()?;
                    let (kept, gone): (Vec<_>, Vec<_>) =
                        pattern!(r#""?((?:data\.)?[\w-]+\.[\w-]+)(?:\.[\w-]+|\[[^\]]*\])*"?"#)
                            .captures_iter(file.slice(&span))
                            .partition(|entry| declared.contains(&entry[1]));
                    dropped.extend(gone.iter().map(|entry| {
                        format!(
                            "Removed {}, which the report does not show, from {}",
                            &entry[1], list.name
                        )
                    }));
                    let kept = kept.iter().map(|entry| &entry[0]).join(", ");
                    (!gone.is_empty()).then(|| (span, format!("[{kept}]")))
                })
                .collect()
        });
        self.repairs.extend(dropped);
        changed
    }

    fn replace_unshown_resources(&mut self, schemas: &Schemas) -> bool {
        let engine = &self.hints.engine_version;
        let can_defer = has_terraform_data(engine)
            || (has_bare_expressions(engine) && !self.hints.plan_must_settle);
        let mut guesses = Vec::new();
        let changed = self.edit(|module, file| {
            let declared = declared(module);
            let unshown = file.uses().filter(|reference| {
                !is_value(&reference.target) && !declared.contains(&reference.target)
            });
            unshown
                .map(|reference| -> Edit {
                    let guess = stand_in(file, reference, schemas, can_defer);
                    let edit = (reference.span.clone(), guess.target.clone());
                    guesses.push(guess);
                    edit
                })
                .collect()
        });
        for guess in guesses {
            self.add_guess(guess);
        }
        changed
    }

    /// Variables and locals that are not declared, and required variables that nothing sets.
    fn missing_values(&self, revision: &Configuration, schemas: &Schemas) -> Vec<Guess> {
        let module = root(revision);
        let found = module.files.iter().flat_map(Outline::uses).collect_vec();
        let declared = declared(&module);
        let mut missing: BTreeMap<String, Option<Shape>> = (found.iter())
            .filter(|reference| {
                is_value(&reference.target) && !declared.contains(&reference.target)
            })
            .map(|reference| (reference.target.clone(), None))
            .collect();
        let given = given_inputs(revision);
        for (file, variable) in module.blocks("variable") {
            if variable.get("default").is_none() && !given.contains(variable.label(0)) {
                let shape = variable
                    .get("type")
                    .and_then(|written| shape_of_type(file.bare(written)));
                missing.insert(format!("var.{}", variable.label(0)), shape);
            }
        }
        missing
            .into_iter()
            .map(|(target, shape)| {
                let uses = found
                    .iter()
                    .filter(|reference| reference.target == target)
                    .collect_vec();
                let name = target.split_once('.').map_or("", |(_, name)| name);
                let is_read_into = uses.iter().any(|reference| !reference.accesses.is_empty());
                let mut need = ValueShape::at(&Site::default(), shape);
                uses.iter().for_each(|it| need.add_use(it, 0, schemas));
                let mut candidates = need.candidates("", name);
                let whole_uses = uses
                    .iter()
                    .filter(|reference| reference.is_whole && !is_read_into);
                let quoted =
                    whole_uses.filter_map(|reference| given_to(&reference.site, &self.hints.error));
                candidates.splice(..0, quoted.take(1));
                self.stated(&target).unwrap_or(Guess {
                    target: target.clone(),
                    origin: Origin::Undeclared,
                    candidates,
                    deferred: false,
                })
            })
            .collect()
    }
}

fn stand_in(file: &Outline, reference: &Reference, schemas: &Schemas, can_defer: bool) -> Guess {
    let expression = file.slice(&reference.span).trim();
    let name = pattern!(r"\W+").replace_all(expression, "_");
    let name = name.trim_matches('_');
    let is_list = reference.accesses.contains(&Access::Splat)
        && reference.accesses.last() != Some(&Access::Position);
    let picks_one = matches!(
        reference.accesses.last(),
        Some(Access::Position | Access::Key)
    );
    let shape = shape_of_use(reference, schemas)
        .or(is_list.then_some(Shape::List))
        .or(picks_one.then_some(Shape::Text));
    let need = ValueShape::at(&reference.site, shape);
    Guess {
        target: format!("local.{MADE_UP}_{name}"),
        origin: Origin::Unshown {
            target: reference.target.clone(),
            expression: expression.to_owned(),
        },
        candidates: need.candidates("", name),
        deferred: can_defer && !reference.target.starts_with("data."),
    }
}

fn is_value(target: &str) -> bool {
    target.starts_with("var.") || target.starts_with("local.")
}

fn declared(module: &Module) -> BTreeSet<String> {
    module
        .nodes()
        .flat_map(|(_, node)| declared_by(node))
        .collect()
}

fn given_inputs(revision: &Configuration) -> BTreeSet<String> {
    (revision.files.iter())
        .filter(|(path, _)| is_variable_file(path))
        .flat_map(|(path, content)| Outline::new(path, content).nodes)
        .map(|node| node.name)
        .chain(revision.variables.keys().cloned())
        .collect()
}
