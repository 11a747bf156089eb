//! Whether a run shows what a report claims.

pub(crate) mod answer;
pub(crate) mod attempt;
pub(crate) mod claim;
pub(crate) mod conclusion;
pub(crate) mod control;
pub(crate) mod described;
pub(crate) mod difference;
pub(crate) mod experiment;
pub(crate) mod missing_info;
pub(crate) mod observations;
pub(crate) mod pairing;
pub(crate) mod prepared;
mod signatures;
pub(crate) mod suspects;
#[cfg(test)]
mod tests;
pub(crate) mod variations;
