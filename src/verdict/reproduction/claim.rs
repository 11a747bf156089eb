//! What is said to fail, and where: from a report, or from a folder and its options.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use super::signatures::{MOST_SIGNATURES, of_change, on};
use crate::failure::signature::{Resource, Signature, Symptom, Wording, is_dead_plugin};
use crate::hcl::Node;
use crate::hcl::attributes::referenced_attributes;
use crate::hcl::graph::Graph;
use crate::hcl::modules::quoted;
use crate::hcl::modules::{Module, modules};
use crate::model::EngineCommand;
use crate::model::PROVIDERS;
use crate::model::contained_path;
use crate::model::is_test_file;
use crate::model::{
    Action, BisectSettings, Configuration, EngineKind, Exchange, Fault, ProviderId, Reading,
    ReportedChange, ReportedError, RunMode, StepKind, Version, WrongOutput,
};
use crate::rewrite::repair::Documented;
use crate::text::pattern;
use crate::verdict::reproduction::described::{self, ANY_PANIC, as_it_happened, words};

const MOST_CHARACTERS: usize = 40_000;

#[derive(Clone, Debug, Default)]
pub(crate) struct Claim {
    pub(crate) revisions: Vec<Configuration>,
    /// Any one of these is the failure.
    pub(crate) signatures: Vec<Signature>,
    /// A report less its code and what it hoped for. With no signature, what a run shows is looked for in it.
    pub(crate) words: String,
    /// It says what happened, though perhaps in no form that gives a signature.
    pub(crate) tells_its_outcome: bool,
    pub(crate) failing_step: Option<StepKind>,
    /// What the report says to run on its last configuration, if that is more than a plain plan or apply.
    pub(crate) commands: Vec<EngineCommand>,
    /// A reported step that no run here takes.
    pub(crate) other_step: Option<String>,
    /// Its commands take values from a file that it does not show.
    pub(crate) has_unshown_values: bool,
    /// It declares this block twice alike, and only one ran.
    pub(crate) repeated_block: Option<String>,
    /// What the provider's own pages show of the types that it needs.
    pub(crate) documented: Arc<Documented>,
    pub(crate) engine: Option<EngineKind>,
    pub(crate) engine_version: Option<Version>,
    pub(crate) engine_constraint: Option<String>,
    pub(crate) engine_known_good: Option<Version>,
    pub(crate) providers: BTreeMap<ProviderId, Version>,
    pub(crate) constraints: BTreeMap<ProviderId, String>,
    pub(crate) known_good: BTreeMap<ProviderId, Version>,
    pub(crate) state_written_by: Vec<(ProviderId, Version)>,
    pub(crate) stated_values: BTreeMap<String, String>,
    pub(crate) exchanges: Vec<Exchange>,
    pub(crate) is_intermittent: bool,
    pub(crate) filed: Option<Timestamp>,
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
        for (name, value) in keys_in_errors(reading) {
            stated_values.entry(name).or_insert(value);
        }
        let now_and_then = pattern!(
            r"(?i)sometimes|intermittent|flak[ye]|occasional|sporadic|now and then|not every (?:time|run)"
        );
        Self {
            revisions: revisions
                .map(|files| Configuration {
                    files: files.clone(),
                    variables: options.variables.clone(),
                    ..Configuration::default()
                })
                .collect(),
            signatures,
            words: as_it_happened(
                reading,
                &format!("{}\n\n{}", words(reading), reading.other_pastes),
            )
            .chars()
            .take(MOST_CHARACTERS)
            .collect(),
            tells_its_outcome: Wording::of(&reading.outcome).is_telling(),
            failing_step: reading.failing_step,
            other_step: (reading.other_step.clone())
                .or_else(|| unshown_test(reading))
                .or_else(|| unshown_target(reading)),
            commands: if options.steps.is_empty() {
                commands(reading)
            } else {
                options.steps.clone()
            },
            repeated_block: reading.repeated_block.clone(),
            documented: Arc::default(),
            has_unshown_values: (reading.commands.iter().flat_map(|it| &it.flags))
                .any(|it| is_an_unshown_file(it, reading)),
            engine: reading.engine,
            engine_version: reading.engine_version.clone(),
            engine_constraint: reading.engine_constraint.clone(),
            engine_known_good: reading.engine_known_good.clone(),
            providers: reading.providers.clone(),
            constraints: reading.constraints.clone(),
            known_good: reading.known_good.clone(),
            state_written_by: reading.state_written_by.clone(),
            stated_values,
            exchanges: reading.exchanges.clone(),
            is_intermittent: now_and_then.is_match(&words(reading)),
            filed: None,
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
            commands: options.steps.clone(),
            providers: options.releases.clone(),
            options,
            ..Self::default()
        }
    }

    /// Not where the lack of such a block may be the very failure.
    pub(crate) fn may_complete_providers(&self) -> bool {
        let blocks = PROVIDERS.iter().filter_map(|it| it.required_block.as_ref());
        let said = self
            .signatures
            .iter()
            .map(Signature::describe)
            .collect::<Option<String>>();
        said.is_some_and(|said| blocks.into_iter().all(|(name, _)| !said.contains(name)))
    }

    /// Whether the options say what the failure is.
    pub(crate) fn is_spelled_out(&self) -> bool {
        !expected(&self.options).is_empty()
    }

    pub(crate) fn given_conditions(&self) -> RunMode {
        let stale_read = self
            .options
            .stale_read
            .map(|read| Fault::StaleRead(read.get()));
        RunMode {
            replay: self.options.replay.clone(),
            fault: stale_read.or(self.options.no_server.then_some(Fault::NoServer)),
            simulation: self
                .options
                .simulate
                .then(|| referenced_attributes(&self.revisions)),
            ..RunMode::default()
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

pub(super) fn shown_resources(revisions: &[Configuration]) -> BTreeSet<Resource> {
    let resource = |node: &Node| Resource {
        is_data: node.name == "data",
        type_name: node.label(0).to_owned(),
        name: node.label(1).to_owned(),
    };
    (revisions.iter().flat_map(modules))
        .flat_map(|module| {
            module
                .objects()
                .map(|(_, node)| resource(node))
                .collect_vec()
        })
        .collect()
}

pub(crate) fn reports_a_crash(reading: &Reading) -> bool {
    reported(reading).iter().any(|it| match &it.symptom {
        Symptom::Panic(_) => true,
        Symptom::Text(text) => text == ANY_PANIC,
        _ => false,
    })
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
            None if is_dead_plugin(&error.diagnostic) => Symptom::Text(ANY_PANIC.to_owned()),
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
    .unwrap_or_else(|| described::symptoms(reading))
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
    (text
        .chain(output)
        .chain(options.expect_ignored.then_some(Symptom::Ignored))
        .map(Signature::anywhere))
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

fn commands(reading: &Reading) -> Vec<EngineCommand> {
    let (Some(files), mut commands) = (reading.revisions.last(), reading.commands.clone()) else {
        return Vec::new();
    };
    if fails_in_a_test(reading) && commands.iter().all(|it| it.verb != "test") {
        return vec![EngineCommand::plain("test")];
    }
    // The earlier configurations are applied as it is.
    for _ in 1..reading.revisions.len() {
        let applied = commands
            .iter()
            .position(|it| it.verb == "apply")
            .filter(|it| it + 1 < commands.len());
        commands.drain(..applied.map_or(0, |it| it + 1));
    }
    // A value that the configuration lacks is given by a repair, and those in a file that is not shown are guessed.
    let root = Module::read(files, "");
    let is_repaired = |flag: &str| {
        let name = flag
            .strip_prefix("-var=")
            .and_then(|it| it.split('=').next());
        name.is_some_and(|name| {
            !(root.blocks("variable"))
                .any(|(_, it)| it.label(0) == name && it.get("default").is_some())
        })
    };
    commands.iter_mut().for_each(|it| {
        it.flags
            .retain(|flag| !is_an_unshown_file(flag, reading) && !is_repaired(flag))
    });
    let is_plain = |it: &EngineCommand| {
        it.flags.is_empty() && matches!(it.verb.as_str(), "validate" | "plan" | "apply" | "destroy")
    };
    let goes_on_after_destroy = commands.iter().rev().skip(1).any(|it| it.verb == "destroy");
    if commands.iter().all(is_plain) && !goes_on_after_destroy {
        commands.clear();
    }
    commands
}

fn is_an_unshown_file(flag: &str, reading: &Reading) -> bool {
    let path = flag.strip_prefix("-var-file=").and_then(contained_path);
    (path.zip(reading.revisions.last())).is_some_and(|(it, files)| files.get(&it).is_none())
}

/// An error's address gives the key of a `for_each` over a value that the report does not show.
fn keys_in_errors(reading: &Reading) -> Vec<(String, String)> {
    let Some(root) = reading.revisions.last().map(|it| Module::read(it, "")) else {
        return Vec::new();
    };
    let said = reading
        .errors
        .iter()
        .flat_map(|it| {
            it.addresses
                .iter()
                .chain([&it.diagnostic.summary, &it.diagnostic.detail])
        })
        .join("\n");
    let found = root.objects().filter_map(|(file, block)| {
        let name = pattern!(r"^toset\(\s*(?:var|local)\.([\w-]+)\s*\)$")
            .captures(file.bare(block.get("for_each")?))?[1]
            .to_owned();
        let address = format!("{}[\"", block.labels.join("."));
        let keys = said
            .split(&address)
            .skip(1)
            .filter_map(|it| Some(quoted(it.split_once("\"]")?.0)))
            .unique()
            .take(5)
            .join(", ");
        (!keys.is_empty()).then(|| (name, format!("[{keys}]")))
    });
    found.collect()
}

/// With no test file, `test` passes.
fn unshown_test(reading: &Reading) -> Option<String> {
    let is_shown = reading
        .revisions
        .last()?
        .iter()
        .any(|(path, _)| is_test_file(path));
    (!is_shown && (fails_in_a_test(reading) || reading.commands.iter().any(|it| it.verb == "test")))
        .then(|| "a test that it does not show".to_owned())
}

/// A target that matches nothing leaves nothing to do, and the command passes.
fn unshown_target(reading: &Reading) -> Option<String> {
    let graphs = reading.revisions.iter().map(|files| {
        Graph::new(&Configuration {
            files: files.clone(),
            ..Configuration::default()
        })
    });
    let flags = reading.commands.iter().flat_map(|it| &it.flags);
    let mut targets =
        flags.filter_map(|it| it.strip_prefix("-target=").or(it.strip_prefix("-replace=")));
    let unshown = targets.find(|target| graphs.clone().all(|it| it.find(target).is_none()));
    unshown.map(|it| format!("a command aimed at `{it}`, which it does not show"))
}

fn fails_in_a_test(reading: &Reading) -> bool {
    reading
        .errors
        .iter()
        .any(|it| it.diagnostic.file.as_deref().is_some_and(is_test_file))
}
