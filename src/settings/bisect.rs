//! The `[bisect]` table. `tfsleuth bisect` has a flag for each key, and the flag wins.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::probe::StepKind;
use crate::release::{ProviderId, Version};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct BisectSettings {
    /// `--provider`
    pub(crate) provider: Option<ProviderId>,
    /// `--core`
    pub(crate) core: bool,
    /// `--good`
    pub(crate) good: Option<Version>,
    /// `--bad`
    pub(crate) bad: Option<Version>,
    /// `--expect`: text that the error or panic contains.
    pub(crate) expect: Option<String>,
    /// `--expect-change ADDRESS`: the plan after applying still changes this resource.
    pub(crate) expect_change: Option<String>,
    /// `--expect-replace ADDRESS`: the plan after applying replaces this resource.
    pub(crate) expect_replace: Option<String>,
    /// `--expect-output NAME=VALUE`: the output has this wrong value.
    pub(crate) expect_output: Option<String>,
    /// `--then DIR`: further configurations, applied in turn after the first.
    pub(crate) then: Vec<PathBuf>,
    /// `--state-from VERSION`: releases that write the state first, oldest first.
    pub(crate) state_from: Vec<Version>,
    /// `--until STEP`: go no further than this.
    pub(crate) until: Option<StepKind>,
    /// `--var NAME=VALUE`, as the engine's own `-var`.
    pub(crate) variables: BTreeMap<String, String>,
}
