//! What to look out for once a failure is reproduced.

use crate::flow::Context;
use crate::model::{BisectSettings, EngineKind, Fetched, ProviderId, Subject, Version};
use crate::report::{Bisection, Triage, TriageVerdict};
use anyhow::Result;
use serde::{Deserialize, Serialize};

/// A reproduced failure that no release fixes yet.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Watch {
    engine: EngineKind,
    /// `None` if the engine is at fault.
    provider: Option<ProviderId>,
    pub(super) bad: Version,
    /// The newest release that there was.
    pub(super) newest: Version,
}

impl Watch {
    /// What to watch after this result, if anything.
    pub(super) fn after(triage: &Triage, earlier: Option<&Self>) -> Option<Self> {
        let bisection = reproduced(triage).filter(|bisection| bisection.fixed_in.is_none())?;
        let (subject, newest) = (&bisection.subject, &bisection.searched.newest);
        // A saved report could fill the marker.
        if subject.len() + bisection.reported.len() + newest.len() > 500 {
            return None;
        }
        let engine_named = |name: &str| {
            let kinds = [EngineKind::Terraform, EngineKind::OpenTofu];
            kinds
                .into_iter()
                .find(|kind| kind.to_string() == name.to_lowercase())
        };
        let ran = triage
            .run
            .as_ref()
            .and_then(|run| engine_named(&run.engine));
        let mut watch = Self {
            engine: engine_named(subject).or(ran).unwrap_or_default(),
            provider: match engine_named(subject) {
                Some(_) => None,
                None => Some(subject.parse().ok()?),
            },
            bad: bisection.reported.parse().ok()?,
            newest: newest.parse().ok()?,
        };
        if let Some(earlier) = earlier.filter(|earlier| earlier.subject() == watch.subject()) {
            watch.newest = watch.newest.max(earlier.newest.clone());
        }
        Some(watch)
    }

    /// A report that gave only a constraint would otherwise start from the new release.
    pub(super) fn pin(&self, options: &mut BisectSettings) {
        options.core = self.provider.is_none();
        options.provider.clone_from(&self.provider);
        options.bad = Some(self.bad.clone());
    }

    pub(super) fn subject(&self) -> Subject {
        let provider = self.provider.clone();
        provider.map_or(Subject::Engine(self.engine), Subject::Provider)
    }

    pub(super) async fn newer_release(&self, context: &Context) -> Result<Option<Version>> {
        let Fetched::Ready(listed) = context.releases.list(self.engine, &self.subject()).await?
        else {
            return Ok(None);
        };
        let versions = listed.into_iter().map(|listed| listed.version);
        Ok(versions
            .filter(|it| !it.is_prerelease() && *it > self.newest)
            .max())
    }
}

pub(super) fn reproduced(triage: &Triage) -> Option<&Bisection> {
    let bisection = triage.bisection.as_ref();
    bisection.filter(|_| triage.verdict == TriageVerdict::Reproduced)
}
