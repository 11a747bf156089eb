//! Terragrunt's own releases. They have checksums, and no signature.

use anyhow::Result;
use url::Url;

use crate::model::protocol::TERRAGRUNT;
use crate::model::{Fetched, Version};
use crate::release::http::under;
use crate::release::layout::platform;
use crate::release::store::{Contents, Key};
use crate::release::task::blocking;
use crate::release::verify::{check_sha256, listed_sha256};
use crate::release::{Installed, SourceContext, archive};

pub(super) const RELEASES: &str = "https://github.com/gruntwork-io/terragrunt/releases/download";

/// For a repository that pins none.
const USUAL: Version = Version::new(1, 0, 6);

pub(super) async fn fetch(
    context: &SourceContext,
    releases: &Url,
    pinned: Option<&Version>,
) -> Result<Fetched<Installed>> {
    let version = pinned.cloned().unwrap_or(USUAL);
    let (label, name) = (
        format!("{TERRAGRUNT} {version}"),
        format!("{TERRAGRUNT}_{}", platform()),
    );
    let key = Key::new(format!("{label} from its releases"), releases.as_str());
    let file = |name: &str| under(releases, &format!("v{version}/{name}"));
    let fill = async |staging: std::sync::Arc<crate::release::store::Staging>| {
        let path = staging.scratch().join(TERRAGRUNT);
        let Some(sha256) = context.http.download(file(&name), &path, &label).await? else {
            return Ok(Fetched::Unavailable(format!(
                "{label} was not released for {}",
                platform()
            )));
        };
        check_sha256(
            &name,
            &sha256,
            &listed_sha256(&context.proof(file("SHA256SUMS"), &name).await?, &name)?,
        )?;
        blocking(move |wanted| {
            archive::write_executable(
                fs_err::File::open(path)?,
                &staging.content().join(TERRAGRUNT),
                wanted,
            )
        })
        .await?;
        Ok(Fetched::Ready(Contents::running(TERRAGRUNT)))
    };
    context.store.obtain(&key, fill).await
}
