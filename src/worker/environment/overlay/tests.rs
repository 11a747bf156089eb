use super::*;
use crate::model::Exchange;
use crate::wire::message::{Request, Response};
use crate::wire::select::{logged_stale_read, select_exchanges};
use crate::wire::stale::{Disguise, NewObjects};

/// `request` is the method, the host, the path and any body, apart by spaces.
fn exchange(request: &str, status: u16, response_body: &str) -> Exchange {
    let mut parts = request.splitn(4, ' ').map(str::to_owned);
    let mut next = || parts.next().unwrap_or_default();
    Exchange {
        method: next(),
        host: next(),
        path: next(),
        request_body: next(),
        status,
        response_body: response_body.to_owned(),
        ..Exchange::default()
    }
}

fn request(text: &str) -> Request {
    Request::logged(&exchange(text, 200, ""))
}

fn found(body: &'static str) -> Response {
    Response::new(200, "text/plain", body)
}

const CREATE_ROLE: &str = "POST iam.amazonaws.com / Action=CreateRole&RoleName=app";
const GET_ROLE: &str = "POST iam.amazonaws.com / Action=GetRole&RoleName=app";
const OPERATION: &str =
    "GET run.googleapis.com /v2/projects/theirs/locations/us-east1/operations/f04?alt=json";

#[test]
fn a_create_and_then_a_miss_is_a_stale_read() {
    let (create, miss) = (exchange(CREATE_ROLE, 200, ""), exchange(GET_ROLE, 404, ""));
    let delete = exchange(
        "POST iam.amazonaws.com / Action=DeleteRole&RoleName=app",
        200,
        "",
    );
    assert!(logged_stale_read(&[create.clone(), miss.clone()]));
    assert!(!logged_stale_read(&[miss.clone(), create.clone()]));
    assert!(!logged_stale_read(&[create, delete, miss]));
}

#[test]
fn harmless_errors_tell_nothing() {
    let log = [
        exchange(GET_ROLE, 404, ""),
        exchange(CREATE_ROLE, 400, "<Code>Throttling</Code>"),
        exchange(CREATE_ROLE, 200, ""),
        exchange("PUT logs.s3.amazonaws.com /", 200, ""),
        exchange(
            "GET logs.s3.amazonaws.com /?policy=",
            404,
            "<Code>NoSuchBucketPolicy</Code>",
        ),
    ];
    assert_eq!(select_exchanges(&log), []);
    assert!(!logged_stale_read(&log));
}

#[test]
fn odd_responses_are_told_latest_first() {
    let log = [
        exchange(CREATE_ROLE, 403, "<Code>AccessDenied</Code>"),
        exchange(OPERATION, 200, r#"{"done": false}"#),
        exchange(OPERATION, 200, r#"{"done": true}"#),
    ];
    let told = select_exchanges(&log);
    assert_eq!([&told[0].0, &told[1].0], [&log[2], &log[0]]);
    assert!(told[0].1.contains("finished operation with no `response`"));
    assert!(
        told[1]
            .1
            .starts_with("`iam CreateRole` failed with 403 AccessDenied")
    );
}

#[test]
fn the_last_read_is_told_only_if_it_is_whole() {
    assert_eq!(
        select_exchanges(&[exchange(GET_ROLE, 200, "<A><B>c</B></A>")]).len(),
        1
    );
    assert_eq!(
        select_exchanges(&[exchange(GET_ROLE, 200, "<A><B>c</B>")]).len(),
        0
    );
}

#[test]
fn a_replay_matches_other_ids_and_answers_with_them() {
    let body =
        r#"{"name": "projects/theirs/locations/us-east1/operations/f04", "theirs": "theirs-too"}"#;
    let replay = Replay::new(&[exchange(OPERATION, 200, body)]);
    let live = request(
        "GET run.googleapis.com /v2beta/projects/ours/locations/europe-west1/operations/op-1",
    );
    assert_eq!(
        replay.instead_of(&live, Some(&found("{}"))).unwrap().text(),
        r#"{"name": "projects/ours/locations/europe-west1/operations/op-1", "theirs": "theirs-too"}"#
    );
    let other_api = Request {
        host: "redis.googleapis.com".to_owned(),
        ..live
    };
    assert!(replay.instead_of(&other_api, Some(&found("{}"))).is_none());
}

#[test]
fn a_logged_miss_is_given_once_for_each_object_that_exists() {
    let replay = Replay::new(&[exchange(GET_ROLE, 404, "<Message>No role app.</Message>")]);
    let live = request("POST iam.amazonaws.com / Action=GetRole&RoleName=web");
    assert!(
        replay
            .instead_of(&live, Some(&Response::new(404, "text/xml", "")))
            .is_none()
    );
    assert_eq!(
        replay.instead_of(&live, Some(&found(""))).unwrap().text(),
        "<Message>No role web.</Message>"
    );
    assert!(replay.instead_of(&live, Some(&found(""))).is_none());
}

#[test]
fn a_release_that_does_not_send_the_rejected_field_is_not_rejected() {
    let with_field = format!("{CREATE_ROLE}&MaxSessionDuration=0");
    let replay = Replay::new(&[exchange(&with_field, 400, "<Code>ValidationError</Code>")]);
    assert!(replay.rejection(&request(&with_field)).is_some());
    assert!(replay.rejection(&request(CREATE_ROLE)).is_none());
}

#[test]
fn reads_of_a_new_object_are_counted_and_disguised_in_each_protocol() {
    for (create, created, read, disguised) in [
        (CREATE_ROLE, "", GET_ROLE, "RoleName=app0f1e2d"),
        (
            "POST ec2.us-east-1.amazonaws.com / Action=CreateVpc",
            "<vpcId>vpc-0123456789abcdef0</vpcId>",
            "POST ec2.us-east-1.amazonaws.com / Action=DescribeVpcs&VpcId.1=vpc-0123456789abcdef0&Version=1",
            "VpcId.1=vpc-0123456789a0f1e2d&",
        ),
        (
            "POST sns.us-east-1.amazonaws.com / Action=CreateTopic&Name=news",
            "",
            "POST sns.us-east-1.amazonaws.com / Action=GetTopicAttributes&TopicArn=arn%3Aaws%3Anews",
            "%3Anews0f1e2d",
        ),
        (
            "PUT logs.s3.amazonaws.com /",
            "",
            "HEAD logs.s3.amazonaws.com /",
            "logs0f1e2d.s3",
        ),
        (
            r#"PUT 127.0.0.1 /v1/jobs {"Job": {"ID": "job"}}"#,
            "",
            "GET 127.0.0.1 /v1/job/job?a=job",
            "/job/job0f1e2d?a=job",
        ),
    ] {
        let mut objects = NewObjects::default();
        let read = request(read);
        assert!(objects.observe(&read, &found("")).is_none());
        objects.observe(&request(create), &found(created));
        assert_eq!(objects.observe(&read, &found("")).unwrap().number, 1);
        let second = objects.observe(&read, &found("")).unwrap();
        assert_eq!(second.number, 2);

        let sent = Disguise::new(&read, &second.name).request;
        let whole = format!("{}{} {}", sent.host, sent.target, sent.text());
        assert!(whole.contains(disguised), "{whole}");

        objects.settle();
        objects.observe(&request(create), &found(created));
        assert!(objects.observe(&read, &found("")).is_none());
    }
}
