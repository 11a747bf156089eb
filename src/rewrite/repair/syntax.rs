//! Mends text that does not parse because of how it was pasted or shortened.

use crate::hcl::parse;
use crate::hcl::scanner::{Nesting, opening};
use crate::text::pattern;

type Mend = fn(&str) -> String;

/// Mildest first: mending stops as soon as the text parses.
const MENDS: [(Mend, &str); 5] = [
    (straighten, "Replaced curly quotes and non-breaking spaces"),
    (remove_elisions, "Removed the marks for left-out text"),
    (quote_redactions, "Put quotes around redacted values"),
    (balance_braces, "Balanced the braces"),
    (remove_prose, "Removed lines that are not HCL"),
];

/// The text that parses, and what was done to it. `None` if it parsed already, or still does not.
pub(super) fn mend(text: &str) -> Option<(String, Vec<&'static str>)> {
    if parse(text).is_some() {
        return None;
    }
    let (mut text, mut done) = (format!("{}\n", text.trim_end()), Vec::new());
    for (mend, description) in MENDS {
        let mended = mend(&text);
        if mended != text {
            text = mended;
            done.push(description);
            if parse(&text).is_some() {
                return Some((text, done));
            }
        }
    }
    None
}

fn straighten(text: &str) -> String {
    map_code(text, |line| {
        line.replace(['“', '”', '„'], "\"")
            .replace(['\u{a0}', '\u{202f}'], " ")
            .replace('\u{200b}', "")
    })
}

fn remove_elisions(text: &str) -> String {
    map_code(text, |line| {
        let alone = pattern!(
            r"(?i)^\s*(?:[\[(<]?\s*(?:\.{2,}|…)[^={}]*|<[^<>=]*>|\[(?:snip|omitted|redacted|truncated)\w*\]|etc\.?),?\s*$"
        );
        if alone.is_match(line) {
            return String::new();
        }
        let line = pattern!(r"=\s*(?:\.{2,}|…)\s*$").replace(line, r#"= "<REDACTED>""#);
        pattern!(r"([{\[,])\s*(?:\.{2,}|…)\s*([}\]]|$)")
            .replace_all(&line, "$1$2")
            .into_owned()
    })
}

fn quote_redactions(text: &str) -> String {
    map_code(text, |line| {
        pattern!(r"^([^\x22]*(?:=|=\s*\[))\s*(?:<[^<>]+>|\*{2,}|\?{2,}|\$[A-Z_]+|\$\{[A-Z_]+\}|CHANGE ME)(\s*\]?,?\s*)$")
            .replace(line, r#"$1 "<REDACTED>"$2"#)
            .into_owned()
    })
}

fn remove_prose(text: &str) -> String {
    map_code(text, |line| {
        let is_prose = pattern!(r"^\s*(?:\$ )?\p{L}[\p{L}'-]*[,:]? [^={}\[\]?]*[^={}\[\]?(,]$")
            .is_match(line)
            && !pattern!(r"^\s*(?:for|if)\b").is_match(line);
        if is_prose {
            String::new()
        } else {
            line.to_owned()
        }
    })
}

/// A block's heading at the margin shows where the one before it should have ended.
fn balance_braces(text: &str) -> String {
    let (mut nesting, mut balanced) = (Nesting::default(), String::new());
    for line in text.lines() {
        if nesting.is_in_code() && line == line.trim_start() && opening(line).is_some() {
            balanced += &nesting.close();
        }
        if !(nesting.is_closed() && line.trim() == "}") {
            nesting.add(line);
            balanced += line;
        }
        balanced.push('\n');
    }
    balanced + &nesting.close()
}

/// Leaves the inside of heredocs alone.
fn map_code(text: &str, mut change: impl FnMut(&str) -> String) -> String {
    let mut nesting = Nesting::default();
    let lines = text.lines().map(|line| {
        let changed = if nesting.is_in_code() {
            change(line)
        } else {
            line.to_owned()
        };
        nesting.add(line);
        changed + "\n"
    });
    lines.collect()
}

#[cfg(test)]
mod tests {
    use super::mend;

    #[track_caller]
    fn assert_mended(broken: &str, expected: &str) {
        let squeezed = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        assert_eq!(squeezed(&mend(broken).unwrap().0), expected);
    }

    #[test]
    fn paste_damage_is_undone() {
        assert_mended("a = “x”", r#"a = "x""#);
        assert_mended(
            "b {\n ...\n c { ... }\n d = [1, ...]\n}",
            "b { c {} d = [1,] }",
        );
        assert_mended(
            "a = <my id>\nb = ***\nc = ...",
            r#"a = "<REDACTED>" b = "<REDACTED>" c = "<REDACTED>""#,
        );
        assert_mended(
            "data \"a\" \"b\" {\n c {\nlocals {\n}\n}",
            r#"data "a" "b" { c { } } locals { }"#,
        );
        assert_mended("a = 1\nand then this one:\nb = 2", "a = 1 b = 2");
    }

    #[test]
    fn real_dots_and_heredocs_are_kept() {
        assert_mended(
            "a = max(list...)\n...\nb = <<T\n...\n“x” {\nT\n",
            "a = max(list...) b = <<T ... “x” { T",
        );
        assert_eq!(mend("a = \"“x”\""), None);
    }
}
