//! The worker's end of the session.

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) struct Channel {}

impl Channel {
    /// Call once, on the runtime, before starting any process: puts the session out of their reach.
    pub(crate) async fn open() -> Result<Self> {
        todo!()
    }

    /// `None` when the session is over.
    pub(crate) async fn next_request<R: DeserializeOwned>(&mut self) -> Result<Option<R>> {
        todo!()
    }

    pub(crate) async fn reply(&mut self, reply: &impl Serialize) -> Result<()> {
        todo!()
    }
}
