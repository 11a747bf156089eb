//! HCL: roots, the module graph, requirements, lock files, repairs and minimising.

mod files;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub(crate) use self::files::{Files, contained_path};
use crate::release::{Constraint, EngineKind, ProviderId, Releases, Version};
use crate::settings::Limits;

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

/// What a root and the modules that it calls ask for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Requirements {
    /// From `required_version`.
    pub(crate) engine: Constraint,
    /// From a version file such as `.terraform-version`.
    pub(crate) engine_version: Option<Version>,
    /// Where the files show it, as `.tofu` files do.
    pub(crate) engine_kind: Option<EngineKind>,
    /// Declared or implied; never the built-in `terraform` provider.
    pub(crate) providers: BTreeMap<ProviderId, Constraint>,
    pub(crate) locked: BTreeMap<ProviderId, Version>,
    /// Resource, data source and ephemeral types in use, each with its provider.
    pub(crate) types: BTreeMap<String, ProviderId>,
}

/// `None` if the text is not HCL, or nests too deeply to parse safely. All parsing goes through here.
pub(crate) fn parse(text: &str) -> Option<hcl_edit::structure::Body> {
    text.parse().ok()
}

/// Reads a root and the local modules that it calls.
pub(crate) fn load(directory: &Path, limits: &Limits) -> Result<Configuration> {
    todo!()
}

/// Tolerates files that do not parse: the engine is the one to complain of those.
pub(crate) fn requirements(configuration: &Configuration) -> Requirements {
    todo!()
}

/// Removes version constraints, lock files, backends and `cloud` blocks, in child modules too,
/// and keeps every line where it was.
pub(crate) fn detach(configuration: &Configuration) -> Configuration {
    todo!()
}

/// Copies remote modules into the files and points the calls at the copies.
/// Returns why each module that could not be had was left as it is.
pub(crate) async fn vendor_modules(
    configuration: &mut Configuration,
    engine: EngineKind,
    releases: &Releases,
) -> Result<Vec<String>> {
    todo!()
}
