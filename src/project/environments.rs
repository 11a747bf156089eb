//! The variable files and workspaces that a root is really run with.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;
use regex::Regex;

use crate::hcl::Outline;
use crate::hcl::modules::Module;
use crate::model::{
    Configuration, ancestors, folder_of, is_automatic_variable_file, is_source, is_terragrunt_file,
    is_variable_file, join, name_of, relative,
};
use crate::project::pipeline::{Command, Pipeline};
use crate::project::tree::{Resolved, Tree, all_files};
use crate::text::pattern;

const LARGEST_FILE: u64 = 8 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Environment {
    /// Relative to the root. The last is its own, and those before it are shared.
    pub(crate) var_files: Vec<String>,
    pub(crate) workspace: Option<String>,
    /// What a Terragrunt unit's `get_env` reads.
    pub(crate) variables: BTreeMap<String, String>,
    /// Nothing names its files: they only lie near the root and fit it.
    pub(super) is_guessed: bool,
}

impl Environment {
    pub(crate) fn name(&self) -> Option<String> {
        let variables = self
            .variables
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .reduce(|all, it| all + " " + &it);
        self.workspace
            .clone()
            .or_else(|| self.var_files.last().cloned())
            .or(variables)
    }

    /// What stays when its files move.
    pub(crate) fn short_name(&self) -> Option<String> {
        self.workspace
            .clone()
            .or_else(|| self.var_files.last().map(|it| label(it).to_owned()))
            .or_else(|| self.name())
    }
}

/// What tells a variable file from its like: `prod`, of `env/prod.tfvars` and of `prod/terraform.tfvars`.
pub(super) fn label(path: &str) -> &str {
    match name_of(path).split('.').next().unwrap_or_default() {
        "terraform" | "variables" | "vars" | "main" | "values" | "input" | "inputs"
            if !matches!(name_of(folder_of(path)), "" | "." | "..") =>
        {
            name_of(folder_of(path))
        }
        stem => stem,
    }
}

/// What a whole repository has to say of environments.
pub(super) struct Survey {
    pub(super) pipeline: Pipeline,
    pub(super) paths: BTreeSet<String>,
    /// Each with its keys. Those that a root reads unasked are not here.
    var_files: BTreeMap<String, BTreeSet<String>>,
    pub(super) modules: BTreeSet<String>,
}

impl Survey {
    pub(super) fn of(tree: &dyn Tree) -> Result<Self> {
        let paths = all_files(tree, "")?;
        let modules: BTreeSet<_> = paths
            .iter()
            .filter(|it| is_source(it))
            .map(|it| folder_of(it).to_owned())
            .collect();
        let mut var_files = BTreeMap::new();
        for path in paths.iter().filter(|it| {
            is_variable_file(it)
                && !(is_automatic_variable_file(it) && modules.contains(folder_of(it)))
        }) {
            if let Resolved::File(real, ..=LARGEST_FILE) = tree.resolve(path) {
                var_files.insert(
                    path.clone(),
                    Outline::new(path, &tree.read(&real)?)
                        .nodes
                        .into_iter()
                        .map(|it| it.name)
                        .collect(),
                );
            }
        }
        Ok(Self {
            pipeline: Pipeline::read(tree, &paths)?,
            var_files,
            modules,
            paths,
        })
    }

    /// Never empty. `root` is as it loads with none.
    pub(super) fn environments(&self, root: &Configuration) -> Vec<Environment> {
        let found = if root.is_unit() {
            self.of_unit(root)
        } else {
            self.of_module(root)
        };
        let mut found = found
            .into_iter()
            .sorted_by_key(|it| (it.name(), std::cmp::Reverse(it.var_files.len())))
            .dedup_by(|one, other| one.name() == other.name())
            .collect_vec();
        found.extend(found.is_empty().then(Environment::default));
        found
    }

    fn of_unit(&self, unit: &Configuration) -> Vec<Environment> {
        let text = unit
            .files
            .iter()
            .filter(|(path, _)| is_terragrunt_file(path))
            .map(|(_, it)| String::from_utf8_lossy(it))
            .join("\n");
        let read: BTreeSet<_> = pattern!(r#"get_env\(\s*"(\w+)""#)
            .captures_iter(&text)
            .map(|it| it[1].to_owned())
            .collect();
        let given = self.pipeline.variables.iter().map(|job| {
            job.iter()
                .filter(|(name, _)| read.contains(*name))
                .map(|(name, it)| (name.clone(), it.clone()))
                .collect::<BTreeMap<_, _>>()
        });
        let given = given.filter(|it| !it.is_empty()).unique().collect_vec();
        let is_part_of = |one: &BTreeMap<_, _>, other: &BTreeMap<_, _>| {
            one != other && one.iter().all(|(name, it)| other.get(name) == Some(it))
        };
        // A folder that is named for one of them is run with no other.
        let is_named = |it: &BTreeMap<String, String>| {
            it.values()
                .any(|value| unit.root.split('/').contains(&value.as_str()))
        };
        let whole = given.iter().filter(|one| {
            !given.iter().any(|other| is_part_of(one, other))
                && (is_named(one) || !given.iter().any(is_named))
        });
        whole
            .map(|it| Environment {
                variables: it.clone(),
                ..Environment::default()
            })
            .collect()
    }

    fn of_module(&self, configuration: &Configuration) -> Vec<Environment> {
        let root = configuration.root.as_str();
        let own = self
            .pipeline
            .commands
            .iter()
            .filter(|it| it.root.as_deref() == Some(root))
            .collect_vec();
        let reads_workspace = || {
            configuration.files.iter().any(|(path, it)| {
                is_source(path) && String::from_utf8_lossy(it).contains(".workspace")
            })
        };
        let module = (!self.var_files.is_empty()).then(|| Module::read(&configuration.files, root));
        let declared: BTreeSet<_> = module
            .iter()
            .flat_map(|it| it.blocks("variable"))
            .map(|(_, it)| it.label(0))
            .collect();
        if !own.is_empty() {
            let of = |command: &Command| Environment {
                var_files: command
                    .var_files
                    .iter()
                    .filter(|it| join(root, it).is_some_and(|it| self.var_files.contains_key(&it)))
                    .cloned()
                    .collect(),
                workspace: command.workspace.clone(),
                ..Environment::default()
            };
            let found = own.into_iter().map(of).collect_vec();
            if found.iter().any(|it| it.name().is_some()) {
                return found;
            }
        }
        let commands = self.pipeline.commands.iter().filter(|it| it.root.is_none());
        let mut sets = commands
            .flat_map(|it| self.named_by(it, root, &declared))
            .collect_vec();
        let is_guessed = sets.is_empty();
        if is_guessed {
            sets = self.near(root, &declared);
        }
        let beside = if is_guessed {
            Vec::new()
        } else {
            self.beside(&sets, root, &declared)
        };
        let workspaces = &self.pipeline.workspaces;
        if sets.is_empty() && !workspaces.is_empty() && reads_workspace() {
            return workspaces
                .iter()
                .map(|it| Environment {
                    workspace: Some(it.clone()),
                    ..Environment::default()
                })
                .collect();
        }
        let of = |(set, is_guessed): (Vec<&str>, bool)| Environment {
            workspace: set.last().map(|it| label(it).to_owned()).filter(|it| {
                (self.pipeline.computes_workspace || workspaces.contains(it)) && reads_workspace()
            }),
            var_files: set
                .iter()
                .map(|it| relative(root, it).trim_start_matches("./").to_owned())
                .collect(),
            is_guessed,
            ..Environment::default()
        };
        let sets = sets.into_iter().map(|it| (it, is_guessed));
        sets.chain(beside.into_iter().map(|it| (it, true)))
            .map(of)
            .collect()
    }

    /// Files in the root that could take the place of one that the pipeline names: another pipeline may apply those.
    fn beside<'a>(
        &'a self,
        sets: &[Vec<&'a str>],
        root: &str,
        declared: &BTreeSet<&str>,
    ) -> Vec<Vec<&'a str>> {
        let unnamed = self.within(root).filter(|it| {
            !sets.concat().contains(it) && !is_shared(it) && self.fit(it, declared) >= 75
        });
        let others = unnamed.filter_map(|other| {
            sets.iter().find_map(|set| {
                let (own, shared) = set.split_last()?;
                let is_alike = (folder_of(own) == folder_of(other)
                    || name_of(own) == name_of(other))
                    && !self.var_files[*own].is_disjoint(&self.var_files[other]);
                is_alike.then(|| [shared, &[other]].concat())
            })
        });
        others.collect()
    }

    /// The variable files that lie in a root and in no module below it, but for samples.
    pub(super) fn within<'a>(&'a self, root: &str) -> impl Iterator<Item = &'a str> {
        self.var_files
            .keys()
            .map(String::as_str)
            .filter(move |path| {
                let holder = ancestors(folder_of(path)).find(|it| self.modules.contains(*it));
                holder == Some(root) && !is_sample(&relative(root, path))
            })
    }

    /// The share of a file's keys that are the root's variables, in percent.
    fn fit(&self, path: &str, declared: &BTreeSet<&str>) -> usize {
        self.var_files.get(path).map_or(0, |keys| {
            100 * keys
                .iter()
                .filter(|it| declared.contains(it.as_str()))
                .count()
                / keys.len().max(1)
        })
    }

    /// Whether the file lies in another root than this one.
    pub(super) fn is_anothers(&self, path: &str, root: &str) -> bool {
        ancestors(folder_of(path))
            .find(|it| self.modules.contains(*it))
            .is_some_and(|it| !ancestors(root).contains(&it))
    }

    /// Whether files are named for their roots here, and this one for a root beside this root.
    fn is_a_siblings(&self, path: &str, root: &str) -> bool {
        let mut siblings = self
            .modules
            .iter()
            .filter(|it| folder_of(it) == folder_of(root));
        !is_named_for(path, root)
            && siblings.any(|it| is_named_for(path, it))
            && self
                .var_files
                .keys()
                .any(|it| is_named_for(it, root) && !ancestors(folder_of(it)).contains(&root))
    }

    /// One set of files for each value that the command's computed part can have.
    fn named_by(&self, command: &Command, root: &str, declared: &BTreeSet<&str>) -> Vec<Vec<&str>> {
        let matches = |written: &String| {
            let anchored = [root, &command.folder, ""]
                .into_iter()
                .filter_map(|folder| join(folder, written));
            let forms = anchored
                .chain(written.strip_prefix("*/").map(str::to_owned))
                .filter_map(|it| {
                    Regex::new(&format!(
                        "^{}$",
                        it.split('*').map(regex::escape).join("(.+)")
                    ))
                    .ok()
                });
            let mut found = forms.map(|form| {
                let files = self.var_files.keys().filter(|it| {
                    !self.is_anothers(it, root) && !is_sample(it) && self.fit(it, declared) > 0
                });
                files
                    .filter(|it| form.is_match(it))
                    .map(String::as_str)
                    .collect_vec()
            });
            let mut found = found.find(|it| !it.is_empty()).unwrap_or_default();
            // Where the root's own name is one of the computed parts, the other roots' files match too.
            let is_its_own = |path: &&str| is_named_for(path, root);
            if found.iter().any(is_its_own) {
                found.retain(is_its_own);
            }
            let best = found
                .iter()
                .map(|it| self.fit(it, declared))
                .max()
                .unwrap_or_default();
            found.retain(|it| 2 * self.fit(it, declared) >= best);
            found
        };
        // A name that is wholly computed says no more than that there is a file.
        let all = command
            .var_files
            .iter()
            .filter(|it| is_variable_file(it) || it.contains('/'))
            .map(matches)
            .collect_vec();
        let Some(varying) = all.iter().max_by_key(|it| it.len()) else {
            return Vec::new();
        };
        let set = |own: &str| {
            let picked = all.iter().filter_map(|files| match files[..] {
                [only] => Some(only),
                _ => files
                    .iter()
                    .find(|it| **it == own)
                    .or(files.iter().find(|it| label(it) == label(own)))
                    .copied(),
            });
            picked.unique().collect_vec()
        };
        let own = varying
            .iter()
            .filter(|it| varying.len() == 1 || !is_shared(it));
        own.map(|it| set(it)).collect()
    }

    /// Those in the root, else those in the nearest folder above it, that no other root holds.
    fn near(&self, root: &str, declared: &BTreeSet<&str>) -> Vec<Vec<&str>> {
        let fitting = self
            .var_files
            .keys()
            .map(String::as_str)
            .filter(|it| {
                !self.is_anothers(it, root)
                    && !is_sample(&relative(root, it))
                    && !self.is_a_siblings(it, root)
                    && self.fit(it, declared) >= 75
            })
            .collect_vec();
        let mut within = ancestors(root).take(3).map(|top| {
            fitting
                .iter()
                .copied()
                .filter(|it| ancestors(folder_of(it)).contains(&top))
                .collect_vec()
        });
        let (shared, own): (Vec<_>, Vec<_>) = within
            .find(|it| !it.is_empty())
            .unwrap_or_default()
            .into_iter()
            .partition(|it| is_shared(it));
        if own.is_empty() {
            return Vec::from_iter((!shared.is_empty()).then_some(shared));
        }
        // Files of one folder that set different variables are parts of one environment.
        let folders = own
            .into_iter()
            .into_group_map_by(|it| folder_of(it))
            .into_values();
        let sets = folders.flat_map(|files| {
            match files
                .iter()
                .flat_map(|it| &self.var_files[*it])
                .all_unique()
            {
                true => vec![files],
                false => files.into_iter().map(|it| vec![it]).collect(),
            }
        });
        sets.map(|own| [shared.clone(), own].concat()).collect()
    }
}

fn is_named_for(path: &str, root: &str) -> bool {
    !root.is_empty() && path.split(['/', '.']).contains(&name_of(root))
}

fn is_shared(path: &str) -> bool {
    pattern!(r"(?i)^_?(?:common|globals?|shared|base|defaults|all|secrets?)$").is_match(label(path))
}

fn is_sample(path: &str) -> bool {
    pattern!(r"(?i)(?:^|[/._-])(?:examples?|samples?|templates?|fixtures?|tests)[/._-]")
        .is_match(path)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Files;

    const ROOT: &str =
        "variable \"size\" {}\nvariable \"team\" {}\nlocals { w = terraform.workspace }\n";

    fn found(files: &[(&str, &str)]) -> Vec<String> {
        let files = Files::of(&[&[("infra/app/main.tf", ROOT)], files].concat());
        let survey = Survey::of(&files).unwrap();
        let all = survey.environments(&Configuration {
            files,
            root: "infra/app".into(),
            ..Configuration::default()
        });
        all.iter()
            .map(|it| it.var_files.iter().chain(&it.workspace).join(" "))
            .collect()
    }

    const NEAR: [(&str, &str); 5] = [
        ("infra/env/dev.tfvars", "size = 1"),
        ("infra/env/prod.tfvars", "size = 2"),
        ("infra/env/common.tfvars", "team = 1"),
        ("infra/env/backend.tfvars", "bucket = 1"),
        ("infra/env/example.tfvars", "size = 1"),
    ];

    #[test]
    fn files_near_the_root_count_if_their_keys_are_its_variables() {
        assert_eq!(
            found(&NEAR),
            [
                "../env/common.tfvars ../env/dev.tfvars",
                "../env/common.tfvars ../env/prod.tfvars"
            ]
        );
        assert_eq!(
            found(&[
                ("infra/db/main.tf", ""),
                ("infra/db/prod.tfvars", "size = 1"),
                ("infra/app/terraform.tfvars", "size = 1")
            ]),
            [""]
        );
        assert_eq!(
            found(&[
                ("infra/app/a.tfvars", "size = 1"),
                ("infra/app/b.tfvars", "team = 1")
            ]),
            ["a.tfvars b.tfvars"]
        );
    }

    #[test]
    fn a_file_named_for_a_sibling_is_not_the_roots_if_it_has_one_named_for_itself() {
        let sibling = [("infra/db/main.tf", ""), ("env/db/db.tfvars", "size = 1")];
        let with = |own| found(&[&sibling[..], &[("env/app/app.tfvars", own)]].concat());
        assert_eq!(with("size = 2"), ["../../env/app/app.tfvars"]);
        assert_eq!(with(""), [""]);
        assert_eq!(found(&sibling), ["../../env/db/db.tfvars"]);
    }

    #[test]
    fn what_the_pipeline_names_comes_first() {
        let with = |path, text| found(&[&NEAR[..], &[(path, text)]].concat());
        assert_eq!(
            with(
                "Makefile",
                "plan:\r\n\tterraform plan \\\r\n\t-var-file=\"../env/prod.tfvars\"\r\n"
            ),
            ["../env/prod.tfvars"]
        );
        let workflow = "\u{feff}run: |\n  terraform workspace select ${{ inputs.env }}\n  terraform plan -var-file ${{ github.workspace }}/infra/env/${{ inputs.env }}.tfvars\n";
        assert_eq!(
            with(".github/workflows/plan.yml", workflow),
            ["../env/dev.tfvars dev", "../env/prod.tfvars prod"]
        );
        let atlantis = "projects:\n- {dir: ./infra/app, workspace: dev, workflow: w}\nworkflows:\n  w:\n    plan:\n      steps:\n      - plan:\n          extra_args: [-var-file, ../env/$WORKSPACE.tfvars]\n";
        assert_eq!(with("atlantis.yaml", atlantis), ["../env/dev.tfvars dev"]);
    }

    #[test]
    fn a_file_beside_the_one_that_the_pipeline_names_is_an_environment_too() {
        let files = [
            ("Makefile", "terraform plan -var-file=env/dev.tfvars"),
            ("infra/app/env/dev.tfvars", "size = 1"),
            ("infra/app/env/prod.tfvars", "size = 2"),
            ("infra/app/env/backend.tfvars", "bucket = 2"),
        ];
        assert_eq!(found(&files), ["env/dev.tfvars", "env/prod.tfvars"]);
    }

    #[test]
    fn a_project_may_take_its_settings_from_another() {
        let atlantis =
            "projects:\n- &app {dir: infra/app, workspace: dev}\n- <<: *app\n  workspace: prod\n";
        assert_eq!(found(&[("atlantis.yaml", atlantis)]), ["dev", "prod"]);
    }

    #[test]
    fn a_matrix_names_workspaces() {
        let workflow = "jobs:\n  plan:\n    strategy:\n      matrix:\n        stage: [a, b]\n    env:\n      TF_WORKSPACE: ${{ matrix.stage }}\n";
        assert_eq!(
            found(&[(".github/workflows/plan.yml", workflow)]),
            ["a", "b"]
        );
    }
}
