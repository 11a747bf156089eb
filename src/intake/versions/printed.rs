//! Versions that a program printed: `version`, `init`, logs and stack traces.

use std::collections::HashSet;

use regex::Regex;

use super::{MOST_MENTIONS, Mention, Number, Source, Subject};
use crate::intake::document::{Document, Role};
use crate::intake::prose::{Prose, verdict};
use crate::model::EngineKind;
use crate::text::ascii_pattern;

/// In each, the first group that matched is the name and the second is the version.
fn forms() -> [(Source, &'static Regex); 6] {
    [
        (
            Source::StackTrace,
            ascii_pattern!(
                r"(?:Stack trace from the|Error: The) terraform-provider-([A-Za-z0-9-]+)_v?(\d+\.\d+\.\d+(?:-(?:rc|alpha|beta)\.?\d*)?)"
            ),
        ),
        (
            Source::VersionOutput,
            ascii_pattern!(
                r"^[\s*•`-]*(Terraform|OpenTofu) v(\d+\.\d+\.\d+(?:-[\w.]+)?)(?:[\s`]*$| on \w+_| \+ | \()"
            ),
        ),
        (
            Source::VersionOutput,
            ascii_pattern!(
                r"\bprovider(?:\.| [\w.:-]+/[\w-]+/)([\w-]+) v(\d+\.\d+\.\d+(?:-[\w.]*\w)?)"
            ),
        ),
        (
            Source::Field,
            ascii_pattern!(
                r#"- (?:Installing|Installed|Using previously-installed|Using) [\w./-]*/([\w-]+) v(\d+\.\d+\.\d+(?:-[\w.]*\w)?)|Downloading plugin for provider "([\w-]+)" (?:\(\S+\) )?\(?(\d+\.\d+\.\d+)"#
            ),
        ),
        (
            Source::Run,
            ascii_pattern!(
                r#"\bterraform-provider-([A-Za-z0-9-]+)_v(\d+\.\d+\.\d+(?:-(?:rc|alpha|beta)\.?\d*)?)| terraform-provider-([A-Za-z0-9-]+)/v?(\d+\.\d+\.\d+)|\[INFO\] +(Terraform|OpenTofu) version: (\d+\.\d+\.\d+(?:-[\w.]+)?)|"(terraform|tofu)": ?"(\d+\.\d+\.\d+(?:-[\w.]+)?)""#
            ),
        ),
        (
            Source::LockFile,
            ascii_pattern!(
                r#"[/\\](terraform|tofu)[/\\]?(\d+\.\d+\.\d+)(?:[\s"]|[/\\](?:x64|arm64|terraform|tofu)\b)|\b(Terraform|OpenTofu)/(\d+\.\d+\.\d+)\b|"(terraform)_version": ?"(\d+\.\d+\.\d+)"|providers[/\\][\w.-]+[/\\][\w-]+[/\\]([\w-]+)[/\\](\d+\.\d+\.\d+)[/\\]\w+_(?:amd|arm)|^\s*"registry\.[\w.]+/[\w-]+/([\w-]+)": "(\d+\.\d+\.\d+)""#
            ),
        ),
    ]
}

pub(super) fn mentions(document: &Document, prose: &Prose) -> Vec<Mention> {
    let mut mentions = Vec::new();
    let mut seen = HashSet::new();
    let numbered = document.lines.iter().enumerate().filter(|(index, line)| {
        document.roles[*index] != Role::Code && ascii_pattern!(r"\d\.\d+\.\d").is_match(line.text)
    });
    for (index, line) in numbered {
        for (source, form) in forms() {
            // A remote run prints its worker's version, which beats that of the local command.
            let remote = || {
                document.lines[..index]
                    .iter()
                    .rev()
                    .take(4)
                    .any(|line| line.text.starts_with("Waiting for the "))
            };
            for found in form.find_iter(line.text) {
                let source = if source == Source::VersionOutput && remote() {
                    Source::Run
                } else {
                    source
                };
                if mentions.len() < MOST_MENTIONS && seen.insert(found.as_str()) {
                    let labelled = |mention| Mention {
                        verdict: label(prose, index)
                            .and_then(verdict)
                            .filter(|_| source == Source::VersionOutput),
                        ..mention
                    };
                    mentions.extend(mention(form, found.as_str(), source).map(labelled));
                }
            }
        }
    }
    // A title often repeats the crash's last line, which has the program's name.
    let programs = forms().into_iter().filter(|it| it.0 == Source::Run);
    let title = document.title.unwrap_or_default();
    mentions.extend(programs.filter_map(|(_, form)| mention(form, title, Source::Sentence)));
    // Under OpenTofu, providers still write "Terraform" in their user agents.
    let tofu = mentions
        .iter()
        .any(|mention| mention.subject == Subject::Engine(EngineKind::OpenTofu));
    mentions.retain(|mention| {
        !(tofu
            && mention.subject == Subject::Engine(EngineKind::Terraform)
            && mention.source == Source::LockFile)
    });
    mentions
}

fn mention(form: &Regex, text: &str, source: Source) -> Option<Mention> {
    let found = form.captures(text)?;
    let mut parts = found.iter().skip(1).flatten().map(|part| part.as_str());
    let name = parts.next()?.to_ascii_lowercase();
    let subject = match name.as_str() {
        "terraform" => Subject::Engine(EngineKind::Terraform),
        "opentofu" | "tofu" => Subject::Engine(EngineKind::OpenTofu),
        _ => Subject::Provider(name),
    };
    Some(Mention::new(
        subject,
        Number::Exact(parts.next()?.parse().ok()?),
        source,
    ))
}

/// A few words such as "Working:" just above the output.
fn label<'a>(prose: &Prose<'a>, line: usize) -> Option<&'a str> {
    let before = &prose.remarks[..prose.remarks.partition_point(|remark| remark.line < line)];
    let label = before
        .iter()
        .rev()
        .take_while(|remark| line - remark.line <= 8)
        .find(|remark| !ascii_pattern!(r"\d\.\d|^on \w+_").is_match(remark.text))?;
    (label.text.ends_with(':') && label.text.len() < 60).then_some(label.text)
}
