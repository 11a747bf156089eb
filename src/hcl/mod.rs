//! Reading HCL: files, modules, requirements and the reference graph.

pub(crate) mod attributes;
pub(crate) mod backend;
pub(crate) mod dialect;
pub(crate) mod graph;
mod json;
pub(crate) mod modules;
mod node;
mod outline;
pub(crate) mod paths;
pub(crate) mod references;
pub(crate) mod requirements;
pub(crate) mod salvage;
pub(crate) mod scanner;
pub(crate) mod syntax;
pub(crate) mod terms;

pub(crate) use self::node::Node;
pub(crate) use self::outline::{Edit, Outline};
pub(crate) use self::requirements::{Requirements, requirements};
pub(crate) use self::syntax::parse;
