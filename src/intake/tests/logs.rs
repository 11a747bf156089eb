//! Errors, plans and HTTP among the lines of a log.

use crate::intake::read;
use crate::model::Action;

const ERROR: &str = "Error: Invalid index\n\n  with aws_eip.a[0],\n  on main.tf line 2, in resource \"aws_eip\" \"a\":\n   2:   x = y[0]\n\nThe key is wrong.\n";

fn prefixed(prefix: &str, text: &str) -> String {
    text.lines()
        .map(|line| format!("{prefix}{line}\n"))
        .collect()
}

#[test]
fn an_error_is_the_same_behind_any_prefix() {
    let bare = read(ERROR).errors.remove(0).diagnostic;
    assert_eq!(
        (bare.detail.as_str(), bare.code.as_deref()),
        ("The key is wrong.", Some("  x = y[0]"))
    );
    for prefix in [
        "│ ",
        "> > ",
        "\x1b[31m│\x1b[0m ",
        "\u{fffd}[31m│\u{fffd}[0m ",
        "2024-01-02T03:04:05.6789012Z ",
        "INFO 2024-01-02T03:04:05.6Z [deploy 3/5] ",
        "[2024-01-02T03:04:05.678Z] ",
        "infra_1  | ",
        "[TERRAFORM_CONSOLE] [INFO] ",
        "03:04:05.678 STDERR [unit] terraform: ",
        "Step #2 - \"plan\": ",
        "TestVpc 2024-01-02T03:04:05Z logger.go:66: ",
        "#12 3.456 ",
    ] {
        let errors = read(&prefixed(prefix, ERROR)).errors;
        assert_eq!(
            errors
                .iter()
                .map(|error| &error.diagnostic)
                .collect::<Vec<_>>(),
            [&bare],
            "{prefix}"
        );
    }
}

#[test]
fn what_a_job_prints_next_is_no_part_of_an_error() {
    let log = prefixed(
        "[RUN-1] ",
        "Error: creating Queue: denied\n\nUploading artifacts\n",
    );
    assert_eq!(read(&log).errors[0].diagnostic.detail, "");
}

#[test]
fn repeats_are_counted_once_for_each_resource() {
    let on = |name: &str| {
        format!(
            "Error: creating Queue ({name}): denied, RequestID: 0000000{}-0000-0000-0000-000000000000\n\n  with aws_sqs_queue.{name},\n\n",
            name.len()
        )
    };
    let reading = read(&["one", "three", "one"].map(on).concat());
    assert_eq!(reading.errors.len(), 1);
    assert_eq!(
        reading.errors[0].addresses,
        ["aws_sqs_queue.one", "aws_sqs_queue.three"]
    );
    assert_eq!(reading.errors[0].count, 2);
}

#[test]
fn the_reporters_words_are_no_part_of_an_error() {
    for text in [
        "```\nError: boom\n```\nGoing back helps.",
        "Error: boom\n\nI have no idea why.",
        "Error: boom\nany ideas?",
        "Error: boom\nWorked fine with 5.9.0.",
        "    Error: boom\n\nRemoving the template fixes it.",
        "```shell\nError: boom\n\nI have no idea why.\n```",
    ] {
        let diagnostic = read(text).errors.remove(0).diagnostic;
        assert_eq!(
            (diagnostic.summary.as_str(), diagnostic.detail.as_str()),
            ("boom", ""),
            "{text}"
        );
    }
}

#[test]
fn one_error_quoted_in_several_ways_is_one_error() {
    let flattened = prefixed("│ ", ERROR).replace('\n', " ");
    for text in [
        format!("It says ╷ {flattened}╵ and stops."),
        format!("Error: Invalid ind...\n### Debug Output\n{ERROR}"),
        format!("### Expected Behavior\nError: Empty list\n### Actual Behavior\n{ERROR}"),
    ] {
        let errors = read(&text).errors;
        let seen: Vec<_> = errors
            .iter()
            .map(|error| (error.diagnostic.summary.as_str(), error.diagnostic.line))
            .collect();
        assert_eq!(seen, [("Invalid index", Some(2))], "{text}");
    }
}

#[test]
fn an_error_that_lost_its_label_is_still_found() {
    for (text, summary) in [
        (
            "```\nUnsupported argument\n\n  on main.tf line 2:\n```",
            "Unsupported argument",
        ),
        (
            "error creating Queue: denied",
            "error creating Queue: denied",
        ),
        (
            "2024-01-02T03:04:05.678Z [ERROR] vertex \"a_b.c\" error: denied",
            "denied",
        ),
    ] {
        assert_eq!(read(text).errors[0].diagnostic.summary, summary);
    }
}

#[test]
fn a_plan_gives_changed_and_forcing_attributes() {
    let plan = r#"
  # a_b.drifted has changed
  ~ resource "a_b" "drifted" {
      ~ size = 1 -> 2
    }

  # module.m["x"].a_b.c must be replaced
+/- resource "a_b" "c" {
      ~ id     = "1" -> (known after apply)
      ~ policy = jsonencode(
          ~ {
              ~ Version = "1" -> "2"
            } # forces replacement
        )
      ~ script = <<-EOT
          - echo {
        EOT
      ~ rule {
            name  = "kept"
          ~ ports = [ # forces replacement
              + 443,
            ]
        }
    }

-/+ a_b.old (new resource required)
      id:          "1" => <computed> (forces new resource)
      rule.0.port: "80" => "443" (forces new resource)
"#;
    let planned = read(plan).planned;
    let [new, old] = &planned[..] else {
        panic!("{planned:?}")
    };
    assert_eq!(
        (new.address.as_str(), new.action),
        ("module.m[\"x\"].a_b.c", Action::Replace)
    );
    assert_eq!(new.attributes, ["policy", "script", "rule.ports"]);
    assert_eq!(new.forcing, ["policy", "rule.ports"]);
    assert_eq!(old.forcing, ["rule.port"]);
}

#[test]
fn interleaved_requests_find_their_own_responses() {
    let request = |name: &str| {
        format!(
            "2024/01/02 03:04:05 [DEBUG] Google API Request Details:\n---[ REQUEST ]---\nGET /v1/topics/{name} HTTP/1.1\nHost: pubsub.example\nAuthorization: Bearer abcdef123456\n\n-----------\n"
        )
    };
    let response = |status: u16, name: &str| {
        format!(
            "2024/01/02 03:04:05 [DEBUG] Google API Response Details:\n---[ RESPONSE ]---\nHTTP/1.1 {status} x\nTransfer-Encoding: chunked\n\n1a\n{{\"name\": \"{name}\"}}\n0\n-----------\n"
        )
    };
    let log = [
        request("first"),
        request("second"),
        response(404, "second"),
        response(200, "first"),
    ]
    .concat();
    let exchanges = read(&prefixed(
        "2024-01-02T03:04:05.678Z [DEBUG] provider.terraform-provider-google_v6.1.0_x5: ",
        &log,
    ))
    .exchanges;
    let seen: Vec<_> = exchanges
        .iter()
        .map(|exchange| {
            (
                exchange.path.as_str(),
                exchange.status,
                exchange.response_body.as_str(),
            )
        })
        .collect();
    assert_eq!(
        seen,
        [
            ("/v1/topics/second", 404, r#"{"name": "second"}"#),
            ("/v1/topics/first", 200, r#"{"name": "first"}"#)
        ]
    );
    assert!(exchanges[0].request_headers.is_empty());
}

#[test]
fn the_first_aws_sdk_logs_a_body_after_its_headers() {
    let entry = "2024-01-02T03:04:05.678Z [INFO]  provider.terraform-provider-aws_v3.31.0: 2024/01/02 03:04:05 [DEBUG] [aws-sdk-go]";
    let log = format!(
        "{entry} DEBUG: Request iam/GetRole Details:\n---[ REQUEST POST-SIGN ]---\nPOST / HTTP/1.1\nHost: iam.example\n\nAction=GetRole\n-----------: timestamp=x\n\
         {entry} DEBUG: Response iam/GetRole Details:\n---[ RESPONSE ]---\nHTTP/1.1 404 Not Found\n\n-----------: timestamp=x\n\
         {entry} <Error>\n  <Code>NoSuchEntity</Code>\n</Error>: timestamp=x\n\nWhat do I do?"
    );
    let exchange = read(&log).exchanges.remove(0);
    assert_eq!(
        (exchange.request_body.as_str(), exchange.status),
        ("Action=GetRole", 404)
    );
    assert_eq!(
        exchange.response_body,
        "<Error>\n  <Code>NoSuchEntity</Code>\n</Error>"
    );
}

#[test]
fn a_dump_with_no_end_does_not_swallow_what_follows() {
    let entry =
        "2024-01-02T03:04:05.678Z [DEBUG] provider.terraform-provider-azurerm_v3.70.0_x5: AzureRM";
    let reading = read(&format!(
        "{entry} Request:\nGET /groups/a HTTP/1.1\nHost: azure.example\n\n{entry} Response for https://azure.example/groups/a:\nHTTP/2.0 404 Not Found\n\n{{}}\n\nresource \"a_b\" \"c\" {{}}"
    ));
    assert_eq!(reading.exchanges[0].response_body, "{}");
    assert!(reading.has_config);
}

#[test]
fn only_a_complaint_is_a_bug_report() {
    for (text, is_bug) in [
        (
            "# Tags are dropped on update\nAfter the second apply the tags are gone from the queue.",
            true,
        ),
        ("# aws_instance is recreated every time", true),
        ("# Is this a bug?\nThe plan fails for me.", true),
        ("# Support for ignore_changes fails on import", true),
        (
            "# Apply never finishes\n```\na_b.c: Still creating... [50m0s elapsed]\n```",
            true,
        ),
        (
            "# Add support for IPv6 pools\nThe API has had them since March.",
            false,
        ),
        ("# feat: expose the queue's URL", false),
        (
            "# [Enhancement]: new runtime\n```\nError: expected runtime to be one of\n```",
            false,
        ),
        ("# IPv6 pools\nIt would be great to have these.", false),
        ("# Docs: the example has a typo", false),
        ("# Release 5.0 planning\nThanks, everyone.", false),
        ("", false),
    ] {
        assert_eq!(read(text).is_bug_report, is_bug, "{text}");
    }
}
