//! Diagnostics, the signature that says "same failure", and diagnosis rules.

pub(crate) mod diagnosis;
pub(crate) mod printed;
pub(crate) mod signature;

pub(crate) use self::printed::{Printed, read_printed};
