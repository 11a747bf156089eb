//! Modules in folders that git ignores, such as a pipeline clones before `init`.

use std::sync::Arc;

use anyhow::Result;

use super::commit::WorkingTree;
use super::tree::{Entry, Tree, is_module};
use crate::model::ancestors;

/// One commit, with those modules as the disk has them. Only a path leads there: no listing shows them.
pub(super) struct WithIgnoredModules {
    pub(super) tree: Arc<dyn Tree + Send + Sync>,
    pub(super) working: Arc<WorkingTree>,
}

impl WithIgnoredModules {
    /// Any other ignored file may be a secret of this machine's.
    fn holder(&self, path: &str) -> &dyn Tree {
        let disk = &self.working.disk;
        let mut ignored = ancestors(path)
            .take_while(|it| self.working.ignores(it))
            .peekable();
        let is_on_disk = ignored.peek().is_some()
            && (disk.is_folder(path) || ignored.any(|it| is_module(disk, it)))
            && self.tree.entry(path).is_none();
        if is_on_disk { disk } else { &*self.tree }
    }
}

impl Tree for WithIgnoredModules {
    fn entry(&self, path: &str) -> Option<Entry> {
        self.holder(path).entry(path)
    }

    fn names(&self, folder: &str) -> Result<Vec<String>> {
        self.holder(folder).names(folder)
    }

    fn read(&self, path: &str) -> Result<Arc<[u8]>> {
        self.holder(path).read(path)
    }

    fn is_folder(&self, path: &str) -> bool {
        self.holder(path).is_folder(path)
    }

    fn object(&self, path: &str) -> Option<&str> {
        self.tree.object(path)
    }
}
