//! Each source, against a loopback site or a folder.

mod conda;
mod mirrors;
mod registry;
mod release_index;
