//! Resource changes in a pasted plan.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use itertools::Itertools as _;
use regex::Regex;

use super::document::{Document, Role};
use crate::failure::printed::with_address;
use crate::model::{Action, ReportedChange};
use crate::text::ascii_pattern;

const MOST_CHANGES: usize = 5_000;
const MOST_ATTRIBUTES: usize = 500;
const DEEPEST_NAME: usize = 32;

pub(super) fn read(document: &mut Document) -> Vec<ReportedChange> {
    let mut changes = Vec::new();
    let mut seen = BTreeSet::new();
    let mut at = 0;
    while at < document.lines.len() {
        let Some((change, length)) = document
            .is_unclaimed(at)
            .then(|| change_at(document, at))
            .flatten()
        else {
            at += 1;
            continue;
        };
        document.claim(at..at + length, Role::Plan);
        at += length;
        changes.extend(change.filter(|change| {
            seen.len() < MOST_CHANGES && seen.insert((change.address.clone(), change.action))
        }));
    }
    changes
}

/// Drift, deferred reads and `terraform show` look like changes, and are none.
fn change_at(document: &Document, at: usize) -> Option<(Option<ReportedChange>, usize)> {
    let following = || {
        (at + 1..)
            .take_while(|line| document.is_unclaimed(*line))
            .map(|line| document.lines[line].text)
    };
    let first = document.lines[at].text;
    let (address, action, body) = if let Some((address, action)) = header(first) {
        if first.trim_end().ends_with(':') && !following().next()?.contains(['"', '{']) {
            return None;
        }
        (address, action, Body::read(following(), 0))
    } else if let Some((address, action)) = marked_resource(first) {
        let mut sample = following()
            .take(40)
            .take_while(|text| marked_resource(text).is_none());
        // An added or removed block in a diff of the configuration starts the same way.
        if matches!(action, Action::Create | Action::Delete)
            && !sample.any(|text| text.contains("(known after apply)") || text.contains("-> null"))
        {
            return None;
        }
        (address, Some(action), Body::read(following(), 1))
    } else if let Some(found) =
        ascii_pattern!(r#"^\s*resource "([\w-]+)" "([^"]+)" \{"#).captures(first)
    {
        // The paste began after the mark. Only a plan has these inside a block.
        let mut sample = following()
            .take(60)
            .take_while(|it| !it.starts_with('}') && !it.contains("resource \""));
        sample.find(|it| {
            ascii_pattern!(r"^\s*~ +\S+ += .* -> |^\s*[-+~] .*# forces replacement").is_match(it)
        })?;
        let body = Body::read(following(), 1);
        (
            format!("{}.{}", &found[1], &found[2]),
            Some(if body.forcing.is_empty() {
                Action::Update
            } else {
                Action::Replace
            }),
            body,
        )
    } else {
        let (address, action) = legacy_header(first)?;
        let body = Body::read_legacy(following());
        (body.length > 0 || !matches!(action, Action::Create | Action::Delete)).then_some((
            address,
            Some(action),
            body,
        ))?
    };
    let change = action.map(|action| {
        let listed = |names: Vec<String>| {
            names
                .into_iter()
                .filter(|_| matches!(action, Action::Update | Action::Replace))
                .unique()
                .collect()
        };
        ReportedChange {
            address,
            action,
            attributes: listed(body.changed),
            forcing: listed(body.forcing),
        }
    });
    Some((change, body.length + 1))
}

fn header(text: &str) -> Option<(String, Option<Action>)> {
    static HEADER: LazyLock<Regex> = LazyLock::new(|| {
        with_address(
            r"^[\s!+~*-]*(?:# +)?(ADDRESS)(?: \(deposed[^)]*\))? ((?:will|must) be \w+|is tainted|has moved|will no longer|has (?:been )?(?:changed|deleted))(?:[ ,-](?:in-place|to \S+|during apply|so must be replaced|be managed.*|due to changes.*|as requested| ))*\s*$|^\s*# (ADDRESS):\s*$",
        )
    });
    if !HEADER.is_match(text) {
        return None;
    }
    let found = HEADER.captures(text)?;
    let action = match found
        .get(2)
        .and_then(|words| words.as_str().rsplit(' ').next())
    {
        Some("created") => Some(Action::Create),
        Some("updated") => Some(Action::Update),
        Some("replaced" | "tainted") => Some(Action::Replace),
        Some("destroyed") => Some(Action::Delete),
        Some("moved") => Some(Action::Move),
        Some("imported") => Some(Action::Import),
        Some("longer") => Some(Action::Forget),
        _ => None,
    };
    Some((found.get(1).or(found.get(3))?.as_str().to_owned(), action))
}

fn action_of(mark: &str) -> Action {
    match mark {
        "+" => Action::Create,
        "-" => Action::Delete,
        "~" | "!" => Action::Update,
        _ => Action::Replace,
    }
}

fn marked_resource(text: &str) -> Option<(String, Action)> {
    let found = ascii_pattern!(r#"^\s*(-/\+|\+/-|[~!+-])\s+resource "([\w-]+)" "([^"]+)" \{"#)
        .captures(text)?;
    Some((format!("{}.{}", &found[2], &found[3]), action_of(&found[1])))
}

fn legacy_header(text: &str) -> Option<(String, Action)> {
    static HEADER: LazyLock<Regex> =
        LazyLock::new(|| with_address(r"^\s*(-/\+|\+/-|[~+-]) (ADDRESS)(?: \([a-z ]+\))*\s*$"));
    let found = HEADER.captures(text)?;
    Some((found[2].to_owned(), action_of(&found[1])))
}

#[derive(Default)]
struct Body<'a> {
    length: usize,
    changed: Vec<String>,
    forcing: Vec<String>,
    /// The blocks and collections that are open, the resource first; an element of a list has no name.
    open: Vec<Option<&'a str>>,
    /// How many were open when a `jsonencode(` began: its keys are not attributes.
    encoded_at: Option<usize>,
    in_heredoc: bool,
}

impl<'a> Body<'a> {
    fn read(lines: impl Iterator<Item = &'a str>, depth: usize) -> Self {
        let mut body = Self {
            open: vec![None; depth],
            ..Self::default()
        };
        for (index, text) in lines.enumerate() {
            let shaped = ascii_pattern!(
                r#"^\s*(?:[-+~!•*#"\]\[{})(]|<=|\.\.\.|[\w".:/-]+ += |\w+ \{|(?:resource|data) ")"#
            );
            if text.trim().is_empty() {
                continue;
            }
            let another = header(text).is_some()
                || (!body.open.is_empty() && marked_resource(text).is_some());
            if another || !(body.in_heredoc || shaped.is_match(text)) {
                break;
            }
            let started = !body.open.is_empty();
            if !started && !text.trim_start().starts_with('#') {
                // A paste may skip the `resource` line and go straight to the attributes.
                body.open.push(None);
                if ascii_pattern!(r#"(?:resource|data) ".*\{"#).is_match(text) {
                    body.length = index + 1;
                    continue;
                }
            }
            body.add(text);
            body.length = index + 1;
            if started && body.open.is_empty() {
                break;
            }
        }
        body
    }

    fn add(&mut self, text: &'a str) {
        let forces = text.contains("# forces replacement");
        let text = text
            .split("# forces replacement")
            .next()
            .unwrap_or_default()
            .trim();
        let rest = text.trim_start_matches(['-', '+', '~', '!', '/', '•', '*', ' ']);
        let marked = text.starts_with(['-', '+', '~', '!']) || rest.contains(" -> ");
        if self.in_heredoc {
            self.in_heredoc = !rest.starts_with("EOT");
            return;
        }
        if rest.starts_with('#') {
            return;
        }
        let name = ascii_pattern!(r#"^(?:"[^"]{0,100}"|[\w-]{1,100}) +[={(]"#)
            .find(rest)
            .map(|found| {
                found
                    .as_str()
                    .trim_end_matches(['=', '{', '(', ' '])
                    .trim_matches('"')
            });
        if forces {
            self.forcing.extend(
                self.path(name)
                    .filter(|_| self.forcing.len() < MOST_ATTRIBUTES),
            );
        }
        if rest.starts_with(['}', ']', ')']) {
            self.open.pop();
            self.encoded_at = self.encoded_at.filter(|depth| *depth <= self.open.len());
        } else if rest.ends_with(['{', '[', '(']) {
            self.open.push(name);
            if rest.ends_with('(') {
                self.encoded_at.get_or_insert(self.open.len());
            }
        } else {
            self.in_heredoc = rest.ends_with("<<-EOT") || rest.ends_with("<<~EOT");
            if marked
                && !rest.trim_end_matches(',').ends_with("(known after apply)")
                && self.changed.len() < MOST_ATTRIBUTES
            {
                self.changed.extend(self.path(name));
            }
        }
    }

    fn path(&self, leaf: Option<&str>) -> Option<String> {
        let open = self
            .open
            .iter()
            .take(self.encoded_at.unwrap_or(usize::MAX).min(DEEPEST_NAME));
        let path = open
            .flatten()
            .copied()
            .chain(leaf.filter(|_| self.encoded_at.is_none()))
            .join(".");
        (!path.is_empty()).then_some(path)
    }

    /// Up to 0.11: `rule.0.port: "80" => "443" (forces new resource)`.
    fn read_legacy(lines: impl Iterator<Item = &'a str>) -> Self {
        let mut body = Self::default();
        for found in lines.map_while(|text| {
            ascii_pattern!(
                r#"^\s*([\w.#%~/:-]+): +(["<].*?)(?: => (.*?))?( \(forces new resource\))?\s*$"#
            )
            .captures(text)
        }) {
            body.length += 1;
            let indexed = |part: &&str| {
                part.chars()
                    .all(|c| c.is_ascii_digit() || "#%~".contains(c))
            };
            let name = found[1].split('.').filter(|part| !indexed(part)).join(".");
            let changed = found.get(3).is_some_and(|new| {
                new.as_str() != &found[2] && !new.as_str().contains("<computed>")
            });
            if found.get(4).is_some() && name != "id" {
                body.forcing.push(name.clone());
            }
            if changed {
                body.changed.push(name);
            }
        }
        body
    }
}
