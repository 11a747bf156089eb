//! One sandbox, and the rounds of steps that it is asked for.

use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use serde::de::DeserializeOwned;

use super::Shared;
use super::memory::Key;
use super::script::{Answered, Script, add_needs, outline};
use super::supplies::{Need, Supplies};
use crate::environment::Blueprint;
use crate::probe::protocol::{Begun, Reply, Request, Round};
use crate::probe::{Observation, Scenario, Step, Toolchain, Untestable};
use crate::sandbox::{Answer, Worker};

/// One sandbox kept open, for loops that must not pay for a new one each round.
///
/// A round that is remembered does not run. If a later one must, those before it run first.
pub(crate) struct Session {
    lab: Arc<Shared>,
    expected: Vec<Toolchain>,
    script: Option<Script>,
    live: Option<Live>,
    /// Stands for all that the session has been asked, since any of it may have left a mark in the
    /// sandbox. So one configuration cannot plant a result for another.
    lineage: Key,
    /// Why the state that `resume` would go on with is gone.
    lost: Option<Untestable>,
}

pub(super) struct Live {
    worker: Worker,
    supplies: Supplies,
    /// Whether a configuration has been in this sandbox.
    is_used: bool,
    /// The environment that the present script began in, and how many of its rounds have run.
    progress: Option<(Blueprint, usize)>,
}

impl Session {
    pub(super) fn new(lab: Arc<Shared>, attempt: usize) -> Self {
        let settings = &lab.settings;
        let build = (env!("CARGO_PKG_VERSION"), env!("TFSLEUTH_SOURCE_DIGEST"));
        Self {
            lineage: Key::of(&(build, &settings.limits, settings.provider_host, attempt)),
            lab,
            expected: Vec::new(),
            script: None,
            live: None,
            lost: None,
        }
    }

    /// Starts from empty state and fresh services. The sandbox is replaced only if it lacks a release.
    pub(crate) async fn run(&mut self, scenario: &Scenario) -> Result<Observation> {
        (self.script, self.lost) = (Some(Script::new(scenario)), None);
        if let Some(live) = &mut self.live {
            live.progress = None;
        }
        self.resume(&scenario.steps).await
    }

    /// Goes on with the state and services that the last call left, even if a step failed.
    pub(crate) async fn resume(&mut self, steps: &[Step]) -> Result<Observation> {
        if let Some(reason) = &self.lost {
            return Ok(untested(reason.clone()));
        }
        let mut script = self.script.take().context("there is no run to resume")?;
        script.add(steps);
        // Boxed, since downloads and sandboxes make this future too large for its callers' stacks.
        let answer = Box::pin(self.answer(&mut script)).await;
        let never_began = script.answers.is_empty();
        self.script = Some(script);
        let reason: Untestable = match answer {
            Ok(observation) => return Ok(observation),
            Err(error) => error.downcast()?,
        };
        if never_began || !matches!(reason, Untestable::Unavailable(_)) {
            self.lost = Some(reason.clone());
        }
        Ok(untested(reason))
    }

    /// Mounts these releases, and their services, in every later run, for `resume` to upgrade to.
    pub(crate) fn expect(&mut self, toolchain: Toolchain) {
        self.expected.push(toolchain);
    }

    /// An [`Untestable`] error means that the round did not run to its end.
    async fn answer(&mut self, script: &mut Script) -> Result<Observation> {
        let lab = self.lab.clone();
        let blueprint = script.blueprint(&self.expected, &lab.settings.services);
        let needs = script.needs(&blueprint);
        let question = Key::of(&(&self.lineage, script.news(), &blueprint));
        let known: Option<Vec<_>> = needs.iter().map(|need| lab.known_digest(need)).collect();
        let recall = |digests: Vec<String>| {
            let key = Key::of(&(&question, digests));
            let recalled = lab.memory.recall_result::<Observation>(&key);
            (key, recalled)
        };
        let (key, observation) = if let Some((key, Some(recalled))) = known.map(recall) {
            (key, recalled)
        } else {
            let mut wanted = needs.clone();
            add_needs(&mut wanted, self.expected.iter().flat_map(Need::of));
            let supplies = lab.fetch(&wanted).await?;
            match recall(supplies.digests(&needs).map_err(Untestable::Unavailable)?) {
                (key, Some(recalled)) => (key, recalled),
                (key, None) => {
                    let _slot = lab.slots.take(supplies.appetite()).await?;
                    let _task = lab.progress.task(script.label());
                    let live = self.ready(script, &blueprint, &needs, supplies).await?;
                    let observation = self.play(live, script).await?;
                    if is_lasting(&observation) {
                        lab.memory.remember(&key, &observation);
                    }
                    (key, observation)
                }
            }
        };
        let outline = outline(&observation);
        self.lineage = Key::of(&(&key, &outline));
        script.answers.push(Answered { key, outline });
        Ok(observation)
    }

    /// A sandbox in which the script has begun.
    async fn ready(
        &mut self,
        script: &Script,
        blueprint: &Blueprint,
        needs: &[Need],
        supplies: Supplies,
    ) -> Result<Live> {
        if let Some(mut live) = self.live.take().filter(|live| live.supplies.covers(needs)) {
            let has_begun = matches!(&live.progress, Some((begun, _)) if begun == blueprint);
            // What an earlier scenario left behind may be in the way, and a new sandbox has none of it.
            if has_begun || live.begin(&self.lab, script, blueprint).await.is_ok() {
                return Ok(live);
            }
        }
        let mut live = Live::start(&self.lab, supplies).await?;
        live.begin(&self.lab, script, blueprint).await?;
        Ok(live)
    }

    /// Runs the last round, after any that this sandbox has not seen.
    async fn play(&mut self, mut live: Live, script: &Script) -> Result<Observation> {
        let (blueprint, played) = live.progress.take().context("the script has not begun")?;
        for (round, answered) in script.rounds.iter().zip(&script.answers).skip(played) {
            let again = live.run(round).await?;
            if outline(&again) != answered.outline {
                self.lab.memory.forget(&answered.key);
                let reason = "the earlier steps ended differently when they were run again";
                let changed = || Untestable::Environment(reason.to_owned());
                return Err(again.untestable.unwrap_or_else(changed).into());
            }
        }
        let observation = live.run(script.rounds.last().context("no steps")?).await?;
        live.progress = Some((blueprint, script.rounds.len()));
        self.live = Some(live);
        Ok(observation)
    }
}

impl Live {
    pub(super) async fn start(lab: &Shared, supplies: Supplies) -> Result<Self> {
        let mut live = Self {
            worker: lab.sandbox().await?.start(supplies.mounts()).await?,
            supplies,
            is_used: false,
            progress: None,
        };
        live.ask::<()>(&Request::Equip(lab.kit(&live.supplies)))
            .await?;
        Ok(live)
    }

    async fn begin(&mut self, lab: &Shared, script: &Script, blueprint: &Blueprint) -> Result<()> {
        let request = Request::Begin(Box::new(script.begin(blueprint)));
        let was_used = std::mem::replace(&mut self.is_used, true);
        let learned = self.ask::<Begun>(&request).await??;
        if !was_used {
            lab.keep_descriptions(&self.supplies, &learned);
        }
        self.progress = Some((blueprint.clone(), 0));
        Ok(())
    }

    async fn run(&mut self, round: &Round) -> Result<Observation> {
        let observation = self.ask(&Request::Run(round.clone())).await?;
        ensure!(
            fits(&observation, round.steps.len()),
            "the worker's reply does not fit the steps that it was given"
        );
        Ok(observation)
    }

    pub(super) async fn ask<T: DeserializeOwned>(&mut self, request: &Request) -> Result<T> {
        match self.worker.ask::<Reply<T>>(request).await? {
            Answer::Reply(Reply { answer, log }) => {
                for line in log {
                    tracing::debug!("worker: {}", line.escape_debug());
                }
                Ok(answer)
            }
            Answer::HitLimit(reason) => Err(Untestable::Limit(reason).into()),
        }
    }
}

fn untested(reason: Untestable) -> Observation {
    Observation {
        steps: Vec::new(),
        untestable: Some(reason),
    }
}

/// Callers index the results by step, and take silence after the last for a pass.
fn fits(observation: &Observation, asked: usize) -> bool {
    let ran = observation.steps.len();
    match observation.steps.iter().position(|step| step.failed) {
        Some(failed) => failed + 1 == ran && ran <= asked,
        None => ran == asked && observation.untestable.is_none(),
    }
}

/// Whether another run would see the same.
fn is_lasting(observation: &Observation) -> bool {
    let is_mute_death = |step: &crate::probe::StepResult| {
        let mut summaries = step.diagnostics.iter().map(|found| found.summary.as_str());
        step.panic.is_none()
            && summaries.any(|it| ["Plugin did not respond", "Request cancelled"].contains(&it))
    };
    match &observation.untestable {
        // Loading can also fail on a machine that is too busy for the engine's patience.
        Some(Untestable::Unloadable(reason)) => !reason.contains("timeout"),
        Some(_) => false,
        None => !observation.steps.iter().any(is_mute_death),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::probe::StepResult;

    fn observed(failures: &[bool]) -> Observation {
        let step = |failed: &bool| StepResult {
            failed: *failed,
            ..StepResult::default()
        };
        Observation {
            steps: failures.iter().map(step).collect(),
            untestable: None,
        }
    }

    #[test]
    fn a_reply_must_fit_the_steps_asked_for() {
        for fitting in [&[false, false][..], &[false, true], &[true]] {
            assert!(fits(&observed(fitting), 2), "{fitting:?}");
        }
        for unfitting in [&[][..], &[false], &[true, false], &[false, false, true]] {
            assert!(!fits(&observed(unfitting), 2), "{unfitting:?}");
        }
    }

    #[test]
    fn limits_and_broken_environments_are_not_remembered() {
        assert!(is_lasting(&observed(&[true])));
        assert!(is_lasting(&untested(Untestable::Unloadable(String::new()))));
        for passing in [
            Untestable::Limit,
            Untestable::Environment,
            Untestable::Unavailable,
        ] {
            assert!(!is_lasting(&untested(passing(String::new()))));
        }
    }
}
