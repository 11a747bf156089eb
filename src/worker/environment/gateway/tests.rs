//! The whole environment, through its ports.

use std::collections::BTreeMap;
use std::time::Duration;

use tempfile::TempDir;
use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
use tokio::net::{TcpListener, TcpStream};

use crate::model::{Exchange, Fault, RunMode, ServicePlan};
use crate::wire::gap::is_gap_message;
use crate::worker::environment::Environment;

const TOPIC: &str = "https://pubsub.googleapis.com/v1/projects/p/topics/news";

/// The environment's ports are fixed, so tests that close and reopen them take turns.
static TURN: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

struct Running {
    environment: Environment,
    client: reqwest::Client,
    _scratch: TempDir,
    _turn: tokio::sync::MutexGuard<'static, ()>,
}

impl Running {
    async fn start(service_plan: &ServicePlan) -> Self {
        let (turn, scratch) = (TURN.lock().await, TempDir::new().unwrap());
        let programs = BTreeMap::from([("sh".to_owned(), "/bin/sh".into())]);
        let environment = Environment::start(service_plan, &programs, scratch.path())
            .await
            .unwrap();
        let variables = environment.launch().shared;
        let authority = std::fs::read(&variables["SSL_CERT_FILE"]).unwrap();
        let client = reqwest::Client::builder()
            .proxy(reqwest::Proxy::https(&variables["HTTPS_PROXY"]).unwrap())
            .proxy(reqwest::Proxy::http(&variables["HTTP_PROXY"]).unwrap())
            .tls_certs_only([reqwest::Certificate::from_pem(&authority).unwrap()])
            .pool_max_idle_per_host(0)
            .build()
            .unwrap();
        Self {
            environment,
            client,
            _scratch: scratch,
            _turn: turn,
        }
    }

    async fn get(&self, url: &str) -> (u16, String) {
        let response = self.client.get(url).send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    }

    async fn create_topic(&self) {
        self.client
            .put(TOPIC)
            .body("{}")
            .send()
            .await
            .unwrap()
            .error_for_status()
            .unwrap();
    }

    async fn tunnel(&self, authority: &str) -> String {
        let proxy = self.environment.launch().shared["HTTPS_PROXY"].replace("http://", "");
        let mut stream = TcpStream::connect(proxy).await.unwrap();
        stream
            .write_all(format!("CONNECT {authority} HTTP/1.1\r\n\r\n").as_bytes())
            .await
            .unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).await.unwrap();
        reply
    }
}

fn under(fault: Option<Fault>, replay: Vec<Exchange>) -> ServicePlan {
    ServicePlan {
        conditions: RunMode {
            replay,
            fault,
            ..RunMode::default()
        },
        ..ServicePlan::default()
    }
}

fn with_service(script: &str, port: u16) -> ServicePlan {
    let table = format!(
        "name = 'api'\nproviders = ['api']\ncommand = ['sh', '-c', '{script}']\nport = {port}"
    );
    ServicePlan {
        needed: [("api".to_owned(), String::new())].into(),
        custom: vec![toml::from_str(&table).unwrap()],
        ..ServicePlan::default()
    }
}

async fn listener() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

#[tokio::test]
async fn calls_are_answered_and_recorded_and_a_reset_forgets_them() {
    let mut running = Running::start(&ServicePlan::default()).await;
    running.create_topic().await;
    assert_eq!(running.get(TOPIC).await.0, 200);
    let record = running.environment.take_record();
    let names: Vec<_> = record.calls.iter().map(|call| call.name.as_str()).collect();
    assert_eq!(
        names,
        [
            "pubsub PUT /v1/projects/x/topics/x",
            "pubsub GET /v1/projects/x/topics/x"
        ]
    );

    running
        .environment
        .reset(&ServicePlan::default())
        .await
        .unwrap();
    assert_eq!(running.get(TOPIC).await.0, 404);
}

#[tokio::test]
async fn nothing_is_forwarded_and_the_host_is_named_as_a_gap() {
    let (outside, port) = listener().await;
    let running = Running::start(&ServicePlan::default()).await;
    assert!(is_gap_message(
        &running.tunnel(&format!("localhost:{port}")).await
    ));
    let (status, body) = running.get(&format!("http://127.0.0.1:{port}/a")).await;
    assert!(status == 400 && is_gap_message(&body));

    let gaps = running.environment.take_record().gaps;
    assert!(
        gaps[0].starts_with("localhost: ") && gaps[1].contains("127.0.0.1"),
        "{gaps:?}"
    );
    assert!(outside.into_std().unwrap().accept().is_err());
}

#[tokio::test]
async fn the_chosen_read_of_a_new_object_is_stale() {
    let running = Running::start(&under(Some(Fault::StaleRead(2)), Vec::new())).await;
    running.create_topic().await;
    let reads = [
        running.get(TOPIC).await,
        running.get(TOPIC).await,
        running.get(TOPIC).await,
    ];
    assert_eq!(reads.each_ref().map(|read| read.0), [200, 404, 200]);
    assert!(
        reads[1]
            .1
            .contains("'projects/p/topics/news' was not found")
    );
    assert_eq!(running.environment.take_record().overlaid, 1);
}

#[tokio::test]
async fn a_host_that_only_the_log_knows_is_replayed() {
    let logged = Exchange {
        method: "GET".to_owned(),
        host: "api.example.test".to_owned(),
        path: "/v1/teams/red".to_owned(),
        status: 403,
        response_body: "red is locked".to_owned(),
        ..Exchange::default()
    };
    let running = Running::start(&under(None, vec![logged])).await;
    assert_eq!(
        running.get("https://api.example.test/v1/teams/blue").await,
        (403, "blue is locked".to_owned())
    );
    assert!(is_gap_message(
        &running.get("https://api.example.test/v1/users").await.1
    ));
    assert_eq!(running.environment.take_record().overlaid, 1);
}

#[tokio::test]
async fn with_no_server_a_call_is_a_dial_error_and_no_gap() {
    let mut running = Running::start(&ServicePlan::default()).await;
    running
        .environment
        .reset(&under(Some(Fault::NoServer), Vec::new()))
        .await
        .unwrap();
    let reply = running.tunnel("nomad.example.test:4646").await;
    assert!(reply.contains("dial tcp nomad.example.test:4646: connect: connection refused"));
    assert!(
        running
            .client
            .get("http://nomad.example.test:4646")
            .send()
            .await
            .unwrap_err()
            .is_connect()
    );
    assert!(running.environment.take_record().gaps.is_empty());
}

#[tokio::test]
async fn a_service_that_dies_is_noticed_with_its_last_words() {
    let (_open, port) = listener().await;
    let running = Running::start(&with_service(
        "sleep 0.5; echo out of disk >&2; exit 7",
        port,
    ))
    .await;
    let broken = tokio::time::timeout(Duration::from_secs(60), running.environment.broken());
    assert_eq!(
        broken.await.unwrap(),
        "the service api died: exit status: 7; out of disk"
    );
}

#[tokio::test]
async fn a_service_that_cannot_start_is_named_by_the_check() {
    let port = listener().await.1;
    let running = Running::start(&with_service("exit 2", port)).await;
    let problem = running.environment.check().await.remove(0).problem.unwrap();
    assert_eq!(problem, "the service api did not start: exit status: 2");
}

#[tokio::test]
async fn bodies_beyond_the_budget_are_refused() {
    let running = Running::start(&ServicePlan::default()).await;
    let response = running
        .client
        .put(TOPIC)
        .body(vec![
            0;
            crate::worker::environment::gateway::BODY_BUDGET + 1
        ])
        .send()
        .await;
    assert!(response.map_or(true, |response| response.status() == 400));
    assert!(running.environment.take_record().gaps[0].contains("too large"));
    running.create_topic().await;
}

#[tokio::test]
async fn a_sign_in_is_answered_only_for_the_providers_in_use_and_other_calls_are_gaps() {
    let mut service_plan = ServicePlan {
        signing_in: ["github", "datadog", "tfe", "databricks"]
            .map(str::to_owned)
            .into(),
        ..ServicePlan::default()
    };
    let monitor = "https://api.datadoghq.com/api/v1/monitor/7/validate";
    let mut running = Running::start(&service_plan).await;
    for (url, status, said) in [
        (
            "https://api.github.com/orgs/acme",
            200,
            r#""type": "Organization""#,
        ),
        ("https://api.github.com/users/acme", 200, r#""id": 1"#),
        ("https://api.github.com/orgs/acme/teams", 400, "TfsleuthGap"),
        (
            "https://api.datadoghq.com/api/v1/validate",
            200,
            r#""valid": true"#,
        ),
        (monitor, 400, "TfsleuthGap"),
        (
            "https://app.terraform.io/.well-known/terraform.json",
            200,
            "tfe.v2.2",
        ),
        ("https://app.terraform.io/api/v2/ping", 204, ""),
        (
            "https://adb-1.azuredatabricks.net/.well-known/databricks-config",
            404,
            "",
        ),
    ] {
        let reply = running.get(url).await;
        assert!(
            reply.0 == status && reply.1.contains(said),
            "{url}: {reply:?}"
        );
    }
    assert!(is_gap_message(
        &running.tunnel("api.pagerduty.com:443").await
    ));

    service_plan.conditions.simulation = Some(Default::default());
    running.environment.reset(&service_plan).await.unwrap();
    assert_eq!(running.get(monitor).await.0, 200);
}
