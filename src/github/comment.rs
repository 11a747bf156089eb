//! The one comment that tfsleuth keeps for each marker.

use anyhow::Result;
use http::{Method, StatusCode};
use serde_json::json;

use super::api::{Comment, OrRefused as _, Repository};
use super::marker::Marker;

pub(super) struct Sticky<'a> {
    pub(super) repository: &'a Repository,
    /// The issue or pull request.
    pub(super) number: u64,
    pub(super) marker: Marker,
}

impl Sticky<'_> {
    /// Anyone can write the marker, so the author must match too.
    pub(super) async fn among(&self, comments: &[Comment]) -> Result<Vec<Comment>> {
        let mut own = Vec::new();
        for comment in comments {
            if self.marker.marks(&comment.body) && comment.user.is(self.repository.login().await?) {
                own.push(comment.clone());
            }
        }
        Ok(own)
    }

    pub(super) async fn find(&self) -> Result<Option<Comment>> {
        Ok(self.all().await?.into_iter().next())
    }

    /// Leaves exactly one comment with this body.
    pub(super) async fn put(&self, body: &str) -> Result<()> {
        let mut own = self.all().await?;
        if own.is_empty() {
            self.create(body).await?;
            // Another run may have created one at the same moment. Both keep the older.
            own = self.all().await?;
        }
        let Some((kept, copies)) = own.split_first() else {
            return Ok(());
        };
        if kept.body != body {
            let rest = format!("issues/comments/{}", kept.id);
            self.repository
                .write(Method::PATCH, rest, Some(json!({"body": body})))
                .await?;
        }
        for copy in copies {
            let rest = format!("issues/comments/{}", copy.id);
            self.repository
                .write(Method::DELETE, rest, None)
                .await
                .unless_status(StatusCode::NOT_FOUND)?;
        }
        Ok(())
    }

    async fn all(&self) -> Result<Vec<Comment>> {
        self.among(&self.repository.comments(self.number).await?)
            .await
    }

    async fn create(&self, body: &str) -> Result<Comment> {
        let path = self
            .repository
            .path(format!("issues/{}/comments", self.number));
        self.repository
            .client
            .write_once(Method::POST, &path, &json!({"body": body}), async || {
                self.find().await
            })
            .await
    }
}
