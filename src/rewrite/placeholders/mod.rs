//! Made-up answers for what only the real account has.
//!
//! A block that cannot be read or planned here is taken out, and references to it go to a local
//! value of the shape that they expect. Every line stays where it was.

mod needs;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

use self::needs::Needs;
pub(crate) use self::variables::{unset_variables, variable_files};
use super::values::{ValueShape, expression, typed};
use crate::hcl::graph::{Graph, OUTPUT_ATTRIBUTES, Symbol, symbol_name};
use crate::hcl::modules::{Module, modules, quoted};
use crate::hcl::references::provider_functions;
use crate::hcl::{Edit, Node, Outline};
use crate::model::{Api, Configuration, LinkedOutputs, ProviderId, join};
use crate::rewrite::values::varied;
use crate::text::pattern;

/// The file that holds the local values, in each module that needs one.
pub(crate) const PLACEHOLDER_FILE: &str = "tfsleuth_placeholders.tf";

/// What has been learnt so far. It applies to both sides of a comparison.
#[derive(Clone, Debug, Default)]
pub(crate) struct Placeholders {
    needs: Arc<Needs>,
    /// By module prefix, folder and name: the two sides may share only one of the first two.
    replaced: BTreeMap<(String, String, String), StandIn>,
    /// Those that cannot run here, each with the reason.
    providers: BTreeMap<ProviderId, String>,
    /// The same for modules, by their `source`.
    pub(crate) modules: BTreeMap<String, String>,
    /// Whether to guess otherwise than the first time.
    pub(crate) is_varied: bool,
    /// Whether the provider host answers imports.
    pub(crate) is_simulated: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct StandIn {
    reason: String,
    /// Attributes that errors asked for.
    attributes: BTreeSet<String>,
}

/// A configuration with the placeholders in it.
pub(crate) struct Filled {
    pub(crate) configuration: Configuration,
    /// What is made up, and why.
    pub(crate) made_up: BTreeMap<Symbol, String>,
}

impl Placeholders {
    /// With guesses that suit every one of these.
    pub(crate) fn suiting<'a>(configurations: impl IntoIterator<Item = &'a Configuration>) -> Self {
        let mut needs = Needs::default();
        configurations
            .into_iter()
            .for_each(|it| needs.add(&Graph::new(it)));
        Self {
            needs: needs.into(),
            ..Self::default()
        }
    }

    /// Returns whether that is news, as the other two do.
    pub(crate) fn replace(&mut self, graph: &Graph, symbol: &Symbol, reason: &str) -> bool {
        let news = self.stand_in(graph, symbol).is_none();
        self.entry(graph, symbol, reason);
        news
    }

    pub(crate) fn replace_provider(&mut self, provider: &ProviderId, reason: &str) -> bool {
        (self.providers.insert(provider.clone(), reason.to_owned())).is_none()
    }

    pub(crate) fn add_attribute(
        &mut self,
        graph: &Graph,
        symbol: &Symbol,
        reason: &str,
        name: &str,
    ) -> bool {
        self.entry(graph, symbol, reason)
            .attributes
            .insert(name.to_owned())
    }

    fn entry(&mut self, graph: &Graph, symbol: &Symbol, reason: &str) -> &mut StandIn {
        let Module { prefix, folder, .. } = &graph.modules[symbol.module];
        let known = self.stand_in(graph, symbol).cloned();
        let key = (prefix.clone(), folder.clone(), symbol.name.clone());
        self.replaced.entry(key).or_insert(known.unwrap_or(StandIn {
            reason: reason.to_owned(),
            attributes: BTreeSet::new(),
        }))
    }

    fn stand_in(&self, graph: &Graph, symbol: &Symbol) -> Option<&StandIn> {
        let module = &graph.modules[symbol.module];
        let matching = self.replaced.iter().filter(|((prefix, folder, name), _)| {
            *name == symbol.name && (*prefix == module.prefix || *folder == module.folder)
        });
        matching
            .map(|(_, it)| it)
            .max_by_key(|it| it.attributes.len())
    }

    /// Without `everything`, only takes out the providers that cannot run: enough to validate.
    pub(crate) fn fill(
        &self,
        original: &Configuration,
        graph: &Graph,
        everything: bool,
    ) -> Result<Filled> {
        let mut configuration = original.clone();
        let mut made_up = BTreeMap::new();
        for symbol in graph.symbols() {
            let is_written = everything && original.links.contains_key(&graph.address(symbol));
            let reason = (self.reason(graph, symbol, everything)).or_else(|| {
                is_written
                    .then(|| "what the settings do not give of its answer is made up".to_owned())
            });
            made_up.extend(reason.map(|reason| (symbol.clone(), reason)));
        }
        if everything {
            for (name, value) in variables::guesses(original, graph, &self.needs, self.is_varied) {
                let reason = "it is required and nothing sets it, so a placeholder was used";
                made_up.insert(Symbol::new(0, format!("var.{name}")), reason.to_owned());
                configuration.variables.insert(name, value);
            }
            for name in original.undecided.keys() {
                let reason = "the pipeline sets it, but not to one value that the repository shows";
                made_up.extend(
                    graph
                        .find(&format!("var.{name}"))
                        .map(|it| (it, reason.to_owned())),
                );
            }
            for (name, guess) in &original.guessed {
                let reason = match guess.is_stand_in {
                    true => "the snapshot has a stand-in for its value",
                    false => {
                        "it comes from another unit, the account or the pipeline, so it is made up"
                    }
                };
                made_up.extend(
                    graph
                        .find(&format!("var.{name}"))
                        .map(|it| (it, reason.to_owned())),
                );
            }
        }
        // The calls of a module share its files.
        for (symbol, reason) in made_up.clone() {
            for twin in graph.in_every_call(&symbol) {
                made_up.entry(twin).or_insert_with(|| reason.clone());
            }
        }
        let modules = graph.modules.iter().enumerate();
        for (index, module) in modules.unique_by(|(_, it)| &it.folder) {
            let here = made_up.keys().filter(|symbol| symbol.module == index);
            let names: BTreeSet<&str> = here.clone().map(|it| it.name.as_str()).collect();
            module.rewrite(&mut configuration.files, |file| {
                self.edits(graph, index, file, &names)
            });
            let locals = here
                .filter_map(|it| self.local(graph, it, original.links.get(&graph.address(it))))
                .join("");
            if let Some(path) =
                join(&module.folder, PLACEHOLDER_FILE).filter(|_| !locals.is_empty())
            {
                let file = Outline::new(&path, format!("locals {{\n{locals}}}\n").as_bytes());
                configuration
                    .files
                    .insert(&file.path, file.edited(redirections(&file, &names)))?;
            }
        }
        made_up.retain(|it, _| !graph.answered.contains(it));
        Ok(Filled {
            configuration,
            made_up,
        })
    }

    fn reason(&self, graph: &Graph, symbol: &Symbol, everything: bool) -> Option<String> {
        if !self.providers.is_empty()
            && let Some(reason) = graph
                .provider(symbol)
                .and_then(|it| self.providers.get(&it))
        {
            return Some(reason.clone());
        }
        if let Some(reason) = self.lacking_function(graph, symbol) {
            return Some(reason.clone());
        }
        if let Some(reason) = graph
            .missing_source(symbol)
            .and_then(|it| self.modules.get(it))
        {
            return Some(reason.clone());
        }
        let remote = (symbol.reads_a_state())
            .then(|| "some of the outputs that it reads are made up".to_owned());
        let learnt = self.stand_in(graph, symbol).map(|it| it.reason.clone());
        let target = graph.imported(symbol);
        // The host makes up an object for an id, but has no identities.
        let is_answered = || {
            self.is_simulated
                && graph
                    .declarations(symbol)
                    .all(|(_, it)| it.get("id").is_some())
        };
        let import = target.filter(|it| needs_an_account(graph, it) && !is_answered());
        let import = import.map(|_| "the object to import is in the real account".to_owned());
        learnt.or(remote).or(import).filter(|_| everything)
    }

    /// Why the provider is absent whose function it calls, if it calls such a one.
    fn lacking_function(&self, graph: &Graph, symbol: &Symbol) -> Option<&String> {
        self.providers
            .first_key_value()
            .filter(|_| !symbol.is_call())?;
        let texts = graph
            .parts(symbol)
            .into_iter()
            .map(|(file, it)| file.slice(it));
        let mut calls = texts.flat_map(provider_functions);
        let names = || graph.modules[symbol.module].provider_names();
        calls.find_map(|it| self.providers.get(&names().named(it)?))
    }

    fn edits(
        &self,
        graph: &Graph,
        module: usize,
        file: &Outline,
        names: &BTreeSet<&str>,
    ) -> Vec<Edit> {
        let providers = graph.modules[module].provider_names();
        let guesses = |block: &Node, prefix: &str| {
            let values = block.children.iter().filter_map(|it| {
                let symbol = Symbol::new(module, format!("{prefix}{}", it.name));
                let range = it.value.clone().filter(|_| names.contains(&*symbol.name))?;
                Some((
                    range,
                    self.guess(&self.needs.of(graph, &symbol), "", &it.name),
                ))
            });
            values.collect_vec()
        };
        let absent = |name: &str| {
            let provider = providers.named(name.split('.').next().unwrap_or(name));
            provider.is_some_and(|provider| self.providers.contains_key(&provider))
        };
        let mentions_one = |node: &&Node| {
            let mut found = file.references_in(&node.span).iter();
            found.any(|it| is_object(&it.target) && names.contains(&*it.target))
        };
        let is_replaced = |it| symbol_name(file, it).is_some_and(|it| names.contains(it.as_str()));
        let mut edits = redirections(file, names);
        let mut gone: Vec<&Node> = Vec::new();
        for block in &file.nodes {
            let replaced = is_replaced(block);
            match block.name.as_str() {
                "variable" if replaced => gone.extend(block.all("validation")),
                "output" if replaced => {
                    gone.extend(block.all("precondition"));
                    let value = block.get("value").and_then(|it| it.value.clone());
                    edits.extend(value.map(|range| (range, "null".to_owned())));
                }
                "locals" => edits.extend(guesses(block, "local.")),
                "import" | "moved" if mentions_one(&block) => gone.push(block),
                // What stands for a look-up of its own would be out of its scope.
                "check" if block.all("data").any(is_replaced) => gone.push(block),
                "provider" if absent(block.label(0)) => gone.push(block),
                "terraform" => {
                    let required = block.all("required_providers").flat_map(|it| &it.children);
                    gone.extend(required.filter(|entry| absent(&entry.name)));
                }
                "module" if !replaced => {
                    edits.extend(guesses(block, &format!("module.{}:", block.label(0))));
                    let passed = block.get("providers").and_then(|it| it.value.clone());
                    edits.extend(passed.map(|range| without_providers(file, range, &absent)));
                }
                _ if replaced => gone.push(block),
                _ => {
                    let triggers = block
                        .all("lifecycle")
                        .flat_map(|it| it.get("replace_triggered_by"));
                    gone.extend(triggers.filter(mentions_one));
                }
            }
        }
        edits.extend(gone.into_iter().map(|node| file.removal(node)));
        edits.retain(|(range, new)| file.slice(range) != new);
        edits
    }

    fn guess(&self, need: &ValueShape, owner: &str, name: &str) -> String {
        let guess = need.value(owner, name, 0);
        expression(&if self.is_varied { varied(guess) } else { guess })
    }

    /// With a guess for each that was not built.
    fn outputs(&self, linked: &LinkedOutputs, need: &ValueShape) -> String {
        let mut outputs = linked.values.iter().map(|(name, output)| {
            let guess = || {
                self.guess(
                    &need.fields.get(name).cloned().unwrap_or_default(),
                    "",
                    name,
                )
            };
            let value = output
                .as_ref()
                .map_or_else(guess, |it| typed(&it.value, &it.kind));
            format!("{} = {value}", quoted(name))
        });
        format!("{{ {} }}", outputs.join(", "))
    }

    /// The line of the `locals` block that stands for an object.
    fn local(
        &self,
        graph: &Graph,
        symbol: &Symbol,
        linked: Option<&LinkedOutputs>,
    ) -> Option<String> {
        let is_referred_to = graph.object(symbol).is_some() || symbol.is_call();
        let (file, block) = graph
            .declarations(symbol)
            .next()
            .filter(|_| is_referred_to)?;
        let written = |name: &str| {
            let node = block.get(name).filter(|it| it.value.is_some())?;
            Some(file.native(node))
        };
        let mut need = self.needs.of(graph, symbol).instance(block.is_repeated());
        need.fields.entry("id".to_owned()).or_default();
        // An error does not say at which level it missed the attribute.
        for attribute in self
            .stand_in(graph, symbol)
            .iter()
            .flat_map(|it| &it.attributes)
        {
            need.fields.entry(attribute.clone()).or_default();
            for outputs in OUTPUT_ATTRIBUTES {
                if let Some(outputs) = need.fields.get_mut(outputs) {
                    outputs.fields.entry(attribute.clone()).or_default();
                }
            }
        }
        let attributes = linked.filter(|_| !symbol.reads_a_state());
        let linked = linked.filter(|_| symbol.reads_a_state());
        for name in OUTPUT_ATTRIBUTES.iter().filter(|_| linked.is_some()) {
            need.fields.entry((*name).to_owned()).or_default();
        }
        let mut fields = need.fields.iter().map(|(name, shape)| {
            if let Some(linked) = linked.filter(|_| OUTPUT_ATTRIBUTES.contains(&&**name)) {
                let (defaults, outputs) = (written("defaults"), self.outputs(linked, shape));
                return format!("{name} = merge({}\n, {outputs})", defaults.unwrap_or("{}"));
            }
            let guess = self.guess(shape, block.label(0), name);
            match written(name) {
                Some(given) => format!("{} = try({given}\n, {guess})", quoted(name)),
                None => format!("{} = {guess}", quoted(name)),
            }
        });
        let mut object = format!("{{ {} }}", fields.join(", "));
        if let Some(attributes) = attributes {
            object = format!("merge({object}, {})", self.outputs(attributes, &need));
        }
        let value = match (written("count"), written("for_each")) {
            (Some(count), _) => {
                format!(
                    "[for count in [for i in range(try({count}\n, 0)) : {{ index = i }}] : {object}]"
                )
            }
            (_, Some(each)) => format!(
                "{{ for each in try([for k, v in {each}\n : {{ key = k, value = v }}], []) : each.key => {object} }}"
            ),
            _ => match block.switch() {
                Some(switch) => format!("({}\n) ? {object} : null", file.native(switch)),
                None => object,
            },
        };
        Some(format!("  {} = {value}\n", local_name(&symbol.name)))
    }
}

pub(crate) fn needs_an_account(graph: &Graph, resource: &Symbol) -> bool {
    graph
        .provider(resource)
        .is_some_and(|it| it.facts().api != Api::None)
}

/// So that a plan shows what `prevent_destroy` refuses.
pub(crate) fn lift_guards(configuration: &mut Configuration) {
    for module in modules(configuration) {
        module.rewrite(&mut configuration.files, |file| {
            let lifecycles = file.nodes.iter().flat_map(|it| it.all("lifecycle"));
            let guards = lifecycles.filter_map(|it| it.get("prevent_destroy")?.value.clone());
            guards.map(|range| (range, "false".to_owned())).collect()
        });
    }
}

fn is_object(name: &str) -> bool {
    !["var.", "output.", "local."]
        .iter()
        .any(|kind| name.starts_with(kind))
}

fn local_name(name: &str) -> String {
    format!("tfsleuth--{}", name.replace('.', "--"))
}

fn without_providers(
    file: &Outline,
    range: std::ops::Range<usize>,
    absent: &dyn Fn(&str) -> bool,
) -> Edit {
    let kept = pattern!(r#""?[\w.-]+"?[ \t]*[=:][ \t]*"?([\w.-]+)"?[ \t]*,?"#).replace_all(
        file.slice(&range),
        |entry: &regex::Captures| {
            if absent(&entry[1]) {
                String::new()
            } else {
                entry[0].to_owned()
            }
        },
    );
    (range, kept.into_owned())
}

fn redirections(file: &Outline, names: &BTreeSet<&str>) -> Vec<Edit> {
    let replaced = file
        .references()
        .iter()
        .filter(|it| is_object(&it.target) && names.contains(&*it.target));
    replaced
        .map(|it| {
            (
                it.span.start..it.target_end,
                format!("local.{}", local_name(&it.target)),
            )
        })
        .collect()
}
