//! Tests of the built program, with real engines and providers.
#![allow(clippy::unwrap_used, clippy::print_stderr)]

mod check;
mod cli;
mod github;
mod probe;
mod support;
