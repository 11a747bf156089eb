//! The process that a sandbox starts.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context as _, Result, bail};

use super::engine::Facilities;
use super::host::Host;
use super::protocol::{Begin, Begun, Description, Kit, Reply, Request};
use super::run::Run;
use super::workspace::{self, Workspace};
use super::{log, obstacle};
use crate::environment::{Blueprint, Environment};
use crate::sandbox::SCRATCH;
use crate::sandbox::inside::Channel;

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
    let kit = match channel.next_request().await? {
        Some(Request::Equip(kit)) => kit,
        Some(_) => bail!("the session did not open with a kit"),
        None => return Ok(()),
    };
    reply(&mut channel, ()).await?;
    let mut worker = Worker {
        kit: kit.into(),
        facilities: None,
        run: None,
        owns_tmp: fs_err::read_dir(TMP)?.next().is_none(),
    };
    while let Some(request) = channel.next_request().await? {
        match request {
            Request::Equip(_) => bail!("the session already has a kit"),
            Request::Begin(begin) => {
                let begun: Begun = worker.begin(*begin).await.map_err(obstacle::of_error);
                reply(&mut channel, begun).await?;
            }
            Request::CheckServices(blueprint) => {
                let checked = match worker.facilities(&blueprint).await {
                    Ok(facilities) => Ok(facilities.environment.check().await),
                    Err(error) => Err(obstacle::of_error(error)),
                };
                reply(&mut channel, checked).await?;
            }
            Request::Run(round) => {
                let (Some(run), Some(facilities)) = (&mut worker.run, &worker.facilities) else {
                    bail!("steps came before a scenario");
                };
                reply(&mut channel, run.play(facilities, round).await).await?;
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
    kit: std::sync::Arc<Kit>,
    facilities: Option<Facilities>,
    run: Option<Run>,
    /// It was empty at the start, as it is in a sandbox.
    owns_tmp: bool,
}

impl Worker {
    /// With fresh services.
    async fn facilities(&mut self, blueprint: &Blueprint) -> Result<&Facilities> {
        let facilities = match self.facilities.take() {
            Some(mut facilities) => {
                facilities.environment.reset(blueprint).await?;
                facilities
            }
            None => {
                let scratch = Path::new(SCRATCH);
                let folder = scratch.join("environment");
                fs_err::create_dir_all(&folder)?;
                Facilities {
                    environment: Environment::start(blueprint, &self.kit.programs, &folder).await?,
                    host: Host::new(self.kit.clone(), scratch.join("host")),
                    kit: self.kit.clone(),
                }
            }
        };
        Ok(self.facilities.insert(facilities))
    }

    async fn begin(&mut self, begin: Begin) -> Result<BTreeMap<String, Description>> {
        self.run = None;
        if self.owns_tmp {
            workspace::clear(Path::new(TMP), Path::new(TMP))?;
        }
        let workspace = Workspace::empty(Path::new(SCRATCH), &begin.configuration.root)?;
        let facilities = self.facilities(&begin.blueprint).await?;
        if begin.start_services {
            facilities.environment.warm_up();
        }
        let mut run = Run::new(workspace, begin.toolchain);
        let learned = run.describe_providers(facilities, &begin.upgrades).await;
        run.change(facilities, begin.configuration)?;
        self.run = Some(run);
        Ok(learned)
    }
}
