//! Resource Manager's conventions, as the stand-in keeps them.

use serde_json::{Value, json};

use super::StandIn;
use crate::wire::azure::MANAGEMENT_HOST;
use crate::wire::message::Request;

const NETWORK: &str =
    "/subscriptions/s/resourceGroups/g/providers/Microsoft.Network/virtualNetworks/n";

fn call(azure: &mut StandIn, method: &str, path: &str, body: Value) -> (u16, Value) {
    let response = azure
        .answer(&Request::new(
            method.parse().unwrap(),
            MANAGEMENT_HOST,
            path,
            body.to_string(),
        ))
        .ok()
        .unwrap();
    (response.status, response.json().unwrap_or_default())
}

#[test]
fn an_object_is_echoed_with_its_children_in_any_case_and_goes_with_them() {
    let azure = &mut StandIn::default();
    assert_eq!(call(azure, "GET", NETWORK, json!({})).0, 404);
    call(azure, "PUT", NETWORK, json!({"location": "West Europe"}));
    call(azure, "PUT", &format!("{NETWORK}/subnets/a"), json!({}));
    let (_, network) = call(azure, "GET", &NETWORK.to_lowercase(), json!({}));
    assert_eq!(
        [
            &network["location"],
            &network["properties"]["subnets"][0]["name"]
        ],
        ["westeurope", "a"]
    );
    assert_eq!(
        call(
            azure,
            "GET",
            "/subscriptions/s/resourceGroups/g/resources",
            json!({})
        )
        .1["value"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    call(azure, "DELETE", NETWORK, json!({}));
    assert_eq!(
        call(azure, "GET", &format!("{NETWORK}/subnets/a"), json!({})).0,
        404
    );
}

#[test]
fn odd_requests_get_an_answer_or_a_gap() {
    for (method, path) in ["GET", "PUT", "PATCH", "POST", "DELETE"]
        .into_iter()
        .flat_map(|it| ["/", "/a", "/providers", "/a/b/providers", NETWORK].map(|path| (it, path)))
    {
        let answer = StandIn::default().answer(&Request::new(
            method.parse().unwrap(),
            MANAGEMENT_HOST,
            path,
            r#"{"properties": 1}"#,
        ));
        assert!(answer.is_err() || answer.is_ok_and(|it| it.status < 500));
    }
}
