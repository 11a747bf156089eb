//! Sets aside the errors that are not a root's own, and picks the run that could show otherwise.

use super::traced_root::TracedRoot;
use super::unattributed::{Argument, Control, UnattributedError};
use super::{ComparisonInput, Finding, Stage};
use crate::hcl::graph::Symbol;
use crate::hcl::scanner::without_layout;
use crate::model::{Diagnostic, StepKind, StepResult, errors};
use crate::text::pattern;
use crate::verdict::attribution::{
    Cause, Guess, Part, concerns_a_guess, is_from_provider, is_label, substitute,
};
use itertools::Itertools;

impl TracedRoot<'_> {
    pub(crate) fn note_excused(&mut self, kind: StepKind, step: &StepResult) {
        let excused = errors(step)
            .filter_map(|error| self.excused(error, kind, step))
            .collect_vec();
        self.excused.extend(excused);
    }

    /// Less the errors of a plan that a placeholder elsewhere did away with.
    pub(crate) fn lasting_excuses(&self) -> impl Iterator<Item = &UnattributedError> {
        self.excused.iter().filter(|it| {
            it.finding.stage != Stage::Step(StepKind::Plan) || self.is_made_up(&it.address)
        })
    }

    fn excused(
        &self,
        error: &Diagnostic,
        kind: StepKind,
        step: &StepResult,
    ) -> Option<UnattributedError> {
        let cause = Some(self.cause(error, kind, step)).filter(|it| *it != Cause::Own)?;
        let provenance = self.provenance();
        let is_guess = |it: &Symbol| {
            self.filled.made_up.contains_key(it) || provenance.is_account_specific(it)
        };
        let is_reached = |part: &Part| {
            self.graph
                .upstream(provenance.mentioned(*part))
                .iter()
                .any(is_guess)
        };
        // A guess that has the whole form of its argument, such as a time, is spoilt by any text at all.
        let is_word = |it: &Symbol| {
            let value = it
                .name
                .strip_prefix("var.")
                .and_then(|name| self.filled.configuration.variables.get(name));
            value.is_some_and(|it| {
                it.starts_with(|c: char| c.is_ascii_lowercase())
                    && it.chars().all(|c| c.is_ascii_alphanumeric())
            })
        };
        let has_only_words = provenance
            .behind(error)
            .iter()
            .filter(|it| is_guess(it))
            .all(is_word);
        let arguments = provenance
            .parts_at(error)
            .into_iter()
            .filter(is_reached)
            .map(|(_, file, node)| Argument {
                name: node.setting().to_owned(),
                written: without_layout(file.slice(&node.span)),
                bare: node
                    .value
                    .clone()
                    .filter(|_| has_only_words)
                    .and_then(|range| {
                        let (texts, holes) = template(file.slice(&range))?;
                        let edit = (range, format!("\"{}\"", holes.concat()));
                        texts
                            .iter()
                            .any(|it| !it.is_empty())
                            .then(|| (file.path.clone(), edit))
                    }),
            });
        let (file, line) = self.place(error);
        Some(UnattributedError {
            finding: Finding::new(
                Stage::Step(kind),
                Diagnostic {
                    file,
                    line,
                    ..self.concealed(error.clone())
                },
            ),
            address: self.graph.address(&self.owner(error)?),
            cause,
            has_guess: provenance.behind(error).iter().any(is_guess),
            substitute: substitute(error, &provenance),
            concerns_a_guess: concerns_a_guess(error, &provenance),
            names_nothing: !is_from_provider(error)
                && [
                    "no file exists",
                    "does not identify an element",
                    "failed to find key",
                ]
                .iter()
                .any(|it| error.detail.contains(it)),
            arguments: arguments.collect(),
        })
    }
}

/// The literal texts of a quoted template with no escapes, and the interpolations between them.
fn template(expression: &str) -> Option<(Vec<&str>, Vec<&str>)> {
    let inside = expression.strip_prefix('"')?.strip_suffix('"')?;
    let hole = pattern!(r"\$\{[^{}]*\}");
    let texts = hole.split(inside).collect_vec();
    let is_plain = texts.len() > 1 && texts.iter().all(|it| !it.contains(['"', '\\', '$', '%']));
    is_plain.then(|| {
        (
            texts,
            hole.find_iter(inside).map(|it| it.as_str()).collect(),
        )
    })
}

impl UnattributedError {
    /// `None` if no run here could tell. `base` is what the base has, if it was built.
    pub(crate) fn control(
        &self,
        pair: &ComparisonInput,
        base: Option<&TracedRoot>,
    ) -> Option<Control> {
        if let Some(subject) = &self.substitute {
            pair.head.substitutes.get(subject)?.other.as_ref()?;
        }
        let worked_before = |argument: &Argument| {
            let parts = base
                .and_then(|base| Some(base.provenance().parts(&base.graph.find(&self.address)?)));
            parts
                .into_iter()
                .flatten()
                .any(|(_, file, it)| without_layout(file.slice(&it.span)) == argument.written)
        };
        let is_harmless = |it: &Argument| is_label(&it.name) || worked_before(it);
        match self.cause {
            Cause::Guess(Guess::Release(_)) => Some(Control::ComesBack),
            Cause::Guess(_) if self.arguments.is_empty() => None,
            Cause::Guess(_) if !self.concerns_a_guess && self.arguments.iter().all(is_harmless) => {
                Some(Control::ComesBack)
            }
            Cause::Guess(_) => self
                .arguments
                .iter()
                .any(|it| it.bare.is_some())
                .then_some(Control::BareTemplate),
            Cause::Own | Cause::Gap(_) => None,
        }
    }
}
