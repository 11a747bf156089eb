//! The one door to the HCL parser.

use hcl_edit::structure::Body;

use super::scanner::scan;

/// The parser refuses more than 64 levels, but an unoptimised build needs more than a thread's
/// usual 2 MiB to get that far.
const PARSER_STACK: usize = 64 << 20;

/// `None` if the text is not HCL, or nests too deeply to parse safely. All parsing goes through here.
pub(crate) fn parse(text: &str) -> Option<Body> {
    std::thread::scope(|scope| {
        std::thread::Builder::new()
            .stack_size(PARSER_STACK)
            .spawn_scoped(scope, || text.parse().ok())
            .ok()?
            .join()
            .ok()?
    })
}

pub(crate) fn nests_deeper_than(text: &str, limit: usize) -> bool {
    let mut deepest = 0;
    scan(text, |_, _, nesting| deepest = nesting.depth().max(deepest));
    deepest > limit
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_kind_of_nesting_overflows_the_stack() {
        for (open, close) in [
            ("[", "]"),
            ("(", ")"),
            ("{a=", "}"),
            ("f(", ")"),
            ("\"${", "}\""),
            ("!", ""),
            ("-", ""),
            ("a?b:", ""),
            ("1+", ""),
            ("a[", "]"),
            ("[for a in ", ":a]"),
            ("\"%{if a}${", "}%{endif}\""),
        ] {
            let nested = |depth| format!("a = {}x{}\n", open.repeat(depth), close.repeat(depth));
            assert!(parse(&nested(20)).is_some(), "{open}");
            assert!(parse(&nested(100_000)).is_none(), "{open}");
        }
        assert!(parse(&"a {\n".repeat(100_000)).is_none());
    }

    #[test]
    fn brackets_in_a_string_are_not_nesting() {
        let brackets = "[".repeat(200);
        assert!(!nests_deeper_than(&format!("a = \"{brackets}\""), 128));
        assert!(nests_deeper_than(&format!("a = {brackets}"), 128));
    }
}
