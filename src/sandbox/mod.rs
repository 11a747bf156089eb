//! Starts one worker under bubblewrap or Docker, and talks to it.

mod bubblewrap;
mod docker;
pub(crate) mod frame;
pub(crate) mod layout;
pub(crate) mod limit;
mod session;

use std::fmt;

use anyhow::{Context, Result, anyhow};
use itertools::Itertools;

use self::bubblewrap::Bubblewrap;
use self::docker::Docker;
pub(crate) use self::session::{Answer, Worker};
use crate::model::Limits;
use crate::release::{Installed, Releases};
use crate::settings::{SandboxChoice, Settings};
use crate::system::on_path;

/// The only writable folder besides `/tmp`. It starts empty.
pub(crate) const SCRATCH: &str = "/scratch";

const NO_BUBBLEWRAP: &str = "bubblewrap cannot start (it needs version 0.8 and user namespaces, \
    which containers and Ubuntu 24.04 block by default)";
const NO_DOCKER: &str = "Docker cannot start a probe";

/// A kind of sandbox that is known to start on this machine.
pub(crate) struct Sandbox {
    kind: Kind,
    limits: Limits,
}

enum Kind {
    Bubblewrap(Bubblewrap),
    Docker(Docker),
}

impl Sandbox {
    pub(crate) async fn choose(settings: &Settings, releases: &Releases) -> Result<Self> {
        let bubblewrap = async {
            Kind::bubblewrap(settings, releases)
                .await
                .context(NO_BUBBLEWRAP)
        };
        let docker = async { Kind::docker(settings).await.context(NO_DOCKER) };
        let kind = match settings.sandbox {
            SandboxChoice::Bubblewrap => bubblewrap.await?,
            SandboxChoice::Docker => docker.await?,
            // In a container bubblewrap seldom works, and is not worth downloading first.
            SandboxChoice::Auto if docker::in_container() => either(docker, bubblewrap).await?,
            SandboxChoice::Auto => either(bubblewrap, docker).await?,
        };
        Ok(Self {
            kind,
            limits: settings.limits.clone(),
        })
    }

    /// Runs `tfsleuth worker`, with each entry read-only at its mount point.
    pub(crate) async fn start(&self, mounts: Vec<Installed>) -> Result<Worker> {
        let mounts = mounts
            .into_iter()
            .unique_by(|entry| entry.mount_point.clone())
            .collect();
        self.kind
            .start(mounts, &self.limits)
            .await
            .context("starting a sandbox")
    }
}

async fn either(
    first: impl Future<Output = Result<Kind>>,
    second: impl Future<Output = Result<Kind>>,
) -> Result<Kind> {
    let first = match first.await {
        Ok(kind) => return Ok(kind),
        Err(error) => error,
    };
    second.await.map_err(|second| {
        anyhow!(
            "no sandbox can start, and tfsleuth runs nothing without one: \
             allow user namespaces, or start Docker and get tfsleuth's image\n- {first:#}\n- {second:#}"
        )
    })
}

impl Kind {
    async fn bubblewrap(settings: &Settings, releases: &Releases) -> Result<Self> {
        let cache = &settings.cache_dir;
        let downloaded = async {
            let entry = releases.program(&bubblewrap::PROGRAM).await?;
            let program = entry.directory.join(&entry.executable);
            Self::Bubblewrap(Bubblewrap::new(program, Some(entry), cache)?)
                .proven()
                .await
        };
        let Some(program) = on_path(bubblewrap::PROGRAM.executable).into_iter().next() else {
            return downloaded.await;
        };
        match Self::Bubblewrap(Bubblewrap::new(program, None, cache)?)
            .proven()
            .await
        {
            Err(too_old) if too_old.to_string().contains("Unknown option") => downloaded.await,
            outcome => outcome,
        }
    }

    async fn docker(settings: &Settings) -> Result<Self> {
        let mut failures = Vec::new();
        for docker in Docker::candidates(settings.image.clone()).await? {
            match Self::Docker(docker).proven().await {
                Ok(kind) => return Ok(kind),
                Err(error) => failures.push(format!("{error:#}")),
            }
        }
        Err(anyhow!(
            failures
                .into_iter()
                .dedup()
                .join("; with the image's own worker: ")
        ))
    }

    /// Tries the default limits, since a tight one is no fault of the sandbox.
    async fn proven(self) -> Result<Self> {
        self.start(Vec::new(), &Limits::default()).await?;
        Ok(self)
    }

    async fn start(&self, mounts: Vec<Installed>, limits: &Limits) -> Result<Worker> {
        let link = match self {
            Self::Bubblewrap(bubblewrap) => bubblewrap.launch(&mounts, limits)?,
            Self::Docker(docker) => docker.launch(&mounts, limits).await?,
        };
        Worker::greet(link, limits.clone(), mounts).await
    }
}

impl fmt::Display for Sandbox {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            Kind::Bubblewrap(kind) => write!(formatter, "bubblewrap ({})", kind.program.display()),
            Kind::Docker(kind) => write!(formatter, "Docker (image {})", kind.image),
        }
    }
}

/// The hidden subcommand that a sandbox starts with.
pub(crate) const SUPERVISOR: &str = "supervisor";
