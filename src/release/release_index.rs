//! The engines' own downloads.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;
use url::Url;

use super::SourceContext;
use super::download::{Expected, SignedSums};
use super::layout::{command_of, platform};
use super::store::{Contents, Key, Staging};
use super::verify::public_keys;
use crate::model::{EngineKind, Fetched, Subject, Version};

#[derive(Clone, Copy)]
pub(super) struct ReleaseIndex<'a> {
    pub(super) engine: EngineKind,
    pub(super) index: &'a str,
    /// Followed by the version, it is the folder of a release's files.
    pub(super) releases: &'a str,
    /// Armoured. It is built in, since the pages that publish it have had outages.
    pub(super) signing_key: &'a str,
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
                signing_key: include_str!("hashicorp.asc"),
            },
            EngineKind::OpenTofu => Self {
                engine,
                index: "https://get.opentofu.org/tofu/api.json",
                releases: "https://github.com/opentofu/opentofu/releases/download/v",
                signing_key: include_str!("opentofu.asc"),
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
        let signed = SignedSums {
            sums,
            signature: file(&format!("{stem}_SHA256SUMS.{signature}"))?,
            keys: public_keys(self.signing_key),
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
