//! The provider network mirror protocol.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;
use url::Url;

use super::SourceContext;
use super::download::Expected;
use super::http::{Document, Get, shown, under};
use super::layout::{mirror_hosts, platform};
use super::store::{Contents, Key, Staging};
use crate::model::{EngineKind, Fetched, ProviderId, Subject, Version};

/// One provider on a mirror.
pub(super) struct NetworkMirror<'a> {
    pub(super) context: &'a SourceContext,
    pub(super) url: &'a Url,
    pub(super) engine: EngineKind,
    pub(super) provider: &'a ProviderId,
}

#[derive(Deserialize)]
struct Index {
    versions: BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
struct Release {
    archives: BTreeMap<String, Archive>,
}

#[derive(Deserialize)]
struct Archive {
    url: String,
    hashes: Option<Vec<String>>,
}

impl NetworkMirror<'_> {
    pub(super) fn key(&self, version: &Version) -> Key {
        let label = format!(
            "{} {version} from {}",
            self.provider,
            self.url.host_str().unwrap_or_default()
        );
        Key::new(label, &format!("{} {}", shown(self.url), self.engine))
    }

    pub(super) async fn versions(&self) -> Result<Vec<Version>> {
        let Some(index) = self.document("index.json").await? else {
            return Ok(Vec::new());
        };
        Ok(index
            .json::<Index>()?
            .versions
            .keys()
            .filter_map(|text| text.parse().ok())
            .collect())
    }

    pub(super) async fn fill(
        &self,
        version: &Version,
        staging: Arc<Staging>,
    ) -> Result<Fetched<Contents>> {
        let subject = Subject::Provider(self.provider.clone());
        if let Some(reply) = self.document(&format!("{version}.json")).await?
            && let Some(archive) = reply.json::<Release>()?.archives.remove(&platform())
        {
            let expected = Expected::OneOf(archive.hashes.unwrap_or_default());
            return self
                .context
                .download_release(
                    reply.url.join(&archive.url)?,
                    expected,
                    (&subject, version),
                    staging,
                )
                .await;
        }
        Ok(Fetched::Unavailable(format!(
            "the mirror {} has no {subject} {version} for {}",
            shown(self.url),
            platform()
        )))
    }

    /// A file in the provider's folder.
    pub(super) async fn document(&self, name: &str) -> Result<Option<Document>> {
        for host in mirror_hosts(self.engine, self.provider) {
            let url = under(
                self.url,
                &format!(
                    "{host}/{}/{}/{name}",
                    self.provider.namespace, self.provider.name
                ),
            );
            let token = self.context.credentials.registry_token(self.url);
            if let Some(document) = self
                .context
                .http
                .document(Get {
                    token,
                    ..url.into()
                })
                .await?
            {
                return Ok(Some(document));
            }
        }
        Ok(None)
    }
}
