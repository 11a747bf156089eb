//! What an error's text can tell, where neither the provenance nor the gateway's record does.
//!
//! Attribution matches text here and nowhere else.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::Diagnostic;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ErrorPattern {
    Network,
    Credentials,
    MissingProgram,
    ReadOnly,
    MissingFile,
    /// A key, a build product or a path outside the repository.
    UncommittedFile,
    NotFound,
    /// The provider did not get back what it had written.
    ReadBack,
    /// An API answered, and refused.
    Refused,
    /// A setting has no value.
    Unset,
    /// Which arguments are set is at fault, whatever their values.
    Combination,
}

/// Each with a pattern, and an error that real programs give.
const PATTERNS: [(ErrorPattern, &str, &str); 11] = [
    (
        ErrorPattern::Network,
        r"dial (?:tcp|udp)|no such host|network is unreachable|connection refused|proxyconnect|x509: |server misbehaving|(?:could not|unable to) resolve|name resolution|name or service not known|failed to connect|lookup \S+ on \S+:53",
        "curl: (6) Could not resolve host: example.com",
    ),
    (
        ErrorPattern::Credentials,
        r"no valid credential|could not find default credentials|unable to locate credentials",
        "No valid credential sources found",
    ),
    (
        ErrorPattern::MissingProgram,
        r"executable file not found|exit status 12[67]|command not found|sh: \d+: \S+: not found|external program lookup failed|fork/exec \S+ no such file",
        "Error running command 'jq .': exit status 127",
    ),
    (
        ErrorPattern::ReadOnly,
        r"read-only file system|\s/\S*: permission denied|operation not permitted",
        "mkdir /srv: read-only file system",
    ),
    (
        ErrorPattern::MissingFile,
        r"no file exists at|no such file\b|could not archive missing",
        "open a.txt: no such file or directory",
    ),
    (
        ErrorPattern::UncommittedFile,
        r#"(?:^|[\s"'])(?:~|/(?:home|Users|root|etc|var|opt|tmp|run|scratch/home))/|\.(?:zip|jar|war|gz|tgz|pem|key|pub|crt|p12)\b|\b(?:build|builds|dist|target|out|bin|node_modules|\.ssh|\.kube)\b[/\s"]"#,
        "\"./dist/a.js\"",
    ),
    (
        ErrorPattern::NotFound,
        r"NoSuch[A-Z]|not ?found|does(?: not|n't) exist|cannot be found|couldn't find|no matching|returned no results|no handler for route|no matches for kind|(?:StatusCode:|Error) 404",
        "NoSuchEntity: Role a",
    ),
    (
        ErrorPattern::ReadBack,
        r"inconsistent result after apply|empty result|timeout while waiting|unexpected state|StatusCode: 5\d\d|deserialization failed|^(?:error )?(?:reading|waiting for) .*(?:not ?found|couldn't find|NoSuch)",
        "Provider produced inconsistent result after apply",
    ),
    (
        ErrorPattern::Refused,
        r"status ?code|googleapi|api error|response code|operation error|\bCode: \d",
        "googleapi: Error 400: Invalid value",
    ),
    (
        ErrorPattern::Unset,
        r"^[^\n]*(?:missing|required|insufficient|must be (?:set|specified|provided)|invalid provider configuration|undeclared)",
        "Insufficient features blocks",
    ),
    (
        ErrorPattern::Combination,
        r"conflicts with|conflicting configuration|invalid (?:attribute )?combination|(?:only |exactly )?one of `|all of `|cannot be specified when|^cycle: ",
        "\"name\": conflicts with name_prefix",
    ),
];

pub(super) fn text_of(error: &Diagnostic) -> String {
    let flat = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    format!("{}\n{}", flat(&error.summary), flat(&error.detail))
}

impl ErrorPattern {
    pub(super) fn is_in(self, text: &str) -> bool {
        static COMPILED: LazyLock<Vec<(ErrorPattern, Regex)>> = LazyLock::new(|| {
            let compile = |source| {
                Regex::new(&format!("(?i){source}")).expect("a pattern in the source is valid")
            };
            PATTERNS
                .iter()
                .map(|(kind, source, _)| (*kind, compile(source)))
                .collect()
        });
        COMPILED
            .iter()
            .any(|(kind, pattern)| *kind == self && pattern.is_match(text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_example_shows_its_own_sign_and_no_other() {
        for (kind, _, example) in PATTERNS {
            let shown: Vec<_> = PATTERNS
                .iter()
                .map(|(it, ..)| *it)
                .filter(|it| it.is_in(example))
                .collect();
            assert_eq!(shown, [kind], "{example}");
        }
    }
}
