//! The blocks that a provider's own pages show, for what a fragment needs and does not declare.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::hcl::references::Site;
use crate::hcl::{Node, Outline};

/// They tie a block to the rest of its example.
const META_ARGUMENTS: [&str; 5] = ["count", "for_each", "provider", "depends_on", "lifecycle"];

/// By resource type, a file that holds one block.
#[derive(Clone, Debug, Default)]
pub(crate) struct Documented(BTreeMap<String, Outline>);

/// The repair, in words.
pub(super) fn from_an_example(type_name: &str) -> String {
    format!("Took the arguments of the {type_name} that was built from the provider's example")
}

impl Documented {
    /// Keeps the shortest block of that type among the examples, and returns what it refers to.
    pub(crate) fn add(&mut self, type_name: &str, examples: &[String]) -> Vec<String> {
        let files = examples
            .iter()
            .map(|it| Outline::new("example.tf", it.as_bytes()));
        let files = files.filter(Outline::parses).collect_vec();
        let blocks = files.iter().flat_map(|file| {
            let is_its =
                |it: &&Node| it.name == "resource" && it.label(0) == type_name && !it.is_repeated();
            file.nodes
                .iter()
                .filter(is_its)
                .map(|it| file.slice(&it.span))
        });
        let Some(block) = blocks.min_by_key(|it| it.len()) else {
            return Vec::new();
        };
        let file = Outline::new("example.tf", format!("{block}\n").as_bytes());
        let needed = file
            .uses()
            .filter_map(|it| Some(it.target.split_once('.')?.0.to_owned()));
        let needed = needed.collect();
        self.0.insert(type_name.to_owned(), file);
        needed
    }

    /// The lines of its block, but for the arguments and blocks that `written` has.
    pub(super) fn body(&self, type_name: &str, written: &str) -> Option<String> {
        let (file, written) = (
            self.0.get(type_name)?,
            Outline::new("body.tf", written.as_bytes()),
        );
        let is_wanted = |it: &&Node| {
            !META_ARGUMENTS.contains(&it.name.as_str())
                && written.nodes.iter().all(|own| own.name != it.name)
        };
        let parts = file.nodes.first()?.children.iter().filter(is_wanted);
        Some(
            parts
                .map(|it| format!("  {}\n", file.slice(&it.span)))
                .collect(),
        )
    }

    /// An argument's expression, if it refers to nothing.
    pub(super) fn value(&self, site: &Site) -> Option<&str> {
        let file = self
            .0
            .get(site.labels.first()?)
            .filter(|_| site.kind == "resource")?;
        let node = (site.path.iter()).try_fold(file.nodes.first()?, |node, name| node.get(name))?;
        let value = node.value.as_ref()?;
        file.references_in(value)
            .is_empty()
            .then(|| file.slice(value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortest_block_gives_what_is_not_written() {
        let examples = [
            "resource \"a_b\" \"many\" {\n  count = 2\n}\n",
            "resource \"a_b\" \"c\" {\n  provider = a-beta\n  name = \"c\"\n  net = a_net.d.id\n  disk {\n    size = 10\n  }\n}\n",
        ];
        let mut documented = Documented::default();
        assert_eq!(
            documented.add("a_b", &examples.map(str::to_owned)),
            ["a_net"]
        );
        assert_eq!(
            documented.body("a_b", "  name = \"own\"\n").unwrap(),
            "  net = a_net.d.id\n  disk {\n    size = 10\n  }\n"
        );
        let value = |path: &str| {
            documented.value(&Site {
                kind: "resource".to_owned(),
                labels: vec!["a_b".to_owned()],
                path: path.split('.').map(str::to_owned).collect(),
            })
        };
        assert_eq!(
            ["disk.size", "net", "disk"].map(value),
            [Some("10"), None, None]
        );
    }
}
