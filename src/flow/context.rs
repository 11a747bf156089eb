//! What every flow works with.

use std::time::Instant;

use anyhow::Result;

use crate::lab::Lab;
use crate::progress::Progress;
use crate::release::Releases;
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

    pub(crate) fn time_left(&self) -> std::time::Duration {
        self.settings
            .limits
            .run_time
            .saturating_sub(self.started.elapsed())
    }
}
