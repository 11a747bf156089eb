//! Compute's own ways: links for references, methods as path segments, and disks made with instances.

use serde_json::{Value, json};

use super::address::Address;
use super::{StandIn, missing, unknown};
use crate::text::pattern;
use crate::wire::gap::{Answer, Gap};
use crate::worker::environment::store::{Object, fill, merge, object, text};

impl StandIn {
    pub(super) fn complete_compute(
        &mut self,
        address: &Address,
        resource: &mut Object,
    ) -> Result<(), Gap> {
        if let Some(kind @ ("region" | "zone")) = address.segment(2).strip_suffix('s') {
            resource.insert(kind.to_owned(), address.up_to(4).link().into());
        }
        if address.collection() == "instances" {
            let disks = resource
                .get_mut("disks")
                .and_then(Value::as_array_mut)
                .into_iter()
                .flatten();
            for (index, disk) in disks.filter_map(Value::as_object_mut).enumerate() {
                self.attach(address, disk, index)?;
            }
        }
        let base = address.up_to(0).link();
        resource
            .iter_mut()
            .filter(|(key, _)| *key != "description")
            .for_each(|(_, value)| link(value, &base));
        Ok(())
    }

    fn attach(
        &mut self,
        instance: &Address,
        attachment: &mut Object,
        index: usize,
    ) -> Result<(), Gap> {
        let defaults = json!({"deviceName": format!("persistent-disk-{index}"), "mode": "READ_WRITE", "type": "PERSISTENT"});
        fill(attachment, defaults);
        if text(attachment, "type") == "SCRATCH" {
            return Ok(());
        }
        if let Some(wanted) = attachment
            .remove("initializeParams")
            .filter(Value::is_object)
        {
            let address = instance.up_to(4).child("disks").child(instance.last());
            let disk = json!({
                "sourceImage": wanted["sourceImage"], "sizeGb": wanted["diskSizeGb"],
                "type": wanted["diskType"], "labels": wanted["labels"],
            });
            self.save(&address, object(disk))?;
            attachment.insert("source".to_owned(), address.link().into());
        }
        Ok(())
    }

    /// A method such as `setLabels`, which follows the resource in the path.
    pub(super) fn compute_method(&mut self, address: &Address, body: &Object) -> Answer {
        let change = object(match address.last() {
            "setTags" => json!({"tags": body}),
            "setMetadata" => json!({"metadata": body}),
            "setScheduling" => json!({"scheduling": body}),
            "setCommonInstanceMetadata" => json!({"commonInstanceMetadata": body}),
            "setLabels" => json!({"labels": body.get("labels")}),
            "stop" => json!({"status": "TERMINATED"}),
            "start" => json!({"status": "RUNNING"}),
            "setMachineType"
            | "setPrivateIpGoogleAccess"
            | "setUrlMap"
            | "setTarget"
            | "setSslCertificates"
            | "setSslPolicy"
            | "setSecurityPolicy"
            | "setEdgeSecurityPolicy"
            | "setNamedPorts"
            | "expandIpCidrRange" => body.clone().into(),
            _ => return Err(unknown()),
        });
        let target = address.parent();
        let Some(mut resource) = self.find(&target) else {
            return Ok(missing(&target));
        };
        resource.retain(|key, _| !change.contains_key(key));
        merge(&mut resource, change);
        let saved = self.save(&target, resource)?;
        self.finished(&target, saved)
    }
}

/// Compute accepts a relative reference, and gives back a link.
fn link(value: &mut Value, base: &str) {
    match value {
        Value::String(text)
            if pattern!(r"^projects/[^/]+/(?:global|regions|zones)/").is_match(text) =>
        {
            text.insert_str(0, base);
        }
        Value::Array(items) => items.iter_mut().for_each(|item| link(item, base)),
        Value::Object(members) => {
            members
                .iter_mut()
                .filter(|(key, _)| *key != "value")
                .for_each(|(_, member)| link(member, base));
        }
        _ => {}
    }
}
