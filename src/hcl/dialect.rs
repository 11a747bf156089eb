//! Where OpenTofu's language differs from Terraform's.

use super::modules::Module;
use super::{Node, Outline};
use crate::model::{EngineKind, Version};

pub(crate) fn is_tofu_file(file: &Outline) -> bool {
    file.path.trim_end_matches(".json").ends_with(".tofu")
}

/// The first thing in a module that Terraform refuses and OpenTofu takes.
pub(super) fn opentofu_syntax(module: &Module) -> Option<&'static str> {
    module.nodes().find_map(|(_, block)| match &*block.name {
        "terraform" => block.get("encryption").map(|_| "an `encryption` block"),
        "language" => Some("a `language` block"),
        "provider" => block.get("for_each").map(|_| "`for_each` on a provider"),
        "resource" | "data" | "ephemeral" | "module" => block.switch().map(|_| "`enabled`"),
        _ => None,
    })
}

/// Whether `required_version` in a `.tf` file is taken to be meant for Terraform.
pub(crate) fn ignores_terraforms_constraints(engine: EngineKind, release: &Version) -> bool {
    engine == EngineKind::OpenTofu && (release.major, release.minor) >= (1, 12)
}

/// The constraints that such a release does heed.
pub(crate) fn opentofus_constraints(module: &Module) -> impl Iterator<Item = (&Outline, &Node)> {
    module.nodes().flat_map(|(file, block)| {
        let constraints: Vec<_> = match &*block.name {
            "terraform" if is_tofu_file(file) => block.all("required_version").collect(),
            "language" => (block
                .all("compatible_with")
                .flat_map(|it| it.all("opentofu")))
            .collect(),
            _ => Vec::new(),
        };
        constraints.into_iter().map(move |it| (file, it))
    })
}
