//! A job on a runner: its variables, its workspace and the files that it leaves.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use super::{GitHub, REPOSITORY, TOKEN};
use crate::support::{finished, tfsleuth, write_files};

pub(crate) struct Job {
    command: Command,
    folder: TempDir,
}

pub(crate) struct Finished {
    pub(crate) outputs: BTreeMap<String, String>,
    pub(crate) summary: String,
    /// Standard output, then standard error.
    pub(crate) log: String,
    pub(crate) folder: TempDir,
}

impl GitHub {
    pub(crate) fn job(&self, event: &str, payload: &Value) -> Job {
        let folder = TempDir::new().unwrap();
        let path = |name: &str| folder.path().join(name);
        std::fs::create_dir(path("workspace")).unwrap();
        std::fs::write(path("event.json"), payload.to_string()).unwrap();
        let mut command = tfsleuth();
        command
            .current_dir(path("workspace"))
            .env("GITHUB_ACTIONS", "true")
            .env("GITHUB_EVENT_NAME", event)
            .env("GITHUB_EVENT_PATH", path("event.json"))
            .env("GITHUB_REPOSITORY", REPOSITORY)
            .env("GITHUB_API_URL", self.api_url())
            .env("GITHUB_SERVER_URL", self.server_url())
            .env("GITHUB_RUN_ID", "9")
            .env("GITHUB_OUTPUT", path("outputs"))
            .env("GITHUB_STEP_SUMMARY", path("summary"))
            .env("RUNNER_TEMP", path("temp"))
            .env("INPUT_GITHUB_TOKEN", TOKEN)
            // The runner passes an input that has no value as an empty string.
            .envs(["APP_ID", "POST", "SHARD", "JOBS"].map(|name| (format!("INPUT_{name}"), "")));
        Job { command, folder }
    }
}

impl Job {
    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub(crate) fn input(self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env(&format!("INPUT_{}", name.to_uppercase()), value)
    }

    pub(crate) fn stdin(mut self, text: &str) -> Self {
        let path = self.folder.path().join("stdin");
        std::fs::write(&path, text).unwrap();
        self.command.stdin(std::fs::File::open(path).unwrap());
        self
    }

    pub(crate) fn workspace(&self) -> PathBuf {
        self.folder.path().join("workspace")
    }

    pub(crate) fn files(self, files: &[(&str, &str)]) -> Self {
        write_files(&self.workspace(), files);
        self
    }

    #[track_caller]
    pub(crate) fn action(mut self, status: i32) -> Finished {
        self.command.arg("action");
        self.run(status)
    }

    #[track_caller]
    pub(crate) fn publish(mut self, reports: &[Value], status: i32) -> Finished {
        self.command.arg("publish");
        for (index, report) in reports.iter().enumerate() {
            let path = self.folder.path().join(format!("{index}.json"));
            std::fs::write(&path, report.to_string()).unwrap();
            self.command.arg(path);
        }
        self.run(status)
    }

    #[track_caller]
    fn run(mut self, status: i32) -> Finished {
        let output = finished(&mut self.command, status);
        let read =
            |name| std::fs::read_to_string(self.folder.path().join(name)).unwrap_or_default();
        Finished {
            outputs: outputs(&read("outputs")),
            summary: read("summary"),
            log: String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
            folder: self.folder,
        }
    }
}

/// Reads `GITHUB_OUTPUT` by the runner's rules, less the outputs that are empty.
fn outputs(text: &str) -> BTreeMap<String, String> {
    let mut outputs = BTreeMap::new();
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        let (name, value) = match line.split_once("<<") {
            Some((name, end)) => {
                let value: Vec<_> = lines.by_ref().take_while(|line| *line != end).collect();
                (name, value.join("\n"))
            }
            None => line
                .split_once('=')
                .map(|(name, value)| (name, value.to_owned()))
                .unwrap(),
        };
        outputs.insert(name.to_owned(), value);
    }
    outputs.retain(|_, value| !value.is_empty());
    outputs
}

impl Finished {
    pub(crate) fn output(&self, name: &str) -> &str {
        self.outputs.get(name).map_or("", String::as_str)
    }

    pub(crate) fn report(&self) -> Value {
        serde_json::from_slice(&std::fs::read(self.output("report")).unwrap()).unwrap()
    }

    /// The workflow commands in the log that the runner would obey, less the pauses.
    pub(crate) fn commands(&self) -> Vec<&str> {
        let mut resume: Option<String> = None;
        let mut commands = Vec::new();
        for line in self.log.split(['\n', '\r']).map(str::trim_start) {
            if let Some(expected) = &resume {
                resume = (line != expected).then(|| expected.clone());
            } else if let Some(token) = line.strip_prefix("::stop-commands::") {
                resume = Some(format!("::{token}::"));
            } else if line.starts_with("::") || line.contains("##[") {
                commands.push(line);
            }
        }
        commands
    }
}
