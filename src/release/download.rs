//! From an archive's address to the content of an entry, for every source that serves archives.

use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use pgp::composed::SignedPublicKey;
use url::Url;

use super::http::shown;
use super::store::{Contents, Staging};
use super::task::blocking;
use super::verify::{check_sha256, check_signature, content_hash, listed_sha256};
use super::{SourceContext, layout};
use crate::model::unverifiable;
use crate::model::{Fetched, Subject, Version};

/// What the source says that an archive is.
pub(super) enum Expected {
    Sha256(String),
    /// A mirror's `zh:` and `h1:` hashes, one of which must match. It need not give any.
    OneOf(Vec<String>),
}

/// A checksum list and the means to trust it.
pub(super) struct SignedSums {
    pub(super) sums: Vec<u8>,
    pub(super) signature: Url,
    pub(super) keys: Vec<SignedPublicKey>,
}

impl SourceContext {
    /// The checksum that a signed list gives for a file.
    pub(super) async fn signed_sha256(
        &self,
        signed: SignedSums,
        file_name: &str,
    ) -> Result<String> {
        let signature = self.proof(signed.signature, file_name).await?;
        let file_name = file_name.to_owned();
        blocking(move |_| {
            check_signature(&file_name, &signed.sums, &signature, &signed.keys)?;
            listed_sha256(&signed.sums, &file_name)
        })
        .await
    }

    /// A document without which a file cannot be verified.
    pub(super) async fn proof(&self, url: Url, file_name: &str) -> Result<Vec<u8>> {
        let document = self.http.document(url.clone()).await?;
        let missing = || {
            unverifiable(
                file_name,
                format!("{} does not exist, so it cannot be verified", shown(&url)),
            )
        };
        Ok(document.ok_or_else(missing)?.body)
    }

    /// Nothing is unpacked before it is verified.
    pub(super) async fn download_release(
        &self,
        url: Url,
        expected: Expected,
        (subject, version): (&Subject, &Version),
        staging: Arc<Staging>,
    ) -> Result<Fetched<Contents>> {
        let (path, label) = (
            staging.scratch().join("archive"),
            format!("{subject} {version}"),
        );
        let Some(sha256) = self.http.download(url.clone(), &path, &label).await? else {
            return Ok(Fetched::Unavailable(format!(
                "{label} is listed, but {} does not exist",
                shown(&url)
            )));
        };
        let _task = self.progress.task(format!("Unpacking {label}"));
        match expected {
            Expected::Sha256(published) => check_sha256(&label, &sha256, &published)?,
            Expected::OneOf(hashes)
                if hashes.is_empty() || hashes.contains(&format!("zh:{sha256}")) => {}
            Expected::OneOf(hashes) => {
                let archive = path.clone();
                let hash = blocking(move |wanted| content_hash(&archive, wanted)).await?;
                ensure!(
                    hashes.contains(&hash),
                    unverifiable(&label, "it matches no checksum that the mirror gives")
                );
            }
        }
        let contents = layout::unpack(path, subject, staging).await;
        contents
            .with_context(|| format!("unpacking {label}"))
            .map(Fetched::Ready)
    }
}
