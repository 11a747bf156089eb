//! Live progress on standard error.

#[derive(Clone, Default)]
pub(crate) struct Progress {}

/// One line of progress. It disappears when dropped.
pub(crate) struct Task {}

impl Progress {
    pub(crate) fn task(&self, label: impl Into<String>) -> Task {
        Task {}
    }

    pub(crate) fn download(&self, label: impl Into<String>, bytes: Option<u64>) -> Task {
        Task {}
    }

    /// A line that stays.
    pub(crate) fn note(&self, text: impl AsRef<str>) {
        tracing::info!("{}", text.as_ref());
    }
}

impl Task {
    pub(crate) fn advance(&self, bytes: u64) {}
}
