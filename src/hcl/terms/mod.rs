//! Expressions with their local values, variables and module calls inlined.
//!
//! Both commits share one store, in which equal expressions are one term. So a refactor changes no
//! term, and an edit shows in each argument that it flows into.

mod block;
mod diff;
mod expression;
mod files;
mod inline;
mod parts;
mod simplify;
mod store;
mod trace;
mod uses;

pub(crate) use self::diff::Hunk;
pub(crate) use self::files::{DataFiles, changed_files};
pub(crate) use self::inline::{Inlined, Inputs, Value};
pub(crate) use self::parts::UnknownPart;
pub(crate) use self::store::{Source, Terms};
pub(crate) use self::uses::{Use, Uses, Words};

/// A place in the store. Equal expressions have the same one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Term(usize);
