use serde_json::json;

use super::*;
use crate::model::AttributeChange;

fn error(address: &str, summary: &str) -> Diagnostic {
    Diagnostic {
        summary: summary.into(),
        address: Some(address.into()),
        ..Diagnostic::default()
    }
}

fn on(address: &str, by_name: bool, symptom: Symptom) -> Signature {
    Signature {
        symptom,
        resources: Resource::at(address).into_iter().collect(),
        by_name,
    }
}

fn planning(action: Action, path: &str) -> StepResult {
    let change = Change {
        objects: Default::default(),
        address: "kv_pair.a[0]".into(),
        action,
        moved_from: None,
        keeps_the_old: false,
        actions: Vec::new(),
        attributes: vec![AttributeChange {
            path: path.into(),
            before: json!(1),
            after: json!(2),
            known_after_apply: false,
        }],
        forcing: vec![path.into()],
    };
    StepResult {
        changes: vec![change],
        ..StepResult::default()
    }
}

#[test]
fn the_same_message_on_another_resource_is_another_failure() {
    let step = StepResult {
        diagnostics: vec![error("kv_pair.b", "value is too long")],
        ..StepResult::default()
    };
    let found = |address, by_name| {
        let symptom = Symptom::Error(error(address, "value is too long"));
        on(address, by_name, symptom).find(&step).is_some()
    };
    assert!(found("module.m.kv_pair.b[2]", true));
    assert!(found("kv_pair.a", false));
    assert!(!found("kv_pair.a", true));
    assert!(!found("kv_list.b", false));
}

#[test]
fn a_panic_is_its_message_and_its_function() {
    let panic = |function: &str| Panic {
        message: "runtime error: index out of range [2] with length 0".into(),
        function: Some(function.into()),
        ..Panic::default()
    };
    assert!(same_panic(
        &panic("a/old.update.func1"),
        &panic("b/new.update")
    ));
    assert!(!same_panic(&panic("a/old.update"), &panic("a/old.create")));
}

#[test]
fn a_bad_plan_is_its_action_and_its_attributes() {
    let reported = ReportedChange {
        address: "kv_pair.a".into(),
        action: Action::Replace,
        attributes: Vec::new(),
        forcing: vec!["rule.zone".into()],
    };
    let signature = on("kv_pair.a", true, Symptom::Change(reported));
    assert!(
        signature
            .find(&planning(Action::Replace, "rule.0.zone"))
            .is_some()
    );

    let for_another_reason = planning(Action::Replace, "rule.0.zone_id");
    assert!(signature.find(&for_another_reason).is_none());
    assert!(signature.other_wrong_result(&for_another_reason).is_some());

    let in_place = planning(Action::Update, "rule.0.zone");
    assert!(signature.find(&in_place).is_none());
    assert!(signature.other_wrong_result(&in_place).is_none());
}

#[test]
fn outputs_compare_as_engines_print_them() {
    assert!(prints_as(&json!("a b"), r#""a b""#));
    assert!(prints_as(&json!("a b"), "a b"));
    assert!(prints_as(&json!(["a", 1]), "tolist([\n  \"a\",\n  1,\n])"));
    assert!(prints_as(&json!({"k": true}), "{ k = true }"));
    assert!(!prints_as(&json!(["a", "b"]), r#"["b", "a"]"#));
    assert!(!prints_as(&json!(10), "1"));
}
