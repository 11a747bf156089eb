//! Edits and files that the report gives only in words.

use super::arguments::{MOST_FILES, with_added, with_value};
use super::blocks::joined;
use super::history::History;
use super::snippets::file_name;
use crate::hcl::scanner::{Nesting, is_comment};
use crate::intake::prose::{Prose, Remark, Verdict, verdict};
use crate::intake::section::Topic;
use crate::text::ascii_pattern;

/// "Change X from A to B" and its like. Ignored where the report shows its revisions as code.
pub(super) fn apply_edits(history: &mut History, prose: &Prose) {
    if history.revisions.len() != 1 {
        return;
    }
    let is_step = |sentence: &Remark| {
        let remedy = verdict(sentence.text) == Some(Verdict::Works)
            || ascii_pattern!(r"(?i)\btried\b").is_match(sentence.text);
        !matches!(sentence.section.topic, Topic::Workaround | Topic::Expected) && !remedy
    };
    for sentence in prose.sentences().filter(is_step) {
        if let Some(Change { name, old, new }) = change(&sentence) {
            history.edit(
                |code| with_value(code, name, old, new),
                |code| with_value(code, name, Some(new), old?),
            );
        } else if sentence.section.topic == Topic::Steps {
            if let Some(removed) = ascii_pattern!(
                r"(?i)\b(?:remove|delete|drop|comment(?: out)?) (?:the )?`?([a-z_][\w.]*)`?"
            )
            .captures(sentence.text)
            {
                history.edit(|code| without(code, &removed[1]), |_| None);
            } else if let Some(added) =
                ascii_pattern!(r"(?i)\badd `(\w+ (?:= [^`]+|\{[^`]*\}))`").captures(sentence.text)
            {
                history.edit(|code| with_added(code, &added[1], sentence.text), |_| None);
            } else if ascii_pattern!(r"(?i)\bun-?comment").is_match(sentence.text) {
                history.edit(uncommented, |_| None);
            }
        }
        if history.revisions.len() > 1 && sentence.section.topic != Topic::Steps {
            return;
        }
    }
}

struct Change<'a> {
    name: Option<&'a str>,
    old: Option<&'a str>,
    new: &'a str,
}

fn change<'a>(sentence: &Remark<'a>) -> Option<Change<'a>> {
    let worded = ascii_pattern!(
        r#"(?ix)\b(?<verb>chang|updat|switch|bump|set|modif|increas|decreas|rais|lower|flip|edit|renam)\w*\ (?:the\ )?(?:value\ of\ )?(?:the\ )?
          (?:`?(?<name>[a-z_][\w.\[\]]*)`?\ (?:(?:attribute|argument|field|value|parameter|property|variable)\ )?(?:(?:of|in|on)\ (?:the\ )?\S+\ )?)??
          (?:from\ (?<old>`[^`]+`|"[^"]*"|[\w.-]*\w)\ )?(?:to|=|->)\ (?<new>`[^`]+`|"[^"]*"|[\w.-]*\w)"#
    );
    // In any language, a step that quotes an argument and then a value sets the one to the other.
    let quoted =
        ascii_pattern!(r#"^[^`]*`(?<name>[a-z_]\w*)`[^`\x00-\x7f]{1,6}(?<new>`[^`]+`)[^`]*$"#);
    let in_steps = sentence.section.topic == Topic::Steps;
    let found = worded
        .captures(sentence.text)
        .or_else(|| quoted.captures(sentence.text).filter(|_| in_steps))?;
    let part = |name: &str| found.name(name).map(|part| part.as_str().trim_matches('`'));
    let (old, new) = (part("old"), part("new")?);
    let literal = found["new"].starts_with(['`', '"'])
        || ascii_pattern!(r"^(?:true|false|null|[\d.]+)$").is_match(new);
    // "I set X to 5" describes the configuration; it is an edit only as a later step.
    let describes = part("verb").is_some_and(|verb| verb.eq_ignore_ascii_case("set"))
        && !in_steps
        && !sentence.text.to_ascii_lowercase().contains("then");
    let name = part("name")
        .and_then(|name| name.rsplit('.').next())
        .filter(|name| *name != "it");
    (!describes && name != Some("version") && (old.is_some() || (literal && name.is_some())))
        .then_some(Change { name, old, new })
}

/// Drops the last argument or nested block of this name, or the resource at this address.
fn without(code: &str, name: &str) -> Option<String> {
    let lines: Vec<&str> = code.lines().collect();
    let header = name
        .split_once('.')
        .map(|(kind, label)| format!("resource \"{kind}\" \"{label}\""));
    let start = lines.iter().rposition(|line| {
        let rest = line
            .trim_start()
            .strip_prefix(header.as_deref().unwrap_or(name));
        rest.is_some_and(|rest| rest.trim_start().starts_with(['=', '{']))
    })?;
    let mut nesting = Nesting::default();
    let length = lines[start..].iter().position(|line| {
        nesting.add(line);
        nesting.is_closed()
    })?;
    Some(joined(
        &[&lines[..start], &lines[start + length + 1..]].concat(),
    ))
}

fn uncommented(code: &str) -> Option<String> {
    let hidden =
        ascii_pattern!(r#"^\s*(?:[\w-]+\s*=\s*\S|[a-z_]+(?: "[^"]*")* \{|[}\]],?\s*$|".*",?\s*$)"#);
    let lines: Vec<&str> = code
        .lines()
        .map(|line| {
            Some(line.trim_start().trim_start_matches(['#', '/']))
                .filter(|rest| is_comment(line) && hidden.is_match(rest))
                .unwrap_or(line)
        })
        .collect();
    Some(joined(&lines)).filter(|edited| edited != code)
}

/// "A folder `extras` with a file `README.txt`", "`a.tpl` contains `…`", `echo hi > a.txt`.
pub(super) fn add_files(history: &mut History, prose: &Prose) {
    let Some(current) = history.revisions.last() else {
        return;
    };
    let (code, shown) = (current.text(), current.files());
    let described = prose
        .sentences()
        .filter_map(|sentence| described_file(sentence.text))
        .take(MOST_FILES);
    for (folder, name, content) in described {
        let path = folder.map_or_else(|| name.clone(), |folder| format!("{folder}/{name}"));
        if shown.iter().any(|(known, _)| known.ends_with(&name)) || name.ends_with(".tf") {
            continue;
        }
        if folder.is_some_and(|folder| code.contains(folder)) {
            history.put_file(&path, &content);
        } else {
            history.add_file(&path, &content);
        }
    }
}

fn described_file(sentence: &str) -> Option<(Option<&str>, String, String)> {
    if let Some(command) =
        ascii_pattern!(r#"\b(?:echo +["']?([^>]*?)["']? *> *|touch +)([\w./-]+)"#)
            .captures(sentence)
    {
        let content = command.get(1).map(|text| format!("{}\n", text.as_str()));
        return Some((None, file_name(&command[2])?, content.unwrap_or_default()));
    }
    let holding = ascii_pattern!(
        r"(?i)\b(?:contain\w*|holds|holding|with(?: the)? (?:content|text|line)s?|content is|is just)(?: just| only)?:? `([^`]+)`"
    );
    let content = holding.captures(sentence).and_then(|found| found.get(1));
    let content =
        content.filter(|content| file_name(content.as_str()).as_deref() != Some(content.as_str()));
    let name = file_name(&sentence[..content.map_or(sentence.len(), |content| content.start())])?;
    let in_folder = ascii_pattern!(
        r"(?i)\b(?:folder|directory|dir) (?:named |called )?`([\w./-]+)`|`([\w./-]+)` (?:folder|directory)"
    );
    let folder = in_folder.captures(sentence);
    let folder = folder
        .and_then(|found| found.get(1).or(found.get(2)))
        .map(|folder| {
            folder
                .as_str()
                .trim_start_matches("./")
                .trim_end_matches('/')
        })
        .filter(|_| !name.contains('/'));
    let content = match content {
        Some(content) => format!("{}\n", content.as_str()),
        None if ascii_pattern!(r"(?i)\bempty file|\bis empty").is_match(sentence) => String::new(),
        None => folder.map(|_| "example\n".to_owned())?,
    };
    Some((folder, name, content))
}
