//! What releases call their platform and their files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};

use super::archive;
use super::store::{Contents, Staging};
use super::task::blocking;
use crate::model::{EngineKind, ProviderId, Subject};

/// Probes always run on Linux.
pub(super) const OS: &str = "linux";

/// This machine's processor, as Go names it.
pub(super) fn architecture() -> &'static str {
    match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        other => other,
    }
}

pub(super) fn platform() -> String {
    format!("{OS}_{}", architecture())
}

pub(super) fn command_of(engine: EngineKind) -> &'static str {
    match engine {
        EngineKind::Terraform => "terraform",
        EngineKind::OpenTofu => "tofu",
    }
}

/// The hosts that a mirror may file a provider under, the engine's own first.
pub(super) fn mirror_hosts(engine: EngineKind, provider: &ProviderId) -> Vec<&str> {
    let other = match engine {
        EngineKind::Terraform => EngineKind::OpenTofu,
        EngineKind::OpenTofu => EngineKind::Terraform,
    };
    match &provider.host {
        Some(host) => vec![host],
        None => vec![engine.registry_host(), other.registry_host()],
    }
}

pub(super) fn is_executable_name(subject: &Subject, file_name: &str) -> bool {
    match subject {
        Subject::Engine(engine) => file_name == command_of(*engine),
        Subject::Provider(provider) => file_name
            .to_ascii_lowercase()
            .strip_prefix(&format!("terraform-provider-{}", provider.name))
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['_', '.'])),
    }
}

/// The name of the executable in an unpacked release. The largest wins over a signature beside it.
pub(super) fn executable_in(folder: &Path, subject: &Subject) -> Result<PathBuf> {
    fs_err::read_dir(folder)?
        .filter_map(|file| {
            let file = file.ok()?;
            let metadata = file
                .path()
                .metadata()
                .ok()
                .filter(std::fs::Metadata::is_file)?;
            is_executable_name(subject, file.file_name().to_str()?)
                .then(|| (metadata.len(), file.file_name()))
        })
        .max()
        .map(|(_, name)| name.into())
        .with_context(|| format!("it holds no executable of {subject}"))
}

/// Unpacks a release's archive as the content of an entry.
pub(super) async fn unpack(
    archive: PathBuf,
    subject: &Subject,
    staging: Arc<Staging>,
) -> Result<Contents> {
    let subject = subject.clone();
    blocking(move |wanted| {
        archive::unpack(&archive, &staging.content(), wanted)?;
        executable_in(&staging.content(), &subject).map(Contents::running)
    })
    .await
}
