//! Inside the sandbox: the gateway, services, replay and faults.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::config::Configuration;
use crate::release::{Program, ProviderId};

/// What is laid over the ordinary environment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Conditions {
    pub(crate) replay: Vec<Exchange>,
    pub(crate) fault: Option<Fault>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Fault {
    /// This read of each new object, counted from 1, is answered "not found".
    StaleRead(u8),
    /// No server listens, and the providers' own addresses are left as written.
    NoServer,
}

/// A request and its response, from a debug log.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Exchange {
    pub(crate) method: String,
    pub(crate) host: String,
    /// With the query.
    pub(crate) path: String,
    /// Lower-case names; never credentials.
    pub(crate) request_headers: BTreeMap<String, String>,
    pub(crate) request_body: String,
    pub(crate) status: u16,
    pub(crate) response_headers: BTreeMap<String, String>,
    pub(crate) response_body: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) calls: Vec<Call>,
    /// Calls that nothing here could answer, each named.
    pub(crate) gaps: Vec<String>,
    /// How many responses were replayed or injected.
    pub(crate) overlaid: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Call {
    /// Free of ids, so that runs compare: `iam GetRole`, `PUT /v1/job/x/plan`.
    pub(crate) name: String,
    pub(crate) status: u16,
}

/// One `[[services]]` table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CustomService {
    pub(crate) name: String,
}

/// Decided outside the sandbox, and sent to the worker.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Blueprint {}

impl Blueprint {
    pub(crate) fn new(
        providers: &[ProviderId],
        configurations: &[&Configuration],
        conditions: &Conditions,
        custom: &[CustomService],
    ) -> Self {
        Self {}
    }

    /// What to fetch and mount for any step beyond validate.
    pub(crate) fn programs(&self) -> Vec<Program> {
        Vec::new()
    }
}

/// Overrides provider settings that point at a real account or server, keeping every line where it was.
/// Returns a sentence for each.
pub(crate) fn adapt(configuration: &mut Configuration, conditions: &Conditions) -> Vec<String> {
    Vec::new()
}

/// The logged exchanges that may explain a failure, each with a sentence that describes it.
pub(crate) fn telling(exchanges: &[Exchange]) -> Vec<(Exchange, String)> {
    Vec::new()
}

/// Whether an error's text comes from a gap in the environment.
pub(crate) fn is_gap_message(text: &str) -> bool {
    false
}

/// Dropping it stops the services.
pub(crate) struct Environment {}

impl Environment {
    /// Returns at once: a service starts on its first call, or on `warm_up`.
    /// `programs` maps each [`Program::executable`] to its path.
    pub(crate) async fn start(
        blueprint: &Blueprint,
        programs: &BTreeMap<String, PathBuf>,
        scratch: &Path,
    ) -> Result<Self> {
        Ok(Self {})
    }

    /// For the engine and the providers. They stay the same through `reset`.
    pub(crate) fn variables(&self) -> BTreeMap<String, String> {
        BTreeMap::new()
    }

    /// Starts the services in the background, because an apply is coming.
    pub(crate) fn warm_up(&self) {}

    /// Empties every service and takes on new conditions, at the same addresses.
    pub(crate) async fn reset(&mut self, blueprint: &Blueprint) -> Result<()> {
        Ok(())
    }

    /// The calls since the last take.
    pub(crate) fn take_record(&self) -> Record {
        Record::default()
    }

    /// Resolves, with the reason, when waiting longer is pointless: polling is stuck, or a service died.
    pub(crate) async fn broken(&self) -> String {
        std::future::pending().await
    }
}
