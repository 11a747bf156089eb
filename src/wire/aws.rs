//! What AWS's protocols look like on the wire.

use itertools::Itertools;
use serde_json::json;

use super::message::{Request, Response, set_header};
use crate::model::AWS_ACCOUNT;
use crate::text::pattern;

/// The service that a host belongs to, whatever its region, bucket or account.
pub(crate) fn service(host: &str) -> Option<String> {
    let prefix = [".amazonaws.com", ".amazonaws.com.cn", ".api.aws"]
        .iter()
        .find_map(|suffix| host.strip_suffix(suffix))?;
    let s3 = pattern!(r"(?:^|\.)s3(?:-(?:fips|accelerate|external-1|[a-z-]+-[0-9]))?(?:\.|$)");
    if s3.is_match(prefix) {
        return Some("s3".to_owned());
    }
    let incidental = pattern!(r"^(?:[a-z]{2,4}(?:-[a-z]+)+-[0-9]|[0-9]{12}|dualstack|api|global)$");
    let name = prefix
        .split('.')
        .filter(|label| !incidental.is_match(label))
        .map(|label| label.trim_end_matches("-fips"))
        .join(".");
    Some(name)
}

/// The operation's name, in the protocols that send one.
pub(crate) fn action(request: &Request) -> Option<String> {
    if let Some(target) = request.header("x-amz-target") {
        return target.rsplit('.').next().map(str::to_owned);
    }
    if let Some(found) = pattern!(r"^/service/[^/]+/operation/(\w+)$").captures(request.path()) {
        return Some(found[1].to_owned());
    }
    if request.method == http::Method::PUT {
        return None;
    }
    url::form_urlencoded::parse(&request.body)
        .find(|(key, _)| key == "Action")
        .map(|(_, action)| action.into_owned())
        .or_else(|| request.parameter("Action"))
        .filter(|action| pattern!(r"^\w{1,100}$").is_match(action))
}

/// Whether the bucket is named in the host and not in the path.
pub(crate) fn has_bucket_in_host(request: &Request) -> bool {
    pattern!(r"\.s3[.-]").is_match(&request.host)
}

/// What an S3 request is about, such as `lifecycle`: the query's key that has no value.
pub(crate) fn subresource(request: &Request) -> Option<String> {
    request
        .query()
        .find(|(key, value)| value.is_empty() && key != "prefix" && key != "delimiter")
        .map(|(key, _)| key.into_owned())
}

/// A client error in the shape that this request's SDK parses. No SDK retries one with an unknown code.
pub(crate) fn error(request: &Request, code: &str, message: &str) -> Response {
    let service = service(&request.host).unwrap_or_default();
    let escaped = html_escape::encode_text(message);
    let error = format!("<Error><Code>{code}</Code><Message>{escaped}</Message></Error>");
    let is_query = request.header("x-amz-target").is_none() && action(request).is_some();
    let xml = |body: String| Response::new(400, "text/xml", body);
    if request.header("smithy-protocol").is_some() {
        return cbor_error(code, message);
    }
    match service.as_str() {
        "s3" => xml(error),
        "ec2" => xml(format!("<Response><Errors>{error}</Errors></Response>")),
        name if is_query || ["route53", "cloudfront", "s3-control"].contains(&name) => {
            xml(format!("<ErrorResponse>{error}</ErrorResponse>"))
        }
        _ => {
            let mut response = Response::of_json(400, &json!({"__type": code, "message": message}));
            set_header(&mut response.headers, "x-amzn-errortype", code);
            response
        }
    }
}

fn cbor_error(code: &str, message: &str) -> Response {
    const MAP_OF_TWO: u8 = 0xa2;
    const TEXT_WITH_64_BIT_LENGTH: u8 = 0x7b;
    let mut body = vec![MAP_OF_TWO];
    for text in ["__type", code, "message", message] {
        body.push(TEXT_WITH_64_BIT_LENGTH);
        body.extend((text.len() as u64).to_be_bytes());
        body.extend(text.as_bytes());
    }
    let mut response = Response::new(400, "application/cbor", body);
    set_header(&mut response.headers, "smithy-protocol", "rpc-v2-cbor");
    response
}

/// A key that carries its account, so that nothing has to remember it.
pub(crate) fn access_key(account: &str) -> String {
    format!("TFSLEUTH{account}")
}

pub(crate) fn account(request: &Request) -> &str {
    request
        .header("authorization")
        .and_then(|signature| {
            pattern!(r"=TFSLEUTH([0-9]{12})/")
                .captures(signature)?
                .get(1)
        })
        .map_or(AWS_ACCOUNT, |account| account.as_str())
}

/// Answers what every provider asks as it starts, so that a plan seldom needs moto.
pub(crate) fn sign_in(request: &Request) -> Option<Response> {
    let service = service(&request.host).filter(|name| name == "sts" || name == "ec2")?;
    let action = action(request)?;
    let result = match (service.as_str(), action.as_str()) {
        ("sts", "GetCallerIdentity") => caller(request),
        ("sts", "AssumeRole" | "AssumeRoleWithWebIdentity") => assumed_role(request),
        ("ec2", "DescribeAccountAttributes") if request.text().contains("supported-platforms") => {
            return Some(Response::new(200, "text/xml", PLATFORMS));
        }
        _ => return None,
    };
    let body =
        format!("<{action}Response><{action}Result>{result}</{action}Result></{action}Response>");
    Some(Response::new(200, "text/xml", body))
}

const PLATFORMS: &str = "<DescribeAccountAttributesResponse><accountAttributeSet><item>\
    <attributeName>supported-platforms</attributeName>\
    <attributeValueSet><item><attributeValue>VPC</attributeValue></item></attributeValueSet>\
    </item></accountAttributeSet></DescribeAccountAttributesResponse>";

fn caller(request: &Request) -> String {
    let account = account(request);
    let partition = match &request.host {
        host if host.ends_with(".cn") => "aws-cn",
        host if host.contains(".us-gov-") => "aws-us-gov",
        _ => "aws",
    };
    format!(
        "<Arn>arn:{partition}:iam::{account}:user/tfsleuth</Arn>\
         <UserId>AIDATFSLEUTH</UserId><Account>{account}</Account>"
    )
}

/// Only the roles that `adapt` writes lead to another account.
fn assumed_role(request: &Request) -> String {
    let form = request.text();
    let role = pattern!(r"%3A([0-9]{12})%3Arole%2Ftfsleuth(?:&|$)").captures(&form);
    let account = role.as_ref().map_or(AWS_ACCOUNT, |role| &role[1]);
    let key = access_key(account);
    format!(
        "<Credentials><AccessKeyId>{key}</AccessKeyId><SecretAccessKey>made-up</SecretAccessKey>\
         <SessionToken>made-up</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration></Credentials>\
         <AssumedRoleUser><Arn>arn:aws:sts::{account}:assumed-role/tfsleuth/tfsleuth</Arn>\
         <AssumedRoleId>AROATFSLEUTH:tfsleuth</AssumedRoleId></AssumedRoleUser>"
    )
}

#[cfg(test)]
mod tests {
    use http::Method;

    use super::*;

    #[test]
    fn a_host_names_its_service() {
        for (host, expected) in [
            ("iam.amazonaws.com", Some("iam")),
            ("ec2-fips.us-gov-west-1.amazonaws.com", Some("ec2")),
            ("api.ecr.eu-west-1.amazonaws.com", Some("ecr")),
            ("my.logs.s3.dualstack.eu-west-1.amazonaws.com", Some("s3")),
            ("logs.s3-eu-west-1.amazonaws.com", Some("s3")),
            (
                "123456789012.s3-control.us-east-1.amazonaws.com",
                Some("s3-control"),
            ),
            ("sqs.cn-north-1.amazonaws.com.cn", Some("sqs")),
            ("amazonaws.com.example.test", None),
        ] {
            assert_eq!(service(host).as_deref(), expected, "{host}");
        }
    }

    #[test]
    fn an_error_has_its_protocols_shape() {
        let shape = |host, body: &'static str| {
            let request = Request::new(Method::POST, host, "/", body);
            error(&request, "Code", "a < b").text().into_owned()
        };
        assert!(shape("ec2.us-east-1.amazonaws.com", "Action=X").starts_with("<Response><Errors>"));
        assert!(shape("iam.amazonaws.com", "Action=X").starts_with("<ErrorResponse>"));
        assert!(shape("b.s3.amazonaws.com", "").ends_with("a &lt; b</Message></Error>"));
        assert!(shape("lambda.us-east-1.amazonaws.com", "{}").contains(r#""__type":"Code""#));
    }

    #[test]
    fn an_assumed_role_carries_its_account() {
        let sts = |body| Request::new(Method::POST, "sts.amazonaws.com", "/", body);
        let assume =
            sts("Action=AssumeRole&RoleArn=arn%3Aaws%3Aiam%3A%3A900000000001%3Arole%2Ftfsleuth");
        assert!(
            sign_in(&assume)
                .unwrap()
                .text()
                .contains("TFSLEUTH900000000001")
        );

        let mut identify = sts("Action=GetCallerIdentity");
        let signature = "AWS4-HMAC-SHA256 Credential=TFSLEUTH900000000001/20260101";
        set_header(&mut identify.headers, "authorization", signature);
        assert!(
            sign_in(&identify)
                .unwrap()
                .text()
                .contains("<Account>900000000001<")
        );
    }
}
