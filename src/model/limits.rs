//! What a run may use.

use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Limits {
    pub(crate) report_bytes: u64,
    pub(crate) state_bytes: u64,
    pub(crate) config_files: usize,
    pub(crate) config_bytes: u64,
    pub(crate) config_nesting: usize,
    pub(crate) probe_time: Duration,
    pub(crate) probe_memory: u64,
    pub(crate) probe_tasks: u64,
    pub(crate) probe_scratch: u64,
    pub(crate) probe_output: u64,
    pub(crate) run_time: Duration,
    /// The most probes that one search may run.
    pub(crate) search_probes: usize,
    /// For one commit.
    pub(crate) build_time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            report_bytes: 32 << 20,
            state_bytes: 64 << 20,
            config_files: 5_000,
            config_bytes: 64 << 20,
            config_nesting: 128,
            probe_time: Duration::from_mins(10),
            probe_memory: 4 << 30,
            probe_tasks: 1_024,
            probe_scratch: 1 << 30,
            probe_output: 32 << 20,
            run_time: Duration::from_mins(45),
            search_probes: 80,
            build_time: Duration::from_mins(20),
        }
    }
}
