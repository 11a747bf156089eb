//! The providers that a report is about, and their full addresses.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools as _;

use super::MOST_MENTIONS;
use crate::intake::code::Snippet;
use crate::intake::document::Document;
use crate::intake::errors::resource_type;
use crate::intake::prose::Prose;
use crate::model::{ProviderId, Reading};
use crate::text::ascii_pattern;

/// Providers that people name without a namespace. Any other is `hashicorp/NAME`, as it is to the engines.
const WELL_KNOWN: &str = "hashicorp/aws hashicorp/awscc hashicorp/azurerm hashicorp/azuread hashicorp/google hashicorp/google-beta \
    hashicorp/kubernetes hashicorp/helm hashicorp/vault hashicorp/nomad hashicorp/consul hashicorp/tfe hashicorp/hcp hashicorp/random \
    hashicorp/local hashicorp/null hashicorp/tls hashicorp/time hashicorp/archive hashicorp/http hashicorp/external hashicorp/dns \
    hashicorp/cloudinit hashicorp/template azure/azapi cloudflare/cloudflare datadog/datadog integrations/github gitlabhq/gitlab \
    digitalocean/digitalocean hetznercloud/hcloud oracle/oci okta/okta auth0/auth0 grafana/grafana databricks/databricks \
    kreuzwerker/docker mongodb/mongodbatlas newrelic/newrelic pagerduty/pagerduty linode/linode aliyun/alicloud fastly/fastly \
    microsoft/azuredevops terraform-provider-openstack/openstack";

pub(super) struct Names {
    addresses: BTreeMap<String, ProviderId>,
    /// Short names of those that the report shows in use, the likeliest culprit first.
    in_use: Vec<String>,
    /// Those that an old engine printed as `provider.NAME`.
    legacy: BTreeSet<String>,
}

impl Names {
    pub(super) fn of(
        document: &Document,
        prose: &Prose,
        snippets: &[Snippet],
        reading: &Reading,
    ) -> Self {
        let mut names = Self {
            addresses: BTreeMap::new(),
            in_use: Vec::new(),
            legacy: BTreeSet::new(),
        };
        let addressed = ascii_pattern!(
            r#"\b(?:registry\.terraform\.io|registry\.opentofu\.org)/(?:providers/[\w-]+/[\w-]+|[\w-]+/[\w-]+/?)|(?:provider |provider\[\\?"?)[\w-]+(?:\.[\w-]+)+/[\w-]+/[\w-]+|- (?:Installing|Installed|Finding|Using previously-installed) [\w./-]+/[\w-]+ v|\bprovider\.[a-z0-9-]+ v\d"#
        );
        let found = document
            .lines
            .iter()
            .flat_map(|line| addressed.find_iter(line.text))
            .map(|found| found.as_str());
        for text in found.unique().take(MOST_MENTIONS) {
            match text.strip_prefix("provider.") {
                Some(legacy) => names
                    .legacy
                    .extend(legacy.split(' ').next().map(str::to_owned)),
                None => names.learn(
                    text.replace("/providers/", "/")
                        .trim_end_matches(" v")
                        .rsplit([' ', '"', '['])
                        .next()
                        .unwrap_or_default(),
                ),
            }
        }
        for code in snippets.iter().flat_map(Snippet::code) {
            for source in
                ascii_pattern!(r#"\bsource\s*=\s*"((?:[\w-]+(?:\.[\w-]+)+/)?[\w-]+/[\w-]+)""#)
                    .captures_iter(&code)
                    .take(MOST_MENTIONS)
            {
                names.learn(&source[1]);
            }
        }
        names.in_use = in_use(document, prose, reading)
            .chain(names.addresses.keys().chain(&names.legacy).cloned())
            .filter(|name| name != "terraform")
            .unique()
            .take(MOST_MENTIONS)
            .collect();
        let written = document
            .title
            .into_iter()
            .chain(prose.remarks.iter().map(|remark| remark.text));
        for found in written.flat_map(|text| {
            ascii_pattern!(r"(?:^|[\s`(])([\w-]+)/(?:terraform-provider-)?([\w-]+)(?:$|[\s`),:@])")
                .captures_iter(text)
        }) {
            if names.in_use.contains(&found[2].to_ascii_lowercase())
                && !names.is_known(&found[1].to_ascii_lowercase())
                || found[1].eq_ignore_ascii_case(&found[2])
            {
                names.learn(&format!("{}/{}", &found[1], &found[2]));
            }
        }
        names.learn_from_repositories(document);
        names
    }

    /// A provider's namespace is the owner of its repository, which stack traces and links name.
    fn learn_from_repositories(&mut self, document: &Document) {
        let repositories = ascii_pattern!(r"github\.com/[\w-]+/terraform-provider-[A-Za-z0-9-]+");
        let found = document
            .lines
            .iter()
            .flat_map(|line| repositories.find_iter(line.text))
            .map(|found| found.as_str());
        for repository in found.unique().take(MOST_MENTIONS) {
            let address = repository
                .trim_start_matches("github.com/")
                .replace("/terraform-provider-", "/");
            let name = address.rsplit('/').next().unwrap_or_default();
            if !address.starts_with("terraform-providers/")
                && well_known(name).is_none()
                && !self.legacy.contains(name)
            {
                self.learn(&address);
            }
        }
    }

    /// A module's address, which has a further `/`, does not parse.
    fn learn(&mut self, address: &str) {
        if let Ok(provider) = address.parse::<ProviderId>() {
            self.addresses
                .entry(provider.name.clone())
                .or_insert(provider);
        }
    }

    pub(super) fn provider(&self, name: &str) -> Option<ProviderId> {
        let usual = || {
            well_known(name)
                .filter(|_| !self.legacy.contains(name))
                .unwrap_or(name)
                .parse()
                .ok()
        };
        self.addresses.get(name).cloned().or_else(usual)
    }

    pub(super) fn main(&self) -> Option<&str> {
        self.in_use.first().map(String::as_str)
    }

    pub(super) fn is_in_use(&self, name: &str) -> bool {
        self.in_use.iter().any(|used| used == name)
    }

    pub(super) fn is_known(&self, name: &str) -> bool {
        self.is_in_use(name) || well_known(name).is_some()
    }
}

fn well_known(name: &str) -> Option<&'static str> {
    WELL_KNOWN
        .split_whitespace()
        .find(|address| address.rsplit('/').next() == Some(name))
}

fn in_use(document: &Document, prose: &Prose, reading: &Reading) -> impl Iterator<Item = String> {
    let panicked = reading
        .errors
        .iter()
        .filter_map(|error| error.panic.as_ref()?.provider.as_deref());
    let failed = reading
        .errors
        .iter()
        .flat_map(|error| &error.addresses)
        .chain(reading.planned.iter().map(|change| &change.address));
    let quoted = reading
        .errors
        .iter()
        .filter_map(|error| error.diagnostic.context.as_deref()?.split('"').nth(1))
        .filter(|kind| kind.contains('_') && reading.resource_types.contains(*kind));
    let is_type = |word: &&str| {
        reading.resource_types.contains(*word)
            || word.split('_').next().and_then(well_known).is_some()
    };
    let types_in = move |text| {
        ascii_pattern!(r"\b[a-z][a-z0-9]+_[a-z0-9_]+\b")
            .find_iter(text)
            .map(|found| found.as_str())
    };
    let titled = document
        .title
        .into_iter()
        .flat_map(types_in)
        .filter(is_type);
    let affected = prose
        .remarks
        .iter()
        .filter(|remark| {
            remark
                .section
                .heading
                .to_ascii_lowercase()
                .contains("affected")
        })
        .flat_map(move |remark| types_in(remark.text));
    // Helpers such as `random` appear beside the provider that the report is about.
    let configured = reading
        .resource_types
        .iter()
        .map(String::as_str)
        .sorted_by_key(|kind| {
            ascii_pattern!(r"^(?:random|null|local|time|tls|archive|template)_").is_match(kind)
        });
    let types = failed
        .filter_map(|address| resource_type(address))
        .chain(quoted)
        .chain(titled)
        .chain(affected)
        .chain(configured);
    let names: Vec<String> = panicked
        .chain(types.filter_map(|kind| kind.split('_').next()))
        .unique()
        .map(str::to_ascii_lowercase)
        .collect();
    names.into_iter()
}
