//! Headings and the untouched text of issue templates.

use crate::text::ascii_pattern;

/// A hint only: people swap the fields of a form.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Topic {
    Versions,
    Configuration,
    Expected,
    Actual,
    Steps,
    Workaround,
    /// Found only in the templates for features and documentation.
    Wish,
    #[default]
    Other,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Section<'a> {
    pub(super) start: usize,
    pub(super) heading: &'a str,
    pub(super) topic: Topic,
}

/// The heading on this line, marked or not: text copied from the rendered page has no marks.
pub(super) fn heading(line: &str) -> Option<&str> {
    let line = line.trim();
    if line.len() > 100 {
        return None;
    }
    let words = line.trim_matches(['#', '*', '_', ':', ' ']);
    let marked = line.starts_with("##") && line.trim_start_matches('#').starts_with(' ');
    let bold = line.starts_with("**")
        && line.trim_end_matches(':').ends_with("**")
        && !words.contains("**")
        && topic(words) != Topic::Other;
    // A version or an error set in large type is still what the reporter has to say.
    let says_more = ascii_pattern!(r"\d\.\d|^Error: ").is_match(words);
    ((marked || bold) && !says_more || is_template_heading(words) && !line.starts_with("* "))
        .then_some(words)
}

pub(super) fn is_template_heading(words: &str) -> bool {
    ascii_pattern!(
        r"(?ix)^(?:
          (?:terraform|opentofu|provider)\ [a-z\ ,&()]*versions?(?:\(s\))? | [a-z]+\ provider\ version | versions?
        | (?:sample\ |potential\ )?(?:terraform|opentofu)\ configuration(?:\ files?)?
        | (?:new\ or\ )?affected\ (?:resource|pages)[a-z\ ()/]*
        | (?:expected|actual|current)(?:\ (?:behaviou?r|results?|output))?
        | (?:debug|panic|crash|relevant\ error)[a-z\ /]*(?:output|logging|snippet)
        | steps\ to\ reproduce | issue\ reproduction | important\ fact[a-z\ ]+ | additional\ (?:context|information)
        | community\ note | references | environment | use-cases? | attempted\ solutions | proposal | workarounds?
        )$"
    )
    .is_match(words)
}

pub(super) fn topic(heading: &str) -> Topic {
    let topics = [
        (
            Topic::Wish,
            ascii_pattern!(
                r"(?i)potential .*config|^use.?cases?|^proposal|attempted solution|affected pages|docs issue|documentation link|new or affected|requested resource|feature (?:request|description)|solution you.d like|your (?:feature )?request related|problem in your opentofu project"
            ),
        ),
        (
            Topic::Workaround,
            ascii_pattern!(r"(?i)work.?around|(?:possible|proposed|suggested) (?:fix|solution)"),
        ),
        (
            Topic::Versions,
            ascii_pattern!(r"(?i)versi[oó]n|^environment$|バージョン|環境|版本"),
        ),
        (
            Topic::Expected,
            ascii_pattern!(r"(?i)^expect|(?:did|do) you expect|should (?:have )?happen|期待"),
        ),
        (
            Topic::Actual,
            ascii_pattern!(
                r"(?i)^actual|^observed|current behavio|what (?:actually )?happen|describe the bug|実際"
            ),
        ),
        (
            Topic::Configuration,
            ascii_pattern!(r"(?i)config|\bcode\b|\bhcl\b|設定"),
        ),
        (
            Topic::Steps,
            ascii_pattern!(r"(?i)\bsteps\b|reproduc|\brepro\b|手順|步骤"),
        ),
    ];
    topics
        .iter()
        .find(|(_, pattern)| pattern.is_match(heading))
        .map_or(Topic::Other, |(topic, _)| *topic)
}

pub(super) fn is_template_text(line: &str) -> bool {
    ascii_pattern!(
        r"(?ix)^[\s*•_>`-]*(?:
          (?:no\ response|n/?a|none|\#0000|GH-1234|click\ to\ expand|\[!\w+\]|\w+_X{4,}|\.*(?:terraform|tofu)\ config\.*)[\s_`.]*$
        | \[[\ x]\]\ | please\ (?:vote|do\ not\ leave|keep\ this\ note|list\ the\ resources|provide\ a\ link)
        | if\ you\ are\ interested\ in\ working | if\ an\ issue\ is\ assigned | if\ this\ issue\ appears\ to\ affect
        | what\ (?:should\ have|actually)\ happened\? | this\ issue\ was\ originally\ opened | voting\ for\ prioriti
        | .*(?:👍|thumbs.up) | run\ .terraform\ -v.\ to | (?:terraform|opentofu)\ vX\.X | if\ terraform\ produced\ a\ panic
        | your\ version\ of\ terraform\ is\ out\ of\ date | is\ [\d.]+(?:\ you\ can\ update|\s*$) | !\[[^\]]*\]\(\S+\)\s*$ | <img\b
        )"
    )
    .is_match(line)
}
