//! Strings and numbers in the forms that providers check for. The names involved say which form.

use itertools::Itertools;
use serde_json::json;

use crate::failure::signature::MADE_UP;
use crate::hcl::references::Site;
use crate::model::{AZURE_ID, Api, GOOGLE_PROJECT, ProviderFacts};
use crate::text::pattern;

const TRUST_POLICY: &str = r#"{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sts:AssumeRole","Principal":{"Service":"lambda.amazonaws.com"}}]}"#;

pub(super) fn number(name: &str) -> u64 {
    match name {
        _ if name.contains("port") => 8080,
        _ if name.contains("memory") => 512,
        _ if name.contains("cpu") => 256,
        _ if pattern!("timeout|ttl|days|seconds|storage|retention").is_match(name) => 30,
        _ => 1,
    }
}

pub(super) fn text(owner: &str, name: &str, site: &Site, index: usize) -> String {
    let name = match name {
        "id" | "arn" | "name" => format!("{}_{name}", owner.trim_end_matches('s')),
        _ => name.to_owned(),
    };
    // Letters and digits are allowed in the most places, and a name's end says the most.
    let plain = pattern!(r"[^a-z0-9]|tfsleuth")
        .replace_all(&name.to_lowercase(), "")
        .into_owned();
    let number = Some(index).filter(|it| *it > 0).iter().join("");
    let word = format!(
        "{MADE_UP}{}{number}",
        &plain[plain.len().saturating_sub(12)..]
    );
    let user = site
        .labels
        .first()
        .filter(|_| ["resource", "data", "provider"].contains(&site.kind.as_str()));
    let facts = ProviderFacts::of(user.map_or(owner, String::as_str));
    let found = [&name]
        .into_iter()
        .chain(site.path.last())
        .find_map(|name| {
            let name = name.to_lowercase().replace(['.', '-'], "_");
            let name = name.trim_end_matches('s');
            existing(facts, name, index).or_else(|| formed(name, &word, index))
        });
    found.unwrap_or(word)
}

/// A reproduction has to apply, so some values must be ones that the environment really has.
fn existing(facts: &ProviderFacts, name: &str, index: usize) -> Option<String> {
    let last = name
        .rsplit('_')
        .find(|word| !["id", "name"].contains(word))?;
    let rows = [facts, ProviderFacts::of("aws")];
    let (_, value) = rows
        .iter()
        .flat_map(|it| it.values)
        .find(|(word, _)| *word == last)?;
    Some(value.replace('#', ["a", "b", "c"][index % 3]))
}

/// A string in the form that a lower-case `name` calls for, if it calls for one, made around `word`.
fn formed(name: &str, word: &str, index: usize) -> Option<String> {
    let has = |word: &str| name.split('_').any(|part| part == word);
    Some(match name.rsplit('_').next()? {
        "arn" => arn(name, word),
        "id" if has("account") || has("owner") => format!("12345678901{}", index + 2),
        "id" if has("project") => GOOGLE_PROJECT.into(),
        "id" if has("zone") => format!("Z0000000000000000000{index}"),
        "id" | "subnet" => {
            let kinds = [
                ("subnet", "subnet"),
                ("security", "sg"),
                ("sg", "sg"),
                ("table", "rtb"),
                ("vpc", "vpc"),
            ];
            let (_, prefix) = kinds.iter().find(|(word, _)| has(word))?;
            format!("{prefix}-0000000000000000{index}")
        }
        _ if has("cidr") && has("ipv6") => format!("2001:db8:{index}::/56"),
        _ if name.contains("address_prefix") => format!("10.0.{index}.0/24"),
        _ if name.contains("address_space") => format!("10.{index}.0.0/16"),
        _ if has("cidr") && has("subnet") => format!("10.0.{index}.0/24"),
        _ if has("cidr") => format!("10.{index}.0.0/16"),
        "ip" | "ipv4" => format!("192.0.2.{}", index + 1),
        "account" => format!("12345678901{}", index + 2),
        "project" => GOOGLE_PROJECT.into(),
        "zone" | "az" if has("az") || has("availability") => {
            format!("us-east-1{}", ["a", "b", "c"][index % 3])
        }
        "email" => format!("{word}@example.com"),
        "url" | "uri" | "endpoint" => format!("https://{word}.example.com"),
        _ if ["domain", "fqdn", "host", "hostname", "dns", "zone"]
            .into_iter()
            .any(has) =>
        {
            format!("{word}.example.com")
        }
        "json" | "policy" if has("assume") || has("trust") => TRUST_POLICY.into(),
        "json" | "policy" => json!({"Version": "2012-10-17", "Statement": [
            {"Effect": "Deny", "Action": "s3:GetObject", "Resource": "*"}
        ]})
        .to_string(),
        "string" if has("secret") => "{}".into(),
        "type" if has("instance") => "t3.micro".into(),
        "version" => "1.0.0".into(),
        "member" => format!("user:{word}@example.com"),
        "rfc3339" | "timestamp" | "date" => "2030-01-01T00:00:00Z".into(),
        "duration" | "timeout" | "interval" => "30s".into(),
        "namespace" => "default".into(),
        "port" | "count" | "size" | "days" | "seconds" | "number" => number(name).to_string(),
        "password" | "secret" | "token" => format!("Placeholder-{word}-0123456789"),
        _ => return None,
    })
}

fn arn(name: &str, word: &str) -> String {
    let kinds = [
        ("policy", "iam:", "policy/"),
        ("boundary", "iam:", "policy/"),
        ("role", "iam:", "role/"),
        ("user", "iam:", "user/"),
        ("cert", "acm:us-east-1", "certificate/"),
        ("key", "kms:us-east-1", "key/"),
        ("kms", "kms:us-east-1", "key/"),
        ("topic", "sns:us-east-1", ""),
        ("queue", "sqs:us-east-1", ""),
        ("lambda", "lambda:us-east-1", "function:"),
        ("secret", "secretsmanager:us-east-1", "secret:"),
    ];
    if name.contains("bucket") {
        return format!("arn:aws:s3:::{word}");
    }
    let kind = kinds.into_iter().find(|(hint, ..)| name.contains(hint));
    let (_, service, path) = kind.unwrap_or(("", "iam:", "role/"));
    format!("arn:aws:{service}:123456789012:{path}{word}")
}

/// For an attribute that only the cloud knows. Where its form has room, it holds `serial`.
pub(crate) fn computed_text(owner: &str, name: &str, serial: u64, index: usize) -> String {
    let (facts, digits) = (ProviderFacts::of(owner), serial.to_string());
    let name = match name.trim_end_matches('s') {
        "id" | "arn" | "name" => format!(
            "{}_{}",
            owner.trim_end_matches('s'),
            name.trim_end_matches('s')
        ),
        _ if name.ends_with("address") => name.trim_end_matches("_address").to_owned(),
        singular => singular.to_owned(),
    };
    if facts.api == Api::None
        && let Some(value) = existing(facts, &name, index)
    {
        return value;
    }
    let is_azures = facts.values.iter().any(|(_, it)| *it == AZURE_ID);
    if name.ends_with("uuid") || name.ends_with("guid") || (is_azures && name.ends_with("_id")) {
        return format!("00000000-0000-4000-8000-{digits}");
    }
    if name.contains("availability_zone") {
        return format!("us-east-1{}", ["a", "b", "c"][index % 3]);
    }
    let is_place = ["region", "location", "zone", "partition"].contains(&name.as_str());
    let made = existing(facts, &name, index)
        .filter(|_| is_place)
        .or_else(|| formed(&name, &digits, index));
    match made {
        Some(id) if name.ends_with("_id") => id
            .split_once("-0000")
            .map_or(digits.clone(), |(prefix, _)| {
                format!("{prefix}-00000{digits}")
            }),
        Some(_) if name.ends_with("ip") => {
            format!("198.18.{}.{}", 100 + serial / 150 % 150, 100 + serial % 150)
        }
        Some(text) if !name.starts_with(owner) || name.ends_with("arn") => text,
        _ => digits,
    }
}

pub(crate) fn computed_number(name: &str, serial: u64) -> u64 {
    if name.ends_with("id") || name == "number" {
        serial % 1_000_000_000
    } else {
        number(name)
    }
}

/// Lists of zones and subnets are read by position, and others often through `one`.
pub(crate) fn computed_list_length(name: &str) -> usize {
    match name {
        "name_servers" => 4,
        _ if pattern!(r"^(?:ids|names)$|zone|subnet").is_match(name) => super::LIST_LENGTH,
        _ => 1,
    }
}

/// For a provider's own block. Tokens are often checked for their length and letters.
pub(crate) fn setting(name: &str) -> String {
    let is_secret = pattern!("token|key|secret").is_match(name);
    formed(name, MADE_UP, 0)
        .filter(|_| !is_secret)
        .unwrap_or_else(|| {
            if is_secret {
                "a1".repeat(20)
            } else {
                MADE_UP.to_owned()
            }
        })
}

/// Whether the text is, as a whole, a value that this generator gives for a variable or a placeholder.
pub(crate) fn is_guess(text: &str) -> bool {
    pattern!(&format!(r"^(?:(?:Placeholder-|arn:aws:\S*[:/])?(?:{MADE_UP}[a-z0-9]*|{}\d*)(?:-0123456789)?|\w+-0{{16}}\d|Z0{{19}}\d|12345678901\d)$", super::SHORT_WORD)).is_match(text)
}
