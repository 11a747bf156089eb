//! The loopback ports on which the gateway takes connections.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::{Gateway, connection};
use crate::model::Fault;

const MOST_CONNECTIONS: usize = 512;

/// Fixed where they are free, so that errors read the same in every run.
const PREFERRED: ProxyPorts = ProxyPorts {
    secure: 18100,
    plain: 18101,
};

#[derive(Clone, Copy)]
pub(in crate::worker::environment) struct ProxyPorts {
    pub(in crate::worker::environment) secure: u16,
    /// Apart, because closing it is the only way to give a plain request a dial error.
    pub(in crate::worker::environment) plain: u16,
}

/// Dropping this closes every connection.
pub(in crate::worker::environment) struct Listeners {
    pub(in crate::worker::environment) ports: ProxyPorts,
    tasks: JoinSet<()>,
}

impl Listeners {
    /// The two proxy ports, and each server's usual port: Go sends no loopback call through a proxy.
    pub(in crate::worker::environment) async fn open(
        gateway: &Arc<Gateway>,
        ports: Option<ProxyPorts>,
    ) -> Result<Self> {
        let wanted = ports.unwrap_or(PREFERRED);
        let bind_proxy = async |port| match bind(port).await {
            Err(_) if ports.is_none() => bind(0).await,
            bound => bound,
        };
        let (secure, plain) = (
            bind_proxy(wanted.secure).await?,
            bind_proxy(wanted.plain).await?,
        );
        let ports = ProxyPorts {
            secure: secure.local_addr()?.port(),
            plain: plain.local_addr()?.port(),
        };
        let mut tasks = JoinSet::new();
        let mut listen = |listener, door| tasks.spawn(accept(listener, Arc::clone(gateway), door));
        listen(secure, None);
        if gateway.fault != Some(Fault::NoServer) {
            listen(plain, None);
        }
        let own_ports: Vec<_> = gateway
            .instances
            .iter()
            .map(|instance| instance.service.port())
            .collect();
        for port in gateway
            .instances
            .iter()
            .filter_map(|instance| instance.service.usual_port())
        {
            if !own_ports.contains(&port) {
                listen(bind(port).await?, Some(port));
            }
        }
        Ok(Self { ports, tasks })
    }

    pub(in crate::worker::environment) async fn close(&mut self) {
        self.tasks.shutdown().await;
    }
}

async fn bind(port: u16) -> Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .await
        .with_context(|| format!("opening the gateway's port {port}"))
}

async fn accept(listener: TcpListener, gateway: Arc<Gateway>, door: Option<u16>) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < MOST_CONNECTIONS => match accepted {
                Ok((stream, _)) => drop(connections.spawn(connection::serve(stream, Arc::clone(&gateway), door))),
                // Out of file descriptors, until a connection ends.
                Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
            },
        }
    }
}
