//! Workflow commands. All go to standard error, as the logs do, so that their order holds.

use std::io::Write as _;

use anyhow::Result;
use uuid::Uuid;

use crate::report::{Annotation, FindingSeverity};
use crate::system::secrets;
use crate::text::harmless;

/// While this lives, the runner obeys no command in the log but those sent through it.
pub(in crate::github) struct Log {
    /// What resumes commands. Text written before this run cannot know it.
    key: String,
}

impl Log {
    pub(super) fn start() -> Self {
        let key = Uuid::new_v4().simple().to_string();
        print(&format!("::stop-commands::{key}"));
        Self { key }
    }

    /// After an error, commands stay paused, since the error is still to be printed.
    pub(in crate::github) fn end<T>(self, ended: Result<T>) -> Result<T> {
        match &ended {
            Ok(_) => print(&format!("::{}::", self.key)),
            Err(error) => self.say("error", &format!("{error:#}")),
        }
        ended
    }

    pub(in crate::github) fn warn(&self, message: &str) {
        self.say("warning", message);
    }

    /// Needs no token.
    pub(in crate::github) fn annotate(&self, annotation: &Annotation) {
        let level = match annotation.severity {
            FindingSeverity::Error => "error",
            FindingSeverity::Warning => "warning",
        };
        let (file, title) = (property(&annotation.file), property(&annotation.title));
        let head = format!("{level} file={file},line={},title={title}", annotation.line);
        self.command(&head, &annotation.message);
    }

    fn say(&self, level: &str, message: &str) {
        let message = secrets::known().redact(message);
        self.command(&format!("{level} title=tfsleuth"), &message);
    }

    fn command(&self, head: &str, message: &str) {
        let (key, message) = (&self.key, data(message));
        print(&format!(
            "::{key}::\n::{head}::{message}\n::stop-commands::{key}"
        ));
    }
}

fn print(lines: &str) {
    // With the log closed there is nobody to tell.
    drop(std::io::stderr().write_all(format!("{lines}\n").as_bytes()));
}

fn data(text: &str) -> String {
    let text: String = harmless::block(text).chars().take(4_000).collect();
    text.replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_place_in_a_command() {
        assert_eq!(data("50%\r\nnext"), "50%25%0Anext");
        assert!(!data("a\rb").contains('\r'));
        assert_eq!(property("a.tf,line=9::x"), "a.tf%2Cline=9%3A%3Ax");
    }
}
