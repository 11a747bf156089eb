//! The report as data, which is also the published JSON; redaction; and one renderer a format.

mod bisection;
mod canary;
mod check;
pub(crate) mod redact;
mod triage;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use self::bisection::*;
pub(crate) use self::canary::*;
pub(crate) use self::check::*;
pub(crate) use self::triage::*;

/// Written with `schema: 1` beside `command`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "command", rename_all = "lowercase")]
pub(crate) enum Report {
    Triage(Triage),
    Bisect(Triage),
    Check(Check),
    Canary(Canary),
}

/// Part `index` of `count`, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Shard {
    pub(crate) index: usize,
    pub(crate) count: usize,
}

/// Every renderer redacts first.
impl Report {
    pub(crate) fn to_json(&self) -> anyhow::Result<String> {
        todo!()
    }

    pub(crate) fn from_json(text: &str) -> anyhow::Result<Self> {
        todo!()
    }

    /// Drops sections by priority until it fits in `budget` bytes.
    pub(crate) fn to_markdown(&self, budget: usize) -> String {
        todo!()
    }
}
