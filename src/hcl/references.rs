//! What a file refers to, and what each place expects there.

use std::collections::HashMap;
use std::ops::Range;

use hcl_edit::Span;
use hcl_edit::expr::{
    BinaryOp, BinaryOperator, Conditional, Expression, ForIntro, FuncCall, TraversalOperator,
    UnaryOp, UnaryOperator,
};
use hcl_edit::structure::{Attribute, Block, Body};
use hcl_edit::template::ForTemplateExpr;
use hcl_edit::visit::{self, Visit};

use super::Node;
use crate::text::pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Text,
    Number,
    Flag,
    List,
    Map,
}

/// What follows the name in a reference.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Attribute(String),
    Position,
    /// One that is not written out.
    Key,
    Splat,
}

/// A top-level block, then the names of the nested blocks and the argument.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Site {
    pub(crate) kind: String,
    pub(crate) labels: Vec<String>,
    pub(crate) path: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Reference {
    /// Such as `var.a`, `module.a`, `aws_vpc.a` or `data.aws_vpc.a`.
    pub(crate) target: String,
    pub(crate) span: Range<usize>,
    /// Where `target` ends, and the accesses start.
    pub(crate) target_end: usize,
    pub(crate) accesses: Vec<Access>,
    pub(crate) site: Site,
    /// Whether the reference is the argument's whole value.
    pub(crate) is_whole: bool,
    /// What the expression around it needs.
    pub(crate) shape: Option<Shape>,
}

/// In the order written. JSON, and text that does not parse, give whatever looks like one, with no site.
pub(super) fn references(text: &str, body: Option<&Body>) -> Vec<Reference> {
    let Some(body) = body else {
        return lookalikes(text);
    };
    let mut finder = Finder::default();
    finder.visit_body(body);
    finder.found.sort_by_key(|found| found.span.start);
    finder.found
}

fn lookalikes(text: &str) -> Vec<Reference> {
    let found = pattern!(
        r"(?-u)((?:data\.|ephemeral\.)?[A-Za-z_][\w-]*\.[A-Za-z_][\w-]*)((?:\.[\w*-]+|\[[\w.*]+\]){0,8})"
    );
    let access = |step: regex::Match| match step.as_str() {
        ".*" | "[*]" => Access::Splat,
        name if pattern!(r"^\.[A-Za-z_]").is_match(name) => Access::Attribute(name[1..].to_owned()),
        _ => Access::Position,
    };
    let references = found.captures_iter(text).map(|found| Reference {
        target: found[1].to_owned(),
        span: found.get_match().range(),
        target_end: found.get_match().start() + found[1].len(),
        accesses: pattern!(r"\.[\w*-]+|\[[^\]]*\]")
            .find_iter(&found[2])
            .map(access)
            .collect(),
        ..Reference::default()
    });
    references.collect()
}

impl Reference {
    /// Whether it is certainly a reference, to something that must exist.
    pub(crate) fn needs_its_target(&self) -> bool {
        !["", "moved", "removed"].contains(&self.site.kind.as_str())
    }
}

/// The local name of the provider of each function that is called as `provider::NAME::…`.
pub(crate) fn provider_functions(text: &str) -> impl Iterator<Item = &str> {
    let calls = pattern!(r"\bprovider\s*::\s*([\w-]+)\s*::").captures_iter(text);
    calls.map(|it| it.extract::<1>().1[0])
}

/// The names by which a top-level block can be referred to.
pub(crate) fn declared_by(node: &Node) -> Vec<String> {
    match node.name.as_str() {
        "variable" => vec![format!("var.{}", node.label(0))],
        "locals" => node
            .children
            .iter()
            .map(|local| format!("local.{}", local.name))
            .collect(),
        "resource" => vec![node.labels.join(".")],
        "data" | "ephemeral" | "module" => vec![format!("{}.{}", node.name, node.labels.join("."))],
        "check" => node.children.iter().flat_map(declared_by).collect(),
        _ => Vec::new(),
    }
}

#[derive(Default)]
struct Finder {
    found: Vec<Reference>,
    /// The loop variables in scope, which look like resource types.
    bound: Vec<String>,
    /// That of the `dynamic` block whose content is still to come.
    iterator: Option<String>,
    site: Site,
    whole: Option<Range<usize>>,
    /// Noted by each expression for its parts, which are visited after it.
    shapes: HashMap<Range<usize>, Shape>,
}

impl Finder {
    fn reference(&self, expression: &Expression) -> Option<Reference> {
        let traversal = expression.as_traversal()?;
        let root = traversal.expr.as_variable()?.as_str();
        let names = match root {
            "count" | "each" | "path" | "self" | "terraform" => return None,
            _ if self.bound.iter().any(|name| name == root) => return None,
            "data" | "ephemeral" | "resource" => 2,
            _ => 1,
        };
        let mut accesses = traversal.operators.iter().map(|it| access(it.value()));
        let mut target = root.to_owned();
        for _ in 0..names {
            let Access::Attribute(name) = accesses.next()? else {
                return None;
            };
            target = format!("{target}.{name}");
        }
        let span = expression.span()?;
        Some(Reference {
            target: target.trim_start_matches("resource.").to_owned(),
            target_end: traversal.operators[names - 1].span()?.end,
            accesses: accesses.collect(),
            site: self.site.clone(),
            is_whole: self.whole.as_ref() == Some(&span),
            shape: self.shapes.get(&span).copied(),
            span,
        })
    }

    /// Forgets afterwards the loop variables that `visit` binds.
    fn scoped(&mut self, visit: impl FnOnce(&mut Self)) {
        let outer = self.bound.len();
        visit(self);
        self.bound.truncate(outer);
    }

    fn enter_loop(&mut self, key: Option<&str>, value: &str, collection: &Expression) {
        self.expect(collection, key.map_or(Shape::List, |_| Shape::Map));
        self.visit_expr(collection);
        self.bound
            .extend(key.into_iter().chain([value]).map(str::to_owned));
    }

    fn expect(&mut self, expression: &Expression, shape: Shape) {
        self.shapes
            .extend(expression.span().map(|span| (span, shape)));
    }
}

pub(crate) fn access(operator: &TraversalOperator) -> Access {
    match operator {
        TraversalOperator::GetAttr(name) => Access::Attribute(name.as_str().to_owned()),
        TraversalOperator::AttrSplat(_) | TraversalOperator::FullSplat(_) => Access::Splat,
        TraversalOperator::LegacyIndex(_) => Access::Position,
        TraversalOperator::Index(Expression::String(key)) => Access::Attribute(key.value().clone()),
        TraversalOperator::Index(index)
            if index.is_number() || index.to_string().contains("index") =>
        {
            Access::Position
        }
        TraversalOperator::Index(_) => Access::Key,
    }
}

impl Visit for Finder {
    fn visit_block(&mut self, block: &Block) {
        let outer = self.site.clone();
        let labels: Vec<String> = block
            .labels
            .iter()
            .map(|label| label.as_str().to_owned())
            .collect();
        match block.ident.as_str() {
            kind if outer.kind.is_empty() => {
                (self.site.kind, self.site.labels) = (kind.to_owned(), labels)
            }
            "dynamic" => {
                let iterator = block
                    .body
                    .get_attribute("iterator")
                    .and_then(|it| it.value.as_variable());
                self.iterator = iterator
                    .map(|it| it.as_str().to_owned())
                    .or(labels.first().cloned());
                self.site.path.extend(labels);
            }
            "content" => {}
            name => self.site.path.push(name.to_owned()),
        }
        self.scoped(|finder| {
            if block.ident.as_str() == "content" {
                finder.bound.extend(finder.iterator.take());
            }
            visit::visit_block(finder, block);
        });
        self.site = outer;
    }

    fn visit_attr(&mut self, attribute: &Attribute) {
        let name = attribute.key.as_str();
        match name {
            "ignore_changes" if self.site.path == ["lifecycle"] => return,
            "provider" | "providers" if self.site.path.is_empty() && self.site.kind != "locals" => {
                return;
            }
            _ if self.site.kind == "terraform" && self.site.path == ["required_providers"] => {
                return;
            }
            "count" => self.expect(&attribute.value, Shape::Number),
            "for_each" => self.expect(&attribute.value, Shape::Map),
            _ => {}
        }
        let interpolated = attribute
            .value
            .as_string_template()
            .and_then(|text| text.as_single_element()?.as_interpolation());
        self.whole = interpolated
            .map_or(&attribute.value, |only| &only.expr)
            .span();
        self.site.path.push(name.to_owned());
        visit::visit_attr(self, attribute);
        self.site.path.pop();
    }

    fn visit_expr(&mut self, expression: &Expression) {
        self.found.extend(self.reference(expression));
        self.scoped(|finder| visit::visit_expr(finder, expression));
    }

    fn visit_for_intro(&mut self, intro: &ForIntro) {
        let key = intro.key_var.as_ref().map(|it| it.as_str());
        self.enter_loop(key, intro.value_var.as_str(), &intro.collection_expr);
    }

    fn visit_for_template_expr(&mut self, intro: &ForTemplateExpr) {
        let key = intro.key_var.as_ref().map(|it| it.as_str());
        self.enter_loop(key, intro.value_var.as_str(), &intro.collection_expr);
        self.visit_template(&intro.template);
    }

    fn visit_conditional(&mut self, conditional: &Conditional) {
        self.expect(&conditional.cond_expr, Shape::Flag);
        visit::visit_conditional(self, conditional);
    }

    fn visit_unary_op(&mut self, operation: &UnaryOp) {
        let negates = *operation.operator.value() == UnaryOperator::Not;
        self.expect(
            &operation.expr,
            if negates { Shape::Flag } else { Shape::Number },
        );
        visit::visit_unary_op(self, operation);
    }

    fn visit_binary_op(&mut self, operation: &BinaryOp) {
        let shape = match operation.operator.value() {
            BinaryOperator::Eq | BinaryOperator::NotEq => None,
            BinaryOperator::And | BinaryOperator::Or => Some(Shape::Flag),
            _ => Some(Shape::Number),
        };
        if let Some(shape) = shape {
            self.expect(&operation.lhs_expr, shape);
            self.expect(&operation.rhs_expr, shape);
        }
        visit::visit_binary_op(self, operation);
    }

    fn visit_func_call(&mut self, call: &FuncCall) {
        for (position, argument) in call.args.iter().enumerate() {
            let shape = match (call.name.name.as_str(), position) {
                ("concat" | "setunion" | "zipmap", _)
                | (
                    "element" | "toset" | "tolist" | "length" | "contains" | "compact" | "distinct"
                    | "flatten" | "slice" | "sort",
                    0,
                )
                | ("join", 1) => Shape::List,
                ("merge", _)
                | ("lookup" | "keys" | "values" | "tomap", 0)
                | ("templatefile", 1) => Shape::Map,
                ("min" | "max" | "range", _)
                | ("element" | "cidrsubnet" | "cidrhost" | "substr", 1..) => Shape::Number,
                _ => continue,
            };
            self.expect(argument, shape);
        }
        visit::visit_func_call(self, call);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_strings_and_loop_variables_are_no_references() {
        let text = "locals {\n  # var.comment\n  a = [for data in var.list : data.b.c]\n  b = \"var.text ${data.x_y.z[0].id}\"\n  c = <<-E\n    é\n    %{ for x_y in local.a }${x_y.z}${aws_vpc.a.id}%{ endfor }\n  E\n}\n";
        let found = references(text, crate::hcl::parse(text).as_ref());
        let names: Vec<_> = found
            .iter()
            .map(|it| &text[it.span.start..it.target_end])
            .collect();
        assert_eq!(names, ["var.list", "data.x_y.z", "local.a", "aws_vpc.a"]);
    }
}
