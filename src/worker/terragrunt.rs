//! Has Terragrunt evaluate one unit or stack. It runs no engine and no hook.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;
use tokio::process::Command;
use walkdir::WalkDir;

use crate::model::protocol::WORK;
use crate::model::protocol::{Rendered, Rendering, TERRAGRUNT, WorkerConfig};
use crate::model::{Files, Version, is_terragrunt_file, name_of};
use crate::sandbox::SCRATCH;
use crate::text::pattern;
use crate::worker::process::{self, Finished};
use crate::worker::workspace::Workspace;

/// Before it, the command is `render-json`.
const RENDER_SINCE: Version = Version::new(0, 78, 0);

/// Terragrunt asks the engine for its version and git for the top of the repository, and scripts
/// ask the clouds whose account this is.
fn stand_ins(account: &str) -> Files {
    let mut files = Files::default();
    files.put("terraform", "#!/bin/sh\necho 'Terraform v1.9.0'\n");
    files.put(
        "git",
        format!("#!/bin/sh\ncase $* in *--show-toplevel) echo {WORK};; *) echo {account};; esac\n"),
    );
    for name in ["aws", "az", "gcloud"] {
        files.put(name, format!("#!/bin/sh\necho {account}\n"));
    }
    files
}

/// The text of each of Terragrunt's own files under a stack's folder, by its path from there.
fn generated(folder: &Path) -> Value {
    let files = WalkDir::new(folder).min_depth(2).into_iter().flatten();
    let files = files
        .filter(|it| it.file_type().is_file())
        .filter_map(|file| {
            let path = file.path().strip_prefix(folder).ok()?.to_str()?;
            let is_its_own = name_of(path).starts_with("terragrunt.") && is_terragrunt_file(path);
            Some((
                path.to_owned(),
                is_its_own
                    .then(|| fs_err::read_to_string(file.path()))?
                    .ok()?,
            ))
        });
    files.collect()
}

pub(super) async fn render(config: &WorkerConfig, rendering: Rendering) -> Result<Rendered> {
    let program = config
        .programs
        .get(TERRAGRUNT)
        .context("Terragrunt is not in the sandbox")?;
    let is_stack = !rendering.unit.is_unit();
    let mut workspace = Workspace::empty(Path::new(SCRATCH), &rendering.unit.root)?;
    workspace.change(rendering.unit)?;
    let programs = workspace.standalone(&stand_ins(&rendering.account))?;
    let mut variables = workspace.variables();
    for folder in config
        .programs
        .values()
        .filter_map(|it| it.parent())
        .chain([programs.as_path()])
    {
        variables
            .entry("PATH".to_owned())
            .and_modify(|it| *it = format!("{}:{it}", folder.display()));
    }
    variables.extend(rendering.variables);
    let engine = programs.join("terraform").display().to_string();
    variables
        .extend(["TG_TF_PATH", "TERRAGRUNT_TFPATH"].map(|name| (name.to_owned(), engine.clone())));
    let run = async |program: &Path, arguments: &[&str]| -> Result<Finished> {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(workspace.root())
            .env_clear()
            .envs(&variables);
        let mut finished =
            process::run(&mut command, config.output_limit, std::future::pending()).await?;
        finished
            .stopped
            .take()
            .map_or(Ok(finished), |why| Err(why.into()))
    };

    let printed = run(program, &["--version"]).await?.stdout;
    let version: Option<Version> = pattern!(r"\d+\.\d+\.\d+")
        .find(&printed)
        .and_then(|it| it.as_str().parse().ok());
    let output = workspace.private("rendered.json").display().to_string();
    let finished = match &version {
        _ if is_stack => run(program, &["stack", "generate"]).await?,
        Some(version) if *version < RENDER_SINCE => {
            run(program, &["render-json", "--terragrunt-json-out", &output]).await?
        }
        _ => run(program, &["render", "--json", "--write", "--out", &output]).await?,
    };
    let json = match is_stack {
        true => Some(generated(workspace.root())),
        false => fs_err::read(&output)
            .ok()
            .and_then(|it| serde_json::from_slice(&it).ok()),
    };
    let json = json.filter(|_| finished.succeeded);
    let complaint = console::strip_ansi_codes(&finished.stderr).into_owned();
    Ok(Rendered {
        version,
        undecoded: complaint
            .contains("Failed to decode")
            .then(|| complaint.clone()),
        result: json.ok_or(complaint),
    })
}
