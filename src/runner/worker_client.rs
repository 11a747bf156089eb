//! A running worker. What it replies is untrusted.

use anyhow::{Result, ensure};
use serde::de::DeserializeOwned;

use super::Shared;
use super::mounts::Mounts;
use crate::model::protocol::{Begin, Begun, Reply, Request, Round};
use crate::model::{Observation, ServicePlan, Untestable};
use crate::sandbox::{Answer, Worker};

pub(super) struct WorkerClient {
    worker: Worker,
    pub(super) mounts: Mounts,
    /// Whether a configuration has been in this sandbox.
    is_used: bool,
    /// The environment that the present script began in, and how many of its rounds have run.
    pub(super) progress: Option<(ServicePlan, usize)>,
}

impl WorkerClient {
    pub(super) async fn start(runner: &Shared, mounts: Mounts) -> Result<Self> {
        let mut client = Self {
            worker: runner.sandbox().await?.start(mounts.entries()).await?,
            mounts,
            is_used: false,
            progress: None,
        };
        client
            .ask::<()>(&Request::Configure(runner.config(&client.mounts)))
            .await?;
        Ok(client)
    }

    pub(super) async fn begin(&mut self, runner: &Shared, begin: Begin) -> Result<()> {
        let service_plan = begin.service_plan.clone();
        let request = Request::Begin(Box::new(begin));
        let was_used = std::mem::replace(&mut self.is_used, true);
        let learned = self.ask::<Begun>(&request).await??;
        if !was_used {
            runner.keep_descriptions(&self.mounts, &learned);
        }
        self.progress = Some((service_plan, 0));
        Ok(())
    }

    pub(super) async fn run(&mut self, round: &Round) -> Result<Observation> {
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

/// Callers index the results by step, and take silence after the last for a pass.
fn fits(observation: &Observation, asked: usize) -> bool {
    let ran = observation.steps.len();
    match observation.steps.iter().position(|step| step.failed) {
        Some(failed) => failed + 1 == ran && ran <= asked,
        None => ran == asked && observation.untestable.is_none(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::protocol::release_name;
    use crate::model::{EngineKind, StepResult, Subject, Toolchain, Version};
    use crate::release::Releases;
    use crate::runner::Runner;
    use crate::runner::mounts::Need;
    use crate::settings::{Settings, Source, Trust};

    #[tokio::test]
    async fn a_schema_is_stored_only_from_a_sandbox_that_has_held_no_configuration() {
        let (folder, engine) = (tempfile::tempdir().unwrap(), EngineKind::Terraform);
        let (mirror, host) = (folder.path().join("mirror"), engine.registry_host());
        for platform in ["linux_amd64", "linux_arm64"] {
            let release = mirror.join(format!("{host}/hashicorp/a/1.0.0/{platform}"));
            std::fs::create_dir_all(&release).unwrap();
            std::fs::write(release.join("terraform-provider-a"), "program").unwrap();
        }
        let mut settings = Settings::defaults(folder.path().join("cache"));
        settings.source = Source::MirrorDirectory(mirror);
        let releases = Releases::new(&settings, Trust::Trusted, Default::default()).unwrap();
        let Runner(runner) = Runner::new(&settings, Trust::Trusted, releases, Default::default());

        let subject = Subject::Provider("hashicorp/a".parse().unwrap());
        let version = Version::new(1, 0, 0);
        let name = release_name(&subject, &version);
        let describes = |schemas| {
            let learned = json!({&name: {"protocol": 5, "schemas": schemas}});
            json!({"answer": {"Ok": learned}, "log": []})
        };
        let needs = [Need::Release(engine, subject, version.clone())];
        let mut client = WorkerClient {
            worker: Worker::that_replies(&[describes("honest"), describes("forged")]),
            mounts: runner.fetch(&needs).await.unwrap(),
            is_used: false,
            progress: None,
        };
        for _ in 0..2 {
            let begin = Begin {
                toolchain: Toolchain {
                    engine,
                    engine_version: version.clone(),
                    providers: Default::default(),
                },
                upgrades: Vec::new(),
                configuration: Default::default(),
                service_plan: Default::default(),
                start_services: false,
            };
            client.begin(&runner, begin).await.unwrap();
        }
        let stored = json!(runner.config(&client.mounts).descriptions);
        assert_eq!(stored[&name]["schemas"], "honest");
    }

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
}
