//! Takes every call that a provider makes, records it, and finds it an answer inside the sandbox.

mod connection;
mod listeners;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex};
use std::time::Instant;

use tokio::sync::{Notify, Semaphore};

pub(super) use self::listeners::{Listeners, ProxyPorts};
use super::backend::{Backend, backends};
use super::journal::{Journal, fingerprint};
use super::overlay::Replay;
use super::services::{Instance, Site};
use crate::model::Call;
use crate::model::{Fault, Record, ServicePlan};
use crate::system::lock;
use crate::wire::gap::{Answer, Gap};
use crate::wire::message::{Request, Response};
use crate::wire::stale::{Disguise, NewObjects};
use crate::wire::{call, gap};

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
    backends: Vec<Arc<dyn Backend>>,
    replay: Replay,
    new_objects: Mutex<NewObjects>,
    journal: Mutex<Journal>,
    stuck: Notify,
    body_budget: Semaphore,
}

impl Gateway {
    pub(super) fn new(
        service_plan: &ServicePlan,
        site: &Arc<Site>,
        instances: Vec<Arc<Instance>>,
    ) -> Self {
        Self {
            backends: backends(&instances, service_plan),
            instances,
            site: Arc::clone(site),
            fault: service_plan.conditions.fault,
            replay: Replay::new(&service_plan.conditions.replay),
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

    /// The error for a tunnel that leads nowhere. Go prints it as the cause, whatever the provider.
    fn refusal(&self, host: &str, port: u16) -> Option<String> {
        if self.backend(host, port).is_some() || self.replay.knows(host) {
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
        lock(&self.journal).add_call(
            Call {
                name,
                status: response.status,
                is_write: !call::is_read(request),
            },
            overlaid,
        );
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

    fn backend(&self, host: &str, port: u16) -> Option<&Arc<dyn Backend>> {
        self.backends.iter().find(|it| it.answers(host, port))
    }

    async fn ordinary(&self, request: &Request, port: u16) -> Answer {
        let backend = self.backend(&request.host, port);
        let backend = backend.ok_or_else(|| Gap::of_host(&request.host))?;
        backend
            .answer(request, self.replay.polls_operations(request))
            .await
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
                let disguise = Disguise::new(request, &read.name);
                if let Ok(absent) = self.ordinary(&disguise.request, port).await {
                    return (Ok(disguise.reveal(absent)), true);
                }
            }
        }
        (answer, false)
    }
}
