//! Completes fragments as a triage does, many at a time, until they plan under the old release.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use super::trial::Trial;
use crate::failure::signature::{Resource, describe_failure};
use crate::hcl;
use crate::hcl::attributes::referenced_attributes;
use crate::hcl::references::declared_by;
use crate::model::{
    Api, Configuration, Diagnostic, Fetched, ProviderId, RunMode, Scenario, Step, Subject,
    Toolchain, errors,
};
use crate::report::Remark;
use crate::rewrite::repair::{Complaint, Draft, Hints};
use crate::runner::Session;
use crate::verdict::release::batch::{Batch, unwrapped, unwrapped_error};
use crate::verdict::release::example::Example;

/// Of one fragment. Errors come in layers, and a value may take several candidates.
const MOST_ROUNDS: usize = 10;

struct Fragment {
    name: String,
    draft: Draft,
    configuration: Configuration,
    is_documentation: bool,
    rounds: usize,
}

struct Completion<'a> {
    trial: &'a Trial<'a>,
    session: Session,
    toolchain: Toolchain,
    failures: Vec<Remark>,
}

/// What plans, and all that had to be left out.
pub(super) async fn complete(
    trial: &Trial<'_>,
    examples: Vec<Example>,
) -> Result<(Vec<Example>, Vec<Remark>)> {
    let mut fragments = Vec::new();
    for example in examples {
        fragments.push(Fragment::new(trial, example).await?);
    }
    let batch = trial.fragments(fragments.iter().map(|it| &it.configuration));
    let mut completion = Completion {
        trial,
        session: trial.context.runner.session(),
        toolchain: trial.side(batch.configuration).await?.required()?.toolchain,
        failures: Vec::new(),
    };
    for step in [Step::Validate, Step::Plan] {
        fragments = completion.mend_until_it_passes(fragments, step).await?;
    }
    let completed = fragments.into_iter().map(|it| Example {
        name: it.name,
        configuration: it.configuration,
        varied: (it.draft.has_guesses()).then(|| it.draft.varied().configurations().remove(0)),
        is_fragment: true,
        is_documentation: it.is_documentation,
    });
    Ok((completed.collect(), completion.failures))
}

/// The provider whose examples serve this one too.
pub(super) fn beta_twin(provider: &ProviderId) -> ProviderId {
    ProviderId {
        name: format!("{}-beta", provider.name),
        ..provider.clone()
    }
}

impl Fragment {
    /// With the repairs that need no run. Of other providers it keeps those that need no service.
    async fn new(trial: &Trial<'_>, example: Example) -> Result<Self> {
        let (engine, engine_version) = (
            trial.toolchain.engine,
            trial.toolchain.engine_version.clone(),
        );
        let hints = Hints {
            engine_version,
            stated: BTreeMap::new(),
            plan_must_settle: true,
            error: String::new(),
        };
        let mut draft = Draft::new(vec![example.configuration], hints);
        draft.mend_syntax();
        draft.name_sources(std::slice::from_ref(trial.provider));
        draft.leave_out("it needs more than the provider", |_, _, block| {
            matches!(
                block.name.as_str(),
                "module" | "import" | "moved" | "removed"
            )
        });
        let providers = hcl::requirements(&draft.configurations()[0]).providers;
        for other in providers.keys().filter(|it| *it != trial.provider) {
            let subject = Subject::Provider(other.clone());
            if *other == beta_twin(trial.provider) {
                draft.substitute_provider(other, trial.provider);
            } else if !(other.is_official() && other.facts().api == Api::None)
                || matches!(
                    trial.context.versions(engine, &subject).await?,
                    Fetched::Unavailable(_)
                )
            {
                draft.leave_out_provider(other);
            }
        }
        draft.supply_what_is_missing(&trial.schemas);
        Ok(Self {
            name: example.name,
            configuration: draft.configurations().remove(0),
            draft,
            is_documentation: example.is_documentation,
            rounds: 0,
        })
    }
}

impl Completion<'_> {
    async fn mend_until_it_passes(
        &mut self,
        all: Vec<Fragment>,
        step: Step,
    ) -> Result<Vec<Fragment>> {
        let (mut waiting, mut passed) = (vec![all], Vec::new());
        while let Some(mut group) = waiting.pop() {
            if group.is_empty() {
                continue;
            }
            let batch = self
                .trial
                .fragments(group.iter().map(|it| &it.configuration));
            let Some((mut blamed, why)) = self.run(&batch, &step).await? else {
                passed.extend(group);
                continue;
            };
            if blamed.is_empty() && batch.is_alone() {
                self.give_up(&group[0], why);
            } else if blamed.is_empty() {
                waiting.extend([group.split_off(group.len() / 2), group]);
            } else {
                let mut again = Vec::new();
                for (position, mut fragment) in group.into_iter().enumerate() {
                    match blamed.remove(&position) {
                        Some(errors) if self.mend(&mut fragment, &errors) => again.push(fragment),
                        Some(_) => {}
                        // One mistake can stop a validation, but a plan goes on past it.
                        None if step == Step::Plan => passed.push(fragment),
                        None => again.push(fragment),
                    }
                }
                waiting.push(again);
            }
        }
        Ok(passed)
    }

    /// If it fails: the errors of each fragment that can be told to have some, and what went wrong.
    async fn run(
        &mut self,
        batch: &Batch,
        step: &Step,
    ) -> Result<Option<(BTreeMap<usize, Vec<Diagnostic>>, String)>> {
        let scenario = Scenario {
            toolchain: self.toolchain.clone(),
            configuration: batch.configuration.clone(),
            conditions: RunMode {
                simulation: Some(referenced_attributes([&batch.configuration])),
                ..RunMode::default()
            },
            steps: vec![step.clone()],
        };
        let mut observation = self.session.run(&scenario).await?;
        if let Some(why) = observation.untestable {
            return Ok(Some((BTreeMap::new(), why.to_string())));
        }
        let Some(result) = observation.steps.pop().filter(|it| it.failed) else {
            return Ok(None);
        };
        let blamed = errors(&result)
            .filter(|_| result.panic.is_none())
            .filter_map(|it| Some((batch.owner_of(it)?, unwrapped_error(it))));
        let blamed = blamed.into_group_map().into_iter().collect();
        Ok(Some((blamed, unwrapped(&describe_failure(&result)))))
    }

    /// Returns whether anything is left to run. A block that cannot be mended is left out.
    fn mend(&mut self, fragment: &mut Fragment, errors: &[Diagnostic]) -> bool {
        let (draft, schemas) = (&mut fragment.draft, &self.trial.schemas);
        let complaint = Complaint {
            revision: 0,
            errors: errors.iter().collect(),
        };
        fragment.rounds += 1;
        if fragment.rounds > MOST_ROUNDS || !draft.mend(&complaint, schemas) {
            let failing = errors.iter().filter_map(Resource::of);
            let failing = failing.map(|it| it.to_string()).collect_vec();
            let is_cured = fragment.rounds <= MOST_ROUNDS
                && draft.leave_out("it fails under the old release", |_, _, block| {
                    block.name == "output"
                        || declared_by(block).iter().any(|it| failing.contains(it))
                });
            let reasons = errors.iter().map(|it| match Resource::of(it) {
                Some(resource) => format!("`{resource}`: {}", it.summary),
                None => it.summary.clone(),
            });
            for reason in reasons.unique().collect_vec() {
                self.give_up(fragment, reason);
            }
            if !is_cured {
                return false;
            }
            fragment.draft.supply_what_is_missing(&self.trial.schemas);
        }
        fragment.configuration = fragment.draft.configurations().remove(0);
        let requirements = hcl::requirements(&fragment.configuration);
        !requirements.types_of(self.trial.provider).is_empty()
            || fragment.configuration.mentions("provider \"")
    }

    fn give_up(&mut self, fragment: &Fragment, why: String) {
        self.failures.push(Remark::new(&fragment.name, &why));
    }
}
