//! Whole reports, from `tests/reports`.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;

use itertools::Itertools as _;
use serde::Deserialize;

use crate::failure::diagnosis::diagnose;
use crate::intake::read;
use crate::model::Reading;

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Answer {
    not_a_bug: bool,
    engine: String,
    providers: Vec<String>,
    known_good: Vec<String>,
    state_written_by: Vec<String>,
    types: Vec<String>,
    revisions: Vec<Vec<String>>,
    has: Option<String>,
    lacks: Option<String>,
    errors: Vec<String>,
    address: Option<String>,
    changes: Vec<String>,
    exchanges: Vec<String>,
    diagnoses: Vec<String>,
}

/// Each report's name, text and answer.
fn labelled() -> impl Iterator<Item = (String, String, Answer)> {
    let file = |name: &str| {
        std::fs::read_to_string(
            Path::new(env!("CARGO_MANIFEST_DIR"))
                .join("tests/reports")
                .join(name),
        )
        .unwrap()
    };
    let answers: BTreeMap<String, Answer> = toml::from_str(&file("expected.toml")).unwrap();
    answers
        .into_iter()
        .map(move |(name, answer)| (name.clone(), file(&format!("{name}.md")), answer))
}

pub(super) fn texts() -> Vec<String> {
    labelled().map(|(_, text, _)| text).collect()
}

fn pairs(pairs: impl IntoIterator<Item = (impl Display, impl Display)>) -> Vec<String> {
    pairs
        .into_iter()
        .map(|(name, version)| format!("{name} {version}"))
        .collect()
}

/// Where the label gives only some words of a text, a text that has them is cut down to them.
fn answer(reading: &Reading, label: &Answer) -> Answer {
    if !reading.is_bug_report {
        return Answer {
            not_a_bug: true,
            ..Answer::default()
        };
    }
    let code: String = reading
        .revisions
        .last()
        .iter()
        .flat_map(|files| files.iter())
        .map(|(_, text)| String::from_utf8_lossy(text))
        .collect();
    let cut = |text: String, words: Option<&str>| {
        words
            .filter(|words| text.contains(words))
            .map_or(text, str::to_owned)
    };
    let errors = reading.errors.iter().enumerate().map(|(index, error)| {
        let message = format!("{} {}", error.diagnostic.summary, error.diagnostic.detail);
        cut(message, label.errors.get(index).map(String::as_str))
    });
    let exchanges = reading
        .exchanges
        .iter()
        .enumerate()
        .map(|(index, exchange)| {
            let words = label
                .exchanges
                .get(index)
                .and_then(|label| label.rsplit(' ').next());
            format!(
                "{} {}{} {} {}",
                exchange.method,
                exchange.host,
                exchange.path,
                exchange.status,
                cut(exchange.response_body.clone(), words)
            )
        });
    Answer {
        not_a_bug: false,
        engine: reading
            .engine
            .iter()
            .map(ToString::to_string)
            .chain(reading.engine_version.iter().map(ToString::to_string))
            .join(" "),
        providers: pairs(&reading.providers),
        known_good: [
            pairs(reading.engine.zip(reading.engine_known_good.as_ref())),
            pairs(&reading.known_good),
        ]
        .concat(),
        state_written_by: pairs(reading.state_written_by.clone()),
        types: reading.resource_types.iter().cloned().collect(),
        revisions: reading
            .revisions
            .iter()
            .map(|files| files.iter().map(|(name, _)| name.to_owned()).collect())
            .collect(),
        has: label.has.clone().filter(|words| code.contains(words)),
        lacks: label.lacks.clone().filter(|words| !code.contains(words)),
        errors: errors.collect(),
        address: reading
            .errors
            .first()
            .and_then(|error| error.diagnostic.address.clone()),
        changes: reading
            .planned
            .iter()
            .map(|change| {
                format!(
                    "{} {:?} {}",
                    change.address,
                    change.action,
                    change.attributes.join(",")
                )
            })
            .collect(),
        exchanges: exchanges.collect(),
        diagnoses: diagnose(reading)
            .into_iter()
            .map(|diagnosis| diagnosis.id)
            .collect(),
    }
}

fn misread(saved: impl Fn(&str) -> String) -> String {
    let wrong = labelled().filter_map(|(name, text, label)| {
        let answer = answer(&read(&saved(&text)), &label);
        (answer != label).then(|| format!("{name}\n  read     {answer:?}\n  labelled {label:?}\n"))
    });
    wrong.collect()
}

#[test]
fn each_report_is_read_as_labelled() {
    let misread = misread(str::to_owned);
    assert!(misread.is_empty(), "{misread}");
}

#[test]
fn the_way_a_report_was_saved_changes_nothing() {
    let ways: [fn(&str) -> String; 4] = [
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")),
        |text| text.replace('\n', "  \n"),
        |text| text.replace("  ", "\u{a0} "),
        |text| format!("\n\n{}", text.trim_end()),
    ];
    for saved in ways {
        let misread = misread(saved);
        assert!(misread.is_empty(), "{misread}");
    }
}

#[test]
fn an_error_quoted_in_a_sentence_needs_no_label() {
    let errors = |text: &str| {
        crate::intake::read(text)
            .errors
            .into_iter()
            .map(|it| it.diagnostic.summary)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        errors("Apply returns an error: `the queue is not ready yet`. Why?"),
        ["the queue is not ready yet"]
    );
    assert_eq!(errors("There is an error: `name` is wrong."), [""; 0]);
}

#[test]
fn the_engine_may_be_called_by_a_path_or_with_its_version() {
    let reading = crate::intake::read("```\n$ ./terraform_1.5.7 import a_b.c id\n```\n");
    assert_eq!(reading.commands[0].to_string(), "import a_b.c id");
}
