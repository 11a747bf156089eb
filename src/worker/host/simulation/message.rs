//! The messages of the calls that a simulation takes part in. Field numbers hold in protocols 5 and 6.

use anyhow::{Context, Result};
use bytes::Bytes;
use itertools::Itertools;
use prost::Message as _;
use rmpv::Value;

use crate::worker::host::grpc::{self, Field, Reply};

/// Every request about a resource or a data source starts with its type.
pub(super) const TYPE_NAME: u32 = 1;

/// Keeps the fields that it does not know.
#[derive(Clone, Default)]
pub(super) struct Message(Vec<Field>);

#[derive(Clone, PartialEq, prost::Message)]
struct Diagnostic {
    #[prost(int32, tag = "1")]
    severity: i32,
    #[prost(string, tag = "2")]
    summary: String,
    #[prost(string, tag = "3")]
    detail: String,
}

const ERROR: i32 = 1;

impl Message {
    pub(super) fn read(bytes: &Bytes) -> Result<Self> {
        grpc::fields(bytes).map(Self)
    }

    pub(super) fn all(&self, number: u32) -> impl Iterator<Item = &Bytes> {
        self.0
            .iter()
            .filter(move |it| it.number == number)
            .map(|it| &it.value)
    }

    pub(super) fn bytes(&self, number: u32) -> Bytes {
        self.all(number).last().cloned().unwrap_or_default()
    }

    pub(super) fn inner(&self, number: u32) -> Result<Self> {
        Self::read(&self.bytes(number))
    }

    pub(super) fn text(&self, number: u32) -> String {
        String::from_utf8_lossy(&self.bytes(number)).into_owned()
    }

    /// A flag, or a small enumeration.
    pub(super) fn small(&self, number: u32) -> u8 {
        self.bytes(number).first().copied().unwrap_or(0)
    }

    pub(super) fn value(&self, number: u32) -> Result<Value> {
        match self.inner(number)?.bytes(1) {
            packed if packed.is_empty() => Ok(Value::Nil),
            packed => rmpv::decode::read_value(&mut &packed[..]).context("reading a value"),
        }
    }

    /// The text of the errors among the diagnostics.
    pub(super) fn errors(&self, number: u32) -> Option<String> {
        let diagnostics = self
            .all(number)
            .filter_map(|it| Diagnostic::decode(it.clone()).ok());
        let mut errors = diagnostics
            .filter(|it| it.severity == ERROR)
            .map(|it| format!("{}: {}", it.summary, it.detail));
        Some(errors.join("\n")).filter(|it| !it.is_empty())
    }

    pub(super) fn without(mut self, number: u32) -> Self {
        self.0.retain(|it| it.number != number);
        self
    }

    pub(super) fn and(mut self, number: u32, value: impl Into<Bytes>) -> Self {
        let (value, mut whole) = (value.into(), Vec::new());
        prost::encoding::bytes::encode(number, &value, &mut whole);
        self.0.push(Field {
            number,
            value,
            whole: whole.into(),
        });
        self
    }

    pub(super) fn with(self, number: u32, value: impl Into<Bytes>) -> Self {
        self.without(number).and(number, value)
    }

    pub(super) fn with_flag(mut self, number: u32) -> Self {
        let mut whole = Vec::new();
        prost::encoding::bool::encode(number, &true, &mut whole);
        self.0.push(Field {
            number,
            value: Bytes::from_static(&[1]),
            whole: whole.into(),
        });
        self
    }

    pub(super) fn with_value(self, number: u32, value: &Value) -> Self {
        self.with(number, Self::default().and(1, packed(value)).encoded())
    }

    pub(super) fn with_error(self, number: u32, summary: String) -> Self {
        let error = Diagnostic {
            severity: ERROR,
            summary,
            detail: String::new(),
        };
        self.with(number, error.encode_to_vec())
    }

    pub(super) fn encoded(&self) -> Bytes {
        self.0
            .iter()
            .map(|it| &it.whole[..])
            .collect_vec()
            .concat()
            .into()
    }

    pub(super) fn reply(&self) -> Reply {
        Reply::of(&self.encoded())
    }
}

pub(super) fn packed(value: &Value) -> Vec<u8> {
    let mut packed = Vec::new();
    // Writing to memory cannot fail.
    rmpv::encode::write_value(&mut packed, value).ok();
    packed
}
