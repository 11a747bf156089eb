//! Go panics and their stack traces.

use std::ops::Range;

use super::{Line, LogEntry, Place};
use crate::model::Panic;
use crate::text::ascii_pattern;

const MOST_PANICS: usize = 50;
/// Lines that are no part of a trace, in a row, before it is taken to have ended.
const LONGEST_INTERRUPTION: usize = 8;

struct Frame<'a> {
    function: &'a str,
    location: Option<&'a str>,
}

pub(super) fn read_all(lines: &[Line], mut claim: impl FnMut(Range<usize>)) -> Vec<Panic> {
    let mut panics: Vec<Panic> = Vec::new();
    let (mut plugin, mut banner_at) = (None, None);
    let mut at = 0;
    while at < lines.len() && panics.len() < MOST_PANICS {
        let line = &lines[at];
        if !ascii_pattern!(r"panic: |fatal error: |Stack trace from|CRASH|goroutine \d")
            .is_match(line.text)
        {
            at += 1;
            continue;
        }
        let text = message_of(line);
        if let Some(named) =
            ascii_pattern!(r"Stack trace from the terraform-provider-([A-Za-z0-9-]+)")
                .captures(text)
        {
            plugin = Some(named[1].to_owned());
            claim(at..at + 1);
        }
        if ascii_pattern!(r"^!+ (?:TERRAFORM|OPENTOFU) CRASH").is_match(text) {
            banner_at = Some(at);
        } else if let Some(message) = panic_message(lines, at, banner_at) {
            let (frames, length) = frames(&lines[at..]);
            if !frames.is_empty() || !text.starts_with("fatal") {
                let logger =
                    LogEntry::of(line.text).and_then(|entry| entry.provider.map(str::to_owned));
                keep(
                    &mut panics,
                    describe(message, plugin.take().or(logger), &frames),
                );
                claim(
                    banner_at
                        .take()
                        .filter(|banner| at - banner < 30)
                        .unwrap_or(at)..at + length,
                );
                at += length - 1;
            }
        }
        at += 1;
    }
    panics
}

/// A report often has the same panic twice: cut short in one place and whole in another.
fn keep(panics: &mut Vec<Panic>, panic: Panic) {
    let same = |known: &&mut Panic| {
        known.message == panic.message
            && (known.function == panic.function
                || known.function.is_none()
                || panic.function.is_none())
    };
    match panics.iter_mut().find(same) {
        Some(known) if known.function.is_none() && panic.function.is_some() => *known = panic,
        Some(_) => {}
        None => panics.push(panic),
    }
}

fn message_of<'a>(line: &Line<'a>) -> &'a str {
    let entry = (line.place == Place::Log)
        .then(|| LogEntry::of(line.text))
        .flatten();
    entry.map_or(line.content(), |entry| entry.message).trim()
}

fn panic_message<'a>(lines: &[Line<'a>], at: usize, banner_at: Option<usize>) -> Option<&'a str> {
    let text = message_of(&lines[at]);
    let text = text.split_once(" plugin: ").map_or(text, |(_, rest)| {
        if rest.starts_with("panic: ") {
            rest
        } else {
            text
        }
    });
    if let Some(message) = text
        .strip_prefix("panic: ")
        .or_else(|| text.strip_prefix("fatal error: "))
    {
        let message = ascii_pattern!(r" \[recovered.*\]$| \[signal SIG.*| goroutine \d+ \[.*")
            .split(message)
            .next()?;
        return Some(&message[..message.floor_char_boundary(2_000)]);
    }
    // Newer engines print the message bare, between the banner and the trace.
    let banner = banner_at.filter(|banner| at - banner < 30 && text.starts_with("goroutine "))?;
    lines[banner + 1..at]
        .iter()
        .rev()
        .map(message_of)
        .find(|text| !text.is_empty() && !text.starts_with("[signal"))
}

/// The frames of the goroutine that panicked, and the length of the whole trace.
fn frames<'a>(lines: &[Line<'a>]) -> (Vec<Frame<'a>>, usize) {
    let call = ascii_pattern!(
        r"^(?:created by \S+.*|[\w./~%-]+(?:\.\(\*?[^)]*\))?[^\s(]*(?:\(\*\w+\)[^\s(]*)*\([^()]*\))$"
    );
    let mut frames: Vec<Frame> = Vec::new();
    let (mut length, mut goroutines) = (
        1,
        usize::from(message_of(&lines[0]).starts_with("goroutine ")),
    );
    for (index, line) in lines.iter().enumerate().skip(1) {
        let text = message_of(line);
        let another = text.starts_with("fatal error: ")
            || text.starts_with("panic: ") && (index > 2 || !frames.is_empty());
        if line.place == Place::Boundary
            || index > length + LONGEST_INTERRUPTION
            || another
            || text.starts_with("Stack trace from")
        {
            break;
        }
        let wanted = goroutines <= 1 && frames.len() < 200;
        if text.starts_with("goroutine ") {
            goroutines += 1;
        } else if let Some(place) = ascii_pattern!(r"^\S.*\.(?:go|s):\d+")
            .find(text)
            .filter(|_| !call.is_match(text))
        {
            if let Some(frame) = frames.last_mut().filter(|_| wanted) {
                frame.location.get_or_insert(place.as_str());
            }
        } else if call.is_match(text) {
            match text
                .rsplit_once('(')
                .filter(|_| wanted && !text.starts_with("created by"))
            {
                // What precedes `panic` is the handler that caught it.
                Some(("panic", _)) => frames.clear(),
                Some((function, _)) => frames.push(Frame {
                    function,
                    location: None,
                }),
                None => {}
            }
        } else if !text.starts_with("[signal ") {
            continue;
        }
        length = index + 1;
    }
    (frames, length)
}

fn describe(message: &str, plugin: Option<String>, frames: &[Frame]) -> Panic {
    let own: Vec<&Frame> = frames
        .iter()
        .filter(|frame| !frame.function.contains("/vendor/"))
        .collect();
    let in_provider = own.iter().find_map(|frame| {
        let name = ascii_pattern!(r"(?:terraform-provider-|/builtin/providers/)([A-Za-z0-9-]+)")
            .captures(frame.function)?;
        (&name[1] != "terraform").then(|| (*frame, name[1].to_owned()))
    });
    let in_engine = || {
        let engine = ascii_pattern!(r"^github\.com/(?:hashicorp/terraform|opentofu/opentofu)/");
        own.iter()
            .copied()
            .find(|frame| engine.is_match(frame.function) && !frame.function.contains("/logging."))
    };
    let library = ascii_pattern!(
        r"^(?:[a-z0-9/]+\.[^/]*$|google\.golang\.org/|golang\.org/|github\.com/(?:zclconf/|hashicorp/(?:terraform-plugin-|go-|hcl)))"
    );
    let outside_libraries = || {
        own.iter()
            .copied()
            .find(|frame| !library.is_match(frame.function) || frame.function.starts_with("main."))
    };
    // Only a trace that goes down to the server shows that no frame is the provider's.
    let is_whole = (own.iter()).any(|it| ascii_pattern!(r"(?i)grpc").is_match(it.function));
    let innermost = own.first().copied().filter(|_| is_whole);
    let (frame, provider) = match (in_provider, plugin) {
        (Some((frame, name)), plugin) => (Some(frame), plugin.or(Some(name))),
        (None, Some(plugin)) => (outside_libraries().or(innermost), Some(plugin)),
        (None, None) => (in_engine().or_else(outside_libraries), None),
    };
    Panic {
        message: message.to_owned(),
        provider,
        function: frame.map(|frame| frame.function.to_owned()),
        location: frame.and_then(|frame| frame.location).map(str::to_owned),
    }
}
