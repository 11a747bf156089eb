//! The types of a provider's values, from its reply to the schema call.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::message::Message;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Type {
    String,
    Number,
    Bool,
    /// Its values carry their own type. A tuple is taken for one, since nothing here looks inside.
    Dynamic,
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>),
    Object(BTreeMap<String, Attribute>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Attribute {
    pub(super) kind: Type,
    pub(super) is_required: bool,
    pub(super) is_computed: bool,
    pub(super) is_block: bool,
}

/// The fields of the schema reply.
pub(super) const PROVIDER: u32 = 1;
pub(super) const RESOURCES: u32 = 2;
pub(super) const DATA_SOURCES: u32 = 3;
pub(super) const EPHEMERAL_RESOURCES: u32 = 8;

const BLOCK: u32 = 2;
const ATTRIBUTES: u32 = 2;
const REQUIRED: u32 = 4;
const OPTIONAL: u32 = 5;

impl Attribute {
    fn plain(kind: Type) -> Self {
        Self {
            kind,
            is_required: false,
            is_computed: false,
            is_block: false,
        }
    }
}

impl Type {
    pub(super) fn of_schema(schema: &Message) -> Result<Self> {
        Self::of_block(&schema.inner(BLOCK)?)
    }

    fn of_block(block: &Message) -> Result<Self> {
        let mut attributes = Self::attributes(block, ATTRIBUTES)?;
        for nested in block.all(3).map(Message::read) {
            let nested = nested?;
            let kind = Self::of_block(&nested.inner(BLOCK)?)?.nested(nested.small(3));
            attributes.insert(
                nested.text(1),
                Attribute {
                    is_block: true,
                    ..Attribute::plain(kind)
                },
            );
        }
        Ok(Self::Object(attributes))
    }

    fn attributes(owner: &Message, number: u32) -> Result<BTreeMap<String, Attribute>> {
        let read = |bytes| {
            let attribute = Message::read(bytes)?;
            let kind = match serde_json::from_slice(&attribute.bytes(2)) {
                Ok(written) => Self::of_json(&written),
                // Only protocol 6 has attributes with no type of their own.
                Err(_) => {
                    let object = attribute.inner(10)?;
                    Self::Object(Self::attributes(&object, 1)?).nested(object.small(3))
                }
            };
            let flags = Attribute {
                is_required: attribute.small(REQUIRED) == 1,
                is_computed: attribute.small(6) == 1,
                ..Attribute::plain(kind)
            };
            Ok((attribute.text(1), flags))
        };
        owner.all(number).map(read).collect()
    }

    fn nested(self, mode: u8) -> Self {
        match mode {
            2 => Self::List(self.into()),
            3 => Self::Set(self.into()),
            4 => Self::Map(self.into()),
            _ => self,
        }
    }

    pub(super) fn of_json(written: &Json) -> Self {
        let inner = || Box::new(Self::of_json(&written[1]));
        match written.as_str().or(written[0].as_str()) {
            Some("string") => Self::String,
            Some("number") => Self::Number,
            Some("bool") => Self::Bool,
            Some("list") => Self::List(inner()),
            Some("set") => Self::Set(inner()),
            Some("map") => Self::Map(inner()),
            Some("object") => {
                let fields = written[1].as_object().into_iter().flatten();
                Self::Object(
                    fields
                        .map(|(name, it)| (name.clone(), Attribute::plain(Self::of_json(it))))
                        .collect(),
                )
            }
            _ => Self::Dynamic,
        }
    }

    /// That of an element, or of the attribute with this name.
    pub(super) fn part(&self, name: &str) -> &Self {
        match self {
            Self::List(inner) | Self::Set(inner) | Self::Map(inner) => inner,
            Self::Object(attributes) => attributes.get(name).map_or(&Self::Dynamic, |it| &it.kind),
            Self::String | Self::Number | Self::Bool | Self::Dynamic => &Self::Dynamic,
        }
    }

    /// Whether there is an attribute at this path, which has no indexes.
    pub(super) fn has(&self, path: &[String]) -> bool {
        match (self, path) {
            (Self::Object(attributes), [name, rest @ ..]) => {
                attributes.get(name).is_some_and(|it| it.kind.has(rest))
            }
            (Self::List(inner) | Self::Set(inner) | Self::Map(inner), [_, ..]) => inner.has(path),
            _ => true,
        }
    }
}

/// The schema reply, with none of the provider's own settings required: the real pipeline may give
/// them through the environment.
pub(super) fn with_optional_settings(reply: Message) -> Result<Message> {
    let schema = reply.inner(PROVIDER)?;
    let block = schema.inner(BLOCK)?;
    let mut relaxed = block.clone().without(ATTRIBUTES);
    for attribute in block.all(ATTRIBUTES).map(Message::read) {
        let mut attribute = attribute?;
        if attribute.small(REQUIRED) == 1 {
            attribute = attribute.without(REQUIRED).with_flag(OPTIONAL);
        }
        relaxed = relaxed.and(ATTRIBUTES, attribute.encoded());
    }
    Ok(reply.with(PROVIDER, schema.with(BLOCK, relaxed.encoded()).encoded()))
}
