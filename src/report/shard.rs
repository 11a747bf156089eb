//! One job's share of the roots.

use std::fmt;
use std::str::FromStr;

use anyhow::Result;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::bad_input;

/// Part `index` of `count`, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Shard {
    pub(crate) index: usize,
    pub(crate) count: usize,
}

impl Shard {
    const WHOLE: Self = Self { index: 1, count: 1 };

    /// One shard's part of a sorted list.
    pub(crate) fn share<T>(shard: Option<Self>, all: impl IntoIterator<Item = T>) -> Vec<T> {
        let Self { index, count } = shard.unwrap_or(Self::WHOLE);
        all.into_iter().skip(index - 1).step_by(count).collect()
    }

    /// Refuses anything but each shard of one run, once. `None` is a run with no shards.
    pub(crate) fn require_all(shards: impl IntoIterator<Item = Option<Self>>) -> Result<()> {
        let shards = shards.into_iter().map(|shard| shard.unwrap_or(Self::WHOLE));
        let shards = shards.collect_vec();
        let Ok(count) = shards.iter().map(|shard| shard.count).all_equal_value() else {
            return Err(bad_input("the reports are not the shards of one run"));
        };
        if let Some(shard) = shards.iter().find(|shard| !shard.exists()) {
            return Err(bad_input(format!("there can be no shard {shard}")));
        }
        if let Some(shard) = shards.iter().duplicates_by(|shard| shard.index).next() {
            return Err(bad_input(format!("shard {shard} is given twice")));
        }
        let mut expected = (1..=count).map(|index| Self { index, count });
        match expected.find(|shard| !shards.contains(shard)) {
            Some(shard) => anyhow::bail!("shard {shard} did not report, so the set is incomplete"),
            None => Ok(()),
        }
    }

    fn exists(self) -> bool {
        (1..=self.count).contains(&self.index)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (index, count) = text.split_once('/')?;
            let (index, count) = (index.trim().parse().ok()?, count.trim().parse().ok()?);
            Some(Self { index, count }).filter(|shard| shard.exists())
        };
        parse().ok_or("expected I/N with I from 1 to N, such as 2/5")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.index, self.count)
    }
}
