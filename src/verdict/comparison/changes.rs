//! A planned change as the report gives it: with its place and its diff.

use std::collections::BTreeSet;

use itertools::Itertools;
use regex::Regex;
use serde_json::{Value, json};

use super::ResourceChange;
use super::findings::Findings;
use super::traced_root::TracedRoot;
use super::unattributed::template;
use crate::hcl::graph::{Symbol, without_indexes};
use crate::model::{Action, Change};
use crate::rewrite::placeholders::imported;
use crate::verdict::comparison::impact::Impact;
use crate::verdict::comparison::values::{self, Values};

pub(crate) struct Describer<'a> {
    base: Option<&'a TracedRoot<'a>>,
    head: &'a TracedRoot<'a>,
    /// Without it, a move looks like a deletion.
    has_state: bool,
    imports: BTreeSet<String>,
    /// The blocks that the plan changes.
    changing: BTreeSet<String>,
    replaced: BTreeSet<Symbol>,
    values: [Option<Values<'a>>; 2],
}

impl<'a> Describer<'a> {
    pub(crate) fn new(
        base: Option<&'a TracedRoot<'a>>,
        head: &'a TracedRoot<'a>,
        has_state: bool,
        changes: &[Change],
    ) -> Self {
        let changing = changes
            .iter()
            .map(|it| without_indexes(&it.address))
            .collect();
        let imports = imported(&head.graph);
        let replaced = changes
            .iter()
            .filter(|it| it.action == Action::Replace)
            .filter_map(|it| head.graph.find(&it.address))
            .collect();
        Self {
            base,
            head,
            has_state,
            imports,
            changing,
            replaced,
            values: [base, Some(head)].map(|it| it.map(Values::of)),
        }
    }

    pub(crate) fn describe(&self, change: &Change, findings: &mut Findings) -> ResourceChange {
        self.describe_as(change, true, findings)
    }

    fn describe_as(
        &self,
        change: &Change,
        is_certain: bool,
        findings: &mut Findings,
    ) -> ResourceChange {
        // Deeper parts of a path can be the keys of a sensitive map.
        let names = |paths: Vec<&String>| -> Vec<String> {
            let names = paths.into_iter().filter_map(|path| path.split('.').next());
            names.unique().map(str::to_owned).collect()
        };
        let replaces = change.action == Action::Replace;
        let set = change
            .attributes
            .iter()
            .filter(|it| !(replaces && it.known_after_apply));
        // The older plugin SDK writes null and an empty value by turns.
        let (idle, real): (Vec<_>, Vec<_>) = set
            .partition(|it| !it.known_after_apply && is_empty(&it.before) && is_empty(&it.after));
        let attributes = names(
            if real.is_empty() { idle } else { real }
                .into_iter()
                .map(|it| &it.path)
                .collect(),
        );
        let forced_by = names(change.forcing.iter().collect());
        let action = self.action(change);
        let doubt = match action {
            Action::Import => {
                Some("the object to import is in the real account, so it was created here instead")
            }
            Action::Delete if !self.has_state && self.may_be_moved() => {
                Some("with no state, a move cannot be told from a deletion")
            }
            Action::Replace
                if forced_by
                    .iter()
                    .any(|it| self.differs_whatever_the_guess(change, it)) =>
            {
                None
            }
            _ => (self.rests_on_new_guess(change, if replaces { &forced_by } else { &attributes }))
                .then_some("its change rests on a placeholder"),
        };
        doubt
            .into_iter()
            .for_each(|reason| findings.mark_unverified(&change.address, reason));
        let graph = &self.head.graph;
        let (file, line) = graph
            .find(&change.address)
            .and_then(|it| graph.place(&it))
            .unzip();
        let shown = forced_by
            .iter()
            .chain(&attributes)
            .unique()
            .map(String::as_str)
            .collect_vec();
        ResourceChange {
            diff: values::diff(&self.values, change, &shown, is_certain && doubt.is_none()),
            caused_by: self.causes(change, if replaces { &forced_by } else { &attributes }),
            address: change.address.clone(),
            action,
            moved_from: change.moved_from.clone(),
            attributes,
            forced_by,
            unverified: doubt.is_some(),
            depends_on: if doubt.is_some() && action != Action::Import {
                self.unknowns(change)
            } else {
                Vec::new()
            },
            file,
            line,
        }
    }

    pub(crate) fn describe_possible(&self, change: &Change) -> ResourceChange {
        let described = self.describe_as(change, false, &mut Findings::new(Impact::Everything));
        ResourceChange {
            unverified: true,
            depends_on: self.unknowns(change),
            ..described
        }
    }

    /// An `import` block that is new, for a resource that is not: only the real state says if it has one.
    pub(crate) fn possible_imports(&self) -> Vec<ResourceChange> {
        let Some(base) = self.base else {
            return Vec::new();
        };
        let known = imported(&base.graph);
        let new = self
            .imports
            .difference(&known)
            .filter(|it| !self.changing.contains(*it));
        new.map(|address| {
            let change = Change {
                objects: Default::default(),
                address: address.clone(),
                action: Action::Import,
                moved_from: None,
                attributes: Vec::new(),
                forcing: Vec::new(),
            };
            ResourceChange {
                depends_on: vec![address.clone()],
                ..self.describe_possible(&change)
            }
        })
        .collect()
    }

    /// The replaced resources that these arguments refer to.
    fn causes(&self, change: &Change, arguments: &[String]) -> Vec<String> {
        let (graph, provenance) = (&self.head.graph, self.head.provenance());
        let Some(symbol) = graph
            .find(&change.address)
            .filter(|_| !self.replaced.is_empty() && !arguments.is_empty())
        else {
            return Vec::new();
        };
        let start =
            graph.mentioned_by(&symbol, &arguments.iter().map(String::as_str).collect_vec());
        let behind = graph.upstream_until(start, |it| provenance.is_resource(it));
        behind
            .intersection(&self.replaced)
            .filter(|it| **it != symbol)
            .map(|it| graph.address(it))
            .collect()
    }

    /// The look-ups and guesses behind what differs; failing those, the real values of the attributes themselves.
    fn unknowns(&self, change: &Change) -> Vec<String> {
        let differing = change
            .attributes
            .iter()
            .filter(|it| !it.known_after_apply)
            .map(|it| &it.path);
        let paths = if change.forcing.is_empty() {
            differing.collect_vec()
        } else {
            change.forcing.iter().collect()
        };
        let names = paths
            .into_iter()
            .filter_map(|it| it.split('.').next())
            .unique()
            .collect_vec();
        let behind = self.base.into_iter().chain([self.head]).flat_map(|side| {
            let symbols = side
                .graph
                .find(&change.address)
                .map(|it| side.graph.dependencies_of(&it, &names))
                .unwrap_or_default();
            let is_unknown = |it: &Symbol| {
                side.filled.made_up.contains_key(it) || side.provenance().is_look_up(it)
            };
            symbols
                .into_iter()
                .filter(is_unknown)
                .map(|it| side.graph.address(&it))
                .collect_vec()
        });
        let behind = behind.unique().collect_vec();
        if behind.is_empty() {
            names
                .iter()
                .map(|it| format!("{}.{it}", change.address))
                .collect()
        } else {
            behind
        }
    }

    fn action(&self, change: &Change) -> Action {
        match change.action {
            Action::Create if self.imports.contains(&without_indexes(&change.address)) => {
                Action::Import
            }
            other => other,
        }
    }

    fn may_be_moved(&self) -> bool {
        let mut nodes = self
            .head
            .graph
            .modules
            .iter()
            .flat_map(|module| module.nodes());
        nodes.any(|(_, node)| matches!(node.name.as_str(), "moved" | "removed"))
    }

    /// Whether no value in the head's template could give what the base wrote out.
    fn differs_whatever_the_guess(&self, change: &Change, argument: &str) -> bool {
        let differs = || {
            let (base, graph) = (self.base?, &self.head.graph);
            let old = base
                .graph
                .find(change.moved_from.as_ref().unwrap_or(&change.address))?;
            let before = base.graph.object(&old)?.string(argument)?;
            let (file, block) = graph.declarations(&graph.find(&change.address)?).last()?;
            let (texts, _) = template(file.slice(block.get(argument)?.value.as_ref()?))?;
            let form = Regex::new(&format!(
                "(?is)^{}$",
                texts.into_iter().map(regex::escape).join(".*")
            ))
            .ok()?;
            Some(!form.is_match(before))
        };
        differs().unwrap_or(false)
    }

    /// A placeholder that both sides rest on cancels out. One that only one side has does not, unless
    /// it makes no difference what it is: a value appears where there was none, or goes.
    fn rests_on_new_guess(&self, change: &Change, attributes: &[String]) -> bool {
        let rests = |attribute: &String| {
            let guesses = |root: &TracedRoot, address: &str| {
                let (graph, provenance) = (&root.graph, root.provenance());
                let is_settled = |it: &Symbol| {
                    provenance.is_resource(it) && !self.changing.contains(&graph.address(it))
                };
                let start = graph.mentioned_by(
                    &graph.find(address)?,
                    &[if attribute == "tags_all" {
                        "tags"
                    } else {
                        attribute
                    }],
                );
                let mut behind = graph.upstream_until(start, is_settled);
                behind.retain(|it| root.filled.made_up.contains_key(it));
                Some(
                    behind
                        .iter()
                        .map(|it| graph.address(it))
                        .collect::<BTreeSet<_>>(),
                )
            };
            let mut leaves = change
                .attributes
                .iter()
                .filter(|it| it.path.split('.').next() == Some(attribute));
            let appears = leaves.any(|it| {
                !it.known_after_apply
                    && it.before.is_null() != it.after.is_null()
                    && is_empty(&it.before) != is_empty(&it.after)
            });
            let before = self.base.and_then(|base| {
                guesses(base, change.moved_from.as_ref().unwrap_or(&change.address))
            });
            !appears
                && before
                    .zip(guesses(self.head, &change.address))
                    .is_some_and(|(before, after)| before != after)
        };
        // With no attribute, what is left is what decides its instances.
        if attributes.is_empty() {
            rests(&String::new())
        } else {
            attributes.iter().all(rests)
        }
    }
}

fn is_empty(value: &Value) -> bool {
    [
        json!(null),
        json!(""),
        json!(false),
        json!(0),
        json!([]),
        json!({}),
    ]
    .contains(value)
}
