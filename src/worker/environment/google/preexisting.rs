//! What exists in Google's cloud before any apply: the caller, projects, regions and public images.

use serde_json::{Value, json};

use super::address::Address;
use super::{PROJECT_NUMBER, defaults};
use crate::model::{GOOGLE_PROJECT, GOOGLE_REGION};
use crate::text::pattern;
use crate::wire::message::Request;
use crate::worker::environment::store::Object;

pub(super) fn identity(request: &Request) -> Option<Value> {
    pattern!(r"/(?:userinfo|tokeninfo)$").is_match(request.path()).then(|| {
        json!({"sub": "1", "email": format!("tfsleuth@{GOOGLE_PROJECT}.iam.gserviceaccount.com"), "email_verified": true})
    })
}

pub(super) fn object(address: &Address) -> Option<Object> {
    let segments: Vec<_> = address.segments.iter().map(String::as_str).collect();
    let fields = match (address.service.as_str(), segments.as_slice()) {
        ("cloudresourcemanager", ["projects", project])
        | ("cloudbilling", ["projects", project, "billingInfo"]) => json!({"projectId": project}),
        ("serviceusage", ["projects", _, "services", _]) => json!({"state": "DISABLED"}),
        ("storage", ["projects", _, "serviceAccount"]) => {
            json!({"email_address": format!("service-{PROJECT_NUMBER}@gs-project-accounts.iam.gserviceaccount.com")})
        }
        ("compute", ["projects", project, rest @ ..]) => return in_compute(address, project, rest),
        _ => return None,
    };
    Some(completed(address, fields))
}

fn in_compute(address: &Address, project: &str, rest: &[&str]) -> Option<Object> {
    let region_link = |region| address.up_to(2).child("regions").child(region).link();
    let fields = match rest {
        [] => json!({
            "commonInstanceMetadata": {},
            "defaultServiceAccount": format!("{PROJECT_NUMBER}-compute@developer.gserviceaccount.com"),
        }),
        ["regions", region] => {
            json!({"status": "UP", "zones": zones(address, region).map(|zone| zone.link())})
        }
        ["zones", zone] => json!({"status": "UP", "region": region_link(zone.rsplit_once('-')?.0)}),
        ["zones", _, "machineTypes" | "diskTypes", _]
        | ["global", "networks", "default"]
        | ["regions", _, "subnetworks", "default"] => json!({}),
        // Public images are in projects such as debian-cloud.
        ["global", "images", image] | ["global", "images", "family", image]
            if project.contains("-cloud") =>
        {
            let fields = json!({"family": image, "status": "READY", "diskSizeGb": "10"});
            return Some(completed(&address.up_to(4).child(image), fields));
        }
        _ => return None,
    };
    Some(completed(address, fields))
}

pub(super) fn list(address: &Address) -> Option<Vec<Object>> {
    const REGIONS: [&str; 6] = [
        GOOGLE_REGION,
        "us-east1",
        "us-west1",
        "europe-west1",
        "europe-west4",
        "asia-east1",
    ];
    let members: Vec<_> = match (
        address.service.as_str(),
        address.segments.len(),
        address.last(),
    ) {
        ("compute", 3, "regions") => REGIONS.map(|region| address.child(region)).into(),
        ("compute", 3, "zones") => REGIONS
            .iter()
            .flat_map(|region| zones(address, region))
            .collect(),
        _ => return None,
    };
    Some(members.iter().filter_map(object).collect())
}

fn zones(address: &Address, region: &str) -> [Address; 3] {
    ["a", "b", "c"].map(|letter| {
        address
            .up_to(2)
            .child("zones")
            .child(&format!("{region}-{letter}"))
    })
}

fn completed(address: &Address, fields: Value) -> Object {
    let mut object = crate::worker::environment::store::object(fields);
    defaults::complete(address, &mut object, PROJECT_NUMBER);
    object
}
