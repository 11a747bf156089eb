//! The worker's log, which travels out with each reply.

use std::sync::Mutex;

use crate::system::lock;

const MOST_LINES: usize = 500;

static LINES: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub(super) fn note(line: String) {
    let mut lines = lock(&LINES);
    if lines.len() < MOST_LINES {
        lines.push(line);
    }
}

pub(super) fn take() -> Vec<String> {
    std::mem::take(&mut lock(&LINES))
}
