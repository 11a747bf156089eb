//! What a file refers to, and what each place expects there.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use hcl_edit::Span;
use hcl_edit::expr::{
    BinaryOp, BinaryOperator, Conditional, Expression, ForIntro, FuncCall, TraversalOperator,
    UnaryOp, UnaryOperator,
};
use hcl_edit::structure::{Attribute, Block};
use hcl_edit::visit::{self, Visit};

use crate::config::{Node, parse};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Text,
    Number,
    Flag,
    List,
    Map,
}

/// What follows the name in a reference.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Access {
    Attribute(String),
    Position,
    Key,
    Splat,
}

/// A top-level block, then the names of the nested blocks and the argument.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Site {
    pub(super) kind: String,
    pub(super) labels: Vec<String>,
    pub(super) path: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Reference {
    /// Such as `var.a`, `module.a`, `aws_vpc.a` or `data.aws_vpc.a`.
    pub(crate) target: String,
    pub(crate) span: Range<usize>,
    pub(super) accesses: Vec<Access>,
    pub(super) site: Site,
    /// Whether the reference is the argument's whole value.
    pub(super) is_whole: bool,
    /// What the expression around it needs.
    pub(super) shape: Option<Shape>,
}

/// Empty for text that does not parse.
pub(crate) fn references(text: &str) -> Vec<Reference> {
    let mut finder = Finder::default();
    parse(text).iter().for_each(|body| finder.visit_body(body));
    let is_bound = |target: &str| {
        target
            .split('.')
            .next()
            .is_some_and(|root| finder.bound.contains(root))
    };
    finder
        .found
        .iter()
        .filter(|found| !is_bound(&found.target))
        .cloned()
        .collect()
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
    /// Names of loop variables, which look like resource types.
    bound: BTreeSet<String>,
    site: Site,
    whole: Option<Range<usize>>,
    /// Noted by each expression for its parts, which are visited after it.
    shapes: HashMap<Range<usize>, Shape>,
}

impl Finder {
    fn expect(&mut self, expression: &Expression, shape: Shape) {
        self.shapes
            .extend(expression.span().map(|span| (span, shape)));
    }

    fn reference(&self, expression: &Expression) -> Option<Reference> {
        let traversal = expression.as_traversal()?;
        let root = traversal.expr.as_variable()?.as_str();
        let names = match root {
            "data" | "ephemeral" => 2,
            "var" | "local" | "module" => 1,
            _ if root.contains('_') => 1,
            _ => return None,
        };
        let mut accesses = traversal
            .operators
            .iter()
            .map(|operator| access(operator.value()));
        let mut target = root.to_owned();
        for _ in 0..names {
            let Access::Attribute(name) = accesses.next()? else {
                return None;
            };
            target = format!("{target}.{name}");
        }
        let span = expression.span()?;
        Some(Reference {
            target,
            accesses: accesses.collect(),
            site: self.site.clone(),
            is_whole: self.whole.as_ref() == Some(&span),
            shape: self.shapes.get(&span).copied(),
            span,
        })
    }
}

fn access(operator: &TraversalOperator) -> Access {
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
                self.bound.extend(labels.clone());
                self.site.path.extend(labels);
            }
            "content" => {}
            name => self.site.path.push(name.to_owned()),
        }
        // These hold addresses, which need not exist.
        if !["moved", "removed"].contains(&self.site.kind.as_str()) {
            visit::visit_block(self, block);
        }
        self.site = outer;
    }

    fn visit_attr(&mut self, attribute: &Attribute) {
        let name = attribute.key.as_str();
        match name {
            "ignore_changes" | "provider" | "providers" => return,
            "iterator" => self.bound.extend(
                attribute
                    .value
                    .as_variable()
                    .map(|name| name.as_str().to_owned()),
            ),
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
        visit::visit_expr(self, expression);
    }

    fn visit_for_intro(&mut self, intro: &ForIntro) {
        let names = intro.key_var.iter().chain([&intro.value_var]);
        self.bound
            .extend(names.map(|name| name.as_str().to_owned()));
        let shape = if intro.key_var.is_some() {
            Shape::Map
        } else {
            Shape::List
        };
        self.expect(&intro.collection_expr, shape);
        visit::visit_for_intro(self, intro);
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
