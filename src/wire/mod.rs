//! What an API call is and does, whether a report logged it or the gateway took it.

pub(crate) mod aws;
pub(crate) mod azure;
pub(crate) mod call;
pub(crate) mod difference;
pub(crate) mod fields;
pub(crate) mod gap;
pub(crate) mod google;
pub(crate) mod message;
pub(crate) mod select;
pub(crate) mod stale;
