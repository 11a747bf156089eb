//! Gathers the files that one root reads.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use globset::{Glob, GlobSetBuilder};
use itertools::Itertools;

use super::tree::{Disk, Resolved, Tree};
use crate::hcl::Outline;
use crate::hcl::modules::{Module, local_source, quoted};
use crate::hcl::paths::{self, Mention};
use crate::hcl::requirements::TERRAGRUNT_VERSION_FILE;
use crate::hcl::requirements::{LOCK_FILE, VERSION_FILES};
use crate::hcl::syntax::nests_deeper_than;
use crate::model::is_terragrunt_file;
use crate::model::{
    Configuration, Files, Limits, Omission, ancestors, bad_input, folder_of, is_source,
    is_variable_file, join, name_of, relative,
};
use crate::model::{STACK_FILE, UNIT_FILE};
use crate::project::roots::test_files;
use crate::project::unit;
use crate::text::pattern;
use crate::verdict::module_calls;

/// Reads a root and the local modules that it calls, from within its git repository or else its folder.
/// `files` starts at the deepest folder that holds them all.
pub(crate) fn load(directory: &Path, limits: &Limits) -> Result<Configuration> {
    let (disk, root) = Disk::around(directory)?;
    let whole = load_from(&disk, &root, &[], limits)?;
    if whole.is_unit() {
        return Ok(whole);
    }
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
    load_onto(Loader::new(tree, root, limits), variable_files, Vec::new())
}

/// With the modules whose folders its variables name. Where such a value is not known, with each that it might name.
pub(super) fn with_computed_modules(
    tree: &dyn Tree,
    mut configuration: Configuration,
    limits: &Limits,
) -> Result<Configuration> {
    loop {
        let written = module_calls::write_out(&mut configuration);
        if written.has_any || !written.possible_folders.is_empty() {
            let mut loader = Loader::new(tree, &configuration.root, limits);
            loader.files = configuration.files.clone();
            let more = load_onto(
                loader,
                &configuration.variable_files,
                written.possible_folders,
            )?;
            (configuration.files, configuration.left_out) = (more.files, more.left_out);
        }
        if !written.has_any {
            return Ok(configuration);
        }
    }
}

/// Keeps the files that the loader has already. `possible_folders` may have wildcards.
fn load_onto(
    mut loader: Loader,
    variable_files: &[String],
    possible_folders: Vec<String>,
) -> Result<Configuration> {
    let (tree, root) = (loader.tree, loader.root);
    let mut starts = BTreeSet::from([root.to_owned()]);
    let is_unit = unit::is_unit(tree, root);
    if is_unit {
        starts.extend(loader.terragrunt_files(UNIT_FILE)?);
    }
    let folders = loader.modules(starts.clone())?;
    let pins = ancestors(root).flat_map(|folder| VERSION_FILES.map(|name| join(folder, name)));
    let named = variable_files.iter().map(|name| join(root, name));
    for path in pins
        .chain(named)
        .chain(starts.iter().map(|it| join(it, LOCK_FILE)))
        .flatten()
    {
        loader.file(&path)?;
    }
    let mut mentions: BTreeSet<_> = starts
        .iter()
        .flat_map(|it| loader.mentions(it, &folders))
        .collect();
    mentions.extend(possible_folders.into_iter().map(|path| Mention {
        path,
        is_read: true,
    }));
    let mut wanted = BTreeSet::new();
    for folder in &folders {
        wanted.extend(loader.contents(folder, false)?);
    }
    wanted.extend(loader.matching(&mentions)?);
    loader.take_what_fits(wanted, &mentions)?;
    mentions = loader.mentions_in_data();
    loader.take_what_fits(loader.matching(&mentions)?, &mentions)?;
    if !is_unit {
        join(root, UNIT_FILE)
            .iter()
            .for_each(|it| loader.files.remove(it));
    }
    let mut variable_files = variable_files.to_vec();
    variable_files
        .retain(|name| join(root, name).is_some_and(|it| loader.files.get(&it).is_some()));
    Ok(Configuration {
        files: loader.files,
        left_out: loader.left_out,
        root: root.to_owned(),
        variable_files,
        ..Configuration::default()
    })
}

/// What Terragrunt reads to generate the stack in this folder, but for the templates.
pub(super) fn load_stack(tree: &dyn Tree, root: &str, limits: &Limits) -> Result<Configuration> {
    let mut loader = Loader::new(tree, root, limits);
    loader.terragrunt_files(STACK_FILE)?;
    join(root, UNIT_FILE)
        .iter()
        .for_each(|it| loader.files.remove(it));
    Ok(Configuration {
        files: loader.files,
        root: root.to_owned(),
        ..Configuration::default()
    })
}

struct Loader<'a> {
    tree: &'a dyn Tree,
    limits: &'a Limits,
    root: &'a str,
    files: Files,
    left_out: BTreeMap<String, Omission>,
    count: usize,
    bytes: u64,
}

impl<'a> Loader<'a> {
    fn new(tree: &'a dyn Tree, root: &'a str, limits: &'a Limits) -> Self {
        Self {
            tree,
            limits,
            root,
            files: Files::default(),
            left_out: BTreeMap::new(),
            count: 0,
            bytes: 0,
        }
    }

    /// Reads the root's file of this name with all that it may need. Returns the folders that may be its source.
    fn terragrunt_files(&mut self, name: &str) -> Result<BTreeSet<String>> {
        let needs = unit::needs(self.tree, self.root, name)?;
        for path in &needs.files {
            if is_terragrunt_file(path) {
                self.source(path)?;
            } else {
                self.file(path)?;
            }
        }
        let pins = ancestors(self.root)
            .cartesian_product(VERSION_FILES.into_iter().chain([TERRAGRUNT_VERSION_FILE]));
        for path in pins
            .filter_map(|(folder, name)| join(folder, name))
            .collect_vec()
        {
            self.file(&path)?;
        }
        Ok(needs.modules)
    }

    /// Reads the sources of the root and of every local module, and returns their folders.
    fn modules(&mut self, mut folders: BTreeSet<String>) -> Result<BTreeSet<String>> {
        let starts = folders.clone();
        let mut waiting = Vec::from_iter(folders.clone());
        while let Some(folder) = waiting.pop() {
            for path in self.paths_in(&folder)? {
                if is_source(&path) || (starts.contains(&folder) && is_variable_file(&path)) {
                    self.source(&path)?;
                }
            }
            let mut children = self.follow_calls(&Module::read(&self.files, &folder))?;
            if folder == self.root {
                children.extend(self.tests()?);
            }
            waiting.extend(children.into_iter().filter(|it| folders.insert(it.clone())));
        }
        Ok(folders)
    }

    /// A call through a link is pointed at the real folder, where the engine too would end up.
    fn follow_calls(&mut self, module: &Module) -> Result<Vec<String>> {
        let mut children = Vec::new();
        for file in module.files.iter() {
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

    /// Reads the root's tests, and returns the folders of the modules that they run.
    fn tests(&mut self) -> Result<Vec<String>> {
        let mut folders = Vec::new();
        for path in test_files(self.tree, self.root) {
            self.source(&path)?;
            let file = Outline::new(&path, self.files.get(&path).unwrap_or_default());
            let calls = file.nodes.iter().flat_map(|it| it.all("module"));
            folders.extend(calls.filter_map(|it| join(self.root, &local_source(it)?)));
        }
        Ok(folders)
    }

    fn paths_in(&self, folder: &str) -> Result<Vec<String>> {
        let Resolved::Folder(real) = self.tree.resolve(folder) else {
            return Ok(Vec::new());
        };
        let names = self.tree.names(&real)?;
        Ok(names.iter().filter_map(|name| join(folder, name)).collect())
    }

    fn source(&mut self, path: &str) -> Result<()> {
        match self.tree.resolve(path) {
            Resolved::Outside => return Err(escapes(&format!("the link {path}"))),
            Resolved::Missing => self
                .left_out
                .extend([(path.to_owned(), Omission::DanglingLink)]),
            Resolved::File(..) | Resolved::Folder(_) => {}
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
        self.files.share(path, self.tree.read(&real)?)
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

    /// The paths that the sources may compute.
    fn mentions(&self, root: &str, folders: &BTreeSet<String>) -> BTreeSet<Mention> {
        let children = folders.iter().map(String::as_str).filter(|it| *it != root);
        let modules = [root]
            .into_iter()
            .chain(children)
            .map(|it| Module::read(&self.files, it));
        let inputs = self.files.iter().filter(|(path, _)| is_variable_file(path));
        let inputs = inputs.map(|(path, content)| Outline::new(path, content));
        paths::mentions(&modules.collect_vec(), &inputs.collect_vec())
    }

    /// A template, a script or a data file can name further files.
    fn mentions_in_data(&self) -> BTreeSet<Mention> {
        let data = self
            .files
            .iter()
            .filter(|(path, _)| !is_source(path) && !path.ends_with(".md"));
        let texts = data.filter_map(|(path, content)| Some((path, str::from_utf8(content).ok()?)));
        let lines = texts.flat_map(|(path, text)| text.lines().map(move |line| (path, line)));
        lines
            .filter(|(_, line)| line.contains("../"))
            .flat_map(|(path, line)| paths::loose_mentions(line, folder_of(path), self.root))
            .filter(|it| !it.path.contains('*'))
            .collect()
    }

    fn matching(&self, mentions: &BTreeSet<Mention>) -> Result<BTreeSet<String>> {
        let mut found = BTreeSet::new();
        let mut patterns: BTreeMap<&str, GlobSetBuilder> = BTreeMap::new();
        for Mention { path, is_read } in mentions {
            let is_above = |folder: &str| ancestors(self.root).contains(&folder);
            if let Some((start, _)) = path.split_once('*') {
                // Text such as `"${var.a}-${var.b}"` would match every file of the root.
                let is_vague = path.ends_with('*') && is_above(folder_of(start));
                let glob = path.split('*').map(globset::escape).join("*");
                let glob = Glob::new(&pattern!(r"\*+").replace_all(&glob, "*"));
                if let Ok(glob) = glob
                    && (*is_read || !is_vague)
                {
                    patterns
                        .entry(folder_of(start))
                        .or_insert_with(GlobSetBuilder::new)
                        .add(glob);
                }
                continue;
            }
            match self.tree.resolve(path) {
                Resolved::File(..) => drop(found.insert(path.clone())),
                Resolved::Folder(_) if *is_read || !is_above(path) => {
                    found.extend(self.contents(path, true)?)
                }
                _ => {}
            }
        }
        for (folder, globs) in patterns {
            let globs = globs.build()?;
            let all = self.contents(folder, true)?.into_iter();
            found.extend(all.filter(|path| ancestors(path).any(|it| globs.is_match(it))));
        }
        Ok(found)
    }

    /// Those that are named outright come first, and then the smallest.
    fn take_what_fits(
        &mut self,
        paths: BTreeSet<String>,
        mentions: &BTreeSet<Mention>,
    ) -> Result<()> {
        let named: BTreeSet<_> = mentions.iter().map(|it| &it.path).collect();
        let sized = paths
            .into_iter()
            .filter_map(|path| match self.tree.resolve(&path) {
                Resolved::File(_, bytes) => Some((!named.contains(&path), bytes, path)),
                _ => None,
            });
        for (.., path) in sized.sorted() {
            // One that a clone lacks is most often one that was too large to fetch.
            if self.file(&path).is_err() {
                self.left_out.extend([(path, Omission::TooLarge)]);
            }
        }
        Ok(())
    }

    /// Unless the folder was `named`, leaves out hidden files, documentation and other modules.
    fn contents(&self, folder: &str, named: bool) -> Result<Vec<String>> {
        let mut files = Vec::new();
        let mut visited = BTreeSet::new();
        let mut waiting = vec![folder.to_owned()];
        while let Some(current) = waiting.pop() {
            let paths = self.paths_in(&current)?;
            if !named
                && current != folder
                && paths
                    .iter()
                    .any(|path| is_source(path) || name_of(path) == UNIT_FILE)
            {
                continue;
            }
            for path in paths {
                let name = name_of(&path);
                let incidental = name.starts_with('.')
                    || name.ends_with(".md")
                    || matches!(name, "node_modules" | "tfsleuth.toml");
                if matches!(
                    name,
                    ".terraform" | ".terragrunt-cache" | "terraform.tfstate.d"
                ) || (incidental && !named)
                {
                    continue;
                }
                match self.tree.resolve(&path) {
                    Resolved::Folder(real) => {
                        let leads_up = ancestors(&current).any(|above| above == real);
                        if !leads_up && visited.insert(real) {
                            waiting.push(path);
                        }
                    }
                    _ => files.push(path),
                }
            }
        }
        Ok(files)
    }
}

fn escapes(what: &str) -> anyhow::Error {
    bad_input(format!(
        "{what} leads outside the git repository, or outside the folder where there is none"
    ))
}
