//! Whether this machine can run tfsleuth, and if not, why.

use anyhow::Result;
use bytesize::ByteSize;
use serde::Serialize;

use super::arguments::Format;
use super::{Status, output};
use crate::flow::Context;
use crate::model::Subject;
use crate::report::document::{Block, Document, Priority, Tone, status, text};
use crate::settings::FILE_NAME;

#[derive(Serialize)]
struct Checked {
    name: String,
    ok: bool,
    detail: String,
}

impl Checked {
    fn new(name: impl Into<String>, outcome: Result<String>) -> Self {
        Self {
            name: name.into(),
            ok: outcome.is_ok(),
            detail: outcome.unwrap_or_else(|error| format!("{error:#}")),
        }
    }
}

pub(super) async fn run(context: &Context, services: bool, format: Format) -> Result<Status> {
    let task = context.progress.task("Checking this machine");
    let settings = &context.settings;
    let engine = settings
        .engine
        .as_ref()
        .map(|choice| choice.kind)
        .unwrap_or_default();
    let reach = async |subject, found: String| {
        context
            .releases
            .reach(engine, &subject)
            .await
            .map(|()| found)
    };
    let (engines, providers, sandbox) = tokio::join!(
        reach(Subject::Engine(engine), format!("{engine} can be listed")),
        reach(
            Subject::Provider("hashicorp/null".parse()?),
            format!("{} answers", settings.source)
        ),
        context.runner.sandbox_name(),
    );
    let has_sandbox = sandbox.is_ok();
    let mut checks = vec![
        Checked::new("settings", Ok(settings_file(context))),
        Checked::new("cache", cache(context)),
        Checked::new("engines", engines),
        Checked::new("providers", providers),
        Checked::new("sandbox", sandbox),
    ];
    if services && has_sandbox {
        checks.extend(start_services(context).await);
    }
    drop(task);
    let healthy = checks.iter().all(|check| check.ok);
    output::print_facts(
        "checks",
        &checks,
        &document(&checks, healthy, services),
        format,
    )?;
    Ok(if healthy {
        Status::Done
    } else {
        Status::Broken
    })
}

fn settings_file(context: &Context) -> String {
    let path = context.settings.folder.join(FILE_NAME);
    if path.exists() {
        path.display().to_string()
    } else {
        format!("no {FILE_NAME}")
    }
}

fn cache(context: &Context) -> Result<String> {
    let folder = &context.settings.cache_dir;
    let used = context
        .releases
        .store()
        .entries()?
        .iter()
        .map(|entry| entry.bytes)
        .sum();
    fs_err::create_dir_all(folder)?;
    tempfile::NamedTempFile::new_in(folder)?;
    let disk = rustix::fs::statvfs(folder)?;
    let free = disk.f_bavail.saturating_mul(disk.f_frsize);
    let [used, limit, free] = [used, context.settings.cache_limit, free].map(ByteSize);
    Ok(format!(
        "{} holds {used} of {limit}; its disk has {free} free",
        folder.display()
    ))
}

async fn start_services(context: &Context) -> Vec<Checked> {
    match context.runner.check_services().await {
        Ok(services) => services
            .into_iter()
            .map(|service| Checked {
                name: service.name,
                ok: service.problem.is_none(),
                detail: service
                    .problem
                    .unwrap_or_else(|| "starts in the sandbox".into()),
            })
            .collect(),
        Err(error) => vec![Checked::new("services", Err(error))],
    }
}

fn document(checks: &[Checked], healthy: bool, services: bool) -> Document {
    let row = |check: &Checked| {
        let (tone, word) = if check.ok {
            (Tone::Good, "ok")
        } else {
            (Tone::Bad, "failed")
        };
        vec![text(&check.name), status(tone, word), text(&check.detail)]
    };
    let title = if healthy {
        Block::Title(Tone::Good, "tfsleuth can run here.".into())
    } else {
        Block::Title(Tone::Bad, "Something here needs attention.".into())
    };
    let table = Block::Table(
        vec!["Check", "Result", "Detail"],
        checks.iter().map(row).collect(),
    );
    let hint =
        "To download and start the services too (moto, Nomad, Vault, Kubernetes), add --services.";
    let mut document = Document::default();
    document.add(Priority::Essential, [title, table]);
    document.add(Priority::Low, (!services).then(|| Block::paragraph(hint)));
    document
}
