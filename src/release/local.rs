//! Releases that are already on this machine: filesystem mirrors, engine folders and `PATH`.
//!
//! They are copied into the store, so that a sandbox mounts nothing else and they cannot change
//! under a run.

use std::collections::BTreeMap;
use std::io::Read as _;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use walkdir::WalkDir;

use super::archive::write_executable;
use super::layout::{command_of, executable_in, mirror_hosts, platform};
use super::store::{Contents, Key, Staging, file_stamp};
use super::task::{blocking, output_of};
use super::{Installed, Store, layout};
use crate::model::{EngineKind, Fetched, ProviderId, Subject, Version, bad_input};
use crate::system::on_path;
use crate::text::pattern;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Local {
    Archive(PathBuf),
    Executable(PathBuf),
}

pub(super) type LocalReleases = BTreeMap<Version, Local>;

impl Local {
    fn path(&self) -> &Path {
        let (Self::Archive(path) | Self::Executable(path)) = self;
        path
    }

    /// A file that is rebuilt in place gets a new entry.
    fn key(&self, name: &str) -> Result<Key> {
        let path = fs_err::canonicalize(self.path())?;
        let stamp = file_stamp(&fs_err::metadata(&path)?);
        Ok(Key::new(
            format!("{name} from this machine"),
            &format!("{} {stamp}", path.display()),
        ))
    }

    pub(super) async fn install(
        &self,
        store: &Store,
        subject: &Subject,
        version: &Version,
    ) -> Result<Installed> {
        let key = self.key(&format!("{subject} {version}"))?;
        let installed = match (self, subject) {
            (Self::Archive(path), _) => {
                let fill = |staging| async {
                    layout::unpack(path.clone(), subject, staging)
                        .await
                        .map(Fetched::Ready)
                };
                store.obtain(&key, fill).await.and_then(Fetched::required)
            }
            (Self::Executable(path), Subject::Engine(engine)) => {
                copy(store, &key, path, command_of(*engine).into()).await
            }
            (Self::Executable(path), Subject::Provider(_)) => {
                copy(
                    store,
                    &key,
                    path,
                    path.file_name().unwrap_or_default().into(),
                )
                .await
            }
        };
        installed.with_context(|| format!("reading {}", self.path().display()))
    }
}

async fn copy(store: &Store, key: &Key, path: &Path, name: PathBuf) -> Result<Installed> {
    let path = path.to_owned();
    let fill = |staging: Arc<Staging>| {
        blocking(move |wanted| {
            write_executable(
                fs_err::File::open(path)?,
                &staging.content().join(&name),
                wanted,
            )?;
            Ok(Fetched::Ready(Contents::running(name)))
        })
    };
    store.obtain(key, fill).await?.required()
}

/// A provider's releases in a mirror, in the packed and the unpacked layout.
pub(super) fn mirrored(
    mirror: &Path,
    engine: EngineKind,
    provider: &ProviderId,
) -> Result<LocalReleases> {
    require_folder(mirror, "the mirror")?;
    let subject = Subject::Provider(provider.clone());
    let (prefix, suffix) = (
        format!("terraform-provider-{}_", provider.name),
        format!("_{}.zip", platform()),
    );
    let mut releases = LocalReleases::new();
    for folder in provider_folders(mirror, engine, provider) {
        for child in fs_err::read_dir(folder)? {
            let child = child?;
            let name = child.file_name().to_string_lossy().to_ascii_lowercase();
            let packed = name
                .strip_prefix(&prefix)
                .and_then(|rest| rest.strip_suffix(&suffix));
            let Ok(version) = packed.unwrap_or(&name).parse() else {
                continue;
            };
            let unpacked = child.path().join(platform());
            if packed.is_some() {
                releases
                    .entry(version)
                    .or_insert(Local::Archive(child.path()));
            } else if let Ok(executable) = executable_in(&unpacked, &subject) {
                releases
                    .entry(version)
                    .or_insert(Local::Executable(unpacked.join(executable)));
            }
        }
    }
    Ok(releases)
}

pub(super) fn provider_folders(
    mirror: &Path,
    engine: EngineKind,
    provider: &ProviderId,
) -> Vec<PathBuf> {
    let folder_under = |host: &str| {
        [host, &provider.namespace, &provider.name]
            .into_iter()
            .try_fold(mirror.to_owned(), |folder, name: &str| {
                child_in_any_case(&folder, name)
            })
    };
    mirror_hosts(engine, provider)
        .into_iter()
        .filter_map(folder_under)
        .collect()
}

fn child_in_any_case(folder: &Path, name: &str) -> Option<PathBuf> {
    let exact = folder.join(name);
    if exact.is_dir() {
        return Some(exact);
    }
    let mut children = std::fs::read_dir(folder).ok()?.flatten();
    children
        .find(|child| child.file_name().eq_ignore_ascii_case(name))
        .map(|child| child.path())
}

fn require_folder(path: &Path, role: &str) -> Result<()> {
    if !path.is_dir() {
        return Err(bad_input(format!(
            "{role} {} is not a folder",
            path.display()
        )));
    }
    Ok(())
}

/// Executables and release archives in a folder, or up to two folders below it.
pub(super) async fn engines_in(folder: &Path, engine: EngineKind) -> Result<LocalReleases> {
    require_folder(folder, "the engine source")?;
    let mut releases = LocalReleases::new();
    for file in WalkDir::new(folder)
        .follow_links(true)
        .max_depth(3)
        .sort_by_file_name()
        .into_iter()
        .flatten()
    {
        let name = file.file_name().to_string_lossy();
        let Some(rest) = name.strip_prefix(command_of(engine)) else {
            continue;
        };
        let archive = pattern!(r"^_([^_]+)_([a-z]+_[a-z0-9]+)\.(?:zip|tar\.gz)$").captures(rest);
        if let Some(parts) = archive.filter(|parts| parts[2] == platform()) {
            if let Ok(version) = parts[1].parse() {
                releases
                    .entry(version)
                    .or_insert(Local::Archive(file.path().to_owned()));
            }
        } else if pattern!(r"^(?:[-_]?v?[0-9].*|-bin)?$").is_match(rest)
            && let Some(version) = version_of(file.path(), engine).await
        {
            releases.insert(version, Local::Executable(file.path().to_owned()));
        }
    }
    Ok(releases)
}

/// The first real engine on `PATH`. The setup actions put a script there, and the engine beside it.
pub(super) async fn engine_on_path(engine: EngineKind) -> LocalReleases {
    let command = command_of(engine);
    let candidates: Vec<_> = on_path(command)
        .into_iter()
        .chain(on_path(&format!("{command}-bin")))
        .collect();
    for path in candidates {
        if let Some(version) = version_of(&path, engine).await {
            return LocalReleases::from([(version, Local::Executable(path))]);
        }
    }
    LocalReleases::new()
}

async fn version_of(path: &Path, engine: EngineKind) -> Option<Version> {
    elf_head(path)?;
    // A version manager's shim links to the manager, which would not work in a sandbox.
    let real = path.canonicalize().ok()?;
    real.file_name()?
        .to_str()?
        .strip_prefix(command_of(engine))?;
    let mut command = tokio::process::Command::new(real);
    command
        .arg("version")
        .current_dir("/")
        .env_clear()
        .env("CHECKPOINT_DISABLE", "1")
        .env("HOME", "/nonexistent");
    let output = tokio::time::timeout(Duration::from_secs(30), output_of(&mut command))
        .await
        .ok()?
        .ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    let parts = pattern!(r"(?m)^(Terraform|OpenTofu) v(\S+)").captures(&text)?;
    parts[1]
        .eq_ignore_ascii_case(&engine.to_string())
        .then(|| parts[2].parse().ok())?
}

/// A helper program on `PATH`. With `self_contained`, only one that needs no library or interpreter.
pub(super) async fn program_on_path(
    store: &Store,
    name: &str,
    self_contained: bool,
) -> Result<Option<Installed>> {
    let usable = |path: &PathBuf| !self_contained || (is_static(path) && is_itself(path, name));
    let Some(path) = on_path(name).into_iter().find(usable) else {
        return Ok(None);
    };
    let key = Local::Executable(path.clone()).key(name)?;
    let file_name = path.file_name().unwrap_or_default();
    copy(store, &key, &path, Path::new("bin").join(file_name))
        .await
        .map(Some)
}

fn is_itself(path: &Path, name: &str) -> bool {
    path.canonicalize().is_ok_and(|real| {
        real.file_name()
            .is_some_and(|real| real.to_string_lossy().starts_with(name))
    })
}

fn elf_head(path: &Path) -> Option<Vec<u8>> {
    let mut head = Vec::new();
    std::fs::File::open(path)
        .ok()?
        .take(4096)
        .read_to_end(&mut head)
        .ok()?;
    head.starts_with(b"\x7fELF").then_some(head)
}

/// Whether it is a 64-bit ELF file whose program headers name no interpreter.
fn is_static(path: &Path) -> bool {
    const INTERPRETER: &[u8] = &3_u32.to_ne_bytes();
    const HEADER_BYTES: usize = 56;
    let check = || {
        let head = elf_head(path).filter(|head| head.get(4) == Some(&2))?;
        let start = u64::from_ne_bytes(head.get(32..40)?.try_into().ok()?);
        let count = u16::from_ne_bytes(head.get(56..58)?.try_into().ok()?);
        let headers = head
            .get(usize::try_from(start).ok()?..)?
            .get(..usize::from(count) * HEADER_BYTES)?;
        Some(
            !headers
                .chunks(HEADER_BYTES)
                .any(|header| header.starts_with(INTERPRETER)),
        )
    };
    check().unwrap_or(false)
}
