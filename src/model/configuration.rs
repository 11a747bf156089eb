//! What one run of a root is given.

use crate::model::{EngineKind, Version};
use crate::model::{is_source, is_terragrunt_file, join};
use std::collections::BTreeMap;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Files, History, LinkedOutputs};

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
    /// What rests on a guess: root variables, whether or not `variables` has a value for them, and
    /// generated files, by path.
    #[serde(skip)]
    pub(crate) guessed: BTreeMap<String, GuessedInput>,
    /// Of a Terragrunt unit, the variables of the process that the pipeline sets.
    #[serde(skip)]
    pub(crate) pipeline_variables: BTreeMap<String, String>,
    /// The root variables that the pipeline sets, but not to one value that it writes out.
    #[serde(skip)]
    pub(crate) undecided: BTreeMap<String, PipelineValues>,
    /// For each set of `-backend-config` arguments that the pipeline gives, the settings in it.
    #[serde(skip)]
    pub(crate) backend_configs: BTreeSet<BTreeMap<String, String>>,
    /// What the repository says of its engine, outside the root's own files.
    #[serde(skip)]
    pub(crate) engine: EngineSettings,
    /// The module calls whose `source` or `version` was computed, and is now written out.
    #[serde(skip)]
    pub(crate) computed_calls: Vec<ComputedCall>,
    /// Its snapshot, if it has one.
    #[serde(skip)]
    pub(crate) history: Option<History>,
    /// The release that rendered it.
    #[serde(skip)]
    pub(crate) terragrunt: Option<Version>,
    /// Files that the repository has under another path: Terragrunt copied or generated them.
    #[serde(skip)]
    pub(crate) origins: BTreeMap<String, String>,
    /// What other roots give it, by the address of the block that reads each.
    #[serde(skip)]
    pub(crate) links: BTreeMap<String, LinkedOutputs>,
    /// What it may read and `files` lacks.
    #[serde(skip)]
    pub(crate) left_out: BTreeMap<String, Omission>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct EngineSettings {
    /// It wins over all that the root's files say.
    pub(crate) kind: Option<EngineKind>,
    /// Terragrunt's `terraform_version_constraint`.
    pub(crate) constraint: Option<String>,
    /// It counts where nothing else says.
    pub(crate) pipeline_runs_opentofu: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ComputedCall {
    pub(crate) file: String,
    pub(crate) line: u32,
    /// One that it rests on and that lacks `const = true`, which Terraform asks for.
    pub(crate) plain_variable: Option<String>,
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

/// Equal for two inputs that are computed alike from the same unknowns.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct GuessedInput {
    /// Its value under other guesses.
    pub(crate) varied: String,
    /// The words of that which come from the guesses.
    pub(crate) unknowns: BTreeSet<String>,
    /// It is the real value, but for a snapshot's stand-ins.
    pub(crate) is_stand_in: bool,
}

/// What the calls of the engine give one variable.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PipelineValues {
    pub(crate) literals: BTreeSet<String>,
    /// As they are written.
    pub(crate) computed: BTreeSet<String>,
    /// Some call gives it nothing.
    pub(crate) may_be_unset: bool,
}

pub(crate) const UNIT_FILE: &str = "terragrunt.hcl";
pub(crate) const STACK_FILE: &str = "terragrunt.stack.hcl";
/// What a stack gives a unit that it generates.
pub(crate) const VALUES_FILE: &str = "terragrunt.values.hcl";
/// The same under other guesses, if that differs.
pub(crate) const VARIED_VALUES_FILE: &str = "terragrunt.values.varied";

impl Configuration {
    /// Whether any source or Terragrunt file holds this text.
    pub(crate) fn mentions(&self, text: &str) -> bool {
        let files = self
            .files
            .iter()
            .filter(|(it, _)| is_source(it) || is_terragrunt_file(it));
        files
            .map(|(_, it)| String::from_utf8_lossy(it))
            .any(|it| it.contains(text))
    }

    /// Whether it is a Terragrunt unit that is still to be rendered.
    pub(crate) fn is_unit(&self) -> bool {
        join(&self.root, UNIT_FILE).is_some_and(|it| self.files.get(&it).is_some())
    }
}
