use crate::failure::read_printed;
use crate::model::{Diagnostic, Panic, Severity};

fn summaries(text: &str) -> Vec<String> {
    read_printed(text)
        .diagnostics
        .into_iter()
        .map(|found| found.summary)
        .collect()
}

#[test]
fn a_frame_and_the_bare_form_give_the_same_parts() {
    let bare = "Error: Invalid index\n\n  with a_b.c[\"x\"],\n  on sub\\main.tf line 7, in resource \"a_b\" \"c\":\n   7:   x = var.l[\n   8:   0]\n    ├────────\n    │ var.l is empty list\n\nThe key is\nwrong.\n";
    let framed = format!(
        "╷\n{}╵\n",
        bare.lines()
            .map(|line| format!("│ {line}\n"))
            .collect::<String>()
    );
    let expected = Diagnostic {
        severity: Severity::Error,
        summary: "Invalid index".into(),
        detail: "The key is\nwrong.".into(),
        address: Some("a_b.c[\"x\"]".into()),
        file: Some("sub/main.tf".into()),
        line: Some(7),
        context: Some("resource \"a_b\" \"c\"".into()),
        code: Some("  x = var.l[\n  0]".into()),
        values: vec!["var.l is empty list".into()],
    };
    for text in [bare, &framed, &bare.replace("├─", "|--").replace('│', "|")] {
        assert_eq!(
            read_printed(text).diagnostics,
            std::slice::from_ref(&expected),
            "{text}"
        );
    }
}

#[test]
fn only_an_error_of_its_own_counts() {
    assert_eq!(
        summaries(
            "╷\n│ Error: outer\n│ \n│ Error: inner\n╵\nError: Process completed with exit code 1."
        ),
        ["outer"]
    );
    assert_eq!(
        summaries("│ Error: one\n│ \n│ Error: two\n"),
        ["one", "two"]
    );
    assert_eq!(
        summaries("Error: one\n\nIt said:\nError: inner\n\nError: two\n"),
        ["one", "two"]
    );
}

#[test]
fn a_warning_is_kept_as_one() {
    assert_eq!(
        read_printed("Warning: Deprecated\n").diagnostics[0].severity,
        Severity::Warning
    );
}

#[test]
fn old_engines_nest_their_errors() {
    let text = "Error: Error applying plan:\n\n2 error(s) occurred:\n\n* a_b.c[1]: 1 error(s) occurred:\n\n* a_b.c.1: denied\n\tstatus code: 403\n* provider.a: no region\n\nTerraform does not automatically rollback in the face of errors.\n";
    let found = read_printed(text).diagnostics;
    let parts: Vec<_> = found
        .iter()
        .map(|found| {
            (
                found.address.as_deref(),
                found.summary.as_str(),
                found.detail.as_str(),
            )
        })
        .collect();
    assert_eq!(
        parts,
        [
            (Some("a_b.c[1]"), "denied", "status code: 403"),
            (None, "provider.a: no region", "")
        ]
    );
}

#[test]
fn indented_json_is_read() {
    let text = "{\n  \"valid\": false,\n  \"diagnostics\": [\n    {\n      \"severity\": \"error\",\n      \"summary\": \"Bad\"\n    }\n  ]\n}\n";
    assert_eq!(summaries(text), ["Bad"]);
}

#[test]
fn a_panic_names_its_first_frame_in_the_provider() {
    let trace = "panic: boom [recovered]\n\tpanic: boom\n\ngoroutine 1 [running]:\n\
        github.com/a/terraform-provider-b/vendor/c.Set(0x1)\n\t/v/c.go:1 +0x1\n\
        github.com/a/terraform-provider-b/internal.(*thing[...]).Read(0x1, {0x2?, 0x3})\n\t/src/thing.go:42 +0x1f\n";
    let expected = Panic {
        message: "boom".into(),
        provider: Some("b".into()),
        function: Some("github.com/a/terraform-provider-b/internal.(*thing[...]).Read".into()),
        location: Some("/src/thing.go:42".into()),
    };
    assert_eq!(read_printed(&trace.repeat(2)).panics, [expected]);
}

#[test]
fn a_provider_may_call_its_module_anything() {
    let trace = "Stack trace from the terraform-provider-b_v1.0.0 plugin:\n\npanic: boom\n\ngoroutine 1 [running]:\nnet/url.Parse(0x1)\n\t/go/url.go:1\nexample.com/b/api.read(0x1)\n\t/src/api.go:2\n";
    let panic = read_printed(trace).panics.remove(0);
    assert_eq!(
        (panic.provider.as_deref(), panic.function.as_deref()),
        (Some("b"), Some("example.com/b/api.read"))
    );
}

#[test]
fn a_range_in_a_query_is_no_colour() {
    assert_eq!(
        summaries("[31mError: [0mrate(x[5m]) at y[0]"),
        ["rate(x[5m]) at y[0]"]
    );
}

#[test]
fn a_library_is_the_place_of_a_panic_only_in_a_whole_trace() {
    let cut = "Stack trace from the terraform-provider-b_v1.0.0 plugin:\n\npanic: boom\n\ngoroutine 1 [running]:\nnet/url.Parse(0x1)\n\t/go/url.go:1\n";
    let whole =
        format!("{cut}google.golang.org/grpc.(*Server).handleStream(0x1)\n\t/go/server.go:2\n");
    let place = |trace: &str| read_printed(trace).panics.remove(0).function;
    assert_eq!(
        [place(cut), place(&whole)],
        [None, Some("net/url.Parse".into())]
    );
}

#[test]
fn a_source_line_with_no_number_is_no_part_of_the_message() {
    let text = "Error: Too few\n\non <redacted> line 4, in resource \"a_b\" \"c\":\n  rule {\n\nAt least 1 is required.\n";
    let found = read_printed(text).diagnostics.remove(0);
    assert_eq!(found.code.as_deref(), Some("rule {"));
    assert_eq!(found.detail, "At least 1 is required.");
}
