//! Versions and constraints, the sources of releases, and the verified store.

mod constraint;
mod subject;
mod version;

use std::path::PathBuf;

use anyhow::Result;

pub(crate) use self::constraint::Constraint;
pub(crate) use self::subject::{EngineKind, ProviderId, Subject};
pub(crate) use self::version::Version;
use crate::config::Files;
use crate::progress::Progress;
use crate::settings::{Settings, Trust};

/// Everything that a run downloads comes through here. Clones share one store and one set of listings.
#[derive(Clone)]
pub(crate) struct Releases {}

#[derive(Clone, Debug)]
pub(crate) struct Listed {
    pub(crate) version: Version,
    pub(crate) published: Option<jiff::Timestamp>,
}

/// An outage is neither of these: it is an `Err`.
pub(crate) enum Fetched<T> {
    Ready(T),
    /// The source lacks it or the allow-list refuses it; the text says which.
    Unavailable(String),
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
}

/// A helper program: taken from `PATH`, or else from conda-forge with its dependencies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

impl Releases {
    /// Touches neither disk nor network.
    pub(crate) fn new(settings: &Settings, trust: Trust, progress: Progress) -> Result<Self> {
        todo!()
    }

    /// Oldest first, prereleases included. The engine decides which registry is the default.
    pub(crate) async fn list(
        &self,
        engine: EngineKind,
        subject: &Subject,
    ) -> Result<Fetched<Vec<Listed>>> {
        todo!()
    }

    /// Dropping the future abandons the download and leaves nothing behind.
    pub(crate) async fn fetch(
        &self,
        engine: EngineKind,
        subject: &Subject,
        version: &Version,
    ) -> Result<Fetched<Installed>> {
        todo!()
    }

    pub(crate) async fn program(&self, program: &Program) -> Result<Installed> {
        todo!()
    }

    /// One run resolves each source and constraint once, so both sides of a comparison get the same code.
    pub(crate) async fn module(
        &self,
        engine: EngineKind,
        source: &str,
        constraint: Option<&str>,
    ) -> Result<Fetched<std::sync::Arc<RemoteModule>>> {
        todo!()
    }
}
