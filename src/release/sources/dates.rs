//! When releases were published. The registry protocol does not say, so each public registry has an API of its own.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::Value;
use url::Url;

use super::{Releases, Route};
use crate::model::{EngineKind, Listed, ProviderId, Subject, Version};
use crate::release::http::under;

const OPENTOFU_API: &str = "https://api.opentofu.org";

impl Releases {
    /// Adds the dates that can be had.
    pub(crate) async fn date(
        &self,
        engine: EngineKind,
        subject: &Subject,
        releases: &mut [Listed],
    ) {
        if let Route::Registry(provider @ ProviderId { host: None, .. }) = self.0.route(subject)
            && let Some(dates) = self.dates(engine, provider).await
        {
            for release in releases {
                release.published = release.published.or(dates.get(&release.version).copied());
            }
        }
    }

    async fn dates(
        &self,
        engine: EngineKind,
        provider: &ProviderId,
    ) -> Option<BTreeMap<Version, Timestamp>> {
        let (home, path, query, [list, version, date]) = match engine {
            EngineKind::Terraform => (
                format!("https://{}", engine.registry_host()),
                format!("v2/providers/{provider}"),
                Some("include=provider-versions"),
                [
                    "included",
                    "/attributes/version",
                    "/attributes/published-at",
                ],
            ),
            EngineKind::OpenTofu => (
                OPENTOFU_API.to_owned(),
                format!("registry/docs/providers/{provider}/index.json"),
                None,
                ["versions", "/id", "/published"],
            ),
        };
        let mut url = under(
            &self
                .0
                .settings
                .registry_url
                .clone()
                .or(Url::parse(&home).ok())?,
            &path,
        );
        url.set_query(query);
        let reply: Value = self.0.context.http.document(url).await.ok()??.json().ok()?;
        let dated = |it: &Value| {
            Some((
                it.pointer(version)?.as_str()?.parse().ok()?,
                it.pointer(date)?.as_str()?.parse().ok()?,
            ))
        };
        Some(reply[list].as_array()?.iter().filter_map(dated).collect())
    }
}
