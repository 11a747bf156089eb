//! Inside the sandbox: all that runs there. It drives the engine through a scenario, and says what it saw.

pub(crate) mod channel;
mod engine;
mod environment;
mod host;
mod launch;
mod log;
mod plugins;
mod process;
mod read;
mod run;
pub(crate) mod serve;
mod standalone;
pub(crate) mod supervisor;
mod syscalls;
mod terragrunt;
mod untestable;
mod usage;
mod workspace;
