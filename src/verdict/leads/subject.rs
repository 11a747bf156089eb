//! The resource that a report means, where it does not write the type in full.

use itertools::Itertools;

use crate::failure::signature::Resource;
use crate::text::pattern;

/// Those of the documented types that `text` names at the greatest length: as `r/disk_pool`, "Disk Pool" or
/// `expandDiskPoolRule`. One word alone, such as "image", names a type only after `r/` or `d/`.
pub(super) fn meant_by(text: &str, provider: &str, paths: &[String]) -> Vec<Resource> {
    let words = pattern!(r"[A-Z]?[a-z\d]+|[A-Z]+")
        .find_iter(text)
        .map(|it| it.as_str().to_lowercase())
        .take(200)
        .collect_vec();
    let is_data = pattern!(r"(?i)\bd/|data[ _]?source").is_match(text);
    let is_named = |bare: &str| {
        let joined = bare.replace('_', "");
        let is_spelled = |length| words.windows(length).any(|it| it.concat() == joined);
        (bare.contains('_') && (1..=8).any(is_spelled))
            || (words.iter().tuple_windows())
                .any(|(mode, it)| ["r", "d"].contains(&mode.as_str()) && it == bare)
    };
    let documented = paths.iter().filter_map(|path| {
        let page = pattern!(r"docs/(r|d|resources|data-sources)/(\w+)\.").captures(path)?;
        let [folder, name] = page.extract().1;
        let bare = name.strip_prefix(&format!("{provider}_")).unwrap_or(name);
        (folder.starts_with('d') == is_data && is_named(bare)).then_some(bare)
    });
    let longest = documented.unique().max_set_by_key(|it| it.len());
    let resource = |bare| Resource {
        is_data,
        type_name: format!("{provider}_{bare}"),
        name: String::new(),
    };
    longest.into_iter().map(resource).collect()
}
