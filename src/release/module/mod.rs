//! Remote modules: from registries, git repositories and archives.

mod address;
mod git;
mod package;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Result, bail};
use bytesize::ByteSize;
use url::{Position, Url};

use self::address::{Address, Package};
use self::git::GitExport;
use super::archive::{Bounds, Unsafe};
use super::http::{Get, Outage, Refusal, shown, under};
use super::memo::Memo;
use super::registry::Registries;
use super::task::blocking;
use super::verify::check_sha256;
use super::{RemoteModule, SourceContext};
use crate::model::{Constraint, EngineKind, Fetched, Files, ready};
use crate::settings::{AllowList, Settings, Source, Trust};
use crate::text::pattern;

const GITHUB: [&str; 3] = ["github.com", "codeload.github.com", "api.github.com"];
const MOST_POINTERS: usize = 5;

/// How many times one configuration's size a repository, or all of a stranger's modules, may be.
const HEADROOM: u64 = 4;

pub(super) struct Modules {
    context: Arc<SourceContext>,
    registries: Arc<Registries>,
    trust: Trust,
    allow: AllowList,
    bounds: Bounds,
    /// The settings chose a source that has no modules, perhaps because nothing else can be reached.
    offline: bool,
    fetched_bytes: AtomicU64,
    /// Keyed by package and constraint, and then by package, so that submodules share a download.
    located: Memo<(EngineKind, Package, Option<String>), Fetched<Located>>,
    packages: Memo<(Package, Listing), Fetched<Files>>,
}

/// Whether a public registry gave the address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Listing {
    Public,
    Other,
}

type Located = (Address, Listing);

impl Modules {
    pub(super) fn new(
        context: Arc<SourceContext>,
        registries: Arc<Registries>,
        settings: &Settings,
        trust: Trust,
    ) -> Self {
        Self {
            context,
            registries,
            trust,
            allow: settings.allow.clone(),
            bounds: Bounds {
                members: settings.limits.config_files,
                bytes: settings.limits.config_bytes,
            },
            offline: settings.source != Source::Registry && settings.registry_url.is_none(),
            fetched_bytes: AtomicU64::new(0),
            located: Memo::default(),
            packages: Memo::default(),
        }
    }

    pub(super) async fn get(
        &self,
        engine: EngineKind,
        source: &str,
        constraint: Option<&str>,
    ) -> Result<Fetched<Arc<RemoteModule>>> {
        let name = address::shown(source);
        match self.resolve(engine, source, constraint).await {
            Ok(Fetched::Ready(module)) => Ok(Fetched::Ready(Arc::new(module))),
            Ok(Fetched::Unavailable(why)) => Ok(Fetched::Unavailable(format!(
                "the module {name} cannot be fetched: {why}"
            ))),
            Err(error) => Err(self
                .context
                .store
                .explain(error)
                .context(format!("fetching the module {name}"))),
        }
    }

    async fn resolve(
        &self,
        engine: EngineKind,
        source: &str,
        constraint: Option<&str>,
    ) -> Result<Fetched<RemoteModule>> {
        let written = ready!(Fetched::from(Address::parse(source, None)));
        let key = (
            engine,
            written.package.clone(),
            constraint.map(str::to_owned),
        );
        let locate = async { self.answer(self.locate(engine, &written.package, constraint).await) };
        let (found, listing) = ready!(self.located.get(key, locate).await?);
        let download = async { self.answer(self.download(&found.package, listing).await) };
        let files = ready!(
            self.packages
                .get((found.package.clone(), listing), download)
                .await?
        );
        let wanted = address::join(&found.subdirectory, &written.subdirectory);
        Ok(match package::folder(&files, &wanted) {
            Some(subdirectory) => Fetched::Ready(RemoteModule {
                files,
                subdirectory,
            }),
            None => Fetched::Unavailable(format!("its package has no folder {wanted:?}")),
        })
    }

    /// Follows registries and pointer pages to a repository or an archive.
    async fn locate(
        &self,
        engine: EngineKind,
        package: &Package,
        constraint: Option<&str>,
    ) -> Result<Fetched<Located>> {
        let mut found = Address {
            package: package.clone(),
            subdirectory: String::new(),
        };
        let listing = match package {
            Package::Registry { host: None, .. } => Listing::Public,
            _ => Listing::Other,
        };
        for _ in 0..MOST_POINTERS {
            let (location, base) = match &found.package {
                Package::Registry { host, module } => ready!(
                    self.ask_registry(engine, host.as_deref(), module, constraint)
                        .await?
                ),
                Package::Pointer(url) => ready!(self.ask_page(url, listing).await?),
                _ => return Ok(Fetched::Ready((found, listing))),
            };
            let next = ready!(Fetched::from(Address::parse(&location, Some(&base))));
            if matches!(&next.package, Package::Git { url, .. } if url.scheme() == "file") {
                return Ok(Fetched::Unavailable(format!(
                    "{} points at this machine's files",
                    shown(&base)
                )));
            }
            found = Address {
                subdirectory: address::join(&next.subdirectory, &found.subdirectory),
                ..next
            };
        }
        Ok(Fetched::Unavailable(format!(
            "it leads through more than {MOST_POINTERS} addresses"
        )))
    }

    async fn ask_registry(
        &self,
        engine: EngineKind,
        host: Option<&str>,
        module: &str,
        constraint: Option<&str>,
    ) -> Result<Fetched<(String, Url)>> {
        if let Some(host) = host.filter(|_| self.trust == Trust::Untrusted)
            && !self.allow.allows_module(&format!("{host}/{module}"))
        {
            bail!(Refusal::Gate(format!("{host}/{module}")));
        }
        let text = constraint.unwrap_or_default();
        let constraint = ready!(Fetched::from(
            Constraint::for_module(text).map_err(|error| error.to_string())
        ));
        let registry = self.registries.at(engine, host)?;
        let versions = ready!(registry.module_versions(module).await?);
        match versions
            .iter()
            .filter(|(version, _)| constraint.allows(version))
            .max()
        {
            Some((_, spelling)) => registry.module_location(module, spelling).await,
            None => Ok(Fetched::Unavailable(format!(
                "none of its releases matches {text:?}"
            ))),
        }
    }

    async fn ask_page(&self, url: &Url, listing: Listing) -> Result<Fetched<(String, Url)>> {
        let mut url = self.usable(url);
        url.query_pairs_mut().append_pair("terraform-get", "1");
        let gate = |url: &Url| self.allows(url, listing);
        let page = self
            .context
            .http
            .document(Get {
                gate: Some(&gate),
                ..url.into()
            })
            .await?;
        let location = page.and_then(|page| {
            let in_page = || {
                let text = String::from_utf8_lossy(&page.body);
                let tag =
                    pattern!(r#"(?i)<meta\s[^>]*name=["']terraform-get["'][^>]*>"#).find(&text)?;
                let content = pattern!(r#"(?i)content=["']([^"']+)"#).captures(tag.as_str())?;
                Some(html_escape::decode_html_entities(&content[1]).into_owned())
            };
            Some((page.header("x-terraform-get").or_else(in_page)?, page.url))
        });
        Ok(location
            .ok_or_else(|| "it is not an archive, and names no other address".to_owned())
            .into())
    }

    async fn download(&self, package: &Package, listing: Listing) -> Result<Fetched<Files>> {
        let staging = self.context.store.staging().await?;
        let scratch = staging.scratch();
        let archive = match package {
            Package::Git { url, reference } => ready!(
                self.export(url, reference.as_deref(), listing, &scratch)
                    .await?
            ),
            Package::Archive { url, sha256 } => {
                ready!(self.save(url, sha256.as_deref(), listing, &scratch).await?)
            }
            Package::Registry { .. } | Package::Pointer(_) => {
                bail!("a module was not located before its download")
            }
        };
        let bounds = self.bounds;
        let files = match blocking(move |_| package::read(&archive, bounds)).await {
            Err(error) if !error.is::<Unsafe>() => {
                return Ok(Fetched::Unavailable(format!("{error:#}")));
            }
            other => other?,
        };
        let bytes = files.iter().map(|(_, content)| content.len() as u64).sum();
        if self.trust == Trust::Untrusted
            && self.fetched_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes > self.most_bytes()
        {
            return Ok(Fetched::Unavailable(format!(
                "this run's modules come to more than {}",
                ByteSize(self.most_bytes())
            )));
        }
        Ok(Fetched::Ready(files))
    }

    async fn save(
        &self,
        url: &Url,
        sha256: Option<&str>,
        listing: Listing,
        folder: &Path,
    ) -> Result<Fetched<PathBuf>> {
        let (path, name, gate) = (folder.join("archive"), shown(url), |url: &Url| {
            self.allows(url, listing)
        });
        let get = Get {
            gate: Some(&gate),
            most_bytes: Some(self.bounds.bytes),
            ..self.usable(url).into()
        };
        let Some(actual) = self.context.http.download(get, &path, &name).await? else {
            return Ok(Fetched::Unavailable(format!("{name} does not exist")));
        };
        let checked = check_sha256(&name, &actual, sha256.unwrap_or(&actual));
        Ok(checked
            .map(|()| path)
            .map_err(|error| error.to_string())
            .into())
    }

    async fn export(
        &self,
        url: &Url,
        reference: Option<&str>,
        listing: Listing,
        folder: &Path,
    ) -> Result<Fetched<PathBuf>> {
        let token = self
            .context
            .credentials
            .git_token(url.host_str().unwrap_or_default(), url.scheme() == "ssh");
        let mut url = self.usable(url);
        // A token works only over HTTPS, and an untrusted run has no key.
        if url.scheme() == "ssh" && (token.is_some() || self.trust == Trust::Untrusted) {
            url = Url::parse(&format!(
                "https://{}{}",
                url.host_str().unwrap_or_default(),
                url.path()
            ))?;
        }
        let _task = self
            .context
            .progress
            .task(format!("Fetching {}", shown(&url)));
        if self.trust == Trust::Untrusted {
            url = ready!(self.after_redirects(&url, listing).await?);
        }
        let token = token.filter(|_| url.scheme() == "https");
        let git = GitExport {
            url: &url,
            trust: self.trust,
            token,
            folder,
            most_bytes: self.most_bytes(),
        };
        self.context
            .http
            .retrying(&url, || git.export(reference))
            .await
    }

    /// Git cannot check redirects against the allow-list, so it is given their end and follows none.
    async fn after_redirects(&self, url: &Url, listing: Listing) -> Result<Fetched<Url>> {
        if url.scheme() != "https" {
            return Ok(Fetched::Unavailable(
                "an untrusted run fetches repositories only over HTTPS".to_owned(),
            ));
        }
        let mut references = under(url, "info/refs");
        references.set_query(Some("service=git-upload-pack"));
        let gate = |url: &Url| self.allows(url, listing);
        let end = self
            .context
            .http
            .final_address(Get {
                gate: Some(&gate),
                user_agent: Some("git/2 (tfsleuth)"),
                ..references.into()
            })
            .await?;
        let repository = end.and_then(|end| {
            end[..Position::AfterPath]
                .strip_suffix("/info/refs")?
                .parse()
                .ok()
        });
        Ok(repository
            .ok_or_else(|| format!("{} is not a repository", shown(url)))
            .into())
    }

    fn allows(&self, url: &Url, listing: Listing) -> bool {
        if self.trust == Trust::Trusted {
            return true;
        }
        let host = &url[Position::BeforeHost..Position::AfterPort];
        if listing == Listing::Public && url.scheme() == "https" && GITHUB.contains(&host) {
            return true;
        }
        // A server could read an encoded separator as a way out of the allowed path.
        !pattern!("(?i)%2f|%5c").is_match(url.path()) && self.allow.allows_module(&shown(url))
    }

    /// A password in a stranger's text is never used.
    fn usable(&self, url: &Url) -> Url {
        let mut url = url.clone();
        if self.trust == Trust::Untrusted {
            let _ = (url.set_username(""), url.set_password(None));
        }
        url
    }

    fn most_bytes(&self) -> u64 {
        self.bounds.bytes.saturating_mul(HEADROOM)
    }

    /// Turns the failures that are the module's own into reasons.
    fn answer<T>(&self, result: Result<Fetched<T>>) -> Result<Fetched<T>> {
        result.or_else(|error| {
            let hint = match (error.downcast_ref(), error.downcast_ref()) {
                (Some(Refusal::Gate(_)), _) => {
                    "; a maintainer can add it to `modules` under [allow] in tfsleuth.toml"
                }
                (Some(Refusal::TooLarge(..)), _) | (_, Some(Unsafe::TooLarge(_))) => {
                    " (limits.config_size)"
                }
                (_, Some(Unsafe::TooMany(_))) => " (limits.config_files)",
                (Some(_), _) | (_, Some(_)) => "",
                _ if self.offline && error.is::<Outage>() => {
                    "; conda-forge and mirrors hold no modules"
                }
                _ => return Err(error),
            };
            Ok(Fetched::Unavailable(format!("{error}{hint}")))
        })
    }
}
