//! Docker mounts paths of its own machine, which differ from ours if tfsleuth is in a container.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::daemon::Daemon;
use crate::text::pattern;

/// The container that tfsleuth itself runs in.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct OwnContainer {
    pub(super) image: String,
    mounts: Vec<Mount>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Mount {
    #[serde(default)]
    source: PathBuf,
    destination: PathBuf,
}

impl OwnContainer {
    /// `None` also in a container that this daemon did not start: it then runs beside us.
    pub(super) fn find(daemon: &Daemon) -> Result<Option<Self>> {
        match own_id() {
            Some(id) => daemon.get(&format!("/containers/{id}/json")),
            None => Ok(None),
        }
    }

    pub(super) fn host_path(&self, path: &Path) -> Result<PathBuf> {
        self.mounts
            .iter()
            .filter_map(|mount| Some((mount, path.strip_prefix(&mount.destination).ok()?)))
            .min_by_key(|(_, rest)| rest.components().count())
            .filter(|(mount, _)| mount.source.is_absolute())
            .map(|(mount, rest)| mount.source.components().chain(rest.components()).collect())
            .with_context(|| {
                format!(
                    "{} exists only in tfsleuth's own container, so probes cannot mount it: put it on a volume (docker run --volume)",
                    path.display()
                )
            })
    }
}

pub(in crate::sandbox) fn in_container() -> bool {
    own_id().is_some()
}

fn own_id() -> Option<String> {
    let mounts = std::fs::read("/proc/self/mountinfo").ok()?;
    container_id(&String::from_utf8_lossy(&mounts)).map(str::to_owned)
}

/// Docker mounts `/etc/hostname` from a folder that is named after the container.
fn container_id(mountinfo: &str) -> Option<&str> {
    let found =
        pattern!(r"/([0-9a-f]{64})/(?:userdata/)?hostname /etc/hostname ").captures(mountinfo)?;
    Some(found.get(1)?.as_str())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_path_goes_through_its_innermost_mount() {
        let container: OwnContainer = serde_json::from_value(json!({"Image": "", "Mounts": [
            {"Source": "/volumes/store", "Destination": "/data/cache"},
            {"Source": "/home/me", "Destination": "/data"},
            {"Source": "", "Destination": "/data/memory"},
            {"Source": "/build/tfsleuth", "Destination": "/bin/tfsleuth"},
        ]}))
        .unwrap();
        let on_host = |path: &str| {
            Some(
                container
                    .host_path(Path::new(path))
                    .ok()?
                    .display()
                    .to_string(),
            )
        };
        assert_eq!(on_host("/data/cache/a").unwrap(), "/volumes/store/a");
        assert_eq!(on_host("/data/cache2").unwrap(), "/home/me/cache2");
        assert_eq!(on_host("/bin/tfsleuth").unwrap(), "/build/tfsleuth");
        assert_eq!(on_host("/data/memory/a"), None);
        assert_eq!(on_host("/elsewhere"), None);
    }

    #[test]
    fn other_containers_on_the_host_are_not_taken_for_ours() {
        let id = "ab".repeat(32);
        let inside = format!("9 8 8:1 /var/lib/docker/containers/{id}/hostname /etc/hostname rw");
        let host = format!("9 8 0:5 / /var/lib/docker/containers/{id}/mounts/shm rw");
        assert_eq!(container_id(&inside), Some(id.as_str()));
        assert_eq!(container_id(&host), None);
    }
}
