//! Fills the store on the events that may save the Actions cache.

use anyhow::Result;

use crate::flow::warm;
use crate::github::job::Job;
use crate::settings::Trust;

/// It only saves time, so a failure is a warning.
pub(super) async fn fill(job: &Job) {
    let filled = async {
        let context = job.context(job.settings()?, Trust::Trusted)?;
        match job.runner.own_provider() {
            Some(provider) => warm::provider(&context, provider.parse()?).await,
            None => warm::roots(&context, &job.folder()).await,
        }
    };
    let filled: Result<()> = filled.await;
    if let Err(error) = filled {
        job.log
            .warn(&format!("The cache could not be filled: {error:#}"));
    }
}
