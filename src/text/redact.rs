//! Removes secrets from text.
//!
//! A secret is known by its own shape or by the name that it is given. Only the value goes, so
//! HCL and JSON keep their syntax, and references, ids and plain names stay.

#[cfg(test)]
mod tests;

use std::ops::Range;

use itertools::Itertools;
use regex::Regex;

use super::pattern::ascii_pattern;

pub(crate) const MARK: &str = "<REDACTED>";
/// No key is longer, so an `END` line further away belongs to another.
const LONGEST_KEY: usize = 32 << 10;

/// The text with each secret replaced by `<REDACTED>`.
pub(crate) fn redact(text: &str) -> String {
    let mut clean = text.to_owned();
    // Removing one secret can bring a name and another value together.
    for _ in 0..4 {
        let spans = find_secrets(&clean);
        if spans.is_empty() {
            break;
        }
        let ends = [0].into_iter().chain(spans.iter().map(|it| it.end));
        let starts = spans.iter().map(|it| it.start).chain([clean.len()]);
        let mut between = ends.zip(starts).map(|(end, start)| &clean[end..start]);
        clean = between.join(MARK);
    }
    clean
}

/// In order, and none overlaps another.
pub(crate) fn find_secrets(text: &str) -> Vec<Range<usize>> {
    let mut spans = private_keys(text);
    spans.extend(token_shapes().find_iter(text).map(|found| found.range()));
    spans.extend(named_values(text));
    for pattern in secret_places() {
        let values = pattern
            .captures_iter(text)
            .filter_map(|found| found.iter().skip(1).flatten().next());
        spans.extend(
            values
                .filter(|value| !is_stand_in(value.as_str()))
                .map(|value| value.range()),
        );
    }
    let joined = |one: Range<usize>, next: Range<usize>| {
        if next.start < one.end {
            Ok(one.start..one.end.max(next.end))
        } else {
            Err((one, next))
        }
    };
    spans.sort_by_key(|span| span.start);
    spans.into_iter().coalesce(joined).collect()
}

fn private_keys(text: &str) -> Vec<Range<usize>> {
    let mut markers = ascii_pattern!(r"-----(?:BEGIN|END) [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----")
        .find_iter(text)
        .peekable();
    let mut spans = Vec::new();
    while let Some(begin) = markers.next() {
        if !begin.as_str().starts_with("-----BEGIN") {
            continue;
        }
        let limit = markers.peek().map_or(text.len(), regex::Match::start);
        let body = &text[begin.end()..limit];
        let end = markers.next_if(|end| {
            end.as_str().starts_with("-----END")
                && body.len() < LONGEST_KEY
                && !body.contains("```")
        });
        if let Some(end) = end {
            if ascii_pattern!(r"[A-Za-z0-9+/]{16}").is_match(body) {
                spans.push(begin.start()..end.end());
            }
        } else if let Some(cut_short) =
            ascii_pattern!(r"^(?:(?:\\r|\\n|[\s>│|])*[A-Za-z0-9+/=]{16,})+").find(body)
        {
            spans.push(begin.start()..begin.end() + cut_short.end());
        }
    }
    spans
}

fn token_shapes() -> &'static Regex {
    ascii_pattern!(
        r"(?x)
          \b(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b
        | \b(?:gh[pousr]_[A-Za-z0-9]{30,} | github_pat_\w{30,} | gl(?:pat|rt|dt|ptt)-[\w-]{20,})
        | \b(?:xox[abeprs]-[\w-]{10,} | AIza[\w-]{35} | ya29\.[\w.-]{20,} | GOCSPX-[\w-]{20,})
        | \b(?:hv[sbr]\.[\w-]{20,} | [A-Za-z0-9]{14}\.atlasv1\.[\w-]{30,})
        | \b(?:[sr]k_(?:live|test)_\w{16,} | sk-(?:proj|ant)-[\w-]{20,} | do[por]_v1_[a-f0-9]{40,} | dapi[a-f0-9]{32})
        | \b(?:npm_[A-Za-z0-9]{36} | pypi-AgE[\w-]{30,} | dckr_pat_[\w-]{20,} | glsa_\w{30,} | tskey-[\w-]{20,} | SG\.[\w-]{20,}\.[\w-]{30,})
        | \b\w{3}\dQ~[\w~.-]{31,34}
        | \beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*
        | \bLS0tLS1CRUdJTiB(?:SU0EgUFJJVkFURS|QUklWQVRFIEtFW|FQyBQUklWQVRF|PUEVOU1NIIFBSSVZBVEU)[A-Za-z0-9+/=]+"
    )
}

/// Places that hold a secret whatever it looks like. It is the first group that matched.
fn secret_places() -> [&'static Regex; 8] {
    [
        ascii_pattern!(
            r#"\b(?:curl|wget)\b[^\n]*?\s(?:-u|--user)[ =]*["']?[^\s:"']+:([^\s"'`]+)|\b(?:mysql|mysqldump|sshpass)\b[^\n]*?\s-p ?["']?([^\s"'`-][^\s"'`]{5,})|(?i:;\s*pwd|\bpwd)=([^\s;"'`/][^\s;"'`]*);"#
        ),
        ascii_pattern!(
            r#"(?i)\b(?:var|local)\.[\w.-]*(?:password|passwd|passphrase|secret|token|(?:api|access|secret|private)_?key) is "((?:[^"\\\n]|\\.)+)"|\bsecret_id"? *[=:] *"([A-Za-z]+\d[A-Za-z0-9]{12,}|[0-9a-f]{8}-[0-9a-f-]{27})""#
        ),
        ascii_pattern!(r#"://[^\s/:@"'<>]*:([^\s/"'<>]+)@[\w\[$]"#),
        ascii_pattern!(
            r#"hooks\.slack\.com/services/([\w/]{20,})|[?&](?:sig|X-(?:Amz|Goog)-Signature)=([\w%+/=-]{16,})"#
        ),
        ascii_pattern!(
            r#"(?i:\b(?:authorization|cookie))\\?"?(?:: *\[?|=| += +)\\?"?(?:(?:Bearer|bearer|Basic|[Tt]oken|SSWS|ApiKey|SharedKey) +([^\s"'\\\]`]{4,})|(AWS4-[^\n"\\]+)|([\w.-]+=[^\s"'\\]{8,}(?:; [^\s"'\\]+)*)|([\w+/=.-]*\d[\w+/=.-]{15,}))|\bBearer +([\w+/=.~-]{24,})"#
        ),
        ascii_pattern!(r"<(?:SecretAccessKey|SessionToken|\w*Password|SecretString)>([^<]+)</"),
        ascii_pattern!(
            r#"(?i)variable +"[\w-]*(?:password|passwd|secret|token|(?:api|access|secret|private)_?key)" *\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*?\bdefault *= *"((?:[^"\\\n]|\\.)+)"|\bname"? *[=:] *"[\w./-]*(?:password|secret|token|(?:api|access|secret)_?key)",?\s+(?:type *= *"\w+"\s+)?"?value"? *[=:] *"((?:[^"\\\n]|\\.)+)""#
        ),
        ascii_pattern!(
            r#"\s--(?:password|token|client-secret|api-key) +["']?([^\s"'`-][^\s"'`]{5,})|\b(?:[Mm]y|[Oo]ur|[Tt]he) (?:password|token|secret|API key) (?:is|was) ["`]?([A-Za-z]+\d[^\s"`]{3,}[^\s"`.,])"#
        ),
    ]
}

/// Values given to a name such as `password`, in HCL, JSON, YAML, headers, queries and the environment.
fn named_values(text: &str) -> Vec<Range<usize>> {
    let names = ascii_pattern!(
        r#"(?i)(?:password|passwd|passphrase|_pwd|_pass|secret|token|(?:api|app|application|access|secret|private|client|account|shared|license|master|auth|encryption|subscription)[_-]?key|secret_(?:string|data|value)|_psk)(?:_wo)?\\?["']?[ \t]*(?:=>|[=:])[ \t]*"#
    );
    let mut spans = Vec::new();
    let mut done = 0;
    for name in names.find_iter(text) {
        if name.start() < done {
            continue;
        }
        let before = &text[text.ceil_char_boundary(name.start().saturating_sub(60))..name.start()];
        let stem = before
            .rsplit(|c: char| !(c.is_ascii_alphanumeric() || "_-".contains(c)))
            .next()
            .unwrap_or_default();
        let key = format!("{stem}{}", name.as_str()).to_ascii_lowercase();
        // `arn:aws:secretsmanager:…:secret:NAME` names a secret and is none.
        let in_arn = before.ends_with(':') && name.as_str().ends_with(':');
        // In `a_b.db_password: Creating...` and `x ? var.password : y` the colon assigns nothing.
        let reference = before[..before.len() - stem.len()].ends_with('.')
            && key.trim_end().ends_with(':')
            && !key.contains(['"', '\'']);
        if in_arn || reference || ascii_pattern!(r"(?:next|page|client|creation|idempotency|continuation|request|change|lock|sync)[_-]?token").is_match(&key) {
            continue;
        }
        let mut at = name.end();
        while let Some((value, quoted)) = value_at(text, at) {
            done = value.end;
            if is_secret(&key, &text[value.clone()], quoted, &text[value.end..]) {
                spans.push(value.clone());
            }
            // A plan shows the old value and the new.
            match ascii_pattern!(r#"^" [-=]> "#).find(&text[value.end..]) {
                Some(arrow) => at = value.end + arrow.end(),
                None => break,
            }
        }
    }
    spans
}

/// The value that starts here, less its quotes, and whether it had any.
fn value_at(text: &str, at: usize) -> Option<(Range<usize>, bool)> {
    let value = ascii_pattern!(
        r#"^(?:(?:sensitive\(|cty\.StringVal\(|\[)?"((?:[^"\\\n]|\\.)*)|\\"([^"\\\n]*)|'([^'\n]*)|“([^”\n]*)|<<-?\w+\n\s*([^\s{]+)\n|([^\s"'`&;,\\]+))"#
    )
    .captures(&text[at..])?;
    let (group, found) = value
        .iter()
        .enumerate()
        .skip(1)
        .find_map(|(group, found)| Some((group, found?)))?;
    Some((at + found.start()..at + found.end(), group < 6))
}

fn is_secret(key: &str, value: &str, quoted: bool, after: &str) -> bool {
    if is_stand_in(value)
        || ascii_pattern!(
            r"^(?:arn:|projects/|/subscriptions/|https?://|[~.]{0,2}/[\w.-]+/[\w./-]*\.\w+$)"
        )
        .is_match(value)
    {
        return false;
    }
    // These two also label things that are merely named after a secret.
    let vague =
        ascii_pattern!(r"^(?:secret|token)\b|(?:pull|tls|existing|name)_?secret").is_match(key);
    let plain_name = ascii_pattern!(r"^[a-z]+(?:[-_./][a-z]+|[-_./]v?\d{1,3})*$").is_match(value);
    if quoted {
        // In `"token: " + x` or `"password=", x`, the quote ends a string and starts none.
        let closed =
            after.starts_with(['"', '\'', '”', '\\', '\n']) && !value.starts_with([' ', ',', ')']);
        return !(vague && plain_name) && (closed || !value.contains(' ') && value.len() >= 12);
    }
    let expression = ascii_pattern!(r"^(?:[(\[{=!<|>*]|(?:var|local|data|module|each|self|ephemeral|dependency|[a-z0-9]+_\w+)\.|[\w.:]+[(\[]|(?:string|number|bool|any)\b|\d{1,5}\b)").is_match(value);
    let random = value.len() >= 6
        && value.contains(|c: char| c.is_ascii_digit())
        && value.contains(|c: char| c.is_ascii_alphabetic());
    let in_sentence = key.trim_end().ends_with(':')
        && (value.ends_with(':') || after.starts_with(' ') && value.len() < 20);
    let packed = key.ends_with('=') && !key.ends_with(" =");
    let alone = key.contains("pass")
        && key.trim_end().ends_with(':')
        && (after.is_empty() || after.starts_with('\n'));
    !expression && !in_sentence && (random || alone || packed && !(vague && plain_name))
}

/// A reference, a blank, or something that already stands for a secret.
fn is_stand_in(value: &str) -> bool {
    value.contains("${")
        || ascii_pattern!(r"(?i)^(?:<[^>]*>?|\(?sensitive.*|\[?redacted\]?|[*x.#_ …-]*|\$[A-Z_]+|\$\(.*|\{\{.*|%[sqv]|true|false|null|none|required|optional|enabled|disabled)$").is_match(value)
}
