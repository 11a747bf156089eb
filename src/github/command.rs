//! `/tfsleuth` commands in comments.

use anyhow::Result;
use pulldown_cmark::{Event, Parser, Tag};

use super::comment::Sticky;
use super::event::CommentEvent;
use super::job::Job;
use super::marker::{Marker, is_marked};
use crate::model::{BisectSettings, bad_input};
use crate::report::document::{Block, Document, Priority, code, say};
use crate::settings::EngineChoice;
use crate::text::pattern;

/// The options are kept in the comment's marker.
const LONGEST_LINE: usize = 2_000;
/// In a comment it names no repository and no command: those are the workflow's.
pub(super) const COMMITS: &str = "--commits";

#[derive(Debug, PartialEq)]
pub(super) enum Command {
    Retry,
    /// Holds options that [`bisect_options`] accepts.
    Bisect(Vec<String>),
}

/// The command in a new comment from someone with write access. Anyone else gets no reaction at all.
async fn authorised(job: &Job, event: &CommentEvent) -> Result<Option<Result<Command>>> {
    let comment = &event.comment;
    // Someone other than its author can edit a comment.
    if event.action != "created" || comment.user.is_bot() || is_marked(&comment.body) {
        return Ok(None);
    }
    let Some(line) = command_line(&comment.body) else {
        return Ok(None);
    };
    let repository = job.repository().await?;
    if !repository.may_write(&comment.user.login).await? {
        return Ok(None);
    }
    Ok(Some(parse(&line, event.issue.is_pull_request())))
}

/// As [`authorised`], and answers: a reaction for a good command, and a reply for a bad one.
pub(super) async fn accept(job: &Job, event: &CommentEvent) -> Result<Option<Command>> {
    let Some(command) = authorised(job, event).await? else {
        return Ok(None);
    };
    let repository = job.repository().await?;
    let answer = async {
        let Err(error) = &command else {
            return repository.react(event.comment.id, "eyes").await;
        };
        let marker = Marker::new("reply", &event.comment.id.to_string());
        let body = marker.body(&(), |left| refusal(error).to_markdown(left));
        let number = event.issue.number;
        Sticky {
            repository,
            number,
            marker,
        }
        .put(&body)
        .await
    };
    if let Err(error) = job.post("an answer to the command", "issues", answer).await {
        job.log.warn(&format!("{error:#}"));
    }
    command.map(Some)
}

fn refusal(error: &anyhow::Error) -> Document {
    let mut document = Document::default();
    let lead = say!["That ", code("/tfsleuth"), " command was not run:"];
    let blocks = [
        Block::paragraph(lead),
        Block::code("text", &error.to_string()),
    ];
    document.add(Priority::Essential, blocks);
    document
}

/// The first line that starts with `/tfsleuth` in plain prose: not in a quote, list, code or HTML.
fn command_line(body: &str) -> Option<String> {
    let body = body.trim_start_matches('\u{feff}');
    let (mut depth, mut starts_line) = (0_usize, false);
    for (event, range) in Parser::new(body).into_offset_iter() {
        if starts_line && depth == 1 && matches!(event, Event::Text(_)) {
            let line = body.get(range.start..)?.lines().next()?;
            if let Some(found) = pattern!(r"(?i)^/tfsleuth(?:\s+(.*))?$").captures(line) {
                return Some(found.get(1).map_or("", |rest| rest.as_str()).to_owned());
            }
        }
        starts_line = matches!(
            event,
            Event::Start(Tag::Paragraph) | Event::SoftBreak | Event::HardBreak
        );
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}

fn parse(line: &str, on_pull_request: bool) -> Result<Command> {
    if line.len() > LONGEST_LINE {
        return Err(bad_input(format!(
            "a command may have {LONGEST_LINE} bytes at most"
        )));
    }
    // Phones curl quotes and join hyphens.
    let line = line.replace(['“', '”'], "\"").replace(['‘', '’'], "'");
    let line = pattern!(r"(^|\s)[—–]([a-z])").replace_all(&line, "$1--$2");
    let words = shlex::split(&line).ok_or_else(|| bad_input("a quote is not closed"))?;
    let (verb, options) = words.split_first().unzip();
    match (verb.map(|verb| verb.to_lowercase()).as_deref(), options) {
        (Some("retry"), Some([])) => Ok(Command::Retry),
        _ if on_pull_request => Err(bad_input(
            "on a pull request, the only command is `/tfsleuth retry`",
        )),
        (Some("bisect"), Some(options)) => {
            bisect_options(options).map(|_| Command::Bisect(options.to_vec()))
        }
        _ => Err(bad_input(
            "the commands are `/tfsleuth retry` and `/tfsleuth bisect [OPTIONS]`",
        )),
    }
}

/// Those of `tfsleuth bisect` that name no file, `--engine`, and a bare `--commits`.
pub(super) fn bisect_options(words: &[String]) -> Result<(BisectSettings, Option<EngineChoice>)> {
    let (mut others, mut engine) = (Vec::new(), None);
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let value = match word.strip_prefix("--engine=") {
            Some(value) => value,
            None if word == COMMITS => continue,
            None if word == "--engine" => words.next().map_or("", String::as_str),
            None => {
                others.push(word.clone());
                continue;
            }
        };
        let parsed = value.parse();
        engine = Some(parsed.map_err(|error| bad_input(format!("--engine {value:?}: {error}")))?);
    }
    Ok((BisectSettings::from_words(&others)?, engine))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_found_however_it_was_typed() {
        for body in [
            "/tfsleuth retry",
            "\u{feff}  /TFsleuth   Retry  \r\n",
            "Odd.\r\n/tfsleuth retry\r\nThanks",
            "> /tfsleuth bisect\n\n/tfsleuth retry",
        ] {
            let line = command_line(body).unwrap_or_else(|| panic!("{body:?}"));
            assert_eq!(parse(&line, false).unwrap(), Command::Retry);
        }
    }

    #[test]
    fn a_quoted_or_mentioned_command_is_none() {
        for body in [
            "> /tfsleuth retry",
            "> They wrote\n/tfsleuth retry",
            "```\n/tfsleuth retry\n```",
            "    /tfsleuth retry",
            "`/tfsleuth retry`",
            "`a\n/tfsleuth retry\nb`",
            "- item\n  /tfsleuth retry",
            "<!--\n/tfsleuth retry\n-->",
            "<pre>\n/tfsleuth retry\n</pre>",
            "Try /tfsleuth retry",
            "/tfsleuthing retry",
        ] {
            assert_eq!(command_line(body), None, "{body:?}");
        }
    }

    #[test]
    fn bisect_takes_the_command_lines_options() {
        let line = "bisect —good 3.4.0 --engine opentofu --expect “Hash *Generation* Error”";
        let Command::Bisect(words) = parse(line, false).unwrap() else {
            panic!("not bisect");
        };
        let (options, engine) = bisect_options(&words).unwrap();
        assert_eq!(options.good.unwrap().to_string(), "3.4.0");
        assert_eq!(options.expect.unwrap(), "Hash *Generation* Error");
        assert_eq!(engine.unwrap().kind, crate::model::EngineKind::OpenTofu);
    }

    #[test]
    fn no_option_reaches_the_runners_files() {
        for option in [
            "--then x",
            "--save x",
            "--source x",
            "--cache-dir x",
            "--engine-source x",
            "x",
        ] {
            assert!(
                parse(&format!("bisect {option}"), false).is_err(),
                "{option}"
            );
        }
    }
}
