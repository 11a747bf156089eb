//! A stand-in for Google's APIs. It knows their conventions, and little of any one product.

mod address;
mod compute;
mod defaults;
mod methods;
mod operations;
mod preexisting;
mod storage;
#[cfg(test)]
mod tests;

use http::Method;
use serde_json::{Value, json};

use self::address::Address;
use crate::text::pattern;
use crate::wire::gap::{Answer, Gap};
use crate::wire::message::{Request, Response};
use crate::wire::{call, fields};
use crate::worker::environment::store::{Object, Store, drop_unset, merge, object, text};

const PROJECT_NUMBER: &str = "123456789012";
const TIME: &str = "2025-01-01T00:00:00Z";

/// Their resources read back so much that only the real API sets, that a stand-in would invent bugs.
const BEYOND_REACH: [&str; 4] = ["container", "composer", "dataproc", "dataflow"];

#[derive(Default)]
pub(super) struct StandIn {
    store: Store,
    /// Whether the request in hand gets an operation that must be polled.
    deferred: bool,
}

impl StandIn {
    pub(super) fn answer(&mut self, request: &Request, deferred: bool) -> Answer {
        self.deferred = deferred;
        if let Some(identity) = preexisting::identity(request) {
            return Ok(Response::of_json(200, &identity));
        }
        let address = Address::of(request)
            .filter(|address| !BEYOND_REACH.contains(&address.service.as_str()))
            .ok_or_else(unknown)?;
        if call::polls_operation(request) {
            return Ok(self.operation(&address));
        }
        let mut body = object(serde_json::from_slice(&request.body).unwrap_or_default());
        if request.method != Method::PATCH {
            drop_unset(&mut body);
        }
        if let Some(answer) = self.special(request, &address, &body) {
            return answer;
        }
        match (&request.method, address.is_item()) {
            (&Method::GET, true) => Ok(self.read(&address)),
            (&Method::GET, false) => Ok(self.list(&address)),
            (&Method::POST, false) => self.create(request, &address, body),
            (&Method::PUT, _) => self.replace(&address, body),
            (&Method::PATCH, _) => self.update(request, &address, body),
            (&Method::DELETE, true) => self.delete(&address),
            _ => Err(unknown()),
        }
    }

    fn find(&self, address: &Address) -> Option<Object> {
        self.store
            .get(&self.resolved(address))
            .or_else(|| preexisting::object(address))
    }

    fn read(&self, address: &Address) -> Response {
        self.find(address).map_or_else(|| missing(address), found)
    }

    /// Follows the two aliases in common use: `-` for a service account's project, and a secret's `latest`.
    fn resolved(&self, address: &Address) -> Address {
        let mut resolved = address.clone();
        if address.segment(1) == "-"
            && let Some(found) = pattern!(r"@([^.]+)\.iam\.").captures(address.segment(3))
        {
            found[1].clone_into(&mut resolved.segments[1]);
        }
        if address.last() == "latest" && address.collection() == "versions" {
            resolved = address
                .parent()
                .child(&self.store.list(&address.parent()).len().to_string());
        }
        resolved
    }

    /// A collection, or else something that its parent has just one of.
    fn list(&self, address: &Address) -> Response {
        if let Some(singleton) = self.find(address) {
            return found(singleton);
        }
        let items = preexisting::list(address).unwrap_or_else(|| self.store.list(address));
        let key = if defaults::lists_items(address) {
            "items"
        } else {
            address.last()
        };
        match (items.is_empty(), address.last().ends_with('s')) {
            (false, _) => Response::of_json(200, &json!({key: items})),
            (true, true) => Response::of_json(200, &json!({})),
            (true, false) => Response::of_json(200, &json!({"name": address.name()})),
        }
    }

    fn create(&mut self, request: &Request, collection: &Address, mut body: Object) -> Answer {
        // A POST to anything but a plural is a method.
        if !pattern!(r"s$|^b$").is_match(collection.last()) {
            return Err(unknown());
        }
        let id = chosen_id(request, collection, &body).unwrap_or_else(|| self.store.next_id());
        let address = collection.child(&id);
        if self.store.get(&address).is_some() {
            return Ok(taken(&address));
        }
        defaults::from_query(request, &mut body);
        self.replace(&address, body)
    }

    fn replace(&mut self, address: &Address, body: Object) -> Answer {
        let saved = self.save(address, unwrapped(address, body))?;
        self.finished(address, saved)
    }

    fn update(&mut self, request: &Request, address: &Address, body: Object) -> Answer {
        let may_be_absent = !address.is_item() || request.parameter("allowMissing").is_some();
        let Some(mut current) = self
            .find(address)
            .or_else(|| may_be_absent.then(Object::new))
        else {
            return Ok(missing(address));
        };
        let mask = request
            .parameter("updateMask")
            .unwrap_or_else(|| text(&body, "updateMask").to_owned());
        let patch = unwrapped(address, body);
        // What the mask names is replaced whole, and cleared if the patch lacks it.
        for path in mask.split(',').map(camel_case) {
            let mut keys: Vec<_> = path.split('.').collect();
            let last = keys.pop().unwrap_or_default();
            let holder = keys.iter().try_fold(&mut current, |holder, key| {
                holder.get_mut(*key)?.as_object_mut()
            });
            holder.and_then(|holder| holder.remove(last));
        }
        // With no mask, most APIs replace each field that is sent.
        if mask.is_empty() && !["storage", "sqladmin"].contains(&address.service.as_str()) {
            current.retain(|key, _| !patch.contains_key(key));
        }
        merge(&mut current, patch);
        drop_unset(&mut current);
        let saved = self.save(address, current)?;
        self.finished(address, saved)
    }

    fn delete(&mut self, address: &Address) -> Answer {
        let Some(deleted) = self.find(address) else {
            return Ok(missing(address));
        };
        self.store.remove(&self.resolved(address));
        self.finished(address, deleted)
    }

    /// Stores the object with the fields that a server adds.
    fn save(&mut self, address: &Address, mut object: Object) -> Result<Object, Gap> {
        let address = self.resolved(address);
        let kept_id = self
            .store
            .get(&address)
            .map(|old| text(&old, "id").to_owned());
        let id = kept_id
            .filter(|id| !id.is_empty())
            .unwrap_or_else(|| self.store.next_id());
        defaults::complete(&address, &mut object, &id);
        if address.service == "compute" {
            self.complete_compute(&address, &mut object)?;
        }
        self.store.put(&address, &object)?;
        Ok(object)
    }
}

/// The id that the client chose, wherever this API puts it.
fn chosen_id(request: &Request, collection: &Address, body: &Object) -> Option<String> {
    let own_key = format!("{}Id", singular(collection.last()));
    let body = Value::from(body.clone());
    if let (Some(account), "serviceAccounts") = (body["accountId"].as_str(), collection.last()) {
        return Some(format!(
            "{account}@{}.iam.gserviceaccount.com",
            collection.segment(1)
        ));
    }
    let in_query = request
        .query()
        .find(|(key, _)| {
            pattern!(r"(?:Id|_id)$").is_match(key)
                && !pattern!(r"^(?:request|project)").is_match(key)
        })
        .map(|(_, id)| id.into_owned());
    let reference = &body[format!("{}Reference", singular(collection.last()))];
    let in_body = [
        &body[&own_key],
        &reference[&own_key],
        &body["name"],
        &body["metadata"]["name"],
    ];
    let in_body = in_body
        .into_iter()
        .filter_map(Value::as_str)
        .map(|name| fields::tail(name).to_owned());
    in_query
        .into_iter()
        .chain(in_body)
        .find(|id| !id.is_empty())
}

/// Some requests wrap the object, as in `{"topic": {...}, "updateMask": "labels"}`.
fn unwrapped(address: &Address, mut body: Object) -> Object {
    match body.get_mut(&singular(address.collection())) {
        Some(Value::Object(inner)) => std::mem::take(inner),
        _ => body,
    }
}

fn singular(collection: &str) -> String {
    match collection.strip_suffix("ies") {
        Some(stem) => format!("{stem}y"),
        None => collection
            .strip_suffix('s')
            .unwrap_or(collection)
            .to_owned(),
    }
}

fn camel_case(path: &str) -> String {
    pattern!(r"_([a-z])")
        .replace_all(path.trim(), |found: &regex::Captures<'_>| {
            found[1].to_uppercase()
        })
        .into_owned()
}

fn unknown() -> Gap {
    Gap("the Google stand-in does not implement this".to_owned())
}

fn found(object: Object) -> Response {
    Response::of_json(200, &object.into())
}

fn missing(address: &Address) -> Response {
    error(
        404,
        "NOT_FOUND",
        &format!("The resource '{}' was not found", address.name()),
    )
}

fn taken(address: &Address) -> Response {
    error(
        409,
        "ALREADY_EXISTS",
        &format!("The resource '{}' already exists", address.name()),
    )
}

fn error(code: u16, status: &str, message: &str) -> Response {
    let reason = camel_case(&status.to_lowercase());
    let details = json!([{"message": message, "domain": "global", "reason": reason}]);
    Response::of_json(
        code,
        &json!({"error": {"code": code, "message": message, "status": status, "errors": details}}),
    )
}
