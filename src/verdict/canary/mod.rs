//! Which upgrades there are to try, and what each one does.

pub(crate) mod choices;
pub(crate) mod judgement;
pub(crate) mod upgrade;
