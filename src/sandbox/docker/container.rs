//! One container's life. It is removed on drop, and removes itself if tfsleuth is killed.

use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;

use anyhow::{Context, Result};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncReadExt, DuplexStream};

use super::daemon::Daemon;
use crate::sandbox::session::{Ending, Link, last_words};
use crate::system::lock;

pub(super) const LABEL: &str = "tfsleuth.probe";
/// No run takes this long between creating a container and starting it.
const ABANDONED_AFTER_SECONDS: i64 = 600;

/// Removal is slow, so it runs beside the next probe. Dropping this waits for it.
pub(super) struct Containers {
    pub(super) daemon: Daemon,
    removals: Mutex<Vec<JoinHandle<()>>>,
}

struct Container {
    path: String,
    owner: Arc<Containers>,
}

impl Containers {
    pub(super) fn new(daemon: Daemon) -> Arc<Self> {
        Arc::new(Self {
            daemon,
            removals: Mutex::default(),
        })
    }

    /// Blocks. Call it on the runtime's blocking pool, where nothing interrupts it halfway.
    pub(super) fn run(self: Arc<Self>, specification: &Value) -> Result<Link> {
        let name = format!("tfsleuth-{}", uuid::Uuid::new_v4().simple());
        let container = Container {
            path: format!("/containers/{name}"),
            owner: self,
        };
        let (daemon, path) = (&container.owner.daemon, &container.path);
        daemon.call(
            "POST",
            &format!("/containers/create?name={name}"),
            Some(specification),
        )?;
        let attached =
            daemon.stream(&format!("{path}/attach?stream=1&stdin=1&stdout=1&stderr=1"))?;
        let exit = daemon.stream(&format!("{path}/wait?condition=next-exit"))?;
        daemon.call("POST", &format!("{path}/start"), None)?;

        let (output, requests) = attached.into_split();
        let (replies, stdout) = tokio::io::duplex(1 << 16);
        let (errors, stderr) = tokio::io::duplex(1 << 12);
        tokio::spawn(separate(output, stdout, stderr));
        let errors = tokio::spawn(last_words(errors));
        Ok(Link {
            requests: Box::new(requests),
            replies: Box::new(replies),
            ending: Box::pin(async move {
                let _removed_with_the_link = container;
                Ok(Ending {
                    status: exit_status(exit).await?,
                    last_words: errors.await?,
                })
            }),
        })
    }

    /// A run that is killed between creating a container and starting it leaves an empty one.
    pub(super) fn remove_abandoned(&self) -> Result<()> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Listed {
            id: String,
            created: i64,
        }
        let filters = json!({"label": [LABEL], "status": ["created"]}).to_string();
        let path = format!(
            "/containers/json?all=1&filters={}",
            utf8_percent_encode(&filters, NON_ALPHANUMERIC)
        );
        let cut_off = jiff::Timestamp::now().as_second() - ABANDONED_AFTER_SECONDS;
        for listed in self.daemon.get::<Vec<Listed>>(&path)?.unwrap_or_default() {
            if listed.created < cut_off {
                remove(&self.daemon, &format!("/containers/{}", listed.id));
            }
        }
        Ok(())
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        let (daemon, path) = (self.owner.daemon.clone(), self.path.clone());
        let mut removals = lock(&self.owner.removals);
        removals.retain(|removal| !removal.is_finished());
        removals.extend(std::thread::Builder::new().spawn(move || remove(&daemon, &path)));
    }
}

impl Drop for Containers {
    fn drop(&mut self) {
        let removals = self
            .removals
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner);
        removals.drain(..).for_each(|removal| drop(removal.join()));
    }
}

fn remove(daemon: &Daemon, path: &str) {
    // Docker refuses while the container is removing itself, and once it has.
    let removed = daemon
        .call("DELETE", &format!("{path}?force=1&v=1"), None)
        .or_else(|_| daemon.call("POST", &format!("{path}/wait?condition=removed"), None));
    if let Err(error) = removed {
        tracing::debug!("removing {path}: {error:#}");
    }
}

/// Docker sends both streams as chunks, each after its stream's number and its length.
async fn separate(
    mut output: impl AsyncRead + Unpin,
    mut stdout: DuplexStream,
    mut stderr: DuplexStream,
) -> std::io::Result<()> {
    loop {
        let is_stdout = output.read_u32_le().await? == 1;
        let length = output.read_u32().await?;
        let stream = if is_stdout { &mut stdout } else { &mut stderr };
        tokio::io::copy(&mut (&mut output).take(length.into()), stream).await?;
    }
}

async fn exit_status(mut exit: impl AsyncRead + Unpin) -> Result<i32> {
    let mut body = Vec::new();
    exit.read_to_end(&mut body).await?;
    let reply: Value = serde_json::from_slice(&body).unwrap_or_default();
    let status = reply["StatusCode"]
        .as_i64()
        .context("Docker went away during a probe")?;
    Ok(status.try_into()?)
}
