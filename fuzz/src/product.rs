// The product's pure folders, compiled from its own files. The library exports none of them, and
// instrumenting all that it depends on would take far longer than the fuzzing.

#[path = "../../src/failure/mod.rs"]
mod failure;
#[path = "../../src/hcl/mod.rs"]
mod hcl;
#[path = "../../src/intake/mod.rs"]
mod intake;
#[path = "../../src/model/mod.rs"]
mod model;
#[path = "../../src/rewrite/mod.rs"]
mod rewrite;
#[path = "../../src/text/mod.rs"]
mod text;
