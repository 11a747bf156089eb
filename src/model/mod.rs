//! The types that the other folders share, the worker's protocol, and the facts about providers.

mod bisection;
mod configuration;
mod constraint;
mod diagnostic;
mod error;
mod files;
mod limits;
mod observation;
mod path;
pub(crate) mod protocol;
mod provider;
mod reading;
mod scenario;
mod schema;
mod service;
mod subject;
mod traffic;
mod version;

pub(crate) use self::bisection::*;
pub(crate) use self::configuration::*;
pub(crate) use self::constraint::*;
pub(crate) use self::diagnostic::*;
pub(crate) use self::error::*;
pub(crate) use self::files::*;
pub(crate) use self::limits::*;
pub(crate) use self::observation::*;
pub(crate) use self::path::*;
pub(crate) use self::provider::*;
pub(crate) use self::reading::*;
pub(crate) use self::scenario::*;
pub(crate) use self::schema::*;
pub(crate) use self::service::*;
pub(crate) use self::subject::*;
pub(crate) use self::traffic::*;
pub(crate) use self::version::*;
