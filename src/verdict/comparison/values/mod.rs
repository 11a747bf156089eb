//! A change's values, line by line, less all that must not be shown.

mod export;
mod lost;
mod origin;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use itertools::Itertools;
use serde_json::Value;
use similar::{Algorithm, ChangeTag, capture_diff_slices, group_diff_ops};

pub(super) use self::export::Export;
pub(crate) use self::export::without_known_secrets;
pub(super) use self::lost::lost;
pub(crate) use self::lost::most_telling;
use self::origin::{Origin, UNKNOWN};
use crate::hcl::graph::Symbol;
use crate::model::{AFTER_APPLY, Action, Change, SENSITIVE};
use crate::verdict::comparison::traced_root::TracedRoot;
use crate::verdict::secrets::is_secret_name;

const CONTEXT_LINES: usize = 4;
const MOST_LINES: usize = 200;
/// Beyond this, comparing two values takes too long to be worth it.
const MOST_COMPARED_LINES: usize = 2_000;
const LONGEST_LINE: usize = 500;

/// One side's values.
pub(super) struct Values<'a> {
    side: &'a TracedRoot<'a>,
    /// Every instance of a block has the same.
    origins: RefCell<HashMap<(usize, String, String), Rc<Origin>>>,
}

impl<'a> Values<'a> {
    pub(super) fn of(side: &'a TracedRoot<'a>) -> Self {
        Self {
            side,
            origins: RefCell::default(),
        }
    }

    fn origin(&self, symbol: &Symbol, name: &str) -> Rc<Origin> {
        let key = (symbol.module, symbol.name.clone(), name.to_owned());
        let mut origins = self.origins.borrow_mut();
        let origin = origins
            .entry(key)
            .or_insert_with(|| Origin::of(self.side, symbol, name).into());
        origin.clone()
    }

    fn shown(&self, symbol: &Symbol, name: &str, value: &Value, is_certain: bool) -> Option<Value> {
        self.origin(symbol, name).show(name, value, is_certain)
    }

    /// What may be shown of one of the root's outputs.
    pub(super) fn output(&self, name: &str, value: &Value, is_sensitive: bool) -> Value {
        if !value.is_null() && (is_sensitive || is_secret_name(name)) {
            return SENSITIVE.into();
        }
        let symbol = Symbol::new(0, format!("output.{name}"));
        self.shown(&symbol, "value", value, true)
            .unwrap_or_default()
    }
}

/// The old value is live until the apply, so what either commit hides is hidden on both.
fn hide_alike(one: &mut Value, other: &mut Value) {
    match (one, other) {
        (Value::Object(ours), Value::Object(theirs)) => {
            for (key, it) in ours {
                theirs
                    .get_mut(key)
                    .into_iter()
                    .for_each(|other| hide_alike(it, other));
            }
        }
        (Value::Array(ours), Value::Array(theirs)) => {
            ours.iter_mut()
                .zip(theirs)
                .for_each(|(one, other)| hide_alike(one, other));
        }
        (one, other) if one == SENSITIVE || other == SENSITIVE => {
            (*one, *other) = (SENSITIVE.into(), SENSITIVE.into());
        }
        _ => {}
    }
}

/// The attributes of an update that keep their value, and only gain or lose a mark as sensitive.
pub(super) fn marked_otherwise(change: &Change) -> Vec<&str> {
    let [before, after] = &change.objects;
    let differs = |name: &str| {
        let mut paths = change.attributes.iter().map(|it| it.path.split('.').next());
        paths.contains(&Some(name))
    };
    let fields = after.as_object().into_iter().flatten();
    fields
        .filter(|(name, it)| {
            change.action == Action::Update && before[name] != **it && !differs(name)
        })
        .map(|(name, _)| name.as_str())
        .collect()
}

/// `names` are the attributes that differ. Of a new resource, it gives the arguments that its block sets.
pub(super) fn diff(
    [base, head]: &[Option<Values>; 2],
    change: &Change,
    names: &[&str],
    is_certain: bool,
) -> Vec<String> {
    let Some((head, symbol)) = head
        .as_ref()
        .and_then(|it| Some((it, it.side.graph.find(&change.address)?)))
    else {
        return Vec::new();
    };
    let old = base.as_ref().and_then(|it| {
        Some((
            it,
            it.side
                .graph
                .find(change.moved_from.as_ref().unwrap_or(&change.address))?,
        ))
    });
    let derived = head
        .side
        .graph
        .provider(&symbol)
        .map_or(&[][..], |it| it.facts().derived_attributes);
    let set = head
        .side
        .provenance()
        .parts(&symbol)
        .into_iter()
        .map(|(.., it)| it.setting())
        .collect_vec();
    let follows = |name: &str| {
        derived.contains(&name) || (change.objects[1][name] == AFTER_APPLY && !set.contains(&name))
    };
    let names = match change.action {
        Action::Create => set
            .iter()
            .copied()
            .filter(|it| !change.objects[1][it].is_null())
            .unique()
            .collect_vec(),
        _ if names.iter().all(|it| follows(it)) => names.to_vec(),
        _ => names.iter().copied().filter(|it| !follows(it)).collect(),
    };
    let mut lines = Vec::new();
    let marked = marked_otherwise(change);
    for name in names {
        if marked.contains(&name) {
            let marks = |side: usize| {
                change.objects[side][name]
                    .to_string()
                    .matches(SENSITIVE)
                    .count()
            };
            let is_marked = change.objects[1][name] == SENSITIVE || marks(1) > marks(0);
            let how = if is_marked {
                "is only marked"
            } else {
                "is no longer marked"
            };
            lines.push(format!("! {name} keeps its value, and {how} as sensitive"));
            continue;
        }
        let before = old
            .as_ref()
            .and_then(|(base, it)| base.shown(it, name, &change.objects[0][name], is_certain));
        let after = head.shown(&symbol, name, &change.objects[1][name], is_certain);
        lines.extend(compared(
            name,
            [before, after],
            change.action == Action::Create,
        ));
    }
    shortened(lines)
}

pub(super) fn output_diff(
    sides: &[Option<Values>; 2],
    name: &str,
    values: &[Value; 2],
) -> Vec<String> {
    let shown = [0, 1].map(|side| {
        let (root, value) = (sides[side].as_ref()?, &values[side]);
        Some(root.output(name, value, false)).filter(|it| !it.is_null())
    });
    shortened(compared(name, shown, false))
}

fn compared(name: &str, mut sides: [Option<Value>; 2], is_new: bool) -> Vec<String> {
    let mut lines = Vec::new();
    if let [Some(before), Some(after)] = &mut sides {
        hide_alike(before, after);
    }
    let [before, after] = sides.map(|shown| {
        let mut lines = Vec::new();
        shown
            .iter()
            .for_each(|it| print(&format!("{name} = "), it, 0, &mut lines));
        lines.truncate(MOST_COMPARED_LINES);
        lines
    });
    if before == after && !is_new {
        lines.push(format!("! {name} changes in a value that is not shown"));
    }
    for (index, group) in group_diff_ops(
        capture_diff_slices(Algorithm::Myers, &before, &after),
        CONTEXT_LINES,
    )
    .iter()
    .enumerate()
    {
        if group.first().is_some_and(|it| it.old_range().start > 0) {
            lines.extend(
                after
                    .first()
                    .filter(|_| index == 0)
                    .map(|it| format!("  {it}")),
            );
            lines.push("    …".to_owned());
        }
        let sign = |tag| match tag {
            ChangeTag::Delete => '-',
            ChangeTag::Insert => '+',
            ChangeTag::Equal => ' ',
        };
        lines.extend(
            group
                .iter()
                .flat_map(|it| it.iter_changes(&before, &after))
                .map(|it| format!("{} {}", sign(it.tag()), it.value())),
        );
    }
    lines
}

fn shortened(mut lines: Vec<String>) -> Vec<String> {
    // A secret that was cut in two would no longer be recognised.
    lines
        .iter_mut()
        .filter(|it| it.len() > LONGEST_LINE)
        .for_each(|it| *it = format!("{} (a line too long to show)", &it[..1]));
    if lines.len() > MOST_LINES {
        lines.splice(MOST_LINES.., ["  …".to_owned()]);
    }
    lines
}

fn print(lead: &str, value: &Value, depth: usize, lines: &mut Vec<String>) {
    let margin = "  ".repeat(depth);
    let mut enclosed = |open, close, parts: Vec<(String, &Value)>| {
        lines.push(format!("{margin}{lead}{open}"));
        parts
            .into_iter()
            .for_each(|(lead, it)| print(&lead, it, depth + 1, lines));
        lines.push(format!("{margin}{close}"));
    };
    match value {
        Value::Object(fields) if !fields.is_empty() => enclosed(
            '{',
            '}',
            fields
                .iter()
                .map(|(key, it)| (format!("{} = ", key.escape_debug()), it))
                .collect(),
        ),
        Value::Array(items) if !items.is_empty() => enclosed(
            '[',
            ']',
            items.iter().map(|it| (String::new(), it)).collect(),
        ),
        Value::String(text) if [SENSITIVE, AFTER_APPLY, UNKNOWN].contains(&text.as_str()) => {
            lines.push(format!("{margin}{lead}{text}"))
        }
        Value::String(text) if text.trim_end().contains('\n') => {
            lines.push(format!("{margin}{lead}<<EOT"));
            lines.extend(
                text.lines()
                    .chain(["EOT"])
                    .map(|it| format!("{margin}  {it}")),
            );
        }
        plain => lines.push(format!("{margin}{lead}{plain}")),
    }
}
