//! A repository's roots, with the settings for each.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;

use super::{Pair, Side, toolchain};
use crate::bad_input::{BadInput, bad_input};
use crate::config::modules::{ancestors, join, relative};
use crate::config::{self, Commit, Configuration, Disk, Git, Tree, WorkingTree};
use crate::flow::Context;
use crate::report::Shard;
use crate::settings::RootSettings;

/// Paths are from the top of the repository, and "" is the top itself.
pub(in crate::flow) struct Project {
    pub(in crate::flow) commit: Option<String>,
    pub(in crate::flow) tree: Arc<dyn Tree>,
    within: String,
    settings_folder: String,
}

/// A root's path as a report gives it.
pub(in crate::flow) fn shown(path: &str) -> String {
    if path.is_empty() { "." } else { path }.to_owned()
}

impl Project {
    /// The files on disk.
    pub(in crate::flow) fn open(context: &Context, directory: &Path) -> Result<Self> {
        let (disk, within) = Disk::around(directory)?;
        let folder = context.settings.folder.canonicalize().ok();
        let inside = folder
            .as_ref()
            .and_then(|it| it.strip_prefix(&disk.0).ok()?.to_str());
        Ok(Self {
            commit: Git::at(&disk.0).and_then(|git| git.commit("HEAD").ok()),
            settings_folder: inside.unwrap_or(&within).to_owned(),
            tree: Arc::new(disk),
            within,
        })
    }

    /// The commit where `HEAD` left `base`, and the working tree.
    pub(in crate::flow) fn open_change(
        context: &Context,
        directory: &Path,
        base: &str,
    ) -> Result<[Self; 2]> {
        let head = Self::open(context, directory)?;
        let git = Git::at(&Disk::around(directory)?.0.0).ok_or_else(|| {
            bad_input(format!(
                "--base needs a git repository, and {} is not in one",
                directory.display()
            ))
        })?;
        let hash = git.fork_point(base)?;
        let commit = Arc::new(Commit::open(&git, &hash)?);
        let base = Self {
            commit: Some(hash),
            tree: commit.clone(),
            within: head.within.clone(),
            settings_folder: head.settings_folder.clone(),
        };
        let tree = Arc::new(WorkingTree::open(&git, commit)?);
        Ok([base, Self { tree, ..head }])
    }

    /// Those found and those that the settings name, less those that they ignore. Sorted.
    pub(in crate::flow) fn roots(
        &self,
        context: &Context,
        shard: Option<Shard>,
    ) -> Result<Vec<String>> {
        let settings = &context.settings;
        let mut roots = config::find_roots(&*self.tree, &self.within, &settings.limits)?;
        let named =
            (settings.roots.iter()).filter_map(|it| join(&self.settings_folder, it.path.folder()?));
        roots.extend(named.filter(|path| {
            ancestors(path).any(|above| above == self.within)
                && config::is_module(&*self.tree, path)
        }));
        let setups: BTreeSet<_> = settings
            .roots
            .iter()
            .filter_map(|it| self.setup_folder(it))
            .collect();
        roots.retain(|path| {
            let ignored = self.last(context, path, |table| table.ignore);
            ignored != Some(true) && !setups.contains(path)
        });
        let mine = |position: usize| shard.is_none_or(|shard| shard.takes(position));
        let placed = roots.into_iter().enumerate();
        Ok(placed
            .filter(|(position, _)| mine(*position))
            .map(|(_, path)| path)
            .collect())
    }

    /// A misspelt path must not pass for a root that needs no settings.
    pub(in crate::flow) fn refuse_stray_settings(
        &self,
        context: &Context,
        former: &[&str],
    ) -> Result<()> {
        let tables = context
            .settings
            .roots
            .iter()
            .filter(|it| it.ignore != Some(true));
        for path in tables.filter_map(|it| join(&self.settings_folder, it.path.folder()?)) {
            if !config::is_module(&*self.tree, &path) && !former.contains(&path.as_str()) {
                return Err(bad_input(format!(
                    "[[roots]] names {}, which holds no configuration",
                    shown(&path)
                )));
            }
        }
        Ok(())
    }

    fn tables<'a>(&self, context: &'a Context, path: &str) -> Vec<&'a RootSettings> {
        let from_settings = relative(&self.settings_folder, path);
        let tables = context.settings.roots.iter();
        match from_settings.strip_prefix("./") {
            Some(folder) => tables.filter(|it| it.path.matches(folder)).collect(),
            None => Vec::new(),
        }
    }

    fn last<T>(
        &self,
        context: &Context,
        path: &str,
        key: impl Fn(&RootSettings) -> Option<T>,
    ) -> Option<T> {
        self.tables(context, path).into_iter().rev().find_map(key)
    }

    fn setup_folder(&self, table: &RootSettings) -> Option<String> {
        join(&self.settings_folder, table.setup.as_ref()?)
    }

    /// The root at `path`, with the settings of the one at `named`; or why it cannot be read.
    /// Variable files that are missing are left out.
    pub(in crate::flow) fn load(
        &self,
        context: &Context,
        path: &str,
        named: &str,
    ) -> Result<Result<Configuration, String>> {
        let tables = self.tables(context, named);
        let files: Vec<_> = tables.iter().flat_map(|it| it.var_files.clone()).collect();
        let mut configuration =
            match config::load_from(&*self.tree, path, &files, &context.settings.limits) {
                Ok(configuration) => configuration,
                Err(error) if error.is::<BadInput>() => return Ok(Err(error.to_string())),
                Err(error) => return Err(error),
            };
        for (name, value) in tables.iter().flat_map(|it| &it.variables) {
            let text = match value {
                Value::String(text) => text.clone(),
                other => other.to_string().replace("${", "$${").replace("%{", "%%{"),
            };
            configuration.variables.insert(name.clone(), text);
        }
        configuration.workspace = self.last(context, named, |table| table.workspace.clone());
        Ok(Ok(configuration))
    }

    /// `Err` inside says why the root cannot run.
    pub(in crate::flow) async fn side(
        &self,
        context: &Context,
        path: &str,
    ) -> Result<Result<Side, String>> {
        let configuration = match self.load(context, path, path)? {
            Ok(configuration) => configuration,
            Err(why) => return Ok(Err(why)),
        };
        let mut wanted = self
            .tables(context, path)
            .into_iter()
            .flat_map(|it| &it.var_files);
        if let Some(file) = wanted.find(|file| !configuration.variable_files.contains(file)) {
            return Err(bad_input(format!(
                "[[roots]] gives {} the variable file {file}, which is not there; the path is relative to the root",
                shown(path)
            )));
        }
        Side::prepare(context, configuration, None).await
    }

    pub(in crate::flow) async fn pair(
        &self,
        context: &Context,
        path: &str,
        first: Option<Side>,
        second: Side,
    ) -> Result<Pair> {
        let check = &context.settings.check;
        let setup = match self.last(context, path, |table| {
            Some((table.setup.clone()?, self.setup_folder(table)))
        }) {
            Some((written, folder)) => {
                let folder = folder.filter(|folder| config::is_module(&*self.tree, folder));
                let unusable = |why: String| {
                    bad_input(format!(
                        "the set-up configuration {written} cannot be used: {why}"
                    ))
                };
                let folder =
                    folder.ok_or_else(|| unusable("there is none in that folder".into()))?;
                let configuration = self.load(context, &folder, &folder)?.map_err(unusable)?;
                Some(
                    Side::prepare(context, configuration, Some(&second))
                        .await?
                        .map_err(unusable)?,
                )
            }
            None => None,
        };
        Ok(Pair {
            first,
            second,
            setup,
            depth: self
                .last(context, path, |table| table.depth)
                .unwrap_or(check.depth),
            time: check.root_time.0,
        })
    }
}

impl Side {
    /// Where the configuration leaves a choice, takes the release that `like` has.
    pub(in crate::flow) async fn prepare(
        context: &Context,
        mut configuration: Configuration,
        like: Option<&Self>,
    ) -> Result<Result<Self, String>> {
        let own = config::requirements(&configuration);
        let engine = toolchain::engine_kind(context, &own, like).await?;
        let missing = config::vendor_modules(&mut configuration, engine, &context.releases).await?;
        if let Some(why) = missing.into_iter().next() {
            return Ok(Err(format!("A module cannot be had: {why}")));
        }
        toolchain::choose(context, engine, configuration, like).await
    }
}
