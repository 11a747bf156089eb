//! Records each step's calls, and notices polling that will never end.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use crate::model::{Call, Record};
use crate::text::pattern;
use crate::wire::message::{Request, Response};

const MOST_CALLS: usize = 50_000;
const MOST_GAPS: usize = 200;

/// Calls, and the time that they span. A provider may confirm a change with a dozen reads, over a minute.
const PATIENCE: [(u32, Duration); 2] =
    [(20, Duration::from_secs(90)), (8, Duration::from_secs(150))];
/// A provider may rightly sit out a replayed response for its usual two minutes.
const PATIENCE_WITH_OVERLAY: Duration = Duration::from_secs(200);
/// Calls further apart than this are not one wait.
const LONGEST_PAUSE: Duration = Duration::from_secs(70);
/// Many resources make the same look-up, but then other calls come between.
const REPEATS_WITHOUT_PROGRESS: u32 = 3;
/// How many refusals a provider may ignore before the step is given up.
const MOST_REFUSALS: u32 = 5;

#[derive(Default)]
pub(super) struct Journal {
    record: Record,
    streaks: HashMap<u64, Streak>,
    /// How many calls were unlike any before.
    progress: u64,
    pub(super) hopeless: Option<String>,
}

/// One request getting one response, again and again.
struct Streak {
    first: Instant,
    last: Instant,
    count: u32,
    progress: u64,
    since_progress: u32,
    refusals: u32,
}

impl Journal {
    pub(super) fn add_call(&mut self, call: Call, overlaid: bool) {
        self.record.overlaid += usize::from(overlaid);
        if self.record.calls.len() < MOST_CALLS {
            self.record.calls.push(call);
        }
    }

    pub(super) fn add_gap(&mut self, description: &str) {
        let gaps = &mut self.record.gaps;
        if gaps.len() < MOST_GAPS && !gaps.iter().any(|gap| gap == description) {
            gaps.push(description.to_owned());
        }
    }

    /// Notes one more call, and says whether it belongs to a wait that will not end.
    pub(super) fn is_stuck(
        &mut self,
        name: &str,
        print: u64,
        overlaid: bool,
        now: Instant,
    ) -> bool {
        let fresh = self
            .streaks
            .get(&print)
            .is_none_or(|streak| now - streak.last > LONGEST_PAUSE);
        if fresh {
            self.begin_streak(print, now);
        }
        let Some(streak) = self.streaks.get_mut(&print) else {
            return false;
        };
        if streak.progress != self.progress {
            (streak.progress, streak.since_progress) = (self.progress, 0);
        }
        streak.last = now;
        streak.count += 1;
        streak.since_progress += 1;
        let waited = now - streak.first;
        let stuck = streak.since_progress >= REPEATS_WITHOUT_PROGRESS
            && (!overlaid || waited >= PATIENCE_WITH_OVERLAY)
            && PATIENCE
                .iter()
                .any(|&(count, time)| streak.count >= count && waited >= time);
        streak.refusals += u32::from(stuck);
        if streak.refusals > MOST_REFUSALS {
            self.hopeless = Some(format!(
                "the provider kept repeating {name}, whose answer will not change here"
            ));
        }
        stuck
    }

    fn begin_streak(&mut self, print: u64, now: Instant) {
        if self.streaks.len() >= MOST_CALLS {
            self.streaks.clear();
        }
        self.progress += 1;
        let streak = Streak {
            first: now,
            last: now,
            count: 0,
            progress: self.progress,
            since_progress: 0,
            refusals: 0,
        };
        self.streaks.insert(print, streak);
    }

    /// Ends the step.
    pub(super) fn take(&mut self) -> Record {
        std::mem::take(self).record
    }
}

/// Equal for exchanges that differ only in request ids and clocks.
pub(super) fn fingerprint(request: &Request, response: &Response) -> u64 {
    const READ: usize = 256 << 10;
    let volatile = pattern!(
        r#"(?i-u)request_?id"?[>:] ?"?[a-z0-9-]+|[0-9]{2}:[0-9]{2}:[0-9]{2}[.0-9]*|\b1[0-9]{9}\.[0-9]+"#
    );
    let body = String::from_utf8_lossy(&response.body[..response.body.len().min(READ)]);
    let mut hasher = DefaultHasher::new();
    (&request.method, &request.host, &request.target).hash(&mut hasher);
    (request.header("x-amz-target"), &request.body).hash(&mut hasher);
    (response.status, volatile.replace_all(&body, "")).hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The second at which polling every `interval` seconds is first refused.
    fn cut_at(journal: &mut Journal, interval: usize, overlaid: bool, busy: bool) -> Option<u64> {
        let start = Instant::now();
        (0..600).step_by(interval).find(|&second| {
            let now = start + Duration::from_secs(second);
            if busy {
                journal.is_stuck("other", 1000 + second, false, now);
            }
            journal.is_stuck("poll", 1, overlaid, now)
        })
    }

    #[test]
    fn polling_is_cut_only_after_any_rightful_wait() {
        let cut = |interval, overlaid| cut_at(&mut Journal::default(), interval, overlaid, false);
        assert_eq!(cut(1, false), Some(90));
        assert_eq!(cut(10, false), Some(150));
        assert_eq!(cut(30, false), Some(210));
        assert_eq!(cut(5, true), Some(200));
    }

    #[test]
    fn a_common_look_up_in_a_busy_apply_is_not_polling() {
        assert_eq!(cut_at(&mut Journal::default(), 2, false, true), None);
    }

    #[test]
    fn a_provider_that_ignores_refusals_breaks_the_step_and_no_later_one() {
        let mut journal = Journal::default();
        let start = Instant::now();
        for second in 0..100 {
            assert_eq!(journal.hopeless.is_some(), second > 95);
            journal.is_stuck(
                "sqs GetQueueAttributes",
                1,
                false,
                start + Duration::from_secs(second),
            );
        }
        assert!(
            journal
                .hopeless
                .as_ref()
                .unwrap()
                .contains("sqs GetQueueAttributes")
        );
        journal.take();
        assert_eq!(journal.hopeless, None);
    }

    #[test]
    fn request_ids_and_clocks_do_not_hide_polling() {
        let print = |body| fingerprint(&Request::default(), &Response::new(200, "text/xml", body));
        let first = print("<RequestId>a-1</RequestId><At>10:00:01.5</At>pending");
        assert_eq!(
            first,
            print("<RequestId>b-2</RequestId><At>10:00:06.1</At>pending")
        );
        assert_ne!(
            first,
            print("<RequestId>a-1</RequestId><At>10:00:01.5</At>ready")
        );
    }

    #[test]
    fn endless_calls_take_bounded_memory() {
        let mut journal = Journal::default();
        let now = Instant::now();
        for index in 0..MOST_CALLS as u64 + 10 {
            journal.add_call(
                Call {
                    name: String::new(),
                    status: 200,
                    is_write: false,
                },
                false,
            );
            journal.is_stuck("", index, false, now);
        }
        (0..MOST_GAPS * 2).for_each(|index| journal.add_gap(&index.to_string()));
        assert!(journal.streaks.len() <= MOST_CALLS);
        let record = journal.take();
        assert_eq!(
            (record.calls.len(), record.gaps.len()),
            (MOST_CALLS, MOST_GAPS)
        );
    }
}
