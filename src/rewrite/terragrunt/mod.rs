//! Terragrunt units: what is guessed so that one renders, and the root module that it renders to.
//!
//! A unit is rendered twice, with different guesses. What differs between the two rests on them.

mod guesses;
mod module;

pub(crate) use self::guesses::{Variation, may_branch_on_a_guess, rendering};
pub(crate) use self::module::{Renders, Source};
