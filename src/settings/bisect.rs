//! The `[bisect]` table. Where `tfsleuth bisect` has a flag for a key, the flag wins.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, FromArgMatches};

use crate::model::EngineCommand;
use crate::model::{BisectSettings, ProviderId, StepKind, Version, bad_input};

#[derive(Clone, Debug, Args)]
#[command(about = None, long_about = None)]
pub(crate) struct BisectFlags {
    /// The provider whose releases are searched [default: worked out from the failure]
    #[arg(long, value_name = "NS/NAME", conflicts_with = "core")]
    provider: Option<ProviderId>,
    /// Search the engine's releases instead
    #[arg(long)]
    core: bool,
    /// A release that is thought to pass; it is checked
    #[arg(long, value_name = "VERSION")]
    good: Option<Version>,
    /// A release that fails
    #[arg(long, value_name = "VERSION")]
    bad: Option<Version>,
    /// The failure is an error or panic that contains this text
    #[arg(long, value_name = "TEXT", group = "failure")]
    expect: Option<String>,
    /// The failure is that the plan after applying still changes this resource
    #[arg(long, value_name = "ADDRESS", group = "failure")]
    expect_change: Option<String>,
    /// The failure is that the plan after applying replaces this resource
    #[arg(long, value_name = "ADDRESS", group = "failure")]
    expect_replace: Option<String>,
    /// The failure is that this output has this wrong value
    #[arg(long, value_name = "NAME=VALUE", group = "failure")]
    expect_output: Option<String>,
    /// The failure is that applying the last configuration sends nothing
    #[arg(long, group = "failure")]
    expect_ignored: bool,
    /// An engine command to run on the last configuration, such as 'import a.b ID'; may be repeated
    #[arg(long = "step", value_name = "COMMAND", conflicts_with = "until")]
    steps: Vec<EngineCommand>,
    /// A further configuration, applied after the first; may be repeated
    #[arg(long, value_name = "DIR")]
    then: Vec<PathBuf>,
    /// An older release that writes the state first; may be repeated, oldest first
    #[arg(long, value_name = "VERSION", value_delimiter = ',')]
    state_from: Vec<Version>,
    /// Go no further than this step
    #[arg(long, value_name = "STEP", ignore_case = true)]
    until: Option<StepKind>,
    /// Set a variable, as the engine's -var does; may be repeated
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = assignment)]
    variables: Vec<(String, String)>,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .filter(|(name, _)| !name.trim().is_empty())
        .map(|(name, value)| (name.trim().to_owned(), value.to_owned()))
        .ok_or("expected NAME=VALUE")
}

impl BisectSettings {
    /// The options of a `/tfsleuth bisect` comment.
    pub(crate) fn from_words(words: &[String]) -> Result<Self> {
        let command = clap::Command::new("/tfsleuth bisect")
            .no_binary_name(true)
            .disable_help_flag(true);
        let flags = BisectFlags::augment_args(command)
            .try_get_matches_from(words)
            .and_then(|matches| BisectFlags::from_arg_matches(&matches))
            .map_err(|error| bad_input(error.to_string().trim_start_matches("error: ").trim()))?;
        if !flags.then.is_empty() {
            return Err(bad_input(
                "--then names a folder, so a comment cannot use it",
            ));
        }
        Self::default().under(flags)
    }

    /// A flag for the subject or the failure replaces all that the table says of it.
    pub(crate) fn under(mut self, flags: BisectFlags) -> Result<Self> {
        if flags.core || flags.provider.is_some() {
            let named = self.core || self.provider.is_some();
            if named && (self.core, &self.provider) != (flags.core, &flags.provider) {
                (self.good, self.bad, self.state_from) = Default::default();
            }
            (self.core, self.provider) = (flags.core, flags.provider);
        }
        let failure = [
            flags.expect,
            flags.expect_change,
            flags.expect_replace,
            flags.expect_output,
        ];
        if failure.iter().any(Option::is_some) || flags.expect_ignored {
            self.expect_ignored = flags.expect_ignored;
            [
                self.expect,
                self.expect_change,
                self.expect_replace,
                self.expect_output,
            ] = failure;
            self.expect_attributes.clear();
        }
        self.good = flags.good.or(self.good);
        self.bad = flags.bad.or(self.bad);
        self.until = flags.until.or(self.until);
        if !flags.then.is_empty() {
            self.then = flags.then;
        }
        if !flags.steps.is_empty() || flags.until.is_some() {
            self.steps = flags.steps;
        }
        if !flags.state_from.is_empty() {
            self.state_from = flags.state_from;
        }
        self.variables.extend(flags.variables);
        self.fault().map_or(Ok(self), |fault| Err(bad_input(fault)))
    }

    fn fault(&self) -> Option<&'static str> {
        let failures = [
            &self.expect,
            &self.expect_change,
            &self.expect_replace,
            &self.expect_output,
        ];
        if self.core && self.provider.is_some() {
            Some("bisect takes `provider` or `core`, not both")
        } else if self.good.is_some() && self.good == self.bad {
            Some("the good release and the bad release are the same")
        } else if failures
            .into_iter()
            .flatten()
            .any(|text| text.trim().is_empty())
        {
            Some("the expected failure is empty")
        } else if self
            .expect_output
            .as_deref()
            .is_some_and(|text| assignment(text).is_err())
        {
            Some("the expected output must be written NAME=VALUE")
        } else {
            None
        }
    }
}
