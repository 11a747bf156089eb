//! One line of output, and what can be told from it alone.

use std::borrow::Cow;

use crate::text::ascii_pattern;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Line<'a> {
    pub(crate) text: &'a str,
    pub(crate) place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// Among a person's own words, so nothing marks where pasted output ends.
    Prose,
    /// Known to be pasted or printed.
    Verbatim,
    /// Part of a `TF_LOG` entry.
    Log,
    /// A heading or a fence's marker.
    Boundary,
}

impl<'a> Line<'a> {
    pub(crate) fn new(text: &'a str, place: Place) -> Self {
        let place = if log_prefix(text).is_some() {
            Place::Log
        } else {
            place
        };
        Self { text, place }
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.place != Place::Boundary && self.text.trim().is_empty()
    }

    /// What follows the `│` down a frame's left side, if there is one.
    pub(super) fn inside_gutter(&self) -> Option<&'a str> {
        let inside = self.text.trim_start().strip_prefix(['│', '|'])?;
        Some(inside.strip_prefix(' ').unwrap_or(inside))
    }

    pub(super) fn content(&self) -> &'a str {
        self.inside_gutter().unwrap_or(self.text)
    }
}

/// A line that `TF_LOG` wrote, less its time and level.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LogEntry<'a> {
    /// The short name of the provider that logged it.
    pub(crate) provider: Option<&'a str>,
    pub(crate) message: &'a str,
}

impl<'a> LogEntry<'a> {
    pub(crate) fn of(text: &'a str) -> Option<Self> {
        let rest = &text[log_prefix(text)?..];
        let source = ascii_pattern!(
            r"^(?:plugin|provider)(?:\.|: )terraform(?:-provider-[\w.-]+)?(?: \(internal\))?: ?"
        );
        let (source, message) = rest.split_at(source.find(rest).map_or(0, |found| found.end()));
        let provider = source
            .split_once("terraform-provider-")
            .and_then(|(_, binary)| binary.split(['_', ':', '.']).next());
        Some(Self { provider, message })
    }
}

/// A problem matcher in GitHub Actions replaces the start of the date with `Error: `.
fn log_prefix(text: &str) -> Option<usize> {
    let prefix = ascii_pattern!(
        r"^\s*(?:(?:\d{4}[-/]\d\d|(?:Error|Warning): )[-/]\d\d[T ][\d:.]+(?:Z|[+-][\d:]+)? \[(?:TRACE|DEBUG|INFO|WARN|ERROR|ERR)\]|\[(?:TRACE|DEBUG)\]) *"
    );
    prefix.find(text).map(|found| found.end())
}

/// Removes terminal escapes, also where the escape character itself was damaged or lost.
pub(crate) fn without_colour(text: &str) -> Cow<'_, str> {
    ascii_pattern!(
        r"\x1b\[[0-9;?]*[A-Za-z]|(?:[\x{FFFD}␛←]|\^\[|\\u001[bB]|\\x1[bB]|\\033|\\e)?\[\d{1,3}(?:;\d{1,3})*m\]?"
    )
    .replace_all(text, |found: &regex::Captures| {
        // `[5m]` is a range in a metrics query.
        match found[0].strip_suffix(']') {
            Some(code) if code.starts_with('[') => found[0].to_owned(),
            Some(_) => "]".to_owned(),
            None if found[0].starts_with('[') && !is_colour(&found[0]) => found[0].to_owned(),
            None => String::new(),
        }
    })
}

fn is_colour(code: &str) -> bool {
    ascii_pattern!(r"^\[(?:0?[0-4]|2[24]|[349]\d)(?:;\d+)*m$").is_match(code)
}

/// Progress, prompts and the trailers of wrappers: output, but no part of any error.
pub(crate) fn is_engine_chatter(text: &str) -> bool {
    ascii_pattern!(
        r#"(?x)^\s*(?:
          \S+(?:\ \([^)]*\))?:\ (?:Still\ \w+|Creating|Modifying|Destroying|Reading|Refreshing\ state|Importing|Preparing\ import|Provisioning)(?:\.\.\.|\ from|\ with)
        | \S+:\ (?:(?:Creation|Modifications|Destruction|Read)\ complete|Import\ prepared)
        | (?:Initializing|Upgrading)\ (?:the\ backend|provider\ plugins|modules)
        | -\ (?:Finding|Installing|Installed|Using\ previously|Reusing\ previous|Downloading)\b
        | (?:Terraform|OpenTofu)\ (?:v\d|will\ perform|used\ the\ selected|does\ not\ automatically|has\ been\ successfully|planned\ the\ following)
        | Plan:\ \d+\ to | (?:Apply|Destroy)\ complete! | No\ changes\. | Planning\ failed\. | (?:Releasing|Acquiring)\ state\ lock
        | make(?:\[\d+\])?:\  | (?:Error:\ )?exit\ (?:status|code)\ \d+\s*$ | (?:Operation|Setup)\ failed: | Cleaning\ up\ (?:project|file) | ERROR:\ (?:Job\ failed|script\ returned) | \[Pipeline\] | Finished:\ [A-Z]+ | ERRO\[
        | (?:Error:\ )?(?:(?:Process|Docker\ Action\ run)\ completed\ with|The\ operation\ was\ canceled\.\s*$|(?:Terraform|OpenTofu|Bash|PowerShell)\ exited\ with|Terraform\ command\ '|The\ process\ '.*failed\ with\ exit)
        | (?:Starting|Finishing):\  | ---\ FAIL | FAIL\b | ::debug::
        | [$❯➜%]\ +\w | \S+@\S+.*[$\#%](?:\ |$) | PS\ [A-Z]:\\
        )"#
    )
    .is_match(text)
}
