//! Made-up values that take the place of secrets, each with the length and shape of its own.

use itertools::Itertools;

use super::known::is_distinctive;
use super::pattern::pattern;
use super::redact::find_secrets;

#[derive(Debug, Default)]
pub(crate) struct StandIns(Vec<Swap>);

#[derive(Debug)]
struct Swap {
    secret: String,
    stand_in: String,
    /// It is a secret wherever it is a whole value, and not only beside a secret's name.
    is_declared: bool,
}

impl StandIns {
    /// For what looks like a secret in the text, and for the values that are `declared` to be.
    pub(crate) fn new<'a>(text: &'a str, declared: impl IntoIterator<Item = &'a str>) -> Self {
        let declared = declared.into_iter().map(|it| (it, true));
        let found = find_secrets(text).into_iter().map(|it| (&text[it], false));
        // Seeded by its place, a stand-in tells nothing of its secret but the shape.
        let swaps = (declared.chain(found).unique_by(|it| it.0))
            .filter_map(|(secret, is_declared)| {
                Some(Swap {
                    stand_in: like(secret, text.find(secret)? as u64),
                    secret: secret.to_owned(),
                    is_declared,
                })
            })
            .filter(|it| it.secret != it.stand_in);
        let longest_first = swaps.sorted_by_key(|it| std::cmp::Reverse(it.secret.len()));
        Self(longest_first.collect())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What no output may hold. A stand-in would be taken for the real thing.
    pub(crate) fn unfit_to_show(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|it| {
            let secret = is_distinctive(&it.secret).then_some(&*it.secret);
            secret.into_iter().chain([&*it.stand_in])
        })
    }

    /// A plain word is swapped only where it is the secret, since it may also be a name.
    pub(crate) fn swap(&self, text: &str) -> String {
        let mut swapped = text.to_owned();
        let values = pattern!(r#"[=:(\[,]\s*"((?:[^"\\\n]|\\.)*)""#).captures_iter(text);
        let values = values.filter_map(|it| Some((it.get(1)?.range(), false)));
        let named = find_secrets(text).into_iter().map(|it| (it, true));
        for (span, is_named) in values.chain(named) {
            let swap = self.0.iter().find(|it| it.secret == text[span.clone()]);
            if let Some(swap) = swap.filter(|it| is_named || it.is_declared) {
                swapped.replace_range(span, &swap.stand_in);
            }
        }
        let distinctive = self.0.iter().filter(|it| is_distinctive(&it.secret));
        distinctive.fold(swapped, |text, it| text.replace(&it.secret, &it.stand_in))
    }
}

/// Letters and digits change, each within its kind. Escapes, references and a key's frame stay.
fn like(secret: &str, seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let is_hex = secret.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    let letters = if is_hex { 6 } else { 26 };
    let pieces = pattern!(
        r"\\u[0-9a-fA-F]{4}|\\.|%[0-9A-F]{2}|[$%]\{[^}]*\}|-----[A-Z0-9 ]+-----|([A-Za-z0-9])"
    );
    let swapped = pieces.replace_all(secret, |piece: &regex::Captures| {
        let Some(&[byte]) = piece.get(1).map(|it| it.as_str().as_bytes()) else {
            return piece[0].to_owned();
        };
        let (first, count) = match byte {
            b'a'..=b'z' => (b'a', letters),
            b'A'..=b'Z' => (b'A', letters),
            _ => (b'0', 10),
        };
        char::from(first + random.u8(..count)).to_string()
    });
    swapped.into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stand_in_has_its_secrets_shape() {
        let stand_in = like(r"Vq81-é\n${var.a}zz", 1);
        let shape = pattern!(r"^[A-Z][a-z]\d\d-é\\n\$\{var\.a\}[a-z]{2}$");
        assert!(shape.is_match(&stand_in), "{stand_in}");
        assert!(!stand_in.contains("Vq81"));
        assert!(hex::decode(like("00ff12abcdef0099", 1)).is_ok());
    }

    #[test]
    fn a_distinctive_secret_goes_everywhere_and_a_plain_word_only_where_it_is_one() {
        let text = "resource \"a_b\" \"postgres\" {\n  engine = \"postgres\"\n  password = \"postgres\"\n  token = \"Vq81mTz4Lw\"\n}\nError: bad Vq81mTz4Lw";
        let swapped = StandIns::new(text, []).swap(text);
        assert_eq!(swapped.len(), text.len());
        assert_eq!(swapped.matches("postgres").count(), 2);
        assert!(swapped.contains("engine = \"postgres\""));
        let quoted = &swapped[swapped.len() - 10..];
        assert_ne!(quoted, "Vq81mTz4Lw");
        assert!(swapped.contains(&format!("token = \"{quoted}\"")));
    }
}
