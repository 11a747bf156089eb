//! Names a request without its ids, and says what it does.

use http::Method;

use super::message::{Request, Response};
use super::{aws, google};
use crate::text::pattern;

const LONGEST_NAME: usize = 200;

/// Path segments that an id follows, beside the plurals.
const BEFORE_AN_ID: [&str; 17] = [
    "acl",
    "allocation",
    "auth",
    "b",
    "change",
    "data",
    "deployment",
    "distribution",
    "evaluation",
    "hostedzone",
    "job",
    "metadata",
    "namespace",
    "o",
    "policy",
    "pool",
    "var",
];

/// Path segments that are never an id.
const WORDS: [&str; 12] = [
    "acl", "apis", "apps", "auth", "dns", "iam", "mounts", "parse", "policies", "policy", "sys",
    "token",
];

/// `iam GetRole`, `s3 PUT /x?policy`, `run GET /v2/projects/x`, `PUT /v1/job/x/plan`.
pub(crate) fn name(request: &Request) -> String {
    let method = &request.method;
    let name = match (aws::service(&request.host), google::service(request)) {
        (Some(service), _) if service == "s3" => format!("s3 {method} {}", s3_path(request)),
        (Some(service), _) => match aws::action(request) {
            Some(action) => format!("{service} {action}"),
            None => format!("{service} {method} {}", path(request)),
        },
        (None, Some(service)) => format!("{service} {method} {}", path(request)),
        (None, None) => format!("{method} {}", path(request)),
    };
    name.chars().take(LONGEST_NAME).collect()
}

/// The name without API versions, which differ between releases.
pub(crate) fn kind(request: &Request) -> String {
    pattern!(r"/(?:v[0-9][a-z0-9]*|beta|alpha)\b")
        .replace_all(&name(request), "")
        .into_owned()
}

pub(crate) fn is_version(segment: &str) -> bool {
    pattern!(r"^(?:v[0-9]+(?:[a-z]+[0-9]*)*|beta|alpha|[0-9]{4}-[0-9]{2}-[0-9]{2})$")
        .is_match(segment)
}

fn s3_path(request: &Request) -> String {
    let depth = request.segments().len() + usize::from(aws::has_bucket_in_host(request));
    let path = ["/", "/x", "/x/x"][depth.min(2)];
    match aws::subresource(request) {
        Some(subresource) => format!("{path}?{subresource}"),
        None => path.to_owned(),
    }
}

fn path(request: &Request) -> String {
    let mut path = String::new();
    let (mut id_is_due, mut versioned) = (false, false);
    for segment in request.segments() {
        let (name, verb) = split_verb(&segment);
        let is_word = pattern!(r"^[a-z][A-Za-z-]*$|\.k8s\.io$").is_match(name);
        let kept = if !versioned && is_version(name) {
            versioned = true;
            true
        } else {
            WORDS.contains(&name) || (is_word && !id_is_due)
        };
        id_is_due = kept
            && (BEFORE_AN_ID.contains(&name)
                || (name.ends_with('s') && !["apis", "sys"].contains(&name)));
        path.extend(["/", if kept { name } else { "x" }]);
        path.extend(verb.iter().flat_map(|verb| [":", verb]));
    }
    if path.is_empty() {
        "/".to_owned()
    } else {
        path
    }
}

/// `secret:access` gives `secret` and the custom method `access`.
pub(crate) fn split_verb(segment: &str) -> (&str, Option<&str>) {
    segment
        .split_once(':')
        .filter(|(_, verb)| pattern!(r"^[a-z][A-Za-z]*$").is_match(verb))
        .map_or((segment, None), |(name, verb)| (name, Some(verb)))
}

/// The operation's name, if this is one of AWS's remote procedure calls.
pub(crate) fn procedure(request: &Request) -> Option<String> {
    aws::service(&request.host).and_then(|_| aws::action(request))
}

pub(crate) fn is_read(request: &Request) -> bool {
    match procedure(request) {
        Some(action) => pattern!(r"^(?:Get|Describe|List|Lookup|Search)").is_match(&action),
        None => {
            matches!(request.method, Method::GET | Method::HEAD)
                || pattern!(r"(?::getIamPolicy|/list[A-Za-z]*|/token)$").is_match(request.path())
        }
    }
}

pub(crate) fn polls_operation(request: &Request) -> bool {
    request.method == Method::GET && pattern!(r"(?i)/operations/[^/]+$").is_match(request.path())
}

/// Whether this is a read that found nothing. Several AWS services say so with a 400.
pub(crate) fn finds_nothing(request: &Request, response: &Response) -> bool {
    is_read(request)
        && (response.status == 404
            || (response.status == 400
                && pattern!(r"NotFound|NoSuch|NonExistent|DoesNotExist")
                    .is_match(&response.text())))
}

/// Whether the API said to try again.
pub(crate) fn is_transient(response: &Response) -> bool {
    matches!(response.status, 429 | 502..=504)
        || (response.status >= 400
            && pattern!(r"Throttl|(?i:rate) ?(?:Limit)?(?i:Exceeded)").is_match(&response.text()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_free_of_ids() {
        for (request, expected) in [
            (
                "POST iam.amazonaws.com /?Action=GetRole&RoleName=a",
                "iam GetRole",
            ),
            (
                "PUT logs.s3.us-east-1.amazonaws.com /?policy=",
                "s3 PUT /x?policy",
            ),
            ("PUT s3.amazonaws.com /logs?policy", "s3 PUT /x?policy"),
            ("HEAD logs.s3.amazonaws.com /a/b.txt", "s3 HEAD /x/x"),
            (
                "GET lambda.us-east-1.amazonaws.com /2015-03-31/functions/users/versions",
                "lambda GET /2015-03-31/functions/x/versions",
            ),
            (
                "PUT 127.0.0.1 /v1/job/mailer/plan?region=a",
                "PUT /v1/job/x/plan",
            ),
            ("POST 127.0.0.1 /v1/jobs/parse", "POST /v1/jobs/parse"),
            (
                "GET 127.0.0.1 /apis/apps/v1/namespaces/default/deployments/web",
                "GET /apis/apps/v1/namespaces/x/deployments/x",
            ),
            (
                "POST pubsub.googleapis.com /v1/projects/p-1/topics/orders:setIamPolicy",
                "pubsub POST /v1/projects/x/topics/x:setIamPolicy",
            ),
            (
                "GET www.googleapis.com /compute/v1/projects/p/global/networks/net",
                "compute GET /compute/v1/projects/x/global/networks/x",
            ),
        ] {
            let parts: Vec<&str> = request.split(' ').collect();
            let request = Request::new(parts[0].parse().unwrap(), parts[1], parts[2], "");
            assert_eq!(name(&request), expected);
        }
    }
}
