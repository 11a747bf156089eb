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
