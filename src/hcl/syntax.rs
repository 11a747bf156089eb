//! The one door to the HCL parser.

use crate::hcl::scanner::Piece;
use hcl_edit::structure::Body;
use std::borrow::Cow;
use std::ops::Range;

use super::scanner::scan;

/// The parser refuses more than 64 levels, but an unoptimised build needs more than a thread's
/// usual 2 MiB to get that far.
const PARSER_STACK: usize = 64 << 20;

/// `None` if the text is not HCL, or nests too deeply to parse safely. All parsing goes through here.
pub(crate) fn parse(text: &str) -> Option<Body> {
    let flat = without_large_objects(text);
    std::thread::scope(|scope| {
        std::thread::Builder::new()
            .stack_size(PARSER_STACK)
            .spawn_scoped(scope, || flat.parse().or_else(|_| text.parse()).ok())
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

/// The parser compares each key of an object with all before it.
const MOST_ENTRIES: usize = 500;

/// Turns each object with more entries into a tuple of its keys and values, offset for offset.
fn without_large_objects(text: &str) -> Cow<'_, str> {
    #[derive(Default)]
    struct Bracketed {
        is_object: bool,
        start: usize,
        in_value: bool,
        entries: usize,
        separators: Vec<Range<usize>>,
    }
    if text.matches('=').nth(MOST_ENTRIES).is_none() {
        return text.into();
    }
    let (mut bytes, mut open, mut last) = (text.as_bytes().to_vec(), Vec::<Bracketed>::new(), b' ');
    scan(text, |at, piece, nesting| {
        let (byte, next) = (text.as_bytes()[at.start], text.as_bytes().get(at.end));
        if nesting.depth() > open.len() {
            open.push(Bracketed {
                is_object: byte == b'{' && b"=(,[:?".contains(&last),
                start: at.start,
                ..Bracketed::default()
            });
        } else if nesting.depth() < open.len() {
            for object in open
                .drain(nesting.depth()..)
                .filter(|it| it.is_object && it.entries > MOST_ENTRIES)
            {
                (bytes[object.start], bytes[at.start]) = (b'[', b']');
                for separator in object.separators {
                    bytes[separator.clone()].fill(b' ');
                    bytes[separator.start] = b',';
                }
            }
        } else if let Some(object) = open.last_mut().filter(|it| it.is_object) {
            match (piece, byte) {
                (Piece::Code, b'=' | b':')
                    if !object.in_value && !matches!(next, Some(b'=' | b'>')) =>
                {
                    (object.in_value, object.entries) = (true, object.entries + 1);
                    object.separators.push(at.clone());
                }
                (Piece::Code, b',') => object.in_value = false,
                (Piece::Code | Piece::Comment, _)
                    if object.in_value
                        && text.as_bytes()[at.end - 1] == b'\n'
                        && nesting.is_in_code() =>
                {
                    object.in_value = false;
                    object.separators.push(at.clone());
                }
                _ => {}
            }
        }
        if piece != Piece::Comment && !byte.is_ascii_whitespace() {
            last = byte;
        }
    });
    String::from_utf8(bytes).map_or(text.into(), Cow::Owned)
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

    #[test]
    fn a_large_object_becomes_a_tuple_with_its_references_in_place() {
        let entries: String = (0..600)
            .map(|it| format!("  \"k{it}\" = {{ a = {it} }} # é\r\n"))
            .collect();
        let text =
            format!("a = {{\n{entries}  b = var.x == 1 ? 2 : 3,\n\n  c = \"${{var.y}}\"\n}}\n");
        let body = parse(&text).unwrap();
        assert_eq!(
            body.get_attribute("a")
                .unwrap()
                .value
                .as_array()
                .unwrap()
                .len(),
            1204
        );
        let file = crate::hcl::Outline::new("a.tf", text.as_bytes());
        let targets: Vec<_> = file
            .references()
            .iter()
            .map(|it| file.slice(&it.span))
            .collect();
        assert_eq!(targets, ["var.x", "var.y"]);
    }

    #[test]
    fn an_object_may_repeat_a_key() {
        assert!(parse("a = {\n  b = 1\n  b = 2\n}\n").is_some());
    }
}
