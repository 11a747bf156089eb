//! The fields that a server adds to what a client sends.

use serde_json::{Value, json};

use super::address::Address;
use super::{PROJECT_NUMBER, TIME, singular};
use crate::wire::message::Request;
use crate::worker::environment::store::{Object, fill, text};

const ETAG: &str = "BwYAAAAAAAA=";

/// The APIs from before resource names: `name` is the id alone, and `selfLink` the address.
pub(super) fn lists_items(address: &Address) -> bool {
    ["compute", "sqladmin", "storage"].contains(&address.service.as_str())
}

/// `id` is a number that is this object's alone.
pub(super) fn complete(address: &Address, object: &mut Object, id: &str) {
    let (service, collection) = (address.service.as_str(), address.collection());
    let has_short_name = lists_items(address)
        || service == "dns"
        || (service == "logging" && ["sinks", "metrics", "exclusions"].contains(&collection));
    let common = match service {
        _ if has_short_name => json!({
            "name": address.last(), "id": id, "selfLink": address.link(), "etag": ETAG,
            "kind": format!("{service}#{}", singular(collection)),
        }),
        "bigquery" => json!({
            "selfLink": address.link(), "etag": ETAG, "location": "US",
            "creationTime": "1735689600000", "lastModifiedTime": "1735689600000",
        }),
        "cloudresourcemanager" if collection == "projects" => json!({"name": address.last()}),
        _ => {
            object.insert("name".to_owned(), address.name().into());
            json!({"uid": id, "etag": ETAG, "createTime": TIME, "updateTime": TIME})
        }
    };
    let particular = particular(address, object, id);
    fill(object, particular);
    fill(object, common);
}

/// The fields that follow from a creation's query.
pub(super) fn from_query(request: &Request, object: &mut Object) {
    let writer = match request.parameter("uniqueWriterIdentity").as_deref() {
        Some("true") => format!("service-{PROJECT_NUMBER}@gcp-sa-logging.iam"),
        Some(_) => "cloud-logs@system".to_owned(),
        None => return,
    };
    fill(
        object,
        json!({"writerIdentity": format!("serviceAccount:{writer}.gserviceaccount.com")}),
    );
}

fn particular(address: &Address, object: &Object, id: &str) -> Value {
    let (project, name) = (address.segment(1), address.last());
    match (address.service.as_str(), address.collection()) {
        ("compute", collection) => in_compute(collection),
        ("cloudresourcemanager", "projects") => {
            json!({"projectNumber": PROJECT_NUMBER, "lifecycleState": "ACTIVE", "state": "ACTIVE"})
        }
        ("cloudresourcemanager", "folders") => json!({"state": "ACTIVE"}),
        ("iam", "serviceAccounts") => json!({"email": name, "projectId": project, "uniqueId": id}),
        ("iam", "keys") => {
            json!({"privateKeyData": "e30=", "publicKeyData": "e30=", "validAfterTime": TIME})
        }
        ("storage", "b") => json!({
            "id": name, "kind": "storage#bucket", "projectNumber": PROJECT_NUMBER, "location": "US",
            "storageClass": "STANDARD", "metageneration": "1", "timeCreated": TIME, "updated": TIME,
            "iamConfiguration": {"uniformBucketLevelAccess": {"enabled": false}, "publicAccessPrevention": "inherited"},
        }),
        ("bigquery", "datasets") => json!({
            "id": format!("{project}:{name}"), "datasetReference": {"projectId": project, "datasetId": name},
        }),
        ("bigquery", "tables") => json!({
            "id": format!("{project}:{}.{name}", address.segment(3)),
            "type": if object.contains_key("view") { "VIEW" } else { "TABLE" },
        }),
        ("bigquery", "jobs") => json!({"status": {"state": "DONE"}}),
        ("pubsub", "subscriptions") => {
            json!({"ackDeadlineSeconds": 10, "messageRetentionDuration": "604800s"})
        }
        ("secretmanager", "versions") | ("cloudscheduler", "jobs") => json!({"state": "ENABLED"}),
        ("cloudtasks", "queues") => json!({"state": "RUNNING"}),
        ("cloudkms", "cryptoKeys") => {
            json!({"versionTemplate": {"algorithm": "GOOGLE_SYMMETRIC_ENCRYPTION", "protectionLevel": "SOFTWARE"}})
        }
        ("dns", "managedZones") => {
            json!({"nameServers": ["ns1.example.", "ns2.example."], "creationTime": TIME})
        }
        ("run", "services") if address.segment(0) == "namespaces" => json!({
            "metadata": {"generation": 1},
            "status": {"observedGeneration": 1, "url": format!("https://{name}.run.example"), "conditions": [{"type": "Ready", "status": "True"}]},
        }),
        ("run", "services") => json!({"uri": format!("https://{name}.run.example")}),
        ("sqladmin", "instances") => json!({
            "project": project, "state": "RUNNABLE", "instanceType": "CLOUD_SQL_INSTANCE",
            "connectionName": format!("{project}:{}:{name}", text(object, "region")),
            "ipAddresses": [{"type": "PRIMARY", "ipAddress": "192.0.2.1"}],
            "settings": {"settingsVersion": "1", "storageAutoResize": true},
        }),
        ("sqladmin", "users" | "databases") => {
            json!({"project": project, "instance": address.segment(3)})
        }
        _ => json!({}),
    }
}

fn in_compute(collection: &str) -> Value {
    let mut fields = match collection {
        "networks" => {
            json!({"routingConfig": {"routingMode": "REGIONAL"}, "networkFirewallPolicyEnforcementOrder": "AFTER_CLASSIC_FIREWALL"})
        }
        "subnetworks" => json!({"purpose": "PRIVATE", "stackType": "IPV4_ONLY"}),
        "firewalls" => {
            json!({"direction": "INGRESS", "priority": 1000, "logConfig": {"enable": false}})
        }
        "addresses" => {
            json!({"address": "192.0.2.1", "addressType": "EXTERNAL", "status": "RESERVED"})
        }
        "disks" => json!({"status": "READY", "sizeGb": "10"}),
        "instanceGroupManagers" => {
            json!({"status": {"isStable": true, "versionTarget": {"isReached": true}}})
        }
        "instances" => json!({
            "status": "RUNNING", "metadata": {"fingerprint": ETAG}, "tags": {"fingerprint": ETAG}, "scheduling": {},
            "networkInterfaces": [{"name": "nic0", "networkIP": "192.0.2.2"}],
        }),
        _ => json!({}),
    };
    fields["creationTimestamp"] = TIME.into();
    fields["fingerprint"] = ETAG.into();
    fields["labelFingerprint"] = ETAG.into();
    fields
}
