//! The one door to the HCL parser.

use crate::hcl::scanner::Piece;
use hcl_edit::structure::Body;
use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use super::scanner::scan;

/// The parser refuses more than 64 levels, but an unoptimised build needs more than a thread's
/// usual 2 MiB to get that far.
const PARSER_STACK: usize = 64 << 20;

/// `None` if the text is not HCL, or nests too deeply to parse safely. All parsing goes through here.
pub(crate) fn parse(text: &str) -> Option<Body> {
    // Flattening costs a scan, which most files need only if they do not parse.
    let is_small = text.matches('=').nth(MOST_ENTRIES).is_none();
    let as_written = || text.parse().ok();
    let flattened = || without_awkward_objects(text).parse().ok();
    std::thread::scope(|scope| {
        std::thread::Builder::new()
            .stack_size(PARSER_STACK)
            .spawn_scoped(scope, || {
                if is_small {
                    as_written().or_else(flattened)
                } else {
                    flattened().or_else(as_written)
                }
            })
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

/// Turns an object with more entries, or with a repeated key, which the engines allow and the parser
/// does not, into a tuple of its keys and values, offset for offset.
fn without_awkward_objects(text: &str) -> Cow<'_, str> {
    #[derive(Default)]
    struct Bracketed {
        is_object: bool,
        start: usize,
        in_value: bool,
        key: Vec<u8>,
        keys: HashSet<Vec<u8>>,
        repeats_a_key: bool,
        separators: Vec<Range<usize>>,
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
                .filter(|it| it.is_object && (it.repeats_a_key || it.keys.len() > MOST_ENTRIES))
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
                    object.in_value = true;
                    object.repeats_a_key |= !object.keys.insert(std::mem::take(&mut object.key));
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
                (Piece::Code | Piece::Text, _)
                    if !object.in_value && !byte.is_ascii_whitespace() =>
                {
                    object.key.push(byte)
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
