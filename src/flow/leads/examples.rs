//! The examples on a provider's pages, for the types that a report needs.

use std::collections::{BTreeSet, VecDeque};

use anyhow::Result;

use super::ProviderRepository;
use crate::intake::examples;
use crate::rewrite::repair::{Documented, types_needed};
use crate::text::pattern;
use crate::verdict::release::order::is_about;
use crate::verdict::reproduction::claim::Claim;

/// Each costs a call of git.
const MOST_PAGES: usize = 30;

impl ProviderRepository {
    /// At the reported release's tag, if the repository has it. What an example refers to is read too.
    pub(in crate::flow) fn examples(&self, claim: &Claim) -> Result<Documented> {
        let mut reported = claim
            .providers
            .iter()
            .filter(|(it, _)| it.name == self.provider);
        let tag = reported.find_map(|(_, it)| self.history.release(it));
        let commit = tag.as_ref().unwrap_or(&self.tip);
        let mut pages = self.history.paths(commit)?;
        pages.retain(|it| pattern!(r"^(?:website/)?docs/(?:r|resources)/[^/]+$").is_match(it));
        let (mut documented, mut read) = (Documented::default(), BTreeSet::new());
        let mut waiting = VecDeque::from(types_needed(&claim.revisions));
        while let Some(type_name) = waiting.pop_front().filter(|_| read.len() < MOST_PAGES) {
            if let Some(page) = pages.iter().find(|it| is_about(it, &type_name))
                && read.insert(type_name.clone())
            {
                let shown = examples(&self.history.file(commit, page)?).into_iter();
                let shown: Vec<_> = shown.map(|(_, code)| code).collect();
                waiting.extend(documented.add(&type_name, &shown));
            }
        }
        Ok(documented)
    }
}
