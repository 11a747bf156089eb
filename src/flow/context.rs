//! What every flow works with.

use std::time::Instant;

use anyhow::Result;

use crate::lab::Lab;
use crate::progress::Progress;
use crate::release::{EngineKind, Fetched, Releases, Subject, Version};
use crate::settings::{Settings, Trust};

pub(crate) struct Context {
    pub(crate) settings: Settings,
    pub(crate) releases: Releases,
    pub(crate) lab: Lab,
    pub(crate) progress: Progress,
    started: Instant,
}

impl Context {
    pub(crate) fn new(settings: Settings, trust: Trust, progress: Progress) -> Result<Self> {
        let releases = Releases::new(&settings, trust, progress.clone())?;
        let lab = Lab::new(&settings, trust, releases.clone(), progress.clone());
        Ok(Self {
            settings,
            releases,
            lab,
            progress,
            started: Instant::now(),
        })
    }

    /// Oldest first and never empty; or else why the source has none.
    pub(super) async fn versions(
        &self,
        engine: EngineKind,
        subject: &Subject,
    ) -> Result<Result<Vec<Version>, String>> {
        Ok(match self.releases.list(engine, subject).await? {
            Fetched::Ready(all) if all.is_empty() => {
                Err(format!("the source has no release of {subject}"))
            }
            Fetched::Ready(all) => Ok(all.into_iter().map(|listed| listed.version).collect()),
            Fetched::Unavailable(why) => Err(why),
        })
    }

    pub(crate) fn time_left(&self) -> std::time::Duration {
        self.settings
            .limits
            .run_time
            .saturating_sub(self.started.elapsed())
    }
}
