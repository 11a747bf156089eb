//! Starts the engine, with its providers hosted or installed the ordinary way.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use tokio::process::Command;

use super::environment::Environment;
use super::host::{Host, Types};
use super::launch::Launch;
use super::process::Finished;
use super::workspace::Workspace;
use super::{log, plugins, process, read, untestable};
use crate::model::protocol::WorkerConfig;
use crate::model::{Diagnostic, EngineKind, Severity, Subject, Toolchain};

/// A big provider's whole schema is far larger than anything that a configuration prints.
const SCHEMA_BYTES: u64 = 512 << 20;

/// What outlives a scenario.
pub(super) struct WorkerState {
    pub(super) config: Arc<WorkerConfig>,
    pub(super) environment: Environment,
    pub(super) host: Host,
}

/// The engine, in one folder.
pub(super) struct Engine<'a> {
    pub(super) worker: &'a WorkerState,
    pub(super) toolchain: &'a Toolchain,
    pub(super) workspace: &'a Workspace,
    pub(super) folder: &'a Path,
    /// Where `init` keeps what it installs.
    pub(super) data: PathBuf,
    /// Set if providers are hosted: the types that the engine may ask about.
    pub(super) hosted: Option<Types<'a>>,
}

impl WorkerState {
    pub(super) fn launch(&self, workspace: &Workspace) -> Launch {
        let mut launch = self.environment.launch();
        launch.folder = workspace.root().to_owned();
        for (name, value) in workspace.variables() {
            launch.shared.entry(name).or_insert(value);
        }
        if let Some(name) = workspace.name() {
            (launch.shared).insert("TF_WORKSPACE".to_owned(), name.to_owned());
        }
        launch
    }
}

impl Engine<'_> {
    /// Older engines print no JSON for a plan, and leave the source out of a diagnostic's.
    pub(super) fn format_flag(&self) -> &'static str {
        if self.toolchain.is_at_least(0, 15, 3) {
            "-json"
        } else {
            "-no-color"
        }
    }

    /// Installs modules and, unless they are hosted, providers.
    pub(super) async fn install(&self) -> Result<Finished> {
        if let Some(types) = self.hosted {
            if types.mentioned.contains("module") {
                return self.run(&["get", "-no-color"]).await;
            }
            return Ok(Finished {
                succeeded: true,
                ..Finished::default()
            });
        }
        let folder = self.workspace.private("plugins");
        let launch = self.worker.launch(self.workspace);
        plugins::lay_out(&folder, self.toolchain, &self.worker.config, &launch)?;
        let folder = format!("-plugin-dir={}", folder.display());
        self.run(&["init", "-no-color", "-input=false", &folder])
            .await
    }

    /// Terraform 0.11 asks no provider unless every required variable has a value.
    pub(super) async fn validate(&self, variables: Vec<String>) -> Result<Finished> {
        let mut arguments = vec!["validate".to_owned(), self.format_flag().to_owned()];
        if !self.toolchain.is_at_least(0, 12, 0) {
            let finished = self.run(&[arguments.clone(), variables].concat()).await?;
            if !finished.stderr.contains("Required variable not set") {
                return Ok(finished);
            }
            arguments.push("-check-variables=false".to_owned());
        }
        self.run(&arguments).await
    }

    /// A mistake in the files is best told by `validate`: whole, with its place, and in the same
    /// words whether or not anything had to be installed.
    pub(super) async fn mistakes_in_files(&self) -> Result<Vec<Diagnostic>> {
        let mut found = read::result(&self.validate(Vec::new()).await?).diagnostics;
        found.retain(|found| {
            found.severity == Severity::Error
                && found.file.is_some()
                && !untestable::wants_init(found)
        });
        Ok(found)
    }

    pub(super) async fn run(&self, arguments: &[impl AsRef<str>]) -> Result<Finished> {
        let WorkerState {
            config,
            environment,
            host,
        } = self.worker;
        let verb = arguments.first().map_or("", AsRef::as_ref);
        let launch = self.worker.launch(self.workspace);
        let engine = Subject::Engine(self.toolchain.engine);
        let mut command = Command::new(config.executable(&engine, &self.toolchain.engine_version)?);
        command
            .args(arguments.iter().map(AsRef::as_ref))
            .current_dir(self.folder)
            .env_clear()
            .envs(launch.of_engine())
            .env("TF_DATA_DIR", &self.data);
        let attachment = match self.hosted {
            Some(types) => Some(host.attach(self.toolchain, &launch, types)?),
            None => None,
        };
        if let Some(attachment) = &attachment {
            command.envs(attachment.variables());
            if ["get", "validate", "plan", "apply", "destroy", "test"].contains(&verb) {
                attachment.warm_up();
            }
        } else if self.toolchain.engine == EngineKind::OpenTofu {
            // Some releases show a provider's panic nowhere but in this log.
            command.env("TF_LOG_PROVIDER", "error");
        }
        let limit = match verb {
            "providers" => SCHEMA_BYTES,
            _ => config.output_limit,
        };
        let started = Instant::now();
        let mut finished = process::run(&mut command, limit, environment.broken()).await?;
        let way = if attachment.is_some() {
            "hosted"
        } else {
            "ordinary"
        };
        log::note(format!("{way} {verb} took {:.2?}", started.elapsed()));
        if let Some(attachment) = attachment {
            attachment.end(&mut finished);
        }
        Ok(finished)
    }
}
