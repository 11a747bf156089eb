//! Values that the report states: of variables, and of outputs that came out wrong.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools as _;

use super::document::Document;
use super::prose::{Prose, Verdict, sentences, verdict};
use super::section::Topic;
use crate::hcl::scanner::Nesting;
use crate::model::{Action, Reading, WrongOutput};
use crate::text::ascii_pattern;

const LONGEST_VALUE: usize = 200;

/// The first group of each match in the last revision.
fn names_in(reading: &Reading, pattern: &regex::Regex) -> BTreeSet<String> {
    let files = reading
        .revisions
        .last()
        .into_iter()
        .flat_map(|files| files.iter());
    let texts = files.filter_map(|(_, content)| str::from_utf8(content).ok());
    texts
        .flat_map(|text| pattern.captures_iter(text).map(|found| found[1].to_owned()))
        .collect()
}

pub(super) fn stated(
    document: &Document,
    prose: &Prose,
    reading: &Reading,
) -> BTreeMap<String, String> {
    let names = names_in(
        reading,
        ascii_pattern!(r#"(?:\b(?:var|local)\.|\bvariable +"?)([\w-]+)"#),
    );
    let mut values = BTreeMap::new();
    for remark in prose
        .remarks
        .iter()
        .filter(|remark| remark.section.topic != Topic::Workaround)
    {
        let mut last_named = None;
        // The value with which it works is of no use.
        for clause in sentences(remark.text)
            .flat_map(|sentence| ascii_pattern!(r",? (?:but|while|whereas) |; ").split(sentence))
            .filter(|clause| verdict(clause) != Some(Verdict::Works))
        {
            for word in ascii_pattern!(r"[\w-]+")
                .find_iter(clause)
                .filter(|word| names.contains(word.as_str()))
            {
                // A name that is also an ordinary word must be marked as code, or be the subject.
                if word.as_str().contains('_')
                    || clause[..word.start()].ends_with(['`', '.'])
                    || ascii_pattern!(r"^(?: *=| is | was )").is_match(&clause[word.end()..])
                {
                    last_named = Some(word.as_str());
                    values.extend(
                        value_after_name(&clause[word.end()..])
                            .map(|value| (word.as_str().to_owned(), value)),
                    );
                }
            }
            let default = ascii_pattern!(r"(?i)\bdefault(?:s to| (?:value )?(?:is|of))? ")
                .find(clause)
                .and_then(|found| value(&clause[found.end()..]));
            if let (Some(name), Some(default)) = (last_named, default) {
                values.entry(name.to_owned()).or_insert(default);
            }
        }
    }
    let passed =
        ascii_pattern!(r#"(?:-var[ =]["']?|\bTF_VAR_)([\w-]+)=["']?(\[[^\]]*\]|[^\s"'`]*)"#);
    for found in document
        .unclaimed()
        .flat_map(|(_, line)| passed.captures_iter(line.text))
        .filter(|found| names.contains(&found[1]))
    {
        values.insert(found[1].to_owned(), expression(&found[2]));
    }
    values
}

fn value_after_name(after: &str) -> Option<String> {
    if let Some(assigned) = ascii_pattern!(r"^ *= *([^`=][^`]*)`").captures(after) {
        return Some(expression(assigned[1].trim()));
    }
    let link = ascii_pattern!(r"(?i)^`?(?: (?:variable|local|flag|input))?(?: *==? *|:? (?:(?:is|was|are|being|gets|left|just|still|always|set|equals?|to|at|as|of) )+| )").find(after)?;
    value(&after[link.end()..])
}

/// The value with which these words begin, as HCL.
fn value(words: &str) -> Option<String> {
    let spoken = [
        (
            ascii_pattern!(r"(?i)^(?:an? )?empty (?:list|set|tuple|array)"),
            "[]",
        ),
        (ascii_pattern!(r"(?i)^(?:an? )?empty (?:map|object)"), "{}"),
        (ascii_pattern!(r"(?i)^(?:an? |the )?empty string"), "\"\""),
        (ascii_pattern!(r"(?i)^(?:unset|not set|null)\b"), "null"),
        (ascii_pattern!(r"(?i)^zero\b"), "0"),
        (ascii_pattern!(r"(?i)^(?:false|off|disabled)\b"), "false"),
        (ascii_pattern!(r"(?i)^(?:true|enabled)\b"), "true"),
    ];
    if let Some((_, value)) = spoken.iter().find(|(pattern, _)| pattern.is_match(words)) {
        return Some((*value).to_owned());
    }
    let literal = ascii_pattern!(r#"^(?:`([^`]+)`|("[^"]*"|\[[^\]]*\]|\{\})|(-?\d+(?:\.\d+)?)(?:[,.)]?$|[,.)] | (?:and|in|for|on|so|which|there|here|the|it)\b))"#).captures(words)?;
    Some(expression(
        literal.iter().skip(1).flatten().next()?.as_str(),
    ))
}

fn expression(text: &str) -> String {
    if ascii_pattern!(r#"^(?:["\[{].*["\]}]|true|false|null|-?\d+(?:\.\d+)?)$"#).is_match(text) {
        text.to_owned()
    } else {
        serde_json::Value::from(text).to_string()
    }
}

pub(super) fn wrong_outputs(
    document: &Document,
    prose: &Prose,
    reading: &Reading,
) -> Vec<WrongOutput> {
    let names = names_in(reading, ascii_pattern!(r#"(?m)^\s*output +"?([\w-]+)"#));
    if names.is_empty() || !reading.errors.is_empty() {
        return Vec::new();
    }
    let (mut expected, mut actual) = (BTreeMap::new(), BTreeMap::new());
    let mut next = 0;
    for (index, line) in document.unclaimed() {
        let assignment = ascii_pattern!(r"^\s*(?:[+~] )?([\w-]+) += (\S.*)").captures(line.text);
        let Some(found) = assignment.filter(|found| {
            index >= next && names.contains(&found[1]) && !found[2].starts_with('(')
        }) else {
            continue;
        };
        let (value, length) = printed_value(document, index, &found[2]);
        next = index + length;
        let wanted = if is_expectation(document, prose, index) {
            &mut expected
        } else {
            &mut actual
        };
        wanted.insert(found[1].to_owned(), value);
    }
    for remark in &prose.remarks {
        let wish =
            ascii_pattern!(r"([\w-]+)`? (?:output )?(?:should (?:be|equal)|ought to be|to be) ")
                .captures(remark.text);
        if let Some((wish, wanted)) =
            wish.filter(|wish| names.contains(&wish[1]))
                .and_then(|wish| {
                    Some((
                        wish[1].to_owned(),
                        value(&remark.text[wish.get(0)?.end()..])?,
                    ))
                })
        {
            expected.entry(wish).or_insert(wanted);
        }
    }
    if let Ok(name) = names.iter().exactly_one()
        && let Some(wanted) = quoted(
            prose,
            Topic::Expected,
            ascii_pattern!(
                r"(?i)\b(?:expect(?:ed)?|should (?:be|give|print|return)|instead of)(?: \w+){0,4}:? `([^`]+)`"
            ),
        )
    {
        expected.entry(name.clone()).or_insert(wanted);
        if let Some(got) = quoted(
            prose,
            Topic::Actual,
            ascii_pattern!(
                r"(?i)\b(?:got|get|gives|prints|returns|output is|comes out as):? `([^`]+)`"
            ),
        ) {
            actual.entry(name.clone()).or_insert(got);
        }
    }
    // Without an expected value, only a lone output that is all the report shows can be the complaint.
    let unexplained = expected.is_empty()
        && actual.len() == 1
        && reading
            .planned
            .iter()
            .all(|change| change.action == Action::Create);
    let wrong = actual.into_iter().map(|(name, actual)| WrongOutput {
        expected: expected.get(&name).cloned(),
        name,
        actual,
    });
    wrong
        .filter(|output| {
            output
                .expected
                .as_ref()
                .map_or(unexplained, |expected| *expected != output.actual)
        })
        .collect()
}

/// The value that these words introduce, or else the only one quoted under this heading.
fn quoted(prose: &Prose, topic: Topic, words: &regex::Regex) -> Option<String> {
    let said = prose
        .remarks
        .iter()
        .find_map(|remark| words.captures(remark.text));
    let mut under_heading = prose
        .remarks
        .iter()
        .filter(|remark| remark.section.topic == topic);
    let alone = || {
        under_heading.find_map(|remark| {
            ascii_pattern!(r#"^[^`]*`("[^`]*"|-?[\d.]+|true|false)`[^`]*$"#).captures(remark.text)
        })
    };
    said.or_else(alone).map(|found| expression(&found[1]))
}

fn is_expectation(document: &Document, prose: &Prose, line: usize) -> bool {
    let section = document.section_at(line);
    let before = &prose.remarks[..prose.remarks.partition_point(|remark| remark.line < line)];
    let label = before
        .iter()
        .rev()
        .take(8)
        .take_while(|remark| remark.line >= section.start)
        .find(|remark| !remark.text.contains(" = ") && remark.text != "Outputs:");
    let cue = label.and_then(|label| {
        ascii_pattern!(r"(?i)\b(?:expect|should|want|got\b|get\b|actual|instead|but\b)")
            .find_iter(label.text)
            .last()
    });
    match section.topic {
        Topic::Expected => true,
        Topic::Actual => false,
        _ => {
            cue.is_some_and(|cue| ascii_pattern!(r"(?i)expect|should|want").is_match(cue.as_str()))
        }
    }
}

/// A value that may run over several lines, and how many it takes.
fn printed_value(document: &Document, start: usize, first: &str) -> (String, usize) {
    let rest = (start + 1..)
        .take_while(|line| document.is_unclaimed(*line))
        .map(|line| document.lines[line].text);
    let mut nesting = Nesting::default();
    let lines: Vec<&str> = std::iter::once(first)
        .chain(rest)
        .take(LONGEST_VALUE)
        .take_while_inclusive(|line| {
            nesting.add(line);
            !nesting.is_closed()
        })
        .collect();
    (lines.join("\n").trim().to_owned(), lines.len())
}
