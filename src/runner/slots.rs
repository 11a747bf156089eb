//! How many probes may run at once.

use anyhow::Result;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::text::pattern;

const MIB: u64 = 1 << 20;
const MOST_PROBES_A_CORE: usize = 4;
const WATCH: Duration = Duration::from_secs(2);

pub(super) struct Slots {
    jobs: Semaphore,
    width: AtomicUsize,
    most_width: usize,
    mebibytes: Semaphore,
    all_mebibytes: u32,
}

impl Slots {
    /// Without `may_widen`, `jobs` is a hard limit.
    pub(super) fn new(jobs: usize, may_widen: bool, memory: u64) -> Self {
        let all_mebibytes = (memory / MIB).clamp(1, 1 << 28) as u32;
        Self {
            jobs: Semaphore::new(jobs.clamp(1, Semaphore::MAX_PERMITS)),
            width: jobs.into(),
            most_width: if may_widen {
                jobs.saturating_mul(MOST_PROBES_A_CORE)
            } else {
                jobs
            },
            mebibytes: Semaphore::new(all_mebibytes as usize),
            all_mebibytes,
        }
    }

    pub(super) fn width(&self) -> usize {
        self.width.load(Ordering::Relaxed)
    }

    /// A probe that sleeps holds no core. Resolves once one has been idle for a while, and another probe may run.
    pub(super) async fn widen_when_idle(&self) {
        let idle_seconds = || {
            std::fs::read_to_string("/proc/uptime")
                .ok()?
                .split_whitespace()
                .nth(1)?
                .parse::<f64>()
                .ok()
        };
        while self.width() < self.most_width
            && let Some(before) = idle_seconds()
        {
            tokio::time::sleep(WATCH).await;
            if self.jobs.available_permits() == 0
                && idle_seconds().is_some_and(|it| it - before > 0.8 * WATCH.as_secs_f64())
            {
                self.width.fetch_add(1, Ordering::Relaxed);
                return self.jobs.add_permits(1);
            }
        }
        std::future::pending().await
    }

    /// A probe that wants more memory than there is runs alone.
    pub(super) async fn take(&self, memory: u64) -> Result<[SemaphorePermit<'_>; 2]> {
        let mebibytes = (memory / MIB).min(self.all_mebibytes.into()) as u32;
        Ok([
            self.jobs.acquire().await?,
            self.mebibytes.acquire_many(mebibytes).await?,
        ])
    }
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
}
