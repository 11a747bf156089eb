//! GitHub's REST API, through octocrab's generic verbs.
//!
//! octocrab's own models demand fields that GitHub may leave out, and its retries repeat a POST,
//! so the models and the retries here are our own.

mod auth;
mod client;
mod model;
mod name;
mod repository;

pub(super) use self::auth::Credentials;
pub(super) use self::client::{Client, Failure, OrRefused, http_client};
pub(super) use self::model::*;
pub(super) use self::name::RepositoryName;
pub(super) use self::repository::{Repository, escaped};
