//! Signing in to Azure.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::json;

use super::message::{Request, Response};
use crate::model::AZURE_ID;

pub(crate) const SIGN_IN_HOST: &str = "login.microsoftonline.com";
/// Where azurerm asked who it is, before release 3.
pub(crate) const OLD_GRAPH_HOST: &str = "graph.windows.net";
pub(crate) const MANAGEMENT_HOST: &str = "management.azure.com";

/// Providers read the token's claims, and never check its signature.
pub(crate) fn sign_in(request: &Request) -> Option<Response> {
    if request.host == OLD_GRAPH_HOST && request.path().ends_with("/servicePrincipals") {
        let principal =
            json!({"objectType": "ServicePrincipal", "objectId": AZURE_ID, "appId": AZURE_ID});
        return Some(Response::of_json(200, &json!({"value": [principal]})));
    }
    (request.host == SIGN_IN_HOST && request.path().ends_with("/token")).then(|| {
        let parts = [json!({"alg": "none"}), json!({"oid": AZURE_ID, "tid": AZURE_ID, "appid": AZURE_ID}), json!("")];
        let token = parts.map(|it| BASE64_URL_SAFE_NO_PAD.encode(it.to_string())).join(".");
        Response::of_json(200, &json!({"access_token": token, "token_type": "Bearer", "expires_in": 86_400, "expires_on": "4102444800"}))
    })
}
