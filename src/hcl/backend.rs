//! Where a root keeps its state.

use std::collections::BTreeMap;

use super::modules::Module;
use super::scanner::without_layout;
use super::{Node, Outline};
use crate::model::{Configuration, name_of};

/// Those that say which state is meant, as against how to sign in to it or lock it.
pub(crate) const ADDRESS_SETTINGS: &str = "address bucket conn_str container_name hostname key name_prefix namespace \
    organization path prefix schema_name secret_suffix storage_account_name table_name workspace_dir \
    workspace_key_prefix workspaces";

/// Equal for two roots that use the same state, as far as their files say.
#[derive(Debug, PartialEq, Eq, serde::Serialize)]
pub(crate) struct StateAddress {
    backend: String,
    settings: BTreeMap<String, Vec<u8>>,
}

pub(crate) fn is_address_setting(name: &str) -> bool {
    ADDRESS_SETTINGS.split_whitespace().any(|it| it == name)
}

pub(crate) fn is_override(path: &str) -> bool {
    let stem = name_of(path).split('.').next().unwrap_or_default();
    stem == "override" || stem.ends_with("_override")
}

/// The `backend` and `cloud` blocks. In JSON, the first label is one more level.
pub(crate) fn backends(root: &Module) -> impl Iterator<Item = (&Outline, &Node)> {
    let settings = root
        .blocks("terraform")
        .flat_map(|(file, it)| it.children.iter().map(move |it| (file, it)));
    settings.filter_map(|(file, node)| match node.name.as_str() {
        "backend" if file.is_json() => Some((file, node.children.first()?)),
        "backend" | "cloud" => Some((file, node)),
        _ => None,
    })
}

/// The one that counts.
pub(crate) fn backend(root: &Module) -> Option<(&Outline, &Node)> {
    backends(root).max_by_key(|(file, _)| is_override(&file.path))
}

/// With the place of the block, if there is one.
pub(crate) fn state_address(
    configuration: &Configuration,
) -> (StateAddress, Option<(String, u32)>) {
    let root = Module::read(&configuration.files, &configuration.root);
    let mut address = StateAddress {
        backend: "local".to_owned(),
        settings: BTreeMap::new(),
    };
    let Some((file, block)) = backend(&root) else {
        return (address, None);
    };
    address.backend = block.labels.first().unwrap_or(&block.name).clone();
    for setting in &block.children {
        let is_default =
            setting.name == "path" && setting.literal.as_deref() == Some("terraform.tfstate");
        if is_address_setting(&setting.name) && !is_default {
            let value = file.slice(setting.value.as_ref().unwrap_or(&setting.span));
            address
                .settings
                .insert(setting.name.clone(), without_layout(value));
        }
    }
    (
        address,
        Some((file.path.clone(), file.line_of(block.span.start))),
    )
}
