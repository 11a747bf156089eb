//! Inside the sandbox: drives the engine through a [`Scenario`] and returns an [`Observation`].

mod observation;
mod scenario;
mod schema;
pub(crate) mod worker;

pub(crate) use self::observation::*;
pub(crate) use self::scenario::*;
pub(crate) use self::schema::*;
