//! Inside the sandbox: the gateway, services, replay and faults.

mod backend;
mod gateway;
mod google;
mod journal;
mod overlay;
mod running;
mod services;

pub(crate) use self::running::Environment;
