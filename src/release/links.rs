//! Where a subject's source code is published.

use crate::model::{EngineKind, Subject, Version};

/// Some providers number their releases by the year.
const MOST_GUIDES: usize = 5;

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

/// For each major version after that of `from`, up to that of `to`: its upgrade guide, or else its release notes.
pub(crate) fn upgrade_guides(subject: &Subject, from: &Version, to: &Version) -> Vec<String> {
    let Some(home) = repository(subject).map(|it| format!("https://github.com/{it}")) else {
        return Vec::new();
    };
    let guide = match subject {
        Subject::Provider(provider) if provider.is_official() => provider.facts().upgrade_guide,
        _ => None,
    };
    let page = |major: u64| match guide.filter(|(_, since)| major >= *since) {
        Some((path, _)) => format!("{home}/blob/HEAD/{}", path.replace('#', &major.to_string())),
        None => format!("{home}/releases/tag/v{major}.0.0"),
    };
    let crossed = (from.major..=to.major).skip(1).take(MOST_GUIDES);
    crossed.map(page).collect()
}

pub(crate) fn commit_url(subject: &Subject, commit: &str) -> Option<String> {
    Some(format!(
        "https://github.com/{}/commit/{commit}",
        repository(subject)?
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_major_version_crossed_has_its_guide_or_its_notes() {
        let pages = |provider: &str, from, to| {
            let subject = Subject::Provider(provider.parse().unwrap());
            upgrade_guides(&subject, &Version::new(from, 9, 0), &Version::new(to, 1, 0))
        };
        let home = "https://github.com/hashicorp/terraform-provider-azurerm";
        assert_eq!(
            pages("azurerm", 1, 3),
            [
                format!("{home}/releases/tag/v2.0.0"),
                format!("{home}/blob/HEAD/website/docs/guides/3.0-upgrade-guide.html.markdown"),
            ]
        );
        assert!(pages("azurerm", 3, 3).is_empty() && pages("example.com/a/b", 1, 2).is_empty());
    }
}
