//! Versions and constraints, the sources of releases, and the verified store.

mod archive;
mod changelog;
mod conda;
mod constraint;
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
mod subject;
mod task;
#[cfg(test)]
mod tests;
mod verify;
mod version;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

pub(crate) use self::changelog::Changelog;
pub(crate) use self::constraint::Constraint;
use self::credentials::Credentials;
use self::http::Http;
pub(crate) use self::links::compare_url;
pub(crate) use self::sources::Releases;
use self::store::Lease;
pub(crate) use self::store::{Freed, Store, StoredEntry};
pub(crate) use self::subject::{EngineKind, ProviderId, Subject};
pub(crate) use self::version::Version;
use crate::config::Files;
use crate::progress::Progress;

/// What every source works with.
struct Supplies {
    store: Store,
    http: Http,
    credentials: Credentials,
    progress: Progress,
}

#[derive(Clone, Debug)]
pub(crate) struct Listed {
    pub(crate) version: Version,
    pub(crate) published: Option<jiff::Timestamp>,
}

/// An outage is neither of these: it is an `Err`.
#[derive(Clone, Debug)]
pub(crate) enum Fetched<T> {
    Ready(T),
    /// The source lacks it or the allow-list refuses it; the text says which.
    Unavailable(String),
}

/// The value of a [`Fetched::Ready`]; returns an `Unavailable` to the caller.
macro_rules! ready {
    ($fetched:expr) => {
        match $fetched {
            $crate::release::Fetched::Ready(value) => value,
            $crate::release::Fetched::Unavailable(reason) => {
                return Ok($crate::release::Fetched::Unavailable(reason));
            }
        }
    };
}
use ready;

impl<T> From<Result<T, String>> for Fetched<T> {
    fn from(result: Result<T, String>) -> Self {
        result.map_or_else(Self::Unavailable, Self::Ready)
    }
}

impl<T> Fetched<T> {
    /// For what a run cannot do without.
    pub(crate) fn required(self) -> Result<T> {
        match self {
            Self::Ready(value) => Ok(value),
            Self::Unavailable(reason) => Err(anyhow::anyhow!(reason)),
        }
    }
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

/// A helper program: taken from `PATH`, or else from conda-forge with its dependencies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Program {
    pub(crate) executable: &'static str,
    /// Conda match specifications.
    pub(crate) packages: &'static [&'static str],
}

pub(crate) struct RemoteModule {
    /// The whole package, since a module may call its siblings.
    pub(crate) files: Files,
    pub(crate) subdirectory: String,
}
