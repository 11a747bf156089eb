//! A real kube-apiserver on etcd. No controller runs, so the gateway reports workloads as rolled out.

use std::path::Path;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use http::Method;
use serde_json::{Value, json};
use tokio::process::Command;

use super::{Service, Site, Stage, get, owned, unless_cut_off};
use crate::model::KUBERNETES;
use crate::text::pattern;
use crate::wire::gap::{Answer, Gap};
use crate::wire::message::{Request, Response, set_header};

const USUAL_PORT: u16 = KUBERNETES.usual_port.unwrap();
const PORT: u16 = 18140;
const ETCD_PORT: u16 = 18141;
const TOKEN: &str = "made-up";

pub(super) struct Kubernetes;

impl Service for Kubernetes {
    fn name(&self) -> &str {
        KUBERNETES.name
    }

    fn variables(&self, site: &Site) -> Result<Vec<(String, String)>> {
        let server = format!("https://127.0.0.1:{USUAL_PORT}");
        let authority = BASE64_STANDARD.encode(site.authority.pem());
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "tfsleuth",
            "clusters": [{"name": "tfsleuth", "cluster": {"server": server, "certificate-authority-data": authority}}],
            "users": [{"name": "tfsleuth", "user": {"token": TOKEN}}],
            "contexts": [{"name": "tfsleuth", "context": {"cluster": "tfsleuth", "user": "tfsleuth"}}],
        });
        let path = site.write("kubeconfig", &config.to_string())?;
        Ok(owned([("KUBE_CONFIG_PATH", &path), ("KUBECONFIG", &path)]))
    }

    fn launch(&self, site: &Site, directory: &Path, _: &str) -> Result<Vec<Stage>> {
        let storage = format!("http://127.0.0.1:{ETCD_PORT}");
        let mut etcd = Command::new(site.program(KUBERNETES.programs[0].executable)?);
        etcd.args([
            "--listen-client-urls",
            &storage,
            "--advertise-client-urls",
            &storage,
        ])
        .arg(format!(
            "--listen-peer-urls=http://127.0.0.1:{}",
            ETCD_PORT + 1
        ))
        .args([
            "--data-dir=etcd",
            "--heartbeat-interval=20",
            "--election-timeout=100",
        ]);

        let key = &site.authority.server_key;
        let private = site.write("kubernetes.key", &key.serialize_pem())?;
        let public = site.write("kubernetes.pub", &key.public_key_pem())?;
        let certificate = site.write(
            "kubernetes.pem",
            &site.authority.issue(&["127.0.0.1"])?.pem(),
        )?;
        let tokens = site.write(
            "tokens.csv",
            &format!("{TOKEN},tfsleuth,1,system:masters\n"),
        )?;
        let mut server = Command::new(site.program(KUBERNETES.programs[1].executable)?);
        server
            .args([
                "--etcd-servers",
                &storage,
                "--secure-port",
                &PORT.to_string(),
            ])
            .args([
                "--tls-cert-file",
                &certificate,
                "--tls-private-key-file",
                &private,
            ])
            .args([
                "--service-account-key-file",
                &public,
                "--service-account-signing-key-file",
                &private,
            ])
            .args(["--token-auth-file", &tokens, "--cert-dir"])
            .arg(directory)
            .args([
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
                "--service-cluster-ip-range=10.96.0.0/12",
                "--service-account-issuer=https://kubernetes.default.svc",
                "--authorization-mode=RBAC",
                "--allow-privileged",
                "--enable-priority-and-fairness=false",
                // Each waits for a controller: to make an account, or to lift a finalizer.
                "--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection",
            ]);
        let checks = vec![get("/readyz"), get("/api/v1/namespaces/default")];
        Ok(vec![
            Stage {
                command: etcd,
                port: ETCD_PORT,
                checks: Vec::new(),
            },
            Stage {
                command: server,
                port: PORT,
                checks,
            },
        ])
    }

    fn port(&self) -> u16 {
        PORT
    }

    fn uses_tls(&self) -> bool {
        true
    }

    fn prepare(&self, request: &mut Request) -> Option<Answer> {
        set_header(
            &mut request.headers,
            "authorization",
            &format!("Bearer {TOKEN}"),
        );
        if request
            .header("accept")
            .is_some_and(|accept| accept.contains("vnd.kubernetes.protobuf"))
        {
            set_header(&mut request.headers, "accept", "application/json");
        }
        let watches = request
            .parameter("watch")
            .is_some_and(|watch| watch != "false");
        watches.then(|| {
            Err(Gap(
                "no controller runs here, so there is nothing to watch".to_owned()
            ))
        })
    }

    fn review(&self, request: &Request, mut response: Response) -> Answer {
        if response.status == 409 && response.text().contains("object is being deleted") {
            return Err(Gap(
                "no controller runs here to finish a deletion".to_owned()
            ));
        }
        if request.method == Method::GET
            && pattern!(r"^/apis?/.*/namespaces/").is_match(request.path())
            && let Some(mut object) = response.json().filter(Value::is_object)
        {
            if object["metadata"]["deletionTimestamp"].is_string() {
                let gone = json!({"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "NotFound", "code": 404});
                return Ok(Response::of_json(404, &gone));
            }
            if let Some(status) = settled_status(&object) {
                object["status"] = status;
                response.body = object.to_string().into();
            }
        }
        unless_cut_off(response)
    }
}

/// What the object's controller would report once all went well.
fn settled_status(object: &Value) -> Option<Value> {
    let (generation, replicas) = (
        &object["metadata"]["generation"],
        &object["spec"]["replicas"],
    );
    let balanced =
        json!({"loadBalancer": {"ingress": [{"ip": "192.0.2.1", "hostname": "ingress.example"}]}});
    Some(match object["kind"].as_str()? {
        "Deployment" | "StatefulSet" | "ReplicaSet" | "ReplicationController" => json!({
            "observedGeneration": generation, "replicas": replicas, "updatedReplicas": replicas,
            "currentReplicas": replicas, "readyReplicas": replicas, "availableReplicas": replicas,
            "fullyLabeledReplicas": replicas, "conditions": [{"type": "Available", "status": "True"}],
        }),
        "DaemonSet" => json!({"observedGeneration": generation}),
        "Job" => json!({"succeeded": 1, "conditions": [{"type": "Complete", "status": "True"}]}),
        "Pod" => json!({"phase": "Running"}),
        "PersistentVolumeClaim" => json!({"phase": "Bound"}),
        "Ingress" => balanced,
        "Service" if object["spec"]["type"] == "LoadBalancer" => balanced,
        _ => return None,
    })
}
