//! A real state without its secrets, and what a plan on it may claim.

pub(crate) mod attach;
pub(crate) mod masking;
pub(crate) mod settle;
mod stand_ins;
#[cfg(test)]
mod tests;
pub(crate) mod variables;
pub(crate) mod vocabulary;
