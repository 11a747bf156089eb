//! A stand-in for Azure. It knows Resource Manager's conventions, and little of any one product.

mod data_planes;
mod defaults;
#[cfg(test)]
mod tests;

use http::Method;
use serde_json::{Value, json};

use crate::model::AZURE_ID;
use crate::wire::azure::MANAGEMENT_HOST;
use crate::wire::gap::{Answer, Gap};
use crate::wire::message::{Request, Response, set_header};
use crate::worker::environment::store::{Keyed, Object, Store, fill, merge, object, text};

/// Every operation has ended by the time that it is asked about.
const OPERATION: &str = "/providers/Microsoft.Resources/operations/done";

pub(super) fn is_host(host: &str) -> bool {
    host == MANAGEMENT_HOST || data_planes::is_host(host)
}

/// An object's id, or a collection's path. Case means nothing in it.
#[derive(Clone)]
struct Id(Vec<String>);

impl Keyed for Id {
    fn key(&self) -> String {
        self.0.iter().map(|it| it.to_lowercase() + "\0").collect()
    }
}

impl Id {
    fn path(&self) -> String {
        format!("/{}", self.0.join("/"))
    }

    fn last(&self) -> &str {
        self.0.last().map_or("", String::as_str)
    }

    fn is_item(&self) -> bool {
        self.0.len().is_multiple_of(2)
    }

    fn child(&self, name: &str) -> Self {
        Self([&self.0[..], &[name.to_owned()]].concat())
    }

    fn up(&self, levels: usize) -> Self {
        Self(self.0[..self.0.len().saturating_sub(levels)].to_vec())
    }

    /// Such as `Microsoft.Network/virtualNetworks/subnets`.
    fn kind(&self) -> String {
        let providers = self
            .0
            .iter()
            .step_by(2)
            .rposition(|it| it.eq_ignore_ascii_case("providers"));
        let (namespace, rest) = providers.map_or(("Microsoft.Resources", self.0.get(2..)), |it| {
            (
                self.0.get(2 * it + 1).map_or("", String::as_str),
                self.0.get(2 * it + 2..),
            )
        });
        rest.unwrap_or_default()
            .iter()
            .step_by(2)
            .fold(namespace.to_owned(), |kind, it| format!("{kind}/{it}"))
    }
}

#[derive(Default)]
pub(super) struct StandIn {
    store: Store,
}

impl StandIn {
    pub(super) fn answer(&mut self, request: &Request) -> Answer {
        if request.host != MANAGEMENT_HOST {
            return self.data_plane(request);
        }
        if request.path() == OPERATION {
            return Ok(Response::of_json(200, &json!({"status": "Succeeded"})));
        }
        let (id, body) = (
            Id(request.segments()),
            object(serde_json::from_slice(&request.body).unwrap_or_default()),
        );
        match request.method {
            Method::GET | Method::HEAD if id.is_item() => Ok(self
                .find(&id)
                .map_or_else(|| missing(&id), |it| Response::of_json(200, &it.into()))),
            Method::GET => {
                let listed = match defaults::built_in_role(&id, request) {
                    Some((role, definition)) => {
                        self.store.put(&role, &definition)?;
                        json!({"value": [definition]})
                    }
                    None => self.list(request, &id),
                };
                Ok(Response::of_json(200, &listed))
            }
            Method::PUT => self.put(&id, body),
            Method::PATCH => match self.find(&id) {
                Some(mut current) => {
                    merge(&mut current, body);
                    self.put(&id, current)
                }
                None => Ok(missing(&id)),
            },
            Method::DELETE if self.store.get(&id).is_none() => {
                Ok(Response::new(204, "text/plain", ""))
            }
            Method::DELETE => {
                self.store.remove(&id);
                Ok(with_operation(Response::new(200, "text/plain", "")))
            }
            Method::POST => match defaults::action(id.last()) {
                Some(_)
                    if id.0.len() > 8
                        && !id.path().contains("/locations/")
                        && self.find(&id.up(1)).is_none()
                        && self.find(&id.up(3)).is_none() =>
                {
                    Ok(missing(&id.up(1)))
                }
                Some(answer) => Ok(Response::of_json(
                    200,
                    &self
                        .store
                        .get(&id.up(1))
                        .filter(|_| id.last() == "list")
                        .map_or(answer, Value::from),
                )),
                None => Err(unknown()),
            },
            _ => Err(unknown()),
        }
    }

    fn find(&self, id: &Id) -> Option<Object> {
        let Some(mut found) = self.store.get(id) else {
            return self.implicit(id);
        };
        for collection in defaults::inline_collections(&id.kind()) {
            let items = self.store.list(&id.child(collection));
            merge(
                &mut found,
                object(json!({"properties": {*collection: items}})),
            );
        }
        Some(found)
    }

    /// What exists without having been made: a subscription, a resource provider, and settings that an object has one of.
    fn implicit(&self, id: &Id) -> Option<Object> {
        let mut found = match id.0.len() {
            2 => {
                json!({"subscriptionId": id.last(), "tenantId": AZURE_ID, "displayName": "tfsleuth", "state": "Enabled", "subscriptionPolicies": {}})
            }
            4 if id.0[2].eq_ignore_ascii_case("providers") => {
                json!({"namespace": id.last(), "registrationState": "Registered", "resourceTypes": []})
            }
            _ if defaults::is_singleton(&id.kind(), id.last())
                && self.store.get(&id.up(2)).is_some() =>
            {
                json!({"properties": {}})
            }
            _ => return None,
        };
        (found["id"], found["name"]) = (id.path().into(), id.last().into());
        let mut found = object(found);
        defaults::complete(id, &mut found);
        Some(found)
    }

    fn list(&self, request: &Request, collection: &Id) -> Value {
        if let Some(stored) = self.store.get(collection) {
            return stored.into();
        }
        let mut items = self.store.list(collection);
        let is_search = collection.last() == "resources"
            || (collection.0.len() == 5 && collection.0[2] == "providers");
        if is_search {
            let filter = request
                .parameter("$filter")
                .unwrap_or_default()
                .to_lowercase();
            let is_wanted = |it: &Object| {
                let (kind, name) = (
                    text(it, "type").to_lowercase(),
                    text(it, "name").to_lowercase(),
                );
                let is_of_kind = if collection.last() == "resources" {
                    kind.matches('/').count() == 1
                        && !kind.starts_with("microsoft.resources")
                        && !kind.starts_with("microsoft.authorization")
                } else {
                    kind == collection.kind().to_lowercase()
                };
                is_of_kind
                    && [("resourcetype eq", kind), ("name eq", name)]
                        .iter()
                        .all(|(test, value)| {
                            !filter.contains(test) || filter.contains(&format!("'{value}'"))
                        })
            };
            items = self
                .store
                .all_under(&collection.up(if collection.last() == "resources" {
                    1
                } else {
                    3
                }))
                .into_iter()
                .filter(is_wanted)
                .collect();
        }

        json!({"value": items})
    }

    fn put(&mut self, id: &Id, body: Object) -> Answer {
        let is_new = self.store.get(id).is_none();
        self.save(id, body)?;
        let status = if is_new && defaults::answers_created(&id.kind()) {
            201
        } else {
            200
        };
        Ok(with_operation(Response::of_json(
            status,
            &self.find(id).unwrap_or_default().into(),
        )))
    }

    fn save(&mut self, id: &Id, mut body: Object) -> Result<(), Gap> {
        body.extend(object(
            json!({"id": id.path(), "name": id.last(), "type": id.kind()}),
        ));
        if let Some(Value::String(location)) = body.get_mut("location") {
            *location = location.to_lowercase().replace(' ', "");
        }
        fill(
            &mut body,
            json!({"properties": {"provisioningState": "Succeeded"}}),
        );
        defaults::complete(id, &mut body);
        let inline = defaults::inline_collections(&id.kind());
        let lists = body
            .get_mut("properties")
            .and_then(Value::as_object_mut)
            .into_iter()
            .flatten()
            .filter_map(|(name, it)| Some((name, it.as_array_mut()?)));
        for (collection, items) in lists.filter(|_| id.kind().starts_with("Microsoft.Network/")) {
            let is_inline = inline.contains(&collection.as_str());
            if is_inline {
                self.store.remove(&id.child(collection));
            }
            for item in items
                .iter_mut()
                .filter_map(Value::as_object_mut)
                .filter(|it| it.contains_key("name") && it.contains_key("properties"))
            {
                let child = id.child(collection).child(text(item, "name"));
                fill(
                    item,
                    json!({"id": child.path(), "properties": {"provisioningState": "Succeeded"}}),
                );
                if is_inline {
                    self.save(&child, item.clone())?;
                }
            }
        }
        self.store.put(id, &body)
    }
}

/// Without it, clients wait ten seconds before they ask.
fn with_operation(mut response: Response) -> Response {
    set_header(
        &mut response.headers,
        "azure-asyncoperation",
        &format!("https://{MANAGEMENT_HOST}{OPERATION}?api-version=2020-01-01"),
    );
    set_header(&mut response.headers, "retry-after", "1");
    response
}

fn missing(id: &Id) -> Response {
    let code = if id.0.len() == 4 {
        "ResourceGroupNotFound"
    } else {
        "ResourceNotFound"
    };
    Response::of_json(
        404,
        &json!({"error": {"code": code, "message": format!("The Resource '{}/{}' was not found.", id.kind(), id.last())}}),
    )
}

fn unknown() -> Gap {
    Gap("the Azure stand-in does not implement this".to_owned())
}
