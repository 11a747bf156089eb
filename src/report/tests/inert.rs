//! Users' text stays text, in every field of every report and in every format.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::Value;

use super::{SAVED, every_format, saved_triage};
use crate::report::Report;
use crate::report::document::{Block, Document, Priority, Tone, code, say, strong, text};
use crate::text::pattern;

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "`", "``", "```", "````", "~~~", "\n", "\n\n", "\r", " ", "    ", "\t", "\\", "|", "*", "**", "_", "~", "!", "-", "+", "=", "1.", "1)",
    "[", "]", "(", ")", "<", ">", "&", ":", "::", ".", "#", "##", "@", "$", "word", "é", "www", "GH", "-7", "---", "[ ]", "[^1]", "[!NOTE]",
    "@octocat", "#12", "octo/widgets#12", "GH-12", "https://example.test", "www.example.test", "a@example.test", ":smile:",
    "[a](b)", "![a](b)", "[a]: b", "<img src=x>", "</details>", "</summary>", "<!-- tfsleuth {} -->", "&#64;octocat", "&commat;a",
    "\x1b[2J", "\x1b]8;;x\x07", "\u{9b}", "\u{202e}", "\u{2066}", "\u{200b}", "\u{2028}", "\u{a0}", "\0",
    "::error::x", "\n::add-mask::x", "\n  ::set-output name=a::b", "##[error]x",
];

const KEYWORD_FIELDS: [&str; 8] = [
    "command",
    "verdict",
    "latest_verdict",
    "outcome",
    "kind",
    "severity",
    "depth",
    "action",
];

fn hostile() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(PIECES), 0..9).prop_map(|pieces| pieces.concat())
}

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn overwritten(saved: &str, texts: &[String]) -> Report {
    fn overwrite<'a>(value: &mut Value, texts: &mut impl Iterator<Item = &'a String>) {
        match value {
            Value::String(text) => text.clone_from(texts.next().unwrap()),
            Value::Array(items) => items.iter_mut().for_each(|item| overwrite(item, texts)),
            Value::Object(fields) => {
                let free = fields
                    .iter_mut()
                    .filter(|(name, _)| !KEYWORD_FIELDS.contains(&name.as_str()));
                free.for_each(|(_, field)| overwrite(field, texts));
            }
            _ => {}
        }
    }
    let mut value = serde_json::from_str(saved).unwrap();
    overwrite(&mut value, &mut texts.iter().cycle());
    Report::from_json(&value.to_string()).unwrap()
}

fn assert_safe_in_a_log(printed: &str) {
    let obeyed = pattern!(r"(?m)^\s*::.*::|##\[|[\p{Cc}\p{Cf}\p{Zl}--\n\t]");
    assert_eq!(obeyed.find(printed), None, "{printed}");
}

/// Returns the kinds of block, in order.
fn assert_safe_on_github(markdown: &str) -> Vec<TagEnd> {
    assert!(!markdown.contains("<!-- tfsleuth"), "{markdown}");
    let ours = pattern!(
        r"^(?:</details>|<details><summary>(?:[^<>@#$]|</?b>|<code>[^<>]*</code>)*</summary>)\n?$"
    );
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_MATH
        | Options::ENABLE_GFM
        | Options::ENABLE_FOOTNOTES;
    let (mut prose, mut blocks, mut in_code, mut open_folds) =
        (String::new(), Vec::new(), false, 0);
    for event in Parser::new_ext(markdown, options) {
        match event {
            Event::Text(_) if in_code => {}
            Event::Text(text) => prose += &text,
            Event::Html(html) if ours.is_match(&html) => {
                open_folds += if html.starts_with("</") { -1 } else { 1 }
            }
            Event::Code(_)
            | Event::Start(Tag::Strong | Tag::Emphasis)
            | Event::End(TagEnd::Strong | TagEnd::Emphasis) => prose += " ",
            Event::Start(
                Tag::Link { .. } | Tag::Image { .. } | Tag::Strikethrough | Tag::BlockQuote(_),
            ) => panic!("{event:?} in {markdown}"),
            Event::Start(tag) => {
                in_code = matches!(tag, Tag::CodeBlock(_));
                blocks.push(tag.to_end());
                prose += " ";
            }
            Event::End(_) => in_code = false,
            other => panic!("{other:?} in {markdown}"),
        }
    }
    let live = pattern!(r"(?i)[@#$]|://|www\.|gh-[0-9]|:\w+:");
    assert_eq!((live.find(&prose), open_folds), (None, 0), "{markdown}");
    blocks
}

fn every_block(one: &str, other: &str) -> Document {
    let lines = || {
        [
            say![text(one), text(other), "x"],
            say![code(one), text(other), strong(text(one)), code(other), "x"],
        ]
    };
    let mut document = Document::default();
    for line in lines() {
        let blocks = vec![
            Block::Title(Tone::Bad, line.clone()),
            Block::Heading(line.clone()),
            Block::Paragraph(line.clone()),
            Block::code("text", one),
            Block::List(lines().into()),
            Block::Table(vec!["a", "b"], vec![lines().into(), lines().into()]),
        ];
        document.add(Priority::High, blocks.clone());
        document.add(Priority::Low, [Block::Details(line, blocks)]);
    }
    document
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn text_never_changes_a_documents_shape(one in hostile(), other in hostile()) {
        let document = every_block(&one, &other);
        let markdown = document.to_markdown(usize::MAX);
        assert_safe_in_a_log(&markdown);
        assert_safe_in_a_log(&document.to_text(false));
        let plain = every_block("a", "b").to_markdown(usize::MAX);
        assert_eq!(assert_safe_on_github(&markdown), assert_safe_on_github(&plain), "{markdown}");
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn a_saved_report_can_say_nothing_live(texts in prop::collection::vec(hostile(), 1..40)) {
        for saved in SAVED {
            let report = overwritten(saved, &texts);
            every_format(&report).iter().for_each(|printed| assert_safe_in_a_log(printed));
            assert_safe_on_github(&report.to_markdown(usize::MAX));
        }
    }

    #[test]
    fn any_budget_is_kept(one in hostile(), other in hostile(), times in 1..200_usize, budget in 0..20_000_usize) {
        let markdown = every_block(&one.repeat(times), &other).to_markdown(budget);
        assert!(markdown.len() <= budget);
        assert_safe_in_a_log(&markdown);
        assert_safe_on_github(&markdown);
    }

    #[test]
    fn a_secret_is_gone_wherever_the_cut_falls(padding in 120..220_usize) {
        let secret = ["ghp_", &"Zq7Xw9".repeat(6)].concat();
        let texts = [format!("{} {secret} {}", "a".repeat(padding), "b".repeat(padding))];
        for saved in SAVED {
            for printed in every_format(&overwritten(saved, &texts)) {
                assert!(!printed.contains("Zq7"), "{printed}");
            }
        }
    }
}

#[test]
fn json_keeps_what_it_escapes() {
    let mut triage = saved_triage();
    triage.observed = Some(PIECES.concat());
    let printed = Report::Triage(triage).to_json().unwrap();
    assert_eq!(
        serde_json::from_str::<Value>(&printed).unwrap()["observed"],
        PIECES.concat()
    );
}

#[test]
fn only_a_known_kind_of_page_on_github_becomes_a_link() {
    for (address, is_link) in [
        ("https://github.com/a/b/compare/v1.0.0...v1.1.0", true),
        (
            "https://github.com.example.test/a/b/compare/v1.0.0...v1.1.0",
            false,
        ),
        ("https://github.com/a/b/issues/1", true),
        ("https://github.com/a/b/releases/download/v1/run.sh", false),
        ("https://github.com/a/b/blob/v1/../../raw/x#L1", false),
        ("https://github.com/a/b/compare/v1...v2)[x](y", false),
        ("javascript:alert(1)", false),
    ] {
        let mut triage = saved_triage();
        triage.bisection.as_mut().unwrap().compare_url = Some(address.into());
        let markdown = triage.document().to_markdown(usize::MAX);
        let linked =
            Parser::new(&markdown).any(|event| matches!(event, Event::Start(Tag::Link { .. })));
        assert_eq!(linked, is_link, "{address}");
    }
}
