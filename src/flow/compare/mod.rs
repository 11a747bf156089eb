//! Builds one configuration, puts another on top, and reports the difference.
//!
//! `check` compares two commits, and `canary` two sets of releases.

mod bisect;
mod blame;
mod candidate;
mod changes;
mod findings;
mod noise;
mod nomad;
mod project;
mod run;
mod secrets;
#[cfg(test)]
mod tests;
mod toolchain;
mod trial;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

pub(super) use self::bisect::{bisect, releases_between};
pub(super) use self::project::{Project, shown};
use super::Context;
use crate::config::{Configuration, Requirements};
use crate::probe::Toolchain;
use crate::release::{ProviderId, Version};
use crate::report::{Coverage, Depth, Finding, ResourceChange, Unverified};

/// A root that is ready to run: its settings are applied and its modules copied in.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Side {
    pub(super) configuration: Configuration,
    pub(super) toolchain: Toolchain,
    #[serde(skip)]
    pub(super) requirements: Requirements,
    /// The providers that cannot be had, each with the reason.
    pub(super) absent: BTreeMap<ProviderId, String>,
    pub(super) notes: Vec<String>,
}

impl Side {
    pub(super) fn with(&self, provider: &ProviderId, version: &Version) -> Self {
        let mut side = self.clone();
        side.toolchain
            .providers
            .insert(provider.clone(), version.clone());
        side
    }
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Pair {
    /// Without it, `second` is built from empty.
    pub(super) first: Option<Side>,
    pub(super) second: Side,
    /// Applied before either, to seed the environment.
    pub(super) setup: Option<Side>,
    /// Go no deeper than this.
    pub(super) depth: Depth,
    pub(super) time: Duration,
}

/// It holds no value of an attribute, and none of a sensitive variable.
#[derive(Clone, Debug, Default)]
pub(super) struct Comparison {
    pub(super) depth: Depth,
    pub(super) coverage: Coverage,
    /// Less the environment's noise.
    pub(super) changes: Vec<ResourceChange>,
    pub(super) changed_outputs: Vec<String>,
    /// A panic is an error whose summary starts with `panic: `.
    pub(super) findings: Vec<Finding>,
    pub(super) unverified: Vec<Unverified>,
    /// Why no pass may be claimed.
    pub(super) doubt: Option<String>,
    /// False if `first` has errors of its own.
    pub(super) baseline_works: bool,
    pub(super) notes: Vec<String>,
}

pub(super) async fn compare(context: &Context, pair: &Pair) -> Result<Comparison> {
    run::run(context, pair, 0).await
}
