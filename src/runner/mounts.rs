//! The releases and programs that a probe needs, and what is known of them.

use std::collections::BTreeMap;

use anyhow::Result;
use futures_util::future::try_join_all;

use super::Shared;
use super::cache::Key;
use super::service_plan::programs;
use super::slots::Footprint;
use crate::model::protocol::TERRAGRUNT;
use crate::model::protocol::{Description, WorkerConfig, release_name};
use crate::model::{EngineKind, Fetched, Program, ServicePlan, Subject, Toolchain, Version};
use crate::release::Installed;
use crate::settings::{EngineSource, Source};
use crate::system::on_path;

/// Rough allowances: the worker and an engine, and each service. A release counts as its own size.
const BASE_MEMORY: u64 = 192 << 20;
const SERVICE_MEMORY: u64 = 384 << 20;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Need {
    Release(EngineKind, Subject, Version),
    Program(Program),
    /// With the release that the repository pins.
    Terragrunt(Option<Version>),
}

impl Need {
    pub(super) fn of(toolchain: &Toolchain) -> impl Iterator<Item = Self> {
        let releases = toolchain.releases();
        releases.map(|(subject, version)| Self::Release(toolchain.engine, subject, version.clone()))
    }

    pub(super) fn of_services(service_plan: &ServicePlan) -> impl Iterator<Item = Self> {
        programs(service_plan).into_iter().map(Self::Program)
    }
}

#[derive(Default)]
pub(super) struct Mounts {
    ready: Vec<(Need, Installed)>,
    /// Each with the reason.
    unavailable: Vec<(Need, String)>,
}

impl Mounts {
    /// The digest of each, or why one cannot be had.
    pub(super) fn digests(&self, needs: &[Need]) -> Result<Vec<String>, String> {
        if let Some((_, reason)) = self
            .unavailable
            .iter()
            .find(|(need, _)| needs.contains(need))
        {
            return Err(reason.clone());
        }
        let entries = needs.iter().filter_map(|need| self.entry(need));
        Ok(entries.map(|entry| entry.digest.clone()).collect())
    }

    pub(super) fn covers(&self, needs: &[Need]) -> bool {
        needs.iter().all(|need| self.entry(need).is_some())
    }

    pub(super) fn entries(&self) -> Vec<Installed> {
        self.ready.iter().map(|(_, entry)| entry.clone()).collect()
    }

    /// An estimate. The probes of a search differ in one release, so only the largest counts on disk.
    pub(super) fn footprint(&self) -> Footprint {
        let (mut memory, mut disk) = (BASE_MEMORY, 0);
        for (need, entry) in &self.ready {
            if matches!(need, Need::Program(_)) {
                memory += SERVICE_MEMORY;
            } else if let Ok(file) = entry.directory.join(&entry.executable).metadata() {
                memory += file.len();
                disk = disk.max(file.len());
            }
        }
        Footprint { memory, disk }
    }

    fn entry(&self, wanted: &Need) -> Option<&Installed> {
        let found = self.ready.iter().find(|(need, _)| need == wanted);
        found.map(|(_, entry)| entry)
    }

    /// Each provider's name, with the key of its description.
    fn description_keys(&self) -> impl Iterator<Item = (String, Key)> {
        self.ready.iter().filter_map(|(need, entry)| match need {
            Need::Release(_, subject @ Subject::Provider(_), version) => Some((
                release_name(subject, version),
                Key::of(&("description 1", &entry.digest)),
            )),
            _ => None,
        })
    }
}

impl Shared {
    /// Side by side.
    pub(super) async fn fetch(&self, needs: &[Need]) -> Result<Mounts> {
        let fetches = needs.iter().map(|need| self.fetch_one(need));
        let mut mounts = Mounts::default();
        for (need, fetched) in needs.iter().cloned().zip(try_join_all(fetches).await?) {
            match fetched {
                Fetched::Ready(entry) => mounts.ready.push((need, entry)),
                Fetched::Unavailable(reason) => mounts.unavailable.push((need, reason)),
            }
        }
        Ok(mounts)
    }

    async fn fetch_one(&self, need: &Need) -> Result<Fetched<Installed>> {
        let fetched = match need {
            Need::Release(engine, subject, version) => {
                self.releases.fetch(*engine, subject, version).await?
            }
            Need::Terragrunt(pinned) => self.releases.terragrunt(pinned.as_ref()).await?,
            Need::Program(program) => Fetched::Ready(self.releases.program(program).await?),
        };
        if let (Fetched::Ready(entry), Some(key)) = (&fetched, self.digest_key(need))
            && self.cache.recall::<String>(&key).as_ref() != Some(&entry.digest)
        {
            self.cache.remember(&key, &entry.digest);
        }
        Ok(fetched)
    }

    /// The digest that a download had last time, so that a remembered result needs no download.
    pub(super) fn known_digest(&self, need: &Need) -> Option<String> {
        self.cache.recall(&self.digest_key(need)?)
    }

    /// `None` for a file on this machine, which can change under the same name.
    fn digest_key(&self, need: &Need) -> Option<Key> {
        let settings = &self.settings;
        let origin = match need {
            Need::Release(_, _, version) if version.is_build() => return None,
            Need::Release(_, Subject::Engine(_), _) => match &settings.engine_source {
                EngineSource::Directory(_) | EngineSource::Path => return None,
                source => format!("{source:?}"),
            },
            Need::Release(..) => match &settings.source {
                Source::MirrorDirectory(_) => return None,
                source => format!("{source:?} {:?}", settings.allow),
            },
            Need::Program(program) if !on_path(program.executable).is_empty() => return None,
            Need::Terragrunt(_) => return None,
            Need::Program(_) => String::new(),
        };
        let registry = settings.registry_url.as_ref().map(ToString::to_string);
        Some(Key::of(&("digest", format!("{need:?}"), origin, registry)))
    }

    pub(super) fn config(&self, mounts: &Mounts) -> WorkerConfig {
        let mut config = WorkerConfig {
            provider_host: self.settings.provider_host,
            output_limit: self.settings.limits.probe_output,
            memory_limit: self.settings.limits.probe_memory,
            ..WorkerConfig::default()
        };
        for (need, entry) in &mounts.ready {
            let executable = entry.mount_point.join(&entry.executable);
            match need {
                Need::Release(_, subject, version) => config
                    .releases
                    .insert(release_name(subject, version), executable),
                Need::Terragrunt(_) => config.programs.insert(TERRAGRUNT.to_owned(), executable),
                Need::Program(program) => config
                    .programs
                    .insert(program.executable.to_owned(), executable),
            };
        }
        if config.provider_host {
            let keys = mounts.description_keys();
            let stored = keys.filter_map(|(name, key)| Some((name, self.cache.recall(&key)?)));
            config.descriptions = stored.collect();
        }
        config
    }

    /// Only for a worker in which no configuration has run: any other may have been tampered with.
    pub(super) fn keep_descriptions(
        &self,
        mounts: &Mounts,
        learned: &BTreeMap<String, Description>,
    ) {
        for (name, key) in mounts.description_keys() {
            if let Some(description) = learned.get(&name) {
                self.cache.remember(&key, description);
            }
        }
    }
}
