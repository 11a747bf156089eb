//! Builds what the reporter already had: what is looked up, imported, or named as a parent.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::hcl::{Edit, Node, Outline};
use crate::model::{Api, BlockSchema, Configuration, ProviderFacts, Schemas, join};
use crate::rewrite::repair::documented::from_an_example;
use crate::rewrite::repair::{Draft, root};
use crate::text::pattern;

pub(super) const SETUP_FILE: &str = "tfsleuth_setup.tf";

/// An argument that may name an object which the report does not declare.
struct Parent<'a> {
    file: &'a Outline,
    holder: &'a Node,
    argument: &'a Node,
    types: Vec<String>,
}

/// `role` of `aws_iam_role_policy` may be an `aws_iam_role` or an `aws_role`. The schema says which there is.
fn parents<'a>(file: &'a Outline, object: &'a Node) -> Vec<Parent<'a>> {
    let holders = std::iter::once(object).chain(object.all("metadata"));
    let arguments = holders.flat_map(|holder| holder.children.iter().map(move |it| (holder, it)));
    let named = arguments.filter_map(|(holder, argument)| {
        let is_text = argument.literal.is_some()
            || pattern!(r"^(?:var|local)\.[\w-]+$").is_match(file.bare(argument));
        let noun = pattern!(r"^(\w+?)(?:_name|_id)?$")
            .captures(&argument.name)?
            .get(1)?
            .as_str();
        let is_there = matches!(file.bare(argument), "default" | "kube-system")
            || file.bare(argument).contains(['/', ':'])
            || matches!(
                noun,
                "project" | "region" | "zone" | "name" | "tenant" | "subscription" | "provider"
            );
        let words = object.label(0).split('_').collect_vec();
        let types = (1..words.len())
            .rev()
            .map(|length| format!("{}_{noun}", words[..length].join("_")))
            .filter(|it| it != object.label(0));
        (is_text && !is_there).then(|| Parent {
            file,
            holder,
            argument,
            types: types.collect(),
        })
    });
    named.collect()
}

fn has_api(object: &Node) -> bool {
    ProviderFacts::of(object.label(0)).api != Api::None
}

pub(super) fn is_look_up(object: &Node) -> bool {
    object.name == "data"
        && has_api(object)
        && ProviderFacts::of(object.label(0)).is_look_up(object.label(0))
}

pub(super) fn depending_on(block: &Node, addresses: &str) -> Edit {
    let closing = block.span.end - 1..block.span.end;
    (closing, format!("\n  depends_on = [{addresses}]\n}}"))
}

/// The arguments and blocks of `node` that the schema lets one set.
pub(super) fn settable(file: &Outline, node: &Node, schema: &BlockSchema) -> String {
    let parts = node.children.iter().filter_map(|it| {
        match (
            schema.attributes.get(&it.name),
            schema.block_types.get(&it.name),
        ) {
            (Some(attribute), _)
                if (attribute.optional || attribute.required)
                    && it.name != "id"
                    && it.value.is_some() =>
            {
                Some(format!("  {}\n", file.slice(&it.span)))
            }
            (_, Some(inner)) => Some(format!(
                "  {} {{\n{}  }}\n",
                it.name,
                settable(file, it, &inner.block)
            )),
            _ => None,
        }
    });
    parts.collect()
}

impl Parent<'_> {
    /// Its type, and its body: the name, with the other required arguments that its child has too.
    fn declaration(&self, schemas: &Schemas) -> Option<(String, String)> {
        let (kind, schema) = self
            .types
            .iter()
            .find_map(|it| schemas.resources.get_key_value(it))?;
        let value = self.file.slice(self.argument.value.as_ref()?);
        let is_settable = |name: &&str| {
            schema
                .attributes
                .get(*name)
                .is_some_and(|it| it.required || it.optional)
        };
        let own = [self.argument.name.as_str(), "name", "path"]
            .into_iter()
            .find(is_settable);
        let mut body = match own {
            Some(name) => format!("  {name} = {value}\n"),
            None if schema.block_types.contains_key("metadata") => {
                format!("  metadata {{\n    name = {value}\n  }}\n")
            }
            None => return None,
        };
        let is_shared = |it: &&Node| {
            it.name != "name"
                && Some(it.name.as_str()) != own
                && schema
                    .attributes
                    .get(&it.name)
                    .is_some_and(|it| it.required)
                && !pattern!(r"\b[a-z]+_\w+\.\w+\.").is_match(self.file.bare(it))
        };
        body.extend(
            self.holder
                .children
                .iter()
                .filter(is_shared)
                .map(|it| format!("  {}\n", self.file.slice(&it.span))),
        );
        Some((kind.clone(), body))
    }
}

fn types_of_existing_objects(revisions: &[Configuration]) -> Vec<String> {
    let modules = revisions.iter().map(root).collect_vec();
    let objects = modules
        .iter()
        .flat_map(|it| it.objects())
        .filter(|(_, it)| has_api(it));
    let types = objects.flat_map(|(file, it)| {
        parents(file, it)
            .into_iter()
            .flat_map(|it| it.types)
            .chain(is_look_up(it).then(|| it.label(0).to_owned()))
    });
    types.sorted().dedup().collect()
}

/// Every type that may have to be built or completed. Most are no type at all.
pub(crate) fn types_needed(revisions: &[Configuration]) -> Vec<String> {
    let mut types = Vec::new();
    for module in revisions.iter().map(root) {
        let mentioned = module.files.iter().flat_map(Outline::uses);
        types.extend(mentioned.filter_map(|it| Some(it.target.split_once('.')?.0.to_owned())));
        types.extend(module.objects().map(|(_, it)| it.label(0).to_owned()));
    }
    types.extend(types_of_existing_objects(revisions));
    types.into_iter().unique().collect()
}

impl Draft {
    /// Those whose schemas `with_existing_objects` needs. Most are no type at all.
    pub(crate) fn types_of_existing_objects(&self) -> Vec<String> {
        types_of_existing_objects(&self.revisions)
    }

    pub(crate) fn imports(&self) -> bool {
        self.revisions
            .iter()
            .any(|it| root(it).blocks("import").next().is_some())
    }

    /// With a first revision that declares them. `None` if there is nothing to declare.
    pub(crate) fn with_existing_objects(
        &self,
        schemas: &Schemas,
        has_import_command: bool,
    ) -> Option<Self> {
        let (mut setup, imports) = (
            self.revisions.first()?.clone(),
            has_import_command || self.imports(),
        );
        let module = root(&setup);
        let objects = || module.objects().filter(|(_, it)| has_api(it));
        let is_declared = |kind: &str, parent: &Parent| {
            objects().any(|(file, it)| {
                it.label(0) == kind
                    && file
                        .slice(&it.span)
                        .contains(parent.file.bare(parent.argument))
            })
        };
        let found = objects()
            .flat_map(|(file, it)| parents(file, it))
            .filter_map(|it| {
                it.declaration(schemas)
                    .filter(|(kind, _)| !is_declared(kind, &it))
            });
        // One with fewer arguments is further up, and is built first.
        let found = found
            .sorted_by_key(|(_, body)| std::cmp::Reverse(body.len()))
            .unique_by(|(kind, body)| {
                (
                    kind.clone(),
                    body.lines()
                        .take(1 + usize::from(body.contains("metadata {")))
                        .collect::<String>(),
                )
            });
        let mut declared: Vec<(String, String, String)> = found
            .sorted_by_key(|(_, body)| body.lines().count())
            .enumerate()
            .map(|(index, (kind, body))| (kind, format!("tfsleuth_{index}"), body))
            .collect();
        let looked_up: BTreeMap<_, _> = objects()
            .filter(|(_, it)| is_look_up(it))
            .filter_map(|(file, it)| {
                Some((
                    it.span.start,
                    (file, it, schemas.resources.get(it.label(0))?),
                ))
            })
            .collect();
        for (file, data, schema) in looked_up.into_values() {
            declared.push((
                data.label(0).to_owned(),
                format!("tfsleuth_{}", data.label(1)),
                pattern!(r"\bdata\.(\w+)\.")
                    .replace_all(&settable(file, data, schema), "$1.tfsleuth_")
                    .into_owned(),
            ));
        }
        if declared.is_empty() && !imports {
            return None;
        }
        let mut borrowed = Vec::new();
        for (kind, _, body) in &mut declared {
            let rest = self.documented.body(kind, body).filter(|it| !it.is_empty());
            borrowed.extend(rest.is_some().then(|| from_an_example(kind)));
            body.extend(rest);
        }
        let addresses = declared
            .iter()
            .map(|(kind, name, _)| format!("{kind}.{name}"))
            .collect_vec();
        let text = declared
            .iter()
            .enumerate()
            .map(|(index, (kind, name, body))| {
                format!(
                    "resource \"{kind}\" \"{name}\" {{\n{body}  depends_on = [{}]\n}}\n\n",
                    addresses[..index].join(", ")
                )
            })
            .join("");
        module.rewrite(&mut setup.files, |file| {
            let is_kept = |it: &&Node| {
                matches!(
                    it.name.as_str(),
                    "terraform" | "provider" | "variable" | "locals"
                ) || (imports && !matches!(it.name.as_str(), "import" | "output" | "moved"))
            };
            let waits = file.nodes.iter().filter(|it| {
                imports
                    && !addresses.is_empty()
                    && it.name == "resource"
                    && it.get("depends_on").is_none()
            });
            let waits = waits.map(|it| depending_on(it, &addresses.join(", ")));
            file.nodes
                .iter()
                .filter(|it| !is_kept(it))
                .map(|it| file.removal(it))
                .chain(waits)
                .collect()
        });
        setup.files.put(&join(&setup.root, SETUP_FILE)?, text);
        let mut draft = self.clone();
        draft.revisions.insert(0, setup);
        draft.repairs.extend(borrowed);
        draft.repairs.extend(
            declared
                .iter()
                .map(|(kind, ..)| format!("Built a {kind} first, which the reporter already had")),
        );
        draft.repairs.extend(
            imports.then(|| "Built the objects to import first, from their own blocks".to_owned()),
        );
        Some(draft)
    }
}
