//! One sandbox, and the rounds of steps that it is asked for.

use std::sync::Arc;

use anyhow::{Context as _, Result};

use super::Shared;
use super::cache::Key;
use super::mounts::{Mounts, Need};
use super::script::{Answered, Script, add_needs, outline};
use super::worker_client::WorkerClient;
use crate::failure::signature::is_dead_plugin;
use crate::model::{Observation, Scenario, ServicePlan, Step, StepResult, Toolchain, Untestable};

/// One sandbox kept open, for loops that must not pay for a new one each round.
///
/// A round that is remembered does not run. If a later one must, those before it run first,
/// back to the last that saved its state.
pub(crate) struct Session {
    runner: Arc<Shared>,
    expected: Vec<Toolchain>,
    expects_services: bool,
    script: Option<Script>,
    client: Option<WorkerClient>,
    /// Stands for all that the session has been asked, since any of it may have left a mark in the
    /// sandbox. So one configuration cannot plant a result for another.
    lineage: Key,
    /// Why the state that `resume` would go on with is gone.
    lost: Option<Untestable>,
}

impl Session {
    pub(super) fn new(runner: Arc<Shared>, attempt: usize) -> Self {
        let settings = &runner.settings;
        let build = (env!("CARGO_PKG_VERSION"), env!("TFSLEUTH_SOURCE_DIGEST"));
        Self {
            lineage: Key::of(&(build, &settings.limits, settings.provider_host, attempt)),
            runner,
            expected: Vec::new(),
            expects_services: false,
            script: None,
            client: None,
            lost: None,
        }
    }

    /// Starts from empty state and fresh services. The sandbox is replaced only if it lacks a release.
    pub(crate) async fn run(&mut self, scenario: &Scenario) -> Result<Observation> {
        (self.script, self.lost) = (Some(Script::new(scenario)), None);
        if let Some(client) = &mut self.client {
            client.progress = None;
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

    /// Mounts these releases in every later run, for `resume` to upgrade to.
    pub(crate) fn expect(&mut self, toolchain: Toolchain) {
        self.expected.push(toolchain);
    }

    /// Mounts and starts the services from the first round on, since a later one will plan or apply.
    pub(crate) fn expect_services(&mut self) {
        self.expects_services = true;
    }

    /// An [`Untestable`] error means that the round did not run to its end.
    async fn answer(&mut self, script: &mut Script) -> Result<Observation> {
        let runner = self.runner.clone();
        let service_plan = script.service_plan(&self.expected, &runner.settings.services);
        let needs = script.needs(&service_plan);
        let question = self.question(script, &service_plan);
        let known: Option<Vec<_>> = needs.iter().map(|need| runner.known_digest(need)).collect();
        let recall = |digests: Vec<String>| {
            let key = Key::of(&(&question, digests));
            let recalled = runner.cache.recall_result::<Observation>(&key);
            (key, recalled)
        };
        let (key, observation) = if let Some((key, Some(recalled))) = known.map(recall) {
            (key, recalled)
        } else {
            let mut wanted = needs.clone();
            add_needs(&mut wanted, self.expected.iter().flat_map(Need::of));
            if self.expects_services {
                add_needs(&mut wanted, Need::of_services(&service_plan));
            }
            let mounts = runner.fetch(&wanted).await?;
            match recall(mounts.digests(&needs).map_err(Untestable::Unavailable)?) {
                (key, Some(recalled)) => (key, recalled),
                (key, None) => {
                    let _slot = runner.slots.take(mounts.footprint()).await?;
                    let _task = runner.progress.task(script.label());
                    let client = self.ready(script, &service_plan, &needs, mounts).await?;
                    let observation = self.play(client, script).await?;
                    if is_lasting(&observation) {
                        runner.cache.remember(&key, &observation);
                    }
                    (key, observation)
                }
            }
        };
        script.answers.push(self.take_in(key, &observation));
        Ok(observation)
    }

    /// All that the last round's result depends on, but for the releases' digests.
    fn question(&self, script: &Script, service_plan: &ServicePlan) -> Key {
        Key::of(&(&self.lineage, script.news(), service_plan))
    }

    fn take_in(&mut self, key: Key, observation: &Observation) -> Answered {
        let outline = outline(observation);
        self.lineage = Key::of(&(&key, &outline));
        let saved = observation.steps.last().and_then(|it| it.saved.clone());
        Answered {
            key,
            outline,
            saved,
        }
    }

    /// A sandbox in which the script has begun.
    async fn ready(
        &mut self,
        script: &Script,
        service_plan: &ServicePlan,
        needs: &[Need],
        mounts: Mounts,
    ) -> Result<WorkerClient> {
        let begin = || script.begin(service_plan, self.expects_services);
        if let Some(mut client) = self
            .client
            .take()
            .filter(|client| client.mounts.covers(needs))
        {
            let has_begun = matches!(&client.progress, Some((begun, _)) if begun == service_plan);
            // What an earlier scenario left behind may be in the way, and a new sandbox has none of it.
            if has_begun || client.begin(&self.runner, begin()).await.is_ok() {
                return Ok(client);
            }
        }
        let mut client = WorkerClient::start(&self.runner, mounts).await?;
        client.begin(&self.runner, begin()).await?;
        Ok(client)
    }

    /// Runs the last round, after any that this sandbox has not seen.
    async fn play(&mut self, mut client: WorkerClient, script: &Script) -> Result<Observation> {
        let (service_plan, mut played) =
            client.progress.take().context("the script has not begun")?;
        if let Some((round, rounds)) = script.shortcut().filter(|(_, rounds)| played < *rounds) {
            client.run(&round).await?.untestable.map_or(Ok(()), Err)?;
            played = rounds;
        }
        for (round, answered) in script.rounds.iter().zip(&script.answers).skip(played) {
            let again = client.run(round).await?;
            if outline(&again) != answered.outline {
                self.runner.cache.forget(&answered.key);
                let reason = "the earlier steps ended differently when they were run again";
                let changed = || Untestable::Environment(reason.to_owned());
                return Err(again.untestable.unwrap_or_else(changed).into());
            }
        }
        let observation = client
            .run(script.rounds.last().context("no steps")?)
            .await?;
        client.progress = Some((service_plan, script.rounds.len()));
        self.client = Some(client);
        Ok(observation)
    }
}

fn untested(reason: Untestable) -> Observation {
    Observation {
        steps: Vec::new(),
        untestable: Some(reason),
    }
}

/// Whether another run would see the same.
fn is_lasting(observation: &Observation) -> bool {
    let is_mute_death =
        |step: &StepResult| step.panic.is_none() && step.diagnostics.iter().any(is_dead_plugin);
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
    use crate::model::{EngineKind, Version};
    use crate::release::Releases;
    use crate::runner::Runner;
    use crate::settings::{Settings, Trust};

    fn session(attempt: usize, change: fn(&mut Settings)) -> Session {
        let mut settings = Settings::defaults("unused".into());
        change(&mut settings);
        let releases = Releases::new(&settings, Trust::Trusted, Default::default()).unwrap();
        Runner::new(&settings, Trust::Trusted, releases, Default::default()).session_for(attempt)
    }

    #[test]
    fn a_result_is_kept_apart_by_all_that_could_change_it() {
        let mut script = Script::new(&Scenario {
            toolchain: Toolchain {
                engine: EngineKind::Terraform,
                engine_version: Version::new(1, 5, 7),
                providers: Default::default(),
            },
            configuration: Default::default(),
            conditions: Default::default(),
            steps: Vec::new(),
        });
        script.add(&[Step::Plan]);
        let question = |session: Session| session.question(&script, &ServicePlan::default());
        let plain = question(session(0, |_| {}));
        assert_eq!(plain, question(session(0, |settings| settings.jobs += 1)));

        let mut used = session(0, |_| {});
        used.take_in(Key::of(&"another configuration"), &Observation::default());
        for other in [
            used,
            session(1, |_| {}),
            session(0, |settings| settings.provider_host = false),
            session(0, |settings| settings.limits.probe_memory += 1),
        ] {
            assert_ne!(plain, question(other));
        }
    }

    #[test]
    fn limits_and_broken_environments_are_not_remembered() {
        assert!(is_lasting(&Observation::default()));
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
