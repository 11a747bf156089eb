//! How many probes may run at once.

use anyhow::Result;
use std::future::pending;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::text::pattern;

const MIB: u64 = 1 << 20;
/// Each may hold a release of its own on disk.
const WIDEST: usize = 12;
const WATCH: Duration = Duration::from_secs(1);

pub(super) struct Slots {
    jobs: Semaphore,
    width: AtomicUsize,
    may_widen: bool,
    mebibytes: Semaphore,
    all_mebibytes: u32,
    largest_probe: AtomicUsize,
}

impl Slots {
    /// Without `may_widen`, `jobs` is a hard limit.
    pub(super) fn new(jobs: usize, may_widen: bool, memory: u64) -> Self {
        let all_mebibytes = (memory / MIB).clamp(1, 1 << 28) as u32;
        Self {
            jobs: Semaphore::new(jobs.clamp(1, Semaphore::MAX_PERMITS)),
            width: jobs.into(),
            may_widen,
            mebibytes: Semaphore::new(all_mebibytes as usize),
            all_mebibytes,
            largest_probe: 0.into(),
        }
    }

    pub(super) fn width(&self) -> usize {
        self.width.load(Ordering::Relaxed)
    }

    /// Resolves once a search may run another probe.
    pub(super) async fn widen_when_idle(&self) {
        if self.width() >= WIDEST {
            return pending().await;
        }
        self.add_place_when_idle().await;
        self.width.fetch_add(1, Ordering::Relaxed);
    }

    /// A probe that sleeps holds no core, so one that stays idle makes room for another.
    pub(super) async fn add_place_when_idle(&self) {
        while self.may_widen
            && let Some(before) = idle_seconds()
        {
            tokio::time::sleep(WATCH).await;
            let was_idle = idle_seconds().is_some_and(|it| it - before > 0.7 * WATCH.as_secs_f64());
            if was_idle && self.lacks_only_a_place() {
                return self.jobs.add_permits(1);
            }
        }
        pending().await
    }

    /// A probe that had to wait for memory would hold up the ones that are needed more.
    fn lacks_only_a_place(&self) -> bool {
        self.jobs.available_permits() == 0
            && self.mebibytes.available_permits() >= self.largest_probe.load(Ordering::Relaxed)
    }

    /// A probe that wants more memory than there is runs alone.
    pub(super) async fn take(&self, memory: u64) -> Result<[SemaphorePermit<'_>; 2]> {
        let mebibytes = (memory / MIB).min(self.all_mebibytes.into()) as u32;
        self.largest_probe
            .fetch_max(mebibytes as usize, Ordering::Relaxed);
        Ok([
            self.jobs.acquire().await?,
            self.mebibytes.acquire_many(mebibytes).await?,
        ])
    }
}

/// Summed over the cores, since the machine started.
fn idle_seconds() -> Option<f64> {
    let uptime = std::fs::read_to_string("/proc/uptime").ok()?;
    uptime.split_whitespace().nth(1)?.parse().ok()
}

/// What the machine has free, or the container's limit if that is less.
pub(super) fn available_memory() -> u64 {
    let read = |path| std::fs::read_to_string(path).unwrap_or_default();
    let free = pattern!(r"MemAvailable:\s*([0-9]+) kB")
        .captures(&read("/proc/meminfo"))
        .and_then(|found| found[1].parse::<u64>().ok())
        .map(|kibibytes| kibibytes.saturating_mul(1024));
    [
        "/sys/fs/cgroup/memory.max",
        "/sys/fs/cgroup/memory/memory.limit_in_bytes",
    ]
    .into_iter()
    .filter_map(|path| read(path).trim().parse().ok())
    .chain(free)
    .min()
    .unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt as _;

    use super::*;

    fn admitted(slots: &Slots, mebibytes: u64) -> usize {
        let taken = std::iter::from_fn(|| slots.take(mebibytes * MIB).now_or_never());
        taken.collect::<Vec<_>>().len()
    }

    #[test]
    fn jobs_and_memory_each_bound_the_probes_and_one_always_runs() {
        let slots = Slots::new(4, false, 1000 * MIB);
        assert_eq!(admitted(&slots, 10), 4);
        assert_eq!(admitted(&slots, 400), 2);
        assert_eq!(admitted(&slots, 5000), 1);
    }

    #[test]
    fn a_place_is_added_only_when_all_are_taken_and_another_probe_fits() {
        for (jobs, mebibytes, expected) in [(1, 400, true), (1, 600, false), (2, 400, false)] {
            let slots = Slots::new(jobs, true, 1000 * MIB);
            let _taken = slots.take(mebibytes * MIB).now_or_never();
            assert_eq!(slots.lacks_only_a_place(), expected, "{jobs} {mebibytes}");
        }
    }
}
