//! Real provider releases, for mirrors and registries that tests set up.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::site::{ARCHITECTURE, Signer, Site, zip_of};
use super::{folder_with, shared_cache, tfsleuth};

/// The executable of `hashicorp/NAME`, which the program fetches into the shared cache if need be.
pub(crate) fn provider_executable(name: &str, version: &str) -> PathBuf {
    let entry = format!("terraform-provider-{name}-{version}-from-conda-forge-");
    stored_executable(&entry).unwrap_or_else(|| {
        let root = folder_with(&[(
            "main.tf",
            &format!(
                "terraform {{\n  required_providers {{\n    {name} = {{\n      source  = \"hashicorp/{name}\"\n      version = \"{version}\"\n    }}\n  }}\n}}\n\nprovider \"{name}\" {{}}\n"
            ),
        )]);
        let output = tfsleuth().arg("check").arg(root.path()).output().unwrap();
        stored_executable(&entry).unwrap_or_else(|| panic!("{name} {version} was not fetched: {output:?}"))
    })
}

/// The content of the shared cache's entry whose name starts like this.
pub(crate) fn stored_content(prefix: &str) -> Option<PathBuf> {
    let entry = std::fs::read_dir(shared_cache().join("store-v1/entries"))
        .ok()?
        .flatten()
        .find(|entry| entry.file_name().to_string_lossy().starts_with(prefix))?;
    Some(entry.path().join("content"))
}

fn stored_executable(prefix: &str) -> Option<PathBuf> {
    Some(
        std::fs::read_dir(stored_content(prefix)?)
            .ok()?
            .next()?
            .ok()?
            .path(),
    )
}

/// A filesystem mirror of these releases of `hashicorp/NAME`. Use it with `--engine-source conda-forge`.
pub(crate) fn mirror_with(name: &str, versions: &[&str]) -> TempDir {
    let mirror = TempDir::new().unwrap();
    for version in versions {
        add_to_mirror(mirror.path(), name, version);
    }
    mirror
}

/// Publishes these releases of `hashicorp/NAME` on a loopback registry, signed.
pub(crate) fn publish(site: &Site, name: &str, versions: &[&str]) {
    let signer = Signer::new();
    for version in versions {
        let executable = std::fs::read(provider_executable(name, version)).unwrap();
        let archive = zip_of(&[(
            &format!("terraform-provider-{name}_v{version}"),
            &executable,
        )]);
        site.publish_provider(&signer, &format!("hashicorp/{name}"), version, archive);
    }
}

/// Publishes one more release, in the unpacked layout.
pub(crate) fn add_to_mirror(mirror: &Path, name: &str, version: &str) {
    let folder = mirror.join(format!(
        "registry.terraform.io/hashicorp/{name}/{version}/linux_{ARCHITECTURE}"
    ));
    std::fs::create_dir_all(&folder).unwrap();
    let executable = provider_executable(name, version);
    std::os::unix::fs::symlink(&executable, folder.join(executable.file_name().unwrap())).unwrap();
}
