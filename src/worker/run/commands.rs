//! The steps that are no validate, plan, apply or destroy.

use anyhow::Result;

use crate::model::{EngineCommand, StepKind, StepResult};
use crate::worker::engine::WorkerState;
use crate::worker::run::Run;
use crate::worker::{read, untestable};

impl Run {
    pub(super) async fn test(&mut self, worker: &WorkerState) -> Result<StepResult> {
        let validated = self
            .run_with_fallback(worker, StepKind::Validate, &[])
            .await?;
        if validated.failed {
            return Ok(validated);
        }
        if self.simulation.is_some() && !self.hosted {
            return Err(untestable::host().into());
        }
        let files = self
            .variable_arguments()
            .into_iter()
            .filter(|it| it.starts_with("-var-file"));
        let arguments: Vec<_> = ["test", "-json"]
            .map(str::to_owned)
            .into_iter()
            .chain(files)
            .collect();
        let mut finished = self.engine(worker).run(&arguments).await?;
        let test_runs = read::test_runs(&finished.stdout);
        let result = self.conclude(&mut finished);
        Ok(StepResult {
            failed: result.failed && test_runs.is_empty(),
            test_runs,
            ..result
        })
    }

    pub(super) async fn command(
        &mut self,
        worker: &WorkerState,
        mut command: EngineCommand,
    ) -> Result<StepResult> {
        if matches!(command.verb.as_str(), "plan" | "destroy") {
            return self
                .run_with_fallback(worker, command.kind(), &command.flags)
                .await;
        }
        // Some of these look for installed providers, whatever is attached.
        if self.hosted && self.simulation.is_none() {
            self.fall_back();
        }
        if !self.installed
            && let Some(failure) = self.install(worker).await?
        {
            return Ok(failure);
        }
        self.has_plan = false;
        if let ("import", [address, id]) = (command.verb.as_str(), &mut command.arguments[..])
            && let Some(built) = self.id_here(address, id)
        {
            *id = built;
        }
        let mut arguments: Vec<_> = command
            .verb
            .split(' ')
            .chain(["-no-color"])
            .map(str::to_owned)
            .collect();
        if matches!(command.verb.as_str(), "import" | "refresh" | "test") {
            arguments.extend(self.variable_arguments());
        }
        arguments.extend(command.flags.into_iter().chain(command.arguments));
        let mut finished = self.engine(worker).run(&arguments).await?;
        Ok(self.conclude(&mut finished))
    }

    /// The id that the set-up's object got, unless the reporter's own id names that object too.
    fn id_here(&self, address: &str, reported: &str) -> Option<String> {
        let state = self.forgotten.as_deref()?;
        let text = String::from_utf8_lossy(state);
        let is_known = reported
            .split(['/', ':', ',', '|'])
            .all(|part| text.contains(part));
        read::state(Some(state))
            .ok()?
            .ids
            .remove(address)
            .filter(|_| !is_known)
    }
}
