//! What Azure adds to objects of its own accord, where providers cannot do without it.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use super::Id;
use crate::model::AZURE_ID;
use crate::wire::message::Request;
use crate::worker::environment::store::{Object, fill, object};

/// Valid base64, since clients sign with it.
const KEY: &str = "dGZzbGV1dGggbWFkZSB0aGlzIGtleSB1cCwgYW5kIGl0IG9wZW5zIG5vdGhpbmc=";

/// Children that are also listed inside their parent, and can be written either way.
pub(super) fn inline_collections(kind: &str) -> &'static [&'static str] {
    match kind.to_lowercase().trim_start_matches("microsoft.network/") {
        "virtualnetworks" => &["subnets", "virtualNetworkPeerings"],
        "networksecuritygroups" => &["securityRules"],
        "routetables" => &["routes"],
        "loadbalancers" => &[
            "backendAddressPools",
            "probes",
            "loadBalancingRules",
            "inboundNatRules",
            "frontendIPConfigurations",
            "outboundRules",
        ],
        _ => &[],
    }
}

pub(super) fn is_singleton(kind: &str, name: &str) -> bool {
    let collection = kind.rsplit('/').next().unwrap_or_default().to_lowercase();
    collection == "config"
        || collection == "soa"
        || collection == "basicpublishingcredentialspolicies"
        || (matches!(name.to_lowercase().as_str(), "default" | "current")
            && !matches!(
                collection.as_str(),
                "managementpolicies" | "inventorypolicies" | "subnets"
            ))
}

/// Their clients accept no other answer to a creation.
pub(super) fn answers_created(kind: &str) -> bool {
    [
        "roleassignments",
        "roledefinitions",
        "policyassignments",
        "policydefinitions",
    ]
    .iter()
    .any(|it| kind.to_lowercase().ends_with(it))
}

pub(super) fn complete(id: &Id, stored: &mut Object) {
    let name = id.last();
    let properties = match id.kind().to_lowercase().trim_start_matches("microsoft.") {
        "storage/storageaccounts" => {
            let tier = stored
                .get("sku")
                .and_then(|it| it["name"].as_str()?.split('_').next())
                .map(str::to_owned);
            fill(stored, json!({"sku": {"tier": tier}}));
            let endpoints: Value = ["blob", "queue", "table", "file", "dfs", "web"]
                .into_iter()
                .map(|it| (it, format!("https://{name}.{it}.core.windows.net/")))
                .collect();
            json!({"primaryEndpoints": endpoints, "primaryLocation": stored.get("location"), "accessTier": "Hot"})
        }
        "keyvault/vaults" => {
            json!({"vaultUri": format!("https://{name}.vault.azure.net/"), "softDeleteRetentionInDays": 90})
        }
        "managedidentity/userassignedidentities" => {
            json!({"principalId": AZURE_ID, "clientId": AZURE_ID, "tenantId": AZURE_ID})
        }
        "network/publicipaddresses" => json!({"ipAddress": "203.0.113.10"}),
        "network/dnszones" => {
            json!({"nameServers": ["ns1-01.azure-dns.com."], "numberOfRecordSets": 2, "maxNumberOfRecordSets": 10_000})
        }
        "network/dnszones/soa" => {
            json!({"TTL": 3600, "SOARecord": {"email": "azuredns-hostmaster.microsoft.com", "host": "ns1-01.azure-dns.com."}})
        }
        "network/privatednszones/soa" => {
            json!({"ttl": 3600, "soaRecord": {"email": "azureprivatedns-host.microsoft.com", "host": "azureprivatedns.net"}})
        }
        "network/networkinterfaces" => {
            json!({"ipConfigurations": [{"properties": {"privateIPAddress": "10.0.0.4", "primary": true}}]})
        }
        "operationalinsights/workspaces" => json!({"customerId": AZURE_ID}),
        "insights/components" => {
            json!({"AppId": AZURE_ID, "InstrumentationKey": AZURE_ID, "ConnectionString": format!("InstrumentationKey={AZURE_ID}")})
        }
        "containerregistry/registries" => json!({"loginServer": format!("{name}.azurecr.io")}),
        "authorization/roleassignments" => json!({"scope": id.up(4).path()}),
        _ => json!({}),
    };
    fill(stored, json!({"properties": properties}));
    if stored
        .get("identity")
        .and_then(|it| it["type"].as_str())
        .is_some_and(|it| it.contains("SystemAssigned"))
    {
        fill(
            stored,
            json!({"identity": {"principalId": AZURE_ID, "tenantId": AZURE_ID}}),
        );
    }
}

/// The answer to a POST. One holds the keys under every name that a product has for them.
pub(super) fn action(name: &str) -> Option<Value> {
    let name = name.to_lowercase();
    let connection = format!(
        "Endpoint=sb://tfsleuth.servicebus.windows.net/;SharedAccessKeyName=a;SharedAccessKey={KEY}"
    );
    match name.as_str() {
        "checknameavailability" => Some(json!({"nameAvailable": true})),
        "purge" | "register" | "start" | "restart" | "stop" | "deallocate" | "poweroff" => {
            Some(json!({}))
        }
        "list" => Some(json!({"properties": {}})),
        _ if name.ends_with("keys")
            || name.ends_with("credentials")
            || name.ends_with("connectionstrings") =>
        {
            Some(json!({
                "keys": [{"keyName": "key1", "value": KEY, "permissions": "Full"}, {"keyName": "key2", "value": KEY, "permissions": "Full"}],
                "primaryKey": KEY, "secondaryKey": KEY, "primarySharedKey": KEY, "secondarySharedKey": KEY, "key1": KEY, "key2": KEY,
                "primaryConnectionString": connection, "secondaryConnectionString": connection,
                "username": "tfsleuth", "passwords": [{"name": "password", "value": KEY}],
            }))
        }
        _ => None,
    }
}

/// Any role that is looked up by name exists, and is then read by its id.
pub(super) fn built_in_role(collection: &Id, request: &Request) -> Option<(Id, Object)> {
    let role = request
        .parameter("$filter")
        .filter(|_| collection.last().eq_ignore_ascii_case("roleDefinitions"))?
        .split('\'')
        .nth(1)?
        .to_owned();
    let name = Uuid::from_slice(&Sha256::digest(&role)[..16])
        .ok()?
        .to_string();
    let id = Id([
        "providers",
        "Microsoft.Authorization",
        "roleDefinitions",
        &name,
    ]
    .map(str::to_owned)
    .into());
    let definition =
        object(json!({"id": id.path(), "name": name, "properties": {"roleName": role}}));
    Some((id, definition))
}
