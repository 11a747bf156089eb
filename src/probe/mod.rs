//! Inside the sandbox: drives the engine through a [`Scenario`] and returns an [`Observation`].

mod aside;
mod engine;
mod host;
mod log;
mod observation;
mod obstacle;
mod plugins;
mod process;
pub(crate) mod protocol;
mod read;
mod run;
mod scenario;
mod schema;
pub(crate) mod worker;
mod workspace;

pub(crate) use self::observation::*;
pub(crate) use self::scenario::*;
pub(crate) use self::schema::*;
