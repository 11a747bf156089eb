//! Supplies what a fragment leaves out about its providers.

use super::{Draft, root};
use crate::failure::signature::describe;
use crate::model::{Diagnostic, ProviderId, Version};
use crate::text::pattern;

const PROVIDERS: &str = "tfsleuth_providers.tf";

impl Draft {
    /// Without a `source`, an engine would take a provider from another namespace for HashiCorp's.
    pub(crate) fn name_sources(&mut self, providers: &[ProviderId]) {
        let is_declared = |name: &str| {
            (self.revisions.iter()).any(|revision| {
                root(revision)
                    .settings("required_providers")
                    .next()
                    .is_some_and(|block| block.get(name).is_some())
            })
        };
        let entries: Vec<_> = providers
            .iter()
            .filter(|provider| !is_declared(&provider.name))
            .collect();
        if entries.is_empty() || self.hints.engine_version < Version::new(0, 13, 0) {
            return;
        }
        let mut lines = String::new();
        for provider in entries {
            lines += &format!("    {} = {{ source = \"{provider}\" }}\n", provider.name);
            self.repairs
                .push(format!("Named {provider} as the source of its provider"));
        }
        // An override, because a module may have only one `required_providers` block.
        self.append(
            "tfsleuth_override.tf",
            &format!("terraform {{\n  required_providers {{\n{lines}  }}\n}}\n"),
        );
    }

    /// Runs the configuration on a provider that has most of the same resources.
    pub(crate) fn substitute_provider(&mut self, from: &ProviderId, to: &ProviderId) {
        let has_both = self.revisions.iter().any(|revision| {
            (root(revision).blocks("provider"))
                .any(|(_, block)| block.label(0) == to.name && block.get("alias").is_none())
        });
        self.edit(|_, file| {
            let mut edits = Vec::new();
            for node in &file.nodes {
                let chosen = node
                    .get("provider")
                    .filter(|chosen| file.bare(chosen).starts_with(&from.name));
                let required = node
                    .all("required_providers")
                    .filter_map(|block| block.get(&from.name));
                edits.extend(
                    chosen
                        .into_iter()
                        .chain(required)
                        .map(|unwanted| file.removal(unwanted)),
                );
                if node.name == "provider" && node.label(0) == from.name {
                    let renamed = file.slice(&node.span).replacen(&from.name, &to.name, 1);
                    edits.push((
                        node.span.clone(),
                        if has_both { String::new() } else { renamed },
                    ));
                }
            }
            edits
        });
        self.repairs.push(format!(
            "Used {to} in place of {from}, which the source does not have"
        ));
        self.drops_unsupported = true;
    }

    pub(crate) fn leave_out_provider(&mut self, provider: &ProviderId) {
        self.leave_out(
            &format!("{provider} is not to be had"),
            |module, file, node| {
                let names = module.provider_names();
                let owner = match node.name.as_str() {
                    "provider" => names.named(node.label(0)),
                    "resource" | "data" | "ephemeral" => names.of(file, node),
                    _ => None,
                };
                owner.as_ref() == Some(provider)
            },
        );
        self.edit(|module, file| {
            let names = module.provider_names();
            let entries = file
                .nodes
                .iter()
                .flat_map(|node| node.all("required_providers"))
                .flat_map(|block| &block.children);
            let own = entries.filter(|entry| names.named(&entry.name).as_ref() == Some(provider));
            own.map(|entry| file.removal(entry)).collect()
        });
    }

    pub(super) fn declare_provider_alias(&mut self, error: &Diagnostic) -> bool {
        let message = describe(error);
        let absent = pattern!(
            r#"configuration\s+at\s+provider(?:\["[^"]*/|\.)([\w-]+)(?:"\])?\.([\w-]+)\s+is\s+required|provider alias must be defined by the module: ([\w-]+)\.([\w-]+)"#
        );
        let Some(found) = absent.captures(&message) else {
            return false;
        };
        let (_, [name, alias]) = found.extract();
        self.repairs.push(format!(
            "Declared the provider configuration {name}.{alias}"
        ));
        self.append(
            PROVIDERS,
            &format!("provider \"{name}\" {{\n  alias = \"{alias}\"\n}}\n"),
        )
    }
}
