//! Changes to a configuration: repairs, placeholders, pointing it at the sandbox, and minimising.

mod adapt;
mod detach;
mod leave_out;
mod minimise;
pub(crate) mod placeholders;
pub(crate) mod repair;
pub(crate) mod terragrunt;
mod unknown;
pub(crate) mod values;

pub(crate) use self::adapt::{adapt, add_required_blocks};
pub(crate) use self::detach::{detach, remove_action_triggers, remove_provisioners};
pub(crate) use self::leave_out::keep_only;
pub(crate) use self::minimise::{Grain, minimise};
pub(crate) use self::unknown::make_unknown;
