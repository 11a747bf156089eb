//! What a repository's workflows, Makefiles, scripts and `atlantis.yaml` give the engine.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;

use crate::model::{contained_path, folder_of, name_of};
use crate::project::tree::{Resolved, Tree};
use crate::text::{decode, pattern};

const LARGEST_FILE: u64 = 1 << 20;

#[derive(Default)]
pub(super) struct Pipeline {
    pub(super) commands: Vec<Command>,
    /// Those that are selected by name, apart from any one command.
    pub(super) workspaces: BTreeSet<String>,
    /// Whether a workspace is selected whose name is computed.
    pub(super) computes_workspace: bool,
    /// For each job of a workflow, the variables that it sets to plain text.
    pub(super) variables: Vec<BTreeMap<String, String>>,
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
            let yaml: Value = serde_norway::from_str(&text).unwrap_or_default();
            if name_of(path).to_lowercase().starts_with("atlantis.") {
                pipeline.read_atlantis(&yaml);
            } else {
                pipeline.read_commands(folder_of(path), &text);
                pipeline.read_jobs(&yaml);
            }
        }
        Ok(pipeline)
    }

    fn read_atlantis(&mut self, yaml: &Value) {
        for project in yaml["projects"].as_array().into_iter().flatten() {
            let workspace = project["workspace"].as_str().unwrap_or("default");
            let steps = strings(
                &yaml["workflows"][project["workflow"].as_str().unwrap_or("default")]["plan"],
            )
            .join(" ");
            let steps = steps
                .replace("$WORKSPACE", workspace)
                .replace("${WORKSPACE}", workspace);
            let steps = steps.replace("$PROJECT_NAME", project["name"].as_str().unwrap_or("*"));
            self.commands.push(Command {
                root: project["dir"].as_str().and_then(contained_path),
                // Atlantis passes the first of these unasked.
                var_files: std::iter::once(format!("env/{workspace}.tfvars"))
                    .chain(var_files(&steps))
                    .unique()
                    .collect(),
                workspace: Some(workspace.to_owned()).filter(|it| it != "default"),
                ..Command::default()
            });
        }
    }

    fn read_commands(&mut self, folder: &str, text: &str) {
        let joined = pattern!(r"\\\r?\n").replace_all(text, " ");
        for line in joined
            .lines()
            .filter(|it| !it.trim_start().starts_with('#'))
        {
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
                    let yaml: Value = serde_norway::from_str(text).unwrap_or_default();
                    self.workspaces.extend(
                        jobs(&yaml)
                            .flat_map(|it| strings(&it["strategy"]["matrix"][key.as_str()]))
                            .filter(|it| !it.contains('$'))
                            .map(str::to_owned),
                    );
                }
            }
        }
    }

    fn read_jobs(&mut self, yaml: &Value) {
        for job in jobs(yaml) {
            let steps = job["steps"].as_array().into_iter().flatten();
            let settings = [yaml, job]
                .into_iter()
                .chain(steps)
                .filter_map(|it| it["env"].as_object())
                .flatten();
            let plain = settings.filter_map(|(name, value)| {
                Some((
                    name.clone(),
                    value.as_str().filter(|it| !it.contains('$'))?.to_owned(),
                ))
            });
            self.variables.push(plain.collect());
        }
    }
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

fn var_files(command: &str) -> Vec<String> {
    if !command.contains("var") {
        return Vec::new();
    }
    let command = pattern!(r"\$\{\{.*?\}\}|\{\{.*?\}\}|\$+\{[^}]*\}|\$+\([^)]*\)|\$+[\w*@<]+")
        .replace_all(command, "*");
    let found = pattern!(r#"(?i)(?:-var-file[=\s]|\bvar[-_]files?:)\s*((?:["']?[^\s"';|&)]+)+)"#)
        .captures_iter(&command);
    found.map(|it| it[1].replace(['"', '\''], "")).collect()
}
