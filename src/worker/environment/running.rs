//! The gateway and its services, for the life of one sandbox.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use futures_util::FutureExt as _;
use futures_util::future::{join_all, select_all};

use super::authority::Authority;
use super::gateway::{Gateway, Listeners, ProxyPorts};
use super::services::{Instance, Site, known};
use crate::model::{Record, ServiceCheck, ServicePlan};
use crate::worker::launch::{Launch, Variables};

/// Dropping it stops the services.
pub(crate) struct Environment {
    site: Arc<Site>,
    gateway: Arc<Gateway>,
    listeners: Listeners,
    launch: Launch,
}

impl Environment {
    /// Returns at once: a service starts on its first call, or on `warm_up`. The exception is a
    /// user's own, which providers reach directly. `programs` maps each executable to its path.
    pub(crate) async fn start(
        service_plan: &ServicePlan,
        programs: &BTreeMap<String, PathBuf>,
        scratch: &Path,
    ) -> Result<Self> {
        let directory = scratch.join("environment");
        fs_err::create_dir_all(&directory)?;
        let site = Arc::new(Site {
            directory,
            programs: programs.clone(),
            authority: Authority::new()?,
        });
        let gateway = assemble(service_plan, &site, Vec::new()).await;
        let listeners = Listeners::open(&gateway, None).await?;
        let launch = launch(service_plan, &site, listeners.ports)?;
        Ok(Self {
            site,
            gateway,
            listeners,
            launch,
        })
    }

    /// With no folder. It stays the same through `reset`.
    pub(in crate::worker) fn launch(&self) -> Launch {
        self.launch.clone()
    }

    /// Starts the services in the background, because an apply is coming.
    pub(crate) fn warm_up(&self) {
        let instances = self.gateway.instances.iter();
        instances
            .filter(|instance| instance.is_installed())
            .for_each(|instance| instance.start());
    }

    /// Empties every service and takes on new conditions, at the same addresses.
    pub(crate) async fn reset(&mut self, service_plan: &ServicePlan) -> Result<()> {
        self.listeners.close().await;
        let mut kept = Vec::new();
        for instance in &self.gateway.instances {
            let wanted =
                service_plan.needed.get(instance.service.name()) == Some(&instance.setting);
            if wanted && instance.empty().await {
                kept.push(Arc::clone(instance));
            } else {
                instance.stop().await;
            }
        }
        self.gateway = assemble(service_plan, &self.site, kept).await;
        self.listeners = Listeners::open(&self.gateway, Some(self.listeners.ports)).await?;
        Ok(())
    }

    /// The calls since the last take. This ends a step, as stale reads and stuck polling count them.
    pub(crate) fn take_record(&self) -> Record {
        self.gateway.end_step()
    }

    /// Resolves, with the reason, when waiting longer is pointless: polling is stuck, or a service died.
    pub(crate) async fn broken(&self) -> String {
        let deaths = self
            .gateway
            .instances
            .iter()
            .map(|instance| instance.death().boxed());
        select_all(deaths.chain([self.gateway.hopeless().boxed()]))
            .await
            .0
    }

    /// Starts every service, and says which do not answer.
    pub(crate) async fn check(&self) -> Vec<ServiceCheck> {
        join_all(
            self.gateway
                .instances
                .iter()
                .map(async |instance| ServiceCheck {
                    name: instance.service.name().to_owned(),
                    problem: instance.ready().await.err().map(|gap| gap.0),
                }),
        )
        .await
    }
}

impl Drop for Environment {
    fn drop(&mut self) {
        self.gateway
            .instances
            .iter()
            .for_each(|instance| instance.kill());
    }
}

async fn assemble(
    service_plan: &ServicePlan,
    site: &Arc<Site>,
    kept: Vec<Arc<Instance>>,
) -> Arc<Gateway> {
    let instances: Vec<_> = known(&service_plan.custom)
        .into_iter()
        .filter_map(|service| Some((service_plan.needed.get(service.name())?, service)))
        .map(|(setting, service)| {
            let running = kept
                .iter()
                .find(|instance| instance.service.name() == service.name());
            running
                .cloned()
                .unwrap_or_else(|| Instance::new(service, setting, site))
        })
        .collect();
    let direct = instances
        .iter()
        .filter(|instance| instance.service.is_reached_directly() && instance.is_installed());
    // A failure to start is told by `broken`.
    join_all(direct.map(|instance| instance.ready())).await;
    Arc::new(Gateway::new(service_plan, site, instances))
}

fn launch(service_plan: &ServicePlan, site: &Site, ports: ProxyPorts) -> Result<Launch> {
    let certificate = site.write("authority.pem", &site.authority.pem())?;
    let mut launch = Launch {
        shared: Variables::from([("SSL_CERT_FILE".to_owned(), certificate)]),
        ..Launch::default()
    };
    for (name, port) in [("HTTPS_PROXY", ports.secure), ("HTTP_PROXY", ports.plain)] {
        (launch.shared).insert(name.to_owned(), format!("http://127.0.0.1:{port}"));
    }
    for service in known(&service_plan.custom).iter().rev() {
        let name = service.name();
        let variables = match service_plan.custom.iter().any(|it| it.name == name) {
            true => &mut launch.shared,
            false => launch.of_services.entry(name.to_owned()).or_default(),
        };
        variables.extend(service.variables(site)?);
    }
    Ok(launch)
}
