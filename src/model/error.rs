//! Bad input, and what cannot be had. Neither is a failure of tfsleuth.

use anyhow::Result;

/// Anywhere in an error's chain, this makes the exit status 2. Every other error gives 3.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct BadInput(String);

pub(crate) fn bad_input(message: impl Into<String>) -> anyhow::Error {
    BadInput(message.into()).into()
}

/// An outage is neither of these: it is an `Err`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Fetched<T, Why = String> {
    Ready(T),
    /// The source lacks it or the allow-list refuses it; the text says which.
    Unavailable(Why),
}

/// The value of a [`Fetched::Ready`]; returns an `Unavailable` to the caller.
macro_rules! ready {
    ($fetched:expr) => {
        match $fetched {
            $crate::model::Fetched::Ready(value) => value,
            $crate::model::Fetched::Unavailable(reason) => {
                return Ok($crate::model::Fetched::Unavailable(reason.into()));
            }
        }
    };
}

pub(crate) use ready;

impl<T, Why> From<Result<T, Why>> for Fetched<T, Why> {
    fn from(result: Result<T, Why>) -> Self {
        result.map_or_else(Self::Unavailable, Self::Ready)
    }
}

impl<T, Why: Into<String>> Fetched<T, Why> {
    pub(crate) fn as_ready_mut(&mut self) -> Option<&mut T> {
        match self {
            Self::Ready(it) => Some(it),
            Self::Unavailable(_) => None,
        }
    }

    pub(crate) fn as_ready(&self) -> Option<&T> {
        match self {
            Self::Ready(value) => Some(value),
            Self::Unavailable(_) => None,
        }
    }

    pub(crate) fn or_reason(self) -> Fetched<T> {
        match self {
            Self::Ready(value) => Fetched::Ready(value),
            Self::Unavailable(why) => Fetched::Unavailable(why.into()),
        }
    }
}

impl<T> Fetched<T> {
    pub(crate) fn result(self) -> Result<T, String> {
        match self {
            Self::Ready(value) => Ok(value),
            Self::Unavailable(reason) => Err(reason),
        }
    }

    pub(crate) fn ready(self) -> Option<T> {
        self.result().ok()
    }

    /// For what a run cannot do without.
    pub(crate) fn required(self) -> Result<T> {
        self.result().map_err(anyhow::Error::msg)
    }
}

/// A release whose checksum or signature is missing or wrong. It never runs.
#[derive(Debug, thiserror::Error)]
#[error("refused {file_name}: {why}")]
pub(crate) struct Unverifiable {
    file_name: String,
    why: String,
}

pub(crate) fn unverifiable(file_name: &str, why: impl Into<String>) -> anyhow::Error {
    Unverifiable {
        file_name: file_name.to_owned(),
        why: why.into(),
    }
    .into()
}

/// For a release that nobody asked for by name: failing to verify it only puts it out of reach.
pub(crate) fn unless_unverifiable<T>(result: Result<T>) -> Result<Fetched<T>> {
    result.map(Fetched::Ready).or_else(|error| {
        Ok(Fetched::Unavailable(
            error.downcast::<Unverifiable>()?.to_string(),
        ))
    })
}
