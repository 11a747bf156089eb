//! The engines' own downloads.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use pgp::composed::SignedPublicKey;
use serde::Deserialize;
use serde::de::IgnoredAny;
use url::Url;

use super::SourceContext;
use super::download::{Expected, SignedSums};
use super::layout::{command_of, platform};
use super::store::{Contents, Key, Staging};
use super::verify::{has_fingerprint, public_keys};
use crate::model::{EngineKind, Fetched, Subject, Version};

#[derive(Clone, Copy)]
pub(super) struct ReleaseIndex<'a> {
    pub(super) engine: EngineKind,
    pub(super) index: &'a str,
    /// Followed by the version, it is the folder of a release's files.
    pub(super) releases: &'a str,
    pub(super) key: SigningKey<'a>,
    /// A key is trusted only if it has this one.
    pub(super) fingerprint: &'a str,
}

#[derive(Clone, Copy)]
pub(super) enum SigningKey<'a> {
    BuiltIn(&'a str),
    /// Fetched from the first of these addresses that has it, and then kept in the store.
    At(&'a [&'a str]),
}

#[derive(Deserialize)]
struct TerraformIndex {
    versions: BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
struct OpenTofuIndex {
    versions: Vec<OpenTofuRelease>,
}

#[derive(Deserialize)]
struct OpenTofuRelease {
    id: String,
}

impl ReleaseIndex<'_> {
    pub(super) fn of(engine: EngineKind) -> Self {
        match engine {
            EngineKind::Terraform => Self {
                engine,
                index: "https://releases.hashicorp.com/terraform/index.json",
                releases: "https://releases.hashicorp.com/terraform/",
                key: SigningKey::BuiltIn(include_str!("hashicorp.asc")),
                fingerprint: "C874011F0AB405110D02105534365D9472D7468F",
            },
            EngineKind::OpenTofu => Self {
                engine,
                index: "https://get.opentofu.org/tofu/api.json",
                releases: "https://github.com/opentofu/opentofu/releases/download/v",
                key: SigningKey::At(&[
                    "https://get.opentofu.org/opentofu.asc",
                    "https://keys.openpgp.org/vks/v1/by-keyid/0C0AF313E5FD9F80",
                ]),
                fingerprint: "E3E6E43D84CB852EADB0051D0C0AF313E5FD9F80",
            },
        }
    }

    pub(super) fn key(&self, version: &Version) -> Key {
        Key::new(
            format!("{} {version} from its release index", self.engine),
            self.index,
        )
    }

    pub(super) async fn versions(&self, context: &SourceContext) -> Result<Vec<Version>> {
        let index = context.http.document(Url::parse(self.index)?).await?;
        let index = index.with_context(|| format!("{} does not exist", self.index))?;
        let names: Vec<String> = match self.engine {
            EngineKind::Terraform => index
                .json::<TerraformIndex>()?
                .versions
                .into_keys()
                .collect(),
            EngineKind::OpenTofu => index
                .json::<OpenTofuIndex>()?
                .versions
                .into_iter()
                .map(|release| release.id)
                .collect(),
        };
        Ok(names.iter().filter_map(|name| name.parse().ok()).collect())
    }

    async fn signing_keys(&self, context: &SourceContext) -> Result<Vec<SignedPublicKey>> {
        let pinned = |armoured: &[u8]| {
            let mut keys = public_keys(&String::from_utf8_lossy(armoured));
            keys.retain(|key| has_fingerprint(key, self.fingerprint));
            Some(keys).filter(|keys| !keys.is_empty())
        };
        let addresses = match self.key {
            SigningKey::BuiltIn(armoured) => {
                return pinned(armoured.as_bytes()).context("the built-in key is unreadable");
            }
            SigningKey::At(addresses) => addresses,
        };
        let name = format!("signing key {}", self.fingerprint);
        if let Some(keys) = context.store.recall(&name).and_then(|it| pinned(&it)) {
            return Ok(keys);
        }
        for address in addresses {
            if let Ok(Some(page)) = context.http.document(Url::parse(address)?).await
                && let Some(keys) = pinned(&page.body)
            {
                context.store.keep(&name, &page.body);
                return Ok(keys);
            }
        }
        anyhow::bail!(
            "the signing key of {} cannot be had from {}",
            self.engine,
            addresses.join(" or ")
        )
    }

    pub(super) async fn fill(
        &self,
        context: &SourceContext,
        version: &Version,
        staging: Arc<Staging>,
    ) -> Result<Fetched<Contents>> {
        let stem = format!("{}_{version}", command_of(self.engine));
        let file = |name: &str| Url::parse(&format!("{}{version}/{name}", self.releases));
        // Terraform has had two keys, and names the one that signed. OpenTofu's `.sig` is not OpenPGP.
        let signature = match self.engine {
            EngineKind::Terraform => "72D7468F.sig",
            EngineKind::OpenTofu => "gpgsig",
        };
        // Every release of either has a zip; only later ones of OpenTofu have a tar file too.
        let archive = format!("{stem}_{}.zip", platform());
        let sums = context
            .http
            .document(file(&format!("{stem}_SHA256SUMS"))?)
            .await?;
        let Some(sums) = sums
            .map(|sums| sums.body)
            .filter(|sums| String::from_utf8_lossy(sums).contains(&archive))
        else {
            return Ok(Fetched::Unavailable(format!(
                "{} {version} was not released for {}",
                self.engine,
                platform()
            )));
        };
        let keys = self.signing_keys(context).await?;
        let signed = SignedSums {
            sums,
            signature: file(&format!("{stem}_SHA256SUMS.{signature}"))?,
            keys,
        };
        let expected = Expected::Sha256(context.signed_sha256(signed, &archive).await?);
        context
            .download_release(
                file(&archive)?,
                expected,
                (&Subject::Engine(self.engine), version),
                staging,
            )
            .await
    }
}
