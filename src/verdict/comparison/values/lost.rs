//! What tells a reviewer which object a deletion loses.

use itertools::Itertools;

use super::origin::UNKNOWN;
use super::{Values, print};
use crate::model::{AFTER_APPLY, Change, SENSITIVE};
use crate::text::pattern;

const MOST_ARGUMENTS: usize = 5;
const LONGEST_ARGUMENT: usize = 100;

/// Of the arguments that the base's block sets. Nothing, unless the change destroys the object.
pub(in crate::verdict::comparison) fn lost(base: Option<&Values>, change: &Change) -> Vec<String> {
    let address = change.moved_from.as_ref().unwrap_or(&change.address);
    let base = base.filter(|_| change.action.destroys());
    let Some((base, symbol)) = base.and_then(|it| Some((it, it.side.graph.find(address)?))) else {
        return Vec::new();
    };
    let parts = base.side.provenance().parts(&symbol);
    let mut lines = Vec::new();
    for name in parts.iter().map(|(.., it)| it.setting()).unique() {
        if let Some(value) = base.shown(&symbol, name, &change.objects[0][name], true) {
            print(&format!("{name} = "), &value, 0, &mut lines);
        }
    }
    most_telling(lines)
}

/// From the lines of an object: its name, then what guards its data, then its size and kind.
pub(crate) fn most_telling(lines: impl IntoIterator<Item = String>) -> Vec<String> {
    let ranks = [
        pattern!(r"^(?:name|identifier|bucket|\w+_(?:name|identifier)) "),
        pattern!(
            r"^\w*(?:protection|final_snapshot|force_destroy|retention|recovery_window|deletion_window)\w* "
        ),
        pattern!(r"^\w*(?:size|storage|engine|version|class|tier|type)\w* "),
    ];
    let is_plain = |line: &String| {
        pattern!(r#"^\w+ = ["\w-]"#).is_match(line)
            && line.len() <= LONGEST_ARGUMENT
            && ![SENSITIVE, AFTER_APPLY, UNKNOWN]
                .iter()
                .any(|it| line.contains(it))
    };
    let rank = |line: &String| ranks.iter().take_while(|it| !it.is_match(line)).count();
    let plain = lines.into_iter().filter(is_plain);
    plain.sorted_by_key(rank).take(MOST_ARGUMENTS).collect()
}
