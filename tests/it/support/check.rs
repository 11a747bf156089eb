//! Git repositories for `check` to look at.

use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use super::{finished, folder_with, report_of, tfsleuth, write_files};

pub(crate) struct Repository(TempDir);

impl Repository {
    /// One commit on `main`, with a branch checked out for the change.
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let repository = Self(folder_with(&[]));
        repository.git(&["init", "--initial-branch=main"]);
        repository
            .commit(files)
            .git(&["switch", "--create", "change"]);
        repository
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn git(&self, arguments: &[&str]) -> &Self {
        let mut git = Command::new("git");
        git.current_dir(self.path())
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
        finished(git.args(arguments), 0);
        self
    }

    pub(crate) fn commit(&self, files: &[(&str, &str)]) -> &Self {
        write_files(self.path(), files);
        self.git(&["add", "--all"])
            .git(&["commit", "--allow-empty", "--message=change"])
    }

    pub(crate) fn command(&self) -> Command {
        let mut command = tfsleuth();
        command
            .current_dir(self.path())
            .args(["check", "--base", "main"]);
        command
    }

    #[track_caller]
    pub(crate) fn check(&self, status: i32) -> Value {
        report_of(&mut self.command(), status)
    }
}

/// Chosen fields of each element of an array, as one line each.
pub(crate) fn rows(array: &Value, fields: &[&str]) -> Vec<String> {
    let text = |value: &Value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    };
    let row = |item: &Value| {
        fields
            .iter()
            .map(|it| text(&item[it]))
            .collect::<Vec<_>>()
            .join(" ")
    };
    array.as_array().unwrap().iter().map(row).collect()
}

pub(crate) fn lock_file(provider: &str, version: &str) -> String {
    format!(
        "provider \"registry.terraform.io/hashicorp/{provider}\" {{\n  version = \"{version}\"\n}}\n"
    )
}
