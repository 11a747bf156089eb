//! conda-forge: rebuilt engines and providers, and helper programs.

mod environment;
mod index;
mod repodata;

use std::io::Read as _;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use rattler_conda_types::{Channel, ChannelConfig, Subdir};
use tokio::sync::OnceCell;
use url::Url;

use self::index::Index;
use super::archive::{Bounds, Member};
use super::http::shown;
use super::store::{Contents, Key, Staging};
use super::task::{Wanted, blocking};
use super::verify::check_sha256;
use super::{Installed, SourceContext, archive, layout};
use crate::model::protocol::TERRAGRUNT;
use crate::model::{Fetched, Listed, ProviderId, Subject, Version, ready};
use crate::release::conda::index::Build;
use crate::search::select::nearest;
use crate::text::pattern;

pub(super) struct CondaForge {
    context: Arc<SourceContext>,
    channel: Channel,
    index: OnceCell<Index>,
}

impl CondaForge {
    pub(super) fn new(context: Arc<SourceContext>) -> Self {
        let defaults = ChannelConfig::default_with_root_dir(PathBuf::from("/"));
        Self {
            context,
            channel: Channel::from_name("conda-forge", &defaults),
            index: OnceCell::new(),
        }
    }

    #[cfg(test)]
    pub(super) fn at(context: Arc<SourceContext>, channel: Url) -> Self {
        Self {
            channel: Channel::from_url(channel),
            ..Self::new(context)
        }
    }

    /// There is one package for each provider name, so namespaces share its entry.
    pub(super) fn key(subject: &Subject, version: &Version) -> Key {
        Key::new(
            format!("{} {version} from conda-forge", package_of(subject)),
            "conda-forge",
        )
    }

    pub(super) async fn list(&self, subject: &Subject) -> Result<Fetched<Vec<Listed>>> {
        let builds = self.index().await?.packages.get(&package_of(subject));
        let Some(builds) = builds.filter(|_| is_public(subject)) else {
            return Ok(Fetched::Unavailable(format!(
                "conda-forge has no build of {subject}"
            )));
        };
        // The index does not say whose provider a package is; only the package does.
        if matches!(subject, Subject::Provider(provider) if !provider.is_official())
            && let Some(newest) = builds.keys().next_back()
        {
            ready!(self.fetch(subject, newest).await?);
        }
        let listed = builds.iter().map(|(version, build)| Listed {
            version: version.clone(),
            published: build.published,
        });
        Ok(Fetched::Ready(listed.collect()))
    }

    pub(super) async fn fetch(
        &self,
        subject: &Subject,
        version: &Version,
    ) -> Result<Fetched<Installed>> {
        if !is_public(subject) {
            return Ok(lacks(subject, version));
        }
        let key = Self::key(subject, version);
        let fill = |staging| self.fill(subject, version, staging);
        let installed = ready!(self.context.store.obtain(&key, fill).await?);
        let publisher = installed
            .lease
            .as_ref()
            .and_then(|lease| lease.publisher.as_deref());
        Ok(match subject {
            Subject::Provider(provider) if !is_published_by(provider, publisher) => {
                Fetched::Unavailable(format!(
                    "conda-forge's {} {version} is built from the source of {}, so it is not {provider}",
                    package_of(subject),
                    publisher.unwrap_or("an unnamed publisher"),
                ))
            }
            _ => Fetched::Ready(installed),
        })
    }

    /// Asks the channel itself, however fresh the stored index is.
    pub(super) async fn reach(&self) -> Result<()> {
        self.read_index(self.stored_index()).await.map(drop)
    }

    async fn fill(
        &self,
        subject: &Subject,
        version: &Version,
        staging: Arc<Staging>,
    ) -> Result<Fetched<Contents>> {
        let builds = self.index().await?.packages.get(&package_of(subject));
        let Some(build) = builds.and_then(|builds| builds.get(version)) else {
            return Ok(lacks(subject, version));
        };
        let (label, subject) = (format!("{subject} {version}"), subject.clone());
        self.download(
            build,
            label,
            move |name| layout::is_executable_name(&subject, name),
            staging,
        )
        .await
    }

    /// The nearest to `pinned`, or else the newest.
    pub(super) async fn terragrunt(&self, pinned: Option<&Version>) -> Result<Fetched<Installed>> {
        let builds = self.index().await?.packages.get(TERRAGRUNT);
        let listed: Vec<_> = builds.iter().flat_map(|it| it.keys()).cloned().collect();
        let version = pinned
            .and_then(|it| nearest(&listed, it).into_iter().next())
            .or(listed.last().cloned());
        let Some((version, build)) = builds
            .zip(version)
            .and_then(|(builds, it)| builds.get_key_value(&it))
        else {
            return Ok(Fetched::Unavailable(
                "conda-forge has no build of Terragrunt".to_owned(),
            ));
        };
        let label = format!("{TERRAGRUNT} {version}");
        let key = Key::new(format!("{label} from conda-forge"), "conda-forge");
        self.context
            .store
            .obtain(&key, |staging| {
                self.download(build, label, |name| name == TERRAGRUNT, staging)
            })
            .await
    }

    async fn download(
        &self,
        build: &Build,
        label: String,
        is_executable: impl Fn(&str) -> bool + Send + 'static,
        staging: Arc<Staging>,
    ) -> Result<Fetched<Contents>> {
        let (path, url) = (
            staging.scratch().join("package"),
            self.url(platform()?, &build.file_name),
        );
        let Some(sha256) = self.context.http.download(url, &path, &label).await? else {
            return Ok(Fetched::Unavailable(format!(
                "conda-forge has no build of {label}"
            )));
        };
        check_sha256(&build.file_name, &sha256, &build.sha256)?;
        let _task = self.context.progress.task(format!("Unpacking {label}"));
        let is_zip = build.is_zip();
        blocking(move |wanted| unpack(&path, is_zip, is_executable, &staging.content(), wanted))
            .await
            .with_context(|| format!("unpacking {}", build.file_name))
            .map(Fetched::Ready)
    }

    async fn index(&self) -> Result<&Index> {
        self.index
            .get_or_try_init(|| async {
                match self.stored_index() {
                    Some(index) if index.is_fresh() => Ok(index),
                    stale => self.read_index(stale).await,
                }
            })
            .await
    }

    fn index_name(&self) -> String {
        format!(
            "conda-index-2 {} {}",
            self.channel.base_url,
            std::env::consts::ARCH
        )
    }

    fn stored_index(&self) -> Option<Index> {
        serde_json::from_slice(&self.context.store.recall(&self.index_name())?).ok()
    }

    async fn read_index(&self, known: Option<Index>) -> Result<Index> {
        let staging = self.context.store.staging().await?;
        let (path, sha256) = self.download_repodata(platform()?, &staging).await?;
        let index = match known {
            Some(index) if index.sha256 == sha256 => index.confirmed(),
            _ => blocking(move |wanted| Index::derive(&path, sha256, wanted)).await?,
        };
        self.context
            .store
            .keep(&self.index_name(), &serde_json::to_vec(&index)?);
        Ok(index)
    }

    async fn download_repodata(
        &self,
        subdir: Subdir,
        staging: &Staging,
    ) -> Result<(PathBuf, String)> {
        let (url, path) = (
            self.url(subdir, "repodata.json.zst"),
            staging.scratch().join(subdir.as_str()),
        );
        let sha256 = self
            .context
            .http
            .download(url.clone(), &path, "conda-forge's index")
            .await?;
        Ok((
            path,
            sha256.with_context(|| format!("{} does not exist", shown(&url)))?,
        ))
    }

    fn url(&self, subdir: Subdir, file_name: &str) -> Url {
        crate::release::http::under(&self.channel.platform_url(subdir), file_name)
    }
}

fn platform() -> Result<Subdir> {
    Subdir::current().context("conda-forge has no packages for this kind of machine")
}

fn package_of(subject: &Subject) -> String {
    match subject {
        Subject::Engine(engine) => engine.to_string(),
        Subject::Provider(provider) => format!("terraform-provider-{}", provider.name),
    }
}

fn lacks<T>(subject: &Subject, version: &Version) -> Fetched<T> {
    Fetched::Unavailable(format!("conda-forge has no build of {subject} {version}"))
}

fn is_public(subject: &Subject) -> bool {
    !matches!(subject, Subject::Provider(ProviderId { host: Some(_), .. }))
}

/// OpenTofu rebuilds HashiCorp's providers. Those of `terraform-providers` went to HashiCorp or to their vendors.
fn is_published_by(provider: &ProviderId, publisher: Option<&str>) -> bool {
    const RENAMED: [(&str, &str); 2] = [("gitlab-org", "gitlabhq"), ("mrparkers", "keycloak")];
    let (namespace, name) = (provider.namespace.as_str(), provider.name.as_str());
    match publisher {
        None | Some("hashicorp") => provider.is_official(),
        Some("terraform-providers") => {
            provider.is_official() || namespace.trim_start_matches("terraform-provider-") == name
        }
        Some(publisher) => publisher == namespace || RENAMED.contains(&(publisher, namespace)),
    }
}

/// Keeps only the executable, whose folder differs with the package's age.
fn unpack(
    package: &Path,
    is_zip: bool,
    is_executable: impl Fn(&str) -> bool,
    folder: &Path,
    wanted: &Wanted,
) -> Result<Contents> {
    let (mut executable, mut publisher) = (None, None);
    let mut visit = |path: &str, member: Member<'_>| {
        let Member::File(reader) = member else {
            return Ok(());
        };
        let name = path.rsplit('/').next().unwrap_or(path);
        if matches!(
            path,
            "info/recipe/meta.yaml"
                | "info/recipe/recipe.yaml"
                | "info/recipe/rendered_recipe.yaml"
        ) {
            let mut recipe = Vec::new();
            reader.take(1 << 20).read_to_end(&mut recipe)?;
            publisher = publisher
                .take()
                .or_else(|| publisher_in(&String::from_utf8_lossy(&recipe)));
        } else if executable.is_none() && !path.starts_with("info/") && is_executable(name) {
            archive::write_executable(reader, &folder.join(name), wanted)?;
            executable = Some(PathBuf::from(name));
        }
        Ok(())
    };
    if is_zip {
        archive::walk_conda(package, &mut visit)?;
    } else {
        archive::walk(package, Bounds::RELEASE, &mut visit)?;
    }
    let executable = executable.context("it holds no executable of that name")?;
    Ok(Contents {
        executable,
        publisher,
    })
}

/// The owner of the source that was built. A package's folders say `hashicorp` whoever that is.
fn publisher_in(recipe: &str) -> Option<String> {
    pattern!(r#"(?m)^[\s-]*(?:git_)?url:\s*["']?https://git(?:hub|lab)\.com/([\w-]+)/terraform-provider-"#)
        .captures(recipe)
        .map(|parts| parts[1].to_ascii_lowercase())
}
