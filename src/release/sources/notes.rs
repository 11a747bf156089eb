//! Finds a provider's changelog where its releases come from.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use url::Url;

use super::{Route, Sources};
use crate::model::{EngineKind, Fetched, ProviderId, Subject, Version};
use crate::release::changelog::FILE_NAME;
use crate::release::links::repository;
use crate::release::local::provider_folders;
use crate::release::{Changelog, Releases};

const PATIENCE: Duration = Duration::from_secs(5);
const MOST_BYTES: u64 = 16 << 20;
const LATEST: &str = "HEAD";

impl Releases {
    /// The notes of `version` and the releases around it. Best effort: empty if they cannot be had.
    pub(crate) async fn changelog(
        &self,
        engine: EngineKind,
        provider: &ProviderId,
        version: &Version,
    ) -> Changelog {
        let (mut changelog, subject) = (Changelog::default(), Subject::Provider(provider.clone()));
        if matches!(self.0.admit(&subject), Fetched::Unavailable(_)) {
            return changelog;
        }
        // The latest copy can have dropped old major versions, and a tag's can lack its own notes.
        let copies = tokio::join!(
            self.0.published_notes(engine, provider, LATEST.to_owned()),
            self.0
                .published_notes(engine, provider, format!("v{version}")),
        );
        for copy in [copies.0, copies.1].into_iter().flatten() {
            changelog.add(&copy);
        }
        if self.is_on_disk(engine, &subject, version)
            && let Ok(Fetched::Ready(release)) = self.fetch(engine, &subject, version).await
            && let Some(packaged) = notes_in(&release.directory)
        {
            changelog.add(&packaged);
        }
        changelog
    }
}

fn notes_in(folder: &Path) -> Option<Vec<u8>> {
    let path = folder.join(FILE_NAME);
    (path.metadata().ok()?.len() <= MOST_BYTES).then(|| std::fs::read(path).ok())?
}

impl Sources {
    async fn published_notes(
        &self,
        engine: EngineKind,
        provider: &ProviderId,
        revision: String,
    ) -> Option<Arc<[u8]>> {
        let read = async {
            let notes =
                tokio::time::timeout(PATIENCE, self.read_notes(engine, provider, &revision)).await;
            Ok(notes.ok().and_then(Result::ok).flatten().map(Arc::from))
        };
        self.changelogs
            .get((provider.clone(), revision.clone()), read)
            .await
            .ok()?
    }

    /// Only a run that uses the public registry goes to GitHub.
    async fn read_notes(
        &self,
        engine: EngineKind,
        provider: &ProviderId,
        revision: &str,
    ) -> Result<Option<Vec<u8>>> {
        let subject = Subject::Provider(provider.clone());
        let document = match (self.route(&subject), repository(&subject)) {
            (Route::MirrorDirectory(mirror, _), _) if revision == LATEST => {
                let folders = provider_folders(mirror, engine, provider);
                return Ok(folders.iter().find_map(|folder| notes_in(folder)));
            }
            (Route::NetworkMirror(url, _), _) if revision == LATEST => {
                self.mirror(url, engine, provider)
                    .document(FILE_NAME)
                    .await?
            }
            (Route::Registry(_), Some(repository)) if self.settings.registry_url.is_none() => {
                let url = format!(
                    "https://raw.githubusercontent.com/{repository}/{revision}/{FILE_NAME}"
                );
                self.context.http.document(Url::parse(&url)?).await?
            }
            _ => None,
        };
        Ok(document.map(|document| document.body))
    }
}
