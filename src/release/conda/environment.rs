//! A helper program with its dependencies, installed for the path where a sandbox mounts it.

use std::collections::{HashMap, HashSet};
use std::io::{BufWriter, Write as _};
use std::os::unix::fs::FileExt as _;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use rattler::install::Installer;
use rattler::package_cache::PackageCache;
use rattler_conda_types::{
    Channel, GenericVirtualPackage, MatchSpec, PackageRecord, ParseStrictness, RepoDataRecord,
    Subdir,
};
use rattler_solve::{SolverImpl as _, SolverTask, resolvo};

use super::repodata::{each_record, package_name};
use super::{CondaForge, platform};
use crate::model::{Fetched, Program, bad_input};
use crate::release::Installed;
use crate::release::store::{Contents, Key, Staging};
use crate::release::task::{Wanted, blocking, output_of};

/// What every supported machine has, so that one solution suits them all.
const SYSTEM: [(&str, &str); 3] = [("__unix", "0"), ("__linux", "4.18"), ("__glibc", "2.28")];

impl CondaForge {
    pub(in crate::release) async fn program(&self, program: &Program) -> Result<Installed> {
        let key = Key::new(
            format!("{} from conda-forge", program.executable),
            &program.packages.join("\n"),
        );
        let fill = |staging| self.install(*program, key.mount_point(), staging);
        let installed = self.context.store.obtain(&key, fill).await;
        installed
            .and_then(Fetched::required)
            .with_context(|| format!("installing {}", key.label()))
    }

    async fn install(
        &self,
        program: Program,
        prefix: PathBuf,
        staging: Arc<Staging>,
    ) -> Result<Fetched<Contents>> {
        let mut indexes = Vec::new();
        for subdir in [platform()?, Subdir::NoArch] {
            indexes.push((subdir, self.download_repodata(subdir, &staging).await?.0));
        }
        let _task = self
            .context
            .progress
            .task(format!("Installing {}", program.executable));
        let (channel, spool) = (self.channel.clone(), staging.scratch().join("records"));
        let records = blocking(move |wanted| {
            solve(
                &Catalogue::read(channel, &indexes, &spool, wanted)?,
                program.packages,
            )
        })
        .await?;
        Installer::new()
            .with_download_client(self.context.http.client_builder().build()?)
            .with_package_cache(PackageCache::new(staging.scratch().join("packages")))
            .with_max_concurrent_requests(4)
            .with_alternative_target_prefix(prefix)
            .with_execute_link_scripts(false)
            .install(staging.content(), records)
            .await?;
        compile_python(&staging.content()).await?;
        Ok(Fetched::Ready(Contents::running(
            Path::new("bin").join(program.executable),
        )))
    }
}

/// Where each package's records are in a spool file, so that only the few needed are parsed.
struct Catalogue {
    channel: Channel,
    spool: std::fs::File,
    places: HashMap<String, Vec<Place>>,
}

struct Place {
    subdir: Subdir,
    offset: u64,
    length: usize,
}

impl Catalogue {
    fn read(
        channel: Channel,
        indexes: &[(Subdir, PathBuf)],
        spool: &Path,
        wanted: &Wanted,
    ) -> Result<Self> {
        let mut writer = BufWriter::new(fs_err::File::create(spool)?);
        let (mut places, mut offset) = (HashMap::<String, Vec<Place>>::new(), 0);
        for &(subdir, ref path) in indexes {
            each_record(path, wanted, |file_name, json| {
                if let Some(name) = package_name(file_name) {
                    let line = [file_name.as_bytes(), b" ", json].concat();
                    writer.write_all(&line)?;
                    places.entry(name.to_owned()).or_default().push(Place {
                        subdir,
                        offset,
                        length: line.len(),
                    });
                    offset += line.len() as u64;
                }
                Ok(())
            })?;
        }
        writer.flush()?;
        Ok(Self {
            channel,
            spool: std::fs::File::open(spool)?,
            places,
        })
    }

    /// `None` for a record that rattler cannot read or that has no checksum.
    fn record(&self, place: &Place) -> Option<RepoDataRecord> {
        let mut line = vec![0; place.length];
        self.spool.read_exact_at(&mut line, place.offset).ok()?;
        let (file_name, json) = str::from_utf8(&line).ok()?.split_once(' ')?;
        let package_record: PackageRecord = serde_json::from_str(json).ok()?;
        package_record.sha256?;
        Some(RepoDataRecord {
            package_record,
            identifier: file_name.parse().ok()?,
            url: self
                .channel
                .platform_url(place.subdir)
                .join(file_name)
                .ok()?,
            channel: Some(self.channel.base_url.to_string()),
        })
    }

    /// The records of these packages and of all that they may depend on.
    fn reachable_from(&self, specifications: &[&str]) -> Vec<RepoDataRecord> {
        let mut waiting: Vec<String> = specifications
            .iter()
            .map(|text| name_in(text).to_owned())
            .collect();
        let mut seen: HashSet<String> = waiting.iter().cloned().collect();
        let mut records = Vec::new();
        while let Some(name) = waiting.pop() {
            for record in self
                .places
                .get(&name)
                .into_iter()
                .flatten()
                .filter_map(|place| self.record(place))
            {
                let needed = record
                    .package_record
                    .depends
                    .iter()
                    .map(|text| name_in(text).to_owned());
                waiting.extend(needed.filter(|name| seen.insert(name.clone())));
                records.push(record);
            }
        }
        records
    }
}

fn name_in(specification: &str) -> &str {
    specification
        .trim()
        .split([' ', '=', '<', '>', '!', '~', '['])
        .next()
        .unwrap_or_default()
}

fn solve(catalogue: &Catalogue, packages: &[&str]) -> Result<Vec<RepoDataRecord>> {
    let specs = packages
        .iter()
        .map(|text| {
            MatchSpec::from_str(text, ParseStrictness::Lenient).map_err(|error| {
                bad_input(format!("{text:?} does not name a conda package: {error}"))
            })
        })
        .collect::<Result<_>>()?;
    let virtual_packages = SYSTEM
        .iter()
        .map(|(name, version)| {
            Ok(GenericVirtualPackage {
                name: name.parse()?,
                version: version.parse()?,
                build_string: "0".parse()?,
            })
        })
        .collect::<Result<_>>()?;
    let records = catalogue.reachable_from(packages);
    let task = SolverTask {
        specs,
        virtual_packages,
        ..SolverTask::from_iter([&records])
    };
    Ok(resolvo::Solver.solve(task)?.records)
}

/// The mount is read-only, so Python would otherwise compile every module at every start.
async fn compile_python(prefix: &Path) -> Result<()> {
    let python = prefix.join("bin/python");
    if python.exists() {
        // Some packages ship files that do not compile, so the status says nothing.
        output_of(
            tokio::process::Command::new(python)
                .env_clear()
                .args([
                    "-I",
                    "-m",
                    "compileall",
                    "-qq",
                    "-j0",
                    "-x",
                    r"/lib/python[^/]*/(.*/)?tests?/",
                ])
                .args(["--invalidation-mode", "unchecked-hash"])
                .arg(prefix.join("lib")),
        )
        .await?;
    }
    Ok(())
}
