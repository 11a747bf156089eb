//! Where in Google's APIs a request points.

use crate::wire::call;
use crate::wire::google::service;
use crate::wire::message::Request;
use crate::worker::environment::store::Keyed;

#[derive(Clone, Debug)]
pub(super) struct Address {
    pub(super) service: String,
    /// The URL up to and with the version.
    base: String,
    /// After the version, decoded.
    pub(super) segments: Vec<String>,
    /// A custom method, such as `getIamPolicy`.
    pub(super) verb: Option<String>,
}

impl Address {
    pub(super) fn of(request: &Request) -> Option<Self> {
        let service = service(request)?;
        let mut prefix = request.segments();
        let version = prefix
            .iter()
            .position(|segment| call::is_version(segment))?;
        let mut segments = prefix.split_off(version + 1);
        let last = segments.pop()?;
        let (name, verb) = if service == "storage" {
            (last.as_str(), None)
        } else {
            call::split_verb(&last)
        };
        segments.push(name.to_owned());
        prefix.retain(|segment| segment != "upload");
        let host = if ["compute", "storage"].contains(&service.as_str()) {
            "www.googleapis.com"
        } else {
            &request.host
        };
        Some(Self {
            base: format!("https://{host}/{}", prefix.join("/")),
            service,
            segments,
            verb: verb.map(str::to_owned),
        })
    }

    /// Collections and ids alternate, but for compute's `global`.
    pub(super) fn is_item(&self) -> bool {
        let is_global = self.service == "compute" && self.segment(2) == "global";
        (self.segments.len() - usize::from(is_global)).is_multiple_of(2)
    }

    pub(super) fn segment(&self, index: usize) -> &str {
        self.segments.get(index).map_or("", String::as_str)
    }

    pub(super) fn last(&self) -> &str {
        self.segments.last().map_or("", String::as_str)
    }

    /// The collection that an item is in.
    pub(super) fn collection(&self) -> &str {
        self.segment(self.segments.len().saturating_sub(2))
    }

    pub(super) fn name(&self) -> String {
        self.segments.join("/")
    }

    pub(super) fn link(&self) -> String {
        format!("{}/{}", self.base, self.name())
    }

    pub(super) fn child(&self, name: &str) -> Self {
        let mut child = self.up_to(self.segments.len());
        child.segments.push(name.to_owned());
        child
    }

    pub(super) fn parent(&self) -> Self {
        self.up_to(self.segments.len().saturating_sub(1))
    }

    pub(super) fn up_to(&self, length: usize) -> Self {
        let mut address = Self {
            verb: None,
            ..self.clone()
        };
        address.segments.truncate(length);
        address
    }
}

impl Keyed for Address {
    /// The same in every version of the API. An id may hold a slash, so another character joins the parts.
    fn key(&self) -> String {
        format!("{}\0{}\0", self.service, self.segments.join("\0"))
    }
}
