//! What every flow works with.

use std::time::Instant;

use anyhow::Result;

use crate::model::{EngineKind, Fetched, Subject, Version, ready};
use crate::release::Releases;
use crate::runner::Runner;
use crate::search::{Choice, ReleaseRequest};
use crate::settings::{Settings, Trust};
use crate::system::progress::Progress;
use crate::system::stop;

pub(crate) struct Context {
    pub(crate) settings: Settings,
    pub(crate) releases: Releases,
    pub(crate) runner: Runner,
    pub(crate) progress: Progress,
    started: Instant,
}

impl Context {
    pub(crate) fn new(settings: Settings, trust: Trust, progress: Progress) -> Result<Self> {
        let releases = Releases::new(&settings, trust, progress.clone())?;
        let runner = Runner::new(&settings, trust, releases.clone(), progress.clone());
        Ok(Self {
            settings,
            releases,
            runner,
            progress,
            started: Instant::now(),
        })
    }

    /// For work that has too many steps to name each. Downloads and probes still show.
    pub(super) fn quiet(&self) -> Self {
        Self {
            settings: self.settings.clone(),
            releases: self.releases.clone(),
            runner: self.runner.clone(),
            progress: Progress::Silent,
            started: self.started,
        }
    }

    /// Oldest first, and never empty.
    pub(super) async fn versions(
        &self,
        engine: EngineKind,
        subject: &Subject,
    ) -> Result<Fetched<Vec<Version>>> {
        let all = ready!(self.releases.list(engine, subject).await?);
        if all.is_empty() {
            return Ok(Fetched::Unavailable(format!(
                "the source has no release of {subject}"
            )));
        }
        Ok(Fetched::Ready(
            all.into_iter().map(|listed| listed.version).collect(),
        ))
    }

    pub(super) async fn choose(
        &self,
        engine: EngineKind,
        subject: &Subject,
        request: ReleaseRequest<'_>,
    ) -> Result<Fetched<Choice>> {
        let choice = request.resolve(&ready!(self.versions(engine, subject).await?));
        Ok(choice
            .ok_or_else(|| format!("the source has no release of {subject} that will do"))
            .into())
    }

    /// Where nothing says which, Terraform, unless only OpenTofu is to be had.
    pub(super) async fn engine(&self, claimed: Option<EngineKind>) -> Result<EngineKind> {
        if let Some(kind) = self.settings.engine.as_ref().map(|it| it.kind).or(claimed) {
            return Ok(kind);
        }
        for kind in [EngineKind::Terraform, EngineKind::OpenTofu] {
            if let Fetched::Ready(_) = self.versions(kind, &Subject::Engine(kind)).await? {
                return Ok(kind);
            }
        }
        Ok(EngineKind::Terraform)
    }

    /// `None` if the run's time is up first, or the run is told to stop.
    pub(super) async fn in_time<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        stop::unless_asked(tokio::time::timeout(self.time_left(), work))
            .await?
            .ok()
    }

    pub(crate) fn time_left(&self) -> std::time::Duration {
        self.settings
            .limits
            .run_time
            .saturating_sub(self.started.elapsed())
    }
}
