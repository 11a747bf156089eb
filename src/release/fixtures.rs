//! What this folder's tests share.

use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use tempfile::TempDir;

use super::credentials::Credentials;
use super::http::{Http, Patience};
use super::{Installed, Releases, SourceContext, Store};
use crate::model::{Fetched, Subject};
use crate::settings::{EngineSource, Settings, Trust};
use crate::system::progress::Progress;

#[allow(dead_code, reason = "the integration tests use the rest")]
#[path = "../../tests/it/support/site.rs"]
mod site;

pub(super) use self::site::*;

/// A cache of its own, with the registry replaced by a loopback site.
pub(super) struct Bench {
    pub(super) site: Site,
    pub(super) cache: TempDir,
    pub(super) settings: Settings,
    pub(super) stall: Duration,
}

impl Bench {
    pub(super) fn new() -> Self {
        let (site, cache) = (Site::start(), TempDir::new().unwrap());
        let mut settings = Settings::defaults(cache.path().to_owned());
        settings.registry_url = Some(site.url.parse().unwrap());
        settings.engine_source = EngineSource::Directory(cache.path().to_owned());
        Self {
            site,
            cache,
            settings,
            stall: Duration::from_secs(30),
        }
    }

    pub(super) fn context(&self, trust: Trust) -> SourceContext {
        let patience = Patience {
            stall: self.stall,
            first_pause: Duration::from_millis(1),
            retries: 2,
        };
        SourceContext {
            store: Store::new(self.cache.path(), self.settings.cache_limit).unwrap(),
            http: Http::new(patience, Progress::default()),
            credentials: Credentials::new(
                trust,
                [("TF_TOKEN_127_0_0_1".to_owned(), "marker".to_owned())],
            ),
            progress: Progress::default(),
        }
    }

    /// A new run on the same cache.
    pub(super) fn run(&self, trust: Trust) -> Releases {
        Releases::with(&self.settings, trust, self.context(trust))
    }

    /// Every entry and staged folder.
    pub(super) fn stored(&self) -> Vec<PathBuf> {
        let folders =
            ["entries", "staging"].map(|name| self.cache.path().join("store-v1").join(name));
        folders
            .iter()
            .flat_map(std::fs::read_dir)
            .flatten()
            .map(|child| child.unwrap().path())
            .collect()
    }
}

pub(super) fn provider(address: &str) -> Subject {
    Subject::Provider(address.parse().unwrap())
}

pub(super) fn content_of(fetched: Result<Fetched<Installed>>) -> String {
    let installed = fetched.unwrap().required().unwrap();
    std::fs::read_to_string(installed.directory.join(&installed.executable)).unwrap()
}

/// The text of an `Unavailable`.
#[track_caller]
pub(super) fn reason<T>(fetched: Result<Fetched<T>>) -> String {
    fetched
        .unwrap()
        .required()
        .err()
        .expect("it was fetched")
        .to_string()
}

/// The text of an `Err`.
#[track_caller]
pub(super) fn failure<T>(result: Result<T>) -> String {
    format!("{:#}", result.err().expect("it did not fail"))
}

#[track_caller]
pub(super) fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "{text:?} lacks {part:?}");
}

pub(super) fn write(path: &Path, content: impl AsRef<[u8]>) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
}

/// Content that starts with `-> ` makes a symbolic link. Names are not checked.
pub(super) fn tar_of(files: &[(&str, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, content) in files {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        let mut content = *content;
        if let Some(target) = content.strip_prefix("-> ") {
            header.set_entry_type(tar::EntryType::Symlink);
            header.set_link_name(target).unwrap();
            content = "";
        }
        header.set_size(content.len() as u64);
        header.set_cksum();
        builder.append(&header, content.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

pub(super) fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

pub(super) fn repository(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    git(folder.path(), "init");
    commit(folder.path(), files);
    folder
}

pub(super) fn commit(repository: &Path, files: &[(&str, &str)]) {
    for (name, content) in files {
        write(&repository.join(name), content);
    }
    git(repository, "add --all");
    git(
        repository,
        "-c user.name=test -c user.email=test@example.com commit --message=test",
    );
}

pub(super) fn git(repository: &Path, arguments: &str) -> String {
    let mut command = std::process::Command::new("git");
    command
        .current_dir(repository)
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .env_remove("GIT_DIR")
        .env_remove("GIT_INDEX_FILE");
    let output = command.args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}
