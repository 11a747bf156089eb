//! Versions in HCL: requirements, provider blocks, lock files and the `providers` tree.

use super::{MOST_MENTIONS, Mention, Number, Source, Subject};
use crate::hcl::Node;
use crate::hcl::salvage::loose_nodes;
use crate::intake::code::{Content, Snippet};
use crate::intake::document::Document;
use crate::intake::prose::{Verdict, verdict};
use crate::model::{EngineKind, ProviderId};
use crate::text::ascii_pattern;

pub(super) fn mentions(document: &Document, snippets: &[Snippet]) -> Vec<Mention> {
    let mut mentions: Vec<Mention> = listed(document).take(MOST_MENTIONS).collect();
    for snippet in snippets {
        for (side, code) in snippet.code().iter().enumerate() {
            let replaced = side == 0 && matches!(snippet.content, Content::Diff(_));
            let said = verdict(&snippet.label)
                .filter(|said| *said == Verdict::Fails || snippet.label.len() < 80);
            let room = MOST_MENTIONS.saturating_sub(mentions.len());
            mentions.extend(pins(code).into_iter().take(room).map(|pin| Mention {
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

fn pins(code: &str) -> Vec<Mention> {
    let mut found = Vec::new();
    if code.contains("version") || code.contains("required_providers") {
        add_pins(&loose_nodes(code, 0), false, &mut found);
    }
    found
}

/// A paste may start anywhere inside the `terraform` block, so every level is read.
fn add_pins(nodes: &[Node], are_required: bool, found: &mut Vec<Mention>) {
    let is_address = |source: &&str| {
        source
            .parse::<ProviderId>()
            .is_ok_and(|it| it.host.is_none_or(|host| host.contains('.')) && source.contains('/'))
    };
    for node in nodes {
        let name = match (node.string("source").filter(is_address), node.name.as_str()) {
            (_, "module") => None,
            (Some(source), _) => Some(source),
            (_, "provider") => Some(node.label(0)).filter(|name| !name.contains('/')),
            (_, name) => are_required.then_some(name),
        };
        let version = node.literal.as_deref().or(node.string("version"));
        found.extend(match (name, version) {
            (_, Some(version)) if node.name == "required_version" => number(version).map(|it| {
                Mention::new(Subject::Engine(EngineKind::Terraform), it, Source::Sentence)
            }),
            (Some(name), Some(version)) => provider(name, version, Source::Pin),
            _ => None,
        });
        add_pins(&node.children, node.name == "required_providers", found);
    }
}
