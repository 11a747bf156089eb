//! The sandbox that is a container, beside tfsleuth's own if it has one.

mod container;
mod daemon;
mod host;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use self::container::{Containers, LABEL};
use self::daemon::Daemon;
use self::host::OwnContainer;
pub(super) use self::host::in_container;
use super::layout::{EXECUTABLE, HOSTNAME, NOBODY, WRITABLE};
use super::limit::{ceiling, scratch_ceiling};
use super::session::Link;
use super::{SUPERVISOR, layout};
use crate::model::{Limits, bad_input};
use crate::release::Installed;
use crate::text::pattern;

const BUILT_IMAGE: &str = concat!("tfsleuth:", env!("CARGO_PKG_VERSION"));
const PUBLISHED_IMAGE: &str = concat!("ghcr.io/tfsleuth/tfsleuth:v", env!("CARGO_PKG_VERSION"));
const IMAGE_EXECUTABLE: &str = "/usr/local/bin/tfsleuth";
/// The kernel refuses a higher limit on a control group's tasks.
const MOST_TASKS: u64 = 1 << 22;

#[derive(Clone)]
pub(super) struct Docker {
    pub(super) image: String,
    containers: Arc<Containers>,
    own_container: Option<Arc<OwnContainer>>,
    /// This program, on Docker's machine, to run in place of the image's.
    executable: Option<PathBuf>,
}

impl Docker {
    /// The ways to try, best first. This very program cannot be stale, but it may be out of
    /// Docker's reach, or need a newer C library than the image has.
    pub(super) async fn candidates(image: Option<String>) -> Result<Vec<Self>> {
        let plain = tokio::task::spawn_blocking(|| Self::connect(image)).await??;
        let mounted = plain.host_path(&std::env::current_exe()?).map(|path| Self {
            executable: Some(path),
            ..plain.clone()
        });
        Ok(mounted.into_iter().chain([plain]).collect())
    }

    fn connect(image: Option<String>) -> Result<Self> {
        let containers = Containers::new(Daemon::find()?);
        containers.remove_abandoned()?;
        let own_container = OwnContainer::find(&containers.daemon)?.map(Arc::new);
        let own_image = own_container
            .as_ref()
            .filter(|_| {
                std::env::current_exe().is_ok_and(|path| path == Path::new(IMAGE_EXECUTABLE))
            })
            .map(|container| container.image.clone());
        let names = match image.or(own_image) {
            Some(image) => vec![image],
            None => vec![PUBLISHED_IMAGE.to_owned(), BUILT_IMAGE.to_owned()],
        };
        let mut present = None;
        for image in &names {
            if !pattern!(r"^[A-Za-z0-9][A-Za-z0-9_.:/@-]*$").is_match(image) {
                bail!(bad_input(format!("{image:?} is not the name of an image")));
            }
            let found: Option<IgnoredAny> =
                containers.daemon.get(&format!("/images/{image}/json"))?;
            present = found.map(|_| image.clone()).or(present);
        }
        let Some(image) = present else {
            let image = &names[0];
            bail!(
                "there is no image {image}: run `docker pull {image}`, name another with --image, or run `docker build --tag {image} .` in tfsleuth's source"
            );
        };
        Ok(Self {
            image,
            containers,
            own_container,
            executable: None,
        })
    }

    pub(super) async fn launch(&self, mounts: &[Installed], limits: &Limits) -> Result<Link> {
        let specification = self.specification(mounts, limits)?;
        let containers = self.containers.clone();
        tokio::task::spawn_blocking(move || containers.run(&specification)).await?
    }

    fn host_path(&self, path: &Path) -> Result<PathBuf> {
        let path = fs_err::canonicalize(path)?;
        match &self.own_container {
            Some(container) => container.host_path(&path),
            None => Ok(path),
        }
    }

    fn specification(&self, mounts: &[Installed], limits: &Limits) -> Result<Value> {
        let mut binds = Vec::new();
        for entry in mounts {
            binds.push(read_only(
                &self.host_path(&entry.directory)?,
                &entry.mount_point,
            ));
        }
        binds.extend(
            self.executable
                .iter()
                .map(|path| read_only(path, Path::new(EXECUTABLE))),
        );
        let executable = if self.executable.is_some() {
            EXECUTABLE
        } else {
            IMAGE_EXECUTABLE
        };
        Ok(json!({
            "Image": self.image,
            "Entrypoint": [executable],
            "Cmd": [SUPERVISOR],
            "Env": layout::variables(limits)?.map(|(name, value)| format!("{name}={value}")),
            "User": format!("{NOBODY}:{NOBODY}"),
            "Hostname": HOSTNAME,
            "WorkingDir": "/",
            "Labels": {LABEL: ""},
            "Healthcheck": {"Test": ["NONE"]},
            // Standard input closes with our connection, and process 1 then ends the container.
            "OpenStdin": true,
            "StdinOnce": true,
            "HostConfig": confinement(&binds, limits),
        }))
    }
}

fn confinement(binds: &[Value], limits: &Limits) -> Value {
    let scratch = scratch_ceiling(limits);
    let options = format!("rw,exec,nosuid,nodev,mode=1777,size={scratch}");
    let writable: Map<String, Value> = WRITABLE
        .into_iter()
        .map(|folder| (folder.to_owned(), json!(options)))
        .collect();
    // The control group is charged for scratch files too.
    let memory = ceiling(limits.probe_memory, 512 << 20) + scratch;
    json!({
        "AutoRemove": true,
        "NetworkMode": "none",
        // Otherwise the host's resolver settings are copied in.
        "Dns": ["127.0.0.1"],
        "DnsSearch": ["."],
        "IpcMode": "none",
        "Init": false,
        "CapDrop": ["ALL"],
        "SecurityOpt": ["no-new-privileges"],
        "ReadonlyRootfs": true,
        "Mounts": binds,
        "Tmpfs": writable,
        "Memory": memory,
        "MemorySwap": memory,
        "PidsLimit": ceiling(limits.probe_tasks, 1024).min(MOST_TASKS),
        // The session would otherwise be copied to the host's disk.
        "LogConfig": {"Type": "none"},
    })
}

fn read_only(source: &Path, target: &Path) -> Value {
    json!({"Type": "bind", "Source": source.to_string_lossy(), "Target": target.to_string_lossy(), "ReadOnly": true})
}
