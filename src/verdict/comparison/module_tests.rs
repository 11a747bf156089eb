//! Which of a module's own tests a change breaks.

use anyhow::Result;

use crate::hcl::Outline;
use crate::model::{
    Api, Diagnostic, StepKind, StepResult, TestRun, VENDORED, errors, folder_of, is_test_file, join,
};
use crate::rewrite::placeholders::Placeholders;
use crate::verdict::comparison::doubt::Doubt;
use crate::verdict::comparison::traced_root::TracedRoot;
use crate::verdict::comparison::{Comparison, ComparisonInput, Finding, Side, Stage, Unverified};

/// A remote module's tests are its authors' business, and a unit is only one use of its source.
pub(crate) fn has_tests(side: &Side) -> bool {
    let (files, root) = (&side.configuration.files, &side.configuration.root);
    let is_own = |folder: &str| folder == root || join(root, "tests").as_deref() == Some(folder);
    side.configuration.terragrunt.is_none()
        && !root.starts_with(VENDORED)
        && files
            .within(root)
            .any(|(path, _)| is_test_file(path) && is_own(folder_of(path)))
}

fn file_of(side: &Side, run: &TestRun) -> Option<Outline> {
    let path = join(&side.configuration.root, &run.file)?;
    Some(Outline::new(&path, side.configuration.files.get(&path)?))
}

pub(crate) fn judge(
    pair: &ComparisonInput,
    base: Option<&StepResult>,
    head: Result<StepResult, String>,
    comparison: &mut Comparison,
) -> Result<()> {
    let root = TracedRoot::new(&pair.head, &Placeholders::default())?;
    let step = match head {
        Ok(step) if !step.failed => step,
        failed => {
            let why = failed.map_or_else(
                |why| why,
                |step| {
                    errors(&step)
                        .next()
                        .map(|it| it.summary.clone())
                        .unwrap_or_default()
                },
            );
            let said = format!("Its own tests could not run here: {why}.");
            // Tests that never run here say nothing of this change.
            if base.is_some_and(|it| !it.failed) || !comparison.has_state {
                comparison.doubts.push(Doubt::Test(said));
            } else {
                comparison.notes.push(said);
            }
            return Ok(());
        }
    };
    // They are all that a module with no root of its own can show.
    comparison.unaccounted.get_or_insert_default();
    let passed = step
        .test_runs
        .iter()
        .filter(|it| it.passed == Some(true))
        .count();
    comparison.notes.push(format!(
        "{passed} of the {} runs of its own tests pass.",
        step.test_runs.len()
    ));
    for run in step.test_runs.iter().filter(|it| it.passed == Some(false)) {
        let before = base
            .and_then(|it| {
                it.test_runs
                    .iter()
                    .find(|it| (&it.file, &it.name) == (&run.file, &run.name))
            })
            .and_then(|it| it.passed);
        let (Some(file), error) = (
            file_of(&pair.head, run),
            run.errors.first().cloned().unwrap_or_default(),
        ) else {
            continue;
        };
        let block = file
            .nodes
            .iter()
            .find(|it| it.name == "run" && it.label(0) == run.name);
        let is_same_test = pair
            .base
            .as_ref()
            .and_then(|it| file_of(it, run))
            .is_some_and(|it| it.text == file.text);
        let sees_only_real_values = pair
            .head
            .toolchain
            .providers
            .keys()
            .all(|it| matches!(it.facts().api, Api::None | Api::Server))
            || file.nodes.iter().any(|it| it.name == "mock_provider");
        let reads_no_cloud = block
            .and_then(|it| it.get("command"))
            .is_some_and(|it| file.bare(it) == "plan")
            && !root.graph.symbols().any(|it| root.graph.is_look_up(it));
        let mut excuse = root
            .cause(&error, StepKind::Plan, &step)
            .excuse()
            .filter(|_| error.file.as_ref() != Some(&run.file));
        if !(sees_only_real_values || reads_no_cloud || (before == Some(true) && is_same_test)) {
            excuse.get_or_insert("it may read a value that is made up here".to_owned());
        }
        if let Some(reason) = excuse {
            if before != Some(false) {
                let said = format!("The test `{}` fails here, but {reason}.", run.name);
                comparison.doubts.push(Doubt::Test(said));
            }
            comparison.unverified.push(Unverified {
                address: format!("run.{}", run.name),
                reason,
            });
            continue;
        }
        let error = root.concealed(error);
        let line = error
            .line
            .filter(|_| error.file.as_ref() == Some(&run.file))
            .or(block.map(|it| file.line_of(it.span.start)));
        let diagnostic = Diagnostic {
            summary: format!("The test `{}` fails", run.name),
            detail: format!("{}: {}", error.summary, error.detail),
            file: Some(file.path.clone()),
            line,
            ..Diagnostic::default()
        };
        // One that the base has, but could not run, may have failed all along.
        let is_unjudged = before.is_none()
            && pair
                .base
                .as_ref()
                .and_then(|it| file_of(it, run))
                .is_some_and(|it| it.nodes.iter().any(|it| it.label(0) == run.name));
        comparison.findings.push(Finding {
            new: before != Some(false) && !is_unjudged,
            ..Finding::new(Stage::Test, diagnostic)
        });
    }
    Ok(())
}
