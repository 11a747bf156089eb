//! Puts together what several uses need of one value.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use hcl_edit::expr::{Expression, ObjectKey};
use serde_json::Value;

use super::{ValueShape, shape_of_type};
use crate::hcl::references::{Access, Shape};

/// Values that each use the last one twice would otherwise double its shape at every step.
const MOST_PARTS: usize = 300;
const MOST_LEVELS: usize = 12;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Encoding {
    /// Which is YAML too.
    Json,
    Base64,
}

impl Encoding {
    pub(super) fn apply(value: Value, encoding: &Self) -> Value {
        match (encoding, value) {
            (Self::Json, value) => value.to_string().into(),
            (Self::Base64, Value::String(text)) => BASE64_STANDARD.encode(text).into(),
            (Self::Base64, value) => BASE64_STANDARD.encode(value.to_string()).into(),
        }
    }
}

impl ValueShape {
    pub(crate) fn of(shape: Shape) -> Self {
        Self {
            shape: Some(shape),
            ..Self::default()
        }
    }

    /// From a variable's `type`, less its optional attributes.
    pub(crate) fn declared(kind: &Expression) -> Self {
        let (word, inner) = match kind {
            Expression::FuncCall(call) => (call.name.name.as_str(), call.args.get(0)),
            Expression::Variable(word) => (word.as_str(), None),
            _ => ("any", None),
        };
        let mut declared = Self {
            shape: shape_of_type(word),
            ..Self::default()
        };
        if ["list", "set", "map"].contains(&word) {
            declared.element = inner.map(|it| Self::declared(it).into());
        }
        for (key, kind) in inner.and_then(Expression::as_object).into_iter().flatten() {
            let name = match key {
                ObjectKey::Ident(key) => Some(key.as_str()),
                ObjectKey::Expression(key) => key.as_str(),
            };
            let call = kind.expr().as_func_call();
            let is_required = call.is_none_or(|it| it.name.name.as_str() != "optional");
            let name = name.filter(|_| is_required).map(str::to_owned);
            declared
                .fields
                .extend(name.map(|it| (it, Self::declared(kind.expr()))));
        }
        declared
    }

    /// Where the two disagree, this one's word stands.
    pub(crate) fn merge(&mut self, other: &Self) {
        if self.encodings.is_empty() && !other.encodings.is_empty() {
            (self.encodings, self.shape) = (other.encodings.clone(), other.shape);
        } else if self.encodings.len() == other.encodings.len() {
            self.shape = self.shape.or(other.shape);
        }
        if self.site.kind.is_empty() {
            self.site = other.site.clone();
        }
        for (name, field) in &other.fields {
            self.fields.entry(name.clone()).or_default().merge(field);
        }
        if let Some(element) = &other.element {
            self.element.get_or_insert_default().merge(element);
        }
    }

    /// What a value must be for this access to give this one.
    pub(crate) fn within(self, access: &Access) -> Self {
        let mut outer = Self::default();
        match access {
            Access::Attribute(name) => outer.fields.extend([(name.clone(), self)]),
            Access::Key => (outer.shape, outer.element) = (Some(Shape::Map), Some(self.into())),
            Access::Position | Access::Splat => {
                (outer.shape, outer.element) = (Some(Shape::List), Some(self.into()));
            }
        }
        outer
    }

    pub(crate) fn encoded(mut self, encoding: Encoding) -> Self {
        self.encodings.push(encoding);
        self
    }

    /// What is needed under this key, or with `None` under any.
    pub(crate) fn part(&self, key: Option<&str>) -> Self {
        let mut part = self.any_element();
        let fields = self.fields.iter();
        let meant = fields.filter(|(name, _)| key.is_none_or(|it| it == *name));
        meant.for_each(|(_, it)| part.merge(it));
        part
    }

    /// Only what is needed whatever the key is.
    pub(crate) fn any_element(&self) -> Self {
        self.element.as_deref().cloned().unwrap_or_default()
    }

    /// Of one instance of a block.
    pub(crate) fn instance(&self, is_repeated: bool) -> Self {
        if is_repeated {
            self.part(None)
        } else {
            self.clone()
        }
    }

    /// Drops the deepest levels of one that is too large.
    pub(crate) fn trim(&mut self) {
        for levels in (1..=MOST_LEVELS).rev() {
            if self.keep_levels(levels) <= MOST_PARTS {
                return;
            }
        }
    }

    /// How many collections lie within each other.
    pub(super) fn nesting(&self) -> usize {
        let own = self.element.iter().map(|it| it.nesting() + 1);
        let fields = self.fields.values().map(Self::nesting);
        own.chain(fields).max().unwrap_or_default()
    }

    /// Returns how many parts are left.
    fn keep_levels(&mut self, levels: usize) -> usize {
        if levels == 0 {
            (self.fields, self.element) = Default::default();
        }
        let parts = self.fields.values_mut().chain(self.element.as_deref_mut());
        parts.map(|it| it.keep_levels(levels - 1) + 1).sum()
    }
}
