//! What a sandbox of either kind looks like from inside.

use anyhow::{Context, Result};

use super::SCRATCH;
use crate::model::Limits;

/// Each is a file system in memory. Together they count against the scratch limit.
pub(crate) const WRITABLE: [&str; 2] = [SCRATCH, "/tmp"];
/// Where the caller's own executable is mounted.
pub(super) const EXECUTABLE: &str = "/tfsleuth";
/// Servers look up their own name, and a container without a network resolves no other.
pub(super) const HOSTNAME: &str = "localhost";
pub(crate) const NOBODY: u32 = 65534;
const LIMITS_VARIABLE: &str = "TFSLEUTH_WORKER_LIMITS";

/// The whole environment: nothing is inherited.
pub(crate) fn variables(limits: &Limits) -> Result<[(&'static str, String); 4]> {
    Ok([
        ("PATH", "/usr/bin:/bin".to_owned()),
        ("TMPDIR", "/tmp".to_owned()),
        ("LANG", "C.UTF-8".to_owned()),
        (LIMITS_VARIABLE, serde_json::to_string(limits)?),
    ])
}

/// Inside a sandbox, the limits that it was started with.
pub(crate) fn limits() -> Result<Limits> {
    let text = std::env::var(LIMITS_VARIABLE)
        .context("this command is internal, and runs only in a sandbox")?;
    serde_json::from_str(&text).context("reading the sandbox's limits")
}
