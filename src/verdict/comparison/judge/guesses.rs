//! Which unknowns count against an edit, and which of their values are worth a run.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::Judge;
use crate::failure::signature::MADE_UP;
use crate::hcl::graph::Symbol;
use crate::hcl::terms::{DataFiles, Source, Term, Terms, Use, Uses, Words};
use crate::model::Files;
use crate::verdict::comparison::traced_root::TracedRoot;
use crate::verdict::snapshot::variables::takes_text;

/// The values of one root variable, or of the workspace, that the text tells apart.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Candidates {
    /// As a reference spells it.
    pub(crate) name: String,
    /// `None` is what it has where the pipeline gives it nothing.
    pub(crate) values: Vec<Option<String>>,
    /// It can have no other.
    pub(crate) is_closed: bool,
    /// `-var` takes its value as it is.
    pub(crate) takes_text: bool,
}

/// What the plan shows, and so which unknowns could make that misleading.
#[derive(Clone, Copy)]
pub(super) enum Seen {
    Nothing,
    /// The worker has weighed the values that it made up itself.
    Difference,
    Instances,
}

pub(super) struct Guesses<'a> {
    tried: &'a [Candidates],
    /// By name, those that a snapshot gives, each with whether it holds a stand-in.
    real: BTreeMap<String, bool>,
    /// All that the edits read.
    read: Uses,
    /// Those that counted against one.
    counted: BTreeSet<Term>,
}

impl<'a> Guesses<'a> {
    pub(super) fn new(tried: &'a [Candidates], real: BTreeMap<String, bool>) -> Self {
        Self {
            tried,
            real,
            read: Uses::default(),
            counted: BTreeSet::new(),
        }
    }

    /// Another value of one of these may lead to an error.
    pub(super) fn note(&mut self, uses: &Uses) {
        self.read = std::mem::take(&mut self.read).and(uses);
    }

    /// The names of those that count.
    pub(super) fn against(&mut self, terms: &Terms, uses: &Uses, seen: Seen) -> Vec<String> {
        self.note(uses);
        let counts = |(unknown, it): &(&Term, &Use)| {
            let is_only_compared = it.carried.is_empty() && !it.is_inspected;
            let is_only_tested = is_only_compared && it.compared.is_empty() && it.paths.is_empty();
            let tried = self
                .tried
                .iter()
                .find(|it| it.name == terms.name(**unknown));
            // A stand-in equals what its word equals, so only looking inside it can mislead.
            let is_looked_at =
                it.words == Words::Read || !it.compared.is_empty() || !it.paths.is_empty();
            let may_mislead = is_looked_at || matches!(seen, Seen::Instances);
            let real = self.real.get(terms.name(**unknown));
            match (terms.source(**unknown), seen) {
                _ if real.is_some_and(|has_stand_ins| !(*has_stand_ins && may_mislead)) => false,
                (Some(Source::Variable), Seen::Nothing) if it.may_be_null => {
                    !tried.is_some_and(|it| it.is_closed)
                }
                (Some(Source::Variable), _) if is_only_tested => false,
                (Some(Source::Variable | Source::Workspace), _) => {
                    !tried.is_some_and(|it| it.is_closed || is_only_compared)
                }
                (Some(Source::Change), Seen::Nothing)
                | (Some(Source::Account), Seen::Difference | Seen::Instances)
                | (Some(Source::Computed), Seen::Difference) => false,
                (Some(Source::LookUp), Seen::Difference) => it.is_inspected,
                // These are one object's alone, so they equal nothing else by chance.
                (Some(Source::Computed), Seen::Nothing) if is_identifier(terms.name(**unknown)) => {
                    it.is_inspected
                }
                _ => true,
            }
        };
        let counted = uses
            .0
            .iter()
            .filter(counts)
            .map(|(it, _)| *it)
            .collect_vec();
        self.counted.extend(&counted);
        counted
            .iter()
            .map(|it| terms.name(*it).to_owned())
            .collect()
    }
}

impl Judge<'_> {
    pub(super) fn candidates(&mut self) -> Vec<Candidates> {
        let mut by_name: BTreeMap<String, (Use, bool)> = BTreeMap::new();
        for (unknown, it) in &self.guesses.read.0 {
            if let Some(Source::Variable | Source::Workspace) = self.terms.source(*unknown) {
                let (all, counted) = by_name
                    .entry(self.terms.name(*unknown).to_owned())
                    .or_default();
                all.compared.extend(it.compared.iter().cloned());
                all.paths.extend(it.paths.iter().cloned());
                all.is_inspected |= it.is_inspected || it.may_be_null || !it.carried.is_empty();
                *counted |= self.guesses.counted.contains(unknown);
            }
        }
        let found = by_name
            .iter()
            .filter_map(|(name, (it, counted))| self.candidates_of(name, it, *counted));
        found.collect()
    }

    fn candidates_of(&mut self, name: &str, it: &Use, has_counted: bool) -> Option<Candidates> {
        let sides = [self.evidence.base?, self.evidence.head];
        let variable = name.strip_prefix("var.").unwrap_or_default();
        let files = sides.map(|it| &it.side.configuration.files);
        let told_apart = spelled_out(it, &files);
        if told_apart.is_empty() && !has_counted {
            return None;
        }
        let [old, new] = sides.map(|it| it.side.configuration.undecided.get(variable));
        // Giving both commits one value would hide an edit to the pipeline's own.
        if old != new {
            return None;
        }
        let given = new.filter(|it| it.computed.is_empty()).map(|it| {
            let unset = it.may_be_unset.then_some(None);
            it.literals
                .iter()
                .cloned()
                .map(Some)
                .chain(unset)
                .collect_vec()
        });
        let flags = [true, false].map(|it| it.to_string());
        let is_flag = flags.iter().all(|it| told_apart.contains(it))
            || sides.iter().any(|it| is_flag(it, name));
        let allowed = is_flag
            .then(|| flags.into())
            .or_else(|| self.allowed(name))
            .or_else(|| self.needed(name));
        let mut closed = given.or(allowed.map(|it| it.into_iter().map(Some).collect()));
        // The run that was made stands for every other value, unless its guess is one of these.
        let is_other = |side: &&TracedRoot| {
            let guess = match variable {
                "" => Some("default".to_owned()),
                _ => (side.filled.configuration.variables.get(variable).cloned())
                    .or_else(|| side.own_value(variable)),
            };
            let is_guessed = variable.is_empty() || side.is_made_up(name);
            !(is_guessed && guess.is_some_and(|it| told_apart.contains(&it)))
        };
        if closed.is_none() && (told_apart.is_empty() || !sides.iter().all(is_other)) {
            // Where it is only compared, any one word stands for them as well.
            (!told_apart.is_empty() && !it.is_inspected).then_some(())?;
            closed = Some(
                told_apart
                    .iter()
                    .map(String::as_str)
                    .chain([MADE_UP])
                    .map(|it| Some(it.to_owned()))
                    .collect(),
            );
        }
        Some(Candidates {
            name: name.to_owned(),
            is_closed: closed.is_some(),
            values: closed.unwrap_or_else(|| told_apart.into_iter().map(Some).collect()),
            takes_text: sides.iter().all(|it| takes_text(&it.graph, variable)),
        })
    }

    /// Where the guess names a key or a file that the base lacks, the real value names one that it has.
    fn needed(&self, name: &str) -> Option<Vec<String>> {
        let (base, inlined) = self.evidence.base.zip(self.old.as_ref())?;
        let mut errors = base
            .excused
            .iter()
            .filter(|it| it.refused_guess() == Some(name));
        errors.find_map(|error| {
            let uses = self
                .terms
                .uses(inlined.body(&base.graph.find(&error.address)?)?);
            // Another guess may be what chose the expression that failed.
            let choosing = uses.uncarried(|_| true).0;
            let (unknown, it) = choosing.iter().exactly_one().ok()?;
            let values = spelled_out(it, &[&base.side.configuration.files]);
            let is_whole =
                self.terms.name(*unknown) == name && !it.is_inspected && !values.is_empty();
            is_whole.then(|| values.into_iter().collect())
        })
    }

    /// The real value has passed the base's validations, if the base has the variable.
    fn allowed(&mut self, name: &str) -> Option<Vec<String>> {
        let symbol = Symbol::new(0, name);
        let side = self.old.as_ref().filter(|it| it.value(&symbol).is_some());
        let side = side.unwrap_or(&self.new);
        self.terms
            .allowed(side.value(&symbol)?, side.body(&symbol)?)
    }
}

/// The values that an unknown is compared with, and those that complete a path to a file.
fn spelled_out(it: &Use, files: &[&Files]) -> BTreeSet<String> {
    let paths = it.paths.iter().cartesian_product(files);
    let completions = paths.flat_map(|(path, files)| DataFiles::completions(files, path));
    completions.chain(it.compared.iter().cloned()).collect()
}

fn is_identifier(attribute: &str) -> bool {
    [".id", ".self_link"]
        .iter()
        .any(|it| attribute.ends_with(it))
}

fn is_flag(side: &TracedRoot, name: &str) -> bool {
    let mut declarations = side.graph.declarations(&Symbol::new(0, name));
    declarations.any(|(file, it)| it.get("type").is_some_and(|it| file.bare(it) == "bool"))
}
