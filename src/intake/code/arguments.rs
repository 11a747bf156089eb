//! Sets and adds arguments in a report's code.

use super::blocks::blocks;
use crate::text::ascii_pattern;
use itertools::Itertools as _;

pub(super) const MOST_FILES: usize = 20;

/// Sets the one argument that has this name, this value, or both. A variable's value is its default.
pub(super) fn with_value(
    code: &str,
    name: Option<&str>,
    old: Option<&str>,
    new: &str,
) -> Option<String> {
    let bare = |value: &str| value.trim_matches('"').to_owned();
    let mut variable = None;
    let arguments = ascii_pattern!(
        r#"(?m)^\s*variable +"?([\w-]+)|(?:^|\{)[ \t]*"?([\w-]+)"?[ \t]*=[ \t]*("(?:[^"\\\n]|\\.)*"|\[[^\[\]\n]*\]|[\w.-]+)[ \t]*(?:$|[#/,}])"#
    );
    let mut matching = arguments.captures_iter(code).filter_map(|found| {
        variable = found.get(1).or(variable);
        let (key, value) = (found.get(2)?.as_str(), found.get(3)?);
        let key = variable
            .filter(|_| key == "default")
            .map_or(key, |variable| variable.as_str());
        let wanted = name.is_none_or(|name| name == key)
            && old.is_none_or(|old| bare(old) == bare(value.as_str()));
        (wanted && key != "version" && !value.as_str().starts_with("var.")).then_some(value)
    });
    let value = matching
        .next()
        .filter(|value| bare(value.as_str()) != bare(new))?;
    if old.is_none() && matching.next().is_some() {
        return None;
    }
    let needs_quotes =
        value.as_str().starts_with('"') && !new.starts_with(['"', '[', '{']) && new != "null";
    let new = if needs_quotes {
        format!("\"{new}\"")
    } else {
        new.to_owned()
    };
    Some([&code[..value.start()], &new, &code[value.end()..]].concat())
}

/// Applies lines such as `size = 2` to the arguments of those names.
pub(super) fn with_arguments(code: &str, arguments: &str) -> Option<String> {
    let changes = arguments
        .lines()
        .filter_map(|line| line.split_once('='))
        .take(MOST_FILES);
    changes.fold(None, |edited: Option<String>, (name, value)| {
        with_value(
            edited.as_deref().unwrap_or(code),
            Some(name.trim()),
            None,
            value.trim(),
        )
        .or(edited)
    })
}

/// Adds arguments or a block to the only resource, or to the one that the words name.
pub(super) fn with_added(code: &str, addition: &str, words: &str) -> Option<String> {
    let blocks = blocks(code);
    let resources = || {
        blocks
            .iter()
            .filter(|block| block.key.starts_with("resource."))
    };
    let named = resources().filter(|block| {
        block
            .resource_type()
            .is_some_and(|kind| words.contains(kind))
    });
    let target = resources()
        .exactly_one()
        .ok()
        .or_else(|| named.exactly_one().ok())?;
    let name = addition
        .split(|c: char| c.is_whitespace() || c == '=')
        .find(|word| !word.is_empty())?;
    let (body, end) = target.text.rsplit_once('}')?;
    let (header, body) = body.split_once('{')?;
    let present = body
        .lines()
        .any(|line| line.split_whitespace().next() == Some(name));
    let added = format!(
        "{header}{{\n{}\n{}\n}}{end}",
        body.trim_matches('\n'),
        addition.trim_end()
    );
    (!present).then(|| code.replacen(&*target.text, &added, 1))
}
