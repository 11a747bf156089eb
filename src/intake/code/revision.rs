//! One whole configuration, as blocks in files.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use super::blocks;
use super::blocks::Block;
use crate::model::Files;
use crate::text::ascii_pattern;

#[derive(Clone, Debug, Default)]
pub(super) struct Revision {
    pub(super) code: BTreeMap<String, Vec<Block>>,
    pub(super) other_files: BTreeMap<String, Rc<str>>,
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
            edited.code.insert(name.clone(), blocks::blocks(&text));
        } else {
            let (name, text) = self
                .other_files
                .iter()
                .find_map(|(name, text)| Some((name, edit(text)?)))?;
            edited.other_files.insert(name.clone(), text.into());
        }
        Some(edited)
    }

    pub(super) fn module_of(&self, file: &str) -> HashMap<&str, &Block> {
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
    pub(super) fn lay(&mut self, file: &str, blocks: &[Block]) {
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

    pub(super) fn append<'b>(&mut self, file: &str, blocks: impl Iterator<Item = &'b Block>) {
        self.code
            .entry(file.to_owned())
            .or_default()
            .extend(blocks.cloned());
    }

    /// For a snippet that is the whole new file: drops the resources that it neither has nor needs.
    pub(super) fn keep_only(&mut self, file: &str, blocks: &[Block]) {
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

pub(super) fn folder(file: &str) -> &str {
    file.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// Files all named under one folder, such as `envs/prod/`, have their root there.
pub(super) fn lift_root(revision: &mut Revision) {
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
