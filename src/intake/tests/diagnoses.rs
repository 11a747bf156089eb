use std::collections::BTreeSet;

use crate::failure::diagnosis::{RULES, diagnose};
use crate::intake::read;

/// A report, and the rule that it should get.
const EXAMPLES: &[(&str, &str)] = &[
    (
        "panic: x\n\ngoroutine 1 [running]:\ngithub.com/a/terraform-provider-b/c.read(0x1)",
        "provider-panic",
    ),
    (
        "panic: x\n\ngoroutine 1 [running]:\ngithub.com/hashicorp/terraform/internal/c.eval(0x1)",
        "engine-panic",
    ),
    (
        "panic: runtime error: index out of range",
        "panic-without-trace",
    ),
    (
        "Error: Error in function call\nCall to function \"f\" failed: panic in function implementation: x",
        "function-panic",
    ),
    ("Error: Plugin did not respond", "plugin-died"),
    (
        "Error: local-exec provisioner error\ncurl: 403 Forbidden",
        "provisioner-failed",
    ),
    (
        "Error: Error acquiring the state lock\nStatusCode: 400",
        "state-locked",
    ),
    ("Error: Invalid character", "syntax-error"),
    ("Error: Unsupported argument", "schema-mismatch"),
    (
        "Error: Invalid combination of arguments",
        "argument-combination",
    ),
    (
        "Error: Reference to undeclared input variable",
        "bad-reference",
    ),
    ("Error: Invalid function argument", "invalid-argument"),
    (
        "Error: Output refers to sensitive values",
        "sensitive-value",
    ),
    (
        "Error: Invalid address to set: []string{\"a\"}",
        "provider-cannot-store",
    ),
    (
        "Error: Invalid dynamic for_each value\nCannot use a set of string value in for_each.",
        "sensitive-collection",
    ),
    ("Error: Invalid count argument", "unknown-instances"),
    ("Error: Cycle: a_b.c, a_b.d", "dependency-cycle"),
    (
        "Error: Unsupported Terraform Core version",
        "engine-incompatible",
    ),
    (
        "Error: Failed to query available provider packages\nno available releases\nmatch the given constraints",
        "version-conflict",
    ),
    (
        "Error: Failed to install provider\nthe package doesn't match any of the checksums",
        "package-mismatch",
    ),
    (
        "Error: Resource instance managed by newer provider version",
        "state-upgrade",
    ),
    (
        "Error: Cannot import non-existent remote object",
        "import-not-found",
    ),
    (
        "Error: Provider produced inconsistent result after apply\nWhen applying changes to nomad_job.a, x: Root object was present, but now absent.",
        "nomad-jobs-vanished",
    ),
    (
        "Error: Provider produced inconsistent result after apply\nRoot resource was present, but now absent.",
        "vanished-after-apply",
    ),
    (
        "Error: Provider produced inconsistent final plan",
        "inconsistent-final-plan",
    ),
    (
        "Error: Provider returned invalid result object after apply",
        "inconsistent-result",
    ),
    (
        "Error: Unexpected Identity Change: During the read",
        "resource-identity",
    ),
    (
        "Error: Unexpected response code: 500 (job \"a\" is in nonexistent node pool \"b\")",
        "nomad-node-pool-missing",
    ),
    (
        "Error: Unexpected response code: 500 (job \"a\" is in nonexistent namespace \"b\")",
        "nomad-namespace-missing",
    ),
    (
        "Error: Error waiting to create Job: `resource` not set in operation response",
        "operation-without-response",
    ),
    (
        "Error: Get \"http://localhost/api\": dial tcp [::1]:80: connect: connection refused",
        "provider-unconfigured",
    ),
    (
        "Error: error from 'nomad plan': dial tcp 127.0.0.1:4646: connect: connection refused",
        "server-needed-at-plan",
    ),
    (
        "The plan fails, as the server does not exist yet.\n```\nError: dial tcp: lookup db: no such host\n```",
        "server-needed-at-plan",
    ),
    ("Error: No valid credential sources found", "credentials"),
    (
        "Error: googleapi: Error 403: Quota exceeded for quota metric",
        "throttled",
    ),
    (
        "Error: StatusCode: 400, api error AccessDeniedException: no",
        "permission-denied",
    ),
    (
        "Error: dial tcp 127.0.0.1:8080: connect: connection refused",
        "network",
    ),
    (
        "Error: timeout while waiting for state to become 'ready'",
        "wait-timed-out",
    ),
    (
        "Error: deleting Subnet: StatusCode: 400, DependencyViolation",
        "still-in-use",
    ),
    (
        "Error: StatusCode: 409, EntityAlreadyExists: taken",
        "already-exists",
    ),
    (
        "Error: unexpected status 409 with error: AnotherOperationInProgress",
        "conflict",
    ),
    ("Error: googleapi: Error 400: bad value", "request-rejected"),
    ("Error: 503 Service Unavailable", "server-error"),
    (
        "```\n# a_b.c must be replaced\n```",
        "unexpected-replacement",
    ),
    (
        "On every plan:\n```\n# a_b.c will be updated in-place\n```",
        "perpetual-diff",
    ),
    (
        "```\noutput \"a\" { value = 1 }\n```\nI expected `1` but got `2`.",
        "wrong-value",
    ),
    ("# Apply hangs on the queue", "never-finishes"),
];

fn ids(text: &str) -> Vec<String> {
    diagnose(&read(text))
        .into_iter()
        .map(|diagnosis| diagnosis.id)
        .collect()
}

#[test]
fn each_example_gets_its_own_rule_alone() {
    for (text, id) in EXAMPLES {
        assert_eq!(ids(text), [*id], "{text}");
    }
}

#[test]
fn each_rule_has_an_example_and_is_documented() {
    let rules: BTreeSet<&str> = RULES.iter().map(|rule| rule.id.as_str()).collect();
    assert_eq!(rules, EXAMPLES.iter().map(|(_, id)| *id).collect());
    let page = include_str!("../../../docs/diagnoses.md");
    assert_eq!(
        rules.iter().find(|id| !page.contains(&format!("`{id}`"))),
        None
    );
}

#[test]
fn a_word_or_number_in_passing_fires_no_rule() {
    for text in [
        "Error: expected port to be at most 403, got 500",
        "Error: Invalid value\n\n  on main.tf line 401, in resource \"a_b\" \"throttling\":\n 401:   name = \"already exists\"",
        "Error: setting throttling_burst_limit: not a number",
        "Error: expected rate limit to be positive",
        "Error: reading Queue: StatusCode: 400, QueueNotFound",
        "Error: x509: malformed certificate",
        "Error: Invalid value for variable\nThe name already exists in the list, with status 403.",
        "Warning: Unsupported argument",
        "# [Enhancement]: new field\nError: Unsupported argument",
        "I changed the size, and it was ignored:\n```\n# a_b.c will be updated in-place\n```",
    ] {
        assert_eq!(ids(text), [""; 0], "{text}");
    }
}

#[test]
fn the_evidence_names_the_resources_and_the_frame() {
    let vanished = |name| {
        format!(
            "Error: Provider produced inconsistent result after apply\n\nWhen applying changes to nomad_job.{name}, x: Root object was present, but now absent.\n\n"
        )
    };
    let diagnoses = diagnose(&read(&["a", "b"].map(vanished).concat()));
    assert!(diagnoses[0].evidence[0].ends_with("Root object was present, but now absent."));
    assert_eq!(
        diagnoses[0].evidence[1],
        "2 resources: nomad_job.a, nomad_job.b"
    );

    let evidence = diagnose(&read(&format!("{}\n\t/c.go:3 +0x1", EXAMPLES[0].0)))
        .remove(0)
        .evidence;
    assert_eq!(
        evidence,
        [
            "panic: x",
            "first frame in the provider: github.com/a/terraform-provider-b/c.read at /c.go:3"
        ]
    );
}
