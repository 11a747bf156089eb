//! A real Vault server, in dev mode.

use std::path::Path;

use anyhow::Result;
use tokio::process::Command;

use super::{Service, Site, Stage, get, owned, unless_cut_off};
use crate::model::VAULT;
use crate::wire::gap::{Answer, Gap};
use crate::wire::message::{Request, Response, set_header};

const USUAL_PORT: u16 = VAULT.usual_port.unwrap();
const PORT: u16 = 18130;
const TOKEN: &str = "made-up";

pub(super) struct Vault;

impl Service for Vault {
    fn name(&self) -> &str {
        VAULT.name
    }

    fn variables(&self, _: &Site) -> Result<Vec<(String, String)>> {
        Ok(owned([
            ("VAULT_ADDR", &format!("http://127.0.0.1:{USUAL_PORT}")),
            ("VAULT_TOKEN", TOKEN),
        ]))
    }

    fn launch(&self, site: &Site, _: &Path, _: &str) -> Result<Vec<Stage>> {
        let mut command = Command::new(site.program(VAULT.programs[0].executable)?);
        command
            .args(["server", "-dev", "-dev-no-store-token", "-log-level=error"])
            .arg(format!("-dev-root-token-id={TOKEN}"))
            .arg(format!("-dev-listen-address=127.0.0.1:{PORT}"));
        // The last thing that dev mode sets up is the `secret/` mount.
        Ok(vec![Stage {
            command,
            port: PORT,
            checks: vec![get("/v1/secret/config")],
        }])
    }

    fn port(&self) -> u16 {
        PORT
    }

    fn prepare(&self, request: &mut Request) -> Option<Answer> {
        set_header(&mut request.headers, "x-vault-token", TOKEN);
        None
    }

    fn review(&self, request: &Request, response: Response) -> Answer {
        let enterprise = response.status >= 400
            && (response.text().contains("enterprise-only")
                || request.path().starts_with("/v1/sys/namespaces"));
        if enterprise {
            return Err(Gap("this needs Vault Enterprise".to_owned()));
        }
        unless_cut_off(response)
    }
}
