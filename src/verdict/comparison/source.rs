//! What the text of a change shows, with nothing run.

use std::collections::BTreeMap;

use itertools::{EitherOrBoth, Itertools};

use crate::hcl::graph::reference_to;
use crate::hcl::modules::modules;
use crate::hcl::scanner::without_layout;
use crate::model::Configuration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Edit {
    Added,
    Removed,
    Edited,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct EditedBlock {
    pub(crate) address: String,
    pub(crate) edit: Edit,
}

/// By address, each block or local value without its comments and layout.
fn blocks(configuration: Option<&Configuration>) -> BTreeMap<String, Vec<u8>> {
    let mut found: BTreeMap<String, Vec<u8>> = BTreeMap::new();
    for module in configuration.into_iter().flat_map(modules) {
        for (file, block) in module.nodes() {
            let heading = || [&block.name].into_iter().chain(&block.labels).join(".");
            let named = match block.name.as_str() {
                "locals" => block
                    .children
                    .iter()
                    .map(|it| (format!("local.{}", it.name), it))
                    .collect(),
                _ => vec![(reference_to(block).unwrap_or_else(heading), block)],
            };
            for (name, node) in named {
                found
                    .entry(format!("{}{name}", module.prefix))
                    .or_default()
                    .extend(without_layout(file.slice(&node.span)));
            }
        }
    }
    found
}

pub(crate) fn edited_blocks(
    before: Option<&Configuration>,
    now: Option<&Configuration>,
) -> Vec<EditedBlock> {
    let pairs = blocks(before)
        .into_iter()
        .merge_join_by(blocks(now), |old, new| old.0.cmp(&new.0));
    let edited = pairs.filter_map(|pair| match pair {
        EitherOrBoth::Left((address, _)) => Some((address, Edit::Removed)),
        EitherOrBoth::Right((address, _)) => Some((address, Edit::Added)),
        EitherOrBoth::Both((address, old), (_, new)) => {
            (old != new).then_some((address, Edit::Edited))
        }
    });
    edited
        .map(|(address, edit)| EditedBlock { address, edit })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Files;

    #[test]
    fn blocks_are_compared_without_their_layout() {
        let root = |text| Configuration {
            files: Files::of(&[("main.tf", text)]),
            ..Configuration::default()
        };
        let before = root(
            "resource \"a_b\" \"same\" { x = 1 }\nresource \"a_b\" \"gone\" {}\nlocals { a = 1 }\n",
        );
        let now = root(
            "resource \"a_b\" \"same\" {\n  x   = 1 # note\n}\nprovider \"a\" {}\nlocals { a = 2 }\n",
        );
        let edits = edited_blocks(Some(&before), Some(&now))
            .into_iter()
            .map(|it| format!("{} {:?}", it.address, it.edit));
        assert_eq!(
            edits.collect_vec(),
            ["a_b.gone Removed", "local.a Edited", "provider.a Added"]
        );
    }
}
