//! One provider process, started and spoken to as an engine would.

use std::os::unix::process::ExitStatusExt as _;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use bytes::Bytes;
use http_body_util::{BodyExt as _, Full};
use hyper::client::conn::http2;
use hyper::client::conn::http2::SendRequest;
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustix::process::Signal;
use tokio::io::{AsyncBufReadExt as _, AsyncRead, AsyncReadExt as _, BufReader};
use tokio::net::UnixStream;
use tokio::process::{Child, Command};
use tokio::sync::watch;
use tokio::time::timeout;

use super::grpc;
use super::grpc::Reply;
use crate::system::process_group::Group;
use crate::worker::launch::Variables;
use crate::worker::process::Finished;
use crate::worker::untestable;

/// Tells a provider that an engine started it. It is public, and the same everywhere.
const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
/// As long as the engine waits for a handshake.
const PATIENCE: Duration = Duration::from_mins(1);
const DYING: Duration = Duration::from_secs(5);
/// The engine keeps as many lines of a crash.
const TRACE_LINES: usize = 100;
const LINE_BYTES: u64 = 64 << 10;
pub(super) const WINDOW: u32 = 16 << 20;

/// Dropping it kills the process.
pub(super) struct Plugin {
    pub(super) protocol: u8,
    sender: SendRequest<Full<Bytes>>,
    death: watch::Receiver<Option<Death>>,
    _group: Group,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{name} died")]
pub(super) struct Death {
    name: String,
    trace: String,
    was_killed: bool,
}

impl Plugin {
    /// With `heap`, it may grow to that many bytes with little collecting.
    pub(super) async fn start(
        name: &str,
        executable: &Path,
        (folder, variables): (&Path, &Variables),
        heap: Option<u64>,
    ) -> Result<Self> {
        let mut command = Command::new(executable);
        command
            .current_dir(folder)
            .env_clear()
            .envs(variables)
            .env("TF_PLUGIN_MAGIC_COOKIE", COOKIE)
            .env("PLUGIN_PROTOCOL_VERSIONS", "5,6");
        command.envs(heap.into_iter().flat_map(crate::worker::host::roomy_heap));
        let (mut child, group) = Group::spawn(&mut command)?;
        let mut stdout = BufReader::new(child.stdout.take().context("no pipe")?);
        let (exit_sender, mut death) = watch::channel(None);
        let name = name.to_owned();
        tokio::spawn(async move { exit_sender.send(Some(outlive(child, name).await)) });

        let mut handshake = String::new();
        timeout(
            PATIENCE,
            (&mut stdout).take(LINE_BYTES).read_line(&mut handshake),
        )
        .await??;
        if handshake.is_empty() {
            return Err(cause_of_death(&mut death).await);
        }
        tokio::spawn(async move { tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await });
        let (protocol, socket) = match handshake.trim_end().split('|').collect::<Vec<_>>()[..] {
            ["1", protocol @ ("5" | "6"), "unix", socket, "grpc"]
            | ["1", protocol @ ("5" | "6"), "unix", socket, "grpc", ""] => {
                (protocol.parse()?, socket)
            }
            _ => bail!("its handshake is {handshake:?}"),
        };
        let sender = connect(socket).await?;
        tokio::spawn(discard_printing(sender.clone()));
        Ok(Self {
            protocol,
            sender,
            death,
            _group: group,
        })
    }

    /// If the process dies, the error is its [`Death`].
    pub(super) async fn call(&self, path: &str, body: Bytes) -> Result<Reply> {
        let request = grpc::request(path, body)?;
        let reply = async { Reply::read(self.sender.clone().send_request(request).await?).await };
        match reply.await {
            Ok(reply) => Ok(reply),
            Err(_) => Err(cause_of_death(&mut self.death.clone()).await),
        }
    }

    pub(super) fn is_alive(&self) -> bool {
        self.death.borrow().is_none() && !self.sender.is_closed()
    }
}

impl Death {
    /// Words a crash as the engine does, so that one reader serves both ways of running.
    pub(super) fn report(&self, finished: &mut Finished) {
        let Self { name, trace, .. } = self;
        if self.was_killed {
            finished
                .stopped
                .get_or_insert(untestable::killed("a provider"));
        } else if !trace.is_empty() {
            finished.stderr += &format!(
                "\nStack trace from the {name} plugin:\n\n{trace}\nError: The {name} plugin crashed!\n"
            );
        }
    }
}

async fn connect(socket: &str) -> Result<SendRequest<Full<Bytes>>> {
    let stream = TokioIo::new(UnixStream::connect(socket).await?);
    let (sender, connection) = http2::Builder::new(TokioExecutor::new())
        .initial_stream_window_size(WINDOW)
        .initial_connection_window_size(WINDOW)
        .max_header_list_size(WINDOW)
        .handshake(stream)
        .await?;
    tokio::spawn(connection);
    Ok(sender)
}

/// What a provider prints goes to this stream, and it blocks if nobody reads.
async fn discard_printing(mut sender: SendRequest<Full<Bytes>>) -> Result<()> {
    let request = grpc::request("/plugin.GRPCStdio/StreamStdio", grpc::framed(&[]))?;
    let mut body = sender.send_request(request).await?.into_body();
    while body.frame().await.transpose()?.is_some() {}
    Ok(())
}

async fn cause_of_death(death: &mut watch::Receiver<Option<Death>>) -> anyhow::Error {
    let announced = timeout(DYING, death.wait_for(Option::is_some)).await;
    match announced
        .ok()
        .and_then(Result::ok)
        .and_then(|death| death.clone())
    {
        Some(death) => death.into(),
        None => anyhow::anyhow!("the provider stopped answering"),
    }
}

async fn outlive(mut child: Child, name: String) -> Death {
    let mut trace = String::new();
    if let Some(stderr) = child.stderr.take() {
        let mut reading = std::pin::pin!(keep_trace(stderr, &mut trace));
        tokio::select! {
            () = &mut reading => {}
            // A process of its own may hold the pipe open.
            _ = child.wait() => drop(timeout(DYING / 2, reading).await),
        }
    }
    let signal = child.wait().await.ok().and_then(|status| status.signal());
    Death {
        name,
        trace,
        was_killed: signal == Some(Signal::KILL.as_raw()),
    }
}

/// Reads a provider's log to its end, and keeps the start of a crash.
async fn keep_trace(stderr: impl AsyncRead + Unpin, trace: &mut String) {
    let mut stderr = BufReader::with_capacity(LINE_BYTES as usize, stderr);
    let (mut line, mut kept) = (Vec::new(), 0);
    while let Ok(1..) = (&mut stderr)
        .take(LINE_BYTES)
        .read_until(b'\n', &mut line)
        .await
    {
        let opens = line.starts_with(b"panic: ") || line.starts_with(b"fatal error: ");
        // Other threads log on, in JSON, while the trace is printed.
        if (opens || kept > 0) && kept < TRACE_LINES && !line.starts_with(b"{\"") {
            trace.push_str(&String::from_utf8_lossy(&line));
            kept += 1;
        }
        line.clear();
    }
}
