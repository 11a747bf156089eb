//! The wording of what crosses from one root to another.

use itertools::Itertools;
use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;

use crate::report::document::{Block, Line, code, joined, say, text};
use crate::report::{Check, Finding, Link, RootCheck, totals};

/// A larger diagram cannot be read.
const MOST_DRAWN: usize = 30;
const MOST_NAMED: usize = 3;

/// A reader, its block, and the root that this reads: the last and the first by their place in the report.
type Edge<'a> = (usize, &'a Link, usize);

fn label(root: &RootCheck) -> String {
    let environment = root.environment.as_ref().map(|it| format!(" ({it})"));
    root.path.clone() + &environment.unwrap_or_default()
}

fn some_of<'a>(names: impl IntoIterator<Item = &'a String>) -> Line {
    let names = names.into_iter().unique().collect_vec();
    let more = names.len().checked_sub(MOST_NAMED).filter(|it| *it > 0);
    say![
        joined(names.iter().take(MOST_NAMED).map(code), ", "),
        more.map(|it| say![" and ", it, " more"])
    ]
}

fn effect(root: &RootCheck) -> String {
    match totals(root.changes.iter()).join(", ") {
        _ if root.diagnostics.iter().any(Finding::is_new_error) => "fails".to_owned(),
        none if none.is_empty()
            && !(root.doubts.is_empty() && root.possible_changes.is_empty()) =>
        {
            "may change".to_owned()
        }
        none if none.is_empty() => "no resource changes".to_owned(),
        totals => totals,
    }
}

impl Check {
    fn edges(&self) -> Vec<Edge<'_>> {
        let links = self
            .roots
            .iter()
            .enumerate()
            .flat_map(|(reader, root)| root.reads.iter().map(move |it| (reader, it)));
        let placed = links.filter_map(|(reader, link)| {
            let is_meant =
                |it: &RootCheck| it.path == link.root && it.environment == link.environment;
            Some((reader, link, self.roots.iter().position(is_meant)?))
        });
        placed.collect()
    }

    /// The chain from each edit to its effect, and the order in which to apply.
    pub(super) fn across_roots(&self) -> Vec<Block> {
        let mut edges = self.edges();
        let pairs = edges
            .iter()
            .map(|(reader, _, producer)| (*reader, *producer));
        let graph = DiGraphMap::<usize, ()>::from_edges(pairs);
        let groups = tarjan_scc(&graph);
        let has_an_order = groups.len() == graph.node_count();
        let order = groups.concat();
        if order.len() < 2 {
            return Vec::new();
        }
        edges.sort_by_key(|(reader, ..)| order.iter().position(|it| it == reader));
        let crossings = edges
            .iter()
            .filter(|(_, it, _)| !it.changed_outputs.is_empty());
        let crossings = crossings.map(|it| self.crossing(it)).collect_vec();
        let names = order.iter().map(|it| code(label(&self.roots[*it])));
        let blocks = [
            Some(Block::heading("Across roots")),
            (!crossings.is_empty()).then_some(Block::List(crossings)),
            has_an_order
                .then(|| Block::Paragraph(say!["Apply in this order: ", joined(names, ", "), "."])),
            (3..=MOST_DRAWN)
                .contains(&order.len())
                .then(|| self.diagram(&order, &edges)),
        ];
        blocks.into_iter().flatten().collect()
    }

    fn crossing(&self, &(reader, link, producer): &Edge) -> Line {
        let (reader, producer) = (&self.roots[reader], &self.roots[producer]);
        let outputs = producer
            .output_changes
            .iter()
            .filter(|it| link.changed_outputs.contains(&it.name));
        let edits = outputs
            .flat_map(|it| &it.edits)
            .filter(|it| !it.starts_with("output."))
            .collect_vec();
        let is_one = link.changed_outputs.len() == 1;
        say![
            code(label(producer)),
            if is_one {
                " changes the output "
            } else {
                " changes the outputs "
            },
            some_of(&link.changed_outputs),
            (!edits.is_empty()).then(|| say![", through ", some_of(edits)]),
            ". ",
            code(label(reader)),
            if is_one {
                " reads it in "
            } else {
                " reads them in "
            },
            code(&link.address),
            ": ",
            text(effect(reader)),
            "."
        ]
    }

    fn diagram(&self, order: &[usize], edges: &[Edge]) -> Block {
        let nodes = order
            .iter()
            .map(|it| (*it, [label(&self.roots[*it]), effect(&self.roots[*it])]));
        let arrows = edges.iter().map(|(reader, link, producer)| {
            (
                *producer,
                link.changed_outputs.iter().take(MOST_NAMED).join(", "),
                *reader,
            )
        });
        Block::diagram(nodes, arrows.unique())
    }

    /// For each pair of roots, the blocks that keep the objects which go from one to the other.
    pub(super) fn transfers(&self) -> Vec<Block> {
        let mut blocks = Vec::new();
        for root in &self.roots {
            for (to, all) in &root
                .transfers
                .iter()
                .sorted_by_key(|it| &it.to_root)
                .chunk_by(|it| &it.to_root)
            {
                let all = all.collect_vec();
                let removed = all
                    .iter()
                    .filter_map(|it| it.removed_block.as_ref())
                    .unique()
                    .join("\n");
                let is_one = all.len() == 1;
                blocks.push(Block::Paragraph(say![
                    some_of(all.iter().map(|it| &it.address)),
                    " in ",
                    code(label(root)),
                    " and ",
                    some_of(all.iter().map(|it| &it.to_address)),
                    " in ",
                    code(to),
                    if is_one {
                        " are one object, which is"
                    } else {
                        " are the same objects, which are"
                    },
                    " destroyed and made again. To prevent that, add this to ",
                    code(to),
                    ", with the id that ",
                    code("state show"),
                    " gives:"
                ]));
                blocks.push(Block::code(
                    "hcl",
                    &all.iter().map(|it| &it.import_block).join("\n"),
                ));
                if !removed.is_empty() {
                    blocks.push(Block::Paragraph(say![
                        "And this to ",
                        code(label(root)),
                        ":"
                    ]));
                    blocks.push(Block::code("hcl", &removed));
                }
                if all.iter().any(|it| it.removed_block.is_none()) {
                    blocks.push(Block::Paragraph(say![
                        "Where no ",
                        code("removed"),
                        " block can name an object, forget it in ",
                        code(label(root)),
                        " with ",
                        code("state rm"),
                        "."
                    ]));
                }
            }
        }
        blocks
    }
}
