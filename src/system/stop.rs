//! Lets a command that has been told to stop print what it knows first.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio_util::sync::CancellationToken;

static ASKED: LazyLock<CancellationToken> = LazyLock::new(CancellationToken::new);
static ANSWERS_FIRST: AtomicBool = AtomicBool::new(false);

pub(crate) fn answer_first() {
    ANSWERS_FIRST.store(true, Ordering::Relaxed);
}

/// Returns whether the command will end by itself.
pub(crate) fn ask() -> bool {
    let answers = ANSWERS_FIRST.load(Ordering::Relaxed);
    if answers {
        ASKED.cancel();
    }
    answers
}

pub(crate) fn is_asked() -> bool {
    ASKED.is_cancelled()
}

/// `None` if the run is told to stop first.
pub(crate) async fn unless_asked<T>(work: impl Future<Output = T>) -> Option<T> {
    tokio::select! {
        biased;
        () = ASKED.cancelled() => None,
        done = work => Some(done),
    }
}
