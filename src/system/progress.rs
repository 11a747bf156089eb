//! Live progress on standard error.

use std::io::Write;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use super::secrets;
use crate::text::harmless;

/// The default shows nothing.
#[derive(Clone, Default)]
pub(crate) enum Progress {
    #[default]
    Silent,
    /// For logs: a line for each step, download and note.
    Plain,
    Live(MultiProgress),
}

/// One line of progress. It disappears when dropped.
pub(crate) struct Task(Option<ProgressBar>);

impl Progress {
    pub(crate) fn on_stderr() -> Self {
        let bars = MultiProgress::new();
        if bars.is_hidden() {
            Self::Plain
        } else {
            Self::Live(bars)
        }
    }

    pub(crate) fn task(&self, label: impl Into<String>) -> Task {
        let label = label.into();
        tracing::debug!("{label}");
        self.bar(&label, None, "{spinner:.cyan} {elapsed:>3.dim} {wide_msg}")
    }

    /// A task that is long enough to deserve a line in a log.
    pub(crate) fn step(&self, label: String) -> Task {
        if let Self::Plain = self {
            self.note(&label);
        }
        self.task(label)
    }

    pub(crate) fn download(&self, label: impl Into<String>, bytes: Option<u64>) -> Task {
        let label = label.into();
        if let Self::Plain = self {
            self.note(format!("Downloading {label}"));
        }
        let template = match bytes {
            Some(_) => "{spinner:.cyan} {bar:20.cyan/dim} {bytes:>10}/{total_bytes} {wide_msg}",
            None => "{spinner:.cyan} {bytes:>10} {wide_msg}",
        };
        self.bar(&label, bytes, template)
    }

    /// A line that stays.
    pub(crate) fn note(&self, text: impl AsRef<str>) {
        let text = secrets::known().redact(text.as_ref());
        self.print(&harmless::line(&text));
    }

    /// Writes above the bars. The text must already be harmless.
    pub(crate) fn print(&self, text: &str) {
        // With standard error closed there is nobody left to tell.
        let write = || drop(writeln!(std::io::stderr(), "{text}"));
        match self {
            Self::Silent => {}
            Self::Plain => write(),
            Self::Live(bars) => bars.suspend(write),
        }
    }

    fn bar(&self, label: &str, length: Option<u64>, template: &str) -> Task {
        let Self::Live(bars) = self else {
            return Task(None);
        };
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let bar = ProgressBar::with_draw_target(length, indicatif::ProgressDrawTarget::hidden())
            .with_style(style)
            .with_message(harmless::line(label))
            .with_finish(ProgressFinish::AndClear);
        let bar = bars.add(bar);
        bar.enable_steady_tick(Duration::from_millis(120));
        Task(Some(bar))
    }
}

impl Task {
    pub(crate) fn advance(&self, bytes: u64) {
        if let Some(bar) = &self.0 {
            bar.inc(bytes);
        }
    }
}
