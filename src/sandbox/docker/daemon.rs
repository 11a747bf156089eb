//! The few calls to Docker's API that a sandbox needs.
//!
//! They block, because a container must be removable from `Drop`, and they use HTTP/1.0, whose
//! replies are never chunked.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;

const PATIENCE: Duration = Duration::from_mins(2);

#[derive(Clone)]
pub(super) struct Daemon {
    socket: PathBuf,
}

impl Daemon {
    pub(super) fn find() -> Result<Self> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let socket = match variable("DOCKER_HOST") {
            Some(host) => host
                .strip_prefix("unix://")
                .context("DOCKER_HOST must be a unix:// address, since probes mount files of this machine")?
                .into(),
            None => variable("XDG_RUNTIME_DIR")
                .map(|folder| Path::new(&folder).join("docker.sock"))
                .filter(|rootless| rootless.exists())
                .unwrap_or_else(|| "/var/run/docker.sock".into()),
        };
        Ok(Self { socket })
    }

    /// `None` if there is no such object.
    pub(super) fn get<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        match self.send("GET", path, None)? {
            (404, _) => Ok(None),
            reply => Ok(Some(
                serde_json::from_reader(accepted(reply)?).context("reading Docker's reply")?,
            )),
        }
    }

    pub(super) fn call(&self, method: &str, path: &str, body: Option<&Value>) -> Result<()> {
        accepted(self.send(method, path, body)?)?.read_to_end(&mut Vec::new())?;
        Ok(())
    }

    /// For a call that goes on: the connection, just after the reply's headers.
    pub(super) fn stream(&self, path: &str) -> Result<tokio::net::UnixStream> {
        let stream = accepted(self.send("POST", path, None)?)?;
        stream.set_nonblocking(true)?;
        Ok(tokio::net::UnixStream::from_std(stream)?)
    }

    fn send(&self, method: &str, path: &str, body: Option<&Value>) -> Result<(u16, UnixStream)> {
        let mut stream = UnixStream::connect(&self.socket)
            .with_context(|| format!("cannot reach Docker at {}", self.socket.display()))?;
        stream.set_read_timeout(Some(PATIENCE))?;
        let body = body.map(Value::to_string).unwrap_or_default();
        let request = format!(
            "{method} {path} HTTP/1.0\r\nHost: docker\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        stream.write_all(request.as_bytes())?;
        let status = read_status(&mut stream).context("Docker did not answer")?;
        Ok((status, stream))
    }
}

/// Reads a byte at a time, so as to take nothing that follows the headers.
fn read_status(stream: &mut UnixStream) -> Result<u16> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        ensure!(head.len() < 1 << 16, "its headers do not end");
        let mut byte = [0];
        stream.read_exact(&mut byte)?;
        head.extend(byte);
    }
    let status = String::from_utf8_lossy(&head)
        .split(' ')
        .nth(1)
        .and_then(|code| code.parse().ok());
    status.context("its reply is not HTTP")
}

fn accepted((status, stream): (u16, UnixStream)) -> Result<UnixStream> {
    if status < 300 {
        return Ok(stream);
    }
    let body: Value = serde_json::from_reader(stream).unwrap_or_default();
    bail!(
        "Docker answered {status}: {}",
        body["message"].as_str().unwrap_or("no reason given")
    )
}
