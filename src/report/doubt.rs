//! The wording of each doubt, with what the user can do about it.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::verdict::comparison::doubt::Doubt as Cause;

/// Something that keeps a change from passing, though nothing shows that it fails.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Doubt {
    /// One of those in docs/pull-requests.md. Later releases may add more.
    pub(crate) kind: String,
    pub(crate) address: Option<String>,
    /// From the top of the repository.
    pub(crate) file: Option<String>,
    pub(crate) reason: String,
    pub(crate) next_step: String,
}

const GIVE_VALUES: &str = "Give the real values in `variables`, `var_files` or `workspace` of `[[roots]]`, or read the real plan.";
const READ_THE_PLAN: &str = "Read the real plan for it before you apply.";

fn listed(names: &[String]) -> String {
    names.iter().map(|it| format!("`{it}`")).join(", ")
}

impl Doubt {
    fn new(kind: &str, reason: impl Into<String>, next_step: &str) -> Self {
        Self {
            kind: kind.to_owned(),
            reason: reason.into(),
            next_step: next_step.to_owned(),
            ..Self::default()
        }
    }

    /// Of an edit whose effect on a block was not seen. `why` is a clause.
    fn unseen(kind: &str, address: String, why: &str, next_step: &str) -> Self {
        let reason = format!("What the change does to `{address}` was not seen: {why}.");
        Self::new(kind, reason, next_step).at(Some(address), None)
    }

    fn at(self, address: Option<String>, file: Option<String>) -> Self {
        Self {
            address,
            file,
            ..self
        }
    }
}

impl From<Cause> for Doubt {
    fn from(cause: Cause) -> Self {
        match cause {
            Cause::NoEvidence => Self::new("not-planned", "Nothing that ran shows what the change does.", "Check a root that calls this module, or give it tests."),
            Cause::NotPlanned(why) => Self::new("not-planned", why, "Supply what it lacks, with `[[roots]]` or a source that has it; or read the real plan."),
            Cause::BaseError(why) => Self::new("base-error", why, "Fix that error first. If a value or an object is only missing here, give it in `[[roots]]`."),
            Cause::Stopped(why) => Self::new("stopped", why, "Raise the limit that it names, or run the check again."),
            Cause::NoState { address } => Self::unseen("no-state", address, "the base was not built, so there was no state to plan on", "Let the base be planned: set `depth` to `plan` or more, and settle any other doubt."),
            Cause::NotRun { address, reason } => Self::unseen("not-run", address, &reason, "Supply what it lacks, with `[[roots]]` or a source that has it; or read the real plan."),
            Cause::Guess { address, guesses } => {
                let why = format!("it rests on {}, whose real value is not known here", listed(&guesses));
                Self::unseen("guess", address, &why, GIVE_VALUES)
            }
            Cause::LookUp { address } => Self::unseen("look-up", address, "it looks up something else in the real account", "Make sure that the look-up finds what you mean, and read the real plan for what uses it."),
            Cause::MayDestroy { address, action, when: Some(when) } => {
                let reason = format!("It {}s `{address}` where {when}.", action.verb());
                Self::new("may-destroy", reason, GIVE_VALUES).at(Some(address), None)
            }
            Cause::MayDestroy { address, action, when: None } => {
                let why = format!("whether it is {}d rests on what only the real account knows", action.verb());
                Self::unseen("may-destroy", address, &why, READ_THE_PLAN)
            }
            Cause::MayFail { address, file, error, when } => Self::new("may-fail", format!("It fails where {when}. {error}"), "Fix the error if that value is in use. If it is not, give the real one in `[[roots]]`.").at(address, file),
            Cause::Catalogue { address, error } => {
                let reason = format!("`{address}` names an object of the cloud's own that the emulator does not know: {error}");
                Self::new("unknown-object", reason, "Check the name against the cloud's documentation.").at(Some(address), None)
            }
            Cause::Provider { address, settings } => {
                let reason = format!("The edit to {} of `{address}` may point it at other objects, and then the real plan creates them anew.", listed(&settings));
                Self::new("provider", reason, "Make sure that it is the same account, region and owner as before.").at(Some(address), None)
            }
            Cause::Backend { file } => Self::new("backend", "The backend's address changes, so the real plan starts from another state.", "Migrate the state first, with `init -migrate-state`.").at(None, file),
            Cause::NoLongerIgnored { address, arguments } => {
                let why = format!("{} is no longer in `ignore_changes`, and its real value may differ from the written one", listed(&arguments));
                Self::unseen("no-longer-ignored", address, &why, "Compare the written value with the one in the real state.")
            }
            Cause::UnsetVariable { name } => {
                let reason = format!("Nothing sets the required variable `{name}`, so the real plan stops unless the pipeline gives it a value.");
                Self::new("unset-variable", reason, "Give it a default or a value. If the pipeline has one, put an example in `variables` of `[[roots]]`.").at(Some(format!("var.{name}")), None)
            }
            Cause::UnknownBlock { address } => Self::unseen("unknown-block", address, "tfsleuth does not run that kind of block", READ_THE_PLAN),
            Cause::UnknownAction { address, actions } => Self::unseen("unknown-action", address, &format!("the engine plans `{actions}`, which tfsleuth does not know"), READ_THE_PLAN),
            Cause::Engine { syntax } => Self::new("engine", format!("Only OpenTofu takes {syntax}, and nothing says which engine this root is run with."), "Name it in `engine` of tfsleuth.toml, or in a version file."),
            Cause::Release(subject) => Self::new("release", format!("The change asks for a release of {subject} that could not be run."), "Use a source that has that release."),
            Cause::TooLarge { file } => {
                let reason = format!("`{file}` changed, and does not fit in limits.config_size or limits.config_files.");
                Self::new("too-large", reason, "Raise those limits.").at(None, Some(file))
            }
            Cause::Pipeline { file, error } => {
                let reason = format!("`{file}` does not parse, so the environments that it names were not checked: {error}.");
                Self::new("pipeline", reason, "Fix the file, or name the environment in `[[roots]]`.").at(None, Some(file))
            }
            Cause::UnitInput { name } => {
                let reason = format!("The input `{name}` now comes from something else that only the real account or another unit's state knows.");
                Self::new("guess", reason, READ_THE_PLAN).at(Some(format!("var.{name}")), None)
            }
            Cause::UnitEdit { file } => {
                let reason = format!("The edit to `{file}` has no effect here, but may have with the pipeline's own variables or account.");
                Self::new("guess", reason, READ_THE_PLAN).at(None, Some(file))
            }
            Cause::Link { address, file, why } => {
                let next_step = "Write out the address of the state in both roots, or settle the other root's doubts; or read the real plan once that root is applied.";
                Self { file, ..Self::unseen("link", address, &why, next_step) }
            }
            Cause::SharedState { other, file } => {
                let reason = format!("The backend names the state of `{other}`, so in the same workspace the real plan deletes that root's resources.");
                Self::new("backend", reason, "Give it a key of its own, or name its workspace in `[[roots]]`.").at(None, file)
            }
            Cause::Stack { file, why } => {
                let reason = format!("`{file}` could not generate it, so what the change does to it was not seen. {why}");
                Self::new("not-planned", reason, "Make its source available, or read the real plan.").at(None, Some(file))
            }
            Cause::Test(why) => Self::new("test", why, "Run the module's tests with credentials, or give them a `mock_provider`."),
        }
    }
}
