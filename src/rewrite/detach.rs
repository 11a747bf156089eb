//! Cuts a configuration loose from its pinned releases and its real state.

use crate::hcl::modules::modules;
use crate::hcl::requirements::LOCK_FILE;
use crate::hcl::{Edit, Node, Outline};
use crate::model::{Configuration, name_of};

/// Removes version constraints, lock files, backends and `cloud` blocks, in child modules too,
/// and keeps every line where it was.
pub(crate) fn detach(configuration: &Configuration) -> Configuration {
    let mut detached = configuration.clone();
    for (path, _) in configuration.files.iter() {
        if name_of(path) == LOCK_FILE {
            detached.files.remove(path);
        }
    }
    for module in modules(configuration) {
        module.rewrite(&mut detached.files, removals);
        // Terraform reads the files that OpenTofu's own would hide.
        for file in module.files.iter() {
            let twin = file.path.rsplit_once(".tofu");
            let Some(path) = twin.map(|(stem, end)| format!("{stem}.tf{end}")) else {
                continue;
            };
            if let Some(text) = configuration.files.get(&path) {
                let twin = Outline::new(&path, text);
                detached.files.replace(&path, twin.edited(removals(&twin)));
            }
        }
    }
    detached
}

fn removals(file: &Outline) -> Vec<Edit> {
    let mut ties: Vec<&Node> = Vec::new();
    for block in &file.nodes {
        match block.name.as_str() {
            "provider" => ties.extend(block.get("version")),
            "language" => ties.extend(block.all("compatible_with")),
            "terraform" => ties.extend(block.children.iter().flat_map(ties_in_setting)),
            _ => {}
        }
    }
    ties.into_iter().map(|node| file.removal(node)).collect()
}

fn ties_in_setting(setting: &Node) -> Vec<&Node> {
    match setting.name.as_str() {
        "required_version" | "backend" | "cloud" | "state_store" | "encryption" => vec![setting],
        "required_providers" => (setting.children.iter())
            .filter_map(|entry| match entry.literal {
                Some(_) => Some(entry),
                None => entry.get("version"),
            })
            .collect(),
        _ => Vec::new(),
    }
}

/// No plan depends on a provisioner, once it is validated.
pub(crate) fn remove_provisioners(configuration: &mut Configuration) {
    for module in modules(configuration) {
        module.rewrite(&mut configuration.files, |file| {
            file.nodes
                .iter()
                .flat_map(|it| it.all("provisioner"))
                .map(|it| file.removal(it))
                .collect()
        });
    }
}

/// An action does what no plan or state records, so a check runs none.
pub(crate) fn remove_action_triggers(configuration: &mut Configuration) {
    for module in modules(configuration) {
        module.rewrite(&mut configuration.files, |file| {
            let triggers = file.nodes.iter().flat_map(Node::action_triggers);
            triggers.map(|it| file.removal(it)).collect()
        });
    }
}
