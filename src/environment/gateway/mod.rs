//! Takes every call that a provider makes, records it, and finds it an answer inside the sandbox.

mod authority;
mod connection;
mod listeners;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex};
use std::time::Instant;

use tokio::sync::{Notify, Semaphore};

pub(super) use self::authority::Authority;
pub(super) use self::listeners::{Listeners, ProxyPorts};
use super::gap::{self, Answer, Gap};
use super::journal::{Journal, fingerprint};
use super::message::{Request, Response};
use super::overlay::{self, NewObjects, Replay};
use super::services::{Instance, Site};
use super::{Blueprint, Fault, Record, aws, call, google, lock};

/// All the request bodies held at one time.
const BODY_BUDGET: usize = 256 << 20;

/// Hosts that programs try and do without: update checks, and the look-up of a cloud machine's identity.
const OPTIONAL_HOSTS: [&str; 3] = [
    "checkpoint-api.hashicorp.com",
    "169.254.169.254",
    "metadata.google.internal",
];

pub(super) struct Gateway {
    pub(super) instances: Vec<Arc<Instance>>,
    site: Arc<Site>,
    fault: Option<Fault>,
    google: Mutex<google::StandIn>,
    replay: Replay,
    new_objects: Mutex<NewObjects>,
    journal: Mutex<Journal>,
    stuck: Notify,
    body_budget: Semaphore,
}

enum Route<'a> {
    Service(&'a Instance),
    Google,
    /// Only the gateway itself may have an answer: a replay, or signing in to AWS.
    Gateway,
    Nowhere,
}

impl Gateway {
    pub(super) fn new(
        blueprint: &Blueprint,
        site: &Arc<Site>,
        instances: Vec<Arc<Instance>>,
    ) -> Self {
        Self {
            instances,
            site: Arc::clone(site),
            fault: blueprint.conditions.fault,
            google: Mutex::default(),
            replay: Replay::new(&blueprint.conditions.replay),
            new_objects: Mutex::default(),
            journal: Mutex::default(),
            stuck: Notify::new(),
            body_budget: Semaphore::new(BODY_BUDGET),
        }
    }

    pub(super) fn end_step(&self) -> Record {
        lock(&self.new_objects).settle();
        lock(&self.journal).take()
    }

    /// Resolves when a provider goes on polling although it was refused.
    pub(super) async fn hopeless(&self) -> String {
        loop {
            let changed = self.stuck.notified();
            if let Some(reason) = lock(&self.journal).hopeless.clone() {
                return reason;
            }
            changed.await;
        }
    }

    fn route(&self, host: &str, port: u16) -> Route<'_> {
        match self
            .instances
            .iter()
            .find(|instance| instance.service.answers(host, port))
        {
            Some(instance) => Route::Service(instance),
            None if google::is_host(host) => Route::Google,
            None if aws::service(host).is_some() || self.replay.knows(host) => Route::Gateway,
            None => Route::Nowhere,
        }
    }

    /// The error for a tunnel that leads nowhere. Go prints it as the cause, whatever the provider.
    fn refusal(&self, host: &str, port: u16) -> Option<String> {
        if !matches!(self.route(host, port), Route::Nowhere) {
            return None;
        }
        if self.fault == Some(Fault::NoServer) || OPTIONAL_HOSTS.contains(&host) {
            return Some(format!(
                "dial tcp {host}:{port}: connect: connection refused"
            ));
        }
        let gap = Gap("nothing in the sandbox stands in for this host".to_owned());
        Some(gap::marked(&self.note_lost_connection(host, &gap)))
    }

    fn note_lost_connection(&self, host: &str, gap: &Gap) -> String {
        let description = gap::describe(host, gap);
        let request = Request::new(http::Method::CONNECT, host, "", "");
        let name = format!("its connection to {host}");
        self.is_stuck(&name, &request, &Response::default(), false);
        lock(&self.journal).add_gap(&description);
        description
    }

    async fn answer(&self, request: &Request, port: u16) -> Response {
        if OPTIONAL_HOSTS.contains(&request.host.as_str()) {
            return Response::new(404, "text/plain", "");
        }
        let name = call::name(request);
        let (answer, overlaid) = self.overlaid(request, port).await;
        let mut response = answer.unwrap_or_else(|gap| self.refuse(request, &gap));
        if self.is_stuck(&name, request, &response, overlaid) {
            let reason = "the provider waits for a change that the emulator never makes";
            response = self.refuse(request, &Gap(reason.to_owned()));
        }
        lock(&self.journal).add_call(name, response.status, overlaid);
        response
    }

    fn is_stuck(&self, name: &str, request: &Request, response: &Response, overlaid: bool) -> bool {
        let print = fingerprint(request, response);
        let stuck = lock(&self.journal).is_stuck(name, print, overlaid, Instant::now());
        if stuck {
            self.stuck.notify_waiters();
        }
        stuck
    }

    fn refuse(&self, request: &Request, gap: &Gap) -> Response {
        let description = gap::describe(&call::name(request), gap);
        lock(&self.journal).add_gap(&description);
        gap::response(request, &description)
    }

    /// The answer, and whether it was replayed or injected.
    async fn overlaid(&self, request: &Request, port: u16) -> (Answer, bool) {
        if let Some(rejection) = self.replay.rejection(request) {
            return (Ok(rejection), true);
        }
        let answer = self.ordinary(request, port).await;
        if let Some(replayed) = self.replay.instead_of(request, answer.as_ref().ok()) {
            return (Ok(replayed), true);
        }
        if let (Some(Fault::StaleRead(stale)), Ok(response)) = (self.fault, &answer) {
            let read = lock(&self.new_objects).observe(request, response);
            if let Some(read) = read.filter(|read| read.number == u32::from(stale)) {
                let disguise = overlay::Disguise::new(request, &read.name);
                if let Ok(absent) = self.ordinary(&disguise.request, port).await {
                    return (Ok(disguise.reveal(absent)), true);
                }
            }
        }
        (answer, false)
    }

    async fn ordinary(&self, request: &Request, port: u16) -> Answer {
        match self.route(&request.host, port) {
            Route::Service(instance) => instance.relay(request).await,
            Route::Google => {
                let deferred = self.replay.polls_operations(request);
                lock(&self.google).answer(request, deferred)
            }
            Route::Gateway | Route::Nowhere => aws::sign_in(request).ok_or_else(|| {
                Gap(format!(
                    "nothing in the sandbox stands in for {}",
                    request.host
                ))
            }),
        }
    }
}
