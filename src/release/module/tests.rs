use super::*;
use crate::release::Releases;
use crate::release::fixtures::{
    Bench, Reply, Site, assert_says, commit, failure, git, gzip, reason, repository, tar_of, zip_of,
};

async fn get(releases: &Releases, source: &str) -> Result<Fetched<Arc<RemoteModule>>> {
    releases.module(EngineKind::Terraform, source, None).await
}

/// The text of the module's own `main.tf`.
#[track_caller]
fn main_of(fetched: Result<Fetched<Arc<RemoteModule>>>) -> String {
    let module = fetched.unwrap().required().unwrap();
    module
        .files
        .text(&address::join(&module.subdirectory, "main.tf"))
        .unwrap()
}

#[tokio::test]
async fn a_registry_module_is_resolved_once_for_each_constraint() {
    let bench = Bench::new();
    bench.site.publish_module(
        "a/b/c",
        &[
            ("v1.9.0", "/1.tgz//*"),
            ("2.0.0", "/2.zip"),
            ("3.0.0-rc1", "/3.zip"),
        ],
    );
    bench.site.file(
        "/1.tgz",
        gzip(&tar_of(&[
            ("top/main.tf", "one"),
            ("top/inner/main.tf", "inner"),
        ])),
    );
    bench.site.file("/2.zip", zip_of(&[("main.tf", b"two")]));
    let releases = bench.run(Trust::Trusted);
    let pinned = async |source, constraint| {
        releases
            .module(EngineKind::Terraform, source, Some(constraint))
            .await
    };
    assert_eq!(main_of(get(&releases, "a/b/c").await), "two");
    assert_eq!(main_of(pinned("a/b/c", "~> 1.0").await), "one");
    assert_eq!(main_of(pinned("a/b/c//inner", "~> 1.0").await), "inner");
    assert_says(
        &reason(pinned("a/b/c", "> 2").await),
        "none of its releases matches",
    );
    assert_says(
        &reason(pinned("a/b/c//../..", "~> 1.0").await),
        "has no folder",
    );
    assert_says(&reason(get(&releases, "a/b/absent").await), "has no module");
    bench
        .site
        .publish_module("a/b/c", &[("2.1.0", "/1.tgz//*")]);
    assert_eq!(main_of(get(&releases, "a/b/c").await), "two");
    assert_eq!(
        (bench.site.requests_with("/1.tgz"), bench.stored().len()),
        (1, 0)
    );
}

#[tokio::test]
async fn a_page_or_a_json_reply_can_point_at_the_archive() {
    let bench = Bench::new();
    bench.site.publish_module("a/b/c", &[("1.0.0", "")]);
    bench
        .site
        .file("/modules/a/b/c/1.0.0/download", r#"{"location": "/page"}"#);
    bench.site.file(
        "/page",
        r#"<meta content="./m?a=1&amp;archive=zip" name="terraform-get">"#,
    );
    bench.site.file("/m", zip_of(&[("main.tf", b"found")]));
    assert_eq!(
        main_of(get(&bench.run(Trust::Trusted), "a/b/c").await),
        "found"
    );
}

#[tokio::test]
async fn git_gives_a_branch_a_tag_or_a_commit() {
    let source = repository(&[
        ("m/main.tf", "first"),
        (".gitattributes", "m export-ignore"),
    ]);
    git(source.path(), "tag v1");
    let first = git(source.path(), "rev-parse HEAD");
    commit(source.path(), &[("m/main.tf", "second")]);
    let bench = Bench::new();
    let (releases, address) = (
        bench.run(Trust::Trusted),
        format!("git::file://{}//m", source.path().display()),
    );
    assert_eq!(main_of(get(&releases, &address).await), "second");
    for reference in ["v1", &first, &first[..8]] {
        assert_eq!(
            main_of(get(&releases, &format!("{address}?ref={reference}")).await),
            "first"
        );
    }
    assert_says(
        &reason(get(&releases, &format!("{address}?ref=absent")).await),
        "remote ref absent",
    );
    bench.site.publish_module("a/b/c", &[("1.0.0", &address)]);
    assert_says(
        &reason(get(&releases, "a/b/c").await),
        "this machine's files",
    );
    assert_says(
        &reason(get(&bench.run(Trust::Untrusted), &address).await),
        "only over HTTPS",
    );
}

#[tokio::test]
async fn the_allow_list_covers_where_a_module_resolves_to_and_each_redirect() {
    let (mut bench, other) = (Bench::new(), Site::start());
    let (home, away) = (bench.site.url.clone(), other.host());
    bench.settings.allow.modules.push(format!("{home}/ours"));
    bench
        .site
        .file("/ours/m.zip", zip_of(&[("main.tf", b"ours")]));
    bench
        .site
        .redirect("/ours/moved.zip", &format!("http://{away}/m.zip"));
    bench
        .site
        .publish_module("a/b/c", &[("1.0.0", &format!("http://{away}/m.zip"))]);
    let releases = bench.run(Trust::Untrusted);
    let with_password = home.replace("://", "://me:secret@");
    assert_eq!(
        main_of(get(&releases, &format!("{with_password}/ours/m.zip")).await),
        "ours"
    );
    for source in [
        "a/b/c".to_owned(),
        format!("{home}/ours/moved.zip"),
        format!("{home}/ours/../theirs.zip"),
        format!("{home}/ours/..%2Ftheirs.zip"),
        format!("{home}/ours-theirs.zip"),
        format!("http://{away}/page"),
        format!("{away}/a/b/c"),
        format!("git::https://{away}/a/b.git"),
    ] {
        assert_says(
            &reason(get(&releases, &source).await),
            "not on the allow-list",
        );
    }
    assert_eq!(
        [
            other.requests_with(""),
            bench.site.requests_with("theirs"),
            bench.site.requests_with("authorization")
        ],
        [0; 3]
    );
}

#[test]
fn github_is_allowed_only_for_what_a_public_registry_lists() {
    let bench = Bench::new();
    let context = Arc::new(bench.context(Trust::Untrusted));
    let registries = Arc::new(Registries::new(Arc::clone(&context), None));
    let modules = Modules::new(context, registries, &bench.settings, Trust::Untrusted);
    let allows = |url: &str, listing| modules.allows(&url.parse().unwrap(), listing);
    assert!(allows("https://github.com/a/b", Listing::Public));
    assert!(!allows("https://github.com/a/b", Listing::Other));
    for url in [
        "http://github.com/a",
        "https://github.com:8/a",
        "https://github.com.example.com/a",
        "https://github.com@example.com/a",
    ] {
        assert!(!allows(url, Listing::Public), "{url}");
    }
}

#[tokio::test]
async fn links_become_copies_and_none_leaves_the_package() {
    let bench = Bench::new();
    let links = [
        ("main.tf", "-> alias/x.tf"),
        ("alias", "-> real"),
        ("real/x.tf", "x"),
        ("real/up", "-> .."),
        ("out", "-> ../x"),
        ("root", "-> /etc"),
    ];
    bench.site.file("/m.tar", tar_of(&links));
    let module = get(
        &bench.run(Trust::Trusted),
        &format!("{}/m.tar", bench.site.url),
    )
    .await
    .unwrap()
    .required()
    .unwrap();
    assert_eq!(
        module.files,
        Files::of(&[("alias/x.tf", "x"), ("main.tf", "x"), ("real/x.tf", "x")])
    );
}

#[tokio::test]
async fn an_archive_past_a_limit_is_unavailable() {
    let mut bench = Bench::new();
    (
        bench.settings.limits.config_files,
        bench.settings.limits.config_bytes,
    ) = (3, 10_000);
    let mut long_name = tar::Builder::new(Vec::new());
    long_name
        .append_data(&mut tar::Header::new_gnu(), "a".repeat(100_000), &[][..])
        .unwrap();
    for (archive, message) in [
        (zip_of(&[("bomb", &[0; 100_000])]), "unpacks to more than"),
        (vec![0; 20_000], "sent more than"),
        (
            zip_of(&[("a", b""), ("b", b""), ("c", b""), ("d", b"")]),
            "limits.config_files",
        ),
        (
            gzip(&tar_of(&[
                ("a", &"x".repeat(4000)),
                ("b", "-> a"),
                ("c", "-> a"),
            ])),
            "limits.config_size",
        ),
        (gzip(&long_name.into_inner().unwrap()), "cannot be fetched"),
        (tar_of(&[("../main.tf", "")]), "outside its folder"),
        (b"<html>".to_vec(), "not a zip"),
    ] {
        bench.site.file("/m.zip", archive);
        assert_says(
            &reason(
                get(
                    &bench.run(Trust::Trusted),
                    &format!("{}/m.zip", bench.site.url),
                )
                .await,
            ),
            message,
        );
    }
}

#[tokio::test]
async fn an_outage_is_an_error_unless_the_source_has_no_modules() {
    let mut bench = Bench::new();
    bench.site.replies("/m.zip", [Reply::Status(503)]);
    bench.site.replies("/m.git/info/refs", [Reply::Status(503)]);
    let sources = [
        format!("{}/m.zip", bench.site.url),
        format!("git::{}/m.git", bench.site.url),
    ];
    for source in &sources {
        assert_says(
            &failure(get(&bench.run(Trust::Trusted), source).await),
            "503",
        );
    }
    (bench.settings.source, bench.settings.registry_url) = (Source::CondaForge, None);
    assert_says(
        &reason(get(&bench.run(Trust::Trusted), &sources[0]).await),
        "hold no modules",
    );
}
