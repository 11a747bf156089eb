//! One flow for each command. They only arrange the other parts.

pub(crate) mod bisect;
pub(crate) mod canary;
pub(crate) mod check;
pub(crate) mod commits;
mod compare;
mod context;
pub(crate) mod folder;
pub(crate) mod leads;
mod minimise;
mod probe;
pub(crate) mod release_check;
mod reproduce;
pub(crate) mod snapshot;
mod stacks;
mod terragrunt;
pub(crate) mod triage;
pub(crate) mod verify;
pub(crate) mod warm;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use self::context::Context;
use crate::report::json::hide;
use crate::system::secrets;

/// The way out of every flow. Comments, JSON and SARIF are all made from what comes through.
fn without_secrets<T: Serialize + DeserializeOwned>(report: T) -> anyhow::Result<T> {
    hide(report, &secrets::known())
}
