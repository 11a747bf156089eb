//! Takes terms apart as far as their text allows, so that a value rests only on what it reads.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::Term;
use super::store::{Operation, Source, Terms};

/// The entry of a resource's changed attributes that stands for all of them.
pub(super) const EVERY_ATTRIBUTE: &str = "*";

impl Terms {
    /// A later entry wins.
    pub(super) fn object(&mut self, operation: Operation, entries: Vec<[Term; 2]>) -> Term {
        let entries: BTreeMap<_, _> = entries.into_iter().map(|[key, it]| (key, it)).collect();
        let parts = entries.into_iter().flat_map(|(key, it)| [key, it]);
        self.make(operation, &parts.collect_vec())
    }

    pub(super) fn template(&mut self, pieces: &[Term]) -> Term {
        let mut parts: Vec<Term> = Vec::new();
        for piece in pieces.iter().flat_map(|it| self.pieces(*it)).collect_vec() {
            let last = parts.last().and_then(|it| self.literal(*it));
            match last.zip(self.literal(piece)) {
                // A text that doubles at each step must not fill the memory.
                Some((start, end)) if start.len() + end.len() < 1 << 16 => {
                    let whole = format!("{start}{end}");
                    parts.pop();
                    parts.push(self.text(&whole));
                }
                _ if self.literal(piece) == Some("") => {}
                _ => parts.push(piece),
            }
        }
        match parts[..] {
            [] => self.text(""),
            [only] => only,
            _ => self.make(Operation::Template, &parts),
        }
    }

    /// Of a template, its texts and its interpolations. Anything else is its own one piece.
    pub(super) fn pieces(&self, term: Term) -> Vec<Term> {
        match (self.operation(term), self.parts(term)) {
            (Operation::Template, parts) if parts.len() <= 256 => parts.to_vec(),
            _ => vec![term],
        }
    }

    pub(super) fn conditional(&mut self, [condition, yes, no]: [Term; 3]) -> Term {
        match self.literal(condition) {
            Some("true") => yes,
            Some("false") => no,
            _ => self.make(Operation::Conditional, &[condition, yes, no]),
        }
    }

    pub(super) fn call(&mut self, name: &str, arguments: &[Term]) -> Term {
        if let Some(flag) = self.decided(name, arguments) {
            return self.scalar(flag);
        }
        let are_all = |operation| arguments.iter().all(|it| *self.operation(*it) == operation);
        let flattened = || arguments.iter().flat_map(|it| self.parts(*it).to_vec());
        let is_small = || flattened().nth(1_000).is_none();
        match (name, arguments) {
            ("tolist" | "tomap" | "nonsensitive", &[only]) => only,
            ("toset", &[set]) if are_all(Operation::Call(name.to_owned())) => set,
            ("merge", _) if are_all(Operation::Object) => {
                let entries = arguments.iter().flat_map(|it| self.entries(*it));
                self.object(Operation::Object, entries.collect())
            }
            ("concat", _) if are_all(Operation::List) && is_small() => {
                self.make(Operation::List, &flattened().collect_vec())
            }
            ("length", &[list]) if are_all(Operation::List) => self.scalar(self.parts(list).len()),
            ("length", &[collection]) => {
                let keys = self.keys(collection);
                self.make(Operation::Call(name.to_owned()), &[keys])
            }
            ("keys", &[collection]) => self.keys(collection),
            ("lookup", &[collection, key, ref default @ ..]) => {
                let found = self.index(collection, key);
                self.first_of(&[&[found], default].concat())
            }
            ("try", _) => self.first_of(arguments),
            _ => self.make(Operation::Call(name.to_owned()), arguments),
        }
    }

    /// The result of an operator, where no unknown can alter it.
    fn decided(&self, name: &str, operands: &[Term]) -> Option<bool> {
        let flags = operands.iter().map(|it| self.literal(*it)?.parse().ok());
        let flags: Vec<Option<bool>> = flags.collect();
        let number = |term: Term| self.literal(term)?.parse::<f64>().ok();
        match (name, operands) {
            ("!", _) => Some(!(*flags.first()?)?),
            ("&&" | "||", _) if flags.contains(&Some(name == "||")) => Some(name == "||"),
            ("&&" | "||", _) => flags.iter().all(Option::is_some).then_some(name == "&&"),
            (">", &[one, other]) => Some(number(one)? > number(other)?),
            ("==" | "!=", &[one, other]) => {
                let is_equal = match [one, other].map(|it| self.operation(it)) {
                    [Operation::Null, Operation::Null] => true,
                    [Operation::Text(one), Operation::Text(other)] => one == other,
                    [Operation::Scalar(_), Operation::Scalar(_)] if one == other => true,
                    [Operation::Null, it] | [it, Operation::Null] => match it {
                        Operation::Text(_) | Operation::Scalar(_) | Operation::Template => false,
                        Operation::List | Operation::Object => false,
                        _ => return None,
                    },
                    _ => return None,
                };
                Some(is_equal == (name == "=="))
            }
            _ => None,
        }
    }

    fn first_of(&mut self, arms: &[Term]) -> Term {
        match arms {
            [only] => *only,
            [first, ..] if self.literal(*first).is_some() => *first,
            _ => self.make(Operation::Try, arms),
        }
    }

    pub(crate) fn attribute(&mut self, term: Term, name: &str) -> Term {
        let key = self.text(name);
        self.index(term, key)
    }

    pub(super) fn index(&mut self, collection: Term, key: Term) -> Term {
        if self.literal(key).is_some() {
            return self.part(collection, Some(key));
        }
        self.pick(collection, key)
    }

    fn pick(&mut self, collection: Term, key: Term) -> Term {
        let parts = [key, self.keys(collection), self.element(collection)];
        self.make(Operation::Pick, &parts)
    }

    /// What a loop over it gives by turns.
    pub(super) fn element(&mut self, collection: Term) -> Term {
        self.part(collection, None)
    }

    /// The part under a key that is written out; with no key, any element.
    fn part(&mut self, term: Term, key: Option<Term>) -> Term {
        if let Some(known) = self.projections.get(&(term, key)) {
            return *known;
        }
        let found = self.find_part(term, key);
        self.projections.insert((term, key), found);
        found
    }

    fn find_part(&mut self, term: Term, key: Option<Term>) -> Term {
        if let Some(inside) = self.in_each_branch(term, |terms, it| terms.part(it, key)) {
            return inside;
        }
        let parts = self.parts(term);
        let name = key.and_then(|it| self.literal(it)).map(str::to_owned);
        let name = name.unwrap_or_default();
        match (self.operation(term).clone(), key) {
            (Operation::Absent | Operation::Null, _) => self.absent(),
            (Operation::Object | Operation::Block, Some(key)) => {
                let entries = self.entries(term);
                if entries.iter().any(|[it, _]| self.literal(*it).is_none()) {
                    return self.pick(term, key);
                }
                let found = entries
                    .iter()
                    .find(|[it, _]| self.literal(*it) == Some(&name));
                found.map_or_else(|| self.absent(), |[_, it]| *it)
            }
            (Operation::Object, None) => self.make(Operation::OneOf, &parts),
            // `flatten` leaves it as it is, beside the lists that it opens.
            (Operation::Text(_) | Operation::Template, None) => term,
            (Operation::List, Some(_)) => {
                let found = name.parse().ok().and_then(|it: usize| parts.get(it));
                found.map_or_else(|| self.absent(), |it| *it)
            }
            (Operation::List, None) => self.one_of(&parts),
            (Operation::For, Some(key)) => self.pick(term, key),
            (Operation::For, None) => parts[2],
            (Operation::Resource(address), Some(_)) => self.of_resource(&address, &parts, &name),
            (Operation::Call(function), _) => match (function.as_str(), key) {
                ("flatten", None) if parts.len() == 1 => {
                    let innermost = self.nested_lists(parts[0]).pop();
                    self.element(innermost.unwrap_or(parts[0]))
                }
                ("merge", Some(_)) => {
                    let mut arms = Vec::new();
                    for &whole in parts.iter().rev() {
                        let arm = self.part(whole, key);
                        let found = self.operation(arm);
                        if *found == Operation::Absent {
                            continue;
                        }
                        arms.push(arm);
                        // An object that is written out with the key hides those before it.
                        if *self.operation(whole) == Operation::Object && *found != Operation::Pick
                        {
                            break;
                        }
                    }
                    self.first_of(&arms)
                }
                ("merge" | "concat" | "toset" | "values" | "distinct" | "sort", None) => {
                    let elements = parts.iter().map(|it| self.element(*it)).collect_vec();
                    self.one_of(&elements)
                }
                _ => self.unread_part(term, key),
            },
            _ => self.unread_part(term, key),
        }
    }

    /// A list, then its elements if they are lists too, and so on.
    fn nested_lists(&mut self, list: Term) -> Vec<Term> {
        let inner = |it: &Term| Some(self.element(*it)).filter(|it| self.is_list(*it));
        std::iter::successors(Some(list), inner).take(4).collect()
    }

    fn is_list(&self, term: Term) -> bool {
        let parts = self.parts(term);
        match self.operation(term) {
            Operation::List => true,
            Operation::For => self.is_unset(parts[1]),
            Operation::Call(name) => {
                ["concat", "flatten", "toset", "values"].contains(&name.as_str())
            }
            _ if !self.has_few_branches(term) => false,
            Operation::OneOf => parts.iter().skip(1).step_by(2).any(|it| self.is_list(*it)),
            Operation::Conditional => parts[1..].iter().any(|it| self.is_list(*it)),
            Operation::Try => parts.iter().any(|it| self.is_list(*it)),
            _ => false,
        }
    }

    fn unread_part(&mut self, term: Term, key: Option<Term>) -> Term {
        match key {
            Some(key) => self.make(Operation::Index, &[term, key]),
            None => self.make(Operation::Element, &[term]),
        }
    }

    fn one_of(&mut self, items: &[Term]) -> Term {
        let entries = items.iter().enumerate();
        let parts = entries.flat_map(|(index, it)| [self.scalar(index), *it]);
        let parts = parts.collect_vec();
        self.make(Operation::OneOf, &parts)
    }

    /// For a term that chooses among values: the same choice, among what `step` makes of them.
    fn in_each_branch(
        &mut self,
        term: Term,
        mut step: impl FnMut(&mut Self, Term) -> Term,
    ) -> Option<Term> {
        let operation = self.operation(term).clone();
        let is_branch: fn(usize) -> bool = match operation {
            _ if !self.has_few_branches(term) => return None,
            Operation::Conditional => |index| index > 0,
            Operation::OneOf => |index| index % 2 == 1,
            Operation::Pick => |index| index == 2,
            Operation::Changed => |index| index == 0,
            Operation::Try => |_| true,
            _ => return None,
        };
        let mut parts = self.parts(term).to_vec();
        for (_, part) in parts
            .iter_mut()
            .enumerate()
            .filter(|(it, _)| is_branch(*it))
        {
            *part = step(self, *part);
        }
        Some(self.make(operation, &parts))
    }

    /// An argument is what its block sets it to, and the provider computes the rest.
    fn of_resource(&mut self, address: &str, parts: &[Term], name: &str) -> Term {
        let passes_through = name == "output" && address.contains("terraform_data.");
        let written = self.attribute(parts[0], if passes_through { "input" } else { name });
        let is_block = |it: &Term| matches!(self.operation(*it), Operation::Block | Operation::For);
        let holds_blocks =
            *self.operation(written) == Operation::List && self.parts(written).iter().any(is_block);
        let value = if self.is_unset(written) || holds_blocks {
            let whole = format!("{address}.{name}");
            let identity = self.text(&whole);
            self.unknown(Source::Computed, &whole, &[identity])
        } else {
            written
        };
        let causes = [name, EVERY_ATTRIBUTE].map(|it| self.attribute(parts[1], it));
        match causes.into_iter().find(|it| !self.is_unset(*it)) {
            Some(cause) => self.make(Operation::Changed, &[value, cause]),
            None => value,
        }
    }

    /// A list of its keys, without the values that they lead to.
    pub(super) fn keys(&mut self, term: Term) -> Term {
        if let Some(known) = self.keys.get(&term) {
            return *known;
        }
        let found = self.find_keys(term);
        self.keys.insert(term, found);
        found
    }

    fn find_keys(&mut self, term: Term) -> Term {
        if let Some(inside) = self.in_each_branch(term, Self::keys) {
            return inside;
        }
        let parts = self.parts(term);
        match self.operation(term).clone() {
            Operation::Absent | Operation::Null => self.absent(),
            Operation::Object => {
                let keys = parts.iter().copied().step_by(2).collect_vec();
                self.make(Operation::List, &keys)
            }
            Operation::List => {
                let positions = (0..parts.len()).map(|it| self.scalar(it)).collect_vec();
                self.make(Operation::List, &positions)
            }
            Operation::For if self.is_unset(parts[1]) && self.is_unset(parts[3]) => parts[0],
            Operation::For => {
                let absent = self.absent();
                self.make(Operation::For, &[parts[0], absent, parts[1], parts[3]])
            }
            Operation::Call(name) if name == "flatten" && parts.len() == 1 => {
                let levels = self.nested_lists(parts[0]);
                let keys = levels.into_iter().map(|it| self.keys(it)).collect_vec();
                self.make(Operation::Call(name), &keys)
            }
            Operation::Call(name) if name == "toset" && parts.len() == 1 => parts[0],
            Operation::Call(name) if ["merge", "concat", "values"].contains(&name.as_str()) => {
                let keys = parts.iter().map(|it| self.keys(*it)).collect_vec();
                self.call("concat", &keys)
            }
            _ => self.make(Operation::Call("keys".to_owned()), &[term]),
        }
    }

    /// A value as far as it is written out, with the defaults of its type's optional attributes.
    pub(super) fn with_defaults(&mut self, value: Term, kind: Term) -> Term {
        let (Operation::Call(name), Some(&inner)) =
            (self.operation(kind).clone(), self.parts(kind).first())
        else {
            return value;
        };
        let (operation, mut parts) = (self.operation(value).clone(), self.parts(value).to_vec());
        match (name.as_str(), &operation) {
            ("optional", Operation::Absent | Operation::Null) => match self.parts(kind).get(1) {
                Some(default) => self.with_defaults(*default, inner),
                None => self.make(Operation::Null, &[]),
            },
            ("optional", _) => self.with_defaults(value, inner),
            ("object", Operation::Object) if *self.operation(inner) == Operation::Object => {
                let fields = self.entries(inner).into_iter().map(|[key, kind]| {
                    let field = self.index(value, key);
                    [key, self.with_defaults(field, kind)]
                });
                let fields = fields.collect();
                self.object(operation, fields)
            }
            ("map", Operation::Object) | ("list" | "set", Operation::List) => {
                let keys = usize::from(name == "map");
                for part in parts.iter_mut().skip(keys).step_by(1 + keys) {
                    *part = self.with_defaults(*part, inner);
                }
                let collection = self.make(operation, &parts);
                match name.as_str() {
                    "set" => self.call("toset", &[collection]),
                    _ => collection,
                }
            }
            ("set", _) if !self.is_unset(value) => self.call("toset", &[value]),
            _ => value,
        }
    }

    /// `value`, with an unknown in place of each part that `other` has otherwise.
    pub(super) fn where_alike(&mut self, name: &str, value: Term, other: Term) -> Term {
        let (operation, ours, theirs) = (
            self.operation(value).clone(),
            self.parts(value),
            self.parts(other),
        );
        let is_collection = matches!(operation, Operation::List | Operation::Object);
        if value == other {
            value
        } else if is_collection && operation == *self.operation(other) && ours.len() == theirs.len()
        {
            let pairs = ours.iter().zip(theirs.iter());
            let parts = pairs.map(|(it, other)| self.where_alike(name, *it, *other));
            let parts = parts.collect_vec();
            self.make(operation, &parts)
        } else {
            self.unknown(Source::Placeholder, name, &[value, other])
        }
    }
}
