//! What a repository's workflows, Makefiles, scripts and `atlantis.yaml` give the engine.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;

use crate::model::{EngineKind, contained_path, folder_of, name_of};
use crate::project::calls::Job;
use crate::project::tree::{Resolved, Tree};
use crate::text::{decode, pattern};

pub(super) const LARGEST_FILE: u64 = 1 << 20;

#[derive(Default)]
pub(super) struct Pipeline {
    pub(super) commands: Vec<Command>,
    /// Those that are selected by name, apart from any one command.
    pub(super) workspaces: BTreeSet<String>,
    /// Whether a workspace is selected whose name is computed.
    pub(super) computes_workspace: bool,
    /// For each job of a workflow, the variables that it sets to plain text.
    pub(super) variables: Vec<BTreeMap<String, String>>,
    pub(super) jobs: Vec<Job>,
    /// Those that a command runs, or that a workflow installs.
    pub(super) engines: BTreeSet<EngineKind>,
    /// The files that may name environments and cannot be read, each with the cause.
    pub(super) unreadable: Vec<(String, String)>,
}

/// One call of the engine.
#[derive(Default)]
pub(super) struct Command {
    /// Of the file that it is written in.
    pub(super) folder: String,
    /// The root, where that is certain.
    pub(super) root: Option<String>,
    /// With `*` for each part that is computed.
    pub(super) var_files: Vec<String>,
    pub(super) workspace: Option<String>,
}

fn is_pipeline_file(path: &str) -> bool {
    pattern!(r"(?i)(?:^|/)(?:\.(?:github|circleci|buildkite|azuredevops)/.*\.ya?ml|(?:gnu)?makefile|justfile|jenkinsfile|[^/]*\.(?:mk|sh)|[^/]*(?:pipeline|gitlab-ci|taskfile|buildspec|cloudbuild|atlantis)[^/]*\.ya?ml)$").is_match(path)
}

impl Pipeline {
    pub(super) fn read(tree: &dyn Tree, paths: &BTreeSet<String>) -> Result<Self> {
        let mut pipeline = Self::default();
        for path in paths.iter().filter(|it| is_pipeline_file(it)) {
            let Resolved::File(real, ..=LARGEST_FILE) = tree.resolve(path) else {
                continue;
            };
            let text = decode(&tree.read(&real)?).unwrap_or_default();
            let is_yaml = path.ends_with(".yml") || path.ends_with(".yaml");
            let is_atlantis = is_yaml && name_of(path).to_lowercase().starts_with("atlantis.");
            let is_workflow = is_yaml && path.starts_with(".github/workflows/");
            let yaml = (is_atlantis || is_workflow)
                .then(|| yaml(&text))
                .transpose();
            let yaml = yaml.unwrap_or_else(|error| {
                let matters = is_atlantis
                    || pattern!(r"(?i)terraform|tofu|terragrunt|TF_VAR_").is_match(&text);
                (pipeline.unreadable).extend(matters.then(|| (path.clone(), error.to_string())));
                None
            });
            match yaml.unwrap_or_default() {
                yaml if is_atlantis => pipeline.read_atlantis(path, &yaml),
                yaml => {
                    pipeline.read_commands(folder_of(path), &text, &yaml);
                    pipeline.read_jobs(path, &yaml);
                    if !is_workflow {
                        pipeline.add_job(path, Job::default(), &text);
                    }
                }
            }
        }
        Ok(pipeline)
    }

    fn read_atlantis(&mut self, path: &str, yaml: &Value) {
        for project in yaml["projects"].as_array().into_iter().flatten() {
            let workspace = project["workspace"].as_str().unwrap_or("default");
            let plan =
                &yaml["workflows"][project["workflow"].as_str().unwrap_or("default")]["plan"];
            let steps = strings(plan).join(" ");
            let steps = steps
                .replace("$WORKSPACE", workspace)
                .replace("${WORKSPACE}", workspace);
            let steps = steps.replace("$PROJECT_NAME", project["name"].as_str().unwrap_or("*"));
            let root = project["dir"].as_str().and_then(contained_path);
            let named = Some(workspace.to_owned()).filter(|it| it != "default");
            let mut job = Job {
                file: path.to_owned(),
                project: root.clone().map(|it| (it, named.clone())),
                ..Job::default()
            };
            for step in plan["steps"].as_array().into_iter().flatten() {
                let set = &step["env"];
                let value =
                    scalar(&set["value"]).unwrap_or_else(|| format!("$({})", set["command"]));
                job.export(set["name"].as_str().unwrap_or_default(), value);
                job.read(
                    &strings(step)
                        .join(" ")
                        .replace("$WORKSPACE", workspace)
                        .replace("${WORKSPACE}", workspace),
                );
            }
            self.jobs.push(job);
            self.commands.push(Command {
                root,
                // Atlantis passes the first of these unasked.
                var_files: std::iter::once(format!("env/{workspace}.tfvars"))
                    .chain(var_files(&steps))
                    .unique()
                    .collect(),
                workspace: named,
                ..Command::default()
            });
        }
    }

    fn read_commands(&mut self, folder: &str, text: &str, yaml: &Value) {
        for line in &lines(text) {
            self.engines.extend(engine_of(line));
            let var_files = var_files(line);
            if !var_files.is_empty() {
                self.commands.push(Command {
                    folder: folder.to_owned(),
                    var_files,
                    ..Command::default()
                });
            }
            let selection = pattern!(
                r#"(?:workspace\s+(?:select|new)\s+(?:-\S+\s+)*|\bTF_WORKSPACE\s*[:=]\s*|^\s*workspace:\s*)["']?(?:\$\{\{\s*matrix\.([\w-]+)|([\w.-]+(?:["'\s;|&]|$))|\$)"#
            );
            for found in selection.captures_iter(line) {
                self.computes_workspace |= found.get(2).is_none();
                self.workspaces.extend(found.get(2).map(|it| {
                    it.as_str()
                        .trim_end_matches(|c: char| !c.is_alphanumeric())
                        .to_owned()
                }));
                if let Some(key) = found.get(1) {
                    self.workspaces.extend(
                        jobs(yaml)
                            .flat_map(|it| strings(&it["strategy"]["matrix"][key.as_str()]))
                            .filter(|it| !it.contains('$'))
                            .map(str::to_owned),
                    );
                }
            }
        }
    }

    fn add_job(&mut self, path: &str, mut job: Job, script: &str) {
        job.file = path.to_owned();
        lines(script).iter().for_each(|it| job.read(it));
        self.jobs.push(job);
    }

    fn read_jobs(&mut self, path: &str, yaml: &Value) {
        for written in jobs(yaml) {
            let steps = written["steps"].as_array().into_iter().flatten();
            let levels = [yaml, written].into_iter().chain(steps).collect_vec();
            let settings = levels
                .iter()
                .filter_map(|it| it["env"].as_object())
                .flatten();
            // An inner level's value takes the place of an outer one's.
            let settings: BTreeMap<_, _> = settings
                .filter_map(|(name, it)| Some((name.clone(), scalar(it)?)))
                .collect();
            let mut job = Job::default();
            settings
                .iter()
                .for_each(|(name, it)| job.export(name, it.clone()));
            for level in &levels {
                let places = [level, &level["defaults"]["run"], &level["with"]].into_iter();
                let folders =
                    places.cartesian_product(["working-directory", "working_directory", "path"]);
                job.folders
                    .extend(folders.filter_map(|(it, key)| scalar(&it[key])));
            }
            let script = levels.iter().filter_map(|it| it["run"].as_str()).join("\n");
            self.add_job(path, job, &script);
            self.variables.push(
                settings
                    .into_iter()
                    .filter(|(_, it)| !it.contains('$'))
                    .collect(),
            );
        }
    }
}

fn engine_of(line: &str) -> Option<EngineKind> {
    let call = pattern!(
        r"(?:^|[\s@;&|(/])(terraform|tofu)\s+(?:-chdir=\S+\s+)?(?:init|plan|apply)\b|uses:\W*(?:hashicorp|opentofu)/setup-(terraform|opentofu)@"
    );
    let is_a_title = pattern!(r"^[\s-]*(?:name:|@?echo\b)").is_match(line);
    let (_, [program]) = call.captures(line).filter(|_| !is_a_title)?.extract();
    Some(match program {
        "terraform" => EngineKind::Terraform,
        _ => EngineKind::OpenTofu,
    })
}

/// With its merge keys applied.
fn yaml(text: &str) -> Result<Value> {
    let mut yaml: serde_norway::Value = serde_norway::from_str(text)?;
    yaml.apply_merge()?;
    Ok(serde_json::to_value(yaml)?)
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// Each with its continuations, and none that is a comment.
fn lines(script: &str) -> Vec<String> {
    let joined = pattern!(r"\\\r?\n").replace_all(script, " ");
    let lines = joined
        .lines()
        .filter(|it| !it.trim_start().starts_with('#'));
    lines.map(str::to_owned).collect()
}

fn jobs(workflow: &Value) -> impl Iterator<Item = &Value> {
    workflow["jobs"]
        .as_object()
        .into_iter()
        .flat_map(|it| it.values())
}

fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

/// With `*` for each part that is computed.
pub(super) fn with_wildcards(command: &str) -> String {
    pattern!(r"\$\{\{.*?\}\}|\{\{.*?\}\}|\$+\{[^}]*\}|\$+\([^)]*\)|\$+[\w*@<]+")
        .replace_all(command, "*")
        .into_owned()
}

fn var_files(command: &str) -> Vec<String> {
    if !command.contains("var") {
        return Vec::new();
    }
    let command = with_wildcards(command);
    let found = pattern!(r#"(?i)(?:-var-file[=\s]|\bvar[-_]files?:)\s*((?:["']?[^\s"';|&)]+)+)"#)
        .captures_iter(&command);
    found.map(|it| it[1].replace(['"', '\''], "")).collect()
}
