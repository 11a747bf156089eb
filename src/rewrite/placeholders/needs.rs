//! The shape that each value must have, from every use that it ends up in.
//!
//! Each expression hands what is needed of it down to its parts, and so back to where values come from.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use hcl_edit::Span;
use hcl_edit::expr::{Expression, ForExpr, FuncCall, ObjectKey, Traversal};
use hcl_edit::visit::{self, Visit};

use super::variables::first_allowed;
use crate::hcl::graph::{Graph, Symbol};
use crate::hcl::references::{Access, Shape, access};
use crate::hcl::{Node, Outline};
use crate::model::Schemas;
use crate::rewrite::values::{Encoding, ValueShape};

/// Both commits add to it, so that they get the same guesses.
#[derive(Clone, Debug, Default)]
pub(super) struct Needs {
    /// By address.
    shapes: BTreeMap<String, ValueShape>,
    /// By root variable, a value that its validation lists.
    pub(super) allowed: BTreeMap<String, String>,
}

impl Needs {
    pub(super) fn add(&mut self, graph: &Graph) {
        for (file, block) in graph.modules[0].blocks("variable") {
            if let Some(value) = first_allowed(file, block) {
                self.allowed
                    .entry(block.label(0).to_owned())
                    .or_insert(value.to_owned());
            }
        }
        let mut flow = Flow {
            graph,
            module: 0,
            needs: BTreeMap::new(),
            bound: Vec::new(),
            parts: HashMap::new(),
        };
        for (index, module) in graph.modules.iter().enumerate() {
            for reference in module.files.iter().flat_map(Outline::references) {
                let need = flow.needs.entry(Symbol::new(index, &reference.target));
                need.or_default().add_use(reference, 0, &Schemas::default());
            }
        }
        for symbol in graph.in_dependency_order().iter().rev() {
            flow.follow(symbol);
        }
        for (symbol, need) in flow.needs {
            self.shapes
                .entry(graph.address(&symbol))
                .or_default()
                .merge(&need);
        }
    }

    /// In any call of its module, since they share its files.
    pub(super) fn of(&self, graph: &Graph, symbol: &Symbol) -> ValueShape {
        let mut need = ValueShape::default();
        let twins = graph.in_every_call(symbol);
        twins
            .filter_map(|it| self.shapes.get(&graph.address(&it)))
            .for_each(|it| need.merge(it));
        need
    }
}

struct Flow<'a> {
    graph: &'a Graph,
    module: usize,
    needs: BTreeMap<Symbol, ValueShape>,
    /// The loop variables in scope, `each` among them, with what is read of each.
    bound: Vec<(String, ValueShape)>,
    /// Noted by each expression for its parts, which are visited after it.
    parts: HashMap<Range<usize>, ValueShape>,
}

impl Flow<'_> {
    /// All that refers to it has been followed.
    fn follow(&mut self, symbol: &Symbol) {
        let graph = self.graph;
        self.module = symbol.module;
        let need = self.needs.entry(symbol.clone()).or_default();
        need.trim();
        let mut need = need.clone();
        for (file, node) in graph.declarations(symbol) {
            match symbol.kind() {
                "module" if symbol.is_call() => {
                    let each = self.needs.remove(&each_of(symbol)).unwrap_or_default();
                    self.repeat(file, node, each);
                }
                "module" => {
                    let parameter = graph.parameter(symbol);
                    need = parameter
                        .and_then(|it| self.needs.get(&it).cloned())
                        .unwrap_or_default();
                    self.needs.insert(symbol.clone(), need.clone());
                    let each = self.binding("each", |flow| flow.value(file, node, need.clone()));
                    self.needs.entry(each_of(symbol)).or_default().merge(&each);
                }
                "var" => {
                    let declared = node.get("type").and_then(|it| file.expression(it));
                    let mut declared = declared.map(ValueShape::declared).unwrap_or_default();
                    declared.merge(&need);
                    self.needs.insert(symbol.clone(), declared);
                }
                "local" => self.value(file, node, need.clone()),
                "output" => node
                    .all("value")
                    .for_each(|it| self.value(file, it, need.clone())),
                _ => self.block(file, node, "each"),
            }
        }
    }

    fn block(&mut self, file: &Outline, block: &Node, iterator: &str) {
        let each = self.binding(iterator, |flow| {
            for part in block.children.iter().filter(|it| it.name != "for_each") {
                match part.name.as_str() {
                    _ if part.value.is_some() => flow.value(file, part, ValueShape::default()),
                    "dynamic" => {
                        let iterator = part
                            .get("iterator")
                            .map_or(part.label(0), |it| file.bare(it));
                        flow.block(file, part, iterator);
                    }
                    _ => flow.block(file, part, ""),
                }
            }
        });
        self.repeat(file, block, each);
    }

    fn repeat(&mut self, file: &Outline, block: &Node, mut each: ValueShape) {
        let element = each.fields.remove("value").unwrap_or_default();
        if let Some(collection) = block.get("for_each") {
            self.value(file, collection, element.within(&Access::Key));
        }
    }

    /// Returns what was read of the name.
    fn binding(&mut self, name: &str, follow: impl FnOnce(&mut Self)) -> ValueShape {
        self.bound.push((name.to_owned(), ValueShape::default()));
        follow(self);
        self.bound.pop().unwrap_or_default().1
    }

    fn value(&mut self, file: &Outline, argument: &Node, need: ValueShape) {
        if let Some(expression) = file.expression(argument) {
            self.expect(expression, need);
            self.visit_expr(expression);
        }
    }

    fn expect(&mut self, part: &Expression, need: ValueShape) {
        self.parts.extend(part.span().map(|it| (it, need)));
    }

    fn traversal(&mut self, traversal: &Traversal, mut need: ValueShape) {
        let accesses: Vec<_> = traversal
            .operators
            .iter()
            .map(|it| access(it.value()))
            .collect();
        if accesses.contains(&Access::Splat) {
            need = need.part(None);
        }
        let need = accesses.iter().rev().fold(need, ValueShape::within);
        self.expect(&traversal.expr, need);
    }

    /// `root` is the first word of a reference, and `need` what is read of that.
    fn reference(&mut self, root: &str, need: &ValueShape) {
        if let Some((_, read)) = self.bound.iter_mut().rfind(|(it, _)| it == root) {
            return read.merge(need);
        }
        for (name, need) in &need.fields {
            let symbol = Symbol::new(self.module, format!("{root}.{name}"));
            if ["data", "ephemeral"].contains(&root) {
                self.reference(&symbol.name, need);
            } else if let Some(callee) = self.graph.callee(&symbol) {
                let is_repeated = self
                    .graph
                    .declarations(&symbol)
                    .any(|(_, it)| it.is_repeated());
                for (output, need) in need.instance(is_repeated).fields {
                    let output = Symbol::new(callee, format!("output.{output}"));
                    self.needs.entry(output).or_default().merge(&need);
                }
            }
            self.needs.entry(symbol).or_default().merge(need);
        }
    }

    fn call(&mut self, call: &FuncCall, need: &ValueShape) {
        let element = || need.part(None);
        for (position, argument) in call.args.iter().enumerate() {
            let need = match (call.name.name.as_str(), position) {
                ("try" | "coalesce" | "coalescelist" | "concat" | "setunion", _)
                | ("sensitive" | "nonsensitive" | "tomap" | "distinct", 0) => need.clone(),
                ("tolist" | "toset" | "sort" | "compact", 0) => element().within(&Access::Position),
                // A made-up key would take the place of a real one in another argument.
                ("merge" | "values", _) => need.any_element().within(&Access::Key),
                ("element" | "one", 0) => need.clone().within(&Access::Position),
                ("lookup", 0) => {
                    let key = call.args.get(1).and_then(Expression::as_str);
                    need.clone()
                        .within(&key.map_or(Access::Key, |it| Access::Attribute(it.to_owned())))
                }
                ("jsondecode" | "yamldecode", 0) => need.clone().encoded(Encoding::Json),
                ("base64decode", 0) => need.clone().encoded(Encoding::Base64),
                _ => continue,
            };
            self.expect(argument, need);
        }
    }

    fn repetition(&mut self, repetition: &ForExpr, need: &ValueShape) {
        let intro = &repetition.intro;
        let item = self.binding(intro.value_var.as_str(), |flow| {
            let value = if repetition.grouping {
                ValueShape::default()
            } else {
                need.part(None)
            };
            flow.expect(&repetition.value_expr, value);
            let condition = repetition.cond.iter().map(|it| &it.expr);
            let parts = condition
                .chain(&repetition.key_expr)
                .chain([&repetition.value_expr]);
            parts.for_each(|it| flow.visit_expr(it));
        });
        let turn = intro
            .key_var
            .as_ref()
            .map_or(Access::Position, |_| Access::Key);
        self.expect(&intro.collection_expr, item.within(&turn));
        self.visit_expr(&intro.collection_expr);
    }
}

/// Where what a call's arguments read of `each` waits for the call.
fn each_of(symbol: &Symbol) -> Symbol {
    Symbol::new(symbol.module, format!("{}:", symbol.block()))
}

impl Visit for Flow<'_> {
    fn visit_expr(&mut self, expression: &Expression) {
        let need = expression.span().and_then(|it| self.parts.remove(&it));
        let need = need.unwrap_or_default();
        match expression {
            Expression::Variable(root) => self.reference(root.as_str(), &need),
            Expression::Traversal(traversal) => self.traversal(traversal, need),
            Expression::FuncCall(call) => self.call(call, &need),
            Expression::ForExpr(repetition) => return self.repetition(repetition, &need),
            Expression::Parenthesis(it) => self.expect(it.inner(), need),
            Expression::Conditional(it) => {
                self.expect(&it.cond_expr, ValueShape::of(Shape::Flag));
                self.expect(&it.true_expr, need.clone());
                self.expect(&it.false_expr, need);
            }
            Expression::Array(items) => {
                items.iter().for_each(|it| self.expect(it, need.part(None)))
            }
            Expression::Object(fields) => {
                for (key, value) in fields.iter() {
                    let key = match key {
                        ObjectKey::Ident(key) => Some(key.as_str()),
                        ObjectKey::Expression(key) => key.as_str(),
                    };
                    self.expect(value.expr(), need.part(key));
                }
            }
            _ => {}
        }
        visit::visit_expr(self, expression);
    }
}
