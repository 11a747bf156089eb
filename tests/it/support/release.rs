//! Real provider releases, for mirrors and registries that tests set up.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{folder_with, shared_cache, tfsleuth};

pub(crate) fn platform() -> &'static str {
    if cfg!(target_arch = "aarch64") {
        "linux_arm64"
    } else {
        "linux_amd64"
    }
}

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

fn stored_executable(prefix: &str) -> Option<PathBuf> {
    let entry = std::fs::read_dir(shared_cache().join("store-v1/entries"))
        .ok()?
        .flatten()
        .find(|entry| entry.file_name().to_string_lossy().starts_with(prefix))?;
    Some(
        std::fs::read_dir(entry.path().join("content"))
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

/// Publishes one more release, in the unpacked layout.
pub(crate) fn add_to_mirror(mirror: &Path, name: &str, version: &str) {
    let folder = mirror.join(format!(
        "registry.terraform.io/hashicorp/{name}/{version}/{}",
        platform()
    ));
    std::fs::create_dir_all(&folder).unwrap();
    let executable = provider_executable(name, version);
    std::os::unix::fs::symlink(&executable, folder.join(executable.file_name().unwrap())).unwrap();
}
