//! Versions in HCL: requirements, provider blocks, lock files and the `providers` tree.

use super::{MOST_MENTIONS, Mention, Number, Source, Subject};
use crate::intake::code::{Content, Snippet};
use crate::intake::document::Document;
use crate::intake::prose::{Verdict, verdict};
use crate::pattern::ascii_pattern;
use crate::release::EngineKind;

pub(super) fn mentions(document: &Document, snippets: &[Snippet]) -> Vec<Mention> {
    let mut mentions: Vec<Mention> = listed(document).take(MOST_MENTIONS).collect();
    for snippet in snippets {
        for (side, code) in snippet.code().iter().enumerate() {
            let replaced = side == 0 && matches!(snippet.content, Content::Diff(_));
            let said = verdict(&snippet.label)
                .filter(|said| *said == Verdict::Fails || snippet.label.len() < 80);
            let room = MOST_MENTIONS.saturating_sub(mentions.len());
            mentions.extend(pins(code).take(room).map(|pin| Mention {
                verdict: said.or(replaced.then_some(Verdict::Works)),
                ..pin
            }));
        }
    }
    mentions
}

fn provider(name: &str, constraint: &str, source: Source) -> Option<Mention> {
    let name = name.rsplit('/').next()?.to_ascii_lowercase();
    Some(Mention::new(
        Subject::Provider(name),
        number(constraint)?,
        source,
    ))
}

fn number(constraint: &str) -> Option<Number> {
    let exact = constraint
        .trim_start_matches(['=', ' '])
        .parse()
        .ok()
        .map(Number::Exact);
    exact.or_else(|| {
        ascii_pattern!(r"^[\s~<>=!,.\d]*\d\s*$")
            .is_match(constraint)
            .then(|| Number::Constraint(constraint.trim().to_owned()))
    })
}

fn pins(code: &str) -> impl Iterator<Item = Mention> {
    let entries =
        ascii_pattern!(r#"(?:provider +"?([\w-]+)"?|([\w-]+)\s*=)\s*\{((?:[^{}]|\{[^{}]*\})*)\}"#)
            .captures_iter(code)
            .filter_map(|entry| {
                let version = ascii_pattern!(r#"(?m)(?:^|,|")\s*version\s*=\s*"([^"]*)""#)
                    .captures(entry.get(3)?.as_str())?;
                let source =
                    ascii_pattern!(r#"\bsource\s*=\s*"((?:[\w-]+(?:\.[\w-]+)+/)?[\w-]+/[\w-]+)""#)
                        .captures(&entry[3])
                        .and_then(|found| found.get(1));
                let alone = entry.get(2).filter(|_| {
                    entry[3].trim() == version[0].trim() && code.contains("required_providers")
                });
                provider(
                    source.or(entry.get(1)).or(alone)?.as_str(),
                    &version[1],
                    Source::Pin,
                )
            });
    let short = ascii_pattern!(r"required_providers\s*\{([^{}]*)\}")
        .captures_iter(code)
        .filter_map(|block| block.get(1))
        .flat_map(|block| {
            ascii_pattern!(r#"([\w-]+)\s*=\s*"([^"]*)""#)
                .captures_iter(block.as_str())
                .filter_map(|entry| provider(&entry[1], &entry[2], Source::Pin))
        });
    let engine = ascii_pattern!(r#"required_version\s*=\s*"([^"]*)""#)
        .captures_iter(code)
        .filter_map(|found| number(&found[1]));
    entries.chain(short).chain(engine.map(|number| {
        Mention::new(
            Subject::Engine(EngineKind::Terraform),
            number,
            Source::Sentence,
        )
    }))
}

fn listed<'d>(document: &'d Document) -> impl Iterator<Item = Mention> + 'd {
    document
        .unclaimed()
        .filter(|(_, line)| line.text.contains("provider") || line.text.contains("matching"))
        .filter_map(|(index, line)| {
            if let Some(locked) =
                ascii_pattern!(r#"^\s*provider "([\w.-]+/[\w-]+/[\w-]+)" \{"#).captures(line.text)
            {
                let version = document.lines[index..].iter().take(4).find_map(|line| {
                    ascii_pattern!(r#"\bversion\s*=\s*"([^"]*)""#).captures(line.text)
                })?;
                return provider(&locked[1], &version[1], Source::LockFile);
            }
            let wanted = ascii_pattern!(
                r#"provider\[([\w./-]+)\] +(.+)|Finding ([\w./-]+) versions matching "([^"]+)""#
            )
            .captures(line.text)?;
            let mut parts = wanted.iter().skip(1).flatten();
            provider(parts.next()?.as_str(), parts.next()?.as_str(), Source::Pin)
        })
}
