//! The methods that are not create, read, update and delete.

use http::Method;
use serde_json::{Value, json};

use super::address::Address;
use super::{StandIn, TIME, found, missing, taken, unknown};
use crate::wire::gap::Answer;
use crate::wire::message::{Request, Response};
use crate::worker::environment::store::{Object, fill, object, text};

impl StandIn {
    /// `None` for a request that follows the conventions.
    pub(super) fn special(
        &mut self,
        request: &Request,
        address: &Address,
        body: &Object,
    ) -> Option<Answer> {
        if let Some(verb) = &address.verb {
            return Some(self.custom_method(address, verb, body));
        }
        let (parent, method) = (address.parent(), &request.method);
        let is_part = !address.is_item();
        Some(match (address.service.as_str(), address.last()) {
            ("compute", verb @ ("getIamPolicy" | "setIamPolicy")) => {
                self.custom_method(&parent, verb, body)
            }
            ("compute", name)
                if *method == Method::POST
                    && (parent.segments.len() > 4 || name.starts_with("set")) =>
            {
                self.compute_method(address, body)
            }
            ("compute", _) if *method == Method::GET && address.collection() == "family" => {
                Ok(self.read(address))
            }
            ("compute", _)
                if (is_part && parent.segments.len() > 4) || address.segment(2) == "aggregated" =>
            {
                Err(unknown())
            }
            ("storage", "iam") if is_part && *method == Method::GET => Ok(self.policy(&parent)),
            ("storage", "iam") if is_part => self.set_policy(&parent, body.clone()),
            ("storage", _) => return self.storage_object(request, address),
            ("dns", "changes") if *method == Method::POST => self.change_records(address, body),
            ("dns", _) if address.collection() == "changes" => Ok(found(done_change())),
            ("dns", "rrsets") if *method == Method::GET => Ok(self.records(request, address)),
            ("sqladmin", "users") if is_part && matches!(*method, Method::PUT | Method::DELETE) => {
                let user = address.child(&request.parameter("name")?);
                if *method == Method::PUT {
                    self.replace(&user, body.clone())
                } else {
                    self.delete(&user)
                }
            }
            _ => return None,
        })
    }

    fn custom_method(&mut self, address: &Address, verb: &str, body: &Object) -> Answer {
        match (address.service.as_str(), verb) {
            (_, "getIamPolicy") => Ok(self.policy(address)),
            (_, "setIamPolicy") => self.set_policy(
                address,
                body.get("policy")
                    .cloned()
                    .map_or_else(|| body.clone(), object),
            ),
            (_, "testIamPermissions") => Ok(found(body.clone())),
            ("serviceusage", "enable") => {
                self.replace(address, object(json!({"state": "ENABLED"})))
            }
            ("serviceusage", "disable") => self.delete(address),
            ("serviceusage", "batchEnable") => {
                let ids = body
                    .get("serviceIds")
                    .and_then(Value::as_array)
                    .into_iter()
                    .flatten();
                for id in ids.filter_map(Value::as_str) {
                    self.save(&address.child(id), object(json!({"state": "ENABLED"})))?;
                }
                self.finished(address, Object::new())
            }
            ("secretmanager", "addVersion") if self.find(address).is_none() => Ok(missing(address)),
            ("secretmanager", "addVersion") => {
                let versions = address.child("versions");
                let number = self.store.list(&versions).len() + 1;
                self.replace(&versions.child(&number.to_string()), body.clone())
            }
            ("secretmanager", "access") => Ok(self.read(address)),
            ("iam", "enable" | "disable") => {
                self.set_field(address, "disabled", (verb == "disable").into())
            }
            ("cloudtasks", "resume") => self.set_field(address, "state", "RUNNING".into()),
            (_, "enable" | "resume") => self.set_field(address, "state", "ENABLED".into()),
            (_, "disable") => self.set_field(address, "state", "DISABLED".into()),
            (_, "pause") => self.set_field(address, "state", "PAUSED".into()),
            (_, "destroy") => self.set_field(address, "state", "DESTROYED".into()),
            _ => Err(unknown()),
        }
    }

    fn set_field(&mut self, address: &Address, key: &str, value: Value) -> Answer {
        let Some(mut resource) = self.find(address) else {
            return Ok(missing(address));
        };
        resource.insert(key.to_owned(), value);
        self.replace(address, resource)
    }

    /// Anything has a policy, since a configuration often grants roles on what it did not create.
    fn policy(&self, owner: &Address) -> Response {
        let mut policy = self
            .store
            .get(&self.policy_address(owner))
            .unwrap_or_default();
        fill(&mut policy, json!({"version": 1, "etag": "ACAB"}));
        found(policy)
    }

    fn set_policy(&mut self, owner: &Address, policy: Object) -> Answer {
        self.store.put(&self.policy_address(owner), &policy)?;
        Ok(self.policy(owner))
    }

    fn policy_address(&self, owner: &Address) -> Address {
        self.resolved(owner).child("iamPolicy")
    }

    fn change_records(&mut self, changes: &Address, change: &Object) -> Answer {
        let records = |key: &str| {
            let listed = change
                .get(key)
                .and_then(Value::as_array)
                .into_iter()
                .flatten();
            listed.filter_map(Value::as_object).map(|record| {
                let id = format!("{} {}", text(record, "name"), text(record, "type"));
                (changes.parent().child("rrsets").child(&id), record)
            })
        };
        records("deletions").for_each(|(address, _)| self.store.remove(&address));
        for (address, record) in records("additions") {
            if self.store.get(&address).is_some() {
                return Ok(taken(&address));
            }
            self.store.put(&address, record)?;
        }
        Ok(found(done_change()))
    }

    fn records(&self, request: &Request, address: &Address) -> Response {
        let mut records = self.store.list(address);
        for key in ["name", "type"] {
            if let Some(wanted) = request.parameter(key) {
                records.retain(|record| text(record, key) == wanted);
            }
        }
        Response::of_json(200, &json!({"rrsets": records}))
    }
}

fn done_change() -> Object {
    object(json!({"id": "1", "status": "done", "startTime": TIME}))
}
