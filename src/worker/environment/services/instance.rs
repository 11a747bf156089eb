//! One run of a service: started on demand, watched, and stopped.

use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail};
use futures_util::FutureExt as _;
use futures_util::future::select_all;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::process::Process;
use super::{Service, Site, Stage, upstream};
use crate::wire::call;
use crate::wire::gap::{Answer, Gap};
use crate::wire::message::{Request, Response};

const TIME_TO_START: Duration = Duration::from_secs(120);
const TIME_TO_ANSWER: Duration = Duration::from_secs(120);
const CHECK_INTERVAL: Duration = Duration::from_millis(25);

pub(in crate::worker::environment) struct Instance {
    pub(in crate::worker::environment) service: Arc<dyn Service>,
    pub(in crate::worker::environment) setting: String,
    site: Arc<Site>,
    state: watch::Sender<State>,
    stopping: CancellationToken,
    written_to: AtomicBool,
    this: Weak<Self>,
}

#[derive(Clone, PartialEq)]
enum State {
    Idle,
    Starting,
    Ready,
    Dead(String),
}

impl Instance {
    pub(in crate::worker::environment) fn new(
        service: Arc<dyn Service>,
        setting: &str,
        site: &Arc<Site>,
    ) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            service,
            setting: setting.to_owned(),
            site: Arc::clone(site),
            state: watch::Sender::new(State::Idle),
            stopping: CancellationToken::new(),
            written_to: AtomicBool::new(false),
            this: this.clone(),
        })
    }

    /// Programs are not mounted for a scenario that only validates.
    pub(in crate::worker::environment) fn is_installed(&self) -> bool {
        let mut executables = self.service.executables().into_iter();
        executables.all(|name| self.site.program(name).is_ok())
    }

    pub(in crate::worker::environment) fn start(&self) {
        let first = self.state.send_if_modified(|state| {
            let idle = *state == State::Idle;
            if idle {
                *state = State::Starting;
            }
            idle
        });
        if first && let Some(this) = self.this.upgrade() {
            tokio::spawn(async move { this.supervise().await });
        }
    }

    pub(in crate::worker::environment) async fn ready(&self) -> Result<(), Gap> {
        self.start();
        match self.state_when(|state| *state != State::Starting).await {
            State::Dead(reason) => Err(Gap(reason)),
            _ => Ok(()),
        }
    }

    pub(in crate::worker::environment) async fn death(&self) -> String {
        match self
            .state_when(|state| matches!(state, State::Dead(_)))
            .await
        {
            State::Dead(reason) => reason,
            _ => std::future::pending().await,
        }
    }

    async fn state_when(&self, condition: impl FnMut(&State) -> bool) -> State {
        let mut changes = self.state.subscribe();
        changes
            .wait_for(condition)
            .await
            .map_or(State::Idle, |state| state.clone())
    }

    pub(in crate::worker::environment) async fn relay(&self, request: &Request) -> Answer {
        let mut request = request.clone();
        if let Some(answer) = self.service.prepare(&mut request) {
            return answer;
        }
        self.ready().await?;
        self.written_to
            .fetch_or(!call::is_read(&request), Ordering::Relaxed);
        let response = self.send(&request, self.service.port()).await;
        let name = self.service.name();
        let response =
            response.map_err(|error| Gap(format!("{name} did not answer: {error:#}")))?;
        self.service.review(&request, response)
    }

    async fn send(&self, request: &Request, port: u16) -> Result<Response> {
        let authority = self.service.uses_tls().then_some(&self.site.authority);
        tokio::time::timeout(TIME_TO_ANSWER, upstream::send(request, port, authority)).await?
    }

    /// Makes it as good as new without a restart, if that can be done.
    pub(in crate::worker::environment) async fn empty(&self) -> bool {
        if matches!(*self.state.borrow(), State::Dead(_)) || self.service.is_reached_directly() {
            return false;
        }
        if !self.written_to.swap(false, Ordering::Relaxed) {
            return true;
        }
        let Some(request) = self.service.emptying() else {
            return false;
        };
        let response = self.send(&request, self.service.port()).await;
        response.is_ok_and(|response| response.is_success())
    }

    pub(in crate::worker::environment) fn kill(&self) {
        self.stopping.cancel();
    }

    /// Returns when its ports are free.
    pub(in crate::worker::environment) async fn stop(&self) {
        self.kill();
        self.state_when(|state| matches!(state, State::Idle | State::Dead(_)))
            .await;
    }

    async fn supervise(&self) {
        let name = self.service.name();
        let directory = self.site.directory.join(name);
        let mut processes = Vec::new();
        let Err(cause) = tokio::select! {
            ended = self.run(&directory, &mut processes) => ended,
            () = self.stopping.cancelled() => Err(anyhow!("it was stopped")),
        };
        let verb = if *self.state.borrow() == State::Ready {
            "died"
        } else {
            "did not start"
        };
        let mut reason = format!("the service {name} {verb}: {cause:#}");
        for process in processes.iter_mut().rev() {
            let last_words = process.stop().await;
            if !last_words.is_empty() {
                reason = format!("{reason}; {last_words}");
            }
        }
        let _ = fs_err::remove_dir_all(directory);
        self.state.send_replace(State::Dead(reason));
    }

    async fn run(
        &self,
        directory: &std::path::Path,
        processes: &mut Vec<Process>,
    ) -> Result<Infallible> {
        fs_err::create_dir_all(directory)?;
        for mut stage in self.service.launch(&self.site, directory, &self.setting)? {
            processes.push(Process::spawn(&mut stage.command, directory)?);
            tokio::select! {
                status = first_exit(processes) => bail!(status),
                ready = tokio::time::timeout(TIME_TO_START, self.await_stage(&stage)) => {
                    ready.ok().with_context(|| format!("it was not ready after {TIME_TO_START:?}"))?;
                }
            }
        }
        self.state.send_replace(State::Ready);
        bail!(first_exit(processes).await)
    }

    async fn await_stage(&self, stage: &Stage) {
        while upstream::connect(stage.port).await.is_err() {
            tokio::time::sleep(CHECK_INTERVAL).await;
        }
        for mut check in stage.checks.iter().cloned() {
            self.service.prepare(&mut check);
            while !self
                .send(&check, stage.port)
                .await
                .is_ok_and(|response| response.is_success())
            {
                tokio::time::sleep(CHECK_INTERVAL * 2).await;
            }
        }
    }
}

async fn first_exit(processes: &mut [Process]) -> String {
    select_all(processes.iter_mut().map(|process| process.exit().boxed()))
        .await
        .0
}
