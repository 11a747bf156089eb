//! What to paste to stay clear of bad releases.

use serde_json::json;

use crate::model::Version;
use crate::report::Bisection;

pub(super) fn constraint(subject: &str, constraint: &str) -> String {
    let key = if subject.contains('/') {
        "version"
    } else {
        "required_version"
    };
    format!("{key} = {}", json!(constraint))
}

/// One stretch of releases that covers every break given.
pub(super) struct BadReleases {
    /// The last good release if the cause is a range, or else the first bad one.
    from: Version,
    from_is_good: bool,
    fixed_in: Option<Version>,
}

impl BadReleases {
    pub(super) fn covering<'a>(
        searches: impl Iterator<Item = &'a Bisection> + Clone,
    ) -> Option<Self> {
        let parse = |version: &Option<String>| version.as_ref()?.parse::<Version>().ok();
        let starts = searches
            .clone()
            .filter_map(|search| match search.cause_is_range {
                true => Some((parse(&search.last_good)?, true)),
                false => Some((parse(&search.first_bad)?, false)),
            });
        let (from, from_is_good) = starts.min()?;
        let fixes: Option<Vec<_>> = searches.map(|search| parse(&search.fixed_in)).collect();
        let fixed_in = fixes.and_then(|fixes| fixes.into_iter().max());
        Some(Self {
            from,
            from_is_good,
            fixed_in,
        })
    }

    /// A rule for `packageRules`. Renovate reads a range with `||` by npm's rules.
    pub(super) fn renovate(&self, provider: &str) -> String {
        let below = if self.from_is_good { "<=" } else { "<" };
        let fixed = self.fixed_in.as_ref().map(|fixed| format!(" || >={fixed}"));
        let allowed = format!("{below}{}{}", self.from, fixed.unwrap_or_default());
        format!(
            "{{\n  \"matchDatasources\": [\"terraform-provider\"],\n  \"matchPackageNames\": [{}],\n  \"allowedVersions\": {}\n}}",
            json!(provider),
            json!(allowed)
        )
    }

    /// For the `terraform` entry of `updates`.
    pub(super) fn dependabot(&self, provider: &str) -> String {
        let above = if self.from_is_good { ">" } else { ">=" };
        let fixed = self.fixed_in.as_ref().map(|fixed| format!(", < {fixed}"));
        let ignored = format!("{above} {}{}", self.from, fixed.unwrap_or_default());
        format!(
            "ignore:\n  - dependency-name: {}\n    versions: [{}]",
            json!(provider),
            json!(ignored)
        )
    }
}
