//! What is laid over a service's answers: replayed responses and stale reads.

mod replay;
#[cfg(test)]
mod tests;

pub(super) use self::replay::Replay;
