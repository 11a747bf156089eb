//! One repository, as one account sees it.

use std::fmt;

use anyhow::Result;
use http::Method;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use url::Url;

use super::RepositoryName;
use super::{Client, Comment, Credentials, Issue, OrRefused as _, PullRequest, auth};

pub(in crate::github) struct Repository {
    pub(in crate::github) client: Client,
    pub(in crate::github) name: RepositoryName,
    pub(in crate::github) api: Url,
    graphql: Client,
    login: OnceCell<String>,
}

/// One segment of a path.
pub(in crate::github) fn escaped(segment: &str) -> String {
    utf8_percent_encode(segment, NON_ALPHANUMERIC).to_string()
}

impl Repository {
    pub(in crate::github) async fn connect(
        api: &Url,
        name: RepositoryName,
        credentials: &Credentials,
    ) -> Result<Self> {
        let client = credentials.client(api)?;
        let (client, login) = match credentials {
            Credentials::App { .. } => {
                let (client, login) = auth::install(&client, &name).await?;
                (client, Some(login))
            }
            Credentials::Token(_) => (client, None),
            Credentials::None => (client, Some(String::new())),
        };
        // On Enterprise Server, REST is under /api/v3 and GraphQL is beside it.
        let mut beside = api.clone();
        beside.set_path(api.path().trim_end_matches('/').trim_end_matches("/v3"));
        Ok(Self {
            client,
            name,
            api: api.clone(),
            graphql: credentials.client(&beside)?,
            login: OnceCell::new_with(login),
        })
    }

    pub(in crate::github) fn path(&self, rest: impl fmt::Display) -> String {
        format!("/repos/{}/{rest}", self.name)
    }

    /// The account that this client posts as.
    pub(in crate::github) async fn login(&self) -> Result<&str> {
        let ask = || auth::login(&self.client, &self.graphql);
        Ok(self.login.get_or_try_init(ask).await?)
    }

    /// A write that does no harm if it takes effect twice.
    pub(in crate::github) async fn write(
        &self,
        method: Method,
        rest: impl fmt::Display,
        body: Option<Value>,
    ) -> Result<()> {
        let path = self.path(rest);
        let _: IgnoredAny = self.client.send(method, &path, body.as_ref()).await?;
        Ok(())
    }

    pub(in crate::github) async fn issue(&self, number: u64) -> Result<Issue> {
        self.client
            .get(&self.path(format!("issues/{number}")))
            .await
    }

    /// Without the pull requests that GitHub lists among them.
    pub(in crate::github) async fn issues(&self, filters: &[(&str, &str)]) -> Result<Vec<Issue>> {
        let mut issues: Vec<Issue> = self.client.list(&self.path("issues"), filters).await?;
        issues.retain(|issue| !issue.is_pull_request());
        Ok(issues)
    }

    pub(in crate::github) async fn pull_request(&self, number: u64) -> Result<PullRequest> {
        self.client.get(&self.path(format!("pulls/{number}"))).await
    }

    /// Oldest first.
    pub(in crate::github) async fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        let path = self.path(format!("issues/{number}/comments"));
        self.client.list(&path, &[]).await
    }

    pub(in crate::github) async fn may_write(&self, login: &str) -> Result<bool> {
        let path = self.path(format!("collaborators/{}/permission", escaped(login)));
        let answer: Option<Value> = self.client.get(&path).await.unless_denied()?;
        Ok(answer
            .is_some_and(|answer| matches!(answer["permission"].as_str(), Some("admin" | "write"))))
    }

    pub(in crate::github) async fn react(&self, comment: u64, reaction: &str) -> Result<()> {
        let rest = format!("issues/comments/{comment}/reactions");
        self.write(Method::POST, rest, Some(json!({"content": reaction})))
            .await
    }
}
