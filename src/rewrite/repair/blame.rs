//! Finds what an error is about, and changes the guesses that caused it.

use itertools::Itertools;

use super::documented::from_an_example;
use super::guess::{DECLARATIONS, Guess, Origin, has_bare_expressions};
use super::{Complaint, Draft, root};
use crate::failure::signature::{MADE_UP, Resource, describe, is_schema_mismatch};
use crate::hcl::modules::{Module, quoted};
use crate::hcl::references::{Site, declared_by};
use crate::hcl::{Node, Outline};
use crate::model::{Configuration, Diagnostic, ProviderFacts, name_of};
use crate::text::pattern;

const RESOURCES: &str = "tfsleuth_resources.tf";

pub(super) struct Place {
    pub(super) site: Site,
    pub(super) is_argument: bool,
    /// The argument's expression, or the whole block.
    pub(super) value: String,
}

impl Place {
    pub(super) fn block(&self) -> Site {
        let mut site = self.site.clone();
        site.path.truncate(
            site.path
                .len()
                .saturating_sub(usize::from(self.is_argument)),
        );
        site
    }
}

/// The innermost argument or block at the error's line; failing that, the resource that it names.
pub(super) fn locate(revision: &Configuration, error: &Diagnostic) -> Option<Place> {
    let module = root(revision);
    let at_line = || {
        let (name, line) = error.file.as_deref().zip(error.line)?;
        let file = module
            .files
            .iter()
            .find(|file| name_of(&file.path) == name)?;
        Some(place(file, &file.nodes_at(line)))
    };
    let by_address = || {
        let resource = Resource::of(error)
            .filter(|_| error.file.is_none())?
            .to_string();
        let (file, node) = module
            .nodes()
            .find(|(_, node)| declared_by(node).contains(&resource))?;
        Some(place(file, &[node]))
    };
    at_line().or_else(by_address).flatten()
}

fn place(file: &Outline, chain: &[&Node]) -> Option<Place> {
    let (top, innermost) = (chain.first()?, chain.last()?);
    Some(Place {
        site: Site {
            kind: top.name.clone(),
            labels: top.labels.clone(),
            path: chain.iter().skip(1).map(|node| node.name.clone()).collect(),
        },
        is_argument: innermost.value.is_some(),
        value: file
            .slice(innermost.value.as_ref().unwrap_or(&innermost.span))
            .to_owned(),
    })
}

impl Draft {
    pub(super) fn revise_guesses(&mut self, complaint: &Complaint) -> bool {
        let mut revised = Vec::new();
        for error in complaint
            .errors
            .iter()
            .filter(|error| !is_schema_mismatch(error))
        {
            let suspects = self.suspects(complaint.revision, error);
            if !suspects.iter().any(|index| revised.contains(index)) {
                revised.extend(
                    suspects
                        .into_iter()
                        .find(|index| self.revise(*index, error)),
                );
            }
        }
        !revised.is_empty()
    }

    /// The guesses that reach the place of the error, those that it quotes first.
    fn suspects(&self, revision: usize, error: &Diagnostic) -> Vec<usize> {
        let revision = &self.revisions[revision];
        let place = locate(revision, error);
        let source = match &place {
            Some(place) => with_locals(&root(revision), &place.value),
            None if error.file.as_deref() == Some(DECLARATIONS) => {
                error.code.clone().unwrap_or_default()
            }
            None => String::new(),
        };
        let message = format!("{} {}", describe(error), error.values.join(" "));
        let is_quoted = |guess: &Guess| {
            let value = guess.text();
            mentions(&message, &guess.target)
                || (value.contains(MADE_UP) && message.contains(value))
        };
        let is_exact = place.is_some_and(|place| place.is_argument);
        let is_suspect = |guess: &Guess| {
            let may_not_exist =
                matches!(guess.origin, Origin::Unshown { .. }) && says_not_found(error);
            let is_there = mentions(&source, &guess.target);
            guess.origin != Origin::Stated
                && (is_quoted(guess) || (is_there && (is_exact || may_not_exist)))
        };
        let quoted_any = self
            .guesses
            .iter()
            .any(|guess| is_suspect(guess) && is_quoted(guess));
        (self.guesses.iter())
            .positions(|guess| is_suspect(guess) && (is_quoted(guess) || !quoted_any))
            .collect()
    }

    fn revise(&mut self, index: usize, error: &Diagnostic) -> bool {
        if says_not_found(error) {
            return self.declare_for_real(index);
        }
        let guess = &mut self.guesses[index];
        let message = describe(error);
        if guess.deferred && pattern!(r"until\s+apply|must\s+be\s+known").is_match(&message) {
            guess.deferred = false;
            return true;
        }
        match suggested_by(&message) {
            Some(value) if !guess.value().contains(&value) => {
                let value = if guess.value().starts_with('[') {
                    format!("[{value}]")
                } else {
                    value
                };
                guess.candidates.insert(0, value);
                true
            }
            _ => guess.advance(),
        }
    }

    /// A made-up id names nothing in the environment, so the resource itself is created.
    fn declare_for_real(&mut self, index: usize) -> bool {
        let Origin::Unshown { target, expression } = self.guesses[index].origin.clone() else {
            return false;
        };
        let is_plain = pattern!(r"^[\w.-]+$").is_match(&expression)
            && has_bare_expressions(&self.hints.engine_version);
        let Some(resource) = Resource::at(&target).filter(|resource| is_plain && !resource.is_data)
        else {
            return false;
        };
        if self.guesses[index].value() == expression {
            return false;
        }
        self.declare_resource(&resource.type_name, &resource.name, index);

        self.guesses[index].candidates = vec![expression];
        self.guesses[index].deferred = false;
        true
    }

    fn declare_resource(&mut self, type_name: &str, name: &str, number: usize) {
        let heading = format!("resource \"{type_name}\" \"{name}\" {{\n");
        let has_it = |revision: &Configuration| {
            root(revision)
                .files
                .iter()
                .any(|file| file.text.contains(&heading))
        };
        if !self.revisions.iter().any(has_it) {
            let seed = ProviderFacts::of(type_name)
                .seeds
                .iter()
                .find(|(seeded, _)| *seeded == type_name)
                .map_or("", |(_, seed)| seed);
            let documented = self
                .documented
                .body(type_name, "")
                .filter(|_| seed.is_empty());
            self.repairs
                .extend(documented.is_some().then(|| from_an_example(type_name)));
            let body = documented.unwrap_or_else(|| seed.replace('#', &number.to_string()));
            self.append(RESOURCES, &format!("{heading}{body}}}\n"));
            for needed in pattern!(r"(\w+)\.(\w+)\.id\b").captures_iter(seed) {
                self.declare_resource(&needed[1], &needed[2], number);
            }
        }
    }
}

fn says_not_found(error: &Diagnostic) -> bool {
    pattern!(r"(?i)not\s*found|NoSuch|does\s+not\s+exist").is_match(&describe(error))
}

fn mentions(text: &str, target: &str) -> bool {
    text.match_indices(target).any(|(start, _)| {
        !text[start + target.len()..]
            .starts_with(|next: char| next.is_alphanumeric() || next == '_')
    })
}

/// The text, followed by the definitions of the locals that it reads.
fn with_locals(module: &Module, text: &str) -> String {
    let mut whole = text.to_owned();
    let mut locals = (module.blocks("locals"))
        .flat_map(|(file, block)| block.children.iter().map(move |local| (file, local)))
        .collect_vec();
    while let Some(index) = locals
        .iter()
        .position(|(_, local)| mentions(&whole, &format!("local.{}", local.name)))
    {
        let (file, local) = locals.swap_remove(index);
        whole = format!("{whole}\n{}", file.slice(&local.span));
    }
    whole
}

/// The first value that an error says it would accept.
fn suggested_by(message: &str) -> Option<String> {
    if let Some(found) = pattern!(r#"one of:?\s*\[\s*\\?"?([\w./:-]+)"#).captures(message) {
        return Some(quoted(&found[1]));
    }
    let found =
        pattern!(r"(?:in the range \(|at least:? \(?|between )(-?\d+)").captures(message)?;
    Some(found[1].to_owned()).filter(|_| !message.contains("length"))
}
