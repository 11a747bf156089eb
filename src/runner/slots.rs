//! How many probes may run at once.

use anyhow::Result;
use std::future::pending;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::text::pattern;

const MIB: u64 = 1 << 20;
const WIDEST: usize = 12;
const WATCH: Duration = Duration::from_secs(1);

/// In bytes: what a probe holds while it runs, or what all of them may.
#[derive(Clone, Copy)]
pub(super) struct Footprint {
    pub(super) memory: u64,
    /// Of the store, which cannot evict a release that is running.
    pub(super) disk: u64,
}

pub(super) struct Slots {
    jobs: Semaphore,
    places: AtomicU64,
    width: AtomicUsize,
    may_widen: bool,
    mebibytes: Semaphore,
    all_mebibytes: u32,
    largest_probe: AtomicUsize,
    disk: u64,
    largest_release: AtomicU64,
}

impl Slots {
    /// Without `may_widen`, `jobs` is a hard limit.
    pub(super) fn new(jobs: usize, may_widen: bool, room: Footprint) -> Self {
        let all_mebibytes = (room.memory / MIB).clamp(1, 1 << 28) as u32;
        Self {
            jobs: Semaphore::new(jobs.clamp(1, Semaphore::MAX_PERMITS)),
            places: (jobs as u64).into(),
            width: jobs.into(),
            may_widen,
            mebibytes: Semaphore::new(all_mebibytes as usize),
            all_mebibytes,
            largest_probe: 0.into(),
            disk: room.disk,
            largest_release: 0.into(),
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
                self.places.fetch_add(1, Ordering::Relaxed);
                return self.jobs.add_permits(1);
            }
        }
        pending().await
    }

    /// A probe that had to wait for memory would hold up the ones that are needed more.
    fn lacks_only_a_place(&self) -> bool {
        self.jobs.available_permits() == 0
            && self.mebibytes.available_permits() >= self.largest_probe.load(Ordering::Relaxed)
            && self.fits_another_release()
    }

    /// Beside one for each place, and one that is being fetched ahead.
    fn fits_another_release(&self) -> bool {
        let releases = self.places.load(Ordering::Relaxed).saturating_add(2);
        releases.saturating_mul(self.largest_release.load(Ordering::Relaxed)) <= self.disk
    }

    /// A probe that wants more memory than there is runs alone.
    pub(super) async fn take(&self, probe: Footprint) -> Result<[SemaphorePermit<'_>; 2]> {
        let mebibytes = (probe.memory / MIB).min(self.all_mebibytes.into()) as u32;
        self.largest_release
            .fetch_max(probe.disk, Ordering::Relaxed);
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

    fn footprint(memory: u64, disk: u64) -> Footprint {
        Footprint {
            memory: memory * MIB,
            disk: disk * MIB,
        }
    }

    fn admitted(slots: &Slots, mebibytes: u64) -> usize {
        let taken = std::iter::from_fn(|| slots.take(footprint(mebibytes, 0)).now_or_never());
        taken.collect::<Vec<_>>().len()
    }

    #[test]
    fn jobs_and_memory_each_bound_the_probes_and_one_always_runs() {
        let slots = Slots::new(4, false, footprint(1000, 1000));
        assert_eq!(admitted(&slots, 10), 4);
        assert_eq!(admitted(&slots, 400), 2);
        assert_eq!(admitted(&slots, 5000), 1);
    }

    #[test]
    fn a_place_is_added_only_when_all_are_taken_and_another_probe_fits() {
        for (jobs, mebibytes, expected) in [(1, 400, true), (1, 600, false), (2, 400, false)] {
            let slots = Slots::new(jobs, true, footprint(1000, 1000));
            let _taken = slots.take(footprint(mebibytes, 0)).now_or_never();
            assert_eq!(slots.lacks_only_a_place(), expected, "{jobs} {mebibytes}");
        }
    }

    #[test]
    fn a_place_is_added_only_while_the_running_releases_fit_the_cache_limit() {
        for (release, expected) in [(250, true), (251, false), (5000, false)] {
            let slots = Slots::new(2, true, footprint(1000, 1000));
            let taken = [release, 1].map(|it| slots.take(footprint(1, it)).now_or_never());
            assert!(taken.iter().all(Option::is_some), "{release}");
            assert_eq!(slots.lacks_only_a_place(), expected, "{release}");
        }
    }
}
