//! Starts one worker under bubblewrap or Docker, and talks to it.

pub(crate) mod inside;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::release::{Installed, Releases};
use crate::settings::Settings;

/// The only writable folder. It starts empty.
pub(crate) const SCRATCH: &str = "/scratch";

/// A kind of sandbox that is known to start on this machine.
pub(crate) struct Sandbox {}

/// A running worker. Dropping this kills everything in its sandbox.
pub(crate) struct Worker {}

pub(crate) enum Answer<T> {
    Reply(T),
    /// The worker is gone; the text names the limit and its setting.
    HitLimit(String),
}

impl Sandbox {
    pub(crate) async fn choose(settings: &Settings, releases: &Releases) -> Result<Self> {
        todo!()
    }

    /// Runs `tfsleuth worker`, with each entry read-only at its mount point.
    pub(crate) async fn start(&self, mounts: Vec<Installed>) -> Result<Worker> {
        todo!()
    }
}

impl Worker {
    /// The probe's limits apply to each request.
    pub(crate) async fn ask<R: DeserializeOwned>(
        &mut self,
        request: &impl Serialize,
    ) -> Result<Answer<R>> {
        todo!()
    }
}
