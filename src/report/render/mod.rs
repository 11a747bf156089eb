//! The wording of each kind of report.

pub(crate) mod bisection;
mod canary;
mod pins;
mod triage;
