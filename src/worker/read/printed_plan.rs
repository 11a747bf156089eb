//! What old engines say of a plan only in text.

use itertools::Itertools as _;
use serde_json::Value;

use crate::model::{Action, AttributeChange, Change, StepResult};
use crate::text::pattern;

/// Terraform 0.11's plan, which has no other form.
pub(in crate::worker) fn printed_plan(text: &str, in_state: Vec<String>, result: &mut StepResult) {
    let heading = pattern!(r"^ {0,2}(\+|-|~|-/\+|<=) (\S+)");
    let mut open = false;
    for line in text
        .lines()
        .skip_while(|line| !line.contains("will perform the following"))
    {
        if let Some(parts) = heading.captures(line) {
            let change = change(&parts[1], &parts[2]);
            open = change.is_some();
            result.changes.extend(change);
        } else if let Some(change) = result.changes.last_mut().filter(|_| open) {
            add_attribute(change, line);
        }
    }
    let changed = result.changes.iter().map(|change| change.address.clone());
    result.resources = changed.chain(in_state).sorted().dedup().collect();
}

fn change(symbol: &str, address: &str) -> Option<Change> {
    let is_data = pattern!(r"^(module\.[^.]+\.)*data\.").is_match(address);
    let action = match symbol {
        _ if is_data => return None,
        "+" => Action::Create,
        "-" => Action::Delete,
        "~" => Action::Update,
        _ => Action::Replace,
    };
    Some(Change {
        objects: Default::default(),
        address: address.to_owned(),
        action,
        moved_from: None,
        keeps_the_old: false,
        actions: Vec::new(),
        attributes: Vec::new(),
        forcing: Vec::new(),
    })
}

fn add_attribute(change: &mut Change, line: &str) {
    let attribute =
        pattern!(r#"^ {4,}(\S.*?): +("(?:[^"\\]|\\.)*"|<\w+>) => ("(?:[^"\\]|\\.)*"|<\w+>)(.*)$"#);
    let Some(parts) = attribute.captures(line) else {
        return;
    };
    let (path, before, after, note) = (&parts[1], &parts[2], &parts[3], &parts[4]);
    // 0.11 marks the id of everything that it replaces, and counts each list and map.
    if note.contains("forces new resource") && path != "id" {
        change.forcing.push(
            path.trim_end_matches(['#', '%'])
                .trim_end_matches('.')
                .to_owned(),
        );
    }
    if before != after || note.contains("attribute changed") {
        let value = |text: &str| serde_json::from_str(text).unwrap_or_else(|_| Value::from(text));
        let known_after_apply = after == "<computed>";
        change.attributes.push(AttributeChange {
            path: path.to_owned(),
            before: value(before),
            after: if known_after_apply {
                Value::Null
            } else {
                value(after)
            },
            known_after_apply,
        });
    }
}

/// From 0.12 to 0.15 the JSON does not say what forces a replacement. The text names the argument.
pub(in crate::worker) fn printed_forcing(text: &str, changes: &mut [Change]) {
    let (mut change, mut argument) = (None, "");
    for line in text.lines() {
        if let Some(heading) = line.strip_prefix("  # ") {
            let address = heading.strip_suffix(" must be replaced");
            change = changes.iter_mut().find(|change| {
                Some(change.address.as_str()) == address && change.forcing.is_empty()
            });
        } else if let Some(name) = pattern!(r"^ {6}[-+~ ] ([\w-]+) ").captures(line) {
            argument = name.get(1).map_or("", |name| name.as_str());
        }
        if let Some(change) = &mut change
            && line.ends_with("# forces replacement")
            && change.forcing.last().is_none_or(|last| last != argument)
        {
            change.forcing.push(argument.to_owned());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plan_of_terraform_0_11_is_read_from_its_text() {
        let text = r#"Resource actions are indicated with the following symbols:
  + create
Terraform will perform the following actions:

 <= data.a.b
      id: "1" => "2"

-/+ module.m.a.b[0] (new resource required)
      id:        "x" => <computed> (forces new resource)
      keepers.%: "0" => "1" (forces new resource)
      same:      "4" => "4"

  + a.c
      id: <computed>
"#;
        let mut result = StepResult::default();
        printed_plan(text, vec!["a.kept".into()], &mut result);
        assert_eq!(result.resources, ["a.c", "a.kept", "module.m.a.b[0]"]);
        let replaced = &result.changes[0];
        assert_eq!(
            (replaced.action, &replaced.forcing[..]),
            (Action::Replace, &["keepers".to_owned()][..])
        );
        assert_eq!(replaced.attributes.len(), 2);
        assert!(replaced.attributes[0].known_after_apply);
        assert_eq!(result.changes[1].action, Action::Create);
    }

    #[test]
    fn the_argument_that_forces_a_replacement_is_read_from_later_text() {
        let text = "  # a.b must be replaced
-/+ resource \"a\" \"b\" {
      ~ id   = \"x\" -> (known after apply)
      ~ rule {
          ~ n = 1 -> 2 # forces replacement
        }
      ~ size = 4 -> 8 # forces replacement
";
        let mut changes = [change("-/+", "a.b").unwrap()];
        printed_forcing(text, &mut changes);
        assert_eq!(changes[0].forcing, ["rule", "size"]);
    }
}
