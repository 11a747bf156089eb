//! One side, with its placeholders in and its references traced.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Side;
use super::unattributed::UnattributedError;
use crate::hcl::Outline;
use crate::hcl::graph::{Graph, Symbol};
use crate::model::{Diagnostic, StepKind, StepResult, VENDORED, errors};
use crate::rewrite::placeholders::{Filled, Placeholders, lift_guards, variable_files};
use crate::text::Redactor;
use crate::verdict::attribution::{Cause, Provenance, SandboxGap, attribute, is_missing_file};
use crate::verdict::secrets;

pub(crate) struct TracedRoot<'a> {
    pub(crate) side: &'a Side,
    pub(crate) graph: Graph,
    pub(crate) variable_files: Vec<Outline>,
    /// As it last ran.
    pub(crate) filled: Filled,
    /// Every error so far that was not its own.
    pub(crate) excused: Vec<UnattributedError>,
    /// The errors of `prevent_destroy`. Once there are any, it is planned without its guards.
    pub(crate) refusals: Vec<Diagnostic>,
    /// The blocks whose errors cannot be the change's doing.
    pub(crate) bystanders: BTreeSet<String>,
}

/// Whether `prevent_destroy` gave it.
pub(crate) fn is_guards(error: &Diagnostic) -> bool {
    error
        .summary
        .to_lowercase()
        .ends_with("instance cannot be destroyed")
}

impl<'a> TracedRoot<'a> {
    /// Ready to validate.
    pub(crate) fn new(side: &'a Side, placeholders: &Placeholders) -> Result<Self> {
        let graph = Graph::new(&side.configuration);
        let filled = placeholders.fill(&side.configuration, &graph, false)?;
        Ok(Self {
            side,
            graph,
            variable_files: variable_files(&side.configuration),
            filled,
            excused: Vec::new(),
            refusals: Vec::new(),
            bystanders: side.bystanders.clone(),
        })
    }

    pub(crate) fn refill(&mut self, placeholders: &Placeholders) -> Result<()> {
        self.filled = placeholders.fill(&self.side.configuration, &self.graph, true)?;
        if !self.refusals.is_empty() {
            lift_guards(&mut self.filled.configuration);
        }
        Ok(())
    }

    /// Returns whether a plan has the first such errors. They count only if the change is certain.
    pub(crate) fn note_refusals(&mut self, plan: &StepResult) -> bool {
        let is_first = self.refusals.is_empty();
        let refusals = errors(plan).filter(|it| is_guards(it) && is_first);
        self.refusals.extend(refusals.cloned());
        is_first && !self.refusals.is_empty()
    }

    pub(crate) fn provenance(&self) -> Provenance<'_> {
        let substitutes = self
            .side
            .substitutes
            .iter()
            .filter(|(subject, it)| self.side.toolchain.version_of(subject) == Some(&it.ran));
        Provenance {
            configuration: &self.side.configuration,
            graph: &self.graph,
            made_up: &self.filled.made_up,
            substitutes: substitutes.map(|(it, _)| it.clone()).collect(),
            is_fragment: false,
        }
    }

    pub(crate) fn cause(&self, error: &Diagnostic, kind: StepKind, step: &StepResult) -> Cause {
        let is_a_bystander = |it: Symbol| self.bystanders.contains(&self.graph.address(&it));
        let is_unedited = |it: Symbol| self.side.unedited.contains(&self.graph.address(&it));
        match attribute(error, kind, step, &self.provenance()) {
            Cause::Own if self.owner(error).is_some_and(is_a_bystander) => {
                let Diagnostic {
                    summary, detail, ..
                } = self.concealed(error.clone());
                let said = format!("{summary}. {}", detail.lines().next().unwrap_or_default());
                Cause::Gap(SandboxGap::Bystander(
                    said.trim_end_matches(['.', ' ']).to_owned(),
                ))
            }
            // No release takes a file away, so the pipeline must supply it.
            Cause::Own if is_missing_file(error) && self.owner(error).is_some_and(is_unedited) => {
                Cause::Gap(SandboxGap::File)
            }
            Cause::Guess(_) if self.reads_a_lacking_output(error) => Cause::Own,
            cause => cause,
        }
    }

    /// That an output is gone is known, whatever is made up of the others.
    fn reads_a_lacking_output(&self, error: &Diagnostic) -> bool {
        let links = &self.side.configuration.links;
        let is_named = |name: &String| {
            error
                .detail
                .contains(&format!("attribute named \"{name}\""))
        };
        !links.is_empty()
            && (self.provenance().behind(error).iter())
                .filter_map(|it| links.get(&self.graph.address(it)))
                .any(|it| it.lacking.iter().any(is_named))
    }

    pub(crate) fn owner(&self, diagnostic: &Diagnostic) -> Option<Symbol> {
        self.provenance().owner(diagnostic)
    }

    /// Without what it quotes of a secret.
    pub(crate) fn concealed(&self, diagnostic: Diagnostic) -> Diagnostic {
        let mut redactor = Redactor::default();
        secrets::add_derived(&mut redactor, &diagnostic, &self.provenance());
        Diagnostic {
            summary: redactor.redact(&diagnostic.summary),
            detail: redactor.redact(&diagnostic.detail),
            ..diagnostic
        }
    }

    /// In the user's own files.
    pub(crate) fn place(&self, diagnostic: &Diagnostic) -> (Option<String>, Option<u32>) {
        match self
            .provenance()
            .file(diagnostic)
            .filter(|file| !file.starts_with(VENDORED))
        {
            Some(file) if self.side.configuration.files.get(&file).is_some() => {
                (Some(file), diagnostic.line)
            }
            _ => self
                .owner(diagnostic)
                .and_then(|it| self.graph.place(&it))
                .unzip(),
        }
    }

    pub(crate) fn is_made_up(&self, address: &str) -> bool {
        self.graph
            .find(address)
            .is_some_and(|it| self.filled.made_up.contains_key(&it))
    }

    /// The resources that placeholders stand for.
    pub(crate) fn skipped_resources(&self) -> impl Iterator<Item = &Symbol> {
        let is_resource = |it: &&Symbol| {
            self.graph
                .object(it)
                .is_some_and(|it| it.name == "resource")
        };
        self.filled.made_up.keys().filter(is_resource)
    }
}
