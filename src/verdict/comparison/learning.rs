//! The placeholders that get a plan past what is not the configuration's fault.

use super::traced_root::TracedRoot;
use crate::hcl::graph::{Symbol, Symbols};
use crate::model::{Diagnostic, StepKind, StepResult, errors};
use crate::rewrite::placeholders::Placeholders;
use crate::text::pattern;
use crate::verdict::attribution::{Cause, Guess, SandboxGap};

impl TracedRoot<'_> {
    /// Returns whether any is new.
    pub(crate) fn learn(&self, step: &StepResult, placeholders: &mut Placeholders) -> bool {
        let mut learnt = false;
        let before = placeholders.clone();
        for error in errors(step) {
            let cause = self.cause(error, StepKind::Plan, step);
            let Some(reason) = cause.excuse() else {
                continue;
            };
            // Another error's remedy may be this one's too, so a block is given up only if no other is left.
            let gentler = |from: &Placeholders| self.mend_guess(error, &mut from.clone());
            learnt |= match &cause {
                Cause::Gap(SandboxGap::Provider(provider)) => {
                    let complaint = self.concealed(error.clone()).summary;
                    let complaint = complaint.lines().next().unwrap_or_default();
                    placeholders.replace_provider(provider, &format!("{reason} ({complaint})"))
                }
                Cause::Guess(Guess::Value(_)) if gentler(&before) => {
                    self.mend_guess(error, placeholders)
                }
                _ => (self.owner(error).and_then(|owner| self.dispensable(owner)))
                    .is_some_and(|it| placeholders.replace(&self.graph, &it, &reason)),
            };
        }
        learnt
    }

    /// Gives placeholders the attribute that they lack, or replaces look-ups that came back empty.
    fn mend_guess(&self, error: &Diagnostic, placeholders: &mut Placeholders) -> bool {
        let behind: Symbols = self.provenance().behind(error);
        let missing = pattern!(r#"attribute named "([^"]+)""#).captures(&error.detail);
        let mut mended = false;
        for symbol in behind
            .iter()
            .filter(|it| self.graph.object(it).is_some() || it.is_call())
        {
            match (self.filled.made_up.get(symbol), &missing) {
                (Some(reason), Some(name)) => {
                    mended |= placeholders.add_attribute(&self.graph, symbol, reason, &name[1])
                }
                (None, _) if self.provenance().is_account_specific(symbol) => {
                    mended |=
                        placeholders.replace(&self.graph, symbol, &SandboxGap::LookUp.reason());
                }
                _ => {}
            }
        }
        mended
    }

    /// What to take out so that the rest can be planned.
    fn dispensable(&self, owner: Symbol) -> Option<Symbol> {
        // A variable loses only its validations. If that was no cure, its argument is guessed.
        let Some(parameter) = self.graph.parameter(&owner) else {
            return Some(owner).filter(|it| it.kind() != "module");
        };
        let (_, variable) = self.graph.declarations(&parameter).next()?;
        let has_rules =
            variable.get("validation").is_some() && !self.filled.made_up.contains_key(&parameter);
        Some(if has_rules { parameter } else { owner })
    }
}
