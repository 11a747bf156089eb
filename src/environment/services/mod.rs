//! The programs that answer for a provider's API. To add one, implement [`Service`] and list it in [`built_in`].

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
use tokio::process::Command;

pub(crate) use self::custom::CustomService;
pub(super) use self::instance::Instance;
use super::gap::{Answer, Gap};
use super::gateway::Authority;
use super::message::{Request, Response};
use crate::config::Configuration;
use crate::pattern::pattern;
use crate::release::{Program, ProviderId};

pub(super) fn built_in() -> [Arc<dyn Service>; 4] {
    [
        Arc::new(moto::Moto),
        Arc::new(nomad::Nomad),
        Arc::new(vault::Vault),
        Arc::new(kubernetes::Kubernetes),
    ]
}

pub(super) trait Service: Send + Sync {
    fn name(&self) -> &str;

    fn programs(&self) -> Vec<Program>;

    /// Takes its providers out of `needs`. If it is needed, returns the setting to launch with.
    fn claim(&self, needs: &mut Needs<'_>) -> Option<String>;

    /// For the providers: where it is, and made-up credentials.
    fn variables(&self, site: &Site) -> Result<Vec<(String, String)>>;

    /// `directory` is new and empty.
    fn launch(&self, site: &Site, directory: &Path, setting: &str) -> Result<Vec<Stage>>;

    /// Where it listens on loopback.
    fn port(&self) -> u16;

    /// Where providers expect it. The gateway listens there, and so sees their calls.
    fn usual_port(&self) -> Option<u16> {
        None
    }

    fn answers(&self, _host: &str, port: u16) -> bool {
        self.usual_port() == Some(port)
    }

    fn uses_tls(&self) -> bool {
        false
    }

    /// A cloud exists before any apply; a server may not.
    fn is_cloud(&self) -> bool {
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

/// What a scenario uses that no service has claimed yet.
pub(super) struct Needs<'a> {
    providers: Vec<ProviderId>,
    configurations: &'a [&'a Configuration],
    taken_ports: Vec<u16>,
}

impl<'a> Needs<'a> {
    pub(super) fn new(providers: &[ProviderId], configurations: &'a [&'a Configuration]) -> Self {
        Self {
            providers: providers.to_vec(),
            configurations,
            taken_ports: Vec::new(),
        }
    }

    /// By name alone, since a fork speaks to the same API.
    fn take(&mut self, names: &[&str]) -> bool {
        let before = self.providers.len();
        self.providers
            .retain(|provider| !names.contains(&provider.name.as_str()));
        self.providers.len() < before
    }

    /// Whether a provider for any API, such as http or restapi, is pointed at this port.
    fn dials(&self, port: u16) -> bool {
        let general = ["http", "restapi", "terracurl", "restful"];
        let address = format!(":{port}");
        !self.taken_ports.contains(&port)
            && self
                .providers
                .iter()
                .any(|provider| general.contains(&provider.name.as_str()))
            && self.texts().any(|text| text.contains(&address))
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.configurations.iter().flat_map(|configuration| {
            let files = configuration
                .files
                .iter()
                .filter_map(|(_, content)| std::str::from_utf8(content).ok());
            files.chain(configuration.variables.values().map(String::as_str))
        })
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
