//! Errors that were set aside, and what would show that one is the change's own after all.

use itertools::Itertools;

use super::{Comparison, ComparisonInput, Finding};
use crate::failure::signature::{MADE_UP, same_error};
use crate::hcl::graph::without_indexes;
use crate::hcl::{Edit, Outline};
use crate::model::{Depth, Diagnostic, PROVIDERS, Subject};
use crate::rewrite::values::SHORT_WORD;
use crate::text::pattern;
use crate::verdict::attribution::{Cause, Guess, SandboxGap};

#[derive(Clone, Debug)]
pub(crate) struct UnattributedError {
    pub(crate) finding: Finding,
    /// Of the block that it is about.
    pub(crate) address: String,
    pub(crate) cause: Cause,
    /// Whether any guess, or anything that this run built from one, is behind it.
    pub(crate) has_guess: bool,
    pub(super) substitute: Option<Subject>,
    pub(super) concerns_a_guess: bool,
    pub(super) names_nothing: bool,
    /// The arguments that guesses impact.
    pub(super) arguments: Vec<Argument>,
}

#[derive(Clone, Debug)]
pub(super) struct Argument {
    pub(super) name: String,
    pub(super) written: Vec<u8>,
    /// The file, and the edit that leaves only the interpolations of its template.
    pub(super) bare: Option<(String, Edit)>,
}

/// What an error must do, beyond coming back under other guesses and releases, to count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Control {
    ComesBack,
    /// Go away when the text around the guess does.
    BareTemplate,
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
