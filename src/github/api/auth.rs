//! A token or a GitHub App, and the account that it posts as.

use anyhow::{Context as _, Result};
use http::Method;
use octocrab::Octocrab;
use octocrab::auth::EncodingKey;
use octocrab::service::middleware::retry::RetryConfig;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::{Client, OrRefused as _, RepositoryName, User, http_client};
use crate::model::bad_input;

/// Has no `Debug`, so that it cannot reach a log.
pub(in crate::github) enum Credentials {
    None,
    Token(String),
    App { id: u64, key: EncodingKey },
}

impl Credentials {
    pub(in crate::github) fn token(token: Option<&str>) -> Result<Self> {
        match token.map(str::trim) {
            None | Some("") => Ok(Self::None),
            Some(token) if token.bytes().all(|byte| byte.is_ascii_graphic()) => {
                Ok(Self::Token(token.to_owned()))
            }
            Some(_) => Err(bad_input(
                "the GitHub token holds a space or another character that no token has",
            )),
        }
    }

    pub(in crate::github) fn app(id: &str, pem: &str) -> Result<Self> {
        let id = id.trim().parse().map_err(|_| {
            bad_input("app_id must be the App's numeric ID, not its name or client ID")
        })?;
        // Secret stores that hold one line keep the key's line breaks as `\n`.
        let pem = pem.trim().replace("\\n", "\n");
        let key = EncodingKey::from_rsa_pem(pem.as_bytes())
            .map_err(|_| bad_input("app_private_key is not an RSA private key in PEM form"))?;
        Ok(Self::App { id, key })
    }

    /// A client that sends these credentials to `api` and nowhere else.
    pub(in crate::github) fn client(&self, api: &Url) -> Result<Client> {
        let builder = Octocrab::builder()
            .add_retry_config(RetryConfig::None)
            .base_uri(api.as_str())?
            .upload_uri(api.as_str())?;
        let builder = match self {
            Self::None => builder,
            Self::Token(token) => builder.personal_token(token.clone()),
            Self::App { id, key } => builder.app((*id).into(), key.clone()),
        };
        // octocrab follows redirects itself, and drops the token when one leaves the host.
        let transport = http_client(reqwest::redirect::Policy::none())?;
        Ok(Client::new(builder.build_with_reqwest(transport)?))
    }
}

/// Trades an App's client for that of its installation on one repository, and gives the App's login.
/// octocrab renews the installation's token before it expires, and after a 401.
pub(super) async fn install(app: &Client, name: &RepositoryName) -> Result<(Client, String)> {
    #[derive(Deserialize)]
    struct Installation {
        id: u64,
        app_slug: String,
    }
    let installation: Installation = app
        .get(&format!("/repos/{name}/installation"))
        .await
        .unless_denied()
        .context("signing in with app_id and app_private_key")?
        .ok_or_else(|| bad_input(format!("the GitHub App is not installed on {name}")))?;
    let crab = app
        .crab()
        .installation_builder(installation.id.into())
        .repositories(vec![name.name.clone()])
        .build()?;
    Ok((Client::new(crab), format!("{}[bot]", installation.app_slug)))
}

/// Who a token posts as. `/user` is closed to the tokens of Actions and Apps; GraphQL knows them.
pub(super) async fn login(client: &Client, graphql: &Client) -> Result<String> {
    if let Some(user) = client.get::<User>("/user").await.unless_denied()? {
        return Ok(user.login);
    }
    let query = json!({"query": "{ viewer { login } }"});
    let answer: Option<Value> = graphql
        .send(Method::POST, "/graphql", Some(&query))
        .await
        .unless_denied()?;
    let answer = answer.unwrap_or_default();
    let slug = answer["data"]["viewer"]["login"]
        .as_str()
        .unwrap_or("github-actions");
    Ok(format!("{}[bot]", slug.trim_end_matches("[bot]")))
}
