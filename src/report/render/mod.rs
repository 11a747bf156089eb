//! The wording of each kind of report.

pub(crate) mod bisection;
mod canary;
mod check;
mod gate;
mod links;
mod pins;
mod release;
mod sarif;
mod snapshot;
mod triage;
mod upstream;
mod verification;
