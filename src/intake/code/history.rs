//! Lays snippets out as files, and tells a further file from a later revision.

use std::collections::HashSet;
use std::rc::Rc;

use super::arguments::{with_added, with_arguments};
use super::blocks::Block;
use super::diff::Diff;
use super::revision::{Revision, folder, lift_root};
use super::workaround::is_aside;
use super::{Content, Snippet, blocks};
use crate::hcl::scanner::Nesting;
use crate::intake::section::Topic;
use crate::model::contained_path;
use crate::model::{is_test_file, name_of};
use crate::text::ascii_pattern;

const MOST_REVISIONS: usize = 8;
/// Each edit reads the whole configuration.
const MOST_EDITS: usize = 12;
const DEFAULT_FILE: &str = "main.tf";

#[derive(Debug, Default)]
pub(super) struct History {
    pub(super) revisions: Vec<Revision>,
    pub(super) repeated_block: Option<String>,
    duplicates_meant: bool,
    /// The variable files that the report's commands name.
    passed: Vec<String>,
    edits: usize,
}

impl History {
    pub(super) fn of(snippets: &[Snippet], duplicates_meant: bool, passed: Vec<String>) -> Self {
        let mut history = Self {
            duplicates_meant,
            passed,
            ..Self::default()
        };
        let shown = |snippet: &&Snippet| matches!(snippet.content, Content::Blocks(_));
        // What the reporter did about the failure is not how to get it, unless it is all they show.
        let first_shown = snippets
            .iter()
            .position(|snippet| shown(&snippet) && !is_aside(snippet, snippets));
        let failing = snippets
            .iter()
            .enumerate()
            .filter(|(_, snippet)| first_shown.is_none() || !is_aside(snippet, snippets));
        let (early, late): (Vec<_>, Vec<_>) = failing.partition(|(index, snippet)| {
            shown(snippet)
                || (first_shown.is_none_or(|first| *index > first)
                    && matches!(snippet.content, Content::Diff(_)))
        });
        for (_, snippet) in early.into_iter().chain(late) {
            history.add(snippet);
        }
        history.revisions.iter_mut().for_each(lift_root);
        history
    }

    fn add(&mut self, snippet: &Snippet) {
        let name = snippet.name.as_deref();
        match &snippet.content {
            Content::Blocks(blocks) => self.add_blocks(snippet, blocks),
            Content::Diff(diff) => self.add_diff(diff),
            Content::File(text) | Content::Loose(text)
                if let Some(path) = self
                    .passed
                    .iter()
                    .find(|it| name.is_some_and(|name| name_of(name) == name_of(it)))
                    .cloned() =>
            {
                self.put_file(&path, text)
            }
            Content::File(text) | Content::Loose(text)
                if name.is_some_and(|name| name.ends_with(".tfvars")) =>
            {
                self.add_values(text)
            }
            Content::File(text) => {
                if let Some(name) = name {
                    self.add_file(name, text);
                }
            }
            Content::Loose(text) => self.add_loose(snippet, text),
        }
    }

    fn add_blocks(&mut self, snippet: &Snippet, blocks: &[Block]) {
        let file = self.file_for(snippet);
        let mut keys = HashSet::new();
        let (mut start, mut versions, before) = (0, 1, self.revisions.len().max(1));
        for (index, block) in blocks.iter().enumerate() {
            if !keys.insert(&block.key) && !self.duplicates_meant && versions < MOST_REVISIONS {
                self.add_version(&file, &blocks[start..index], &snippet.label);
                (keys, start, versions) = (HashSet::from([&block.key]), index, versions + 1);
            }
        }
        self.add_version(&file, &blocks[start..], &snippet.label);
        if start > 0 && self.revisions.len() == before {
            self.repeated_block = Some(blocks[start].key.to_string());
        }
    }

    /// An unnamed snippet called "the module" belongs where a call looks for one.
    fn file_for(&self, snippet: &Snippet) -> String {
        let name = snippet
            .name
            .as_deref()
            .filter(|name| name.ends_with(".tf") || name.ends_with(".tofu"))
            .unwrap_or(DEFAULT_FILE);
        let called = self.revisions.last().filter(|_| {
            folder(name).is_empty()
                && ascii_pattern!(r"(?i)\b(?:sub|child )?module\b").is_match(&snippet.label)
                && !ascii_pattern!(r"(?i)\b(?:root|call|parent)").is_match(&snippet.label)
        });
        let empty_module = called.and_then(|revision| {
            let mut calls = revision
                .blocks()
                .filter(|block| block.key.starts_with("module."))
                .take(MOST_EDITS)
                .filter_map(local_source);
            calls.find(|source| !revision.code.contains_key(&format!("{source}/{name}")))
        });
        empty_module.map_or_else(|| name.to_owned(), |source| format!("{source}/{name}"))
    }

    fn add_version(&mut self, file: &str, blocks: &[Block], label: &str) {
        let Some(current) = self.revisions.last().filter(|_| !self.duplicates_meant) else {
            if self.revisions.is_empty() {
                self.revisions.push(Revision::default());
            }
            self.revisions
                .iter_mut()
                .for_each(|revision| revision.append(file, blocks.iter()));
            return;
        };
        let module = current.module_of(file);
        let known = |block: &Block| module.get(&*block.key).copied();
        let changes = blocks
            .iter()
            .any(|block| known(block).is_some_and(|old| !old.is_same(block) && !is_excerpt(block)));
        let adds = blocks.iter().any(|block| known(block).is_none());
        let renews = ascii_pattern!(r"(?i)^\W*(?:after|v[2-9]|updated|new|second|step [2-9])\W*(?:config\w*|version|code)?\W*$|\b(?:remov|delet|renam)(?:e|ed|ing)\b").is_match(label);
        let extends = ascii_pattern!(
            r"(?i)\b(?:then|now|next|afterwards|later)\b.*\badd(?:ed|ing)?\b|^\W*\d+\W+add\b"
        )
        .is_match(label);
        let has_resources = module.values().any(|block| block.address().is_some());
        if changes || (has_resources && (renews || (extends && adds))) {
            let mut next = current.clone();
            if !extends
                && (renews
                    || (adds
                        && blocks.iter().filter(|block| known(block).is_some()).count() * 2
                            >= module.len()))
            {
                next.keep_only(file, blocks);
            }
            next.lay(file, blocks);
            self.push(next);
        } else {
            let new: Vec<&Block> = blocks
                .iter()
                .filter(|block| known(block).is_none())
                .collect();
            // Variables and providers shown last were there from the start.
            let shared = new.iter().all(|block| {
                ascii_pattern!(r"^(?:variable|provider|terraform|locals)\b").is_match(&block.key)
            }) || !folder(file).is_empty();
            let first = if shared { 0 } else { self.revisions.len() - 1 };
            self.revisions[first..]
                .iter_mut()
                .for_each(|revision| revision.append(file, new.iter().copied()));
        }
    }

    fn push(&mut self, next: Revision) {
        self.revisions.truncate(MOST_REVISIONS - 1);
        self.revisions.push(next);
    }

    /// Tries the edit on the last revision. The reporter may instead have shown its result, so then tries `undo`.
    pub(super) fn edit(
        &mut self,
        edit: impl Fn(&str) -> Option<String>,
        undo: impl Fn(&str) -> Option<String>,
    ) -> bool {
        self.edits += 1;
        let Some(current) = self.revisions.last().filter(|_| self.edits <= MOST_EDITS) else {
            return false;
        };
        if let Some(next) = current.edited(edit) {
            self.push(next);
        } else if let Some(earlier) = current.edited(undo) {
            if self.revisions.len() == 1 {
                self.revisions.insert(0, earlier);
            }
        } else {
            return false;
        }
        true
    }

    fn add_diff(&mut self, diff: &Diff) {
        let reversed = diff.reversed();
        let [old_text, new_text] = diff.sides();
        // The context of a bare addition matches the result as well as the original.
        let done = |text: &str| diff.is_addition() && reversed.apply(text).is_some();
        if self.edit(
            |text| diff.apply(text).filter(|_| !done(text)),
            |text| reversed.apply(text),
        ) {
            return;
        }
        let [old, new] = [old_text, new_text].map(|text| blocks::blocks(&text));
        if !old.is_empty() {
            self.add_version(DEFAULT_FILE, &old, "");
        }
        if !new.is_empty() {
            let mut next = self.revisions.last().cloned().unwrap_or_default();
            let kept: HashSet<&str> = new.iter().map(|block| &*block.key).collect();
            let removed: HashSet<&str> = old
                .iter()
                .map(|block| &*block.key)
                .filter(|key| !kept.contains(key))
                .collect();
            next.code
                .values_mut()
                .for_each(|blocks| blocks.retain(|block| !removed.contains(&*block.key)));
            next.lay(DEFAULT_FILE, &new);
            self.push(next);
        }
    }

    /// Whatever the file was called, the engine reads this one unasked.
    fn add_values(&mut self, text: &str) {
        const FILE: &str = "terraform.tfvars";
        let Some(current) = self.revisions.last() else {
            return;
        };
        let known = current.other_files.get(FILE).map_or("", |known| known);
        let set: HashSet<&str> = assigned(known).collect();
        if !assigned(text).any(|name| set.contains(name)) {
            let text = format!("{known}{text}");
            self.put_file(FILE, &text);
        } else if known != text {
            let mut next = current.clone();
            next.other_files.insert(FILE.to_owned(), text.into());
            self.push(next);
        }
    }

    /// Keeps a file that the configuration names, at the path that it uses.
    pub(super) fn add_file(&mut self, name: &str, text: &str) {
        if name.ends_with(".tf.json") && self.revisions.is_empty() {
            self.revisions.push(Revision::default());
        }
        let base = name.rsplit('/').next().unwrap_or(name);
        let used = self.revisions.last().and_then(|revision| {
            let (file, block) = revision.code.iter().find_map(|(file, blocks)| {
                Some((file, blocks.iter().find(|block| block.text.contains(base))?))
            })?;
            let mut paths = ascii_pattern!(r#"(?:\(\s*"|\$\{path\.\w+\}/)([\w./-]+)""#)
                .captures_iter(&block.text);
            let path = paths
                .find(|path| path[1].ends_with(base))
                .and_then(|path| contained_path(&format!("./{}/{}", folder(file), &path[1])));
            Some(path.unwrap_or_else(|| name.to_owned()))
        });
        if let Some(path) = used.or_else(|| {
            (name.ends_with(".tf.json") || name.ends_with(".tfvars.json") || is_test_file(name))
                .then(|| name.to_owned())
        }) {
            self.put_file(&path, text);
        }
    }

    pub(super) fn put_file(&mut self, path: &str, text: &str) {
        let text: Rc<str> = text.into();
        for revision in &mut self.revisions {
            revision.other_files.insert(path.to_owned(), text.clone());
        }
    }

    fn add_loose(&mut self, snippet: &Snippet, text: &str) {
        self.edits += 1;
        let Some(code) = self
            .revisions
            .last()
            .filter(|_| self.edits <= MOST_EDITS)
            .map(Revision::text)
        else {
            return;
        };
        let named = ascii_pattern!(r#"(?:\bvar\.|\bvariable +"?)([\w-]+)"#).captures_iter(&code);
        let variables: HashSet<&str> = named
            .filter_map(|found| Some(found.get(1)?.as_str()))
            .collect();
        let printed = assigned(text)
            .take(MOST_EDITS)
            .any(|name| code.contains(&format!("output \"{name}\"")));
        if printed
            && (matches!(snippet.topic, Topic::Expected | Topic::Actual)
                || !assigned(text).all(|name| variables.contains(name)))
        {
            return;
        }
        if assigned(text).next().is_some()
            && assigned(text).all(|name| variables.contains(name))
            && !text.contains("var.")
        {
            self.add_values(text);
        } else if let Some(entry) =
            ascii_pattern!(r#"[\w-]+\s*=\s*\{[^{}]*\bsource\s*=\s*"([\w./-]+)"[^{}]*\}"#)
                .captures(text)
        {
            // The engine finds its own namespace's providers unaided; any other needs its source.
            if !entry[1].contains("hashicorp/") && !code.contains("required_providers") {
                let block = Block::new(
                    "terraform",
                    &format!(
                        "terraform {{\n  required_providers {{\n    {}\n  }}\n}}\n",
                        &entry[0]
                    ),
                );
                self.revisions
                    .iter_mut()
                    .for_each(|revision| revision.append("versions.tf", std::iter::once(&block)));
            }
        } else if ascii_pattern!(
            r"(?i)\b(?:add(?:ing)?\b|(?:I|we) (?:\w+ )?added|chang|updat|modif|edit|switch|bump)"
        )
        .is_match(&snippet.label)
            && self.revisions.len() == 1
        {
            self.edit(
                |code| {
                    with_arguments(code, text).or_else(|| with_added(code, text, &snippet.label))
                },
                |_| None,
            );
        }
    }
}

/// The names that a text assigns at its top level.
fn assigned(text: &str) -> impl Iterator<Item = &str> {
    let mut nesting = Nesting::default();
    text.lines().filter_map(move |line| {
        let top = nesting.is_closed();
        nesting.add(line);
        let name = ascii_pattern!(r"^\s*[\w-]+\s*[={]")
            .find(line)
            .filter(|_| top)?;
        Some(name.as_str().trim_matches(['=', ' ', '\t']))
    })
}

fn local_source(call: &Block) -> Option<String> {
    let source = ascii_pattern!(r#"\bsource\s*=\s*"(\./[\w./-]+)""#).captures(&call.text)?;
    contained_path(&source[1]).filter(|path| !path.is_empty())
}

/// A block quoted again with most of it left out says nothing new.
fn is_excerpt(block: &Block) -> bool {
    ascii_pattern!(r"\{\s*(?:\.\.\.\s*\}?)?\s*$").is_match(&block.text)
        && block.text.matches('=').count() == 0
}
