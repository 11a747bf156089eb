//! The workflow step that tfsleuth runs in.

mod log;
mod results;
mod variables;

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
use tokio::sync::OnceCell;

pub(super) use self::log::Log;
pub(super) use self::variables::{Inputs, Runner, Scheduled};
use super::api::{Credentials, Failure, Repository};
use super::event::Event;
use super::marker::Marker;
use crate::flow::Context;
use crate::model::{bad_input, contained_path};
use crate::report::Report;
use crate::settings::{Options, Settings, SettingsFile, Trust};
use crate::system::progress::Progress;

/// GitHub sends no larger payload.
const EVENT_BYTES: u64 = 25 << 20;
/// The store and its archive must both fit in a stock runner's 14 GB.
const CACHE_BYTES: u64 = 5 << 30;

pub(super) struct Job {
    pub(super) runner: Runner,
    pub(super) inputs: Inputs,
    pub(super) event: Event,
    pub(super) log: Log,
    pub(super) progress: Progress,
    /// The `directory` input, from the workspace; "" for the workspace itself.
    pub(super) directory: String,
    repository: OnceCell<Repository>,
}

impl Job {
    pub(super) fn start(progress: Progress) -> Result<Self> {
        let (runner, inputs) = (Runner::read()?, Inputs::read()?);
        let payload = crate::system::input::read_file(&runner.event_path, EVENT_BYTES, "an event")?;
        let given = inputs.directory.as_path();
        let directory = given.strip_prefix(&runner.workspace).unwrap_or(given);
        let directory = contained_path(&directory.to_string_lossy()).ok_or_else(|| {
            bad_input(format!("the directory {given:?} is outside the workspace"))
        })?;
        Ok(Self {
            event: Event::parse(&runner.event_name, &payload)?,
            log: Log::start(),
            runner,
            inputs,
            progress,
            directory,
            repository: OnceCell::new(),
        })
    }

    pub(super) fn folder(&self) -> PathBuf {
        self.runner.workspace.join(&self.directory)
    }

    /// From the workspace, so only for events that check out the default branch.
    pub(super) fn settings(&self) -> Result<Settings> {
        Self::settings_over(SettingsFile::find(Some(&self.folder()))?)
    }

    /// The inputs act as flags.
    pub(super) fn settings_over(file: Option<SettingsFile>) -> Result<Settings> {
        let mut settings = Settings::resolve(Options::from_variables("INPUT_")?, file)?;
        if !settings.is_cache_limit_given {
            settings.cache_limit = CACHE_BYTES;
        }
        Ok(settings)
    }

    pub(super) fn context(&self, mut settings: Settings, trust: Trust) -> Result<Context> {
        settings.allow.providers.extend(self.runner.own_provider());
        Context::new(settings, trust, self.progress.clone())
    }

    /// Signs in on first use.
    pub(super) async fn repository(&self) -> Result<&Repository> {
        let connect = async || {
            let name = self.runner.repository.clone();
            Repository::connect(&self.runner.api_url, name, &self.credentials()?).await
        };
        self.repository.get_or_try_init(connect).await
    }

    pub(super) fn token(&self) -> Option<&str> {
        let given = self.inputs.github_token.as_deref();
        given.or(self.runner.token.as_deref())
    }

    fn credentials(&self) -> Result<Credentials> {
        match (&self.inputs.app_id, &self.inputs.app_private_key) {
            (Some(id), Some(key)) => return Credentials::app(id, key),
            (None, Some(_)) => return Err(bad_input("app_private_key needs app_id too")),
            // A fork's pull request gets no secrets.
            (Some(_), None) => self
                .log
                .warn("app_private_key is empty, so github_token is used"),
            (None, None) => {}
        }
        match Credentials::token(self.token())? {
            Credentials::None if self.inputs.posts() => Err(bad_input(
                "there is no token to post with: give github_token, or app_id and app_private_key",
            )),
            credentials => Ok(credentials),
        }
    }

    /// Says why the event needs no run.
    pub(super) fn skip(&self, reason: &str) -> Result<Option<Report>> {
        self.progress.note(format!("Nothing to do: {reason}."));
        Ok(None)
    }

    /// Makes a write, unless posting is off. A token that may not write changes no verdict.
    pub(super) async fn post(
        &self,
        what: &str,
        permission: &str,
        write: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        if !self.inputs.posts() {
            return Ok(());
        }
        match write.await {
            Err(error) if Failure::is_denial(&error) => {
                self.log.warn(&format!(
                    "Could not post {what}, which needs `{permission}: write` ({}). \
                     The result is in the job summary.",
                    error.root_cause()
                ));
                Ok(())
            }
            posted => posted.map_err(|error| error.context(format!("posting {what}"))),
        }
    }

    /// A comment: the marker, as much of the report as fits, and a link to the whole.
    pub(super) fn body(&self, marker: &Marker, state: &impl Serialize, report: &Report) -> String {
        let footer = self.runner.run_url().map_or_else(String::new, |url| {
            format!("\n<sub>[Full report and log]({url})</sub>")
        });
        marker.body(state, |left| {
            report.to_markdown(left.saturating_sub(footer.len())) + &footer
        })
    }
}
