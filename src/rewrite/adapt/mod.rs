//! Points a configuration's providers at the environment.

#[cfg(test)]
mod tests;

use itertools::Itertools;
use sha2::{Digest as _, Sha256};

use crate::hcl::modules::{Module, modules};
use crate::hcl::{Edit, Node, Outline};
use crate::model::Toolchain;
use crate::model::join;
use crate::model::{Api, Configuration, Fault, ProviderFacts, RunMode};
use crate::text::pattern;

/// Overrides provider settings that point at a real account or server, keeping every line where it was.
/// Returns a sentence for each.
pub(crate) fn adapt(configuration: &mut Configuration, conditions: &RunMode) -> Vec<String> {
    let modules = modules(configuration);
    let home = modules.first().and_then(home_account);
    let mut sentences = Vec::new();
    for module in &modules {
        let names = module.provider_names();
        module.rewrite(&mut configuration.files, |file| {
            let mut edits = Vec::new();
            for block in file.nodes.iter().filter(|node| node.name == "provider") {
                let facts = names.named(block.label(0)).map(|provider| provider.facts());
                if let Some(facts) = facts
                    && !(facts.api == Api::Server && conditions.fault == Some(Fault::NoServer))
                {
                    let provider = Provider { file, block, facts };
                    edits.extend(provider.edits(home.as_deref()));
                    sentences.extend(provider.sentences(home.as_deref()));
                }
            }
            edits
        });
    }
    sentences.extend(unconfigured(&modules));
    sentences.into_iter().unique().collect()
}

/// One `provider` block.
struct Provider<'a> {
    file: &'a Outline,
    block: &'a Node,
    facts: &'static ProviderFacts,
}

impl Provider<'_> {
    fn overridden(&self) -> impl Iterator<Item = &Node> {
        self.block.children.iter().filter(|node| {
            let is_done = node
                .string("role_arn")
                .is_some_and(|role| role.ends_with(":role/tfsleuth"))
                || (node.name == "kubernetes" && self.file.slice(&node.span).ends_with("{}"));
            self.facts.is_account_setting(node.setting()) && !is_done
        })
    }

    /// Kept apart from the main provider's, or objects of one name in two accounts would collide.
    fn other_account(&self, home: Option<&str>) -> Option<String> {
        let account = account(self.file, self.block)?;
        let is_other = self.facts.has_accounts()
            && self.block.get("alias").is_some()
            && Some(account.as_str()) != home;
        is_other.then_some(account)
    }

    fn edits(&self, home: Option<&str>) -> Vec<Edit> {
        let mut account = self.other_account(home);
        let is_json = self.file.is_json();
        let edit = |node: &Node| {
            let replacement = match (node.name.as_str(), account.take()) {
                (_, Some(account)) => {
                    let role = format!("\"arn:aws:iam::{account}:role/tfsleuth\"");
                    if is_json {
                        format!("\"assume_role\": {{\"role_arn\": {role}}}")
                    } else {
                        format!("assume_role {{ role_arn = {role} }}")
                    }
                }
                // Whether helm takes a block or an argument depends on the release, so the form stays.
                ("kubernetes", _) if !is_json && node.value.is_some() => {
                    "kubernetes = {}".to_owned()
                }
                ("kubernetes", _) if !is_json => "kubernetes {}".to_owned(),
                _ => return self.file.removal(node),
            };
            (node.span.clone(), replacement)
        };
        self.overridden().map(edit).collect()
    }

    fn sentences(&self, home: Option<&str>) -> Vec<String> {
        let alias = self.block.string("alias").map(|alias| format!(".{alias}"));
        let name = format!("{}{}", self.block.label(0), alias.unwrap_or_default());
        let place = format!("provider `{name}` in `{}`", self.file.path);
        let settings = self
            .overridden()
            .map(|node| format!("`{}`", node.setting()))
            .unique()
            .join(", ");
        let mut sentences = Vec::new();
        if !settings.is_empty() {
            let account = self
                .other_account(home)
                .map_or("", |_| ", in an account of its own");
            sentences.push(format!(
                "Overrode {settings} of {place}: {} answers{account}.",
                self.facts.answered_by
            ));
        }
        let lacking = self
            .facts
            .defaults
            .iter()
            .filter(|(setting, _)| self.block.get(setting).is_none());
        sentences.extend(supplied(&place, lacking));
        sentences
    }
}

fn supplied<'a>(
    place: &str,
    defaults: impl Iterator<Item = &'a (&'a str, &'a str)>,
) -> Option<String> {
    let values = defaults
        .map(|(setting, value)| format!("the {setting} `{value}`"))
        .join(" and ");
    (!values.is_empty()).then(|| format!("Gave {place} {values}."))
}

/// Providers that are used and have no block anywhere.
fn unconfigured(modules: &[Module]) -> Vec<String> {
    let (mut used, mut configured) = (Vec::new(), Vec::new());
    for module in modules {
        let names = module.provider_names();
        used.extend(
            module
                .objects()
                .filter_map(|(file, object)| names.of(file, object)),
        );
        configured.extend(
            module
                .blocks("provider")
                .filter_map(|(_, block)| names.named(block.label(0))),
        );
    }
    let lacking = used
        .into_iter()
        .unique()
        .filter(|provider| !configured.contains(provider));
    lacking
        .filter_map(|provider| {
            supplied(
                &format!("provider `{}`", provider.name),
                provider.facts().defaults.iter(),
            )
        })
        .collect()
}

/// The account of the root's main provider that assumes roles, which becomes the emulator's default.
fn home_account(root: &Module) -> Option<String> {
    let names = root.provider_names();
    let (file, block) = root
        .blocks("provider")
        .filter(|(_, block)| {
            names
                .named(block.label(0))
                .is_some_and(|provider| provider.facts().has_accounts())
        })
        .min_by_key(|(_, block)| block.get("alias").is_some())?;
    account(file, block)
}

/// Twelve digits: those in the role, or made up from whatever says which account is meant.
fn account(file: &Outline, block: &Node) -> Option<String> {
    let role = block
        .all("assume_role")
        .filter_map(|role| role.get("role_arn"))
        .last();
    let written = file.bare(role.or_else(|| block.get("profile"))?);
    let meant = pattern!(r":iam::(.+):role/")
        .captures(written)
        .and_then(|found| found.get(1));
    let meant = meant.map_or(written, |account| account.as_str());
    if pattern!(r"^[0-9]{12}$").is_match(meant) {
        return Some(meant.to_owned());
    }
    let digits = Sha256::digest(meant).into_iter().take(12);
    Some(digits.map(|byte| char::from(b'0' + byte % 10)).collect())
}

/// A fragment seldom shows its `provider` block, and a block that one release demands another may refuse.
pub(crate) fn add_required_blocks(configuration: &mut Configuration, toolchain: &Toolchain) {
    for (provider, version) in &toolchain.providers {
        let Some((name, _)) = provider
            .facts()
            .required_block
            .as_ref()
            .filter(|(_, since)| version >= since || version.is_build())
        else {
            continue;
        };
        let root = Module::read(&configuration.files, &configuration.root);
        let is_its_own = |it: &&Node| it.name == "provider" && it.label(0) == provider.name;
        root.rewrite(&mut configuration.files, |file| {
            let lacking =
                file.nodes.iter().filter(is_its_own).filter(|it| {
                    !file.is_json() && it.children.iter().all(|it| it.setting() != *name)
                });
            let completed = lacking.filter_map(|it| {
                let (heading, body) = file.slice(&it.span).strip_suffix('}')?.split_once('{')?;
                Some((
                    it.span.clone(),
                    format!("{heading}{{\n{}\n  {name} {{}}\n}}", body.trim()),
                ))
            });
            completed.collect()
        });
        if !root
            .nodes()
            .any(|(_, it)| is_its_own(&it) && it.get("alias").is_none())
        {
            let path = join(
                &configuration.root,
                &format!("tfsleuth_{}.tf", provider.name),
            )
            .unwrap_or_default();
            configuration.files.put(
                &path,
                format!("provider \"{}\" {{\n  {name} {{}}\n}}\n", provider.name),
            );
        }
    }
}
