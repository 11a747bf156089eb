//! What the gateway can hand a request to: a process, or a stand-in in this one.

use std::sync::{Arc, Mutex};

use futures_util::FutureExt as _;
use futures_util::future::BoxFuture;

use super::google::StandIn;
use super::services::Instance;
use crate::model::{CannedReply, ProviderFacts, ServicePlan};
use crate::system::lock;
use crate::wire::gap::{Answer, Gap};
use crate::wire::message::{Request, Response};
use crate::wire::{aws, azure, google};
use crate::worker::environment::azure as azure_stand_in;

pub(super) trait Backend: Send + Sync {
    fn answers(&self, host: &str, port: u16) -> bool;

    /// `deferred` asks for an operation that must be polled, where the API has those.
    fn answer<'a>(&'a self, request: &'a Request, deferred: bool) -> BoxFuture<'a, Answer>;
}

/// A process comes first, so that it can take a host from a stand-in.
pub(super) fn backends(
    instances: &[Arc<Instance>],
    service_plan: &ServicePlan,
) -> Vec<Arc<dyn Backend>> {
    let is_simulated = service_plan.conditions.simulation.is_some();
    let replies = (service_plan.signing_in.iter())
        .flat_map(|it| ProviderFacts::of(it).replies)
        .filter(|it| is_simulated || !it.is_only_simulated);
    let stand_ins: [Arc<dyn Backend>; 5] = [
        Arc::new(CannedReplies(replies.collect())),
        Arc::new(Mutex::<StandIn>::default()),
        Arc::new(AwsSignIn { is_simulated }),
        Arc::new(AzureSignIn { is_simulated }),
        Arc::new(Mutex::<azure_stand_in::StandIn>::default()),
    ];
    let processes = instances.iter().map(|it| it.clone() as Arc<dyn Backend>);
    processes.chain(stand_ins).collect()
}

impl Backend for Instance {
    fn answers(&self, host: &str, port: u16) -> bool {
        self.service.answers(host, port)
    }

    fn answer<'a>(&'a self, request: &'a Request, _: bool) -> BoxFuture<'a, Answer> {
        self.relay(request).boxed()
    }
}

impl Backend for Mutex<StandIn> {
    fn answers(&self, host: &str, _: u16) -> bool {
        google::is_host(host)
    }

    fn answer<'a>(&'a self, request: &'a Request, deferred: bool) -> BoxFuture<'a, Answer> {
        async move { lock(self).answer(request, deferred) }.boxed()
    }
}

impl Backend for Mutex<azure_stand_in::StandIn> {
    fn answers(&self, host: &str, _: u16) -> bool {
        azure_stand_in::is_host(host)
    }

    fn answer<'a>(&'a self, request: &'a Request, _: bool) -> BoxFuture<'a, Answer> {
        async move { lock(self).answer(request) }.boxed()
    }
}

struct CannedReplies(Vec<&'static CannedReply>);

impl Backend for CannedReplies {
    fn answers(&self, host: &str, _: u16) -> bool {
        self.0.iter().any(|it| it.is_for_host(host))
    }

    fn answer<'a>(&'a self, request: &'a Request, _: bool) -> BoxFuture<'a, Answer> {
        async {
            let mut replies = self.0.iter();
            replies
                .find(|it| it.is_for_host(&request.host) && it.is_for_path(request.path()))
                .map(|it| Response::new(it.status, "application/json", it.body))
                .ok_or_else(|| Gap::of_host(&request.host))
        }
        .boxed()
    }
}

/// For a simulation, and for providers other than aws that sign in there.
struct AwsSignIn {
    is_simulated: bool,
}

impl Backend for AwsSignIn {
    fn answers(&self, host: &str, _: u16) -> bool {
        aws::service(host).is_some()
    }

    fn answer<'a>(&'a self, request: &'a Request, _: bool) -> BoxFuture<'a, Answer> {
        async {
            let speaks_json = request.header("x-amz-target").is_some();
            aws::sign_in(request)
                .or_else(|| blank(self.is_simulated && speaks_json))
                .ok_or_else(|| Gap::of_host(&request.host))
        }
        .boxed()
    }
}

struct AzureSignIn {
    is_simulated: bool,
}

impl Backend for AzureSignIn {
    fn answers(&self, host: &str, _: u16) -> bool {
        [azure::SIGN_IN_HOST, azure::OLD_GRAPH_HOST].contains(&host)
            || (self.is_simulated && host == azure::MANAGEMENT_HOST)
    }

    fn answer<'a>(&'a self, request: &'a Request, _: bool) -> BoxFuture<'a, Answer> {
        async {
            azure::sign_in(request)
                .or_else(|| blank(self.is_simulated))
                .ok_or_else(|| Gap::of_host(&request.host))
        }
        .boxed()
    }
}

/// A few resources ask about themselves while they plan, and any object at all will do for them.
fn blank(is_wanted: bool) -> Option<Response> {
    is_wanted.then(|| Response::new(200, "application/json", "{}"))
}
