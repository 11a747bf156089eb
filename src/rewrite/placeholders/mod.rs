//! Made-up answers for what only the real account has.
//!
//! A block that cannot be read or planned here is taken out, and references to it go to a local
//! value of the shape that they expect. Every line stays where it was.

mod variables;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;

pub(crate) use self::variables::{unset_variables, variable_files};
use super::values::{ValueShape, expression};
use crate::hcl::graph::{Graph, Symbol, reference_to, without_indexes};
use crate::hcl::modules::{Module, quoted};
use crate::hcl::{Edit, Node, Outline};
use crate::model::{Configuration, ProviderId, Schemas, join};
use crate::rewrite::values::varied;
use crate::text::pattern;

/// The file that holds the local values, in each module that needs one.
pub(crate) const PLACEHOLDER_FILE: &str = "tfsleuth_placeholders.tf";

/// What has been learnt so far. It applies to both sides of a comparison.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Placeholders {
    /// By module prefix, folder and name: the two sides may share only one of the first two.
    replaced: BTreeMap<(String, String, String), StandIn>,
    /// Those that cannot run here, each with the reason.
    providers: BTreeMap<ProviderId, String>,
    /// Whether to guess otherwise than the first time.
    pub(crate) is_varied: bool,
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
            let reason = self.reason(graph, symbol, everything);
            made_up.extend(reason.map(|reason| (symbol.clone(), reason)));
        }
        if everything {
            for (name, value) in variables::guesses(original, graph, self.is_varied) {
                let reason = "it is required and nothing sets it, so a placeholder was used";
                made_up.insert(Symbol::new(0, format!("var.{name}")), reason.to_owned());
                configuration.variables.insert(name, value);
            }
            for symbol in original
                .guessed
                .keys()
                .filter_map(|it| graph.find(&format!("var.{it}")))
            {
                made_up.insert(
                    symbol,
                    "it comes from another unit, the account or the pipeline, so it is made up"
                        .to_owned(),
                );
            }
        }
        for (index, module) in graph.modules.iter().enumerate() {
            let here = made_up.keys().filter(|symbol| symbol.module == index);
            let names: BTreeSet<&str> = here.clone().map(|it| it.name.as_str()).collect();
            module.rewrite(&mut configuration.files, |file| {
                self.edits(module, file, &names, everything)
            });
            let locals = here.filter_map(|symbol| self.local(graph, symbol)).join("");
            if let Some(path) =
                join(&module.folder, PLACEHOLDER_FILE).filter(|_| !locals.is_empty())
            {
                let file = Outline::new(&path, format!("locals {{\n{locals}}}\n").as_bytes());
                configuration
                    .files
                    .insert(&file.path, file.edited(redirections(&file, &names)))?;
            }
        }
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
        let remote =
            pattern!(r"^data\.(?:terraform_remote_state|tfe_outputs)\.").is_match(&symbol.name);
        let remote =
            remote.then(|| "remote state is not read, so placeholders were used".to_owned());
        let learnt = self.stand_in(graph, symbol).map(|it| it.reason.clone());
        learnt.or(remote).filter(|_| everything)
    }

    fn edits(
        &self,
        module: &Module,
        file: &Outline,
        names: &BTreeSet<&str>,
        everything: bool,
    ) -> Vec<Edit> {
        let providers = module.provider_names();
        let absent = |name: &str| {
            let provider = providers.named(name.split('.').next().unwrap_or(name));
            provider.is_some_and(|provider| self.providers.contains_key(&provider))
        };
        let mentions_one = |node: &&Node| {
            let mut found = file.references_in(&node.span).iter();
            found.any(|it| is_object(&it.target) && names.contains(&*it.target))
        };
        let mut edits = redirections(file, names);
        let mut gone: Vec<&Node> = Vec::new();
        for block in &file.nodes {
            let replaced = reference_to(block).is_some_and(|name| names.contains(name.as_str()));
            match block.name.as_str() {
                "variable" if replaced => gone.extend(block.all("validation")),
                "output" if replaced => {
                    gone.extend(block.all("precondition"));
                    let value = block.get("value").and_then(|it| it.value.clone());
                    edits.extend(value.map(|range| (range, "null".to_owned())));
                }
                "locals" => edits.extend(guessed_locals(block, names)),
                "import" | "moved" if mentions_one(&block) => gone.push(block),
                "import" | "check" if everything => gone.push(block),
                "provider" if absent(block.label(0)) => gone.push(block),
                "terraform" => {
                    let required = block.all("required_providers").flat_map(|it| &it.children);
                    gone.extend(required.filter(|entry| absent(&entry.name)));
                }
                "module" => {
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

    /// The line of the `locals` block that stands for an object.
    fn local(&self, graph: &Graph, symbol: &Symbol) -> Option<String> {
        graph.object(symbol)?;
        let (file, block) = graph.declarations(symbol).next()?;
        let written = |name: &str| {
            let node = block.get(name)?;
            let text = file.slice(node.value.as_ref()?);
            Some(if file.is_json() {
                from_json(node, text)
            } else {
                text.to_owned()
            })
        };
        let mut need = need(
            &graph.modules[symbol.module],
            &symbol.name,
            block.is_repeated(),
        );
        need.fields.entry("id".to_owned()).or_default();
        // An error does not say at which level it missed the attribute.
        for attribute in self
            .stand_in(graph, symbol)
            .iter()
            .flat_map(|it| &it.attributes)
        {
            need.fields.entry(attribute.clone()).or_default();
            for outputs in ["outputs", "values", "nonsensitive_values"] {
                if let Some(outputs) = need.fields.get_mut(outputs) {
                    outputs.fields.entry(attribute.clone()).or_default();
                }
            }
        }
        let mut fields = need.fields.iter().map(|(name, shape)| {
            let guess = shape.value(block.label(0), name, 0);
            let guess = expression(&if self.is_varied { varied(guess) } else { guess });
            match written(name) {
                Some(given) => format!("{} = try({given}\n, {guess})", quoted(name)),
                None => format!("{} = {guess}", quoted(name)),
            }
        });
        let object = format!("{{ {} }}", fields.join(", "));
        let value = match (written("count"), written("for_each")) {
            (Some(count), _) => {
                format!(
                    "[for count in [for i in range(try({count}\n, 0)) : {{ index = i }}] : {object}]"
                )
            }
            (_, Some(each)) => format!(
                "{{ for each in try([for k, v in {each}\n : {{ key = k, value = v }}], []) : each.key => {object} }}"
            ),
            _ => object,
        };
        Some(format!("  {} = {value}\n", local_name(&symbol.name)))
    }
}

/// The addresses that `import` blocks bring in, without indexes.
pub(crate) fn imported(graph: &Graph) -> BTreeSet<String> {
    let targets = (graph.modules[0].blocks("import"))
        .filter_map(|(file, block)| Some(without_indexes(file.bare(block.get("to")?))));
    targets.collect()
}

fn is_object(name: &str) -> bool {
    !["var.", "output.", "local."]
        .iter()
        .any(|kind| name.starts_with(kind))
}

fn guessed_locals(block: &Node, names: &BTreeSet<&str>) -> Vec<Edit> {
    let replaced = block
        .children
        .iter()
        .filter(|it| names.contains(format!("local.{}", it.name).as_str()));
    let guess = |name: &str| expression(&ValueShape::default().value("", name, 0));
    replaced
        .filter_map(|it| Some((it.value.clone()?, guess(&it.name))))
        .collect()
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

/// JSON is an expression of the native syntax too, but for the escapes inside `${...}`.
fn from_json(node: &Node, text: &str) -> String {
    let whole = node
        .literal
        .as_deref()
        .and_then(|it| it.strip_prefix("${")?.strip_suffix('}'));
    whole
        .filter(|inner| !inner.contains("${"))
        .unwrap_or(text)
        .to_owned()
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

/// What a module's references to `name` read; of one instance, if it is `repeated`.
fn need(module: &Module, name: &str, repeated: bool) -> ValueShape {
    let mut need = ValueShape::default();
    let references = module.files.iter().flat_map(Outline::references);
    for reference in references.filter(|it| it.target == name) {
        need.add_use(reference, usize::from(repeated), &Schemas::default());
    }
    need
}
