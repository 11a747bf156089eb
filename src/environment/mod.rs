//! Inside the sandbox: the gateway, services, replay and faults.

mod adapt;
mod aws;
mod blueprint;
mod call;
mod fields;
mod gap;
mod gateway;
mod google;
mod journal;
mod message;
mod overlay;
mod running;
mod services;
mod wire;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub(crate) use self::adapt::adapt;
pub(crate) use self::blueprint::Blueprint;
pub(crate) use self::gap::is_gap_message;
pub(crate) use self::overlay::{logged_stale_read, telling};
pub(crate) use self::running::Environment;
pub(crate) use self::services::CustomService;
pub(crate) use self::wire::wire_difference;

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

/// Whether one service starts and answers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ServiceCheck {
    pub(crate) name: String,
    pub(crate) problem: Option<String>,
}

/// For the gateway's shared state, which stays usable after one request panics.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
