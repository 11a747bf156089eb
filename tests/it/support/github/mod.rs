//! A GitHub on loopback, with one repository. Dropping it fails the test if any request broke
//! GitHub's OpenAPI description.

mod job;
mod openapi;
mod routes;
mod server;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

pub(crate) use self::job::{Finished, Job};
pub(crate) use self::server::Fault;
use super::site::zip_of;

pub(crate) const REPOSITORY: &str = "octo/widgets";
/// Acts as `GITHUB_TOKEN` does, with write access.
pub(crate) const TOKEN: &str = "stand-in-actions-token";
pub(crate) const READ_ONLY_TOKEN: &str = "stand-in-read-only-token";
/// An App's installation token that another step minted.
pub(crate) const MINTED_TOKEN: &str = "stand-in-minted-token";
/// The personal token of [`MAINTAINER`].
pub(crate) const PERSONAL_TOKEN: &str = "stand-in-personal-token";
pub(crate) const ACTIONS_BOT: &str = "github-actions[bot]";
pub(crate) const APP_BOT: &str = "sleuth[bot]";
pub(crate) const APP_ID: u64 = 77;
pub(crate) const MAINTAINER: &str = "maintainer";
pub(crate) const REPORTER: &str = "reporter";

#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub(crate) method: String,
    /// Without the API's prefix.
    pub(crate) path: String,
    pub(crate) query: BTreeMap<String, String>,
    pub(crate) token: Option<String>,
    pub(crate) body: Value,
}

#[derive(Default)]
pub(crate) struct State {
    /// Pull requests too. An issue's number is its position, from 1.
    pub(crate) issues: Vec<Value>,
    /// Each has its issue's number under `issue`.
    pub(crate) comments: Vec<Value>,
    pub(crate) labels: Vec<String>,
    pub(crate) reactions: Vec<(u64, String)>,
    pub(crate) check_runs: Vec<Value>,
    /// Git commits, by name.
    pub(crate) commits: BTreeMap<String, Value>,
    pub(crate) gists: BTreeMap<String, Value>,
    /// Served outside the API, by path.
    pub(crate) downloads: BTreeMap<String, Vec<u8>>,
    /// An artifact's id is its position, and its run's too.
    artifacts: Vec<Value>,
    pub(crate) requests: Vec<Request>,
    /// Installation tokens that are still good.
    pub(crate) app_tokens: Vec<String>,
    pub(crate) app_tokens_minted: usize,
    app_key: Option<jsonwebtoken::DecodingKey>,
    faults: Vec<(String, Fault)>,
    violations: Vec<String>,
    last_id: u64,
}

pub(crate) struct GitHub {
    state: Arc<Mutex<State>>,
    server_url: String,
    /// Serves until dropped.
    _runtime: tokio::runtime::Runtime,
}

fn user(login: &str) -> Value {
    json!({"login": login, "type": if login.ends_with("[bot]") { "Bot" } else { "User" }})
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

impl State {
    fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    fn add_issue(&mut self, author: &str, title: &Value, body: &Value) -> u64 {
        let number = self.issues.len() as u64 + 1;
        self.issues.push(json!({
            "number": number, "title": title, "body": body, "user": user(author),
            "state": "open", "labels": [],
        }));
        self.edit_issue(number, &json!({}));
        number
    }

    fn edit_issue(&mut self, number: u64, changes: &Value) -> Value {
        let now = jiff::Timestamp::from_second(self.next_id() as i64).unwrap();
        let issue = &mut self.issues[number as usize - 1];
        for (name, value) in changes.as_object().unwrap() {
            issue[name] = value.clone();
        }
        issue["updated_at"] = json!(now);
        issue.clone()
    }

    fn labels_of(&self, number: u64) -> Vec<String> {
        let labels = self.issues[number as usize - 1]["labels"].as_array();
        let names = labels.unwrap().iter().map(|label| text(&label["name"]));
        names.collect()
    }

    fn set_labels(&mut self, number: u64, mut names: Vec<String>) -> Value {
        names.sort();
        names.dedup();
        let labels: Value = names.iter().map(|name| json!({"name": name})).collect();
        self.edit_issue(number, &json!({"labels": labels}));
        labels
    }

    fn add_comment(&mut self, number: u64, author: &str, body: &str) -> Value {
        let id = self.next_id();
        let mut comment =
            json!({"id": id, "issue": number, "user": user(author), "body": body.trim()});
        comment["updated_at"] = json!(jiff::Timestamp::from_second(id as i64).unwrap());
        self.comments.push(comment.clone());
        comment
    }
}

impl GitHub {
    pub(crate) fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let (runtime, server_url) = server::serve(Arc::clone(&state));
        Self {
            state,
            server_url,
            _runtime: runtime,
        }
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn server_url(&self) -> String {
        self.server_url.clone()
    }

    /// As on Enterprise Server, the API has a path.
    pub(crate) fn api_url(&self) -> String {
        format!("{}{}", self.server_url, server::API)
    }

    /// The next request whose `METHOD path` matches this pattern meets the fault.
    pub(crate) fn fail_once(&self, pattern: &str, fault: Fault) {
        self.state().faults.push((pattern.to_owned(), fault));
    }

    /// Installs an App and returns its private key.
    pub(crate) fn install_app(&self) -> String {
        let pair = rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap();
        let public = jsonwebtoken::DecodingKey::from_rsa_pem(pair.public_key_pem().as_bytes());
        self.state().app_key = Some(public.unwrap());
        pair.serialize_pem()
    }

    pub(crate) fn open_issue(&self, title: &str, body: &str) -> u64 {
        self.state()
            .add_issue(REPORTER, &json!(title), &json!(body))
    }

    /// `from` is the repository that holds the branch.
    pub(crate) fn open_pull_request(&self, from: &str, base: &str, head: &str) -> u64 {
        let number = self.open_issue("A change", "");
        let branch = |name, sha, repository| json!({"ref": name, "sha": sha, "repo": {"full_name": repository}});
        let fields = json!({
            "pull_request": {},
            "head": branch("change", head, from),
            "base": branch("main", base, REPOSITORY),
        });
        self.edit_issue(number, fields);
        number
    }

    /// As a run on this event and branch uploads it. `from` is the repository that holds the branch.
    pub(crate) fn upload(&self, file: &Path, [event, from, branch]: [&str; 3]) {
        let (mut state, name) = (self.state(), file.file_name().unwrap().to_str().unwrap());
        let id = state.artifacts.len();
        let run = json!({
            "id": id, "event": event, "head_branch": branch,
            "repository_id": 1, "head_repository_id": if from == REPOSITORY { 1 } else { 2 },
        });
        let location = format!("{}/blobs/{id}", self.server_url);
        state.artifacts.push(json!({"id": id, "name": name, "expired": false, "workflow_run": run, "location": location}));
        state.downloads.insert(
            format!("/blobs/{id}"),
            zip_of(&[(name, &std::fs::read(file).unwrap())]),
        );
    }

    pub(crate) fn edit_issue(&self, number: u64, changes: Value) {
        self.state().edit_issue(number, &changes);
    }

    pub(crate) fn set_labels(&self, number: u64, names: &[&str]) {
        let names = names.iter().map(|name| (*name).to_owned()).collect();
        self.state().set_labels(number, names);
    }

    pub(crate) fn issue(&self, number: u64) -> Value {
        self.state().issues[number as usize - 1].clone()
    }

    pub(crate) fn issue_event(&self, action: &str, number: u64) -> Value {
        json!({
            "action": action,
            "issue": self.issue(number),
            "repository": {"full_name": REPOSITORY, "default_branch": "main"},
        })
    }

    pub(crate) fn pull_request_event(&self, number: u64) -> Value {
        json!({"action": "synchronize", "pull_request": self.issue(number)})
    }

    /// Adds a comment and returns its `issue_comment` event.
    pub(crate) fn comment(&self, number: u64, author: &str, body: &str) -> Value {
        let mut event = self.issue_event("created", number);
        event["comment"] = self.state().add_comment(number, author, body);
        event
    }

    pub(crate) fn comments(&self, number: u64) -> Vec<String> {
        self.bodies(|comment| comment["issue"] == number)
    }

    pub(crate) fn comments_by(&self, author: &str) -> Vec<String> {
        self.bodies(|comment| comment["user"]["login"] == author)
    }

    fn bodies(&self, wanted: impl Fn(&Value) -> bool) -> Vec<String> {
        let state = self.state();
        let comments = state.comments.iter().filter(|comment| wanted(comment));
        comments.map(|comment| text(&comment["body"])).collect()
    }

    /// Sorted.
    pub(crate) fn labels(&self, number: u64) -> Vec<String> {
        self.state().labels_of(number)
    }

    /// The `METHOD path` of each write to the repository since the last call.
    pub(crate) fn take_writes(&self) -> Vec<String> {
        let prefix = format!("/repos/{REPOSITORY}/");
        std::mem::take(&mut self.state().requests)
            .iter()
            .filter(|request| request.method != "GET")
            .filter_map(|request| {
                let rest = request.path.strip_prefix(&prefix)?;
                Some(format!("{} {rest}", request.method))
            })
            .collect()
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let violations = self.state().violations.clone();
            assert!(violations.is_empty(), "bad requests: {violations:#?}");
        }
    }
}
