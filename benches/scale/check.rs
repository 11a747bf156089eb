//! `check` on a change to a module that many roots call, and to every resource of one large root.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::Job;

pub(super) const ROOTS: Job = Job {
    name: "roots",
    unit: "roots",
    usual_size: 20,
    prepare: |folder, roots, command| prepare(folder, roots, 1, command),
    is_done: |report, roots| replacements(report) == vec![1; roots],
};

pub(super) const RESOURCES: Job = Job {
    name: "resources",
    unit: "resources",
    usual_size: 50,
    prepare: |folder, resources, command| prepare(folder, 1, resources, command),
    is_done: |report, resources| replacements(report) == [resources],
};

fn prepare(folder: &Path, roots: usize, resources: usize, command: &mut Command) -> Result<()> {
    let write = |name: &str, text: &str| {
        fs_err::create_dir_all(folder.join(name))?;
        fs_err::write(folder.join(name).join("main.tf"), text)
    };
    let module = |length: usize| -> String {
        let pet =
            |index| format!("resource \"random_pet\" \"p{index}\" {{\n  length = {length}\n}}\n");
        (0..resources).map(pet).collect()
    };
    for index in 0..roots {
        let call = "module \"pets\" {\n  source = \"../shared\"\n}\n";
        write(&format!("root{index}"), call)?;
    }
    write("shared", &module(2))?;
    for arguments in ["init --quiet", "add --all", "commit --quiet --message=base"] {
        let mut git = Command::new("git");
        git.args([
            "-c",
            "user.name=bench",
            "-c",
            "user.email=bench@example.com",
        ]);
        let status = git
            .args(arguments.split(' '))
            .current_dir(folder)
            .status()?;
        ensure!(status.success(), "git {arguments} failed");
    }
    write("shared", &module(3))?;
    command.args([
        "check",
        "--base",
        "HEAD",
        "--fresh",
        "--source",
        "conda-forge",
    ]);
    Ok(())
}

/// For each root that was applied.
fn replacements(report: &Value) -> Vec<usize> {
    let roots = report["roots"].as_array().into_iter().flatten();
    let applied = roots.filter(|root| root["verdict"] == "passed" && root["depth"] == "apply");
    applied
        .map(|root| root["changes"].as_array().map_or(0, Vec::len))
        .collect()
}
