//! What is said to fail, and where: from a report, or from a folder and its options.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use crate::failure::signature::{Resource, Signature, Symptom, is_dead_plugin};
use crate::hcl::Node;
use crate::hcl::modules::Module;
use crate::model::{
    Action, BisectSettings, Conditions, Configuration, EngineKind, Exchange, Fault, ProviderId,
    Reading, ReportedChange, ReportedError, StepKind, Version, WrongOutput,
};
use crate::text::pattern;

/// A log may hold thousands of distinct errors, and each is compared with every observed one.
const MOST_SIGNATURES: usize = 20;

#[derive(Clone, Debug, Default)]
pub(crate) struct Claim {
    pub(crate) revisions: Vec<Configuration>,
    /// Any one of these is the failure.
    pub(crate) signatures: Vec<Signature>,
    pub(crate) failing_step: Option<StepKind>,
    /// A reported step that no run here takes.
    pub(crate) other_step: Option<String>,
    pub(crate) engine: Option<EngineKind>,
    pub(crate) engine_version: Option<Version>,
    pub(crate) engine_known_good: Option<Version>,
    pub(crate) providers: BTreeMap<ProviderId, Version>,
    pub(crate) constraints: BTreeMap<ProviderId, String>,
    pub(crate) known_good: BTreeMap<ProviderId, Version>,
    pub(crate) state_written_by: Vec<(ProviderId, Version)>,
    pub(crate) stated_values: BTreeMap<String, String>,
    pub(crate) exchanges: Vec<Exchange>,
    pub(crate) is_intermittent: bool,
    /// A folder is whole and its options are exact; a report is neither.
    pub(crate) is_report: bool,
    /// These beat everything above.
    pub(crate) options: BisectSettings,
}

impl Claim {
    pub(crate) fn of_report(reading: &Reading, options: BisectSettings) -> Self {
        let revisions = reading.revisions.iter().filter(|files| !files.is_empty());
        let mut signatures = expected(&options);
        if signatures.is_empty() {
            signatures = reported(reading);
        }
        let mut stated_values = reading.stated_values.clone();
        stated_values.extend(reading.errors.iter().flat_map(values_in));
        Self {
            revisions: revisions
                .map(|files| Configuration {
                    files: files.clone(),
                    variables: options.variables.clone(),
                    ..Configuration::default()
                })
                .collect(),
            signatures,
            failing_step: reading.failing_step, other_step: reading.other_step.clone(),
            engine: reading.engine,
            engine_version: reading.engine_version.clone(),
            engine_known_good: reading.engine_known_good.clone(),
            providers: reading.providers.clone(),
            constraints: reading.constraints.clone(),
            known_good: reading.known_good.clone(),
            state_written_by: reading.state_written_by.clone(),
            stated_values,
            exchanges: reading.exchanges.clone(),
            is_intermittent: pattern!(r"(?i)sometimes|intermittent|flak[ye]|occasional|sporadic|now and then|not every (?:time|run)").is_match(&words(reading)),
is_report: true,
            options,
        }
    }

    pub(crate) fn of_folder(mut revisions: Vec<Configuration>, options: BisectSettings) -> Self {
        for revision in &mut revisions {
            revision.variables.extend(options.variables.clone());
        }
        let mut signatures = expected(&options);
        if signatures.is_empty() {
            signatures.push(Signature::anywhere(Symptom::AnyError));
        }
        Self {
            revisions,
            signatures,
            failing_step: options.until,
            providers: options.releases.clone(),
            options,
            ..Self::default()
        }
    }

    /// Whether the options say what the failure is.
    pub(crate) fn is_spelled_out(&self) -> bool {
        !expected(&self.options).is_empty()
    }

    pub(crate) fn given_conditions(&self) -> Conditions {
        let stale_read = self
            .options
            .stale_read
            .map(|read| Fault::StaleRead(read.get()));
        Conditions {
            replay: self.options.replay.clone(),
            fault: stale_read.or(self.options.no_server.then_some(Fault::NoServer)),
            simulation: None,
        }
    }

    pub(crate) fn rename_provider(&mut self, from: &ProviderId, to: &ProviderId) {
        for versions in [&mut self.providers, &mut self.known_good] {
            let version = versions.remove(from);
            versions.extend(version.map(|version| (to.clone(), version)));
        }
        let writers = self.state_written_by.iter_mut().map(|(writer, _)| writer);
        for provider in writers
            .chain(&mut self.options.provider)
            .filter(|provider| *provider == from)
        {
            *provider = to.clone();
        }
    }

    pub(crate) fn culprits(&self) -> impl Iterator<Item = &Resource> {
        self.signatures
            .iter()
            .flat_map(|signature| &signature.resources)
    }

    /// Whether the text of any reported error matches.
    pub(crate) fn says(&self, pattern: &regex::Regex) -> bool {
        (self.signatures.iter().filter_map(Signature::describe))
            .any(|text| pattern.is_match(&text.split_whitespace().join(" ")))
    }
}

fn on(addresses: &[String], symptom: Symptom) -> Signature {
    Signature {
        resources: addresses
            .iter()
            .filter_map(|address| Resource::at(address))
            .sorted()
            .dedup()
            .collect(),
        ..Signature::anywhere(symptom)
    }
}

fn of_change(change: &ReportedChange) -> Signature {
    on(
        std::slice::from_ref(&change.address),
        Symptom::Change(change.clone()),
    )
}

/// A crash explains the errors around it, and an error matters more than the plan before it.
fn reported(reading: &Reading) -> Vec<Signature> {
    let errors = reading
        .errors
        .iter()
        .sorted_by_key(|error| error.panic.is_none());
    let errors = errors.take(MOST_SIGNATURES).map(|error| {
        let symptom = match &error.panic {
            Some(panic) => Symptom::Panic(panic.clone()),
            // The trace was left out, so any panic will do.
            None if is_dead_plugin(&error.diagnostic) => Symptom::Text("panic:".to_owned()),
            None => Symptom::Error(error.diagnostic.clone()),
        };
        let mut signature = on(&error.addresses, symptom);
        if signature.resources.is_empty() {
            signature.resources.extend(Resource::of(&error.diagnostic));
        }
        signature
    });
    let outputs = (reading.wrong_outputs.iter())
        .map(|output| Signature::anywhere(Symptom::Output(output.clone())));
    let changes = |action: Action| {
        let planned = reading
            .planned
            .iter()
            .filter(|change| change.action == action);
        planned.take(MOST_SIGNATURES).map(of_change).collect_vec()
    };
    [
        errors.collect(),
        outputs.collect(),
        changes(Action::Replace),
        changes(Action::Update),
    ]
    .into_iter()
    .find(|signatures| !signatures.is_empty())
    .unwrap_or_else(|| described_changes(reading))
}

fn words(reading: &Reading) -> String {
    format!(
        "{}\n{}",
        reading.title.as_deref().unwrap_or_default(),
        reading.prose
    )
}

/// A plan that never settles, told in words alone. An update counts only in an argument that
/// they name, since a stand-in's noise is an update too.
fn described_changes(reading: &Reading) -> Vec<Signature> {
    let words = words(reading);
    let endless = pattern!(
        r"(?i)perpetual|perma-?diff|permanent diff|(?:every|each) (?:single )?(?:plan|apply|run|time)|never (?:settles|converges)|always (?:shows|wants)"
    );
    let Some(files) = reading
        .revisions
        .last()
        .filter(|_| endless.is_match(&words))
    else {
        return Vec::new();
    };
    let replaces = pattern!(r"(?i)replac|re-?creat|forces? new").is_match(&words);
    let named: BTreeSet<&str> = pattern!(r"`(\w+)`|\b([a-z0-9]+_\w+)")
        .captures_iter(&words)
        .map(|found| found.extract::<1>().1[0])
        .collect();
    let root = Module::read(files, "");
    let resources = root
        .blocks("resource")
        .map(|(_, block)| block)
        .collect_vec();
    let is_meant = |block: &&&Node| resources.len() == 1 || named.contains(block.label(0));
    let changes = resources.iter().filter(is_meant).map(|block| {
        let has_name = |argument: &&Node| {
            (argument.children.iter().chain([*argument]))
                .any(|node| named.contains(node.name.as_str()))
        };
        ReportedChange {
            address: block.labels.join("."),
            action: if replaces {
                Action::Replace
            } else {
                Action::Update
            },
            attributes: block
                .children
                .iter()
                .filter(has_name)
                .map(|argument| argument.name.clone())
                .collect(),
            forcing: Vec::new(),
        }
    });
    let telling = changes.filter(|change| replaces || !change.attributes.is_empty());
    telling
        .take(MOST_SIGNATURES)
        .map(|change| of_change(&change))
        .collect()
}

fn expected(options: &BisectSettings) -> Vec<Signature> {
    let change = |address: &String, action: Action| {
        of_change(&ReportedChange {
            address: address.clone(),
            action,
            attributes: options.expect_attributes.clone(),
            forcing: options.expect_attributes.clone(),
        })
    };
    let any_change = [Action::Update, Action::Replace, Action::Create];
    let text = options
        .expect
        .iter()
        .map(|text| Symptom::Text(text.clone()));
    let output = options.expect_output.iter().filter_map(|text| {
        let (name, value) = text.split_once('=')?;
        Some(Symptom::Output(WrongOutput {
            name: name.trim().to_owned(),
            actual: value.trim().to_owned(),
            expected: None,
        }))
    });
    (text.chain(output).map(Signature::anywhere))
        .chain(
            options
                .expect_replace
                .iter()
                .map(|address| change(address, Action::Replace)),
        )
        .chain(
            options
                .expect_change
                .iter()
                .flat_map(|address| any_change.map(|action| change(address, action))),
        )
        .collect()
}

/// The engine quotes the values in a failing expression: `var.size is 0`.
fn values_in(error: &ReportedError) -> impl Iterator<Item = (String, String)> {
    error.diagnostic.values.iter().filter_map(|note| {
        let found = pattern!(r"^(?:var|local)\.([\w-]+) is (.+)$").captures(note.trim())?;
        let value = match &found[2] {
            "empty tuple" => "[]",
            "object with no attributes" => "{}",
            other if other.starts_with("empty list") || other.starts_with("empty set") => "[]",
            other if other.starts_with("empty map") => "{}",
            other if pattern!(r#"^(?:".*"|-?[\d.]+|true|false|null)$"#).is_match(other) => other,
            _ => return None,
        };
        Some((found[1].to_owned(), value.to_owned()))
    })
}
