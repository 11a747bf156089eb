//! From one expression's syntax to its term.

use hcl_edit::expr::{Expression, FuncCall, ObjectKey, TraversalOperator};
use hcl_edit::template::{Directive, Element};
use itertools::Itertools;

use super::Term;
use super::files::DataFiles;
use super::store::{Operation, Terms};
use crate::hcl::parse;

/// What the names in an expression stand for.
pub(super) trait Scope {
    /// `name` is as a reference spells it: `var.a`, `each.key` or `data.aws_vpc.a`.
    fn resolve(&self, terms: &mut Terms, name: &str) -> Term;
}

pub(super) struct Reader<'a> {
    pub(super) terms: &'a mut Terms,
    pub(super) scope: &'a dyn Scope,
    pub(super) files: DataFiles<'a>,
    /// The loop variables, innermost last.
    pub(super) bound: Vec<(String, Term)>,
    /// Inside a template file, the variables that it was given.
    pub(super) given: Option<Term>,
}

impl Reader<'_> {
    /// Text that does not parse equals only itself.
    pub(super) fn written(&mut self, text: &str) -> Term {
        let body = parse(&format!("value = {text}\n"));
        match body.as_ref().and_then(|it| it.get_attribute("value")) {
            Some(attribute) => self.read(&attribute.value),
            None => {
                let text = self.terms.text(text);
                self.terms.make(Operation::Opaque, &[text])
            }
        }
    }

    fn all<'e>(&mut self, expressions: impl IntoIterator<Item = &'e Expression>) -> Vec<Term> {
        expressions.into_iter().map(|it| self.read(it)).collect()
    }

    pub(super) fn read(&mut self, expression: &Expression) -> Term {
        match expression {
            Expression::Null(_) => self.terms.make(Operation::Null, &[]),
            Expression::Bool(flag) => self.terms.scalar(flag.value()),
            Expression::Number(number) => self.terms.scalar(number.value()),
            Expression::String(text) => self.terms.text(text.value()),
            Expression::Array(items) => {
                let items = self.all(items.iter());
                self.terms.make(Operation::List, &items)
            }
            Expression::Object(entries) => {
                let entries = entries.iter().map(|(key, value)| {
                    let key = match key {
                        ObjectKey::Ident(name) => self.terms.text(name.as_str()),
                        ObjectKey::Expression(key) => self.read(key),
                    };
                    [key, self.read(value.expr())]
                });
                let entries = entries.collect();
                self.terms.object(Operation::Object, entries)
            }
            Expression::StringTemplate(it) => self.template(&mut it.iter()),
            Expression::HeredocTemplate(it) => self.template(&mut it.template.iter()),
            Expression::Parenthesis(it) => self.read(it.inner()),
            Expression::Variable(name) => self.traversal(name.as_str(), &[]),
            Expression::Traversal(it) => {
                let steps = it.operators.iter().map(|it| it.value()).collect_vec();
                match it.expr.as_variable() {
                    Some(name) => self.traversal(name.as_str(), &steps),
                    None => {
                        let start = self.read(&it.expr);
                        self.steps(start, &steps)
                    }
                }
            }
            Expression::Conditional(it) => {
                let parts = [&it.cond_expr, &it.true_expr, &it.false_expr];
                let parts = parts.map(|it| self.read(it));
                self.terms.conditional(parts)
            }
            Expression::FuncCall(call) => self.call(call),
            Expression::UnaryOp(it) => {
                let operand = self.read(&it.expr);
                self.terms.call(it.operator.value().as_str(), &[operand])
            }
            Expression::BinaryOp(it) => {
                let operands = self.all([&it.lhs_expr, &it.rhs_expr]);
                self.terms.call(it.operator.value().as_str(), &operands)
            }
            Expression::ForExpr(it) => {
                let key = it.intro.key_var.as_ref().map(|it| it.as_str());
                let names = (key, it.intro.value_var.as_str());
                let looped = self.looped(names, &it.intro.collection_expr, |reader| {
                    let condition = it.cond.as_ref().map(|it| &it.expr);
                    [it.key_expr.as_ref(), Some(&it.value_expr), condition].map(|it| match it {
                        Some(it) => reader.read(it),
                        None => reader.terms.absent(),
                    })
                });
                match it.grouping {
                    true => self.terms.call("...", &[looped]),
                    false => looped,
                }
            }
        }
    }

    /// `inside` gives the new key, the value and the condition.
    fn looped(
        &mut self,
        (key, value): (Option<&str>, &str),
        collection: &Expression,
        inside: impl FnOnce(&mut Self) -> [Term; 3],
    ) -> Term {
        let (collection, outer) = (self.read(collection), self.bound.len());
        let keys = self.terms.keys(collection);
        for (name, of) in [(key, keys), (Some(value), collection)] {
            let element = self.terms.element(of);
            self.bound.extend(name.map(|it| (it.to_owned(), element)));
        }
        let [key, value, condition] = inside(self);
        self.bound.truncate(outer);
        self.terms
            .make(Operation::For, &[keys, key, value, condition])
    }

    fn template(&mut self, elements: &mut dyn Iterator<Item = &Element>) -> Term {
        let pieces = elements.map(|element| match element {
            Element::Literal(text) => self.terms.text(text.value()),
            Element::Interpolation(it) => self.read(&it.expr),
            Element::Directive(it) => self.directive(it),
        });
        let pieces = pieces.collect_vec();
        self.terms.template(&pieces)
    }

    fn directive(&mut self, directive: &Directive) -> Term {
        match directive {
            Directive::If(it) => {
                let mut otherwise = it.else_expr.iter().flat_map(|it| it.template.iter());
                let parts = [
                    self.read(&it.if_expr.cond_expr),
                    self.template(&mut it.if_expr.template.iter()),
                    self.template(&mut otherwise),
                ];
                self.terms.conditional(parts)
            }
            Directive::For(it) => {
                let it = &it.for_expr;
                let key = it.key_var.as_ref().map(|it| it.as_str());
                self.looped(
                    (key, it.value_var.as_str()),
                    &it.collection_expr,
                    |reader| {
                        let absent = reader.terms.absent();
                        [absent, reader.template(&mut it.template.iter()), absent]
                    },
                )
            }
        }
    }

    fn traversal(&mut self, first: &str, steps: &[&TraversalOperator]) -> Term {
        if let Some((_, value)) = self.bound.iter().rfind(|(name, _)| name == first) {
            return self.steps(*value, steps);
        }
        if let Some(given) = self.given {
            let value = self.terms.attribute(given, first);
            return self.steps(value, steps);
        }
        let names = steps.iter().map_while(|it| match it {
            TraversalOperator::GetAttr(name) => Some(name.as_str()),
            _ => None,
        });
        let length = 1 + usize::from(["data", "ephemeral"].contains(&first));
        let name = [first].into_iter().chain(names.take(length)).collect_vec();
        let value = self.scope.resolve(self.terms, &name.join("."));
        self.steps(value, &steps[name.len() - 1..])
    }

    fn steps(&mut self, mut term: Term, steps: &[&TraversalOperator]) -> Term {
        // The keys of each splat that is still open.
        let mut splats = Vec::new();
        for step in steps {
            let key = match step {
                TraversalOperator::GetAttr(name) => self.terms.text(name.as_str()),
                TraversalOperator::Index(key) => self.read(key),
                TraversalOperator::LegacyIndex(position) => self.terms.scalar(position.value()),
                TraversalOperator::AttrSplat(_) | TraversalOperator::FullSplat(_) => {
                    splats.push(self.terms.keys(term));
                    term = self.terms.element(term);
                    continue;
                }
            };
            term = self.terms.index(term, key);
        }
        let absent = self.terms.absent();
        splats.into_iter().rfold(term, |value, keys| {
            self.terms
                .make(Operation::For, &[keys, absent, value, absent])
        })
    }

    fn call(&mut self, call: &FuncCall) -> Term {
        let names = call.name.namespace.iter().chain([&call.name.name]);
        let mut name = names.map(|it| it.as_str()).join("::");
        if call.args.expand_final() {
            name += "...";
        }
        let mut arguments = self.all(call.args.iter());
        match (name.as_str(), &arguments[..]) {
            ("fileset", &[folder, glob]) => return self.files.list(self.terms, folder, glob),
            ("templatefile", &[path, given]) => {
                if let Some(rendered) = self.template_file(path, given) {
                    return rendered;
                }
            }
            _ => {}
        }
        if let Some(path) = arguments.first_mut()
            && (name.starts_with("file") || name == "templatefile")
        {
            *path = self.files.read(self.terms, *path);
            // Only the path can hide an edit to the file.
            if name == "file" {
                return *path;
            }
        }
        self.terms.call(&name, &arguments)
    }

    /// A template's own conditions may hide an edit as well as any others.
    fn template_file(&mut self, path: Term, given: Term) -> Option<Term> {
        const END: &str = "TFSLEUTH_END_OF_TEMPLATE";
        let text = (self.files.only_text(self.terms, path)).filter(|_| self.given.is_none())?;
        let body = parse(&format!("value = <<{END}\n{text}\n{END}\n"))?;
        let outer = std::mem::take(&mut self.bound);
        self.given = Some(given);
        let rendered = body.get_attribute("value").map(|it| self.read(&it.value));
        (self.bound, self.given) = (outer, None);
        rendered
    }
}
