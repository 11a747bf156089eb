//! Failures that say nothing about the configuration.

use std::io::ErrorKind;

use bytesize::ByteSize;
use itertools::Itertools as _;

use crate::model::{Diagnostic, StepResult, Untestable, errors};
use crate::text::pattern;

pub(super) fn output(limit: u64) -> Untestable {
    Untestable::Limit(format!(
        "the engine printed more than {} (limits.probe_output)",
        ByteSize(limit)
    ))
}

/// Nothing in a sandbox sends that signal but the kernel, when memory runs out.
pub(super) fn killed(what: &str) -> Untestable {
    Untestable::Limit(format!(
        "{what} was killed, most likely for want of memory (limits.probe_memory)"
    ))
}

pub(super) fn host() -> Untestable {
    Untestable::Environment(
        "a hosted provider stopped answering; try --no-provider-host".to_owned(),
    )
}

fn scratch() -> Untestable {
    Untestable::Limit("the scratch space is full (limits.probe_scratch)".to_owned())
}

pub(super) fn of_error(error: anyhow::Error) -> Untestable {
    let is_full = error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<std::io::Error>())
        .any(|cause| cause.kind() == ErrorKind::StorageFull);
    if is_full {
        return scratch();
    }
    error
        .downcast()
        .unwrap_or_else(|error| Untestable::Environment(format!("{error:#}")))
}

/// What kept a failed step from testing anything.
pub(super) fn of_failure(result: &StepResult) -> Option<Untestable> {
    let crash = result.panic.iter().map(|panic| panic.message.clone());
    let texts: Vec<String> = errors(result).map(sentence).chain(crash).collect();
    let limit = texts.iter().find_map(|text| limit(text));
    // A provider that panics as it starts has a bug, and that may be the one reported.
    let loading = || texts.iter().find_map(|text| loading(text));
    limit.or_else(|| result.panic.is_none().then(loading).flatten())
}

/// Whether the engine stopped, before doing anything, for want of something that `init` sets up.
pub(super) fn wants_init(error: &Diagnostic) -> bool {
    let refusal = pattern!(
        r"(?i)^(missing required provider$|inconsistent dependency lock file|required plugins are not installed|failed to load plugin schemas|could not load plugin|module not installed|provider requirements cannot be satisfied|backend initialization required)|unavailable provider"
    );
    error.address.is_none() && refusal.is_match(&error.summary)
}

fn sentence(error: &Diagnostic) -> String {
    let words = error.detail.split_whitespace().take(80).join(" ");
    format!("{}: {words}", error.summary)
        .trim_end_matches([':', ' '])
        .to_owned()
}

fn limit(text: &str) -> Option<Untestable> {
    let named = |text: &str| Some(Untestable::Limit(text.to_owned()));
    if pattern!(r"(?i)no space left on device").is_match(text) {
        Some(scratch())
    } else if pattern!(r"runtime: (out of memory|cannot allocate memory)|^out of memory$|fork/exec \S+ cannot allocate memory").is_match(text) {
        named("the probe ran out of memory (limits.probe_memory)")
    } else if pattern!(r"failed to create new OS thread|pthread_create failed|^newosproc$|fork/exec \S+ resource temporarily unavailable").is_match(text) {
        named("the probe started too many processes (limits.probe_tasks)")
    } else {
        None
    }
}

fn loading(text: &str) -> Option<Untestable> {
    if let Some(versions) =
        pattern!(r"(?i)incompatible API version with plugin\. Plugin version: ([0-9]+)")
            .captures(text)
    {
        return Some(Untestable::Unloadable(format!(
            "the provider speaks plugin protocol {}, which this engine cannot load",
            &versions[1]
        )));
    }
    let unloadable = pattern!(
        r"(?i)^(failed to load plugin schemas|could not load plugin)|failed to instantiate provider|unrecognized remote plugin message|failed to retrieve schema from provider"
    );
    let absent = pattern!(
        r"(?i)^(failed to query available provider packages|failed to install providers?|failed to resolve provider packages|missing provider \x22|missing required providers\.|no provider .* plugins meet)"
    );
    if unloadable.is_match(text) {
        Some(Untestable::Unloadable(format!(
            "this engine cannot load a provider: {text}"
        )))
    } else if absent.is_match(text) {
        Some(Untestable::Unavailable(format!(
            "the configuration needs a provider that the probe was not given: {text}"
        )))
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Panic;

    fn failure(summary: &str, detail: &str) -> StepResult {
        StepResult {
            failed: true,
            diagnostics: vec![Diagnostic {
                summary: summary.into(),
                detail: detail.into(),
                ..Diagnostic::default()
            }],
            ..StepResult::default()
        }
    }

    #[test]
    fn an_old_protocol_is_unloadable_however_the_text_wraps() {
        let result = failure(
            "Failed to load plugin schemas",
            "failed to instantiate provider: Incompatible API version with\nplugin. Plugin version: 4, Client versions: [5 6]",
        );
        assert!(
            matches!(of_failure(&result), Some(Untestable::Unloadable(text)) if text.contains("protocol 4"))
        );
    }

    #[test]
    fn a_panic_at_start_is_a_failure_of_the_release() {
        let mut result = failure("Failed to load plugin schemas", "");
        result.panic = Some(Panic::default());
        assert_eq!(of_failure(&result), None);
    }

    #[test]
    fn a_full_scratch_space_is_a_limit_and_an_ordinary_error_is_not() {
        let full = failure(
            "Create local file error",
            "write a: no space left on device",
        );
        assert_eq!(of_failure(&full), Some(scratch()));
        assert_eq!(of_failure(&failure("Unsupported argument", "")), None);
    }
}
