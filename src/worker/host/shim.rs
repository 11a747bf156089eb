//! What the engine takes for a provider.

use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use http::Request;
use http_body_util::BodyExt as _;
use hyper::body::Incoming;
use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::OnceCell;
use tokio::task::JoinSet;

use super::description::Trimmed;
use super::grpc::{Reply, Status};
use super::plugin::{Death, Plugin, WINDOW};
use super::pool::Pool;
use super::simulation::{Instance, Simulator};
use crate::system::lock;
use crate::worker::log;

pub(super) struct Shim {
    pub(super) pool: Arc<Pool>,
    trimmed: Trimmed,
    /// The release lacks a type in use, which the engine finds out from the schema alone.
    lacks_a_type: bool,
    /// A process could not be started, or stopped answering without dying.
    failed: AtomicBool,
    simulator: Option<Simulator>,
}

/// The engine opens a connection for each provider instance. This is the process behind one.
#[derive(Default)]
struct Attached {
    plugin: Mutex<Option<Arc<Plugin>>>,
    simulated: OnceCell<Arc<Instance>>,
}

impl Shim {
    pub(super) fn new(
        trimmed: Trimmed,
        pool: Arc<Pool>,
        lacks_a_type: bool,
        simulator: Option<Simulator>,
    ) -> Self {
        Self {
            simulator,
            pool,
            trimmed,
            lacks_a_type,
            failed: AtomicBool::new(false),
        }
    }

    pub(super) fn has_failed(&self) -> bool {
        self.failed.load(Ordering::Relaxed)
    }

    pub(super) fn warm_up(self: &Arc<Self>) {
        if !self.lacks_a_type {
            let shim = self.clone();
            // A failure comes again at the first call.
            tokio::spawn(async move {
                match &shim.simulator {
                    Some(simulator) => simulator.any_process().await.map(drop),
                    None => shim.pool.unconfigured().await.map(drop),
                }
            });
        }
    }

    pub(super) async fn listen(self: Arc<Self>, listener: UnixListener) {
        let mut connections = JoinSet::new();
        while let Ok((stream, _)) = listener.accept().await {
            while connections.try_join_next().is_some() {}
            connections.spawn(self.clone().serve(stream));
        }
    }

    async fn serve(self: Arc<Self>, stream: UnixStream) -> hyper::Result<()> {
        let attached = Arc::new(Attached::default());
        let service = service_fn(move |request| {
            let (shim, attached) = (self.clone(), attached.clone());
            async move {
                let reply = shim.answer(request, &attached).await;
                let reply = reply.unwrap_or_else(|error| shim.hang_up(error));
                Ok::<_, Infallible>(reply.into_response())
            }
        });
        http2::Builder::new(TokioExecutor::new())
            .auto_date_header(false)
            .max_concurrent_streams(None)
            .initial_stream_window_size(WINDOW)
            .initial_connection_window_size(WINDOW)
            .serve_connection(TokioIo::new(stream), service)
            .await
    }

    async fn answer(&self, request: Request<Incoming>, attached: &Attached) -> Result<Reply> {
        let path = request.uri().path().to_owned();
        let method = path.rsplit('/').next().unwrap_or_default();
        match method {
            "Shutdown" => return Ok(Reply::of(&[])),
            _ if !path.starts_with("/tfplugin") => {
                return Ok(Reply::refusal(Status::Unimplemented, "unknown service"));
            }
            _ => {}
        }
        let Ok(body) = request.into_body().collect().await else {
            return Ok(Reply::refusal(
                Status::Unavailable,
                "the call was cancelled",
            ));
        };
        if let Some(simulator) = &self.simulator {
            return simulator
                .answer(&path, body.to_bytes(), &attached.simulated)
                .await;
        }
        let (body, plugin) = (body.to_bytes(), lock(&attached.plugin).clone());
        match (method, plugin) {
            ("GetSchema" | "GetProviderSchema", _) => Ok(self.trimmed.schemas.clone()),
            ("GetResourceIdentitySchemas", _) => Ok(self.trimmed.identities.clone()),
            ("PrepareProviderConfig" | "ValidateProviderConfig", None) if self.lacks_a_type => {
                Ok(Reply::of(&[]))
            }
            ("PrepareProviderConfig" | "ValidateProviderConfig", None) => {
                self.pool
                    .validate_settings(&path, body, self.pool.unconfigured())
                    .await
            }
            ("Configure" | "ConfigureProvider", _) => {
                let (plugin, reply) = self.pool.configure(&path, body).await?;
                *lock(&attached.plugin) = Some(plugin);
                Ok(reply)
            }
            ("Stop" | "StopProvider", plugin) => {
                self.pool.stop_all();
                match plugin {
                    Some(plugin) => plugin.call(&path, body).await,
                    None => Ok(Reply::of(&[])),
                }
            }
            (_, Some(plugin)) => plugin.call(&path, body).await,
            (_, None) => {
                let plugin = self.pool.unconfigured().await?;
                lock(&attached.plugin).get_or_insert(plugin.clone());
                plugin.call(&path, body).await
            }
        }
    }

    /// The engine sees what it would have seen of a process that died under it.
    fn hang_up(&self, error: anyhow::Error) -> Reply {
        match error.downcast::<Death>() {
            Ok(_)
                if self
                    .simulator
                    .as_ref()
                    .is_some_and(Simulator::explains_a_crash) => {}
            Ok(death) => self.pool.record(death),
            Err(error) => {
                log::note(format!("the host failed: {error:#}"));
                self.failed.store(true, Ordering::Relaxed);
            }
        }
        Reply::refusal(Status::Unavailable, "error reading from server: EOF")
    }
}
