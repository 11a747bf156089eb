//! From what was observed to what may be claimed.

pub(crate) mod attribution;
pub(crate) mod canary;
pub(crate) mod check;
pub(crate) mod comparison;
pub(crate) mod engine;
pub(crate) mod explanation;
pub(crate) mod leads;
pub(crate) mod links;
pub(crate) mod module_calls;
pub(crate) mod release;
pub(crate) mod reproduction;
pub(crate) mod schema;
pub(crate) mod secrets;
pub(crate) mod snapshot;
pub(crate) mod unit;
