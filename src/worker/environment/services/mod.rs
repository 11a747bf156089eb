//! The programs that answer for a provider's API. Each is a [`Service`] that [`known`] lists.

mod custom;
mod instance;
mod kubernetes;
mod moto;
mod nomad;
mod process;
mod upstream;
mod vault;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use itertools::Itertools;
use tokio::process::Command;

pub(super) use self::instance::Instance;
use super::authority::Authority;
use crate::model::{CustomService, SERVICES, ServiceFacts};
use crate::text::pattern;
use crate::wire::gap::{Answer, Gap};
use crate::wire::message::{Request, Response};

/// The user's come first, so that they can take a host or a name from ours.
pub(super) fn known(custom: &[CustomService]) -> Vec<Arc<dyn Service>> {
    let built_in: [Arc<dyn Service>; 4] = [
        Arc::new(moto::Moto),
        Arc::new(nomad::Nomad),
        Arc::new(vault::Vault),
        Arc::new(kubernetes::Kubernetes),
    ];
    let custom = custom
        .iter()
        .map(|it| Arc::new(it.clone()) as Arc<dyn Service>);
    custom
        .chain(built_in)
        .unique_by(|it| it.name().to_owned())
        .collect()
}

pub(super) trait Service: Send + Sync {
    fn name(&self) -> &str;

    /// Its row among the built-in services, if it has one.
    fn facts(&self) -> Option<&'static ServiceFacts> {
        SERVICES.into_iter().find(|it| it.name == self.name())
    }

    fn executables(&self) -> Vec<&str> {
        let programs = self.facts().into_iter().flat_map(|it| it.programs);
        programs.map(|program| program.executable).collect()
    }

    /// For the providers: where it is, and made-up credentials.
    fn variables(&self, _site: &Site) -> Result<Vec<(String, String)>> {
        Ok(Vec::new())
    }

    /// `directory` is new and empty.
    fn launch(&self, site: &Site, directory: &Path, setting: &str) -> Result<Vec<Stage>>;

    /// Where it listens on loopback.
    fn port(&self) -> u16;

    /// Where providers expect it. The gateway listens there, and so sees their calls.
    fn usual_port(&self) -> Option<u16> {
        self.facts()?.usual_port
    }

    fn answers(&self, _host: &str, port: u16) -> bool {
        self.usual_port() == Some(port)
    }

    fn uses_tls(&self) -> bool {
        false
    }

    /// Whether providers may dial it without the gateway, so that it cannot start on demand.
    fn is_reached_directly(&self) -> bool {
        false
    }

    /// May amend the request, or answer it without the service.
    fn prepare(&self, _request: &mut Request) -> Option<Answer> {
        None
    }

    /// Tells the service's shortcomings from its answers.
    fn review(&self, _request: &Request, response: Response) -> Answer {
        unless_cut_off(response)
    }

    /// A request that empties it faster than a restart would.
    fn emptying(&self) -> Option<Request> {
        None
    }
}

/// One process, and how to tell that it is up.
pub(super) struct Stage {
    command: Command,
    port: u16,
    /// Each is sent until it succeeds. With none, an open port is enough.
    checks: Vec<Request>,
}

/// What every service in one sandbox shares.
pub(super) struct Site {
    pub(super) directory: PathBuf,
    pub(super) programs: BTreeMap<String, PathBuf>,
    pub(super) authority: Authority,
}

impl Site {
    fn program(&self, executable: &str) -> Result<&Path> {
        let path = self.programs.get(executable).map(PathBuf::as_path);
        path.with_context(|| format!("{executable} is not in the sandbox"))
    }

    /// Returns the file's path.
    pub(super) fn write(&self, name: &str, content: &str) -> Result<String> {
        let path = self.directory.join(name);
        fs_err::write(&path, content)?;
        Ok(path.to_string_lossy().into_owned())
    }
}

/// A real server's error is real, unless it failed to reach something outside the sandbox.
fn unless_cut_off(response: Response) -> Answer {
    let cut_off = pattern!(r#"dial (?:tcp|udp)[^"\\]*"#);
    if response.status >= 400
        && let Some(found) = cut_off.find(&response.text())
    {
        return Err(Gap(format!(
            "the server needs another that the sandbox lacks ({})",
            found.as_str()
        )));
    }
    Ok(response)
}

fn get(target: &str) -> Request {
    Request::new(http::Method::GET, "127.0.0.1", target, "")
}

fn owned<const N: usize>(variables: [(&str, &str); N]) -> Vec<(String, String)> {
    variables
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .into()
}
