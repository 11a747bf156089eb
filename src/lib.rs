//! Reproduces and bisects Terraform and OpenTofu failures in a sandbox with no credentials.
//!
//! The command line is the interface: this library exports only its entry point.

mod bad_input;
mod cli;
mod config;
mod encoding;
mod environment;
mod failure;
mod flow;
mod github;
mod input;
mod intake;
mod lab;
mod pattern;
mod probe;
mod process_group;
mod progress;
mod release;
mod report;
mod sandbox;
mod search;
mod settings;

pub use cli::run;
