//! Running git.

mod command;
mod history;
mod repository;

pub(crate) use self::command::{Access, REPOSITORY_VARIABLES, command};
pub(crate) use self::history::History;
pub(crate) use self::repository::Repository;
