//! Inside the sandbox: the gateway, services, replay and faults.

mod authority;
mod azure;
mod backend;
mod gateway;
mod google;
mod journal;
mod overlay;
mod running;
mod services;
mod store;

pub(crate) use self::running::Environment;
