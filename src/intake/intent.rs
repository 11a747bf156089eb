//! Whether the text reports a bug, and at which step.

use regex::Regex;

use super::document::{Document, Role};
use super::prose::{Prose, Verdict, verdict};
use super::section::Topic;
use crate::model::{Action, Reading, StepKind};
use crate::text::ascii_pattern;

pub(super) fn is_bug_report(document: &Document, prose: &Prose, reading: &Reading) -> bool {
    let title = document.title.unwrap_or_default();
    if ascii_pattern!(r"(?i)^\W*(?:bug|crash|regression)\b\s*[\]):-]").is_match(title)
        || reading.errors.iter().any(|error| error.panic.is_some())
    {
        return true;
    }
    if is_filed_as_wish(document, title) {
        return false;
    }
    let unexpected_plan = reading
        .planned
        .iter()
        .any(|change| change.action != Action::Create);
    if !reading.errors.is_empty()
        || unexpected_plan
        || !reading.wrong_outputs.is_empty()
        || complains(title)
        || ascii_pattern!(r"\b(?:Error|panic): ").is_match(title)
    {
        return true;
    }
    let mut complaints = prose
        .sentences()
        .filter(|sentence| complains(sentence.text));
    if ascii_pattern!(r"(?i)^\W*(?:add|support|allow|please (?:add|support)|expose|implement|provide|document|ability to)\b|\b(?:typo|docs|documentation)\b").is_match(title) {
        return complaints.any(|sentence| sentence.section.topic == Topic::Actual);
    }
    if title.ends_with('?') || ascii_pattern!(r"(?i)^\W*(?:question\b|how (?:do|to|can|should|would)|is (?:it|there)|can (?:i|we|you)|what(?:'s| is))").is_match(title) {
        return complaints.next().is_some();
    }
    let said = |pattern: &Regex| {
        std::iter::once(title)
            .chain(prose.remarks.iter().map(|remark| remark.text))
            .any(|text| pattern.is_match(text))
    };
    let wishes = said(ascii_pattern!(
        r"(?i)\bwould be (?:\w+ )?(?:nice|great|handy|useful|helpful)|\bfeature request|\b(?:I|we)(?: would|['’]d) like to (?:be able|see|have|request)"
    ));
    // With no sign of a wish or a question, an account of a run is taken for a complaint about it.
    let tells_of_run = said(ascii_pattern!(
        r"(?i)\b(?:appl(?:y|ied|ying)|(?:the|a|terraform|tofu) plan|destroy)\b"
    )) || document
        .unclaimed()
        .any(|(_, line)| line.text.contains(": Still "));
    let regressed = reading
        .known_good
        .keys()
        .any(|provider| reading.providers.contains_key(provider));
    document.has_filled_in(Topic::Actual)
        || document.has_filled_in(Topic::Expected)
        || (!wishes
            && (complaints.next().is_some()
                || verdict(title) == Some(Verdict::Fails)
                || regressed
                || tells_of_run
                || reading.has_config))
}

fn is_filed_as_wish(document: &Document, title: &str) -> bool {
    let has = |topic| {
        document
            .sections
            .iter()
            .any(|section| section.topic == topic)
    };
    let label = ascii_pattern!(
        r"(?i)^\W*(?:feat(?:ure)?(?: request)?|enhancement|new [a-z ]+|docs?|documentation|proposal|rfc|request|fr|idea|chore)\s*(?:\([^)]*\))?[\]):]|^\W*feature request\b"
    );
    label.is_match(title) || (has(Topic::Wish) && !has(Topic::Actual) && !has(Topic::Steps))
}

fn complains(text: &str) -> bool {
    let symptom = ascii_pattern!(
        r"(?ix)\b(?:
          fail|broke|crash|panic|hang(?:s|ing)?\b|stuck|regress|perpetual|perma.?diff|drift|times?\ out|timed\ out
        | never\ (?:returns|finishes|completes)|wrong|incorrect|inconsistent|unexpected|ignor(?:ed|es)|recreat|forces?\ (?:a\ )?(?:replace|new)
        | every\ (?:plan|apply|run)|no\ longer|(?:get|got|throws?|returns?|gives?)\ (?:an\ |the\ |this\ )?error|errors?\ out|a\ bug
        )
        | (?:not|n['’]t)\ (?:work|be(?:ing)?\ |appl|updat|detect|remov|delet|creat)
        | エラー|失敗|错误|报错|ошибк|fehler|erreur"
    );
    symptom.is_match(text)
        && verdict(text) != Some(Verdict::Works)
        && !ascii_pattern!(r"(?i)\bnothing (?:is |has )?(?:broke|fail|wrong)").is_match(text)
}

pub(super) fn failing_step(
    document: &Document,
    prose: &Prose,
    reading: &Reading,
) -> Option<StepKind> {
    let Some(error) = reading.errors.first() else {
        return if !reading.wrong_outputs.is_empty() {
            Some(StepKind::Apply)
        } else if reading
            .planned
            .iter()
            .any(|change| change.action != Action::Create)
        {
            Some(StepKind::Plan)
        } else {
            last_listed_step(document)
        };
    };
    let said = last_listed_step(document).max(step_before_error(document, prose));
    let message = format!("{} {}", error.diagnostic.summary, error.diagnostic.detail);
    let shown = step_in_message(&message).or_else(|| {
        let mut output = document
            .lines
            .iter()
            .zip(&document.roles)
            .filter(|(_, role)| **role == Role::Error);
        output.find_map(|(line, _)| step_in_wrapper(line.text))
    });
    match (shown, said) {
        (Some(StepKind::Apply), Some(StepKind::Destroy)) => said,
        _ => shown.or(said),
    }
}

fn step_in_message(message: &str) -> Option<StepKind> {
    if ascii_pattern!(r"after apply|inconsistent final plan|diffs didn't match|provisioner error|^(?:[Ee]rror )?(?i:creating|updating|deleting|waiting)\b").is_match(message) {
        Some(StepKind::Apply)
    } else {
        ascii_pattern!(r"produced invalid plan|(?i:upgrade resource state)|^Invalid (?:for_each|count) argument").is_match(message).then_some(StepKind::Plan)
    }
}

fn step_in_wrapper(line: &str) -> Option<StepKind> {
    if ascii_pattern!(r"Error applying plan|\)\.ApplyResourceChange").is_match(line) {
        Some(StepKind::Apply)
    } else {
        ascii_pattern!(r"Error (?:running plan|refreshing state)|\)\.(?:PlanResourceChange|UpgradeResourceState|ReadResource)\b").is_match(line).then_some(StepKind::Plan)
    }
}

fn steps_named(text: &str) -> impl Iterator<Item = StepKind> {
    let commands = ascii_pattern!(
        r"(?i)\b(?:validate|plan|apply)\b|(?:terraform |tofu |terragrunt |`| -|^\W*|\d\. |then |run |on )destroy\b"
    );
    commands
        .find_iter(text)
        .map(|found| match found.as_str().to_ascii_lowercase().as_str() {
            "validate" => StepKind::Validate,
            "plan" => StepKind::Plan,
            "apply" => StepKind::Apply,
            _ => StepKind::Destroy,
        })
}

fn last_listed_step(document: &Document) -> Option<StepKind> {
    let steps = document
        .unclaimed()
        .filter(|(index, _)| document.section_at(*index).topic == Topic::Steps);
    steps
        .filter_map(|(_, line)| steps_named(line.text).last())
        .last()
}

/// The line that leads into the error, as in "`terraform validate` gives:". Of several steps, the deepest.
fn step_before_error(document: &Document, prose: &Prose) -> Option<StepKind> {
    let error = document
        .roles
        .iter()
        .position(|role| *role == Role::Error)?;
    let lead_in = prose
        .remarks
        .iter()
        .rfind(|remark| remark.line < error)
        .filter(|remark| error - remark.line <= 4)?;
    // "The plan looks fine, then creation fails" names the one step that does not.
    steps_named(lead_in.text).max().filter(|step| {
        *step >= StepKind::Apply
            || !ascii_pattern!(r"(?i)\b(?:then|but|after\w*|fine|passes|succeeds)\b")
                .is_match(lead_in.text)
    })
}
