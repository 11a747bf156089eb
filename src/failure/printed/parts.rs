//! Splits one error's lines into address, place, source, values and message.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::{Diagnostic, Severity};
use crate::text::{ascii_pattern, compile_ascii};

/// A resource instance's address, as a pattern with no groups.
const ADDRESS: &str = r#"(?:module\.[\w<>*-]+(?:\[[^\]\n]*\])?\.)*(?:data\.|ephemeral\.)?[a-z][a-z0-9-]*_[\w-]+\.[\w<>*-]+(?:\[[^\]\n]*\])?"#;

const LONGEST_SUMMARY: usize = 4_000;
const LONGEST_DETAIL: usize = 16_000;

/// Compiles a pattern in which the word `ADDRESS` stands for one.
pub(crate) fn with_address(template: &str) -> Regex {
    compile_ascii(&template.replace("ADDRESS", ADDRESS)).expect("a pattern in the source is valid")
}

pub(super) fn is_location(text: &str) -> bool {
    ascii_pattern!(r"^\s*(?:with \S+\.\S.*,\s*$|on \S.* line \d+(?:[,:]|\s*$))").is_match(text)
}

pub(super) fn is_source(text: &str) -> bool {
    ascii_pattern!(r"^\s*\d+:(?:\s|$)").is_match(text)
}

pub(super) fn assemble(severity: Severity, summary: &str, body: &[&str]) -> Diagnostic {
    let mut found = Diagnostic {
        severity,
        ..Diagnostic::default()
    };
    let mut message = vec![summary];
    let mut in_values = false;
    for text in body.iter().map(|text| text.trim_end()) {
        let trimmed = text.trim_start();
        if is_location(text) {
            locate(&mut found, trimmed);
        } else if found.file.is_some() && is_source(text) {
            let code = trimmed.split_once(':').map_or("", |(_, code)| code);
            let code = code.strip_prefix(' ').unwrap_or(code);
            match &mut found.code {
                Some(earlier) => earlier.extend(["\n", code]),
                None => found.code = Some(code.to_owned()),
            }
        } else if found.context.is_some()
            && found.code.is_none()
            && message[1..].iter().all(|it| it.is_empty())
            && ascii_pattern!(r#"^[a-z][\w-]*(?: +=.*|(?: "[^"]*")* \{\}?)$"#).is_match(trimmed)
        {
            // The reporter took its number off.
            found.code = Some(trimmed.to_owned());
        } else if trimmed.starts_with("├─") || trimmed.starts_with("|--") {
            in_values = true;
        } else if let Some(value) = trimmed.strip_prefix(['│', '|']).filter(|_| in_values) {
            if !value.trim().starts_with("while calling") {
                found.values.push(value.trim().to_owned());
            }
        } else if !ascii_pattern!(r"^\((?:source code not available|and \w+ more similar)")
            .is_match(trimmed)
        {
            in_values = false;
            message.push(trimmed);
        }
    }
    set_message(&mut found, &message);
    found
}

fn locate(found: &mut Diagnostic, text: &str) {
    if let Some(address) = text.strip_prefix("with ") {
        let address = address.trim_end_matches(',');
        found.address.get_or_insert_with(|| address.to_owned());
    } else if let Some(place) =
        ascii_pattern!(r"^on (.+?) line (\d+)(?:, in (.+?))?:?$").captures(text)
        && found.file.is_none()
    {
        found.file = Some(place[1].replace('\\', "/"));
        found.line = place[2].parse().ok();
        found.context = place.get(3).map(|context| context.as_str().to_owned());
    }
}

/// The first line is the summary, with the next if it only announces one.
pub(super) fn set_message(found: &mut Diagnostic, message: &[&str]) {
    let mut lines = message
        .iter()
        .map(|text| text.trim())
        .skip_while(|text| text.is_empty())
        .peekable();
    let mut summary = lines.next().unwrap_or_default().to_owned();
    if summary.ends_with(':')
        && let Some(next) = lines.next_if(|next| !next.is_empty())
    {
        summary.extend([" ", next]);
    }
    let mut detail = String::new();
    for text in lines {
        if detail.len() < LONGEST_DETAIL && !(text.is_empty() && detail.ends_with("\n\n")) {
            detail.extend([text, "\n"]);
        }
    }
    summary.truncate(summary.floor_char_boundary(LONGEST_SUMMARY));
    detail.truncate(detail.floor_char_boundary(LONGEST_DETAIL));
    found.summary = summary;
    found.detail = detail.trim().to_owned();
    find_address(found);
}

/// Engines up to 0.11 put the address first; the later ones' own checks name it in a sentence.
fn find_address(found: &mut Diagnostic) {
    static LEADING: LazyLock<Regex> =
        LazyLock::new(|| with_address(r"^(ADDRESS)(?:\.(\d+))?(?: \([a-z #0-9]+\))?: +"));
    static NAMED: LazyLock<Regex> = LazyLock::new(|| {
        with_address(
            r"(?:applying\s+changes\s+to|expanding\s+the\s+plan\s+for|(?:invalid|unknown|unexpected)\s+value\s+for|existing\s+object\s+to|new\s+value\s+for)\s+\x22?(ADDRESS)",
        )
    });
    for _ in 0..3 {
        let Some(leading) = LEADING
            .captures(&found.summary)
            .filter(|_| found.file.is_none())
        else {
            break;
        };
        let index = leading.get(2).map(|index| format!("[{}]", index.as_str()));
        let address = format!("{}{}", &leading[1], index.unwrap_or_default());
        let length = leading[0].len();
        found.address.get_or_insert(address);
        found.summary.drain(..length);
    }
    if found.address.is_none() {
        found.address = NAMED
            .captures(&found.detail)
            .map(|named| named[1].to_owned());
    }
}
