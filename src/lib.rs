//! Reproduces and bisects Terraform and OpenTofu failures in a sandbox with no credentials.
//!
//! The command line is the interface: this library exports only its entry point.

mod cli;
mod failure;
mod flow;
mod git;
mod github;
mod hcl;
mod intake;
mod model;
mod project;
mod release;
mod report;
mod rewrite;
mod runner;
mod sandbox;
mod search;
mod settings;
mod system;
mod text;
mod verdict;
mod wire;
mod worker;

pub use cli::run;
