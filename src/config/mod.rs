//! HCL: roots, the module graph, requirements, lock files, repairs and minimising.

mod detach;
mod files;
mod git;
pub(crate) mod graph;
mod json;
mod load;
mod minimise;
pub(crate) mod modules;
mod outline;
pub(crate) mod placeholders;
pub(crate) mod repair;
mod requirements;
mod roots;
mod syntax;
#[cfg(test)]
mod tests;
mod tree;
mod vendor;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub(crate) use self::detach::detach;
pub(crate) use self::files::{Files, contained_path};
pub(crate) use self::git::{Commit, Git, WorkingTree};
pub(crate) use self::load::{is_variable_file, load, load_from};
pub(crate) use self::minimise::{Grain, minimise};
pub(crate) use self::outline::{Edit, Node, Outline};
pub(crate) use self::requirements::{Requirements, requirements};
pub(crate) use self::roots::{find_roots, is_module};
pub(crate) use self::syntax::parse;
pub(crate) use self::tree::{Disk, Resolved, Tree};
pub(crate) use self::vendor::{VENDORED, vendor_modules};

/// One root module, with everything that it reads.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Configuration {
    pub(crate) files: Files,
    /// The root module's folder within `files`; "" for the top.
    pub(crate) root: String,
    /// As the engine's `-var` takes them.
    pub(crate) variables: BTreeMap<String, String>,
    /// Relative to `root`.
    pub(crate) variable_files: Vec<String>,
    pub(crate) workspace: Option<String>,
}
