//! What the renders of a Terragrunt unit show of a change, before any engine runs.

use itertools::Itertools;

use crate::hcl;
use crate::hcl::scanner::without_layout;
use crate::model::protocol::WORK;
use crate::model::{Configuration, Diagnostic, is_terragrunt_file, join};
use crate::rewrite::terragrunt::{may_branch_on_a_guess, outlines, output_uses};
use crate::text::pattern;
use crate::verdict::comparison::doubt::Doubt;

#[derive(Clone, Debug)]
pub(crate) struct Unrendered {
    pub(crate) why: String,
    /// Set if no guess, absent file or other release can be the cause.
    pub(crate) mistake: Option<Box<Diagnostic>>,
}

impl From<String> for Unrendered {
    fn from(why: String) -> Self {
        Self { why, mistake: None }
    }
}

impl From<Unrendered> for String {
    fn from(it: Unrendered) -> Self {
        it.why
    }
}

impl Unrendered {
    /// `as_run` is `unit` with its guesses in.
    pub(crate) fn new(
        unit: &Configuration,
        as_run: &Configuration,
        complaint: &str,
        is_substitute: bool,
    ) -> Self {
        let complaint = complaint.replace(&format!("{WORK}/"), "/");
        let placed =
            pattern!(r"(\S+\.hcl):(\d+),[\d,-]+: ([^;\n]+); ([^\n]*)").captures(&complaint);
        let diagnostic = placed.map(|it| Diagnostic {
            file: it[1]
                .strip_prefix('/')
                .map(str::to_owned)
                .or_else(|| join(&unit.root, &it[1])),
            line: it[2].parse().ok(),
            summary: it[3].to_owned(),
            detail: it[4].to_owned(),
            ..Diagnostic::default()
        });
        let errors = complaint
            .lines()
            .filter_map(|it| it.split_once("ERROR"))
            .map(|(_, it)| it.trim());
        let said = diagnostic.as_ref().map_or_else(
            || errors.take(3).join(" "),
            |it| format!("{}: {}", it.summary, it.detail),
        );
        let is_own = |it: &Diagnostic| {
            let Some(text) = it.file.as_ref().and_then(|it| unit.files.text(it)) else {
                return false;
            };
            let has_guesses = unit
                .files
                .iter()
                .filter(|(path, _)| is_terragrunt_file(path))
                .any(|(path, content)| {
                    as_run.files.get(path) != Some(content)
                        || pattern!(r"\b(?:get_env|run_cmd)\(")
                            .is_match(&String::from_utf8_lossy(content))
                });
            // A function may have failed for want of a file that was not found to be needed.
            hcl::parse(text.trim_start_matches('\u{feff}')).is_none()
                || !(has_guesses || is_substitute || complaint.contains("function"))
        };
        Self {
            why: format!("Terragrunt could not render it here. {said}"),
            mistake: lacking_output(unit, &complaint)
                .or(diagnostic.filter(is_own))
                .map(Box::new),
        }
    }

    /// A stack is always rewritten, so only a file that does not parse is certainly at fault.
    pub(crate) fn of_stack(stack: &Configuration, complaint: &str) -> Self {
        Self::new(stack, stack, complaint, true)
    }
}

/// The error, if it is that the unit reads an output which its dependency does not have.
fn lacking_output(unit: &Configuration, complaint: &str) -> Option<Diagnostic> {
    let files = outlines(unit);
    unit.links.iter().find_map(|(address, linked)| {
        let uses = output_uses(&files, address.strip_prefix("dependency.")?);
        uses.into_iter().find_map(|it| {
            let name = it.output.filter(|it| linked.lacking.contains(it))?;
            complaint
                .contains(&format!("attribute named \"{name}\""))
                .then(|| Diagnostic {
                    summary: "Unsupported attribute".to_owned(),
                    detail: format!("{} has no output named \"{name}\".", linked.producer),
                    file: Some(it.place.0),
                    line: Some(it.place.1),
                    address: Some(address.clone()),
                    ..Diagnostic::default()
                })
        })
    })
}

/// Gives the base the head's stand-in for each input that both take from the same unknown, since
/// editing a mock output changes nothing real. Returns an input whose change no plan here can show.
pub(crate) fn align_guesses(base: &mut Configuration, head: &Configuration) -> Option<Doubt> {
    let mut unseen = None;
    for (name, guess) in &head.guessed {
        let is_invisible = base.variables.get(name) == head.variables.get(name);
        if base
            .guessed
            .get(name)
            .is_some_and(|it| it != guess && (is_invisible || it.unknowns != guess.unknowns))
        {
            unseen = Some(Doubt::UnitInput { name: name.clone() });
        } else if base.guessed.get(name) == Some(guess) {
            base.variables.remove(name);
            base.variables.extend(
                head.variables
                    .get(name)
                    .map(|it| (name.clone(), it.clone())),
            );
        }
    }
    unseen
}

/// Why equal renders do not show that a unit is unaffected, if they do not.
pub(crate) fn unseen_edit(base: &Configuration, head: &Configuration) -> Option<Doubt> {
    let meaning =
        |side: &Configuration, path: &str| side.files.text(path).map(|it| without_layout(&it));
    let (path, _) = head
        .files
        .iter()
        .find(|(path, _)| is_terragrunt_file(path) && meaning(base, path) != meaning(head, path))?;
    may_branch_on_a_guess(head).then(|| Doubt::UnitEdit {
        file: path.to_owned(),
    })
}
