//! Errors that were set aside, and what would show that one is the change's own after all.

use itertools::Itertools;

use super::traced_root::TracedRoot;
use super::{Comparison, ComparisonInput, Finding, Stage};
use crate::failure::signature::{MADE_UP, same_error};
use crate::hcl::graph::{Symbol, without_indexes};
use crate::hcl::scanner::without_layout;
use crate::hcl::{Edit, Outline};
use crate::model::{Depth, Diagnostic, PROVIDERS, StepKind, StepResult, Subject, errors};
use crate::rewrite::values::SHORT_WORD;
use crate::text::pattern;
use crate::verdict::attribution::{
    Cause, Guess, Part, SandboxGap, concerns_a_guess, is_from_provider, is_label, substitute,
};

#[derive(Clone, Debug)]
pub(crate) struct UnattributedError {
    pub(crate) finding: Finding,
    /// Of the block that it is about.
    pub(crate) address: String,
    pub(crate) cause: Cause,
    /// Whether any guess, or anything that this run built from one, is behind it.
    pub(crate) has_guess: bool,
    substitute: Option<Subject>,
    concerns_a_guess: bool,
    names_nothing: bool,
    /// The arguments that guesses impact.
    arguments: Vec<Argument>,
}

#[derive(Clone, Debug)]
struct Argument {
    name: String,
    written: Vec<u8>,
    /// The file, and the edit that leaves only the interpolations of its template.
    bare: Option<(String, Edit)>,
}

/// What an error must do, beyond coming back under other guesses and releases, to count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Control {
    ComesBack,
    /// Go away when the text around the guess does.
    BareTemplate,
}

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
    /// Whether it is the same error of the same block, but for what was made up.
    pub(crate) fn is(&self, other: &Self) -> bool {
        let plain = |it: &Self| {
            let varying = pattern!(&format!(r"(?i){MADE_UP}[a-z0-9]*|{SHORT_WORD}\d*|\d+"));
            let [summary, detail] = [
                &it.finding.diagnostic.summary,
                &it.finding.diagnostic.detail,
            ]
            .map(|it| varying.replace_all(it, "x").into_owned());
            Diagnostic {
                summary,
                detail,
                ..Diagnostic::default()
            }
        };
        self.address == other.address && same_error(&plain(self), &plain(other))
    }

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

    /// Whether the emulator lacks an object that it would have if every account had it.
    pub(crate) fn is_about_the_catalogue(&self) -> bool {
        let Diagnostic {
            summary, detail, ..
        } = &self.finding.diagnostic;
        let mut catalogues = PROVIDERS.iter().filter_map(|it| it.catalogue);
        self.cause == Cause::Gap(SandboxGap::Object)
            && catalogues.any(|it| summary.contains(it) || detail.contains(it))
    }

    /// The variable or workspace whose guess names a key or a file that is not there.
    pub(crate) fn refused_guess(&self) -> Option<&str> {
        match &self.cause {
            Cause::Guess(Guess::Value(name)) if self.names_nothing => Some(name),
            _ => None,
        }
    }

    /// Whether it leaves the effect of an edited block unknown, and is not just the limit of an emulator.
    pub(crate) fn hides_a_mistake(&self) -> bool {
        match &self.cause {
            Cause::Own
            | Cause::Gap(
                SandboxGap::Answer
                | SandboxGap::ReadBack
                | SandboxGap::LookUp
                | SandboxGap::Provider(_),
            ) => false,
            Cause::Gap(SandboxGap::Object) => !self.has_guess,
            Cause::Guess(_) | Cause::Gap(_) => true,
        }
    }
}

impl ComparisonInput {
    /// With each substitute that gave one of these errors swapped for its other neighbour.
    pub(crate) fn on_other_releases(&self, suspects: &[(UnattributedError, Control)]) -> Self {
        let mut pair = self.clone();
        for subject in suspects
            .iter()
            .filter_map(|(it, _)| it.substitute.as_ref())
            .unique()
        {
            for side in pair.base.iter_mut().chain([&mut pair.head]) {
                if let Some(substitute) = side.substitutes.get_mut(subject)
                    && let Some(other) = substitute.other.take()
                {
                    side.toolchain = side.toolchain.with(subject, &other);
                    substitute.ran = other;
                }
            }
        }
        pair
    }

    /// With only the guesses left in the templates that these errors rest on.
    pub(crate) fn without_text<'a>(
        &self,
        suspects: impl Iterator<Item = &'a UnattributedError>,
    ) -> Self {
        let mut pair = self.clone();
        let edits = suspects
            .flat_map(|it| &it.arguments)
            .filter_map(|it| it.bare.clone());
        for (path, edits) in edits.into_group_map() {
            let files = &mut pair.head.configuration.files;
            let edited = Outline::new(&path, files.get(&path).unwrap_or_default()).edited(edits);
            files.replace(&path, edited);
        }
        pair
    }
}

impl Comparison {
    /// Whether the block got through every step with nothing against it.
    pub(crate) fn clears(&self, address: &str, depth: Depth) -> bool {
        let is_it = |other: &str| without_indexes(other) == address;
        self.depth >= depth
            && !self.findings.iter().any(Finding::is_new_error)
            && !self.unverified.iter().any(|it| is_it(&it.address))
    }

    pub(crate) fn confirm(&mut self, suspect: UnattributedError) {
        self.unverified
            .retain(|it| without_indexes(&it.address) != suspect.address);
        self.findings.push(suspect.finding);
    }
}
