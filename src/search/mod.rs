//! Which release to try next, and the conclusion.
