//! What one run of a root is given.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Files;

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
    /// What it may read and `files` lacks.
    #[serde(skip)]
    pub(crate) left_out: BTreeMap<String, Omission>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Omission {
    /// It does not fit within the limits.
    TooLarge,
    /// It is a link to nothing, with the name of a source file.
    DanglingLink,
}

/// Where the copies go, in the top folder.
pub(crate) const VENDORED: &str = ".tfsleuth-modules";
