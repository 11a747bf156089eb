//! Arguments, dispatch and exit statuses.

mod arguments;
mod cache;
mod commands;
mod doctor;
mod logs;
mod output;
mod runtime;

use std::process::ExitCode;

use clap::Parser;

use self::arguments::Arguments;
use crate::model::BadInput;
use crate::system::progress::Progress;
use crate::system::secrets;
use crate::text::harmless;

/// How a command that ran to its end came out.
#[derive(Clone, Copy)]
enum Status {
    Done = 0,
    Failed = 1,
    BadInput = 2,
    Broken = 3,
    /// What makes `git bisect run` skip a commit.
    Inconclusive = 125,
}

impl Status {
    fn failed_if(failed: bool) -> Self {
        if failed { Self::Failed } else { Self::Done }
    }

    fn of(error: &anyhow::Error) -> Self {
        if error.is::<BadInput>() || error.chain().any(|cause| cause.is::<BadInput>()) {
            Self::BadInput
        } else {
            Self::Broken
        }
    }
}

/// Runs the command line of this process.
pub fn run() -> ExitCode {
    match std::env::args_os()
        .nth(1)
        .as_ref()
        .and_then(|word| word.to_str())
    {
        Some(crate::sandbox::SUPERVISOR) => return crate::worker::supervisor::main(),
        Some("worker") => return crate::worker::serve::main(),
        _ => {}
    }
    let progress = Progress::on_stderr();
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) => return ExitCode::from(explain_usage(&error, &progress) as u8),
    };
    let shown = progress.clone();
    let is_verify = matches!(arguments.command, arguments::Command::Verify { .. });
    let ended = logs::start(&progress)
        .and_then(|()| runtime::until_signalled(move || commands::run(arguments, shown)));
    ExitCode::from(match ended {
        Ok(runtime::Ended::Finished(status)) => status as u8,
        Ok(runtime::Ended::Signalled(status)) => status,
        Err(error) => {
            progress.print(&describe(&error));
            match Status::of(&error) {
                // `git bisect run` would take an outage for a bad commit.
                Status::Broken if is_verify => Status::Inconclusive as u8,
                status => status as u8,
            }
        }
    })
}

/// A refusal quotes the arguments, which a workflow may have taken from an issue.
fn explain_usage(error: &clap::Error, progress: &Progress) -> Status {
    if error.use_stderr() {
        progress.print(harmless::block(&error.to_string()).trim_end());
        return Status::BadInput;
    }
    drop(error.print());
    Status::Done
}

fn describe(error: &anyhow::Error) -> String {
    let mut causes: Vec<String> = error.chain().map(ToString::to_string).collect();
    // Some errors repeat their source in their own message.
    causes.dedup_by(|cause, outer| outer.contains(cause.as_str()));
    let label = console::style("error:").for_stderr().red().bold();
    let text = secrets::known().redact(&causes.join("\n  because: "));
    format!("{label} {}", harmless::block(&text))
}
