//! Which resource block a failure belongs to.

use std::fmt;

use crate::model::Diagnostic;
use crate::text::pattern;

/// Without module path and instance key: a report's example seldom keeps those.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Resource {
    pub(crate) is_data: bool,
    pub(crate) type_name: String,
    pub(crate) name: String,
}

impl Resource {
    pub(crate) fn at(address: &str) -> Option<Self> {
        let parts =
            pattern!(r"^(?:module\.[\w-]+(?:\[[^\]]*\])?\.)*(data\.)?([a-z][\w-]*)\.([\w-]+)")
                .captures(address.trim())?;
        let is_resource = !["module", "var", "local", "output", "provider"].contains(&&parts[2]);
        is_resource.then(|| Self {
            is_data: parts.get(1).is_some(),
            type_name: parts[2].to_owned(),
            name: parts[3].to_owned(),
        })
    }

    pub(crate) fn of(diagnostic: &Diagnostic) -> Option<Self> {
        let in_context = || {
            let parts = pattern!(r#"^(resource|data) "([^"]+)" "([^"]+)""#)
                .captures(diagnostic.context.as_deref()?)?;
            Some(Self {
                is_data: &parts[1] == "data",
                type_name: parts[2].to_owned(),
                name: parts[3].to_owned(),
            })
        };
        let in_detail = || Self::at(Self::address_in_text(diagnostic)?);
        diagnostic
            .address
            .as_deref()
            .and_then(Self::at)
            .or_else(in_context)
            .or_else(in_detail)
    }

    /// The engine's complaints about a provider name the resource only in their text.
    pub(crate) fn address_in_text(diagnostic: &Diagnostic) -> Option<&str> {
        let named = pattern!(r"(?:applying\s+changes\s+to|expanding\s+the\s+plan\s+for|invalid\s+value\s+for)\s+(\S+)").captures(&diagnostic.detail)?;
        Some(named.get(1)?.as_str().trim_end_matches([',', '.']))
    }

    pub(crate) fn same_type(&self, other: &Self) -> bool {
        self.is_data == other.is_data && self.type_name == other.type_name
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mode = if self.is_data { "data." } else { "" };
        write!(formatter, "{mode}{}.{}", self.type_name, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modules_and_keys_are_left_out() {
        let found = Resource::at(r#"module.a["x.y"].module.b.data.kv_pair.c[0].id"#).unwrap();
        assert_eq!(found.to_string(), "data.kv_pair.c");
        assert_eq!(Resource::at("module.a"), None);
    }

    #[test]
    fn a_resource_named_only_in_the_text_is_found() {
        let diagnostic = Diagnostic {
            detail: "When applying changes to\nmodule.m.kv_pair.a[1], provider ...".into(),
            ..Diagnostic::default()
        };
        assert_eq!(Resource::of(&diagnostic).unwrap().to_string(), "kv_pair.a");
    }
}
