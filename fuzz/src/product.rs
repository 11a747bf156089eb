// The product's pure modules, compiled from its own files. The library exports none of them, and
// instrumenting all that it depends on would take far longer than the fuzzing.

#[path = "../../src/bad_input.rs"]
mod bad_input;
#[path = "../../src/encoding.rs"]
mod encoding;
#[path = "../../src/intake/mod.rs"]
mod intake;
#[path = "../../src/pattern.rs"]
mod pattern;

#[path = "../../src/config"]
mod config {
    mod files;
    pub(crate) use self::files::{Files, contained_path};
}

#[path = "../../src/failure"]
mod failure {
    pub(crate) mod diagnosis;
    mod diagnostic;
    pub(crate) mod printed;
    pub(crate) use self::diagnostic::{Diagnostic, Panic, Severity};
    pub(crate) use self::printed::{Printed, read_printed};
}

#[path = "../../src/release"]
mod release {
    mod subject;
    mod version;
    pub(crate) use self::subject::{EngineKind, ProviderId};
    pub(crate) use self::version::Version;
}

// The plain types below share their files with code that does I/O, so they are declared again.

#[path = "../../src/report"]
mod report {
    pub(crate) mod redact;

    pub(crate) struct Diagnosis {
        pub(crate) id: String,
        pub(crate) title: String,
        pub(crate) who_acts: String,
        pub(crate) next_step: String,
        pub(crate) causes: Vec<String>,
        pub(crate) evidence: Vec<String>,
    }
}

mod environment {
    type Headers = std::collections::BTreeMap<String, String>;

    #[derive(Clone, Debug, Default)]
    pub(crate) struct Exchange {
        pub(crate) method: String,
        pub(crate) host: String,
        pub(crate) path: String,
        pub(crate) request_headers: Headers,
        pub(crate) request_body: String,
        pub(crate) status: u16,
        pub(crate) response_headers: Headers,
        pub(crate) response_body: String,
    }
}

mod probe {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
    pub(crate) enum Action {
        Create,
        Update,
        Replace,
        Delete,
        Move,
        Import,
        Forget,
    }

    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
    pub(crate) enum StepKind {
        Validate,
        Plan,
        Apply,
        Destroy,
    }
}
