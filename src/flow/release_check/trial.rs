//! The two releases, and the comparison that each way of running an example comes to.

use anyhow::Result;

use crate::flow::{Context, compare};
use crate::model::{
    Configuration, Depth, Fetched, ProviderId, Schemas, Subject, Toolchain, Version, ready,
};
use crate::rewrite::add_required_blocks;
use crate::verdict::comparison::{ComparisonInput, Side};
use crate::verdict::release::batch::Batch;
use crate::verdict::release::example::Example;
use crate::verdict::release::regression::Way;

pub(super) struct Trial<'a> {
    pub(super) context: &'a Context,
    /// For the comparisons, which are thousands.
    pub(super) quiet: Context,
    pub(super) provider: &'a ProviderId,
    pub(super) old: &'a Version,
    pub(super) new: &'a Version,
    /// The engine, with the old release.
    pub(super) toolchain: Toolchain,
    /// Of the old release.
    pub(super) schemas: Schemas,
}

impl Trial<'_> {
    /// Either any number of fragments, or one whole root.
    pub(super) fn batch(&self, examples: &[&Example]) -> Batch {
        match examples {
            [root] if !root.is_fragment => Batch::alone(&root.configuration),
            all => self.fragments(all.iter().map(|it| &it.configuration)),
        }
    }

    pub(super) fn fragments<'a>(&self, all: impl IntoIterator<Item = &'a Configuration>) -> Batch {
        let mut batch = Batch::of(all, self.provider);
        add_required_blocks(&mut batch.configuration, &self.toolchain);
        batch
    }

    /// On the old release, whatever the configuration's constraints say.
    pub(super) async fn side(&self, configuration: Configuration) -> Result<Fetched<Side>> {
        let prepared = compare::prepare(self.context, Fetched::Ready(configuration), None);
        let mut side = ready!(prepared.await?);
        if let Some(why) = side.lacks_a_module() {
            return Ok(Fetched::Unavailable(why));
        }
        let subject = Subject::Provider(self.provider.clone());
        side.toolchain = side.toolchain.with(&subject, self.old);
        side.substitutes.remove(&subject);
        side.absent.remove(self.provider);
        Ok(Fetched::Ready(side))
    }

    pub(super) fn pair(&self, side: &Side, way: Way) -> ComparisonInput {
        let pair = ComparisonInput {
            base: (way == Way::Upgrade).then(|| side.clone()),
            head: side.clone(),
            setup: None,
            depth: Depth::Plan,
            time: self.context.settings.check.root_time.0,
            time_limit: "check.root_time",
            exports: false,
            names: ["Under the old release, it", "Under the new release, it"],
        };
        match way {
            Way::OldFromEmpty => pair,
            _ => pair.with(&Subject::Provider(self.provider.clone()), self.new),
        }
    }
}
