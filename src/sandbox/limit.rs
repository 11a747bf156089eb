//! The limits of one probe, and how the end of a sandbox says which was hit.

use bytesize::ByteSize;

use crate::model::Limits;

/// The value is the sandbox's exit status, which a configuration's commands cannot choose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Limit {
    Time = 80,
    Memory,
    Tasks,
    Scratch,
    Output,
}

impl Limit {
    pub(super) fn from_status(status: i32) -> Option<Self> {
        [
            Self::Time,
            Self::Memory,
            Self::Tasks,
            Self::Scratch,
            Self::Output,
        ]
        .into_iter()
        .find(|limit| *limit as i32 == status)
    }

    pub(super) fn describe(self, limits: &Limits) -> String {
        let (what, setting) = match self {
            Self::Time => (
                format!("time limit of {}", duration(limits.probe_time)),
                "probe_time",
            ),
            Self::Memory => (
                format!("memory limit of {}", ByteSize(limits.probe_memory)),
                "probe_memory",
            ),
            Self::Tasks => (
                format!("limit of {} processes and threads", limits.probe_tasks),
                "probe_tasks",
            ),
            Self::Scratch => (
                format!("scratch space limit of {}", ByteSize(limits.probe_scratch)),
                "probe_scratch",
            ),
            Self::Output => (
                format!("output limit of {}", ByteSize(limits.probe_output)),
                "probe_output",
            ),
        };
        format!("the probe hit its {what} (limits.{setting})")
    }
}

fn duration(time: std::time::Duration) -> String {
    jiff::SignedDuration::try_from(time)
        .map_or_else(|_| format!("{time:?}"), |time| format!("{time:#}"))
}

/// Where the kernel steps in. It is above the limit so that the watchdog, which can name the
/// cause, acts before the engine meets a failure that would pass for the configuration's own.
pub(super) fn ceiling(limit: u64, least_margin: u64) -> u64 {
    const BEYOND_ANY_MACHINE: u64 = 1 << 50;
    limit
        .saturating_add((limit / 4).max(least_margin))
        .min(BEYOND_ANY_MACHINE)
}

pub(super) fn scratch_ceiling(limits: &Limits) -> u64 {
    ceiling(limits.probe_scratch, 1 << 20)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_status_names_its_limit_and_setting() {
        let texts: Vec<String> = (0..=255)
            .filter_map(Limit::from_status)
            .map(|limit| limit.describe(&Limits::default()))
            .collect();
        assert_eq!(
            texts,
            [
                "the probe hit its time limit of 10m (limits.probe_time)",
                "the probe hit its memory limit of 4.0 GiB (limits.probe_memory)",
                "the probe hit its limit of 1024 processes and threads (limits.probe_tasks)",
                "the probe hit its scratch space limit of 1.0 GiB (limits.probe_scratch)",
                "the probe hit its output limit of 32.0 MiB (limits.probe_output)",
            ]
        );
    }
}
