//! A repository with the units that its Terragrunt stacks generate.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use itertools::Itertools;

use super::tree::{Entry, Resolved, Tree, all_files};
use super::{Project, load, unit};
use crate::model::{
    Configuration, Files, STACK_FILE, ancestors, folder_of, is_terragrunt_file, join, name_of,
};
use crate::verdict::unit::Unrendered;

#[derive(Clone, Default)]
pub(crate) struct Generated {
    pub(crate) files: Files,
    pub(crate) units: BTreeSet<String>,
    /// The repository's folders that were copied.
    pub(crate) templates: BTreeSet<String>,
    /// By copy, the repository's own file.
    pub(crate) origins: BTreeMap<String, String>,
    /// The files that generating them read.
    pub(crate) read: BTreeSet<String>,
    /// By folder, the stacks and units that could not be generated.
    pub(crate) lost: BTreeMap<String, Lost>,
}

#[derive(Clone)]
pub(crate) struct Lost {
    /// The repository's own.
    pub(crate) stack_file: String,
    pub(crate) cause: Unrendered,
    /// All that is known of it. If both commits have the same, it is taken to be unchanged.
    pub(crate) inputs: Files,
}

impl Generated {
    pub(crate) fn extend(&mut self, other: Self) {
        other
            .files
            .iter()
            .for_each(|(path, it)| self.files.put(path, it));
        self.units.extend(other.units);
        self.templates.extend(other.templates);
        self.origins.extend(other.origins);
        self.read.extend(other.read);
        self.lost.extend(other.lost);
    }

    pub(crate) fn origin(&self, path: &str) -> String {
        self.origins
            .get(path)
            .map_or(path, String::as_str)
            .to_owned()
    }
}

/// What an earlier `terragrunt stack generate` left on the disk is hidden.
struct Overlay {
    tree: Arc<dyn Tree + Send + Sync>,
    generated: Arc<Generated>,
}

impl Overlay {
    fn holder(&self, path: &str) -> &dyn Tree {
        let Generated { files, units, .. } = &*self.generated;
        let is_generated =
            files.get(path).is_some() || ancestors(path).any(|it| units.contains(it));
        let is_only_above = || self.tree.entry(path).is_none() && files.is_folder(path);
        if is_generated || is_only_above() {
            files
        } else {
            &*self.tree
        }
    }
}

impl Tree for Overlay {
    fn entry(&self, path: &str) -> Option<Entry> {
        self.holder(path).entry(path)
    }

    fn names(&self, folder: &str) -> Result<Vec<String>> {
        let names = [
            self.holder(folder).names(folder)?,
            self.generated.files.names(folder)?,
        ];
        Ok(names.into_iter().flatten().sorted().dedup().collect())
    }

    fn read(&self, path: &str) -> Result<Arc<[u8]>> {
        self.holder(path).read(path)
    }

    fn is_folder(&self, path: &str) -> bool {
        self.tree.is_folder(path) || self.generated.files.is_folder(path)
    }

    fn object(&self, path: &str) -> Option<&str> {
        self.tree
            .object(path)
            .filter(|_| self.generated.files.get(path).is_none())
    }
}

impl Project {
    /// The folders with a stack file that needs no values from another.
    pub(crate) fn stacks(&self) -> Result<Vec<String>> {
        let files = all_files(&*self.tree, &self.within)?.into_iter();
        let stacks =
            files.filter(|it| name_of(it) == STACK_FILE && !unit::lacks_values(&*self.tree, it));
        let folders = stacks.map(|it| folder_of(&it).to_owned());
        Ok(folders
            .filter(|it| self.last(it, |table| table.ignore) != Some(true))
            .collect())
    }

    pub(crate) fn with_generated(&self, generated: Generated) -> Self {
        let generated = Arc::new(generated);
        Self {
            commit: self.commit.clone(),
            tree: Arc::new(Overlay {
                tree: self.tree.clone(),
                generated: generated.clone(),
            }),
            within: self.within.clone(),
            settings_folder: self.settings_folder.clone(),
            settings: self.settings.clone(),
            survey: OnceLock::new(),
            generated,
        }
    }

    pub(crate) fn load_stack(&self, folder: &str) -> Result<Configuration> {
        load::load_stack(&*self.tree, folder, &self.settings.limits)
    }

    /// Each file of a folder by its path within it, with its own path. `None` if there is no such folder.
    pub(crate) fn template(&self, folder: &str) -> Result<Option<Vec<(String, String)>>> {
        let Resolved::Folder(real) = self.tree.resolve(folder) else {
            return Ok(None);
        };
        let files = all_files(&*self.tree, &real)?
            .into_iter()
            .filter_map(|path| {
                let Resolved::File(file, _) = self.tree.resolve(&path) else {
                    return None;
                };
                Some((path[real.len()..].trim_start_matches('/').to_owned(), file))
            });
        Ok(Some(files.collect()))
    }

    /// Those that a unit in this folder would find with `find_in_parent_folders`.
    pub(crate) fn terragrunt_files_above(&self, folder: &str) -> Result<Files> {
        let mut files = Files::default();
        for above in ancestors(folder).filter(|it| it.is_empty() || self.tree.is_folder(it)) {
            for path in self
                .tree
                .names(above)?
                .iter()
                .filter_map(|it| join(above, it))
            {
                if is_terragrunt_file(&path)
                    && name_of(&path) != STACK_FILE
                    && let Resolved::File(real, _) = self.tree.resolve(&path)
                {
                    files.share(&path, self.tree.read(&real)?)?;
                }
            }
        }
        Ok(files)
    }
}
