use super::changelog::{later_entries, next_fix, upgrade_guide};
use super::source::{
    Registered, SourceLine, files_of, operation, panicking_function, registered, writers,
};
use super::*;

fn clues(title: &str, error: &str) -> Clues {
    let report = format!(
        "# {title}\n\nTerraform v1.9.0\n+ provider registry.terraform.io/hashicorp/acme v2.1.0\n\nIt works on 1.9.0 of acme.\n\n\
        ```\nError: {error}\n\n  with acme_disk_pool.main,\n  on main.tf line 1, in resource \"acme_disk_pool\" \"main\":\n```\n"
    );
    Clues::of(&crate::intake::read(&report), "acme", None)
}

fn paths(all: &str) -> Vec<String> {
    all.split(' ').map(str::to_owned).collect()
}

#[test]
fn a_resources_file_is_found_in_each_providers_layout() {
    let pool = &clues("It fails", "no").resources[0];
    for own in [
        "acme/resource_acme_disk_pool.go",
        "a/resource_arm_disk_pool.go",
        "a/disk_pool_resource.go",
        "service/disk/pool.go",
    ] {
        let all = paths(&format!(
            "{own} a/disk_pool_data_source.go a/disk_pool_resource_test.go a/disk_pool_rule_resource.go vendor/disk_pool.go"
        ));
        assert_eq!(files_of(pool, &all), [own]);
    }
}

#[test]
fn words_that_many_files_share_count_only_beside_the_resource() {
    let clues = clues(
        "It fails",
        r#"waiting for the quota of the region "north": denied"#,
    );
    let line = |file: &str, text: &str| SourceLine {
        file: file.to_owned(),
        line: 1,
        text: text.to_owned(),
    };
    let shared = r#"return fmt.Errorf("waiting for the quota of the region %q: %+v", region, err)"#;
    let lines = vec![
        line("net/quota.go", shared),
        line("disk/quota.go", shared),
        line(
            "disk/pool.go",
            r#"return fmt.Errorf("waiting for the deletion of %s", id)"#,
        ),
        line(
            "disk/pool.go",
            r#"log.Printf("waiting for the quota of the region %q", region)"#,
        ),
    ];
    assert_eq!(
        writers(&clues, lines.clone(), &[&"disk/pool.go".to_owned()]),
        lines[1..2]
    );
    assert_eq!(writers(&clues, lines, &[]), []);
}

#[test]
fn an_entry_must_be_later_and_name_both_the_resource_and_the_matter() {
    let changelog = "## 2.3.0\n* `acme_disk_pool` - add `zone`\n* `acme_disk_pool_rule` - fix `tier_name`\n\
        ## 2.2.0 (May)\n* `acme_disk_pool` - allow any `sku.tier_name` ([#7](https://example.com/7))\n\
        ## 2.1.0\n* `acme_disk_pool` - add `tier_name`\n";
    let files = [("CHANGELOG.md".to_owned(), changelog.to_owned())];
    let found = later_entries(
        &clues("It fails", "expected sku.0.tier_name to be one of [a]"),
        &files,
    );
    let found: Vec<_> = found
        .iter()
        .map(|it| format!("{} {} {}", it.line, it.release, it.text))
        .collect();
    assert_eq!(
        found,
        ["5 2.2.0 `acme_disk_pool` - allow any `sku.tier_name`"]
    );
}

#[test]
fn the_upgrade_guide_is_that_of_the_major_version_moved_to() {
    let all = paths("docs/guides/version_3_upgrade.md docs/guides/2.0-upgrade-guide.md");
    let mut clues = clues("It fails", "no");
    assert_eq!(upgrade_guide(&clues, &all), Some(&all[1]));
    clues.earlier = "2.0.0".parse().ok();
    assert_eq!(upgrade_guide(&clues, &all), None);
}

#[test]
fn a_go_package_in_an_error_is_no_argument() {
    let clues = clues("It fails", "storage.PoolsClient#Get: `tier_name` is unset");
    assert_eq!(clues.likeness("Upgrade the `storage` package"), None);
    assert!(clues.likeness("Default `tier_name`").is_some());
}

fn entries(report: &str, changelog: &str) -> Vec<String> {
    let clues = Clues::of(&crate::intake::read(report), "acme", None);
    let files = [("CHANGELOG.md".to_owned(), changelog.to_owned())];
    let found = later_entries(&clues, &files);
    found.iter().map(|it| it.release.to_string()).collect()
}

#[test]
fn a_crash_with_no_trace_finds_its_fix_by_the_title_and_the_affected_resource() {
    let changelog = "## 2.3.0\n* `acme_group` - fix a crash\n## 2.2.0\n* `acme_disk_pool` - fix a panic\n\
        ## 2.0.0\n* `acme_disk_pool` - fix a crash\n";
    for program in ["acme", "acme-beta"] {
        let report = format!(
            "# terraform-provider-{program}_v2.1.0_x5 plugin crashed\n\n### Affected Resource(s)\n\nacme_disk_pool\n\n\
            ```hcl\nresource \"acme_group\" \"main\" {{}}\n```\n"
        );
        assert_eq!(entries(&report, changelog), ["2.2.0"], "{program}");
    }
}

#[test]
fn with_no_release_only_an_entry_that_quotes_the_error_counts() {
    let changelog = "## 2.3.0\n* `acme_disk_pool` - add `tier_name`\n\
        ## 2.2.0\n* `acme_disk_pool` - fix \"lease expired before commit\"\n";
    let report = "# acme_disk_pool with `tier_name`: Error: Lease expired before commit\n";
    assert_eq!(entries(report, changelog), ["2.2.0"]);
}

#[test]
fn a_panic_in_a_closure_is_in_the_function_around_it() {
    let mut clues = clues("It fails", "no");
    clues.panic = Some(Panic {
        function: Some("example.com/acme/pools.expandTiers.func1".to_owned()),
        ..Panic::default()
    });
    assert_eq!(
        panicking_function(&clues).as_deref(),
        Some("func expandTiers(")
    );
}

#[test]
fn of_a_resources_later_crashes_only_the_next_is_a_lead() {
    let changelog = "## 2.9.0\n* `acme_disk_pool` - fix a crash\n## 2.3.0\n* `acme_disk_pool` - fix a panic\n\
        ## 2.2.0\n* `acme_disk_pool` - add `crash_loop`\n";
    let report = "# acme_disk_pool: terraform-provider-acme_v2.1.0 crashed\n";
    assert_eq!(entries(report, changelog), ["2.3.0"]);
}

#[test]
fn a_plain_word_of_the_title_is_an_argument_only_if_the_resource_declares_it() {
    let mut clues = clues("The sku of my pool is refused", "no");
    let line = |text: &str| SourceLine {
        file: "pool.go".to_owned(),
        line: 1,
        text: text.to_owned(),
    };
    assert_eq!(clues.likeness("Widen `sku`"), None);
    clues.add_declared(&[line(r#""sku": {"#), line(r#""size": {"#)]);
    assert!(clues.likeness("Widen `sku`").is_some());
    assert_eq!(clues.likeness("Widen `size`"), None);
}

#[test]
fn a_refused_constant_finds_the_entry_that_allows_it() {
    let clues = clues("It fails", "expected one of [a], got COLD_LINE");
    assert!(clues.likeness("Allow COLD_LINE").is_some());
}

#[test]
fn a_type_that_is_only_looked_up_has_the_data_sources_file() {
    let report = "# acme_disk_pool fails\n\n```hcl\ndata \"acme_disk_pool\" \"a\" {}\n```\n";
    let clues = Clues::of(&crate::intake::read(report), "acme", None);
    let all = paths("a/disk_pool_resource.go a/disk_pool_data_source.go");
    assert_eq!(clues.resources.len(), 1);
    assert_eq!(files_of(&clues.resources[0], &all), [&all[1]]);
}

fn source_line(file: &str, text: &str) -> SourceLine {
    SourceLine {
        file: file.to_owned(),
        line: 1,
        text: text.to_owned(),
    }
}

#[test]
fn a_type_is_found_in_a_title_that_does_not_write_it_in_full() {
    let pages =
        paths("docs/r/disk.md docs/r/disk_pool.md docs/r/disk_pool_rule.md docs/d/disk_pool.md");
    for (title, expected) in [
        ("r/disk_pool fails", "acme_disk_pool"),
        ("r/disk fails", "acme_disk"),
        ("Cannot resize a Disk Pool", "acme_disk_pool"),
        ("Crash in expandDiskPoolRuleTiers", "acme_disk_pool_rule"),
        ("The diskpool data source fails", "data acme_disk_pool"),
        ("My disk is full", ""),
    ] {
        let mut clues = Clues::of(&crate::intake::read(&format!("# {title}\n")), "acme", None);
        clues.find_resources("acme", &pages);
        let named =
            |it: &Resource| format!("{}{}", if it.is_data { "data " } else { "" }, it.type_name);
        assert_eq!(
            clues.resources.iter().map(named).join(" "),
            expected,
            "{title}"
        );
    }
}

#[test]
fn an_error_in_a_librarys_words_leads_to_the_function_that_does_what_failed() {
    let own = [
        "resourcePoolCreateUpdate(d",
        "(r Pool) Read()",
        "expandPoolDelete(d",
    ]
    .map(|it| source_line("pool.go", &format!("func {it}")));
    for (error, expected) in [
        ("updating the pool: 400", Some(&own[0])),
        ("retrieving the pool: 500", Some(&own[1])),
        ("deleting the pool: 409", None),
        ("the pool is busy", None),
    ] {
        assert_eq!(
            operation(&clues("It fails", error), &own).as_ref(),
            expected,
            "{error}"
        );
    }
}

#[test]
fn a_file_with_another_name_is_found_where_its_type_is_registered() {
    let pool = &clues("It fails", "no").resources[0];
    let table = |function| {
        source_line(
            "provider.go",
            &format!("\t\"acme_disk_pool\": {function}(),"),
        )
    };
    let opening = Registered::By("func resourcePool(".to_owned());
    assert_eq!(registered(pool, &table("disk.resourcePool")), Some(opening));
    assert_eq!(registered(pool, &table("dataSourcePool")), None);
    let method = source_line("pool.go", "\treturn \"acme_disk_pool\"");
    assert_eq!(registered(pool, &method), Some(Registered::In("pool.go")));
}

#[test]
fn a_fix_in_other_words_counts_only_if_it_is_alone_and_came_next() {
    let next = |changelog: &str| {
        let files = [(
            "CHANGELOG.md".to_owned(),
            changelog.replace('@', "* `acme_disk_pool` -"),
        )];
        next_fix(&clues("It fails", "no"), &files).map(|it| it.line)
    };
    assert_eq!(
        next("## 2.2.0\nFEATURES:\n@ a\n\nBUG FIXES:\n@ b\n"),
        Some(6)
    );
    assert_eq!(
        next("## 2.2.0\nBUG FIXES:\n@ a\n## 2.1.1\nBUG FIXES:\n@ b\n"),
        Some(6)
    );
    assert_eq!(next("## 2.2.0\nBUG FIXES:\n@ a\n@ b\n"), None);
    assert_eq!(next("## 2.3.0\nBUG FIXES:\n@ a\n"), None);
}

#[test]
fn what_could_be_said_of_any_report_is_no_lead() {
    let crash = "# acme_disk_pool: terraform-provider-acme_v2.1.0 crashed\n";
    assert!(entries(crash, "## 4.0.0\n* `acme_disk_pool` - fix a crash\n").is_empty());
    let undated = "# acme_disk_pool: `tier_name` and `tier_size` conflict\n";
    assert!(
        entries(
            undated,
            "## 1.2.0\n* `acme_disk_pool` - added `tier_name` and `tier_size`\n"
        )
        .is_empty()
    );

    let mut clues = clues("It fails", "creating pool a: denied");
    let line = source_line(
        "pool.go",
        r#"return fmt.Errorf("creating %s: %w", id, err)"#,
    );
    let found = |clues: &Clues| writers(clues, vec![line.clone()], &[&line.file]).len();
    assert_eq!(found(&clues), 1);
    clues.release = None;
    assert_eq!(found(&clues), 0);
}
