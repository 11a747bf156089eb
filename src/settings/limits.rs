//! The `[limits]` table.

use anyhow::Result;
use serde::Deserialize;

use super::{Count, Period, Size};
use crate::model::{Limits, bad_input};

/// The stack that parses HCL is sized for this.
const DEEPEST_NESTING: usize = 1_000;

/// The table as it is written.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct LimitsTable {
    report_size: Option<Size>,
    state_size: Option<Size>,
    config_files: Option<Count>,
    config_size: Option<Size>,
    config_nesting: Option<Count>,
    probe_time: Option<Period>,
    probe_memory: Option<Size>,
    probe_tasks: Option<Count>,
    probe_scratch: Option<Size>,
    probe_output: Option<Size>,
    run_time: Option<Period>,
    search_probes: Option<Count>,
    build_time: Option<Period>,
}

impl LimitsTable {
    pub(super) fn resolve(&self) -> Result<Limits> {
        let size = |given: Option<Size>, default| given.map_or(default, |size| size.0);
        let count = |given: Option<Count>, default| given.map_or(default, |count| count.0);
        let time = |given: Option<Period>, default| given.map_or(default, |period| period.0);
        let default = Limits::default();
        let limits = Limits {
            report_bytes: size(self.report_size, default.report_bytes),
            state_bytes: size(self.state_size, default.state_bytes),
            config_files: count(self.config_files, default.config_files),
            config_bytes: size(self.config_size, default.config_bytes),
            config_nesting: count(self.config_nesting, default.config_nesting),
            probe_time: time(self.probe_time, default.probe_time),
            probe_memory: size(self.probe_memory, default.probe_memory),
            probe_tasks: self
                .probe_tasks
                .map_or(default.probe_tasks, |tasks| tasks.0 as u64),
            probe_scratch: size(self.probe_scratch, default.probe_scratch),
            probe_output: size(self.probe_output, default.probe_output),
            run_time: time(self.run_time, default.run_time),
            build_time: time(self.build_time, default.build_time),
            search_probes: count(self.search_probes, default.search_probes),
        };
        if limits.config_nesting > DEEPEST_NESTING {
            return Err(bad_input(format!(
                "limits.config_nesting can be at most {DEEPEST_NESTING}"
            )));
        }
        if limits.probe_time.is_zero() || limits.run_time.is_zero() {
            return Err(bad_input(
                "limits.probe_time and limits.run_time must be above zero",
            ));
        }
        Ok(limits)
    }
}
