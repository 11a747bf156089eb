//! What a pipeline's jobs give one root, beyond variable files and workspaces.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;
use regex::Regex;

use super::calls::{Job, PlanCall, is_computed};
use super::environments::{Survey, label};
use super::pipeline::{LARGEST_FILE, with_wildcards};
use super::tree::{Resolved, Tree};
use crate::hcl::Outline;
use crate::hcl::backend::is_address_setting;
use crate::hcl::modules::Module;
use crate::model::{Configuration, PipelineValues, folder_of, join, name_of};
use crate::rewrite::placeholders::variable_files;

impl Survey {
    /// Each with whether it certainly runs this root.
    fn jobs_of(&self, configuration: &Configuration) -> Vec<(&Job, bool)> {
        let (root, jobs) = (&configuration.root, &self.pipeline.jobs);
        let projects = jobs
            .iter()
            .filter_map(|job| Some((job, job.project.as_ref()?)));
        let projects = projects
            .filter(|(_, (folder, _))| folder == root)
            .collect_vec();
        if !projects.is_empty() {
            let own = projects
                .into_iter()
                .filter(|(_, (_, it))| *it == configuration.workspace);
            return own.map(|(job, _)| (job, true)).collect();
        }
        let fitting = jobs
            .iter()
            .filter(|it| it.project.is_none())
            .filter_map(|job| {
                let folders = job
                    .folders
                    .iter()
                    .cartesian_product(["", folder_of(&job.file)]);
                let folders = folders.filter_map(|(it, from)| join(from, it));
                let named = folders.filter(|it| self.modules.contains(it)).collect_vec();
                if !named.is_empty() {
                    return named
                        .contains(root)
                        .then_some((job, named.iter().all_equal()));
                }
                let is_certain = root.is_empty() || folder_of(&job.file) == root;
                (!self.is_anothers(&job.file, root)).then_some((job, is_certain))
            });
        fitting.collect()
    }

    /// Sets the variables on which all calls agree, and records what they may give the others.
    pub(super) fn give_variables(&self, configuration: &mut Configuration) {
        let jobs = self.jobs_of(configuration);
        let is_this_environments = |call: &&PlanCall| {
            let is_used = |file: &String| {
                configuration
                    .variable_files
                    .iter()
                    .any(|it| it.ends_with(name_of(file)))
            };
            call.var_files
                .iter()
                .all(|it| is_computed(it) || is_used(it))
        };
        let implied = PlanCall::default();
        let calls = jobs.iter().flat_map(|&(job, is_certain)| {
            // Another script, or an action, calls the engine for it.
            let implied = (job.plans.is_empty() && !job.exported.is_empty()).then_some(&implied);
            let calls = job.plans.iter().filter(is_this_environments).chain(implied);
            calls.map(move |call| (job, call, is_certain))
        });
        let calls = calls.collect_vec();
        if calls
            .iter()
            .all(|(job, call, _)| job.exported.is_empty() && call.variables.is_empty())
        {
            return;
        }
        let files = variable_files(configuration);
        for (_, block) in Module::read(&configuration.files, &configuration.root).blocks("variable")
        {
            let name = block.label(0);
            let is_in_a_file = files
                .iter()
                .flat_map(|it| &it.nodes)
                .any(|it| it.name == name);
            let mut values = PipelineValues::default();
            for (job, call, is_certain) in &calls {
                let exported = job.exported.get(name).filter(|_| !is_in_a_file);
                let given = call.variables.get(name).or(exported).cloned();
                values.may_be_unset |= given.is_none() || !is_certain;
                match given {
                    Some(it) if is_computed(&it) => values.computed.insert(it),
                    Some(it) => values.literals.insert(it),
                    None => continue,
                };
            }
            let has_its_own = is_in_a_file || block.get("default").is_some();
            // A required value must come from somewhere, and a call that does not show it may pass any.
            if values.may_be_unset && !has_its_own && !values.literals.is_empty() {
                values.computed.insert(String::new());
            }
            values.may_be_unset &= has_its_own;
            match (
                values.literals.iter().at_most_one(),
                values.computed.is_empty(),
            ) {
                _ if configuration.variables.contains_key(name) => {}
                (Ok(None), true) => {}
                (Ok(Some(only)), true) if !values.may_be_unset => {
                    configuration
                        .variables
                        .insert(name.to_owned(), only.clone());
                }
                _ => drop(configuration.undecided.insert(name.to_owned(), values)),
            }
        }
    }

    /// For each state that the pipeline may initialise the root with, the settings that say which.
    pub(super) fn backend_configs(
        &self,
        tree: &dyn Tree,
        configuration: &Configuration,
    ) -> Result<BTreeSet<BTreeMap<String, String>>> {
        let mut found = BTreeSet::new();
        for (job, _) in self.jobs_of(configuration) {
            for arguments in &job.inits {
                let (pairs, files): (Vec<_>, Vec<_>) =
                    arguments.iter().partition(|it| it.contains('='));
                let pairs = pairs.iter().filter_map(|it| it.split_once('='));
                let pairs = pairs
                    .map(|(name, it)| (name.to_owned(), it.to_owned()))
                    .collect_vec();
                let paths = files
                    .iter()
                    .flat_map(|it| self.backend_files(it, job, configuration));
                found.extend(files.is_empty().then(|| pairs.clone()));
                for path in paths {
                    let Resolved::File(real, ..=LARGEST_FILE) = tree.resolve(path) else {
                        continue;
                    };
                    let file = Outline::new(path, &tree.read(&real)?);
                    let settings = file
                        .nodes
                        .iter()
                        .map(|it| (it.name.clone(), file.bare(it).to_owned()));
                    found.insert(settings.chain(pairs.clone()).collect());
                }
            }
        }
        let addresses = found.into_iter().map(|it| {
            it.into_iter()
                .filter(|(name, _)| is_address_setting(name))
                .collect()
        });
        Ok(addresses
            .filter(|it: &BTreeMap<_, _>| !it.is_empty())
            .collect())
    }

    /// Of several, those named like the environment, if any is.
    fn backend_files(&self, written: &str, job: &Job, configuration: &Configuration) -> Vec<&str> {
        let written = with_wildcards(written);
        let anchored = [&configuration.root, folder_of(&job.file), ""]
            .into_iter()
            .filter_map(|it| join(it, &written));
        let forms = anchored.chain(written.strip_prefix("*/").map(str::to_owned));
        let mut found = forms
            .filter(|_| written.contains(|c| c != '*' && c != '/'))
            .filter_map(|form| {
                let form = Regex::new(&format!(
                    "^{}$",
                    form.split('*').map(regex::escape).join(".+")
                ))
                .ok()?;
                let paths = self.paths.iter().map(String::as_str);
                Some(
                    paths
                        .filter(|it| {
                            form.is_match(it) && !self.is_anothers(it, &configuration.root)
                        })
                        .collect_vec(),
                )
            });
        let mut found = found.find(|it| !it.is_empty()).unwrap_or_default();
        let environment = configuration.workspace.as_deref();
        let environment = environment.or(configuration.variable_files.last().map(|it| label(it)));
        let is_its_own = |path: &&str| {
            path.split(['/', '.', '-', '_'])
                .any(|it| Some(it) == environment)
        };
        if found.iter().any(is_its_own) {
            found.retain(is_its_own);
        }
        found
    }
}
