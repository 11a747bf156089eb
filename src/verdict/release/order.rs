//! What a pull request touches, so that it is tried first.

use std::collections::BTreeSet;

use crate::failure::signature::Resource;
use crate::model::{Schemas, name_of};
use crate::verdict::leads::source::files_of;

/// Whether a page or an example's folder is named for the type, with or without its provider.
pub(crate) fn is_about(path: &str, type_name: &str) -> bool {
    let bare = type_name.split_once('_').map_or(type_name, |(_, it)| it);
    let stem = name_of(path).split('.').next().unwrap_or_default();
    stem == bare || stem == type_name
}

/// The resource types whose source or page is among the changed files.
pub(crate) fn touched_types(schemas: &Schemas, changed: &[String]) -> BTreeSet<String> {
    let is_touched = |type_name: &&String| {
        let resource = Resource {
            is_data: false,
            type_name: (*type_name).clone(),
            name: String::new(),
        };
        let is_its_page = |path: &String| !path.ends_with(".go") && is_about(path, type_name);
        !files_of(&resource, changed).is_empty() || changed.iter().any(is_its_page)
    };
    schemas
        .resources
        .keys()
        .filter(is_touched)
        .cloned()
        .collect()
}

/// From first to last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Urgency {
    AboutATouchedType,
    UsesATouchedType,
    Other,
}

pub(crate) fn urgency(path: &str, types: &[String], touched: &BTreeSet<String>) -> Urgency {
    let used = types.iter().filter(|it| touched.contains(*it));
    let urgency = |it: &String| match is_about(path, it) {
        true => Urgency::AboutATouchedType,
        false => Urgency::UsesATouchedType,
    };
    used.map(urgency).min().unwrap_or(Urgency::Other)
}
