//! Lays providers out where each generation of engine looks for them.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::launch::Launch;
use crate::model::protocol::WorkerConfig;
use crate::model::{EngineKind, ProviderId, Subject, Toolchain, Version};

/// Fills a folder for `init -plugin-dir`, with one release of each provider.
pub(super) fn lay_out(
    folder: &Path,
    toolchain: &Toolchain,
    config: &WorkerConfig,
    launch: &Launch,
) -> Result<()> {
    crate::worker::workspace::remove(folder)?;
    fs_err::create_dir_all(folder)?;
    for (provider, version) in &toolchain.providers {
        let executable = config.executable(&Subject::Provider(provider.clone()), version)?;
        let script = starter(executable, launch, provider, version)?;
        for place in places(toolchain, provider, version) {
            let place = folder.join(place);
            fs_err::create_dir_all(&place)?;
            let file = place.join(file_name(provider, version));
            fs_err::write(&file, &script)?;
            fs_err::set_permissions(&file, Permissions::from_mode(0o755))?;
        }
    }
    Ok(())
}

/// A script that starts a provider with its own variables, in place of those that the engine hands down.
fn starter(
    executable: &Path,
    launch: &Launch,
    provider: &ProviderId,
    version: &Version,
) -> Result<String> {
    let mut words = vec!["/usr/bin/env".to_owned()];
    let mut handed_down = launch.of_engine();
    handed_down.retain(|name, _| !launch.shared.contains_key(name));
    words.extend(handed_down.keys().map(|it| format!("-u{it}")));
    let mut own = launch.of_provider(provider, version);
    own.retain(|name, _| !launch.shared.contains_key(name));
    words.extend(own.iter().map(|(name, it)| format!("{name}={it}")));
    words.push(executable.display().to_string());
    let command = shlex::try_join(words.iter().map(String::as_str))?;
    Ok(format!("#!/bin/sh\nexec {command}\n"))
}

/// A public provider may be written with either engine's registry.
pub(super) fn addresses(provider: &ProviderId) -> Vec<String> {
    match provider.host {
        Some(_) => vec![provider.to_string()],
        None => [EngineKind::Terraform, EngineKind::OpenTofu]
            .map(|engine| format!("{}/{provider}", engine.registry_host()))
            .into(),
    }
}

/// The name that the engine gives in a crash report.
pub(super) fn file_name(provider: &ProviderId, version: &Version) -> String {
    format!("terraform-provider-{}_v{}", provider.name, core(version))
}

/// With no constraint, an engine never picks a prerelease, and it takes 0.0.0 for no release at all.
fn core(version: &Version) -> Version {
    let major = if version.is_build() {
        9999
    } else {
        version.major
    };
    Version::new(major, version.minor, version.patch)
}

fn places(toolchain: &Toolchain, provider: &ProviderId, version: &Version) -> Vec<PathBuf> {
    if !toolchain.is_at_least(0, 13, 0) {
        return vec![PathBuf::new()];
    }
    let mut addresses = addresses(provider);
    if !toolchain.is_at_least(0, 14, 0) {
        // State written by 0.12 names its providers without a namespace.
        let host = EngineKind::Terraform.registry_host();
        addresses.push(format!("{host}/-/{}", provider.name));
    }
    let architecture = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    addresses
        .iter()
        .map(|address| format!("{address}/{}/linux_{architecture}", core(version)).into())
        .collect()
}
