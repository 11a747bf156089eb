//! A module's `source`, as the engines read it.

use url::Url;

use crate::model::EngineKind;
use crate::text::pattern;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Address {
    pub(super) package: Package,
    /// After `//`. Its parts can be `*`.
    pub(super) subdirectory: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Package {
    /// `module` is `NAMESPACE/NAME/SYSTEM`; the public registries have no `host`.
    Registry {
        host: Option<String>,
        module: String,
    },
    Git {
        url: Url,
        reference: Option<String>,
    },
    Archive {
        url: Url,
        sha256: Option<String>,
    },
    /// A page that gives the real address.
    Pointer(Url),
}

impl Address {
    /// The error says why it cannot be fetched. `base` is the page that gave the address, if any.
    pub(super) fn parse(source: &str, base: Option<&Url>) -> Result<Self, String> {
        let source = source.trim();
        let (forced, rest) = match pattern!(r"(?s)^([A-Za-z0-9]+)::(.+)$").captures(source) {
            Some(parts) => (
                Some(parts[1].to_ascii_lowercase()),
                parts.get(2).map_or("", |rest| rest.as_str()),
            ),
            None => (None, source),
        };
        let (location, subdirectory) = split_subdirectory(rest);
        let (package, inner) = match (forced.as_deref(), base) {
            (None, None) if let Some(module) = registry(&location) => (module, String::new()),
            (None, Some(base)) if pattern!(r"^\.{0,2}/").is_match(&location) => (
                web(base.join(&location).map_err(|error| error.to_string())?),
                String::new(),
            ),
            (None | Some("git"), _) if let Some((url, inner)) = shorthand(&location) => {
                (git(url)?, inner)
            }
            (Some("git"), _) => (git(absolute(&location)?)?, String::new()),
            (None | Some("http" | "https"), _) => (by_scheme(absolute(&location)?)?, String::new()),
            (Some(other), _) => return Err(format!("{other} sources are not supported")),
        };
        Ok(Self {
            package,
            subdirectory: join(&inner, subdirectory),
        })
    }
}

pub(super) fn join(outer: &str, inner: &str) -> String {
    format!("{outer}/{inner}").trim_matches('/').to_owned()
}

/// A source without its credentials and query, which may be secret.
pub(super) fn shown(source: &str) -> String {
    let before_query = source.split('?').next().unwrap_or(source);
    pattern!(r"://[^/\s]*@")
        .replace_all(before_query, "://")
        .into_owned()
}

/// The query stays with the package.
fn split_subdirectory(source: &str) -> (String, &str) {
    let (path, query) = source.split_at(source.find('?').unwrap_or(source.len()));
    let (scheme, rest) = path.split_at(path.find("://").map_or(0, |index| index + 3));
    let (package, subdirectory) = rest.split_once("//").unwrap_or((rest, ""));
    (format!("{scheme}{package}{query}"), subdirectory)
}

fn registry(location: &str) -> Option<Package> {
    let parts = pattern!(r"(?i-u)^(?:([a-z0-9-]+(?:\.[a-z0-9-]+)+(?::[0-9]{1,5})?)/)?([a-z0-9][\w-]*/[a-z0-9][\w-]*/[a-z0-9]+)$")
        .captures(location)?;
    let host = parts.get(1).map(|host| host.as_str().to_ascii_lowercase());
    let public = [EngineKind::Terraform, EngineKind::OpenTofu].map(EngineKind::registry_host);
    (!matches!(host.as_deref(), Some("github.com" | "bitbucket.org"))).then(|| Package::Registry {
        host: host.filter(|host| !public.contains(&host.as_str())),
        module: parts[2].to_owned(),
    })
}

/// `github.com/OWNER/REPOSITORY/FOLDER` and `git@HOST:PATH`: the repository, and the folder in it.
fn shorthand(location: &str) -> Option<(Url, String)> {
    if let Some(parts) = pattern!(r"^([\w.-]+@[\w.-]+):/?(.+)$").captures(location) {
        return Some((
            Url::parse(&format!("ssh://{}/{}", &parts[1], &parts[2])).ok()?,
            String::new(),
        ));
    }
    let (_, [repository, folder, query]) =
        pattern!(r"^((?:github\.com|bitbucket\.org|gitlab\.com)/[^/?]+/[^/?]+)([^?]*)(.*)$")
            .captures(location)?
            .extract();
    let url = format!("https://{}.git{query}", repository.trim_end_matches(".git"));
    Some((Url::parse(&url).ok()?, folder.to_owned()))
}

fn absolute(location: &str) -> Result<Url, String> {
    Url::parse(location)
        .map_err(|_| "it is not a registry address, a git repository or a URL".to_owned())
}

fn by_scheme(url: Url) -> Result<Package, String> {
    match url.scheme() {
        "http" | "https" => Ok(web(url)),
        "git" => git(url),
        other => Err(format!("{other} sources are not supported")),
    }
}

fn git(mut url: Url) -> Result<Package, String> {
    let reference = take_parameter(&mut url, "ref").filter(|reference| !reference.is_empty());
    url.set_query(None);
    url.set_fragment(None);
    // Either could otherwise be read as an option of git or ssh.
    if reference
        .as_ref()
        .is_some_and(|reference| !pattern!(r"^\w[\w./@+=-]*$").is_match(reference))
    {
        return Err("its ref is not the name of a branch, a tag or a commit".to_owned());
    }
    if !matches!(url.scheme(), "https" | "http" | "ssh" | "git" | "file")
        || url.authority().starts_with('-')
    {
        return Err("it is not the address of a git repository".to_owned());
    }
    // Without the ending, GitHub may answer only a client that says that it is git.
    if url.host_str() == Some("github.com") {
        let repository = url
            .path()
            .trim_end_matches('/')
            .trim_end_matches(".git")
            .to_owned();
        url.set_path(&format!("{repository}.git"));
    }
    Ok(Package::Git { url, reference })
}

fn web(mut url: Url) -> Package {
    let declared = take_parameter(&mut url, "archive").is_some();
    let checksum = take_parameter(&mut url, "checksum");
    if declared
        || pattern!(r"\.(?:zip|tar|t[gx]z|tbz2|tzst|tar\.(?:gz|bz2|xz|zst))$").is_match(url.path())
    {
        let sha256 =
            checksum.and_then(|checksum| Some(checksum.strip_prefix("sha256:")?.to_owned()));
        return Package::Archive { url, sha256 };
    }
    Package::Pointer(url)
}

/// Leaves the rest of the query as it was written: it may be signed.
fn take_parameter(url: &mut Url, name: &str) -> Option<String> {
    let value = url
        .query_pairs()
        .find(|(key, _)| key == name)?
        .1
        .into_owned();
    let rest: Vec<_> = url
        .query()?
        .split('&')
        .filter(|pair| pair.split('=').next() != Some(name))
        .collect();
    let rest = rest.join("&");
    url.set_query(Some(rest.as_str()).filter(|rest| !rest.is_empty()));
    Some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(source: &str, base: Option<&Url>) -> String {
        let Ok(Address {
            package,
            subdirectory,
        }) = Address::parse(source, base)
        else {
            return "refused".to_owned();
        };
        let words = match package {
            Package::Registry { host, module } => {
                format!("registry {} {module}", host.unwrap_or_default())
            }
            Package::Git { url, reference } => {
                format!("git {url} {}", reference.unwrap_or_default())
            }
            Package::Archive { url, sha256 } => {
                format!("archive {url} {}", sha256.unwrap_or_default())
            }
            Package::Pointer(url) => format!("pointer {url}"),
        };
        format!("{words} {subdirectory}")
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn reads_each_kind_of_source() {
        for (source, expected) in [
            ("Acme/vpc/aws", "registry Acme/vpc/aws"),
            (
                "registry.terraform.io/a/b/c//modules/x",
                "registry a/b/c modules/x",
            ),
            (
                "TF.example.com:8443/a/b/c",
                "registry tf.example.com:8443 a/b/c",
            ),
            ("github.com/a/b", "git https://github.com/a/b.git"),
            ("github.com/a/b/c", "git https://github.com/a/b.git c"),
            (
                "github.com/a/b.git//c/d?ref=v1.2",
                "git https://github.com/a/b.git v1.2 c/d",
            ),
            (
                "git@example.com:a/b.git//c?ref=fix/x",
                "git ssh://git@example.com/a/b.git fix/x c",
            ),
            (
                "git::https://example.com/b.git?depth=1&ref=main",
                "git https://example.com/b.git main",
            ),
            ("git::file:///srv/b//c", "git file:///srv/b c"),
            (
                "https://example.com/m.zip?sig=a%20b&checksum=sha256:ff",
                "archive https://example.com/m.zip?sig=a%20b ff",
            ),
            (
                "https://example.com/tarball/v1//*?archive=tar.gz",
                "archive https://example.com/tarball/v1 *",
            ),
            ("https://example.com/vpc", "pointer https://example.com/vpc"),
            ("s3::https://example.com/m.zip", "refused"),
            ("/etc", "refused"),
            ("file:///etc", "refused"),
            ("git::ext::true", "refused"),
            (
                "git::https://example.com/b.git?ref=--upload-pack=x",
                "refused",
            ),
            ("git::ssh://-oBatchMode/b", "refused"),
            ("", "refused"),
        ] {
            assert_eq!(read(source, None), expected, "{source}");
        }
    }

    #[test]
    fn a_page_can_give_a_relative_address() {
        let base = "https://example.com/v1/m/download".parse().unwrap();
        assert_eq!(
            read("./m.tgz//a", Some(&base)),
            "archive https://example.com/v1/m/m.tgz a"
        );
    }

    #[test]
    fn credentials_are_not_shown() {
        assert_eq!(
            shown("git::https://me:p@ss@example.com/b.git?sshkey=x"),
            "git::https://example.com/b.git"
        );
    }

    #[test]
    fn a_repository_on_github_always_ends_in_git() {
        let parsed = |source| Address::parse(source, None).unwrap();
        assert_eq!(
            parsed("git::https://github.com/acme/vpc?ref=v1"),
            parsed("git::https://github.com/acme/vpc.git?ref=v1")
        );
    }
}
