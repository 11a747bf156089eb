//! What a provider's new release does to a corpus of examples.

pub(crate) mod batch;
pub(crate) mod example;
pub(crate) mod order;
pub(crate) mod regression;
