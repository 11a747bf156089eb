//! The commands and their flags.

use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueEnum};

use crate::model::ProviderId;
use crate::report::Shard;
use crate::settings::{BisectFlags, Options};

const AFTER_HELP: &str = "\
Examples:
  tfsleuth triage report.md --source conda-forge
  tfsleuth bisect ./broken --provider hashicorp/aws --expect 'ValidationException'
  tfsleuth verify report.md --provider-binary hashicorp/aws=./terraform-provider-aws
  tfsleuth check --base origin/main
  terraform state pull | tfsleuth snapshot . --state - --output snapshots
  tfsleuth canary infra
  tfsleuth release-check hashicorp/aws latest ./terraform-provider-aws

A flag beats its TFSLEUTH_* variable (TFSLEUTH_SOURCE, ...), which beats tfsleuth.toml.
TFSLEUTH_LOG=debug shows logs.

Exit status:
  0  done, whatever the verdict of triage or bisect
  1  the check failed, a release breaks something, or the build still fails
  2  bad arguments or input
  3  tfsleuth or its infrastructure failed
  125  verify could not tell";

/// Runs Terraform and OpenTofu configurations in a sandbox with no credentials, and says what fails, why, and since which release
#[derive(Debug, Parser)]
#[command(name = "tfsleuth", version, after_help = AFTER_HELP, args_override_self = true)]
pub(super) struct Arguments {
    #[command(subcommand)]
    pub(super) command: Command,
    /// How the result is printed; sarif is for check only [default: text]
    #[arg(
        long,
        global = true,
        ignore_case = true,
        help_heading = "Common options"
    )]
    pub(super) format: Option<Format>,
    #[command(flatten)]
    pub(super) options: Options,
}

#[derive(Debug, Subcommand)]
pub(super) enum Command {
    /// Diagnose a bug report, reproduce it, and find the releases that broke and fixed it
    Triage {
        /// A Markdown or log file, - for standard input, or a GitHub issue's URL
        #[arg(value_name = "FILE|-|ISSUE_URL")]
        report: PathBuf,
        /// Only read and diagnose; download and run nothing
        #[arg(long)]
        no_run: bool,
        /// Write the reproduction to a folder that `tfsleuth bisect` runs again
        #[arg(long, value_name = "DIR", conflicts_with = "no_run")]
        save: Option<PathBuf>,
        /// The provider's repository, to look in for leads. It is read, and never run
        #[arg(long, value_name = "GIT_DIR")]
        provider_repo: Option<PathBuf>,
        #[command(flatten)]
        commits: CommitFlags,
    },
    /// Find the releases that broke and fixed the configuration in a folder
    Bisect {
        /// The root module; its tfsleuth.toml can hold the options below
        #[arg(value_name = "DIR")]
        directory: PathBuf,
        #[command(flatten)]
        flags: Box<BisectFlags>,
        #[command(flatten)]
        commits: CommitFlags,
    },
    /// Say whether the build given by --provider-binary fixes a failure
    Verify {
        /// A reproduction, a folder of them, a report, - for standard input, or a GitHub issue's URL
        #[arg(value_name = "DIR|REPORT|ISSUE_URL")]
        input: PathBuf,
        #[command(flatten)]
        flags: Box<BisectFlags>,
    },
    /// Show what a change does to infrastructure built from the base commit
    Check {
        /// Where to look for root modules
        #[arg(value_name = "DIR", default_value = ".")]
        directory: PathBuf,
        /// The commit to compare with [default: check every root from empty]
        #[arg(long, value_name = "GIT_REF")]
        base: Option<String>,
        /// Take only part I of N of the roots, for a job matrix
        #[arg(long, value_name = "I/N")]
        shard: Option<Shard>,
        /// Plan on the snapshots in this folder, for the roots that have one
        #[arg(long, value_name = "DIR")]
        snapshots: Option<PathBuf>,
        /// Write each root's plan to this folder, as `terraform show -json` prints it
        #[arg(long, value_name = "DIR")]
        plans: Option<PathBuf>,
    },
    /// Write what a pull request may know of a root's real state
    Snapshot(SnapshotFlags),
    /// Try newer provider releases over state written by the locked ones
    Canary {
        /// Where to look for root modules
        #[arg(value_name = "DIR", default_value = ".")]
        directory: PathBuf,
        /// Take only part I of N of the roots, for a job matrix
        #[arg(long, value_name = "I/N")]
        shard: Option<Shard>,
        /// Plan on the snapshots in this folder, for the roots that have one
        #[arg(long, value_name = "DIR")]
        snapshots: Option<PathBuf>,
    },
    /// Show what a provider's next release does to configurations that the last one ran
    ReleaseCheck(ReleaseCheckFlags),
    /// Merge saved JSON reports and post them where the GitHub event points
    Publish {
        /// Reports saved with --format json, one for each shard
        #[arg(value_name = "REPORT.json", required = true)]
        reports: Vec<PathBuf>,
    },
    /// Read the GitHub event, run its flow and publish; takes INPUT_* variables, not flags
    Action,
    /// Check that the sandbox, the source and the cache work on this machine
    Doctor {
        /// Also download and start each service, such as moto and Nomad
        #[arg(long)]
        services: bool,
    },
    /// Show or shrink the cache of downloads and results
    Cache {
        #[command(subcommand)]
        action: Option<CacheAction>,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Debug, clap::Args)]
pub(super) struct SnapshotFlags {
    /// The root module or Terragrunt unit, at the commit that was applied
    #[arg(value_name = "ROOT")]
    pub(super) directory: PathBuf,
    /// The output of `terraform state pull`; - for standard input
    #[arg(long, value_name = "FILE|-")]
    pub(super) state: PathBuf,
    /// The folder to write the snapshot to
    #[arg(long, value_name = "DIR")]
    pub(super) output: PathBuf,
    /// A variable, as the apply's -var gave it. TF_VAR_* and *.auto.tfvars are read too
    #[arg(long = "var", value_name = "NAME=VALUE")]
    pub(super) variables: Vec<String>,
    /// A variable file, as the apply's -var-file gave it
    #[arg(long = "var-file", value_name = "FILE")]
    pub(super) var_files: Vec<PathBuf>,
    /// The workspace that was applied [default: TF_WORKSPACE, or the selected one]
    #[arg(long, value_name = "NAME")]
    pub(super) workspace: Option<String>,
}

#[derive(Debug, clap::Args)]
pub(super) struct ReleaseCheckFlags {
    #[arg(value_name = "NS/NAME")]
    pub(super) provider: ProviderId,
    /// The release that writes the state, or `latest`
    pub(super) old: String,
    /// A later release, `latest`, or the path of a build
    pub(super) new: String,
    /// Pages, and folders of pages, configurations or saved reproductions [default: this repository's docs and examples at OLD's tag]
    pub(super) corpus: Vec<PathBuf>,
    /// Try first the types whose files have changed since this commit
    #[arg(long, value_name = "GIT_REF")]
    pub(super) base: Option<String>,
    /// Take only part I of N of the corpus, for a job matrix
    #[arg(long, value_name = "I/N")]
    pub(super) shard: Option<Shard>,
    /// Print the findings as a draft of the upgrade guide
    #[arg(long)]
    pub(super) upgrade_guide: bool,
}

#[derive(Debug, clap::Args)]
pub(super) struct CommitFlags {
    /// The provider's repository: go on through the commits between the releases' tags
    #[arg(long, value_name = "GIT_DIR", requires = "build")]
    pub(super) commits: Option<PathBuf>,
    /// A shell command, run in a checkout of each commit, that writes the provider to $TFSLEUTH_OUTPUT
    #[arg(long, value_name = "COMMAND", requires = "commits")]
    pub(super) build: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Subcommand)]
pub(super) enum CacheAction {
    /// List what is kept (the default)
    #[default]
    List,
    /// Print the cache's folder
    Dir,
    /// Remove the least recently used entries until the rest fit --cache-limit
    Prune,
    /// Remove everything that no run is using
    Clear,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum)]
pub(super) enum Format {
    #[default]
    Text,
    Markdown,
    Json,
    Sarif,
}

impl std::str::FromStr for Format {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        ValueEnum::from_str(text, true).map_err(|_| "expected text, markdown, json or sarif")
    }
}
