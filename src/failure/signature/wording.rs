//! An error's text, less what varies between two runs of the same failure.

use crate::text::pattern;

/// Every name that tfsleuth makes up contains this.
pub(crate) const MADE_UP: &str = "tfsleuth";
/// Enough to tell errors apart; it also bounds the cost of comparing.
const MOST_WORDS: usize = 400;
const MOST_CHARACTERS: usize = 16_000;
const FEWEST_TELLING: usize = 4;
const FILLERS: [&str; 10] = [
    "error",
    "from",
    "have",
    "provider",
    "resource",
    "terraform",
    "that",
    "this",
    "when",
    "with",
];

#[derive(Clone, Debug, PartialEq, Eq)]
enum Word {
    Fixed(String),
    /// An id, a time, a path or a redaction: it stands for any one word.
    Varying,
    /// Text that the reporter cut out.
    Cut,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Wording(Vec<Word>);

impl Wording {
    pub(crate) fn of(text: &str) -> Self {
        let head: String = text.chars().take(MOST_CHARACTERS).collect();
        let flat = head.split_whitespace().collect::<Vec<_>>().join(" ");
        let plain = without_what_varies(flat.to_lowercase());
        let words = pattern!(r"\.\.\.|[\w*][\w.:/@*\\%=?&+~-]*")
            .find_iter(&plain)
            .map(|found| word(found.as_str()))
            .take(MOST_WORDS);
        Self(words.collect())
    }

    /// Whether `observed` is this reported text. Pastes lose their start or their end, and old
    /// frames have nothing to mark the end, so the reported text may also run on.
    pub(crate) fn is(&self, observed: &Self) -> bool {
        let runs_on = observed.fixed_words() >= 4 && starts_with(&self.0, &observed.0);
        let whole = self.0.len() == observed.0.len() && starts_with(&self.0, &observed.0);
        runs_on
            || (whole && self.fixed_words() > 0)
            || (self.fixed_words() >= 2 && self.is_in(observed))
    }

    pub(crate) fn is_in(&self, observed: &Self) -> bool {
        let mut rest = observed.0.as_slice();
        let mut parts = self
            .0
            .split(|word| *word == Word::Cut)
            .filter(|part| !part.is_empty());
        self.fixed_words() > 0
            && parts.all(|part| {
                let found = (0..rest.len()).find(|start| starts_with(&rest[*start..], part));
                found
                    .inspect(|start| rest = &rest[start + part.len()..])
                    .is_some()
            })
    }

    /// Whether it has enough words to tell one failure from others.
    pub(crate) fn is_telling(&self) -> bool {
        let is_long = |it: &&Word| matches!(it, Word::Fixed(it) if it.len() > 3 && !FILLERS.contains(&it.as_str()));
        self.0.iter().filter(is_long).count() >= FEWEST_TELLING
    }

    /// The longest run of its fixed words that `text` has too, if that is telling.
    pub(crate) fn telling_phrase_in(&self, text: &Self) -> Option<String> {
        let starts =
            (0..self.0.len()).flat_map(|own| (0..text.0.len()).map(move |other| (own, other)));
        let shared = starts.map(|(own, other)| {
            let pairs = self.0[own..].iter().zip(&text.0[other..]);
            let length = pairs
                .take_while(|(one, other)| one == other && matches!(one, Word::Fixed(_)))
                .count();
            &self.0[own..own + length]
        });
        let longest = Self(shared.max_by_key(|it| it.len())?.to_vec());
        let words = longest.0.iter().filter_map(|it| match it {
            Word::Fixed(it) => Some(it.as_str()),
            _ => None,
        });
        longest
            .is_telling()
            .then(|| words.collect::<Vec<_>>().join(" "))
    }

    /// Whether it is only the lesser part of `observed`, and lacks its end, where an error gives its cause.
    pub(crate) fn only_opens(&self, observed: &Self) -> bool {
        self.fixed_words() * 2 < observed.fixed_words() && self.lacks_the_end_of(observed)
    }

    pub(crate) fn lacks_the_end_of(&self, observed: &Self) -> bool {
        let fixed = observed.0.iter().filter(|it| matches!(it, Word::Fixed(_)));
        !fixed.rev().take(3).all(|it| self.0.contains(it))
    }

    fn fixed_words(&self) -> usize {
        self.0
            .iter()
            .filter(|word| matches!(word, Word::Fixed(_)))
            .count()
    }
}

/// Varying words fill in for others, but most of the fixed words must really be there.
fn starts_with(text: &[Word], start: &[Word]) -> bool {
    let (mut same, mut filled_in) = (0, 0);
    let agree = start.len() <= text.len()
        && start.iter().zip(text).all(|pair| match pair {
            (Word::Fixed(one), Word::Fixed(other)) => {
                same += 1;
                one == other
            }
            (Word::Fixed(_), _) | (_, Word::Fixed(_)) => {
                filled_in += 1;
                true
            }
            _ => true,
        });
    agree && filled_in * 2 <= same
}

fn without_what_varies(mut text: String) -> String {
    let rewrites = [
        // Stack traces and advice, which change from release to release.
        (pattern!(r"goroutine \d+ \[.*"), ""),
        (
            pattern!(
                r"this is (?:always )?(?:a bug|a problem|an issue|an error) (?:in|with) (?:the|terraform|opentofu)\b.*"
            ),
            "",
        ),
        (pattern!(r"did you mean .*"), ""),
        (
            pattern!(r"\broot resource was present"),
            "root object was present",
        ),
        (
            pattern!(r"\bdifferent identity then\b"),
            "different identity than",
        ),
        (pattern!(r"\b(?:opentofu|tofu)\b"), "terraform"),
        (pattern!(r"\b\d+ (?:errors?|error\(s\)) occurred:"), ""),
        (
            pattern!(
                r"\b(?:proxyconnect tcp: )?dial (?:tcp[46]?|udp|unix)\b.*?(?:connection refused|i/o timeout|no such host|no route to host|(?:network|host) is unreachable|timed out|server misbehaving|no such file or directory|actively refused it|failed to respond)"
            ),
            "dial error",
        ),
        (
            pattern!(r#"provider "(?:[^"\\]|\\.)*" (produced|planned)"#),
            "provider $1",
        ),
        (pattern!(r#"\[(?:\d+|\\?"[^"\]]*"|0x[0-9a-f]+)\]"#), ""),
        (pattern!(r"\bmodule\.[\w-]+\."), ""),
        (
            pattern!(r"(^|[^\w.])((?:data\.)?[a-z][a-z0-9]*_[a-z0-9_]+)\.[a-z_][\w-]*"),
            "$1$2",
        ),
        (pattern!(r"\bline \d+|:\d+,\d+(?:-\d+(?:,\d+)?)?"), " "),
        (
            pattern!(r"\b(request ?id|host ?id|trace ?id): *[\w+/=-]*"),
            "$1",
        ),
        (
            pattern!(r"\b\d{4}-\d\d-\d\d \d\d:\d\d:\d\d[\d.]*(?: [+-]\d{4})?(?: utc)?"),
            "***",
        ),
        // The name of an object, as in `creating Queue (orders): ...`.
        (pattern!(r" \([^\s()]+\)"), " ***"),
        (
            pattern!(r"<[\w .-]{1,40}>|\[redacted\]|\$\{?[a-z_]+\}?"),
            "***",
        ),
        (pattern!(r"(?:^|\s)[\[(]?(?:\.{3,}|…)[\])]?"), " ... "),
    ];
    for (pattern, replacement) in rewrites {
        text = pattern.replace_all(&text, replacement).into_owned();
    }
    text
}

fn word(text: &str) -> Word {
    if text == "..." {
        return Word::Cut;
    }
    let text = text.trim_end_matches(['.', ':', '\\', '?']);
    let is_name = pattern!(r"^[a-z_.]+(?:\d{1,4}[a-z_.]*){1,2}$").is_match(text);
    let is_small_number = pattern!(r"^\d{1,4}$").is_match(text);
    let is_id =
        text.contains(|letter: char| letter.is_ascii_digit()) && !is_name && !is_small_number;
    let is_masked =
        pattern!(r"[/@]|\*\*|xxx|redacted|^arn:").is_match(text) || text.contains(MADE_UP);
    if is_id || is_masked {
        Word::Varying
    } else {
        Word::Fixed(text.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::Wording;

    fn same(reported: &str, observed: &str) -> bool {
        Wording::of(reported).is(&Wording::of(observed))
    }

    #[test]
    fn what_varies_between_runs_is_ignored() {
        for (reported, observed) in [
            (
                "creating Queue (orders): StatusCode: 400, RequestID: 9f1c-44aa, too\nlong",
                "creating Queue (jobs): StatusCode: 400, RequestID: , too long",
            ),
            (
                r#"changes to module.a.kv_pair.x["k"], provider "module.a.provider[\"r.io/n/kv\"]" produced a value: Root resource was present"#,
                r#"changes to kv_pair.example, provider "kv" produced a value: Root object was present"#,
            ),
            (
                "Get https://a.example/v1: dial tcp 10.0.0.1:80: i/o timeout",
                r#"Get "http://127.0.0.1/v1": dial tcp 127.0.0.1:80: connect: connection refused"#,
            ),
            (
                r#"prior value "2021-02-03T04:05:06Z" is stale"#,
                r#"prior value "2030-01-01T00:00:00Z" is stale"#,
            ),
            (
                "the bucket <my bucket> does not exist",
                "the bucket logs does not exist",
            ),
            (
                "the bucket prod-logs does not exist",
                "the bucket tfsleuth-logs does not exist",
            ),
            (
                "Terraform cannot read .rule[3].id",
                "OpenTofu cannot read .rule[0].id",
            ),
        ] {
            assert!(same(reported, observed), "{reported}");
        }
    }

    #[test]
    fn a_paste_may_be_cut_or_run_on() {
        let observed = "Write failed The file could not be written. Cause: disk is full";
        assert!(same("Cause: disk is full", observed));
        assert!(same("Write failed [...] disk is full", observed));
        assert!(same(&format!("{observed} Any ideas?"), observed));
        assert!(!same("disk is full ... Write failed", observed));
    }

    #[test]
    fn what_tells_failures_apart_is_kept() {
        for (reported, observed) in [
            (
                r#"An argument named "sha256" is not expected"#,
                r#"An argument named "sha512" is not expected"#,
            ),
            (
                "creating Queue (a): StatusCode: 403",
                "creating Queue (a): StatusCode: 500",
            ),
            (
                ".rule[0].tags: was null, but now 1",
                ".rule[0].prefix: was null, but now 1",
            ),
            (
                "Write failed Cause: disk is full",
                "Write failed Cause: permission denied",
            ),
            ("Write failed Cause: disk is full", "Write failed"),
            ("failed", "Write failed"),
            ("access is denied", "a/1 b/2 c/3"),
            ("", ""),
        ] {
            assert!(!same(reported, observed), "{reported}");
        }
    }
}
