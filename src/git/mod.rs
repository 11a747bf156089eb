//! Running git.

mod command;
mod repository;

pub(crate) use self::command::{Access, command};
pub(crate) use self::repository::Repository;
