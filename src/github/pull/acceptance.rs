//! What the labels on a pull request accept: the objections that were shown when each was added.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::github::api::PullRequest;
use crate::github::comment::Sticky;
use crate::github::job::Job;
use crate::github::marker::Marker;
use crate::report::{Acceptance, Check, Gate};
use crate::settings::Settings;

/// More would not leave room for the comment. Those beyond cannot be accepted.
const MOST_SHOWN: usize = 600;

/// What the comment's marker keeps from one push to the next.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Memory {
    shown: BTreeSet<String>,
    acceptances: Vec<Acceptance>,
}

impl Memory {
    pub(super) fn of(check: &Check) -> Self {
        let shown = check.objections.iter().take(MOST_SHOWN);
        let mut acceptances = check.acceptances.clone();
        acceptances.truncate(2);
        let mut room = MOST_SHOWN;
        for it in &mut acceptances {
            let ids: BTreeSet<_> = it.ids.take().into_iter().flatten().take(room).collect();
            room -= ids.len();
            it.ids = Some(ids);
        }
        Self {
            shown: shown.map(|it| it.id.clone()).collect(),
            acceptances,
        }
    }

    /// `None` if there is no comment yet.
    async fn recall(job: &Job, number: u64) -> Result<Option<Self>> {
        let sticky = Sticky {
            repository: job.repository().await?,
            number,
            marker: Marker::new("check", &job.directory),
        };
        let comment = sticky.find().await?;
        Ok(comment.map(|it| sticky.marker.state(&it.body).unwrap_or_default()))
    }
}

/// `pull` is as it is now.
pub(super) async fn by_labels(
    job: &Job,
    pull: &PullRequest,
    settings: &Settings,
) -> Vec<Acceptance> {
    let labels = [
        (Gate::Deletions, &settings.github.accept_deletions_label),
        (
            Gate::Inconclusive,
            &settings.github.accept_inconclusive_label,
        ),
    ];
    let labels: Vec<_> = labels
        .into_iter()
        .filter(|(_, it)| pull.issue.has_label(it))
        .collect();
    if labels.is_empty() {
        return Vec::new();
    }
    let memory = Memory::recall(job, pull.issue.number)
        .await
        .unwrap_or_else(|error| {
            job.log.warn(&format!(
                "What the labels accept could not be read: {error:#}"
            ));
            Some(Memory::default())
        });
    let acceptances = labels.into_iter().map(|(gate, label)| {
        let by = job.event.added_by(label).map(str::to_owned);
        let Some(memory) = &memory else {
            // Nothing was shown, so it accepts the commit that it was added on, and no other.
            return Acceptance {
                gate,
                ids: by.is_none().then(BTreeSet::new),
                by,
            };
        };
        let earlier = memory
            .acceptances
            .iter()
            .find(|it| it.gate == gate && by.is_none());
        earlier.cloned().unwrap_or(Acceptance {
            gate,
            by,
            ids: Some(memory.shown.clone()),
        })
    });
    acceptances.collect()
}
