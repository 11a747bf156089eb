//! Lays a term beside the value that it came to, to tell which parts of that the text gives.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Term;
use super::store::{Operation, Source, Terms};

/// Functions whose result no text gives.
const IMPURE: [&str; 6] = [
    "abspath",
    "bcrypt",
    "pathexpand",
    "plantimestamp",
    "timestamp",
    "uuid",
];
const DEEPEST: usize = 8;

/// A part of a value that rests on what the text does not give.
pub(crate) struct UnknownPart {
    /// Where it is in the value, as a JSON pointer.
    pub(crate) pointer: String,
    pub(crate) term: Term,
    /// The attributes that a provider computes, if it rests on nothing else.
    pub(crate) computed: Vec<String>,
}

impl Terms {
    /// The smallest that there are.
    pub(crate) fn unknown_parts(&mut self, term: Term, value: &Value) -> Vec<UnknownPart> {
        let mut found = Vec::new();
        let mut waiting = vec![(String::new(), term, value)];
        while let Some((pointer, term, value)) = waiting.pop() {
            if self.is_given(term) {
                continue;
            }
            let keys = self.keys(term);
            let is_object = matches!(self.operation(term), Operation::Resource(_));
            let splits =
                (is_object || self.is_given(keys)) && pointer.matches('/').count() < DEEPEST;
            match value {
                Value::Object(fields) if splits => {
                    for (key, field) in fields {
                        let escaped = key.replace('~', "~0").replace('/', "~1");
                        let inner = self.attribute(term, key);
                        waiting.push((format!("{pointer}/{escaped}"), inner, field));
                    }
                }
                Value::Array(items) if splits => {
                    for (index, item) in items.iter().enumerate() {
                        let position = self.scalar(index);
                        let inner = self.index(term, position);
                        waiting.push((format!("{pointer}/{index}"), inner, item));
                    }
                }
                _ => found.push(UnknownPart {
                    pointer,
                    term,
                    computed: self.only_computed(term).unwrap_or_default(),
                }),
            }
        }
        found
    }

    /// Whether the text alone decides it.
    pub(crate) fn is_given(&self, term: Term) -> bool {
        self.uses(term).0.is_empty() && !self.holds_more_than_its_uses(term)
    }

    fn only_computed(&self, term: Term) -> Option<Vec<String>> {
        (!self.holds_more_than_its_uses(term)).then_some(())?;
        let unknowns = self.uses(term).0.into_keys();
        let computed =
            |it| (self.source(it)? == Source::Computed).then(|| self.name(it).to_owned());
        unknowns.map(computed).collect()
    }

    /// A whole resource has computed attributes, though none is named.
    fn holds_more_than_its_uses(&self, term: Term) -> bool {
        let (mut waiting, mut seen) = (vec![term], BTreeSet::new());
        while let Some(term) = waiting.pop() {
            match self.operation(term) {
                Operation::Resource(_) => return true,
                Operation::Call(name) if IMPURE.contains(&name.as_str()) => return true,
                Operation::Unknown(_) => {}
                _ if seen.insert(term) => waiting.extend(self.parts(term).iter()),
                _ => {}
            }
        }
        false
    }

    /// Its text, with `hole` for each piece that is not written out. `None` if it is not set.
    pub(crate) fn spelled(&self, term: Term, hole: &str) -> Option<String> {
        let piece = |term: Term| match (self.operation(term), &self.parts(term)[..]) {
            (Operation::Call(name), [form, values @ ..]) if name == "format" => {
                let mut texts = self.literal(*form)?.split("%s");
                let mut whole = texts.next()?.to_owned();
                for (value, text) in values.iter().zip(texts) {
                    whole += &(self.spelled(*value, hole)? + text);
                }
                (!whole.contains('%')).then_some(whole)
            }
            _ => self.literal(term).map(str::to_owned),
        };
        let pieces = self.pieces(term).into_iter();
        let texts = pieces.map(|it| piece(it).unwrap_or_else(|| hole.to_owned()));
        (!self.is_unset(term)).then(|| texts.collect())
    }
}
