//! What makes two failures the same.

mod resource;
#[cfg(test)]
mod tests;
mod wording;

use itertools::Itertools;
use serde_json::Value;

pub(crate) use self::resource::Resource;
pub(crate) use self::wording::{MADE_UP, Wording};
use crate::model::{
    Action, Change, Diagnostic, Panic, ReportedChange, Severity, StepResult, WrongOutput, errors,
};
use crate::text::pattern;

#[derive(Clone, Debug)]
pub(crate) struct Signature {
    pub(crate) symptom: Symptom,
    /// The failure must belong to one of these. Empty where that is not known.
    pub(crate) resources: Vec<Resource>,
    /// Off when the report's error and its configuration name the resource differently.
    pub(crate) by_name: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Symptom {
    Error(Diagnostic),
    Panic(Panic),
    Change(ReportedChange),
    Output(WrongOutput),
    /// An error or a panic that contains this.
    Text(String),
    AnyError,
    /// Applying the last configuration sends nothing. Only a whole run can show it.
    Ignored,
}

/// The symptom as a run showed it.
#[derive(Clone, Debug)]
pub(crate) struct Sighting {
    pub(crate) text: String,
    pub(crate) resource: Option<Resource>,
    pub(crate) diagnostic: Option<Diagnostic>,
    pub(crate) panic: Option<Panic>,
}

impl Signature {
    pub(crate) fn anywhere(symptom: Symptom) -> Self {
        Self {
            symptom,
            resources: Vec::new(),
            by_name: false,
        }
    }

    /// Whether the symptom is in the result of a step that succeeds.
    pub(crate) fn is_silent(&self) -> bool {
        matches!(
            self.symptom,
            Symptom::Change(_) | Symptom::Output(_) | Symptom::Ignored
        )
    }

    pub(crate) fn find(&self, step: &StepResult) -> Option<Sighting> {
        let severity = match &self.symptom {
            Symptom::Error(reported) => reported.severity,
            _ => Severity::Error,
        };
        let error = |matches: &dyn Fn(&Diagnostic) -> bool| {
            (step.diagnostics.iter().filter(|it| it.severity == severity))
                .filter(|error| self.covers(Resource::of(error).as_ref()) && matches(error))
                .min_by_key(|error| (&error.file, error.line, &error.summary, &error.detail))
                .map(Sighting::of_error)
        };
        let panic = |matches: &dyn Fn(&Panic) -> bool| {
            let panic = step.panic.as_ref().filter(|panic| matches(panic))?;
            Some(Sighting::of_panic(panic, step, self))
        };
        match &self.symptom {
            Symptom::Error(reported) => {
                let wording = wording_of(reported);
                // People leave out whole paragraphs, with no mark.
                let paragraphs = reported.detail.trim().replace("\n\n", " ... ");
                let in_parts = (!paragraphs.is_empty())
                    .then(|| Wording::of(&format!("{} ... {paragraphs}", reported.summary)));
                error(&|error| {
                    let observed = wording_of(error);
                    wording.is(&observed) || in_parts.as_ref().is_some_and(|it| it.is_in(&observed))
                })
            }
            Symptom::Ignored => None,
            Symptom::Panic(reported) => panic(&|panic| same_panic(reported, panic)),
            Symptom::Text(text) => {
                let contains = |whole: &str| contains_text(whole, text);
                panic(&|panic| contains(&describe_panic(panic)))
                    .or_else(|| error(&|error| contains(&describe(error))))
            }
            Symptom::AnyError => panic(&|_| true).or_else(|| error(&|error| !lacks_input(error))),
            Symptom::Change(reported) => self
                .changes(step)
                .find(|change| same_change(reported, change))
                .map(Sighting::of_change),
            Symptom::Output(reported) => {
                let output = step.outputs.get(&reported.name)?;
                prints_as(&output.value, &reported.actual).then(|| Sighting {
                    text: format!("{} = {}", reported.name, reported.actual),
                    resource: None,
                    diagnostic: None,
                    panic: None,
                })
            }
        }
    }

    /// For a step that succeeded without the symptom: what is still wrong, if anything is.
    pub(crate) fn other_wrong_result(&self, step: &StepResult) -> Option<String> {
        match &self.symptom {
            Symptom::Change(_) => self
                .changes(step)
                .find(|change| matches!(change.action, Action::Replace | Action::Delete))
                .map(describe_change),
            Symptom::Output(reported) => {
                let Some(output) = step.outputs.get(&reported.name) else {
                    return Some(format!("there is no output {}", reported.name));
                };
                let expected = reported.expected.as_ref()?;
                (!prints_as(&output.value, expected))
                    .then(|| format!("{} has another wrong value", reported.name))
            }
            _ => None,
        }
    }

    /// The same signature, made as exact as the sighting allows.
    pub(crate) fn sharpened(&self, sighting: &Sighting) -> Self {
        let symptom = match (&self.symptom, &sighting.panic, &sighting.diagnostic) {
            (_, Some(panic), _) => Symptom::Panic(panic.clone()),
            (Symptom::AnyError | Symptom::Error(_), _, Some(error)) => {
                Symptom::Error(error.clone())
            }
            (symptom, ..) => symptom.clone(),
        };
        let mut resources = if self.by_name {
            self.resources.clone()
        } else {
            Vec::new()
        };
        if resources.is_empty() {
            resources.extend(sighting.resource.clone());
        }
        Self {
            symptom,
            resources,
            by_name: true,
        }
    }

    /// An error that names no resource may belong to any.
    pub(crate) fn covers(&self, resource: Option<&Resource>) -> bool {
        let Some(resource) = resource.filter(|_| !self.resources.is_empty()) else {
            return true;
        };
        self.resources
            .iter()
            .any(|own| own.same_type(resource) && (!self.by_name || own.name == resource.name))
    }

    pub(crate) fn describe(&self) -> Option<String> {
        Some(match &self.symptom {
            Symptom::Error(error) => describe(error),
            Symptom::Panic(panic) => describe_panic(panic),
            Symptom::Text(text) => text.clone(),
            Symptom::Output(output) => format!("{} = {}", output.name, output.actual),
            Symptom::Change(change) => {
                let paths = relevant_paths(change).iter().map(String::as_str);
                planned(&change.address, change.action, paths)
            }
            Symptom::Ignored => IGNORED.to_owned(),
            Symptom::AnyError => return None,
        })
    }

    fn changes<'a>(&'a self, step: &'a StepResult) -> impl Iterator<Item = &'a Change> {
        step.changes
            .iter()
            .filter(|change| self.covers(Resource::at(&change.address).as_ref()))
    }
}

const IGNORED: &str = "The edit is applied, and nothing is sent";

impl Sighting {
    pub(crate) fn of_ignored_edit() -> Self {
        Self {
            text: IGNORED.to_owned(),
            resource: None,
            diagnostic: None,
            panic: None,
        }
    }

    fn of_error(error: &Diagnostic) -> Self {
        Self {
            text: describe(error),
            resource: Resource::of(error),
            diagnostic: Some(error.clone()),
            panic: None,
        }
    }

    /// The errors around a panic name bystanders too, so the reported resource is preferred.
    fn of_panic(panic: &Panic, step: &StepResult, signature: &Signature) -> Self {
        Self {
            text: describe_panic(panic),
            resource: errors(step)
                .filter_map(Resource::of)
                .min_by_key(|resource| (!signature.covers(Some(resource)), resource.clone())),
            diagnostic: None,
            panic: Some(panic.clone()),
        }
    }

    fn of_change(change: &Change) -> Self {
        Self {
            text: describe_change(change),
            resource: Resource::at(&change.address),
            diagnostic: None,
            panic: None,
        }
    }
}

/// What a failed step printed, in a form that does not depend on the order of its errors.
pub(crate) fn describe_failure(step: &StepResult) -> String {
    step.panic
        .as_ref()
        .map(describe_panic)
        .or_else(|| errors(step).map(describe).min())
        .unwrap_or_else(|| "the engine failed without an error message".to_owned())
}

pub(crate) fn describe(error: &Diagnostic) -> String {
    let label = match error.severity {
        Severity::Error => "Error",
        Severity::Warning => "Warning",
    };
    format!("{label}: {}\n\n{}", error.summary, error.detail)
        .trim_end()
        .to_owned()
}

pub(crate) fn wording_of(error: &Diagnostic) -> Wording {
    Wording::of(&format!("{} {}", error.summary, error.detail))
}

/// For two errors that were both observed whole.
pub(crate) fn same_error(one: &Diagnostic, other: &Diagnostic) -> bool {
    wording_of(one) == wording_of(other)
}

/// Whether the release does not know what the configuration uses, or asks for more.
pub(crate) fn is_schema_mismatch(error: &Diagnostic) -> bool {
    pattern!(r"(?i)^(?:invalid (?:resource type|data source|ephemeral resource)|unsupported (?:argument|block type|attribute)|missing required argument|insufficient \w+ blocks|unknown provider function|call to unknown function|function not found in provider)|invalid or unknown key|provider doesn't support|required field is not set")
        .is_match(&error.summary)
}

/// Whether the engine only says that a provider stopped answering.
pub(crate) fn is_dead_plugin(error: &Diagnostic) -> bool {
    pattern!(r"(?i)^(?:plugin did not respond|request cancell?ed|plugin error|rpc error: code = unavailable|unexpected eof)")
        .is_match(&error.summary)
}

/// Whether the run only lacks a variable's value.
pub(crate) fn lacks_input(error: &Diagnostic) -> bool {
    pattern!(r"(?i)no value for required variable|required variable not set")
        .is_match(&error.summary)
}

pub(crate) fn describe_panic(panic: &Panic) -> String {
    let place = panic
        .function
        .iter()
        .map(|function| format!("\nin {function}"))
        .join("");
    format!("panic: {}{place}", panic.message)
}

pub(crate) fn describe_change(change: &Change) -> String {
    let changed = change
        .attributes
        .iter()
        .filter(|attribute| !attribute.known_after_apply);
    let paths: Vec<&str> = match change.action {
        Action::Replace => change.forcing.iter().map(String::as_str).collect(),
        _ => changed.map(|attribute| attribute.path.as_str()).collect(),
    };
    planned(&change.address, change.action, paths.into_iter())
}

fn planned<'a>(address: &str, action: Action, paths: impl Iterator<Item = &'a str>) -> String {
    let verb = match action {
        Action::Create => "will be created",
        Action::Update => "will be updated in place",
        Action::Replace => "must be replaced",
        Action::Delete => "will be destroyed",
        Action::Move => "will be moved",
        Action::Import => "will be imported",
        Action::Forget => "will be forgotten",
    };
    match paths.map(without_indexes).unique().join(", ") {
        paths if paths.is_empty() => format!("{address} {verb}"),
        paths => format!("{address} {verb}: {paths}"),
    }
}

fn contains_text(whole: &str, text: &str) -> bool {
    let flat = |text: &str| text.split_whitespace().join(" ").to_lowercase();
    flat(whole).contains(&flat(text)) || Wording::of(text).is_in(&Wording::of(whole))
}

/// Functions are compared by their own name: packages move, and closures are renumbered.
pub(crate) fn same_panic(reported: &Panic, observed: &Panic) -> bool {
    let name = |panic: &Panic| {
        let function =
            pattern!(r"(?:\.func\d+|\.\d+|\[\.\.\.\])+$").replace(panic.function.as_ref()?, "");
        function.rsplit('.').next().map(str::to_lowercase)
    };
    let same_place = name(reported)
        .zip(name(observed))
        .is_none_or(|(one, other)| one == other);
    same_place && Wording::of(&reported.message).is(&Wording::of(&observed.message))
}

fn relevant_paths(change: &ReportedChange) -> &[String] {
    match change.action {
        Action::Replace => &change.forcing,
        _ => &change.attributes,
    }
}

fn same_change(reported: &ReportedChange, observed: &Change) -> bool {
    let observed_paths: Vec<String> = match observed.action {
        Action::Replace => observed
            .forcing
            .iter()
            .map(|path| without_indexes(path))
            .collect(),
        _ => observed
            .attributes
            .iter()
            .map(|attribute| without_indexes(&attribute.path))
            .collect(),
    };
    let overlap = |one: &String, other: &String| {
        one.split('.')
            .zip(other.split('.'))
            .all(|(one, other)| one == other)
    };
    let reported_paths = relevant_paths(reported);
    let has_paths =
        matches!(reported.action, Action::Update | Action::Replace) && !reported_paths.is_empty();
    reported.action == observed.action
        && (!has_paths
            || reported_paths
                .iter()
                .any(|path| observed_paths.iter().any(|other| overlap(path, other))))
}

pub(crate) fn without_indexes(path: &str) -> String {
    path.split('.')
        .filter(|part| !part.chars().all(|letter| letter.is_ascii_digit()))
        .join(".")
}

/// Engines print collections in several ways, so only the scalars in them are compared.
fn prints_as(value: &Value, printed: &str) -> bool {
    let printed = printed.trim();
    let scalars = |text: &str| {
        pattern!(r#""(?:[^"\\]|\\.)*"|[\w.+-]+"#)
            .find_iter(text)
            .map(|found| found.as_str().trim_matches('"').to_owned())
            .filter(|word| !pattern!(r"^to(?:list|set|map|string|number|bool)$").is_match(word))
            .collect_vec()
    };
    match value {
        Value::String(text) => {
            text == printed
                || serde_json::from_str::<String>(printed).is_ok_and(|quoted| quoted == *text)
        }
        other => scalars(&other.to_string()) == scalars(printed),
    }
}
