//! Downloads ahead what later runs will want, where those may not save a cache themselves.

use std::path::Path;

use anyhow::Result;

use crate::flow::{Context, compare, stacks, terragrunt};
use crate::model::{Fetched, ProviderId, RunMode, Subject};
use crate::project::Project;

/// Most reports are of a recent release, and a search starts beside it.
const NEWEST_RELEASES: usize = 4;

/// The releases and services of each root.
pub(crate) async fn roots(context: &Context, directory: &Path) -> Result<()> {
    let project = stacks::generate(context, Project::open(&context.settings, directory)?).await?;
    for path in project.roots()? {
        let environment = project
            .environments(&path, &path)?
            .into_iter()
            .next()
            .unwrap_or_default();
        let configuration = terragrunt::render(context, project.load_strictly(&environment)?)
            .await?
            .or_reason();
        if let Fetched::Ready(side) = compare::prepare(context, configuration, None).await? {
            context.runner.prefetch(&side.toolchain).await;
            context
                .runner
                .prefetch_services(&side.toolchain, &side.configuration, &RunMode::default())
                .await;
        }
    }
    Ok(())
}

/// The newest engine, and the provider's newest releases.
pub(crate) async fn provider(context: &Context, provider: ProviderId) -> Result<()> {
    let engine = context.engine(None).await?;
    for (subject, count) in [
        (Subject::Engine(engine), 1),
        (Subject::Provider(provider), NEWEST_RELEASES),
    ] {
        let versions = context
            .versions(engine, &subject)
            .await?
            .ready()
            .unwrap_or_default();
        for version in versions
            .iter()
            .rev()
            .filter(|it| !it.is_prerelease())
            .take(count)
        {
            context.releases.fetch(engine, &subject, version).await?;
        }
    }
    Ok(())
}
