//! What an error usually means, with no run at all. The rules are in `diagnosis.toml`.

use std::sync::LazyLock;

use itertools::Itertools as _;
use regex::Regex;
use serde::{Deserialize, Deserializer};

use crate::model::{Action, Diagnosis, Reading, ReportedChange, ReportedError};
use crate::text::{ascii_pattern, compile_ascii};

const MOST_EVIDENCE: usize = 4;
const MOST_NAMED: usize = 6;
/// How much of a message is quoted on each side of the words that matched.
const QUOTED_AROUND: usize = 120;

pub(crate) static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        rule: Vec<Rule>,
    }
    let file: File = toml::from_str(include_str!("diagnosis.toml")).expect("the rules are valid");
    file.rule
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rule {
    pub(crate) id: String,
    title: String,
    #[serde(default)]
    about: Symptom,
    when: Option<Pattern>,
    unless: Option<Pattern>,
    /// Must match the title or the reporter's own words as well.
    said: Option<Pattern>,
    causes: Vec<String>,
    who_acts: String,
    next_step: String,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Symptom {
    #[default]
    Error,
    ProviderPanic,
    EnginePanic,
    /// The trace is cut before any frame that says whose it is.
    UnplacedPanic,
    Replacement,
    Update,
    WrongOutput,
    /// The report shows nothing but words.
    Words,
}

struct Pattern(Regex);

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        compile_ascii(&String::deserialize(deserializer)?)
            .map(Self)
            .map_err(serde::de::Error::custom)
    }
}

/// Something that the report shows, on one line.
struct Finding {
    symptom: Symptom,
    text: String,
    /// Quoted after the text: where it happened.
    places: Vec<String>,
}

/// Each finding gets the first rule that fits it. Findings that share a rule share a diagnosis.
pub(crate) fn diagnose(reading: &Reading) -> Vec<Diagnosis> {
    if !reading.is_bug_report {
        return Vec::new();
    }
    let words = format!(
        "{}\n{}",
        reading.title.as_deref().unwrap_or_default(),
        reading.prose
    );
    let rules: Vec<&Rule> = RULES
        .iter()
        .filter(|rule| {
            rule.said
                .as_ref()
                .is_none_or(|said| said.0.is_match(&words))
        })
        .collect();
    let mut diagnoses: Vec<Diagnosis> = Vec::new();
    for finding in findings(reading, &words) {
        let Some((rule, quote)) = rules
            .iter()
            .find_map(|rule| Some((rule, rule.quote(&finding)?)))
        else {
            continue;
        };
        let position = diagnoses
            .iter()
            .position(|known| known.id == rule.id)
            .unwrap_or_else(|| {
                diagnoses.push(rule.diagnosis());
                diagnoses.len() - 1
            });
        let evidence = &mut diagnoses[position].evidence;
        for line in std::iter::once(quote).chain(finding.places) {
            if evidence.len() < MOST_EVIDENCE && !evidence.contains(&line) {
                evidence.push(line);
            }
        }
    }
    diagnoses
}

impl Rule {
    /// The part of the finding that makes this rule apply, if it does.
    fn quote(&self, finding: &Finding) -> Option<String> {
        let text = &finding.text;
        if finding.symptom != self.about
            || self
                .unless
                .as_ref()
                .is_some_and(|unless| unless.0.is_match(text))
        {
            return None;
        }
        let matched = match &self.when {
            Some(when) => when.0.find(text)?.range(),
            None => 0..QUOTED_AROUND,
        };
        let start = text.floor_char_boundary(matched.start.saturating_sub(2 * QUOTED_AROUND));
        let end =
            text.ceil_char_boundary(matched.end.min(matched.start + QUOTED_AROUND) + QUOTED_AROUND);
        let cut = |cut: bool| if cut { "…" } else { "" };
        Some([cut(start > 0), &text[start..end], cut(end < text.len())].concat())
    }

    fn diagnosis(&self) -> Diagnosis {
        Diagnosis {
            id: self.id.clone(),
            title: self.title.clone(),
            who_acts: self.who_acts.clone(),
            next_step: self.next_step.clone(),
            causes: self.causes.clone(),
            evidence: Vec::new(),
        }
    }
}

/// A plan pasted beside an error is context, and words count only when there is nothing else.
fn findings(reading: &Reading, words: &str) -> Vec<Finding> {
    if !reading.errors.is_empty() {
        return reading
            .errors
            .iter()
            .filter(|error| !is_custom_condition(error))
            .map(of_error)
            .collect();
    }
    let plain = |symptom, text| Finding {
        symptom,
        text,
        places: Vec::new(),
    };
    let outputs = reading.wrong_outputs.iter().map(|output| {
        let expected = output
            .expected
            .as_ref()
            .map(|expected| format!(", expected {expected}"));
        plain(
            Symptom::WrongOutput,
            format!(
                "{} = {}{}",
                output.name,
                output.actual,
                expected.unwrap_or_default()
            ),
        )
    });
    let shown: Vec<Finding> = outputs
        .chain(reading.planned.iter().filter_map(of_change))
        .collect();
    if shown.is_empty() {
        words
            .lines()
            .map(|line| plain(Symptom::Words, line.to_owned()))
            .collect()
    } else {
        shown
    }
}

/// The message is the configuration author's own, and could say anything.
fn is_custom_condition(error: &ReportedError) -> bool {
    ascii_pattern!(r"^(?:Invalid value for (?:input )?variable|(?:Resource|Module output value) (?:pre|post)condition failed|(?:Check block|Test) assertion failed)").is_match(&error.diagnostic.summary)
}

fn of_error(error: &ReportedError) -> Finding {
    let diagnostic = &error.diagnostic;
    let mut places = Vec::new();
    let (symptom, detail) = match &error.panic {
        Some(panic) => {
            let at = panic
                .location
                .as_ref()
                .map(|location| format!(" at {location}"))
                .unwrap_or_default();
            let in_engine = |function: &String| {
                function.contains("/terraform/") || function.contains("/opentofu/")
            };
            let (symptom, frame) = match &panic.provider {
                Some(_) => (Symptom::ProviderPanic, "first frame in the provider"),
                None if panic.function.as_ref().is_some_and(in_engine) => {
                    (Symptom::EnginePanic, "first frame in the engine")
                }
                None => (Symptom::UnplacedPanic, "first frame"),
            };
            places.extend(
                panic
                    .function
                    .as_ref()
                    .map(|function| format!("{frame}: {function}{at}")),
            );
            (symptom, "")
        }
        None => (
            Symptom::Error,
            diagnostic
                .detail
                .split("This is a bug in the provider")
                .next()
                .unwrap_or_default(),
        ),
    };
    if error.addresses.len() > 1 {
        let more = if error.addresses.len() > MOST_NAMED {
            ", …"
        } else {
            ""
        };
        places.push(format!(
            "{} resources: {}{more}",
            error.addresses.len(),
            error.addresses.iter().take(MOST_NAMED).join(", ")
        ));
    }
    let joint = if detail.is_empty() || detail.starts_with(')') {
        ""
    } else {
        ": "
    };
    let text = [&diagnostic.summary, joint, detail]
        .concat()
        .split_whitespace()
        .join(" ");
    Finding {
        symptom,
        text,
        places,
    }
}

fn of_change(change: &ReportedChange) -> Option<Finding> {
    let (symptom, verb, names) = match change.action {
        Action::Replace => (Symptom::Replacement, "must be replaced", &change.forcing),
        Action::Update => (
            Symptom::Update,
            "will be updated in-place",
            &change.attributes,
        ),
        _ => return None,
    };
    let joint = if names.is_empty() { "" } else { ": " };
    Some(Finding {
        symptom,
        text: format!("{} {verb}{joint}{}", change.address, names.join(", ")),
        places: Vec::new(),
    })
}
