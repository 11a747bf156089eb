//! Tests of the built program, with real engines and providers.
#![allow(clippy::unwrap_used, clippy::print_stderr)]

mod action_scripts;
mod bisecting;
mod builds;
mod canary;
mod check;
mod cli;
mod compatibility;
mod differential;
mod engines;
mod environment;
mod github;
mod layers;
mod leads;
mod links;
mod probe;
mod providers;
mod reproducing;
mod review;
mod sandbox;
mod simulation;
mod slices;
mod snapshots;
mod sources;
mod stacks;
mod support;
