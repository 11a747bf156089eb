//! The endpoints of a storage account and of a key vault that creating things touches.

use http::Method;
use serde_json::{Value, json};

use super::{Id, StandIn, unknown};
use crate::wire::gap::Answer;
use crate::wire::message::{Request, Response, set_header};
use crate::worker::environment::store::{fill, merge, object, text};

const STORAGE: &str = ".core.windows.net";
const VAULT: &str = ".vault.azure.net";
const VERSION: &str = "00000000000040008000000000000000";

pub(super) fn is_host(host: &str) -> bool {
    host.ends_with(STORAGE) || host.ends_with(VAULT)
}

impl StandIn {
    pub(super) fn data_plane(&mut self, request: &Request) -> Answer {
        let id = Id([vec![request.host.clone()], request.segments()].concat());
        if request.host.ends_with(VAULT) {
            self.vault(request, &id)
        } else {
            self.storage(request, id)
        }
    }

    /// Echoes the body and the `x-ms-` headers of whatever was put at an address.
    fn storage(&mut self, request: &Request, id: Id) -> Answer {
        let part = request
            .parameter("comp")
            .filter(|it| it != "metadata" && (it != "properties" || id.0.len() == 1));
        let place = part
            .as_ref()
            .map_or(id.clone(), |it| id.child(&format!("?{it}")));
        let (exists, stored) = (
            id.0.len() == 1 || self.store.get(&id).is_some(),
            self.store.get(&place),
        );
        let mut response = Response::new(200, "application/xml", "");
        match request.method {
            Method::PUT if exists || request.parameter("comp").is_none() => {
                let headers = request.headers.iter().filter(|(name, _)| {
                    name.as_str().starts_with("x-ms-")
                        && !["x-ms-date", "x-ms-version"].contains(&name.as_str())
                });
                let mut saved = stored.unwrap_or_default();
                merge(
                    &mut saved,
                    object(
                        json!({"headers": headers.filter_map(|(name, it)| Some((name.as_str(), it.to_str().ok()?))).collect::<Value>()}),
                    ),
                );
                saved.extend(
                    (!request.body.is_empty()).then(|| ("body".to_owned(), request.text().into())),
                );
                self.store.put(&place, &saved)?;
                response.status = match request.parameter("comp") {
                    None => 201,
                    Some(_) if id.0.len() == 1 => 202,
                    Some(_) if request.host.contains(".queue.") => 204,
                    Some(_) => 200,
                };
            }
            Method::GET | Method::HEAD if exists => {
                let stored = stored.unwrap_or_default();
                for (name, value) in stored
                    .get("headers")
                    .and_then(Value::as_object)
                    .into_iter()
                    .flatten()
                {
                    set_header(
                        &mut response.headers,
                        name,
                        value.as_str().unwrap_or_default(),
                    );
                }
                let blank = match part.as_deref() {
                    Some("acl") => "<SignedIdentifiers/>",
                    Some(_) => "<StorageServiceProperties/>",
                    None => "",
                };
                response.body = Some(text(&stored, "body"))
                    .filter(|it| !it.is_empty())
                    .unwrap_or(blank)
                    .to_owned()
                    .into();
            }
            Method::DELETE if exists => {
                self.store.remove(&id);
                response.status = if request.host.contains(".queue.") {
                    204
                } else {
                    202
                };
            }
            Method::GET | Method::HEAD | Method::PUT | Method::DELETE => {
                return Ok(Response::new(
                    404,
                    "application/xml",
                    "<Error><Code>ResourceNotFound</Code><Message>The specified resource does not exist.</Message></Error>",
                ));
            }
            _ => return Err(unknown()),
        }
        Ok(response)
    }

    fn vault(&mut self, request: &Request, id: &Id) -> Answer {
        // A secret has one version here.
        let secret = id.up(id.0.len().saturating_sub(3));
        let body = object(serde_json::from_slice(&request.body).unwrap_or_default());
        let found = match (&request.method, id.0.get(1).map(String::as_str)) {
            (&Method::GET, None) => Some(object(json!({}))),
            (&Method::PUT | &Method::PATCH, Some("secrets")) => {
                let mut saved = self
                    .store
                    .get(&secret)
                    .filter(|_| request.method == Method::PATCH)
                    .unwrap_or_default();
                merge(&mut saved, body);
                fill(
                    &mut saved,
                    json!({"id": format!("https:/{}/{VERSION}", secret.path()), "attributes": {"enabled": true}}),
                );
                self.store.put(&secret, &saved)?;
                Some(saved)
            }
            (&Method::DELETE, Some("secrets")) => self
                .store
                .get(&secret)
                .inspect(|_| self.store.remove(&secret)),
            (&Method::DELETE, Some("deletedsecrets")) => {
                return Ok(Response::new(204, "text/plain", ""));
            }
            (&Method::GET, _) => self.store.get(&secret),
            _ => return Err(unknown()),
        };
        let missing = json!({"error": {"code": "SecretNotFound", "message": format!("{} was not found in this key vault.", secret.last())}});
        Ok(found.map_or_else(
            || Response::of_json(404, &missing),
            |it| Response::of_json(200, &it.into()),
        ))
    }
}
