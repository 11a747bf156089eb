//! The registry protocol: service discovery, providers, and the addresses of modules.

use std::sync::Arc;

use anyhow::{Context as _, Result};
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::SourceContext;
use super::download::{Expected, SignedSums};
use super::http::{Document, Get, Refusal, shown, under};
use super::layout::{OS, architecture, platform};
use super::memo::Memo;
use super::store::{Contents, Key, Staging};
use super::verify::{check_sha256, listed_sha256, public_keys};
use crate::model::unverifiable;
use crate::model::{EngineKind, Fetched, Listed, ProviderId, Subject, Version, ready};

const PROVIDERS: &str = "providers.v1";
const MODULES: &str = "modules.v1";

pub(super) struct Registries {
    context: Arc<SourceContext>,
    /// Another address for the public registry.
    replacement: Option<Url>,
    services: Memo<(Url, &'static str), Option<Url>>,
}

/// One registry.
pub(super) struct Registry<'a> {
    all: &'a Registries,
    url: Url,
    /// Being turned away by a private registry is an answer; by a public one, an outage.
    private: bool,
    may_be_unsigned: bool,
}

#[derive(Deserialize)]
struct Versions {
    versions: Option<Vec<Release>>,
}

#[derive(Deserialize)]
struct Release {
    version: String,
    /// Not part of the protocol, but some registries add it.
    #[serde(default, alias = "published_at")]
    published: Value,
}

#[derive(Deserialize)]
struct ModuleVersions {
    modules: Vec<Versions>,
}

#[derive(Deserialize)]
struct Package {
    filename: String,
    download_url: String,
    shasum: Option<String>,
    shasums_url: Option<String>,
    shasums_signature_url: Option<String>,
    signing_keys: Option<SigningKeys>,
}

#[derive(Deserialize)]
struct SigningKeys {
    gpg_public_keys: Option<Vec<SigningKey>>,
}

#[derive(Deserialize)]
struct SigningKey {
    ascii_armor: String,
}

impl Registries {
    pub(super) fn new(context: Arc<SourceContext>, replacement: Option<Url>) -> Self {
        Self {
            context,
            replacement,
            services: Memo::default(),
        }
    }

    /// The registry at `host`, or else the engine's own.
    pub(super) fn at(&self, engine: EngineKind, host: Option<&str>) -> Result<Registry<'_>> {
        let url = match (host, &self.replacement) {
            (None, Some(replacement)) => replacement.clone(),
            _ => {
                let host = host.unwrap_or(engine.registry_host());
                Url::parse(&format!("https://{host}/"))
                    .with_context(|| format!("{host:?} is not a host name"))?
            }
        };
        let may_be_unsigned = url.host_str() == Some(EngineKind::OpenTofu.registry_host());
        Ok(Registry {
            all: self,
            url,
            private: host.is_some(),
            may_be_unsigned,
        })
    }
}

impl Registry<'_> {
    pub(super) fn key(&self, provider: &ProviderId, version: &Version) -> Key {
        Key::new(
            format!("{provider} {version} from {}", self.host()),
            &shown(&self.url),
        )
    }

    pub(super) async fn list(&self, provider: &ProviderId) -> Result<Fetched<Vec<Listed>>> {
        let path = format!("{}/{}/versions", provider.namespace, provider.name);
        let reply = ready!(
            self.get(PROVIDERS, &path, &format!("provider {provider}"))
                .await?
        );
        let listed = reply
            .json::<Versions>()?
            .versions
            .into_iter()
            .flatten()
            .filter_map(|release| {
                Some(Listed {
                    version: release.version.parse().ok()?,
                    published: release
                        .published
                        .as_str()
                        .and_then(|text| text.parse().ok()),
                })
            });
        Ok(Fetched::Ready(listed.collect()))
    }

    pub(super) async fn fill(
        &self,
        provider: &ProviderId,
        version: &Version,
        staging: Arc<Staging>,
    ) -> Result<Fetched<Contents>> {
        let path = format!(
            "{}/{}/{version}/download/{OS}/{}",
            provider.namespace,
            provider.name,
            architecture()
        );
        let reply = ready!(
            self.get(
                PROVIDERS,
                &path,
                &format!("{provider} {version} for {}", platform())
            )
            .await?
        );
        let package: Package = reply.json()?;
        let listed = self.listed_sha256(provider, &package, &reply.url).await?;
        check_sha256(
            &package.filename,
            package.shasum.as_deref().unwrap_or("missing"),
            &listed,
        )?;
        let (url, subject) = (
            reply.url.join(&package.download_url)?,
            Subject::Provider(provider.clone()),
        );
        self.all
            .context
            .download_release(url, Expected::Sha256(listed), (&subject, version), staging)
            .await
    }

    /// Each version with its spelling, which a download must repeat. `module` is `NAMESPACE/NAME/SYSTEM`.
    pub(super) async fn module_versions(
        &self,
        module: &str,
    ) -> Result<Fetched<Vec<(Version, String)>>> {
        let reply = ready!(
            self.get(
                MODULES,
                &format!("{module}/versions"),
                &format!("module {module}")
            )
            .await?
        );
        let first = reply.json::<ModuleVersions>()?.modules.into_iter().next();
        let releases = first
            .and_then(|module| module.versions)
            .into_iter()
            .flatten();
        Ok(Fetched::Ready(
            releases
                .filter_map(|release| Some((release.version.parse().ok()?, release.version)))
                .collect(),
        ))
    }

    /// The source address of a module's release, and the address that it is relative to.
    pub(super) async fn module_location(
        &self,
        module: &str,
        version: &str,
    ) -> Result<Fetched<(String, Url)>> {
        let path = format!("{module}/{version}/download");
        let reply = ready!(
            self.get(MODULES, &path, &format!("module {module} {version}"))
                .await?
        );
        let in_body = || Some(reply.json::<Value>().ok()?["location"].as_str()?.to_owned());
        let location = reply.header("x-terraform-get").or_else(in_body);
        let location = location
            .with_context(|| format!("{} gives no address for the module", shown(&reply.url)))?;
        Ok(Fetched::Ready((location, reply.url)))
    }

    /// OpenTofu's registry lacks the keys of many providers, and OpenTofu installs those unsigned.
    async fn listed_sha256(
        &self,
        provider: &ProviderId,
        package: &Package,
        base: &Url,
    ) -> Result<String> {
        let (context, file_name) = (&self.all.context, &package.filename);
        let sums = package.shasums_url.as_deref().filter(|url| !url.is_empty());
        let sums =
            base.join(sums.ok_or_else(|| unverifiable(file_name, "it has no checksum list"))?)?;
        let sums = context.proof(sums, file_name).await?;
        let armoured: Vec<_> = package
            .signing_keys
            .iter()
            .flat_map(|keys| keys.gpg_public_keys.iter().flatten())
            .collect();
        if armoured.is_empty() && self.may_be_unsigned && !provider.is_official() {
            context.progress.note(format!(
                "{} has no key for {provider}, so only its checksum is verified",
                self.host()
            ));
            return listed_sha256(&sums, file_name);
        }
        let signature = package
            .shasums_signature_url
            .as_deref()
            .filter(|url| !url.is_empty());
        let signed = SignedSums {
            sums,
            signature: base
                .join(signature.ok_or_else(|| unverifiable(file_name, "it has no signature"))?)?,
            keys: armoured
                .iter()
                .flat_map(|key| public_keys(&key.ascii_armor))
                .collect(),
        };
        context.signed_sha256(signed, file_name).await
    }

    async fn get(
        &self,
        service: &'static str,
        path: &str,
        what: &str,
    ) -> Result<Fetched<Document>> {
        let host = self.host();
        match self.get_from(service, path).await {
            Ok(Some(document)) => Ok(Fetched::Ready(document)),
            Ok(None) => Ok(Fetched::Unavailable(format!(
                "the registry {host} has no {what}"
            ))),
            Err(error)
                if self.private && matches!(error.downcast_ref(), Some(Refusal::Denied(..))) =>
            {
                let variable = self
                    .url
                    .host_str()
                    .unwrap_or_default()
                    .replace('-', "__")
                    .replace('.', "_");
                Ok(Fetched::Unavailable(format!(
                    "the registry {host} denied access to {what}; trusted runs send the token in TF_TOKEN_{variable}"
                )))
            }
            Err(error) => Err(error),
        }
    }

    async fn get_from(&self, service: &'static str, path: &str) -> Result<Option<Document>> {
        match self
            .all
            .services
            .get((self.url.clone(), service), self.discover(service))
            .await?
        {
            Some(base) => self.request(under(&base, path)).await,
            None if self.private => Ok(None),
            None => anyhow::bail!(
                "{} is not a registry: its /.well-known/terraform.json does not name {service}",
                shown(&self.url)
            ),
        }
    }

    async fn discover(&self, service: &str) -> Result<Option<Url>> {
        let Some(reply) = self
            .request(under(&self.url, ".well-known/terraform.json"))
            .await?
        else {
            return Ok(None);
        };
        let base = reply.json::<Value>()?[service]
            .as_str()
            .map(|base| reply.url.join(base));
        Ok(base.transpose()?)
    }

    async fn request(&self, url: Url) -> Result<Option<Document>> {
        let context = &self.all.context;
        let token = context
            .credentials
            .registry_token(&self.url)
            .filter(|_| url.scheme() == self.url.scheme());
        context
            .http
            .document(Get {
                token,
                ..url.into()
            })
            .await
    }

    fn host(&self) -> &str {
        &self.url[url::Position::BeforeHost..url::Position::AfterPort]
    }
}
