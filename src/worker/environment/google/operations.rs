//! How each API says that a change is done: with the object, or with an operation.

use serde_json::json;

use super::address::Address;
use super::{StandIn, TIME, found, missing};
use crate::wire::gap::Answer;
use crate::wire::message::Response;
use crate::worker::environment::store::{Object, fill, object};

/// APIs that answer a change with the object itself.
const IMMEDIATE: [&str; 10] = [
    "bigquery",
    "cloudkms",
    "cloudscheduler",
    "cloudtasks",
    "dns",
    "logging",
    "monitoring",
    "pubsub",
    "secretmanager",
    "storage",
];

/// APIs whose operations have a `status` and a `targetLink`, and do not hold the object.
const WITH_STATUS: [&str; 3] = ["compute", "sqladmin", "deploymentmanager"];

impl StandIn {
    pub(super) fn finished(&mut self, target: &Address, mut result: Object) -> Answer {
        let service = target.service.as_str();
        if IMMEDIATE.contains(&service) && !self.deferred {
            return Ok(found(result));
        }
        let (address, mut operation) = self.operation_on(target, &result);
        if self.deferred {
            self.store.put(&shelf(&address), &operation)?;
            operation.retain(|key, _| key != "done" && key != "response");
            operation
                .entry("status")
                .and_modify(|status| *status = "RUNNING".into());
        } else if WITH_STATUS.contains(&service) {
            self.store.put(&shelf(&address), &operation)?;
        } else {
            // Nothing says which kind of answer this method gives, so it is both: the object, and a
            // finished operation, whose name no client needs.
            operation.remove("metadata");
            fill(&mut result, operation.into());
            operation = result;
        }
        Ok(found(operation))
    }

    pub(super) fn operation(&self, address: &Address) -> Response {
        self.store
            .get(&shelf(address))
            .map_or_else(|| missing(address), found)
    }

    fn operation_on(&mut self, target: &Address, result: &Object) -> (Address, Object) {
        let scope = match target.segment(2) {
            "locations" | "regions" | "zones" => target.up_to(4),
            "global" => target.up_to(3),
            _ if target.service == "sqladmin" => target.up_to(2),
            _ => target.up_to(0),
        };
        let address = scope
            .child("operations")
            .child(&format!("operation-{}", self.store.next_id()));
        if !WITH_STATUS.contains(&target.service.as_str()) {
            let operation = json!({"name": address.name(), "done": true, "metadata": {"target": target.name()}, "response": result});
            return (address, object(operation));
        }
        let mut operation = object(json!({
            "name": address.last(), "selfLink": address.link(), "status": "DONE",
            "targetLink": target.link(), "targetProject": target.segment(1), "insertTime": TIME,
        }));
        if let Some(kind @ ("region" | "zone")) = target.segment(2).strip_suffix('s') {
            operation.insert(kind.to_owned(), scope.link().into());
        }
        (address, operation)
    }
}

/// Where an operation is kept, under whatever parent a client asks for it.
fn shelf(operation: &Address) -> Address {
    operation
        .up_to(0)
        .child("operations")
        .child(operation.last())
}
