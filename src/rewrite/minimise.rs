//! Removes blocks and arguments for as long as a failure remains.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;

use crate::hcl::modules::Module;
use crate::hcl::references::declared_by;
use crate::hcl::{Node, Outline, parse};
use crate::model::Configuration;
use crate::text::pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Grain {
    /// Top-level blocks and locals.
    Blocks,
    /// Arguments and nested blocks as well.
    Arguments,
}

/// The way to a block or an argument: each step's heading, and which of those it is.
type Part = Vec<(String, usize)>;

/// Takes each part out of all the revisions at once. `culprits` are addresses such as `aws_vpc.a`;
/// they are tried alone first. `still_fails` answers `None` to stop with what has been reached.
pub(crate) async fn minimise(
    revisions: &[Configuration],
    culprits: &[String],
    grain: Grain,
    mut still_fails: impl AsyncFnMut(Vec<Configuration>) -> Result<Option<bool>>,
) -> Result<Vec<Configuration>> {
    let mut gone: BTreeSet<Part> = BTreeSet::new();
    let mut needed: BTreeSet<Part> = BTreeSet::new();
    let parts = revisions
        .iter()
        .flat_map(|revision| parts(revision, grain))
        .unique()
        .collect_vec();
    let bystanders = bystanders(revisions, culprits);
    if !bystanders.is_empty()
        && still_fails(without(revisions, &gone, &bystanders)).await? == Some(true)
    {
        gone.extend(bystanders);
    }
    let mut batches: Vec<Vec<Part>> = Vec::new();
    // Outer parts first. A block becomes free once what referred to it has gone.
    let next_batch = |gone: &BTreeSet<Part>, needed: &BTreeSet<Part>| {
        let open = parts.iter().filter(|part| {
            !needed.contains(*part)
                && !(1..=part.len()).any(|length| gone.contains(&part[..length]))
                && is_whole(&without(revisions, gone, std::slice::from_ref(part)))
        });
        Some(open.cloned().min_set_by_key(Vec::len)).filter(|outermost| !outermost.is_empty())
    };
    while let Some(batch) = batches.pop().or_else(|| next_batch(&gone, &needed)) {
        let smaller = without(revisions, &gone, &batch);
        let is_empty = smaller
            .iter()
            .any(|revision| root(revision).nodes().next().is_none());
        let fails = if is_empty {
            Some(false)
        } else {
            still_fails(smaller).await?
        };
        match fails {
            None => break,
            Some(true) => gone.extend(batch),
            Some(false) if batch.len() == 1 => needed.extend(batch),
            Some(false) => {
                batches.extend(batch.chunks(batch.len().div_ceil(2)).map(<[Part]>::to_vec))
            }
        }
    }
    Ok(without(revisions, &gone, &[]))
}

fn root(revision: &Configuration) -> Module {
    Module::read(&revision.files, &revision.root)
}

fn editable(file: &Outline) -> bool {
    !file.is_json() && parse(&file.text).is_some()
}

/// Every node of a file with its part, down to but not into arguments.
fn walk(file: &Outline) -> Vec<(Part, &Node)> {
    let mut found = Vec::new();
    let mut levels: Vec<(Part, &[Node])> = vec![(Vec::new(), &file.nodes)];
    while let Some((parent, nodes)) = levels.pop() {
        let mut seen: BTreeMap<String, usize> = BTreeMap::new();
        for node in nodes {
            let heading = [&node.name].into_iter().chain(&node.labels).join(" ");
            let number = seen.entry(heading.clone()).or_default();
            *number += 1;
            let mut part = parent.clone();
            part.push(match node.name.as_str() {
                // A local is known by its name, whichever block holds it.
                "locals" if parent.is_empty() => {
                    found.extend(
                        node.children
                            .iter()
                            .map(|local| (vec![(format!("local {}", local.name), 1)], local)),
                    );
                    continue;
                }
                _ => (heading, *number),
            });
            // What chooses and configures providers stays whole, or goes whole.
            if node.value.is_none()
                && ["resource", "data", "module"]
                    .iter()
                    .any(|kind| part[0].0.starts_with(kind))
            {
                levels.push((part.clone(), &node.children));
            }
            found.push((part, node));
        }
    }
    found
}

fn parts(revision: &Configuration, grain: Grain) -> Vec<Part> {
    let module = root(revision);
    let found = module
        .files
        .iter()
        .filter(|file| editable(file))
        .flat_map(walk);
    found
        .filter(|(part, node)| {
            (grain == Grain::Arguments || part.len() == 1) && node.name != "terraform"
        })
        .map(|(part, _)| part)
        .collect()
}

/// The top-level parts that the culprits do not need.
fn bystanders(revisions: &[Configuration], culprits: &[String]) -> Vec<Part> {
    let modules = revisions.iter().map(root).collect_vec();
    let mut blocks: Vec<(Part, Vec<String>, Vec<String>)> = Vec::new();
    for file in modules
        .iter()
        .flat_map(|module| module.files.iter())
        .filter(|file| editable(file))
    {
        for (part, node) in walk(file).into_iter().filter(|(part, _)| part.len() == 1) {
            let names = match node.value {
                Some(_) => vec![format!("local.{}", node.name)],
                None if node.name == "output" => vec![format!("output.{}", node.label(0))],
                None => declared_by(node),
            };
            let inside = file.references_in(&node.span).iter();
            blocks.push((
                part,
                names,
                inside.map(|reference| reference.target.clone()).collect(),
            ));
        }
    }
    if !blocks
        .iter()
        .any(|(_, names, _)| names.iter().any(|name| culprits.contains(name)))
    {
        return Vec::new();
    }
    let mut wanted = culprits.to_vec();
    while let Some(index) = (blocks.iter()).position(|(_, names, _)| {
        names.is_empty() || names.iter().any(|name| wanted.contains(name))
    }) {
        wanted.extend(blocks.swap_remove(index).2);
    }
    blocks.into_iter().map(|(part, ..)| part).unique().collect()
}

fn without(
    revisions: &[Configuration],
    gone: &BTreeSet<Part>,
    more: &[Part],
) -> Vec<Configuration> {
    let smaller = |revision: &Configuration| {
        let mut smaller = revision.clone();
        for file in root(revision).files.iter().filter(|file| editable(file)) {
            let unwanted = walk(file)
                .into_iter()
                .filter(|(part, _)| gone.contains(part) || more.contains(part));
            let cuts = unwanted
                .map(|(_, node)| (node.span.clone(), "\0".to_owned()))
                .collect_vec();
            if cuts.is_empty() {
                continue;
            }
            match tidy(&String::from_utf8_lossy(&file.edited(cuts)).replace("\r\n", "\n")) {
                text if text.trim().is_empty() => smaller.files.remove(&file.path),
                text => smaller.files.replace(&file.path, aligned(&text)),
            }
        }
        smaller
    };
    revisions.iter().map(smaller).collect()
}

/// Closes the holes, each marked by a NUL, together with the comments that stood above them.
fn tidy(text: &str) -> String {
    let closed =
        pattern!(r"(?m)^(?:[ \t]*(?:#|//).*\n)*[ \t]*\x00[ \t]*(?:(?:#|//).*)?(?:\n+|\z)|\x00")
            .replace_all(text, "");
    let closed = pattern!(r"(?m)^(?:(?:#|//).*\n)*locals\s*\{\s*\}\n*").replace_all(&closed, "");
    let closed = pattern!(r"\n\n+([ \t]*\}\n)").replace_all(&closed, "\n$1");
    format!("{}\n", closed.trim())
}

/// Lines up the equals signs of neighbouring arguments again, as `fmt` would.
fn aligned(text: &str) -> Vec<u8> {
    let file = Outline::new("", text.as_bytes());
    let mut edits = Vec::new();
    let mut blocks: Vec<&Node> = file.nodes.iter().collect();
    while let Some(block) = blocks.pop() {
        blocks.extend(block.children.iter().filter(|child| child.value.is_none()));
        let are_neighbours = |one: &Node, next: &Node| {
            let between = file.slice(&(one.span.start..next.span.end));
            one.value.is_some() && next.value.is_some() && between.matches('\n').count() == 1
        };
        for group in block.children.chunk_by(are_neighbours) {
            let width = group.iter().map(|node| node.name.len()).max().unwrap_or(0);
            edits.extend(group.iter().filter_map(|node| {
                let heading = node.span.start..node.value.as_ref()?.start;
                Some((heading, format!("{:width$} = ", node.name)))
            }));
        }
    }
    file.edited(edits)
}

/// Whether everything that is referred to is still declared. That needs no run to tell.
fn is_whole(revisions: &[Configuration]) -> bool {
    revisions.iter().map(root).all(|module| {
        let declared: BTreeSet<String> = module
            .nodes()
            .flat_map(|(_, node)| declared_by(node))
            .collect();
        let mut found = module.files.iter().flat_map(Outline::uses);
        found.all(|reference| declared.contains(&reference.target))
    })
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;
    use crate::model::Files;

    /// The text of each minimised revision, and the number of runs.
    fn minimised(
        revisions: &[&str],
        culprit: &str,
        fails: impl Fn(&str) -> bool,
    ) -> (Vec<String>, usize) {
        let revisions = revisions.iter().map(|text| Configuration {
            files: Files::of(&[("main.tf", text)]),
            ..Configuration::default()
        });
        let text = |revision: &Configuration| revision.files.text("main.tf").unwrap_or_default();
        let mut runs = 0;
        let smallest = minimise(
            &revisions.collect_vec(),
            &[culprit.to_owned()],
            Grain::Arguments,
            async |smaller| {
                runs += 1;
                Ok(Some(fails(&smaller.iter().map(text).join("\n"))))
            },
        )
        .now_or_never();
        (smallest.unwrap().unwrap().iter().map(text).collect(), runs)
    }

    #[test]
    fn bystanders_go_in_one_run_and_freed_blocks_follow_their_users() {
        let others = (0..30)
            .map(|index| format!("resource \"kv_pair\" \"b{index}\" {{}}\n"))
            .join("");
        let culprit = "# why\nlocals {\n  note = 1\n}\n\nresource \"kv_pair\" \"a\" {\n  size = 9\n\n  # why\n  note = local.note\n  rule {\n    x = 1\n  }\n}\n";
        let (texts, runs) = minimised(&[&(others + culprit)], "kv_pair.a", |text| {
            text.contains("size = 9")
        });
        assert_eq!(texts, ["resource \"kv_pair\" \"a\" {\n  size = 9\n}\n"]);
        assert!(runs <= 8, "{runs} runs");
    }

    #[test]
    fn a_block_that_matters_without_being_referred_to_stays() {
        let text = "resource \"kv_pair\" \"a\" {}\nresource \"kv_pair\" \"b\" {}\nresource \"kv_pair\" \"c\" {}\n";
        let (texts, _) = minimised(&[text], "kv_pair.a", |text| {
            text.contains("\"a\"") && text.contains("\"c\"")
        });
        assert_eq!(
            texts,
            ["resource \"kv_pair\" \"a\" {}\nresource \"kv_pair\" \"c\" {}\n"]
        );
    }

    #[test]
    fn an_argument_goes_from_every_revision_or_from_none() {
        let revision =
            |size: u8| format!("resource \"kv_pair\" \"a\" {{\n  size = {size}\n  note = 1\n}}\n");
        let (texts, _) = minimised(&[&revision(1), &revision(2)], "kv_pair.a", |text| {
            text.contains("size = 2")
        });
        assert_eq!(
            texts,
            [revision(1), revision(2)].map(|text| text.replace("  note = 1\n", ""))
        );
    }
}
