//! Gathers the files that one root reads.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::tree::{Disk, Resolved, Tree};
use crate::hcl::modules::{Module, local_source, quoted};
use crate::hcl::requirements::{LOCK_FILE, VERSION_FILES};
use crate::hcl::syntax::nests_deeper_than;
use crate::model::{
    Configuration, Files, Limits, ancestors, bad_input, folder_of, is_source, is_variable_file,
    join, name_of, relative,
};
use crate::text::pattern;

/// Reads a root and the local modules that it calls, from within its git repository or else its folder.
/// `files` starts at the deepest folder that holds them all.
pub(crate) fn load(directory: &Path, limits: &Limits) -> Result<Configuration> {
    let (disk, root) = Disk::around(directory)?;
    let whole = load_from(&disk, &root, &[], limits)?;
    let pins = |path: &str| VERSION_FILES.contains(&name_of(path));
    let holds_all = |top: &&str| {
        let read = |(path, _): &(&str, &[u8])| !pins(path);
        whole.files.within(top).filter(read).count() == whole.files.iter().filter(read).count()
    };
    let top = ancestors(&root).find(holds_all).unwrap_or_default();
    let shortened = |path: &str| Some(path.strip_prefix(top)?.trim_start_matches('/').to_owned());
    let mut files = Files::default();
    for (path, content) in whole.files.iter() {
        let inside = top.is_empty() || path.starts_with(&format!("{top}/"));
        match shortened(path).filter(|_| inside) {
            Some(short) => files.insert(&short, content)?,
            None if files.get(name_of(path)).is_none() => files.insert(name_of(path), content)?,
            None => {}
        }
    }
    Ok(Configuration {
        files,
        root: shortened(&root).unwrap_or_default(),
        ..whole
    })
}

/// The same from any tree, with paths from its top. `variable_files` are relative to `root`.
pub(crate) fn load_from(
    tree: &dyn Tree,
    root: &str,
    variable_files: &[String],
    limits: &Limits,
) -> Result<Configuration> {
    let mut loader = Loader {
        tree,
        limits,
        root,
        files: Files::default(),
        count: 0,
        bytes: 0,
    };
    let folders = loader.modules()?;
    let pins = ancestors(root).flat_map(|folder| VERSION_FILES.map(|name| join(folder, name)));
    let named = variable_files.iter().map(|name| join(root, name));
    for path in pins.chain(named).chain([join(root, LOCK_FILE)]).flatten() {
        loader.file(&path)?;
    }
    for path in loader.mentioned() {
        loader.file(&path)?;
        if let Resolved::Folder(_) = tree.resolve(&path) {
            loader.contents_if_they_fit(&path, true);
        }
    }
    for folder in &folders {
        loader.contents_if_they_fit(folder, false);
    }
    let mut variable_files = variable_files.to_vec();
    variable_files
        .retain(|name| join(root, name).is_some_and(|it| loader.files.get(&it).is_some()));
    Ok(Configuration {
        files: loader.files,
        root: root.to_owned(),
        variable_files,
        ..Configuration::default()
    })
}

struct Loader<'a> {
    tree: &'a dyn Tree,
    limits: &'a Limits,
    root: &'a str,
    files: Files,
    count: usize,
    bytes: u64,
}

impl Loader<'_> {
    /// Reads the sources of the root and of every local module, and returns their folders.
    fn modules(&mut self) -> Result<BTreeSet<String>> {
        let mut folders = BTreeSet::from([self.root.to_owned()]);
        let mut waiting = vec![self.root.to_owned()];
        while let Some(folder) = waiting.pop() {
            for path in self.paths_in(&folder)? {
                if is_source(&path) || (folder == self.root && is_variable_file(&path)) {
                    self.source(&path)?;
                }
            }
            let children = self.follow_calls(&Module::read(&self.files, &folder))?;
            waiting.extend(children.into_iter().filter(|it| folders.insert(it.clone())));
        }
        Ok(folders)
    }

    /// A call through a link is pointed at the real folder, where the engine too would end up.
    fn follow_calls(&mut self, module: &Module) -> Result<Vec<String>> {
        let mut children = Vec::new();
        for file in &module.files {
            let mut edits = Vec::new();
            for call in file.nodes.iter().filter(|node| node.name == "module") {
                let Some(source) = local_source(call) else {
                    continue;
                };
                let written = join(&module.folder, &source);
                match written.as_ref().map(|path| self.tree.resolve(path)) {
                    None | Some(Resolved::Outside) => {
                        return Err(escapes(&format!("the module {source:?} in {}", file.path)));
                    }
                    Some(Resolved::Folder(real)) => {
                        if written.as_ref() != Some(&real) {
                            let range = call.get("source").and_then(|it| it.value.clone());
                            let direct = quoted(&relative(&module.folder, &real));
                            edits.extend(range.map(|range| (range, direct)));
                        }
                        children.push(real);
                    }
                    Some(_) => {}
                }
            }
            if !edits.is_empty() {
                self.files.replace(&file.path, file.edited(edits));
            }
        }
        Ok(children)
    }

    fn paths_in(&self, folder: &str) -> Result<Vec<String>> {
        let Resolved::Folder(real) = self.tree.resolve(folder) else {
            return Ok(Vec::new());
        };
        let names = self.tree.names(&real)?;
        Ok(names.iter().filter_map(|name| join(folder, name)).collect())
    }

    fn source(&mut self, path: &str) -> Result<()> {
        if self.tree.resolve(path) == Resolved::Outside {
            return Err(escapes(&format!("the link {path}")));
        }
        self.file(path)?;
        let limit = self.limits.config_nesting;
        if nests_deeper_than(&self.files.text(path).unwrap_or_default(), limit) {
            return Err(bad_input(format!(
                "{path} nests more than {limit} levels deep (limits.config_nesting)"
            )));
        }
        Ok(())
    }

    /// Does nothing if there is no such file. State is real, and never enters a probe.
    fn file(&mut self, path: &str) -> Result<()> {
        let Resolved::File(real, bytes) = self.tree.resolve(path) else {
            return Ok(());
        };
        if self.files.get(path).is_some() || name_of(path).starts_with("terraform.tfstate") {
            return Ok(());
        }
        self.admit(1, bytes)?;
        self.files.insert(path, self.tree.read(&real)?)
    }

    fn admit(&mut self, count: usize, bytes: u64) -> Result<()> {
        let (count, bytes) = (self.count + count, self.bytes.saturating_add(bytes));
        let (files, size) = (self.limits.config_files, self.limits.config_bytes);
        let excess = if count > files {
            format!("more than {files} files (limits.config_files)")
        } else if bytes > size {
            format!(
                "more than {} (limits.config_size)",
                bytesize::ByteSize(size)
            )
        } else {
            (self.count, self.bytes) = (count, bytes);
            return Ok(());
        };
        Err(bad_input(format!("the configuration has {excess}")))
    }

    /// The paths that strings spell out, as far as their first interpolation.
    fn mentioned(&self) -> BTreeSet<String> {
        let mut paths = BTreeSet::new();
        for (path, content) in self.files.iter() {
            if !is_source(path) && !is_variable_file(path) {
                continue;
            }
            let text = String::from_utf8_lossy(content);
            let strings = pattern!(
                r#"(\bsource"?\s*[=:]\s*)?"(?:\$\{path\.(?:module|root|cwd)\}/)?([\w.][\w./ @+-]*)(["$%*])"#
            );
            for found in strings.captures_iter(&text) {
                let spelled = match &found[3] {
                    "\"" => &found[2],
                    _ => folder_of(&found[2]),
                };
                let near = [folder_of(path), self.root].map(|folder| join(folder, spelled));
                let may_be_module = found.get(1).is_some();
                paths.extend(near.into_iter().flatten().filter(
                    |near| match self.tree.resolve(near) {
                        Resolved::File(..) => true,
                        Resolved::Folder(_) => {
                            !may_be_module && ancestors(self.root).all(|above| above != near)
                        }
                        _ => false,
                    },
                ));
            }
        }
        paths
    }

    /// A path can be computed, so a folder's other files come along, unless they are too many to be meant.
    fn contents_if_they_fit(&mut self, folder: &str, named: bool) {
        let before = (self.files.clone(), self.count, self.bytes);
        if let Err(error) = self.contents(folder, named) {
            tracing::debug!("left out the other files of {folder:?}: {error:#}");
            (self.files, self.count, self.bytes) = before;
        }
    }

    /// Unless the folder was `named`, leaves out hidden files, documentation and other modules.
    fn contents(&mut self, folder: &str, named: bool) -> Result<()> {
        let mut visited = BTreeSet::new();
        let mut waiting = vec![folder.to_owned()];
        while let Some(current) = waiting.pop() {
            let paths = self.paths_in(&current)?;
            if !named && current != folder && paths.iter().any(|path| is_source(path)) {
                continue;
            }
            for path in paths {
                let name = name_of(&path);
                let incidental = name.starts_with('.')
                    || name.ends_with(".md")
                    || matches!(name, "node_modules" | "tfsleuth.toml");
                if matches!(name, ".terraform" | "terraform.tfstate.d") || (incidental && !named) {
                    continue;
                }
                match self.tree.resolve(&path) {
                    Resolved::Folder(real) => {
                        let leads_up = ancestors(&current).any(|above| above == real);
                        if !leads_up && visited.insert(real) {
                            waiting.push(path);
                        }
                    }
                    _ => self.file(&path)?,
                }
            }
        }
        Ok(())
    }
}

fn escapes(what: &str) -> anyhow::Error {
    bad_input(format!(
        "{what} leads outside the git repository, or outside the folder where there is none"
    ))
}
