//! Where a subject's source code is published.

use crate::model::{EngineKind, Subject, Version};

/// `OWNER/NAME` on GitHub. Both public registries require this name of a provider's repository.
pub(super) fn repository(subject: &Subject) -> Option<String> {
    match subject {
        Subject::Engine(EngineKind::Terraform) => Some("hashicorp/terraform".to_owned()),
        Subject::Engine(EngineKind::OpenTofu) => Some("opentofu/opentofu".to_owned()),
        Subject::Provider(provider) if provider.host.is_some() => None,
        Subject::Provider(provider) => Some(format!(
            "{}/terraform-provider-{}",
            provider.namespace, provider.name
        )),
    }
}

/// The page of the commits between two releases. `None` for a private registry's provider.
pub(crate) fn compare_url(subject: &Subject, from: &Version, to: &Version) -> Option<String> {
    Some(format!(
        "https://github.com/{}/compare/v{from}...v{to}",
        repository(subject)?
    ))
}

pub(crate) fn commit_url(subject: &Subject, commit: &str) -> Option<String> {
    Some(format!(
        "https://github.com/{}/commit/{commit}",
        repository(subject)?
    ))
}
