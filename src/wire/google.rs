//! Which of Google's APIs a request is for.

use super::message::Request;

pub(crate) fn is_host(host: &str) -> bool {
    host.ends_with(".googleapis.com")
}

/// The API's name, which is in the path for older clients and may follow a region.
pub(crate) fn service(request: &Request) -> Option<String> {
    let label = request
        .host
        .split('.')
        .next()
        .filter(|_| is_host(&request.host))?;
    let name = match label {
        "www" => request
            .segments()
            .into_iter()
            .find(|segment| segment != "upload")?,
        _ => label.rsplit('-').next()?.to_owned(),
    };
    Some(if name == "sql" {
        "sqladmin".to_owned()
    } else {
        name
    })
}
