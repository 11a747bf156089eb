//! Makes users' text inert on a terminal and in a CI log.

use itertools::Itertools;

use super::pattern::pattern;
use super::redact;

/// Redacted, with no control characters but line ends and tabs, and no workflow commands.
pub(crate) fn block(text: &str) -> String {
    let visible: String = redact(text)
        .replace("\r\n", "\n")
        .chars()
        .map(|c| if is_hidden(c) { '\u{fffd}' } else { c })
        .collect();
    without_commands(&visible)
}

/// As [`block`], on one line.
pub(crate) fn line(text: &str) -> String {
    without_commands(&block(text).split_whitespace().join(" "))
}

/// Controls, and the characters that hide or reorder text. They are replaced and never dropped,
/// since dropping one could join the halves of a secret that redaction has already passed over.
pub(crate) fn is_hidden(c: char) -> bool {
    (c.is_control() && !matches!(c, '\n' | '\t'))
        || matches!(
            c,
            '\u{ad}' | '\u{61c}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}'
                | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}'
        )
}

/// The runner obeys `::name::` at the start of a line and `##[name]` anywhere in one.
/// tfsleuth itself looks for its marker in comments.
pub(crate) fn without_commands(text: &str) -> String {
    let text = pattern!(r"(?m)^([^\S\n]*)(::.*::)").replace_all(text, r"$1\$2");
    let text = pattern!(r"(?i)<!--(\s*tfsleuth)").replace_all(&text, r"<!\--$1");
    text.replace("##[", r"##\[")
}
