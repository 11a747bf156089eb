//! The terms of both commits, each kept once.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use super::Term;
use super::uses::Uses;

/// Bounds every recursion over terms, however long a chain of local values is.
const DEEPEST: usize = 48;

/// Where a value comes from that the text does not give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    /// A root variable whose real value is not known.
    Variable,
    Workspace,
    Placeholder,
    LookUp,
    /// A look-up of the account itself, such as its id or its region.
    Account,
    /// An attribute that a provider computes.
    Computed,
    /// A change to another resource that is only possible.
    Change,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operation {
    /// An argument that is not set, or a key that is not there.
    Absent,
    Null,
    Text(String),
    /// A number or a flag.
    Scalar(String),
    /// `count.index`.
    Position,
    Template,
    List,
    /// Keys and values by turns, as the next two have.
    Object,
    Block,
    /// Whichever entry a loop is at.
    OneOf,
    /// The condition, and the two branches.
    Conditional,
    /// The first part that has a value.
    Try,
    /// A collection that is not written out, and a key that is.
    Index,
    /// A computed key, the keys that there are, and the element.
    Pick,
    /// The keys looped over, the new key, the value and the condition.
    For,
    /// Of a collection that is not written out.
    Element,
    /// A function or an operator.
    Call(String),
    /// The path, and a digest of the changed files that it may lead to.
    File,
    /// One instance: its arguments, and the attributes that the plan changes.
    Resource(String),
    /// A value, and why it is only possible that the plan changes it.
    Changed,
    /// Its parts tell it from others.
    Unknown(Source),
    /// Too deep to look into.
    Opaque,
}

struct Entry {
    operation: Operation,
    parts: Arc<[Term]>,
    depth: usize,
    /// How many choices lie within each other at its top.
    choices: usize,
}

#[derive(Default)]
pub(crate) struct Terms {
    entries: Vec<Entry>,
    known: HashMap<(Operation, Arc<[Term]>), Term>,
    /// What each unknown is called.
    names: HashMap<Term, String>,
    /// What each digest of changed files stands for.
    pub(super) changed_files: HashMap<Term, Vec<String>>,
    /// By term and key, the parts that were worked out. Shared terms would otherwise cost twice at each level.
    pub(super) projections: HashMap<(Term, Option<Term>), Term>,
    pub(super) keys: HashMap<Term, Term>,
    pub(super) uses: RefCell<HashMap<Term, Uses>>,
    pub(super) presences: RefCell<HashMap<Term, Uses>>,
}

impl Terms {
    pub(super) fn make(&mut self, operation: Operation, parts: &[Term]) -> Term {
        let key = (operation, Arc::from(parts));
        let term = self.known.get(&key).copied().unwrap_or_else(|| {
            let term = Term(self.entries.len());
            let deepest = parts.iter().map(|it| self.entries[it.0].depth).max();
            let depth = match key.0 {
                Operation::Opaque => 0,
                _ => deepest.map_or(0, |it| it + 1),
            };
            let inner = parts.iter().map(|it| self.entries[it.0].choices).max();
            let is_choice = matches!(
                key.0,
                Operation::Conditional | Operation::OneOf | Operation::Pick | Operation::Try
            );
            self.entries.push(Entry {
                choices: inner.filter(|_| is_choice).map_or(0, |it| it + 1),
                operation: key.0.clone(),
                parts: key.1.clone(),
                depth,
            });
            self.known.insert(key, term);
            term
        });
        if self.entries[term.0].depth < DEEPEST {
            return term;
        }
        self.make(Operation::Opaque, &[term])
    }

    pub(super) fn operation(&self, term: Term) -> &Operation {
        &self.entries[term.0].operation
    }

    /// Taking a part of each branch costs twice as much for each level of choices.
    pub(super) fn has_few_branches(&self, term: Term) -> bool {
        self.entries[term.0].choices <= 8
    }

    pub(super) fn parts(&self, term: Term) -> Arc<[Term]> {
        self.entries[term.0].parts.clone()
    }

    pub(crate) fn absent(&mut self) -> Term {
        self.make(Operation::Absent, &[])
    }

    pub(super) fn text(&mut self, text: &str) -> Term {
        self.make(Operation::Text(text.to_owned()), &[])
    }

    pub(super) fn scalar(&mut self, written: impl ToString) -> Term {
        self.make(Operation::Scalar(written.to_string()), &[])
    }

    /// Two with the same `parts` are one value, whatever they are called.
    pub(super) fn unknown(&mut self, source: Source, name: &str, parts: &[Term]) -> Term {
        // Its depth must not turn it into something else.
        let identity = self.make(Operation::Opaque, parts);
        let term = self.make(Operation::Unknown(source), &[identity]);
        self.names.insert(term, name.to_owned());
        term
    }

    pub(crate) fn source(&self, term: Term) -> Option<Source> {
        match self.operation(term) {
            Operation::Unknown(source) => Some(*source),
            _ => None,
        }
    }

    /// "" unless it is an unknown.
    pub(crate) fn name(&self, term: Term) -> &str {
        self.names.get(&term).map_or("", String::as_str)
    }

    pub(crate) fn literal(&self, term: Term) -> Option<&str> {
        match self.operation(term) {
            Operation::Text(text) | Operation::Scalar(text) => Some(text),
            _ => None,
        }
    }

    /// The items of a list, if all are written out.
    pub(super) fn literals(&self, list: Term) -> Option<Vec<String>> {
        (*self.operation(list) == Operation::List).then_some(())?;
        let items = self.parts(list);
        let items = items.iter().map(|it| self.literal(*it).map(str::to_owned));
        items.collect()
    }

    /// The values that a variable's validations allow, if one of them lists those.
    pub(crate) fn allowed(&mut self, variable: Term, body: Term) -> Option<Vec<String>> {
        let conditions = self.conditions(body);
        conditions
            .into_iter()
            .find_map(|it| match (self.operation(it), &self.parts(it)[..]) {
                (Operation::Call(name), &[list, it]) if name == "contains" && it == variable => {
                    self.literals(list)
                }
                _ => None,
            })
    }

    /// Those of a block's validations, preconditions and postconditions.
    pub(crate) fn conditions(&mut self, body: Term) -> Vec<Term> {
        let mut nested = |block: Term, name: &str| {
            let blocks =
                (*self.operation(block) == Operation::Block).then(|| self.attribute(block, name));
            blocks.map(|it| self.parts(it).to_vec()).unwrap_or_default()
        };
        let holders = [vec![body], nested(body, "lifecycle")].concat().into_iter();
        let kinds = holders.cartesian_product(["validation", "precondition", "postcondition"]);
        let blocks = kinds
            .flat_map(|(holder, kind)| nested(holder, kind))
            .collect_vec();
        blocks
            .into_iter()
            .map(|it| self.attribute(it, "condition"))
            .collect()
    }

    pub(crate) fn is_unset(&self, term: Term) -> bool {
        matches!(self.operation(term), Operation::Absent | Operation::Null)
    }

    /// Of an object, a block or a choice among entries.
    pub(super) fn entries(&self, term: Term) -> Vec<[Term; 2]> {
        self.parts(term).as_chunks().0.to_vec()
    }
}
