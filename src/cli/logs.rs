//! Logs on standard error, chosen by `TFSLEUTH_LOG`.

use std::io::{self, Write};

use anyhow::Result;
use tracing_subscriber::EnvFilter;

use crate::model::bad_input;
use crate::settings::variable;
use crate::system::progress::Progress;
use crate::system::secrets;
use crate::text::harmless;

pub(super) fn start(progress: &Progress) -> Result<()> {
    let asked = variable::<String>("TFSLEUTH_", "LOG")?.unwrap_or_else(|| "warn".into());
    // A bare level is for tfsleuth alone: the HTTP libraries would drown it.
    let directives = match asked.parse::<tracing::Level>() {
        Ok(level) => format!("tfsleuth={level}"),
        Err(_) => asked,
    };
    let filter = EnvFilter::try_new(&directives)
        .map_err(|error| bad_input(format!("TFSLEUTH_LOG is {directives:?}: {error}")))?;
    let progress = progress.clone();
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_ansi(false)
        .with_timer(tracing_subscriber::fmt::time::uptime())
        .with_writer(move || Event(progress.clone(), Vec::new()))
        .try_init()
        .map_err(anyhow::Error::from_boxed)
}

/// Gathers one event, so that it is redacted and made harmless whole.
struct Event(Progress, Vec<u8>);

impl Write for Event {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        let text = secrets::known().redact(&String::from_utf8_lossy(&self.1));
        self.0.print(&harmless::block(text.trim()));
    }
}
