//! Terragrunt units: what is guessed so that one renders, and the root module that it renders to.
//!
//! A unit is rendered twice, with different guesses. What differs between the two rests on them.

mod dependencies;
mod guesses;
mod module;
mod stack;

pub(crate) use self::dependencies::{
    Dependency, Feeds, OutputUse, PATHS, dependencies, output_uses,
};
pub(crate) use self::guesses::{Variation, may_branch_on_a_guess, outlines, rendering};
pub(crate) use self::module::{Renders, Source};
pub(crate) use self::stack::{Component, components, generation};
