use proptest::prelude::*;

use super::*;
use crate::wire::message::set_header;

/// `line` is the method, the API's name and the path.
fn request(line: &str, body: impl Into<bytes::Bytes>) -> Request {
    let parts: Vec<_> = line.split(' ').collect();
    Request::new(
        parts[0].parse().unwrap(),
        &format!("{}.googleapis.com", parts[1]),
        parts[2],
        body,
    )
}

impl StandIn {
    fn call(&mut self, line: &str, body: Value) -> Value {
        self.answer(&request(line, body.to_string()), false)
            .unwrap()
            .json()
            .unwrap()
    }

    fn get(&mut self, place: &str) -> Value {
        self.call(&format!("GET {place}"), Value::Null)
    }
}

#[test]
fn an_id_is_found_wherever_the_api_puts_it() {
    for (create, body, read) in [
        (
            "POST run /v2/projects/p/locations/l/jobs?jobId=a",
            json!({}),
            "run /v2/projects/p/locations/l/jobs/a",
        ),
        (
            "PUT pubsub /v1/projects/p/topics/a",
            json!({}),
            "pubsub /v1/projects/p/topics/a",
        ),
        (
            "POST www /compute/v1/projects/p/global/networks",
            json!({"name": "a"}),
            "compute /compute/beta/projects/p/global/networks/a",
        ),
        (
            "POST storage /storage/v1/b?project=p",
            json!({"name": "a"}),
            "storage /storage/v1/b/a",
        ),
        (
            "POST bigquery /bigquery/v2/projects/p/datasets",
            json!({"datasetReference": {"datasetId": "a"}}),
            "bigquery /bigquery/v2/projects/p/datasets/a",
        ),
        (
            "POST iam /v1/projects/p/serviceAccounts",
            json!({"accountId": "a", "serviceAccount": {}}),
            "iam /v1/projects/-/serviceAccounts/a@p.iam.gserviceaccount.com",
        ),
    ] {
        let mut cloud = StandIn::default();
        assert_eq!(cloud.get(read)["error"]["code"], 404, "{read}");
        cloud.call(create, body);
        assert!(cloud.get(read)["etag"].is_string(), "{read}");
        cloud.call(&format!("DELETE {read}"), Value::Null);
        assert_eq!(cloud.get(read)["error"]["code"], 404, "{read}");
    }
}

#[test]
fn a_mask_replaces_what_it_names_and_no_more() {
    let (mut cloud, topic) = (StandIn::default(), "pubsub /v1/projects/p/topics/a");
    cloud.call(
        &format!("PUT {topic}"),
        json!({"labels": {"a": "1"}, "kmsKeyName": "k", "schema": "s"}),
    );
    let patch = json!({"topic": {"labels": {"b": "2"}}});
    let topic = cloud.call(
        &format!("PATCH {topic}?updateMask=labels,kms_key_name"),
        patch,
    );
    assert_eq!(
        json!([topic["labels"], topic["kmsKeyName"], topic["schema"]]),
        json!([{"b": "2"}, null, "s"])
    );
}

#[test]
fn a_deferred_operation_finishes_when_polled() {
    let mut cloud = StandIn::default();
    let create = request("POST run /v2/projects/p/locations/l/jobs?jobId=a", "{}");
    let started = cloud.answer(&create, true).unwrap().json().unwrap();
    assert_eq!(started["done"], Value::Null);
    let polled = cloud.get(&format!("run /v2/{}", started["name"].as_str().unwrap()));
    assert_eq!(polled["response"]["name"], "projects/p/locations/l/jobs/a");
    assert_eq!(cloud.answer(&create, true).unwrap().status, 409);
}

#[test]
fn a_policy_is_read_back() {
    let (mut cloud, bindings) = (StandIn::default(), json!([{"role": "r", "members": ["m"]}]));
    cloud.call(
        "POST cloudresourcemanager /v1/projects/p:setIamPolicy",
        json!({"policy": {"bindings": bindings}}),
    );
    assert_eq!(
        cloud.call(
            "POST cloudresourcemanager /v1/projects/p:getIamPolicy",
            json!({})
        )["bindings"],
        bindings
    );
}

#[test]
fn an_upload_has_the_checksums_of_its_content() {
    let body = "--e\r\nContent-Type: application/json\r\n\r\n{\"name\": \"a/b\"}\n\r\n\
        --e\r\nContent-Type: text/plain\r\n\r\n123456789\r\n--e--\r\n";
    let mut upload = request("POST storage /upload/storage/v1/b/logs/o", body);
    set_header(
        &mut upload.headers,
        "content-type",
        "multipart/related; boundary=e",
    );
    let mut cloud = StandIn::default();
    cloud.answer(&upload, false).unwrap();
    let stored = cloud.get("storage /storage/v1/b/logs/o/a%2Fb");
    assert_eq!(
        [&stored["md5Hash"], &stored["crc32c"]],
        ["JfnnlDI7RTiF9RgfG2JNCw==", "4waSgw=="]
    );
}

#[test]
fn what_it_does_not_know_is_a_gap() {
    for line in [
        "POST cloudkms /v1/projects/p/keys/k:encrypt",
        "POST container /v1/projects/p/locations/l/clusters",
    ] {
        assert!(
            StandIn::default()
                .answer(&request(line, "{}"), false)
                .is_err(),
            "{line}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(5), ..ProptestConfig::default() })]

    #[test]
    fn no_request_panics(
        lines in prop::collection::vec(
            "(GET|POST|PUT|PATCH|DELETE) (compute|storage|iam|dns|sqladmin|run) /v1(/(projects|-|global|zones|instances|iam|é|%00|versions|latest|changes|setTags)){0,6}(:enable)?",
            1..6,
        ),
        body in r#"\{"(name|disks|policy|metadata|additions|instance)": (null|1|"é"|\[\{\}\]|\{\})\}"#,
    ) {
        let mut cloud = StandIn::default();
        for line in &lines {
            let answer = cloud.answer(&request(line, body.clone()), false);
            prop_assert!(answer.map_or(true, |response| response.json().is_some()));
        }
    }
}
