//! Completes a fragment, round by round, led by the errors that it gives.
//!
//! Every repair is a guess and is listed. A value that the reporter gave changes only where it names
//! something that cannot be made here.

mod arguments;
mod blame;
mod documented;
mod existing;
mod guess;
mod looked_up;
mod providers;
mod reported;
mod syntax;
#[cfg(test)]
mod tests;
mod undeclared;

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

pub(crate) use self::documented::Documented;
pub(crate) use self::existing::types_needed;
use self::guess::{Guess, Origin};
use crate::hcl::graph::Symbol;
use crate::hcl::modules::Module;
use crate::hcl::{Edit, Node, Outline};
use crate::model::{Configuration, Diagnostic, Schemas, Version, join};
use crate::rewrite::values::with_word;
use crate::text::pattern;

/// Each alternative costs a whole run.
const MOST_ALTERNATIVES: usize = 5;

/// A report's configurations, in the order applied, with the repairs made so far.
#[derive(Clone, Debug)]
pub(crate) struct Draft {
    revisions: Vec<Configuration>,
    guesses: Vec<Guess>,
    repairs: Vec<String>,
    hints: Hints,
    documented: Arc<Documented>,
    /// The configuration was written for a related provider, which has more arguments.
    drops_unsupported: bool,
    /// Whether a file of the reporter's is made up.
    has_made_up_file: bool,
    has_left_out: bool,
    /// The variables that the report does not declare are.
    are_sensitive: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Hints {
    pub(crate) engine_version: Version,
    /// What the report says of variables and locals: bare name to HCL expression.
    pub(crate) stated: BTreeMap<String, String>,
    /// The symptom is a plan's content, so no stand-in may show up as a change.
    pub(crate) plan_must_settle: bool,
    /// The text of the reported errors.
    pub(crate) error: String,
}

/// The errors of a failed step.
pub(crate) struct Complaint<'a> {
    /// Which of the draft's revisions ran.
    pub(crate) revision: usize,
    pub(crate) errors: Vec<&'a Diagnostic>,
}

impl Draft {
    pub(crate) fn new(revisions: Vec<Configuration>, hints: Hints) -> Self {
        Self {
            revisions,
            guesses: Vec::new(),
            repairs: Vec::new(),
            hints,
            documented: Arc::default(),
            drops_unsupported: false,
            has_made_up_file: false,
            has_left_out: false,
            are_sensitive: false,
        }
    }

    pub(crate) fn with_examples(self, documented: Arc<Documented>) -> Self {
        Self { documented, ..self }
    }

    /// For a draft with no repairs yet, since those are written in the engine's dialect.
    pub(crate) fn for_engine(mut self, version: &Version) -> Self {
        self.hints.engine_version = version.clone();
        self
    }

    pub(crate) fn configurations(&self) -> Vec<Configuration> {
        let engine = &self.hints.engine_version;
        (self.revisions.iter())
            .map(|revision| guess::supply(revision, &self.guesses, engine, self.are_sensitive))
            .collect()
    }

    pub(crate) fn repairs(&self) -> Vec<String> {
        // A guess falls out of use when its block is left out.
        let texts = self
            .revisions
            .iter()
            .flat_map(|revision| root(revision).files.to_vec())
            .map(|file| file.text)
            .join("\n");
        let is_in_use = |guess: &&Guess| {
            guess
                .target
                .split_once('.')
                .is_some_and(|(_, name)| texts.contains(name))
        };
        let guessed = self.guesses.iter().filter(is_in_use).map(Guess::describe);
        self.repairs
            .iter()
            .cloned()
            .chain(guessed)
            .unique()
            .collect()
    }

    pub(crate) fn has_guesses(&self) -> bool {
        self.has_made_up_file
            || self
                .guesses
                .iter()
                .any(|guess| guess.origin != Origin::Stated)
    }

    pub(crate) fn has_made_up_file(&self) -> bool {
        self.has_made_up_file
    }

    pub(crate) fn has_left_out(&self) -> bool {
        self.has_left_out
    }

    /// Whether a related provider runs in place of the reporter's.
    pub(crate) fn has_other_provider(&self) -> bool {
        self.drops_unsupported
    }

    /// Each variable and local whose value is a guess, with the repair.
    pub(crate) fn made_up(&self) -> BTreeMap<Symbol, String> {
        let guesses = self.guesses.iter().filter(|it| it.origin != Origin::Stated);
        guesses
            .map(|it| (Symbol::new(0, &it.target), it.describe()))
            .collect()
    }

    /// The same, with other words for those that were made up.
    pub(crate) fn varied(&self) -> Self {
        let mut other = self.clone();
        for guess in other
            .guesses
            .iter_mut()
            .filter(|it| it.origin != Origin::Stated)
        {
            let value = guess.value();
            // Only strings change: a reference to a declared resource has the made-up word too.
            let value = pattern!(r#""[^"]*""#).replace_all(value, |text: &regex::Captures| {
                with_word(&text[0], "zq7k2m")
            });
            guess.candidates = vec![value.parse::<u32>().map_or(value.to_string(), |it| {
                (u64::from(it) + u64::from(it > 0)).to_string()
            })];
        }
        other
    }

    pub(crate) fn parses(&self) -> bool {
        let files = self
            .revisions
            .iter()
            .flat_map(|revision| root(revision).files.to_vec());
        files
            .filter(|file| !file.is_json())
            .all(|file| crate::hcl::parse(&file.text).is_some())
    }

    /// One round of repairs. Returns whether anything changed.
    pub(crate) fn mend(&mut self, complaint: &Complaint, schemas: &Schemas) -> bool {
        self.mend_syntax()
            || self.declare_what_is_missing(complaint, schemas)
            || self.complete_blocks(complaint, schemas)
            || self.revise_guesses(complaint)
            || self.fill_redactions(complaint, schemas)
    }

    /// For a draft that ran without the failure: the same with one value changed in each.
    pub(crate) fn alternatives(&self) -> Vec<Self> {
        let mut others = Vec::from_iter(self.with_stated_inputs());
        let is_a_variable = |it: &Guess| it.target.starts_with("var.");
        if self.hints.error.contains("sensitive") && self.guesses.iter().any(is_a_variable) {
            let mut marked = self.clone();
            marked.are_sensitive = true;
            (marked.repairs).push("Took the undeclared variables to be sensitive".to_owned());
            others.push(marked);
        }
        if self.guesses.iter().any(|guess| guess.deferred) {
            let mut known = self.clone();
            known
                .guesses
                .iter_mut()
                .for_each(|guess| guess.deferred = false);
            others.push(known);
        }
        for (index, guess) in self.guesses.iter().enumerate() {
            let opposite = match guess.value() {
                _ if guess.origin != Origin::Undeclared => continue,
                "true" => "false",
                "1" => "0",
                value if value.starts_with('[') => "[]",
                value if value.starts_with('{') => "{}",
                _ => "null",
            };
            let mut other = self.clone();
            other.guesses[index].candidates = vec![opposite.to_owned()];
            others.push(other);
        }
        others.truncate(MOST_ALTERNATIVES);
        others
    }

    /// Leaves out top-level blocks. What referred to them gets stand-ins in the next round.
    pub(crate) fn leave_out(
        &mut self,
        why: &str,
        unwanted: impl Fn(&Module, &Outline, &Node) -> bool,
    ) -> bool {
        let mut left_out = Vec::new();
        self.edit(|module, file| {
            let nodes = file
                .nodes
                .iter()
                .filter(|node| unwanted(module, file, node));
            nodes
                .map(|node| {
                    left_out.push(format!(
                        "Left out {} {}: {why}",
                        node.name,
                        node.labels.join(".")
                    ));
                    file.removal(node)
                })
                .collect()
        });
        self.repairs.extend_from_slice(&left_out);
        self.has_left_out |= !left_out.is_empty();
        !left_out.is_empty()
    }

    /// What the configurations will need once they parse: a slip may hide a block's provider.
    pub(crate) fn legible_configurations(&self) -> Vec<Configuration> {
        let mut mended = self.clone();
        mended.mend_syntax();
        mended.configurations()
    }

    pub(crate) fn mend_syntax(&mut self) -> bool {
        let mut changed = false;
        for revision in &mut self.revisions {
            for file in root(revision).files.iter().filter(|file| !file.is_json()) {
                if let Some((text, done)) = syntax::mend(&file.text) {
                    revision.files.replace(&file.path, text);
                    self.repairs
                        .extend(done.iter().map(|what| format!("{what} in {}", file.path)));
                    changed = true;
                }
            }
        }
        changed
    }

    /// Edits every revision alike, so that a repair never shows up as a change between them.
    fn edit(&mut self, mut edits: impl FnMut(&Module, &Outline) -> Vec<Edit>) -> bool {
        let before = self.revisions.clone();
        for revision in &mut self.revisions {
            let module = root(revision);
            module.rewrite(&mut revision.files, |file| {
                if file.is_json() {
                    Vec::new()
                } else {
                    edits(&module, file)
                }
            });
        }
        self.revisions != before
    }

    /// Adds to a file in each revision that does not have the text yet.
    fn append(&mut self, name: &str, text: &str) -> bool {
        let mut changed = false;
        for revision in &mut self.revisions {
            let Some(path) = join(&revision.root, name) else {
                continue;
            };
            let existing = revision.files.text(&path);
            if !existing
                .as_ref()
                .is_some_and(|existing| existing.contains(text))
            {
                revision
                    .files
                    .put(&path, existing.unwrap_or_default() + text);
                changed = true;
            }
        }
        changed
    }

    fn add_guess(&mut self, guess: Guess) -> bool {
        let is_new = self
            .guesses
            .iter()
            .all(|other| other.target != guess.target);
        if is_new {
            self.guesses.push(guess);
        }
        is_new
    }
}

fn root(revision: &Configuration) -> Module {
    Module::read(&revision.files, &revision.root)
}
