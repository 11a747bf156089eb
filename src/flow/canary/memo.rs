//! Conclusions of earlier runs, so that a run with nothing new downloads and probes nothing.

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest as _, Sha256};

use crate::flow::Context;

/// One place in the store.
pub(super) struct Memo<'a> {
    context: &'a Context,
    name: String,
}

impl<'a> Memo<'a> {
    /// For what follows from `inputs`, under these settings and this build of tfsleuth.
    pub(super) fn of_result(context: &'a Context, inputs: &impl Serialize) -> Self {
        let settings = &context.settings;
        let sources = format!(
            "{:?}",
            (
                &settings.source,
                &settings.engine_source,
                &settings.registry_url
            )
        );
        let conditions = (
            sources,
            &settings.limits,
            &settings.services,
            settings.minimise,
            settings.provider_host,
        );
        Self::named(
            context,
            &(env!("TFSLEUTH_SOURCE_DIGEST"), conditions, inputs),
        )
    }

    pub(super) fn named(context: &'a Context, key: &impl Serialize) -> Self {
        let key = serde_json::to_vec(key).expect("a key is plain data");
        let name = format!("canary-v1 {}", hex::encode(Sha256::digest(key)));
        Self { context, name }
    }

    pub(super) fn recall<T: DeserializeOwned>(&self) -> Option<T> {
        if self.context.settings.fresh {
            return None;
        }
        serde_json::from_slice(&self.context.releases.store().recall(&self.name)?).ok()
    }

    pub(super) fn keep(&self, value: &impl Serialize) {
        let content = serde_json::to_vec(value).expect("a conclusion is plain data");
        self.context.releases.store().keep(&self.name, &content);
    }
}
