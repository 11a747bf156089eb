//! The hidden first line by which tfsleuth knows what it wrote, and what it remembers there.

use serde::Serialize;
use serde::de::DeserializeOwned;

const PREFIX: &str = "<!-- tfsleuth:";
const VERSION: u32 = 1;

/// GitHub takes 65,536 characters. Counting bytes is on the safe side.
pub(super) const BODY_BYTES: usize = 65_000;

/// One kind of comment or issue, told from others of its kind by a key.
#[derive(Clone, Debug)]
pub(super) struct Marker {
    opening: String,
}

impl Marker {
    pub(super) fn new(kind: &str, key: &str) -> Self {
        Self {
            opening: format!("{PREFIX}v{VERSION} {kind} {} ", hidden(&key)),
        }
    }

    /// The marker, then the text that `render` makes within the bytes that are left.
    pub(super) fn body(
        &self,
        state: &impl Serialize,
        render: impl FnOnce(usize) -> String,
    ) -> String {
        let line = format!("{}{} -->\n", self.opening, hidden(state));
        let text = render(BODY_BYTES.saturating_sub(line.len()));
        // GitHub trims what it stores, and an equal body must compare equal.
        (line + &text).trim_end().to_owned()
    }

    /// Only the very start counts, where no quoted text can be.
    pub(super) fn marks(&self, body: &str) -> bool {
        body.starts_with(&self.opening)
    }

    /// `None` also if someone edited the line into something unreadable.
    pub(super) fn state<T: DeserializeOwned>(&self, body: &str) -> Option<T> {
        let (state, _) = body.strip_prefix(&self.opening)?.split_once("-->")?;
        serde_json::from_str(state).ok()
    }
}

/// Whether some version of tfsleuth wrote this, going by the text alone.
pub(super) fn is_marked(body: &str) -> bool {
    body.starts_with(PREFIX)
}

/// What follows the marker.
pub(super) fn visible(body: &str) -> &str {
    body.split_once('\n').map_or("", |(_, text)| text)
}

/// JSON that cannot end an HTML comment. These characters occur only within its strings.
fn hidden(value: &impl Serialize) -> String {
    serde_json::to_string(value)
        .unwrap_or_default()
        .replace('<', "\\u003c")
        .replace('>', "\\u003e")
        .replace("--", "-\\u002d")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_state_stays_hidden_and_comes_back(text in r#"(-->|--!>|<!--|-|\\|"|\n|\r| |é|a){0,12}"#) {
            let marker = Marker::new("triage", &text);
            let body = marker.body(&text, |_| "shown".into());
            prop_assert_eq!(body.matches("--").count(), 2);
            prop_assert_eq!(visible(&body), "shown");
            prop_assert_eq!(marker.state::<String>(&body), Some(text));
        }
    }

    #[test]
    fn the_format_is_the_published_one() {
        let body = Marker::new("check", "envs/prod").body(&(), |_| "text\n".into());
        assert_eq!(body, "<!-- tfsleuth:v1 check \"envs/prod\" null -->\ntext");
    }

    #[test]
    fn another_key_or_a_quoted_marker_does_not_match() {
        let marker = Marker::new("check", "a");
        let body = marker.body(&(), |_| String::new());
        assert!(marker.marks(&body));
        assert!(!marker.marks(&format!("> {body}")));
        assert!(!Marker::new("check", "").marks(&body));
    }

    #[test]
    fn the_marker_counts_against_the_budget() {
        let body = Marker::new("triage", "").body(&"x".repeat(900), |left| "y".repeat(left));
        assert_eq!(body.len(), BODY_BYTES);
    }
}
