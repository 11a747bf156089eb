//! How many probes may run at once.

use anyhow::Result;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::text::pattern;

const MIB: u64 = 1 << 20;

pub(super) struct Slots {
    jobs: Semaphore,
    mebibytes: Semaphore,
    all_mebibytes: u32,
}

impl Slots {
    pub(super) fn new(jobs: usize, memory: u64) -> Self {
        let all_mebibytes = (memory / MIB).clamp(1, 1 << 28) as u32;
        Self {
            jobs: Semaphore::new(jobs.clamp(1, Semaphore::MAX_PERMITS)),
            mebibytes: Semaphore::new(all_mebibytes as usize),
            all_mebibytes,
        }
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
        let slots = Slots::new(4, 1000 * MIB);
        assert_eq!(admitted(&slots, 10), 4);
        assert_eq!(admitted(&slots, 400), 2);
        assert_eq!(admitted(&slots, 5000), 1);
    }
}
