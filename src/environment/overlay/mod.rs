//! What is laid over a service's answers: replayed responses and stale reads.

mod replay;
mod stale;
mod telling;
#[cfg(test)]
mod tests;

pub(super) use self::replay::Replay;
pub(super) use self::stale::{Disguise, NewObjects};
pub(crate) use self::telling::{logged_stale_read, telling};
use super::call;
use super::message::{Request, Response};
use crate::pattern::pattern;

/// Whether this is a read that found nothing. Several AWS services say so with a 400.
fn finds_nothing(request: &Request, response: &Response) -> bool {
    call::is_read(request)
        && (response.status == 404
            || (response.status == 400
                && pattern!(r"NotFound|NoSuch|NonExistent|DoesNotExist")
                    .is_match(&response.text())))
}

/// Whether the API said to try again.
fn is_transient(response: &Response) -> bool {
    matches!(response.status, 429 | 502..=504)
        || (response.status >= 400
            && pattern!(r"Throttl|(?i:rate) ?(?:Limit)?(?i:Exceeded)").is_match(&response.text()))
}
