use serde_json::json;

use super::*;
use crate::model::AttributeChange;
use crate::rewrite::placeholders::Placeholders;
use crate::verdict::comparison::tests::side;

const INPUTS: &str = "variable \"env\" {}\nvariable \"given\" { default = \"dev\" }\n\
    data \"aws_vpc\" \"main\" {}\nresource \"x_y\" \"other\" {}\n";

fn block(inside: &str) -> String {
    format!("resource \"x_y\" \"a\" {{\n  {inside}\n}}\n")
}

fn change(action: Action) -> Change {
    let size = AttributeChange {
        path: "size".into(),
        before: json!("one"),
        after: json!("two"),
        known_after_apply: false,
    };
    Change {
        attributes: vec![size],
        forcing: vec!["size".into()],
        ..Change::bare("x_y.a", action)
    }
}

/// Of a plan in which only `x_y.a` and `x_y.other` have an instance.
fn judged(texts: [&str; 2], changes: &[Change], is_built: bool) -> (Judgement, Option<Untried>) {
    let sides = texts.map(|it| side(&[("main.tf", &format!("{INPUTS}{it}"))]));
    let placeholders = Placeholders::suiting(sides.iter().map(|it| &it.configuration));
    let [base, head] = sides.each_ref().map(|side| {
        let mut root = TracedRoot::new(side, &placeholders).unwrap();
        root.refill(&placeholders).unwrap();
        root
    });
    let plan = StepResult {
        resources: (changes.iter().map(|it| it.address.clone()))
            .chain(["x_y.a".into(), "x_y.other".into()])
            .unique()
            .collect(),
        changes: changes.to_vec(),
        ..StepResult::default()
    };
    let state = BaseState {
        is_built,
        planned: Some(plan.resources.iter().cloned().collect()),
        ..BaseState::default()
    };
    judge(Evidence {
        base: Some(&base),
        state: &state,
        head: &head,
        plan: Some(&plan),
        applied: None,
        exports: false,
    })
}

fn doubts(old: &str, new: &str) -> Vec<Doubt> {
    judged([old, new], &[], true).0.doubts
}

#[test]
fn an_empty_plan_accounts_for_an_edit_unless_a_guess_may_hide_it() {
    for (old, new, is_hidden) in [
        ("1", "\"1\"", false),
        ("\"${var.env}-a\"", "join(\"-\", [var.env, \"a\"])", false),
        ("var.given", "lower(var.given)", false),
        (
            "var.given == \"prod\" ? 2 : 1",
            "var.given == \"prod\" ? 3 : 1",
            false,
        ),
        ("[x_y.other.id]", "x_y.other[*].id", false),
        (
            "[var.env == \"prod\" ? 2 : 1, 1]",
            "[var.env == \"prod\" ? 2 : 1, \"1\"]",
            false,
        ),
        ("var.env", "lower(var.env)", true),
        ("var.env", "\"dev\"", true),
        ("null", "var.env", true),
        ("var.env == null ? 2 : 1", "var.env == null ? 3 : 1", true),
        ("x_y.other.port", "8080", true),
        ("x_y.other.id", "lower(x_y.other.id)", true),
        (
            "var.env == \"prod\" ? 2 : 1",
            "var.env == \"prod\" ? 3 : 1",
            true,
        ),
        (
            "var.env == \"prod\" ? 2 : 1",
            "var.env == \"live\" ? 2 : 1",
            true,
        ),
        (
            "{ prod = 2 }[terraform.workspace]",
            "{ prod = 3 }[terraform.workspace]",
            true,
        ),
        (
            "lookup({ prod = 2 }, var.env, 1)",
            "lookup({ prod = 3 }, var.env, 1)",
            true,
        ),
        ("try(var.env.size, 1)", "try(var.env.size, 2)", true),
        ("coalesce(var.env, \"a\")", "coalesce(var.env, \"b\")", true),
        (
            "data.aws_vpc.main.default ? 2 : 1",
            "data.aws_vpc.main.default ? 3 : 1",
            true,
        ),
        (
            "[for it in var.env : 1 if it.a]",
            "[for it in var.env : 2 if it.a]",
            true,
        ),
        (
            "\"%{ if var.env }a%{ endif }\"",
            "\"%{ if var.env }b%{ endif }\"",
            true,
        ),
        ("unheard_of(var.env, 1)", "unheard_of(var.env, 2)", true),
    ] {
        let [old, new] = [old, new].map(|it| block(&format!("size = {it}")));
        assert_eq!(!doubts(&old, &new).is_empty(), is_hidden, "{old}{new}");
    }
}

#[test]
fn the_same_expression_under_other_names_is_no_edit() {
    let old = block("size = lower(var.env)");
    let new = block("size = local.sizes.small")
        + "locals {\n  sizes = { small = \"${local.lower}\", large = 9 }\n  lower = lower(var.env)\n}\n";
    assert_eq!(judged([&old, &new], &[], false).0.doubts, []);
}

#[test]
fn a_planned_change_is_certain_only_if_no_other_guess_could_undo_it() {
    for (old, new, is_certain) in [
        ("\"${var.env}-a\"", "\"${var.env}-b\"", true),
        ("var.env", "\"${var.env}-b\"", true),
        ("\"a\"", "\"b-${var.env}\"", true),
        (
            "{ a = var.env }",
            "{ a = var.env, b = lower(var.env) }",
            true,
        ),
        ("var.env", "\"billing\"", false),
        ("var.env", "upper(var.env)", false),
        (
            "var.env == \"prod\" ? 1 : 2",
            "var.env == \"prod\" ? 1 : 3",
            false,
        ),
    ] {
        let [old, new] = [old, new].map(|it| block(&format!("size = {it}")));
        let (judgement, _) = judged([&old, &new], &[change(Action::Replace)], true);
        assert_eq!(
            judgement.changes.len(),
            usize::from(is_certain),
            "{old}{new}"
        );
        let possible = judgement.possible_changes.first();
        assert!(possible.is_none_or(|it| it.depends_on == ["var.env"]));
    }
}

#[test]
fn a_new_entry_is_a_certain_creation_whatever_the_others_hold() {
    let repeated = |entry: &str| {
        let teams = format!(
            "[{{ name = \"a\", ids = [1], vpc = var.env }}, {entry} {{ name = \"c\", ids = [2], vpc = data.aws_vpc.main.id }}]"
        );
        let pairs = format!(
            "flatten([for team in {teams} : [for id in team.ids : {{ key = \"${{team.name}}-${{id}}\", vpc = team.vpc }}]])"
        );
        block(&format!(
            "for_each = {{ for it in {pairs} : it.key => it }}\n  size = each.value.vpc"
        ))
    };
    let [old, new] = ["", "{ name = \"b\", ids = [3], vpc = \"b\" },"].map(repeated);
    let (judgement, _) = judged(
        [&old, &new],
        &[Change::bare("x_y.a[\"b-3\"]", Action::Create)],
        true,
    );
    assert_eq!((judgement.changes.len(), judgement.doubts), (1, vec![]));
}

#[test]
fn a_difference_in_one_argument_accounts_for_no_other() {
    let [old, new] = [
        "size = 1\n  name = var.env",
        "size = 2\n  name = lower(var.env)",
    ]
    .map(block);
    let (judgement, _) = judged([&old, &new], &[change(Action::Update)], true);
    assert!(matches!(judgement.doubts[..], [Doubt::Guess { .. }]));
}

#[test]
fn what_follows_from_a_possible_replacement_is_only_possible() {
    let reader = |it| block(it) + "resource \"x_y\" \"b\" {\n  size = x_y.a.id\n}\n";
    let [old, new] = ["size = var.env", "size = \"billing\""].map(reader);
    let mut changes = [change(Action::Replace), change(Action::Replace)];
    changes[1].address = "x_y.b".into();
    let (judgement, _) = judged([&old, &new], &changes, true);
    assert_eq!(judgement.possible_changes[1].depends_on, ["x_y.a"]);
}

#[test]
fn a_block_that_a_guess_gives_no_instance_is_tried_with_the_values_that_do() {
    let hidden =
        "resource \"x_y\" \"b\" {\n  count = contains([\"prod\", \"test\"], var.env) ? 1 : 0\n}\n";
    let (judgement, untried) = judged([hidden, ""], &[], true);
    assert!(matches!(&judgement.doubts[..], [Doubt::Guess { address, .. }] if address == "x_y.b"));
    let untried = untried.unwrap();
    assert_eq!(
        untried.candidates[0].values,
        [Some("prod".into()), Some("test".into())]
    );
    assert_eq!(untried.judgement.doubts, []);
    let never = hidden.replace("contains", "var.given == \"a\" && contains");
    assert_eq!(doubts(&never, ""), []);
}

#[test]
fn what_no_simulated_plan_can_show_is_a_doubt() {
    let provider = |it: &str| format!("provider \"x\" {{\n  {it}\n}}\n") + &block("");
    let look_up = |it: &str| format!("data \"aws_ami\" \"a\" {{\n  owners = [{it}]\n}}\n");
    let requiring = |it: &str| {
        block(&format!(
            "lifecycle {{\n precondition {{\n condition = {it}\n}}\n}}"
        ))
    };
    let ignoring = |it: &str| block(&format!("lifecycle {{\n ignore_changes = {it}\n}}"));
    for (old, new, expected) in [
        (
            provider("owner = \"a\""),
            provider("owner = \"b\""),
            "Provider",
        ),
        (
            provider("owner = \"dev\""),
            provider("owner = var.given"),
            "",
        ),
        (provider("max_retries = 1"), provider("max_retries = 2"), ""),
        (look_up("1"), look_up("2"), "LookUp"),
        (String::new(), look_up("2"), ""),
        (block(""), requiring("length(var.env) > 4"), "Guess"),
        (block(""), requiring("length(var.given) > 2"), ""),
        (
            ignoring("[size, name]"),
            ignoring("[name]"),
            "NoLongerIgnored",
        ),
        (ignoring("[tags[\"a\"]]"), ignoring("[tags]"), ""),
        (ignoring("all"), ignoring("[tags]"), "NoLongerIgnored"),
        (
            String::new(),
            "policy \"x_y\" \"a\" {}".into(),
            "UnknownBlock",
        ),
        (
            String::new(),
            "terraform {\n  encryption {}\n}".into(),
            "UnknownBlock",
        ),
    ] {
        let found = doubts(&old, &new)
            .iter()
            .map(|it| format!("{it:?}"))
            .join("");
        assert_eq!(found.split(' ').next(), Some(expected), "{old}{new}");
    }
}

#[test]
fn without_a_state_no_edit_to_a_resource_is_accounted_for() {
    let (judgement, _) = judged([&block("size = 1"), &block("size = 2")], &[], false);
    assert_eq!(
        judgement.doubts,
        [Doubt::NoState {
            address: "x_y.a".into()
        }]
    );
}

#[test]
fn long_chains_cycles_and_values_that_double_are_judged_in_little_time_and_stack() {
    let chain = |step: &str, start: &str| {
        let links = (1..600).map(|it| {
            format!(
                "l{it} = {}\n",
                step.replace('#', &format!("local.l{}", it - 1))
            )
        });
        format!("locals {{\nl0 = {start}\n{}}}\n", links.collect::<String>())
            + &block("size = local.l599")
    };
    for step in [
        "[#, #]",
        "\"${#}${#}\"",
        "concat(#, #)",
        "try(#[0], #[1])",
        "merge(#, local.l599)",
    ] {
        let [old, new] = ["[var.env]", "[lower(var.env)]"].map(|it| chain(step, it));
        let is_cycle = step.contains("l599");
        assert!(!doubts(&old, &new).is_empty() || is_cycle, "{step}");
    }
}

#[test]
fn a_replacement_that_keeps_the_old_object_destroys_nothing() {
    let kept = Change {
        keeps_the_old: true,
        ..change(Action::Replace)
    };
    let texts = [block("size = \"one\""), block("size = \"two\"")];
    let (judgement, _) = judged(texts.each_ref().map(String::as_str), &[kept], true);
    let actions = judgement.changes.iter().map(|it| it.action).collect_vec();
    assert_eq!(actions, [Action::Forget, Action::Create]);
    assert_eq!(judgement.doubts, []);
}
