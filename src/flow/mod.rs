//! One flow for each command. They only arrange the other parts.

pub(crate) mod bisect;
pub(crate) mod canary;
pub(crate) mod check;
pub(crate) mod commits;
mod compare;
mod context;
pub(crate) mod folder;
mod minimise;
mod probe;
mod reproduce;
mod terragrunt;
pub(crate) mod triage;
pub(crate) mod verify;
pub(crate) mod warm;

pub(crate) use self::context::Context;
