//! Outside the sandbox: fetches what a scenario needs, runs it, and remembers the result.

use anyhow::Result;

use crate::probe::{Observation, Scenario, Step};
use crate::progress::Progress;
use crate::release::Releases;
use crate::settings::{Settings, Trust};

/// Runs at most `jobs` probes at a time. Dropping a probe's future stops its sandbox.
#[derive(Clone)]
pub(crate) struct Lab {}

/// One sandbox kept open, for loops that must not pay for a new one each round.
pub(crate) struct Session {}

impl Lab {
    /// The sandbox is chosen on first use.
    pub(crate) fn new(
        settings: &Settings,
        trust: Trust,
        releases: Releases,
        progress: Progress,
    ) -> Self {
        todo!()
    }

    /// Runs in a new sandbox. `attempt` counts from 0: a repeat is a run of its own, remembered apart.
    pub(crate) async fn probe(&self, scenario: &Scenario, attempt: usize) -> Result<Observation> {
        todo!()
    }

    pub(crate) fn session(&self) -> Session {
        todo!()
    }
}

impl Session {
    /// Starts from empty state and fresh services. The sandbox is replaced only if it lacks a release.
    pub(crate) async fn run(&mut self, scenario: &Scenario) -> Result<Observation> {
        todo!()
    }

    /// Goes on with the state and services that the last call left, even if a step failed.
    pub(crate) async fn resume(&mut self, steps: &[Step]) -> Result<Observation> {
        todo!()
    }

    /// Mounts these releases, and their services, in every later run, for `resume` to upgrade to.
    pub(crate) fn expect(&mut self, toolchain: crate::probe::Toolchain) {
        todo!()
    }
}
