//! What CI systems and wrappers put before each line of output. The prefixes stack.

use crate::failure::printed::LogEntry;
use crate::text::ascii_pattern;

const DEEPEST_STACK: usize = 6;

/// The line without its prefixes. A `TF_LOG` entry keeps its own, which says who logged it.
pub(super) fn strip<'a>(line: &'a str, neighbours: [&str; 2]) -> &'a str {
    let mut rest = line;
    for _ in 0..DEEPEST_STACK {
        if LogEntry::of(rest).is_some() {
            break;
        }
        match certain(rest).or_else(|| repeated(rest, neighbours)) {
            Some(shorter) => rest = shorter,
            None => break,
        }
    }
    rest
}

fn certain(line: &str) -> Option<&str> {
    let prefix = ascii_pattern!(
        r#"(?x)^(?:
          _?(?:[^\t]+\t[^\t]+\t\x{FEFF}?|(?:INFO|DEBUG|WARN|WARNING|ERROR|DEFAULT)\ +|Test\S+\ )?
            \d{4}[-/]\d\d[-/]\d\d[T\ ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d|\ UTC)?(?::?[\ \t]|$)(?:\w+\.go:\d+:\ ?|\d\d[OE][\ +])?
        | \[(?:\d{4}-\d\d-\d\d[T\ ])?\d\d:\d\d:\d\d[^\]]{0,16}\]\ ?
        | \w{3},\ \d\d\ \w{3}\ \d{4}\ \d\d:\d\d:\d\d\ GMT\ ?
        | \d\d:\d\d:\d\d(?:\.\d+)?\ (?:(?:STDERR|STDOUT|ERROR|INFO|WARN)\ +(?:\[[^\]]*\]\ )?(?:(?:terraform|tofu)[\w.-]*:\ ?)?|\ ?)
        | time=\S+\ level=\w+\ (?:[\w-]+=\S+\ ){0,3}?msg=
        | \#\#\[\w+\] | \[command\] | ::error::
        | Step\ \#\d+(?:\ -\ "[^"]*")?:\ ?
        | \#\d+\ \d+\.\d+\ ?
        )"#
    );
    let found = prefix.find(line)?;
    let rest = &line[found.end()..];
    Some(match rest.rsplit_once(" prefix=[") {
        Some((message, _)) if found.as_str().starts_with("time=") => message,
        _ => rest,
    })
}

/// A tag such as `[deploy]` or `web  | ` is a prefix only if a line beside it has it too.
fn repeated<'a>(line: &'a str, neighbours: [&str; 2]) -> Option<&'a str> {
    let tag =
        ascii_pattern!(r"^(?:\[[^\]\[\x22]{2,60}\]:?|[\w.-]{1,60} +\||(?:terraform|tofu):)(?: |$)")
            .find(line)?;
    let rest = &line[tag.end()..];
    let shared = neighbours
        .iter()
        .any(|other| other.contains(tag.as_str().trim_end()));
    (shared || rest.starts_with("Error: ") || rest.starts_with('│')).then_some(rest)
}
