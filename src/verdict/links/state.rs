//! Where a state is kept, as a backend or a reader of it says.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{Fit, HOLE, fit};
use crate::model::protocol::WORK;
use crate::model::{contained_path, join};

const DEFAULT: &str = "default";

/// For each backend that keeps a workspace apart from the rest of the address: the settings that
/// it needs to say which state is meant, and those that it may have.
const SETTINGS: [(&str, &str, &str); 9] = [
    ("consul", "path", ""),
    ("cos", "bucket", "prefix key"),
    ("etcdv3", "", "prefix"),
    ("gcs", "bucket", "prefix"),
    ("http", "address", ""),
    ("kubernetes", "secret_suffix", "namespace"),
    ("oci", "namespace bucket", "key"),
    ("oss", "bucket", "prefix key"),
    ("pg", "conn_str", "schema_name"),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct State {
    pub(super) backend: String,
    /// Those of `workspaces` are named as `workspaces.name`.
    pub(super) settings: BTreeMap<String, String>,
    /// `None` if nothing says which.
    pub(super) workspace: Option<String>,
    /// Where a relative path starts.
    pub(super) folder: String,
}

impl State {
    /// Whether a reader of this state finds the one that `written` is.
    pub(crate) fn fits(&self, written: &Self) -> Fit {
        let asked = self.workspace.as_deref().unwrap_or(DEFAULT);
        let between = |ours: &str, theirs: &str| {
            let [ours, theirs] = [self.address(ours), written.address(theirs)];
            let parts = ours.iter().zip(&theirs).map(|(one, other)| fit(one, other));
            parts.min().unwrap_or(Fit::No)
        };
        match &written.workspace {
            Some(workspace) => between(asked, workspace),
            // The root is deployed in whichever workspace its readers name.
            None if asked.contains(HOLE) => between(DEFAULT, DEFAULT),
            None => between(asked, asked).max(between(asked, HOLE)),
        }
    }

    /// Whether two backends certainly write one state.
    pub(crate) fn is(&self, other: &Self) -> bool {
        let [ours, theirs] =
            [self, other].map(|it| it.address(it.workspace.as_deref().unwrap_or(DEFAULT)));
        ours == theirs && !ours.concat().contains(HOLE)
    }

    /// The part of its address that tells it from the others in one bucket or organization.
    pub(super) fn key(&self) -> &str {
        let names = [
            "key",
            "prefix",
            "path",
            "workspaces.name",
            "workspaces.prefix",
            "address",
        ];
        let key = names.iter().find_map(|it| self.settings.get(*it));
        key.map_or(HOLE, String::as_str)
    }

    /// The kind of backend, and then the parts that say which of its states is meant.
    fn address(&self, workspace: &str) -> Vec<String> {
        let given = |name: &str| self.settings.get(name).map(String::as_str);
        let needed = |name: &str| given(name).unwrap_or(HOLE).to_owned();
        let is_default = workspace == DEFAULT;
        let mut backend = self.backend.as_str();
        let parts = match backend {
            "local" if is_default => vec![self.path(given("path").unwrap_or("terraform.tfstate"))],
            "local" => {
                let folder = given("workspace_dir").unwrap_or("terraform.tfstate.d");
                vec![self.path(&format!("{folder}/{workspace}/terraform.tfstate"))]
            }
            "s3" if is_default => vec![needed("bucket"), needed("key")],
            "s3" => {
                let prefix = given("workspace_key_prefix").unwrap_or("env:");
                vec![
                    needed("bucket"),
                    format!("{prefix}/{workspace}/{}", needed("key")),
                ]
            }
            "azurerm" => {
                let suffix = (!is_default).then(|| format!("env:{workspace}"));
                let key = needed("key") + &suffix.unwrap_or_default();
                vec![
                    needed("storage_account_name"),
                    needed("container_name"),
                    key,
                ]
            }
            "remote" | "cloud" => {
                backend = "remote";
                let name = match (given("workspaces.name"), given("workspaces.prefix")) {
                    (Some(name), _) => name.to_owned(),
                    (None, prefix) if is_default => format!("{}{HOLE}", prefix.unwrap_or_default()),
                    (None, prefix) => format!("{}{workspace}", prefix.unwrap_or_default()),
                };
                vec![needed("organization"), name]
            }
            _ => {
                let row = SETTINGS.iter().find(|(it, ..)| *it == backend);
                let (_, needs, takes) = row.unwrap_or(&("", "key", ""));
                // What gives the one at `init` may give the other.
                let is_partial = needs.split_whitespace().any(|it| given(it).is_none());
                let optional = takes.split_whitespace().map(|it| match given(it) {
                    Some(text) => text.trim_matches('/').to_owned(),
                    None if is_partial => HOLE.to_owned(),
                    None => String::new(),
                });
                let all = needs.split_whitespace().map(needed).chain(optional);
                all.chain([workspace.to_owned()]).collect_vec()
            }
        };
        [backend.to_owned()].into_iter().chain(parts).collect()
    }

    /// From the top of the repository.
    fn path(&self, written: &str) -> String {
        // Neither way of joining takes a hole.
        let marked = written.replace(HOLE, "\u{1}");
        let whole = match marked
            .strip_prefix(WORK)
            .unwrap_or(&marked)
            .strip_prefix('/')
        {
            _ if written.starts_with(HOLE) => {
                let end = marked.rsplit("../").next().unwrap_or_default();
                Some(format!("\u{1}{}", end.trim_start_matches('\u{1}')))
            }
            Some(inside) => contained_path(inside.trim_start_matches('/')),
            None => join(&self.folder, &marked),
        };
        let outside = || format!("{}/{written}", self.folder);
        whole.map_or_else(outside, |it| it.replace('\u{1}', HOLE))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Such as `s3 bucket=b key=k @prod`, where `?` is a hole.
    fn state(folder: &str, text: &str) -> State {
        let text = text.replace('?', HOLE);
        let mut words = text.split(' ');
        let backend = words.next().unwrap().to_owned();
        let settings = words.clone().filter_map(|it| it.split_once('='));
        State {
            backend,
            settings: settings
                .map(|(name, it)| (name.into(), it.into()))
                .collect(),
            workspace: words.find_map(|it| it.strip_prefix('@')).map(str::to_owned),
            folder: folder.to_owned(),
        }
    }

    #[test]
    fn a_reader_finds_the_state_that_its_backend_would() {
        #[rustfmt::skip]
        let cases = [
            ("s3 bucket=b key=k", "s3 bucket=b key=k", Fit::Yes),
            ("s3 bucket=b key=k", "s3 bucket=c key=k", Fit::No),
            ("s3 bucket=b key=k", "gcs bucket=b prefix=k", Fit::No),
            ("s3 bucket=b key=k", "s3 key=k", Fit::Maybe),
            ("s3 bucket=b key=?/k", "s3 bucket=b key=prod/k", Fit::Maybe),
            ("s3 bucket=b key=k @prod", "s3 bucket=b key=k @prod", Fit::Yes),
            ("s3 bucket=b key=k @prod", "s3 bucket=b key=k @dev", Fit::No),
            ("s3 bucket=b key=k", "s3 bucket=b key=k @dev", Fit::No),
            ("s3 bucket=b key=k @?", "s3 bucket=b key=k", Fit::Yes),
            ("s3 bucket=b key=k @?", "s3 bucket=b key=k @dev", Fit::Maybe),
            ("s3 bucket=b key=env:/prod/k", "s3 bucket=b key=k @prod", Fit::Yes),
            ("s3 bucket=b key=env:/prod/k", "s3 bucket=b key=k", Fit::Maybe),
            ("azurerm storage_account_name=a container_name=c key=kenv:prod", "azurerm storage_account_name=a container_name=c key=k @prod", Fit::Yes),
            ("gcs bucket=b prefix=a/", "gcs bucket=b prefix=a", Fit::Yes),
            ("gcs bucket=b prefix=a/b", "gcs bucket=b prefix=a", Fit::No),
            ("gcs bucket=b prefix=a", "gcs", Fit::Maybe),
            ("remote organization=o workspaces.name=app-prod", "cloud organization=o workspaces.name=app-prod", Fit::Yes),
            ("remote organization=o workspaces.name=app-prod", "remote organization=o workspaces.prefix=app- @prod", Fit::Yes),
            ("remote organization=o workspaces.name=app-prod", "remote organization=o workspaces.prefix=db-", Fit::No),
            ("remote organization=o workspaces.name=app-prod", "cloud organization=o", Fit::Maybe),
            ("local path=../network/terraform.tfstate", "local", Fit::Yes),
            ("local path=/service/../network/a.tfstate", "local path=a.tfstate", Fit::Yes),
            ("local path=terraform.tfstate", "local", Fit::No),
            ("local path=../?/terraform.tfstate", "local", Fit::Maybe),
            ("local path=?/../network/terraform.tfstate", "local", Fit::Maybe),
        ];
        for (read, written, expected) in cases {
            let fit = state("service", read).fits(&state("network", written));
            assert_eq!(fit, expected, "{read} and {written}");
        }
    }
}
