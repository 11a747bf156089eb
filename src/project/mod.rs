//! A repository's roots, with the settings for each.

pub(crate) mod affected;
mod calls;
mod commit;
pub(crate) mod corpus;
mod environments;
mod ignored;
mod load;
mod pipeline;
mod pipeline_values;
pub(crate) mod roots;
pub(crate) mod save;
pub(crate) mod stacks;
#[cfg(test)]
mod tests;
pub(crate) mod tree;
mod unit;
pub(crate) mod unread;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::sync::OnceLock;

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;

use self::commit::{Commit, WorkingTree};
pub(crate) use self::environments::Environment;
use self::ignored::WithIgnoredModules;
pub(crate) use self::load::{load, load_from};
use self::roots::find_roots;
use self::stacks::Generated;
use self::tree::is_module;
use self::tree::{Disk, Resolved, Tree};
use crate::git::Repository;
use crate::hcl;
use crate::model::Version;
use crate::model::folder_of;
use crate::model::is_test_file;
use crate::model::name_of;
use crate::model::{
    BadInput, Configuration, Depth, EngineKind, Fetched, STACK_FILE, UNIT_FILE, ancestors,
    bad_input, join, ready, relative, shown,
};
use crate::project::environments::Survey;
use crate::project::roots::is_root;
use crate::project::tree::all_files;
use crate::report::Rules;
use crate::settings::{Policy, RootSettings, Settings};

/// Paths are from the top of the repository, and "" is the top itself.
pub(crate) struct Project {
    pub(crate) commit: Option<String>,
    pub(crate) tree: Arc<dyn Tree + Send + Sync>,
    within: String,
    settings_folder: String,
    settings: Settings,
    survey: OnceLock<Survey>,
    pub(crate) generated: Arc<Generated>,
}

/// A root module or a Terragrunt unit, in one of its environments.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Root {
    pub(crate) path: String,
    pub(crate) environment: Environment,
    /// It is a module that others call, and only its tests are run.
    pub(crate) is_library: bool,
}

#[derive(Default)]
pub(crate) struct UnusedInputs {
    pub(crate) var_files: Vec<String>,
    /// The pipeline's files that do not parse, each with the cause.
    pub(crate) pipelines: Vec<(String, String)>,
}

impl Root {
    fn at(path: &str) -> Self {
        Self {
            path: path.to_owned(),
            ..Self::default()
        }
    }
}

const NEAR_ROOTS: usize = 10;

impl Project {
    /// The files on disk.
    pub(crate) fn open(settings: &Settings, directory: &Path) -> Result<Self> {
        let (disk, within) = Disk::around(directory)?;
        let folder = settings.folder.canonicalize().ok();
        let inside = folder
            .as_ref()
            .and_then(|it| it.strip_prefix(&disk.0).ok()?.to_str());
        Ok(Self {
            commit: Repository::at(&disk.0).and_then(|git| git.commit("HEAD").ok()),
            settings_folder: inside.unwrap_or(&within).to_owned(),
            tree: Arc::new(disk),
            settings: settings.clone(),
            within,
            survey: OnceLock::new(),
            generated: Arc::default(),
        })
    }

    /// The commit where `HEAD` left `base`, and the working tree.
    pub(crate) fn open_change(
        settings: &Settings,
        directory: &Path,
        base: &str,
    ) -> Result<[Self; 2]> {
        let head = Self::open(settings, directory)?;
        let git = Repository::at(&Disk::around(directory)?.0.0).ok_or_else(|| {
            bad_input(format!(
                "--base needs a git repository, and {} is not in one",
                directory.display()
            ))
        })?;
        let hash = git.fork_point(base)?;
        let commit = Arc::new(Commit::open(&git, &hash)?);
        let working = Arc::new(WorkingTree::open(&git, commit.clone())?);
        let completed = |tree| {
            let working = working.clone();
            Arc::new(WithIgnoredModules { tree, working })
        };
        let base = Self {
            commit: Some(hash),
            tree: completed(commit),
            within: head.within.clone(),
            settings_folder: head.settings_folder.clone(),
            settings: settings.clone(),
            survey: OnceLock::new(),
            generated: Arc::default(),
        };
        let tree = completed(working.clone());
        Ok([base, Self { tree, ..head }])
    }

    /// The whole repository as `HEAD` has it, with no file that is only on disk; and the path of `directory` in it.
    pub(crate) fn committed(settings: &Settings, directory: &Path) -> Result<(Self, String)> {
        let on_disk = Self::open(settings, directory)?;
        let git = Repository::at(&Disk::around(directory)?.0.0);
        let Some((git, hash)) = git.zip(on_disk.commit.clone()) else {
            let directory = directory.display();
            return Err(bad_input(format!(
                "a snapshot records its commit, and {directory} is in no git repository with one"
            )));
        };
        let commit = Arc::new(Commit::open(&git, &hash)?);
        let working = Arc::new(WorkingTree::open(&git, commit.clone())?);
        let path = on_disk.within.clone();
        let project = Self {
            tree: Arc::new(WithIgnoredModules {
                tree: commit,
                working,
            }),
            within: String::new(),
            ..on_disk
        };
        Ok((project, path))
    }

    pub(crate) fn is_root(&self, path: &str) -> bool {
        is_root(&*self.tree, path)
    }

    pub(crate) fn has_file(&self, path: &str) -> bool {
        matches!(self.tree.resolve(path), Resolved::File(..))
    }

    /// By address, what the tables of the root at `path` write for its look-ups.
    pub(crate) fn look_ups(&self, path: &str) -> BTreeMap<String, Value> {
        let all = self.tables(path).into_iter().flat_map(|it| &it.look_ups);
        all.map(|(address, it)| (address.trim().to_owned(), Value::from_iter(it.clone())))
            .collect()
    }

    /// Those found and those that the settings name, less those that they ignore. Sorted.
    pub(crate) fn roots(&self) -> Result<Vec<String>> {
        let settings = &self.settings;
        let mut roots = find_roots(&*self.tree, &self.within, &settings.limits, &self.generated)?;
        let named =
            (settings.roots.iter()).filter_map(|it| join(&self.settings_folder, it.path.folder()?));
        roots.extend(named.filter(|path| {
            ancestors(path).any(|above| above == self.within) && is_root(&*self.tree, path)
        }));
        let setups: BTreeSet<_> = settings
            .roots
            .iter()
            .filter_map(|it| self.setup_folder(it))
            .collect();
        roots.retain(|path| {
            let ignored = self.last(path, |table| table.ignore);
            ignored != Some(true) && !setups.contains(path)
        });
        Ok(roots.into_iter().collect())
    }

    /// The root once for each of its environments. Settings that name one leave no others.
    pub(crate) fn environments(&self, path: &str, named: &str) -> Result<Vec<Root>> {
        let plain = Root::at(path);
        if self.is_pinned(named) {
            return Ok(vec![plain]);
        }
        let Fetched::Ready(configuration) = self.load(&plain, named)? else {
            return Ok(vec![plain]);
        };
        Ok(self
            .survey()?
            .environments(&configuration)
            .into_iter()
            .map(|environment| Root {
                environment,
                ..plain.clone()
            })
            .collect())
    }

    /// Releases are tried in one environment: the one that looks most like production.
    pub(crate) fn production(&self, path: &str) -> Result<Root> {
        let environments = self.environments(path, path)?.into_iter();
        Ok(environments
            .min_by_key(|it| it.environment.name().is_none_or(|it| !it.contains("prod")))
            .unwrap_or_default())
    }

    fn is_pinned(&self, path: &str) -> bool {
        let tables = self.tables(path);
        tables
            .iter()
            .any(|it| !it.var_files.is_empty() || it.workspace.is_some())
    }

    fn survey(&self) -> Result<&Survey> {
        if let Some(survey) = self.survey.get() {
            return Ok(survey);
        }
        let survey = Survey::of(&*self.tree)?;
        Ok(self.survey.get_or_init(|| survey))
    }

    /// The engine that the repository's pipelines run, if they run only one.
    pub(crate) fn pipeline_engine(&self) -> Result<Option<EngineKind>> {
        let engines = self.survey()?.pipeline.engines.iter().copied();
        Ok(engines.exactly_one().ok())
    }

    /// What may stand for an environment of this root that is not checked.
    pub(crate) fn unused_inputs(&self, root: &Root) -> Result<UnusedInputs> {
        if root.is_library || self.is_pinned(&root.path) {
            return Ok(UnusedInputs::default());
        }
        let survey = self.survey()?;
        let mut var_files: Vec<_> = survey.within(&root.path).map(str::to_owned).collect();
        if !var_files.is_empty() {
            for other in self.environments(&root.path, &root.path)? {
                let used = |path: &String| {
                    other
                        .environment
                        .var_files
                        .iter()
                        .any(|it| join(&root.path, it).as_ref() == Some(path))
                };
                var_files.retain(|it| !used(it));
            }
        }
        Ok(UnusedInputs {
            var_files,
            pipelines: survey.pipeline.unreadable.clone(),
        })
    }

    /// The modules with tests of their own that are not among `roots`.
    fn tested_libraries(&self, roots: &[String]) -> Result<BTreeSet<Root>> {
        let paths = all_files(&*self.tree, &self.within)?;
        let folders = paths
            .iter()
            .filter(|it| is_test_file(it))
            .map(|it| folder_of(it));
        let modules = folders.map(|it| {
            if name_of(it) == "tests" {
                folder_of(it)
            } else {
                it
            }
        });
        let modules = modules.filter(|it| {
            is_module(&*self.tree, it)
                && !roots.iter().any(|root| root == it)
                && self.last(it, |table| table.ignore) != Some(true)
        });
        Ok(modules
            .map(|it| Root {
                is_library: true,
                ..Root::at(it)
            })
            .collect())
    }

    /// What would settle the environment that was found, as an entry of the settings file.
    pub(crate) fn pin(
        &self,
        Root {
            path, environment, ..
        }: &Root,
    ) -> Option<String> {
        let path = relative(&self.settings_folder, path);
        let mut lines = vec![format!(
            "[[roots]]\npath = {}",
            toml::Value::from(shown(path.trim_start_matches("./")))
        )];
        lines.extend((!environment.var_files.is_empty()).then(|| {
            format!(
                "var_files = {}",
                toml::Value::from(environment.var_files.clone())
            )
        }));
        lines.extend(
            environment
                .workspace
                .as_deref()
                .map(|it| format!("workspace = {}", toml::Value::from(it))),
        );
        (lines.len() > 1).then(|| lines.join("\n"))
    }

    /// A misspelt path must not pass for a root that needs no settings.
    pub(crate) fn refuse_stray_settings(&self, former: &[&str]) -> Result<()> {
        let tables = self
            .settings
            .roots
            .iter()
            .filter(|it| it.ignore != Some(true));
        for path in tables.filter_map(|it| join(&self.settings_folder, it.path.folder()?)) {
            if !is_root(&*self.tree, &path) && !former.contains(&path.as_str()) {
                return Err(bad_input(format!(
                    "[[roots]] names {}, which holds no configuration",
                    shown(&path)
                )));
            }
        }
        Ok(())
    }

    fn tables(&self, path: &str) -> Vec<&RootSettings> {
        let from_settings = relative(&self.settings_folder, path);
        let tables = self.settings.roots.iter();
        match from_settings.strip_prefix("./") {
            Some(folder) => tables.filter(|it| it.path.matches(folder)).collect(),
            None => Vec::new(),
        }
    }

    fn last<T>(&self, path: &str, key: impl Fn(&RootSettings) -> Option<T>) -> Option<T> {
        self.tables(path).into_iter().rev().find_map(key)
    }

    fn setup_folder(&self, table: &RootSettings) -> Option<String> {
        join(&self.settings_folder, table.setup.as_ref()?)
    }

    /// The root, with the settings of the one at `named`; or why it cannot be read.
    /// Variable files that are missing are left out.
    pub(crate) fn load(
        &self,
        Root {
            path, environment, ..
        }: &Root,
        named: &str,
    ) -> Result<Fetched<Configuration>> {
        let tables = self.tables(named);
        let files: Vec<_> = tables
            .iter()
            .flat_map(|it| &it.var_files)
            .chain(&environment.var_files)
            .cloned()
            .collect();
        let (tree, limits) = (&*self.tree, &self.settings.limits);
        let readable = |loaded: Result<Configuration>| match loaded {
            Err(error) if error.is::<BadInput>() => Ok(Fetched::Unavailable(error.to_string())),
            loaded => loaded.map(Fetched::Ready),
        };
        let mut configuration = ready!(readable(load_from(tree, path, &files, limits))?);
        for (name, value) in tables.iter().flat_map(|it| &it.variables) {
            let text = match value {
                Value::String(text) => text.clone(),
                other => other.to_string().replace("${", "$${").replace("%{", "%%{"),
            };
            configuration.variables.insert(name.clone(), text);
        }
        configuration.workspace = self
            .last(named, |table| table.workspace.clone())
            .or(environment.workspace.clone());
        configuration.pipeline_variables = environment.variables.clone();
        configuration.engine.pipeline_runs_opentofu =
            self.pipeline_engine()? == Some(EngineKind::OpenTofu);
        if configuration.is_unit() {
            return Ok(Fetched::Ready(configuration));
        }
        let survey = self.survey()?;
        survey.give_variables(&mut configuration);
        configuration.backend_configs = survey.backend_configs(tree, &configuration)?;
        readable(load::with_computed_modules(tree, configuration, limits))
    }

    /// The same for the root as it is now, whose variable files must be there.
    pub(crate) fn load_strictly(&self, root: &Root) -> Result<Fetched<Configuration>> {
        let path = &root.path;
        let configuration = ready!(self.load(root, path)?);
        let mut wanted = self.tables(path).into_iter().flat_map(|it| &it.var_files);
        if let Some(file) = wanted.find(|file| !configuration.variable_files.contains(file)) {
            return Err(bad_input(format!(
                "[[roots]] gives {} the variable file {file}, which is not there; the path is relative to the root",
                shown(path)
            )));
        }
        Ok(Fetched::Ready(configuration))
    }

    /// A root near this one whose own constraint refuses the engine that a version file names for both.
    pub(crate) fn refuses_pin(&self, path: &str, pinned: &Version) -> Result<Option<String>> {
        let near = self.roots()?.into_iter().filter(|it| it != path);
        let shared = |it: &String| {
            ancestors(it)
                .filter(|it| ancestors(path).contains(it))
                .count()
        };
        for root in near
            .sorted_by_key(|it| std::cmp::Reverse(shared(it)))
            .take(NEAR_ROOTS)
        {
            if let Fetched::Ready(configuration) = self.load(&Root::at(&root), &root)?
                && let required = hcl::requirements(&configuration)
                && required.engine_version.as_ref() == Some(pinned)
                && !required.engine.allows(pinned)
            {
                return Ok(Some(root));
            }
        }
        Ok(None)
    }

    /// A root's set-up configuration, with its folder as written.
    pub(crate) fn setup(&self, path: &str) -> Result<Option<(String, Fetched<Configuration>)>> {
        let Some(written) = self.last(path, |table| table.setup.clone()) else {
            return Ok(None);
        };
        let configuration = match join(&self.settings_folder, &written) {
            Some(folder) if is_module(&*self.tree, &folder) => {
                self.load(&Root::at(&folder), &folder)?
            }
            _ => Fetched::Unavailable("there is none in that folder".into()),
        };
        Ok(Some((written, configuration)))
    }

    /// An annotation belongs on the file that a link leads to, or that a stack has copied.
    pub(crate) fn follow_link(&self, file: &mut String) {
        if let Resolved::File(real, _) = self.tree.resolve(file) {
            *file = self.generated.origin(&real);
        }
    }

    /// Whether or not it is among the roots.
    pub(crate) fn may_hold_a_unit(&self, folder: &str) -> bool {
        let has = |folder: &str, name| {
            join(folder, name).is_some_and(|it| self.tree.resolve(&it) != Resolved::Missing)
        };
        [UNIT_FILE, "terragrunt.hcl.json", STACK_FILE]
            .into_iter()
            .any(|it| has(folder, it))
            || matches!(self.tree.resolve(folder), Resolved::File(..))
            || ancestors(folder).any(|it| {
                self.generated.lost.contains_key(it) || (!it.is_empty() && has(it, ".git"))
            })
    }

    /// Those of `[check]`, as the tables of the root at `path` override them.
    pub(crate) fn rules(&self, path: Option<&str>) -> Rules {
        let check = &self.settings.check;
        let fails = |key: fn(&RootSettings) -> Option<Policy>, usual| {
            path.and_then(|it| self.last(it, key)).unwrap_or(usual) == Policy::Fail
        };
        let protected = path.and_then(|it| self.last(it, |table| table.protected.clone()));
        let protected = protected.unwrap_or_else(|| check.protected.clone());
        Rules {
            deletions_fail: fails(|it| it.deletions, check.deletions),
            protected: protected.into_iter().map(|it| it.0).collect(),
            inconclusive_fails: fails(|it| it.inconclusive, check.inconclusive),
        }
    }

    pub(crate) fn depth(&self, path: &str) -> Depth {
        self.last(path, |table| table.depth)
            .unwrap_or(self.settings.check.depth)
    }
}
