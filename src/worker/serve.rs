//! The process that a sandbox starts.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context as _, Result, bail};

use super::channel::Channel;
use super::engine::WorkerState;
use super::environment::Environment;
use super::host::Host;
use super::run::Run;
use super::workspace::Workspace;
use super::{log, untestable, workspace};
use crate::model::ServicePlan;
use crate::model::protocol::{Begin, Begun, Description, Reply, Request, WorkerConfig};
use crate::sandbox::SCRATCH;
use crate::worker::terragrunt;

const TMP: &str = "/tmp";

pub(crate) fn main() -> ExitCode {
    let served = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()
        .context("starting the runtime")
        .and_then(|runtime| {
            let served = runtime.block_on(serve());
            runtime.shutdown_background();
            served
        });
    match served {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            #[expect(clippy::print_stderr, reason = "the sandbox quotes it")]
            {
                eprintln!("{error:#}");
            }
            ExitCode::from(3)
        }
    }
}

async fn serve() -> Result<()> {
    let mut channel = Channel::open().await?;
    let config = match channel.next_request().await? {
        Some(Request::Configure(config)) => config,
        Some(_) => bail!("the session did not open with a config"),
        None => return Ok(()),
    };
    reply(&mut channel, ()).await?;
    let mut worker = Worker {
        config: config.into(),
        state: None,
        run: None,
        owns_tmp: fs_err::read_dir(TMP)?.next().is_none(),
    };
    while let Some(request) = channel.next_request().await? {
        match request {
            Request::Configure(_) => bail!("the session already has a config"),
            Request::Begin(begin) => {
                let begun: Begun = worker.begin(*begin).await.map_err(untestable::of_error);
                reply(&mut channel, begun).await?;
            }
            Request::CheckServices(service_plan) => {
                let checked = match worker.worker_state(&service_plan).await {
                    Ok(worker) => Ok(worker.environment.check().await),
                    Err(error) => Err(untestable::of_error(error)),
                };
                reply(&mut channel, checked).await?;
            }
            Request::Render(rendering) => {
                let rendered = terragrunt::render(&worker.config, *rendering).await;
                reply(&mut channel, rendered.map_err(untestable::of_error)).await?;
            }
            Request::Run(round) => {
                let (Some(run), Some(state)) = (&mut worker.run, &worker.state) else {
                    bail!("steps came before a scenario");
                };
                reply(&mut channel, run.play(state, round).await).await?;
            }
        }
    }
    Ok(())
}

async fn reply(channel: &mut Channel, answer: impl serde::Serialize) -> Result<()> {
    let log = log::take();
    channel.reply(&Reply { answer, log }).await
}

struct Worker {
    config: std::sync::Arc<WorkerConfig>,
    state: Option<WorkerState>,
    run: Option<Run>,
    /// It was empty at the start, as it is in a sandbox.
    owns_tmp: bool,
}

impl Worker {
    /// With fresh services.
    async fn worker_state(&mut self, service_plan: &ServicePlan) -> Result<&WorkerState> {
        let worker = match self.state.take() {
            Some(mut worker) => {
                worker.environment.reset(service_plan).await?;
                worker
            }
            None => {
                let scratch = Path::new(SCRATCH);
                let folder = scratch.join("environment");
                fs_err::create_dir_all(&folder)?;
                WorkerState {
                    environment: Environment::start(service_plan, &self.config.programs, &folder)
                        .await?,
                    host: Host::new(self.config.clone(), scratch.join("host")),
                    config: self.config.clone(),
                }
            }
        };
        Ok(self.state.insert(worker))
    }

    async fn begin(&mut self, begin: Begin) -> Result<BTreeMap<String, Description>> {
        self.run = None;
        if self.owns_tmp {
            workspace::clear(Path::new(TMP), Path::new(TMP))?;
        }
        let workspace = Workspace::empty(Path::new(SCRATCH), &begin.configuration.root)?;
        let worker = self.worker_state(&begin.service_plan).await?;
        if begin.start_services {
            worker.environment.warm_up();
        }
        let mut run = Run::new(workspace, begin.toolchain, &begin.service_plan.conditions);
        let learned = run.describe_providers(worker, &begin.upgrades).await;
        run.change(worker, begin.configuration)?;
        self.run = Some(run);
        Ok(learned)
    }
}
