//! Versions and constraints, the sources of releases, and the verified store.

mod archive;
mod changelog;
mod conda;
mod credentials;
mod download;
#[cfg(test)]
mod fixtures;
mod http;
mod layout;
mod links;
mod local;
mod memo;
mod module;
mod network_mirror;
mod registry;
mod release_index;
mod sources;
mod store;
mod task;
mod terragrunt;
#[cfg(test)]
mod tests;
mod vendor;
mod verify;

use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use self::changelog::Changelog;
use self::credentials::Credentials;
use self::http::Http;
pub(crate) use self::links::{commit_url, compare_url, upgrade_guides};
pub(crate) use self::sources::{Build, Builder, Releases};
use self::store::Lease;
pub(crate) use self::store::{Freed, Store, StoredEntry};
pub(crate) use self::vendor::vendor_modules;
use crate::model::Files;
use crate::system::progress::Progress;

/// What every source works with.
struct SourceContext {
    store: Store,
    http: Http,
    credentials: Credentials,
    progress: Progress,
}

/// A verified entry. The store keeps it for as long as a clone of this lives.
#[derive(Clone, Debug)]
pub(crate) struct Installed {
    pub(crate) directory: PathBuf,
    /// Where a sandbox must mount `directory`.
    pub(crate) mount_point: PathBuf,
    /// Relative to `directory`.
    pub(crate) executable: PathBuf,
    /// Differs whenever the content does.
    pub(crate) digest: String,
    lease: Option<Arc<Lease>>,
}

pub(crate) struct RemoteModule {
    /// The whole package, since a module may call its siblings.
    pub(crate) files: Files,
    pub(crate) subdirectory: String,
}
