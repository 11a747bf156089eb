//! The small part of the channel's index that lists engines and providers.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::repodata::{each_record, package_name};
use crate::model::Version;
use crate::release::task::Wanted;

const FRESH_SECONDS: i64 = 60 * 60;

#[derive(Serialize, Deserialize)]
pub(super) struct Index {
    read_at: Timestamp,
    /// Of the channel's index: while that is the same, there is nothing to work out again.
    pub(super) sha256: String,
    pub(super) packages: BTreeMap<String, BTreeMap<Version, Build>>,
}

/// The newest build of one version.
#[derive(Serialize, Deserialize)]
pub(super) struct Build {
    pub(super) file_name: String,
    pub(super) sha256: String,
    /// When the version was first built.
    pub(super) published: Option<Timestamp>,
    number: u64,
}

#[derive(Deserialize)]
struct Record {
    version: Version,
    sha256: String,
    #[serde(default)]
    build_number: u64,
    timestamp: Option<i64>,
}

impl Index {
    pub(super) fn derive(compressed: &Path, sha256: String, wanted: &Wanted) -> Result<Self> {
        let mut index = Self {
            read_at: Timestamp::now(),
            sha256,
            packages: BTreeMap::new(),
        };
        each_record(compressed, wanted, |file_name, json| {
            if ["terraform-", "opentofu-", "terragrunt-"]
                .iter()
                .any(|it| file_name.starts_with(it))
                && let Some(name) = package_name(file_name)
                && let Ok(record) = serde_json::from_slice(json)
            {
                index.add(name, file_name, record);
            }
            Ok(())
        })?;
        Ok(index)
    }

    pub(super) fn is_fresh(&self) -> bool {
        (0..FRESH_SECONDS).contains(&(Timestamp::now().as_second() - self.read_at.as_second()))
    }

    pub(super) fn confirmed(self) -> Self {
        Self {
            read_at: Timestamp::now(),
            ..self
        }
    }

    fn add(&mut self, name: &str, file_name: &str, record: Record) {
        let builds = self.packages.entry(name.to_owned()).or_default();
        let build = Build {
            file_name: file_name.to_owned(),
            sha256: record.sha256,
            published: record.timestamp.and_then(moment),
            number: record.build_number,
        };
        let best = match builds.remove(&record.version) {
            Some(other) => build.or(other),
            None => build,
        };
        builds.insert(record.version, best);
    }
}

impl Build {
    /// The later build, or else the format that unpacks faster.
    fn or(self, other: Self) -> Self {
        let published = self.published.into_iter().chain(other.published).min();
        let best = std::cmp::max_by_key(self, other, |build| (build.number, build.is_zip()));
        Self { published, ..best }
    }

    pub(super) fn is_zip(&self) -> bool {
        self.file_name.ends_with(".conda")
    }
}

/// Old records count seconds, and newer ones milliseconds.
fn moment(count: i64) -> Option<Timestamp> {
    Timestamp::from_second(count)
        .or_else(|_| Timestamp::from_millisecond(count))
        .ok()
}
