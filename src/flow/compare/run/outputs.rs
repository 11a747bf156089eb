//! Builds the base and applies the head, for the outputs that other roots read.

use anyhow::Result;

use super::{EVERYTHING, Run};
use crate::flow::Context;
use crate::model::{Depth, Fetched, Step, Untestable, errors};
use crate::verdict::comparison::ComparisonInput;
use crate::verdict::comparison::judge::{Applied, Evidence, Outputs, judge};
use crate::verdict::comparison::layers::Layer;

/// Those of the base, and of the head. `root` is a name that no other has.
pub(in crate::flow) async fn outputs(
    context: &Context,
    pair: &ComparisonInput,
    root: &str,
) -> Result<Fetched<[Outputs; 2]>> {
    pair.require_modules()?;
    if pair.depth == Depth::Validate {
        return Ok(Fetched::Unavailable("its depth is `validate`".to_owned()));
    }
    let is_simulated =
        context.settings.provider_host && pair.can_be_hosted() && pair.setup.is_none();
    let (layer, depth) = match is_simulated {
        true => (Layer::Simulation, Depth::Plan),
        false => (Layer::RealApply(Vec::new()), Depth::Apply),
    };
    let pair = ComparisonInput {
        depth,
        ..pair.clone()
    };
    let mut run = Run::new(context, &pair, &layer, 0, false).await?;
    Box::pin(run.outputs(root)).await.or_else(|error| {
        Ok(Fetched::Unavailable(
            error.downcast::<Untestable>()?.to_string(),
        ))
    })
}

impl Run<'_> {
    async fn outputs(&mut self, root: &str) -> Result<Fetched<[Outputs; 2]>> {
        let _step = self.step("building the outputs");
        let mut state = self.build_base().await?;
        self.sandbox.allow(EVERYTHING);
        if let Some(base) = self.base.as_ref().filter(|_| state.real.is_some()) {
            state.outputs = self.sandbox.take(base, &[Step::Apply]).await?.outputs;
        }
        let is_unchanged = self.base.as_ref().is_some_and(|base| {
            let [old, new] = [base.side, self.head.side];
            (&old.configuration, &old.toolchain) == (&new.configuration, &new.toolchain)
        });
        let (mut plan, mut applied) = (None, state.outputs.clone());
        if is_unchanged && state.is_built {
            self.head.refill(&self.sandbox.placeholders)?;
        } else {
            let planned = self.sandbox.plan(&mut self.head, !state.is_built).await?;
            let last = match planned.failed {
                true => planned.clone(),
                false => self.sandbox.take(&self.head, &[Step::Apply]).await?,
            };
            // What a failed apply leaves in the state may be the base's.
            if last.failed {
                let error = errors(&last)
                    .next()
                    .map(|it| self.head.concealed(it.clone()).summary);
                return Ok(Fetched::Unavailable(format!(
                    "it fails here: {}",
                    error.unwrap_or_default()
                )));
            }
            (plan, applied) = (Some(planned), last.outputs);
        }
        let (judgement, _) = judge(Evidence {
            base: self.base.as_ref(),
            state: &state,
            head: &self.head,
            plan: plan.as_ref(),
            exports: false,
            applied: Some(Applied {
                root,
                outputs: &applied,
            }),
        });
        Ok(Fetched::Ready(judgement.outputs))
    }
}
