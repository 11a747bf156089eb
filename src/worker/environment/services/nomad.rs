//! A real Nomad server, with no clients: it checks and stores jobs, and runs none.

use std::path::Path;

use anyhow::Result;
use http::Method;
use serde_json::json;
use tokio::process::Command;

use super::{Service, Site, Stage, owned, unless_cut_off};
use crate::model::NOMAD;
use crate::text::pattern;
use crate::wire::gap::{Answer, Gap};
use crate::wire::message::{Request, Response, set_header};

const USUAL_PORT: u16 = NOMAD.usual_port.unwrap();
const PORT: u16 = 18120;
const TOKEN: &str = "00000000-0000-4000-8000-000000000001";

pub(super) struct Nomad;

impl Service for Nomad {
    fn name(&self) -> &str {
        NOMAD.name
    }

    fn variables(&self, _: &Site) -> Result<Vec<(String, String)>> {
        Ok(owned([(
            "NOMAD_ADDR",
            &format!("http://127.0.0.1:{USUAL_PORT}"),
        )]))
    }

    fn launch(&self, site: &Site, directory: &Path, region: &str) -> Result<Vec<Stage>> {
        let settings = json!({
            "region": if region.is_empty() { "global" } else { region },
            "data_dir": directory,
            "bind_addr": "127.0.0.1",
            "log_level": "error",
            "disable_update_check": true,
            "ports": {"http": PORT, "rpc": PORT + 1, "serf": PORT + 2},
            "advertise": {"http": "127.0.0.1", "rpc": "127.0.0.1", "serf": "127.0.0.1"},
            "server": {"enabled": true, "bootstrap_expect": 1, "raft_multiplier": 1},
            "acl": {"enabled": true},
            "limits": {"http_max_conns_per_client": 0},
            "consul": {"auto_advertise": false, "server_auto_join": false, "client_auto_join": false},
        });
        let mut command = Command::new(site.program(NOMAD.programs[0].executable)?);
        command.args([
            "agent",
            "-config",
            &site.write("nomad.json", &settings.to_string())?,
        ]);
        // This succeeds once the server has elected itself.
        let secret = json!({"BootstrapSecret": TOKEN}).to_string();
        let bootstrap = Request::new(Method::POST, "127.0.0.1", "/v1/acl/bootstrap", secret);
        Ok(vec![Stage {
            command,
            port: PORT,
            checks: vec![bootstrap],
        }])
    }

    fn port(&self) -> u16 {
        PORT
    }

    fn prepare(&self, request: &mut Request) -> Option<Answer> {
        request.headers.remove("authorization");
        set_header(&mut request.headers, "x-nomad-token", TOKEN);
        None
    }

    fn review(&self, _: &Request, response: Response) -> Answer {
        let lacking = pattern!(
            r#"No path to region|Nomad Enterprise|Vault[^\n]{0,40} not enabled|no (?:CSI )?plugin named[^\n]*"#
        );
        if response.status >= 400
            && let Some(found) = lacking.find(&response.text())
        {
            return Err(Gap(format!(
                "the sandbox has one plain Nomad server ({})",
                found.as_str()
            )));
        }
        unless_cut_off(response)
    }
}
