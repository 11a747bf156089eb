//! API calls: those that a report logged, those that a run made, and what is laid over them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// What is laid over the ordinary environment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct RunMode {
    pub(crate) replay: Vec<Exchange>,
    pub(crate) fault: Option<Fault>,
    /// Set if the provider host answers apply and read.
    pub(crate) simulation: Option<ReferencedAttributes>,
    /// By type, what look-ups found in the real account. `None` if there is no snapshot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) look_ups: Option<BTreeMap<String, Vec<serde_json::Value>>>,
    /// Whether each plan comes back as the engine prints it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) keeps_plans: bool,
}

/// What a configuration may read of any object, by name alone. Nothing else is worth making up.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ReferencedAttributes {
    pub(crate) attributes: BTreeSet<String>,
    /// Of each attribute that may be a map.
    pub(crate) keys: BTreeMap<String, BTreeSet<String>>,
    /// Of each attribute that is decoded as JSON or YAML.
    pub(crate) decoded_keys: BTreeMap<String, BTreeSet<String>>,
    /// The attributes that are decoded as base64.
    pub(crate) encoded: BTreeSet<String>,
    /// A new release may read any attribute as it upgrades a state, so a control fills them all.
    #[serde(default)]
    pub(crate) is_everything: bool,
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
    #[serde(default)]
    pub(crate) is_write: bool,
}

/// The calls of a run, with the name of each step.
pub(crate) type Calls = Vec<(String, Record)>;
