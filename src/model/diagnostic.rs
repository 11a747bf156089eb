//! Errors, warnings and panics, whether reported or observed.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Severity {
    #[default]
    Error,
    Warning,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Diagnostic {
    pub(crate) severity: Severity,
    pub(crate) summary: String,
    pub(crate) detail: String,
    /// The resource instance, such as `module.a.aws_vpc.main[0]`.
    pub(crate) address: Option<String>,
    /// Relative to the root module.
    pub(crate) file: Option<String>,
    pub(crate) line: Option<u32>,
    /// The enclosing block, such as `resource "aws_vpc" "main"`.
    pub(crate) context: Option<String>,
    /// The quoted source, without line numbers.
    pub(crate) code: Option<String>,
    /// What the engine said of the values involved, such as `var.size is 0`.
    pub(crate) values: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Panic {
    /// Without the leading `panic: `.
    pub(crate) message: String,
    /// The provider's short name, such as `aws`; `None` if the engine itself panicked.
    pub(crate) provider: Option<String>,
    /// The first function that belongs to the provider or the engine, without its arguments.
    pub(crate) function: Option<String>,
    /// That function's file and line.
    pub(crate) location: Option<String>,
}
