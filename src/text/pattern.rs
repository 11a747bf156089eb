//! Regular expressions that are part of the source.

/// A `&'static Regex`, compiled on first use.
macro_rules! pattern {
    ($source:expr $(,)?) => {{
        static COMPILED: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new($source).expect("a pattern in the source is valid")
        });
        &*COMPILED
    }};
}

pub(crate) use pattern;

/// As [`pattern!`], but `\w`, `\d` and `\b` know only ASCII.
macro_rules! ascii_pattern {
    ($source:expr $(,)?) => {{
        static COMPILED: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            $crate::text::pattern::compile_ascii($source).expect("a pattern in the source is valid")
        });
        &*COMPILED
    }};
}

pub(crate) use ascii_pattern;

/// A Unicode `\b` takes the search off its fast path, and finds no boundary in `プロバイダーv3.0.4では`.
pub(crate) fn compile_ascii(source: &str) -> Result<regex::Regex, regex::Error> {
    let mut ascii = String::with_capacity(source.len());
    let mut characters = source.chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            ascii.push(character);
            continue;
        }
        match characters.next() {
            Some('b') => ascii.push_str(r"(?-u:\b)"),
            Some('w') => ascii.push_str("[0-9A-Za-z_]"),
            Some('d') => ascii.push_str("[0-9]"),
            other => ascii.extend(std::iter::once('\\').chain(other)),
        }
    }
    regex::Regex::new(&ascii)
}
