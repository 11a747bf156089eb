//! Lays snippets out as files, and tells a further file from a later revision.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use super::diff::Diff;
use super::outline::{self, Block};
use super::snippets::{Content, Snippet};
use crate::config::{Files, contained_path};
use crate::intake::prose::{Verdict, verdict};
use crate::intake::section::Topic;
use crate::pattern::ascii_pattern;

const MOST_REVISIONS: usize = 8;
/// Each edit reads the whole configuration.
const MOST_EDITS: usize = 12;
const DEFAULT_FILE: &str = "main.tf";

#[derive(Clone, Debug, Default)]
pub(super) struct Revision {
    code: BTreeMap<String, Vec<Block>>,
    other_files: BTreeMap<String, Rc<str>>,
}

impl Revision {
    pub(super) fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.code.values().flatten()
    }

    pub(super) fn text(&self) -> String {
        self.blocks().map(|block| &*block.text).collect()
    }

    pub(super) fn files(&self) -> Files {
        let code = self
            .code
            .iter()
            .filter(|(_, blocks)| !blocks.is_empty())
            .map(|(name, blocks)| (name, text_of(blocks)));
        let mut files = Files::default();
        for (name, text) in self
            .other_files
            .iter()
            .map(|(name, text)| (name, text.to_string()))
            .chain(code)
        {
            // A name that would leave the folder loses its file.
            files.insert(name, text).ok();
        }
        files
    }

    /// The revision with the first file that `edit` can change, changed.
    pub(super) fn edited(&self, edit: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let mut edited = self.clone();
        if let Some((name, text)) = self
            .code
            .iter()
            .find_map(|(name, blocks)| Some((name, edit(&text_of(blocks))?)))
        {
            edited.code.insert(name.clone(), outline::blocks(&text));
        } else {
            let (name, text) = self
                .other_files
                .iter()
                .find_map(|(name, text)| Some((name, edit(text)?)))?;
            edited.other_files.insert(name.clone(), text.into());
        }
        Some(edited)
    }

    fn module_of(&self, file: &str) -> HashMap<&str, &Block> {
        let beside = self
            .code
            .iter()
            .filter(|(name, _)| folder(name) == folder(file));
        beside
            .flat_map(|(_, blocks)| blocks)
            .map(|block| (&*block.key, block))
            .collect()
    }

    /// Puts each block where its namesake was, or else at the end of the file.
    fn lay(&mut self, file: &str, blocks: &[Block]) {
        let mut unplaced: HashMap<&str, &Block> =
            blocks.iter().map(|block| (&*block.key, block)).collect();
        for (_, known) in self
            .code
            .iter_mut()
            .filter(|(name, _)| folder(name) == folder(file))
        {
            for block in known {
                if let Some(new) = unplaced
                    .remove(&*block.key)
                    .filter(|new| !new.is_same(block))
                {
                    *block = new.clone();
                }
            }
        }
        self.append(
            file,
            blocks
                .iter()
                .filter(|block| unplaced.contains_key(&*block.key)),
        );
    }

    fn append<'b>(&mut self, file: &str, blocks: impl Iterator<Item = &'b Block>) {
        self.code
            .entry(file.to_owned())
            .or_default()
            .extend(blocks.cloned());
    }

    /// For a snippet that is the whole new file: drops the resources that it neither has nor needs.
    fn keep_only(&mut self, file: &str, blocks: &[Block]) {
        let Some(known) = self.code.get_mut(file) else {
            return;
        };
        let shown: HashSet<&str> = blocks.iter().map(|block| &*block.key).collect();
        let by_address: HashMap<&str, &Block> = known
            .iter()
            .filter(|block| !shown.contains(&*block.key))
            .filter_map(|block| Some((block.address()?, block)))
            .collect();
        let mut needed: HashSet<Rc<str>> = blocks.iter().map(|block| block.key.clone()).collect();
        let mut pending: Vec<&Block> = blocks
            .iter()
            .filter(|block| !block.key.starts_with("moved") && !block.key.starts_with("removed"))
            .collect();
        while let Some(block) = pending.pop() {
            let references = ascii_pattern!(r"\b(?:data\.)?[\w-]+\.[\w-]+").find_iter(&block.text);
            pending.extend(
                references
                    .filter_map(|found| by_address.get(found.as_str()))
                    .filter(|used| needed.insert(used.key.clone())),
            );
        }
        known.retain(|block| {
            needed.contains(&block.key)
                || (block.address().is_none() && !block.key.starts_with("output."))
        });
    }
}

fn text_of(blocks: &[Block]) -> String {
    blocks.iter().map(|block| &*block.text).collect()
}

fn folder(file: &str) -> &str {
    file.rsplit_once('/').map_or("", |(folder, _)| folder)
}

#[derive(Debug, Default)]
pub(super) struct History {
    pub(super) revisions: Vec<Revision>,
    duplicates_meant: bool,
    edits: usize,
}

impl History {
    pub(super) fn of(snippets: &[Snippet], duplicates_meant: bool) -> Self {
        let mut history = Self {
            duplicates_meant,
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
        let (mut start, mut versions) = (0, 1);
        for (index, block) in blocks.iter().enumerate() {
            if !keys.insert(&block.key) && !self.duplicates_meant && versions < MOST_REVISIONS {
                self.add_version(&file, &blocks[start..index], &snippet.label);
                (keys, start, versions) = (HashSet::from([&block.key]), index, versions + 1);
            }
        }
        self.add_version(&file, &blocks[start..], &snippet.label);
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

    pub(super) fn push(&mut self, next: Revision) {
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
        let [old, new] = [old_text, new_text].map(|text| outline::blocks(&text));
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
            (name.ends_with(".tf.json") || name.ends_with(".tfvars.json")).then(|| name.to_owned())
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
        let result =
            matches!(snippet.topic, Topic::Expected | Topic::Actual) && code.contains("output ");
        if assigned(text).next().is_some()
            && assigned(text).all(|name| variables.contains(name))
            && !result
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
        } else if ascii_pattern!(r"(?i)\b(?:chang|updat|modif|edit|switch|bump)")
            .is_match(&snippet.label)
            && self.revisions.len() == 1
        {
            self.edit(
                |code| super::described::with_arguments(code, text),
                |_| None,
            );
        }
    }
}

/// The names that a text assigns at its top level.
fn assigned(text: &str) -> impl Iterator<Item = &str> {
    let mut nesting = outline::Nesting::default();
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

/// A way round the failure, or a variant that works and is shown for comparison.
fn is_aside(snippet: &Snippet, all: &[Snippet]) -> bool {
    let remedy = ascii_pattern!(
        r"(?i)work(?:ed|ing)?.?around|\b(?:to fix|fixed (?:it|this|by)|the fix|(?:re)?solved? (?:it|this|by)|instead I had to|generated config)"
    );
    // "Apply this. It works." is followed by the edit that does not.
    let is_step = |other: &Snippet| {
        matches!(other.content, Content::Diff(_)) || ascii_pattern!(r"(?i)^\W*\d+[.)]|\b(?:then|after\w*|chang\w+|updat\w+|modif\w+|add(?:ed|ing)?|remov\w+|first|second|again)\b").is_match(&other.label)
    };
    let works = verdict(&snippet.label) == Some(Verdict::Works)
        && ascii_pattern!(r"(?i)\bwork(?:s|ed|ing)\b|\bfine\b").is_match(&snippet.label)
        && !ascii_pattern!(r"\d\.\d|(?i)\b(?:but|until|used to|before|previous)")
            .is_match(&snippet.label);
    let mut later = all
        .iter()
        .skip_while(|other| !std::ptr::eq(*other, snippet))
        .skip(1);
    snippet.topic == Topic::Workaround
        || remedy.is_match(&snippet.label)
        || (works && !later.any(is_step) && has_rival(snippet, all))
}

/// Whether another snippet has a resource of the same type, so that this one is not needed beside it.
fn has_rival(snippet: &Snippet, all: &[Snippet]) -> bool {
    let types = |snippet| -> HashSet<&str> {
        match snippet {
            &Snippet {
                content: Content::Blocks(ref blocks),
                ..
            } => blocks
                .iter()
                .take(MOST_EDITS)
                .map(|block| block.resource_type().unwrap_or(&block.key))
                .collect(),
            _ => HashSet::new(),
        }
    };
    let own = types(snippet);
    all.iter()
        .any(|other| !std::ptr::eq(other, snippet) && !types(other).is_disjoint(&own))
}

/// Files all named under one folder, such as `envs/prod/`, have their root there.
fn lift_root(revision: &mut Revision) {
    let folders: HashSet<&str> = revision.code.keys().map(|file| folder(file)).collect();
    let Some(root) = folders
        .iter()
        .next()
        .filter(|root| folders.len() == 1 && !root.is_empty())
        .map(|root| format!("{root}/"))
    else {
        return;
    };
    let lifted = |name: String| {
        name.strip_prefix(&root)
            .map_or_else(|| name.clone(), str::to_owned)
    };
    revision.code = std::mem::take(&mut revision.code)
        .into_iter()
        .map(|(name, blocks)| (lifted(name), blocks))
        .collect();
    revision.other_files = std::mem::take(&mut revision.other_files)
        .into_iter()
        .map(|(name, text)| (lifted(name), text))
        .collect();
}
