//! Where the engine and each provider run, and the variables that they get.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::model::{PROVIDERS, ProviderFacts, ProviderId, Version};

pub(super) type Variables = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Launch {
    pub(super) folder: PathBuf,
    /// For every process. Those of the user's own services are here, and they win over the rest.
    pub(super) shared: Variables,
    /// By built-in service, where it is and how to sign in.
    pub(super) of_services: BTreeMap<String, Variables>,
}

impl Launch {
    pub(super) fn of_provider(&self, provider: &ProviderId, version: &Version) -> Variables {
        let own = self.signing_in(provider.facts(), Some(version));
        own.chain(self.shared.clone()).collect()
    }

    /// It reads states and runs provisioners with any provider's credentials.
    pub(super) fn of_engine(&self) -> Variables {
        let all = PROVIDERS.iter().flat_map(|it| self.signing_in(it, None));
        all.chain(self.shared.clone()).collect()
    }

    fn signing_in(
        &self,
        facts: &ProviderFacts,
        release: Option<&Version>,
    ) -> impl Iterator<Item = (String, String)> {
        let credentials = facts.sign_in_of(release).flat_map(|it| it.variables);
        let service = facts.service.and_then(|it| self.of_services.get(it.name));
        credentials
            .map(|&(name, value)| (name.to_owned(), value.to_owned()))
            .chain(service.cloned().unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(launch: &Launch, provider: &str, version: &Version) -> Vec<String> {
        let variables = launch.of_provider(&provider.parse().unwrap(), version);
        variables.into_keys().collect()
    }

    #[test]
    fn a_variable_goes_only_to_the_releases_that_take_it() {
        let has_it = |version: Version| {
            names(&Launch::default(), "azurerm", &version)
                .contains(&"ARM_PROVIDER_ENHANCED_VALIDATION".to_owned())
        };
        let releases = ["2.0.0", "4.74.0", "5.0.0-beta1", "5.0.0", "5.2.0"];
        assert_eq!(
            releases.map(|it| has_it(it.parse().unwrap())),
            [true, true, false, false, false]
        );
        assert!(!has_it(Version::of_build(None)));
    }

    #[test]
    fn a_provider_gets_its_own_variables_and_no_others() {
        let vault = Variables::from([("VAULT_TOKEN".to_owned(), "root".to_owned())]);
        let launch = Launch {
            of_services: [("vault".to_owned(), vault)].into(),
            ..Launch::default()
        };
        for (provider, expected) in [
            ("auth0", "AUTH0_API_TOKEN AUTH0_DOMAIN"),
            ("databricks", "DATABRICKS_HOST DATABRICKS_TOKEN"),
            ("hcloud", "HCLOUD_TOKEN"),
            (
                "mongodbatlas",
                "MONGODB_ATLAS_PRIVATE_KEY MONGODB_ATLAS_PUBLIC_KEY",
            ),
            ("newrelic", "NEW_RELIC_ACCOUNT_ID NEW_RELIC_API_KEY"),
            ("okta", "OKTA_ACCESS_TOKEN OKTA_BASE_URL OKTA_ORG_NAME"),
            ("tfe", "TFE_TOKEN"),
            ("vault", "VAULT_TOKEN"),
            ("snowflake", ""),
        ] {
            let given = names(&launch, provider, &Version::new(1, 0, 0));
            assert_eq!(given.join(" "), expected);
        }
        assert_eq!(launch.of_engine()["HCLOUD_TOKEN"].len(), 64);
    }
}
