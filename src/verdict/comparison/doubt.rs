//! What keeps a change from passing, though nothing shows that it fails.

use crate::model::{Action, Subject};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Doubt {
    /// No run was judged.
    NoEvidence,
    /// These three say, in a sentence, why a run got no further.
    BaseError(String),
    Stopped(String),
    NotPlanned(String),
    /// An existing resource is edited, and the base has no state.
    NoState {
        address: String,
    },
    /// An edited block did not run as it is written. `reason` is a clause.
    NotRun {
        address: String,
        reason: String,
    },
    /// An edit made no difference, but might under the real values of these guesses.
    Guess {
        address: String,
        guesses: Vec<String>,
    },
    LookUp {
        address: String,
    },
    /// `when` is a clause on the values that were tried.
    MayDestroy {
        address: String,
        action: Action,
        when: Option<String>,
    },
    MayFail {
        address: Option<String>,
        file: Option<String>,
        error: String,
        when: String,
    },
    /// It names an object that every account would have, and the emulator has none.
    Catalogue {
        address: String,
        error: String,
    },
    Provider {
        address: String,
        settings: Vec<String>,
    },
    Backend {
        file: Option<String>,
    },
    NoLongerIgnored {
        address: String,
        arguments: Vec<String>,
    },
    UnsetVariable {
        name: String,
    },
    UnknownBlock {
        address: String,
    },
    /// The plan does to it what tfsleuth has no name for.
    UnknownAction {
        address: String,
        actions: String,
    },
    /// The change brings in what only OpenTofu takes, and nothing says that OpenTofu is in use.
    Engine {
        syntax: &'static str,
    },
    Release(Subject),
    TooLarge {
        file: String,
    },
    Pipeline {
        file: String,
        error: String,
    },
    /// A Terragrunt input comes from another unknown than before.
    UnitInput {
        name: String,
    },
    /// An edit alters no render of a unit, but might under the real values of its guesses.
    UnitEdit {
        file: String,
    },
    /// A block reads outputs that may change, and its run did not get them. `why` is a clause.
    Link {
        address: String,
        file: Option<String>,
        why: String,
    },
    /// Only a workspace can keep the root from the state of `other`.
    SharedState {
        other: String,
        file: Option<String>,
    },
    /// A stack, or a part of one, could not be generated. `why` is a sentence.
    Stack {
        file: String,
        why: String,
    },
    /// As a sentence.
    Test(String),
}

impl Doubt {
    /// Why a run got no further, if that is what it says.
    pub(crate) fn obstacle(&self) -> Option<&str> {
        match self {
            Self::BaseError(why) | Self::Stopped(why) | Self::NotPlanned(why) => Some(why),
            _ => None,
        }
    }
}
