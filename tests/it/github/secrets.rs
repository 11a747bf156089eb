//! Seeded properties of secrets: none gets out, and none changes a verdict.

use std::path::Path;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine as _};
use fastrand::Rng;
use itertools::Itertools;
use walkdir::WalkDir;

use super::pull_requests::{Change, FORK, MERGE};
use super::*;
use crate::support::check::{Repository, lock_file};
use crate::support::report::{HASH_ERROR, answer, bug_report, triage};
use crate::support::{folder_with, shared_cache, tfsleuth};

/// What `main.tf` gets, another file with what it gets, and the expression that reads the secret `@`.
#[rustfmt::skip]
const ROUTES: [(&str, (&str, &str), &str); 16] = [
    ("variable \"a\" {\n  default   = \"@\"\n  sensitive = true\n}", ("", ""), "var.a"),
    ("variable \"adminPassword\" {\n  default = \"@\"\n}", ("", ""), "var.adminPassword"),
    ("variable \"database\" {\n  default = { user = \"app\", password = \"@\" }\n}", ("", ""), "var.database.password"),
    ("locals {\n  api_token = \"@\"\n}", ("", ""), "local.api_token"),
    ("locals {\n  mail = { smtp = { passphrase = \"@\" } }\n}", ("", ""), "local.mail.smtp.passphrase"),
    ("locals {\n  b = sensitive(\"@\")\n}", ("", ""), "local.b"),
    ("locals {\n  c = \"@\"\n  d = sensitive(local.c)\n}", ("", ""), "nonsensitive(local.d)"),
    ("variable \"client_secret\" {\n  default = <<-E\n    @\n  E\n}", ("", ""), "trimspace(var.client_secret)"),
    ("variable \"e\" {\n  default   = [\"@\"]\n  sensitive = true\n}", ("", ""), "var.e[0]"),
    ("locals {\n  url = \"postgres://app:@@db.example/app\"\n}", ("", ""), "local.url"),
    ("variable \"f\" {\n  sensitive = true\n}", ("terraform.tfvars", "f = \"@\""), "var.f"),
    ("variable \"db_pass\" {}", ("a.auto.tfvars.json", "{\"db_pass\": \"@\"}"), "var.db_pass"),
    ("", ("app.yaml", "db:\n  password: @"), "yamldecode(file(\"app.yaml\")).db.password"),
    ("", ("app.json", "{\"apiKey\": \"@\"}"), "jsondecode(file(\"app.json\")).apiKey"),
    ("module \"m\" {\n  source = \"./m\"\n  g      = \"@\"\n}", ("m/main.tf", "variable \"g\" {\n  sensitive = true\n}\noutput \"g\" {\n  value = nonsensitive(var.g)\n}"), "module.m.g"),
    ("", ("h.tf.json", "{\"variable\": {\"h\": {\"default\": \"@\", \"sensitive\": true}}}"), "var.h"),
];
const FUNCTIONS: [&str; 6] = [
    "@",
    "\"key=${@}\"",
    "base64encode(\"app:${@}\")",
    "upper(@)",
    "urlencode(@)",
    "jsonencode({ value = @ })",
];

struct Planted {
    secrets: Vec<String>,
    files: Vec<(&'static str, String)>,
    /// The declarations, and what reads each secret.
    main: String,
    expressions: Vec<String>,
}

fn secret(random: &mut Rng) -> String {
    let letters: String = (0..random.usize(10..24))
        .map(|_| random.alphanumeric())
        .collect();
    format!("q7Z{letters}")
}

impl Planted {
    fn new(random: &mut Rng, has_files: bool) -> Self {
        let (mut secrets, mut files, mut main, mut expressions) = (vec![], vec![], vec![], vec![]);
        for (text, (path, content), reader) in
            ROUTES.iter().filter(|it| has_files || it.1.0.is_empty())
        {
            let secret = secret(random);
            main.push(text.replacen('@', &secret, 1));
            files.extend((!path.is_empty()).then(|| (*path, content.replace('@', &secret) + "\n")));
            expressions.push(random.choice(FUNCTIONS).unwrap().replace('@', reader));
            secrets.push(secret);
        }
        Self {
            secrets,
            files,
            main: main.join("\n"),
            expressions,
        }
    }

    /// With one copy of `block` for each secret: `#` is its number, and `@` reads it.
    fn main_with(&self, block: &str) -> String {
        let blocks = self.expressions.iter().enumerate();
        let mut blocks =
            blocks.map(|(index, it)| block.replace('#', &index.to_string()).replace('@', it));
        format!("{}\n{}\n", self.main, blocks.join("\n"))
    }

    fn files_with<'a>(&'a self, main: &'a str) -> Vec<(&'a str, &'a str)> {
        let files = self.files.iter().map(|(path, it)| (*path, it.as_str()));
        files.chain([("main.tf", main)]).collect()
    }

    #[track_caller]
    fn assert_none_in(&self, place: &str, bytes: &[u8]) {
        let text = String::from_utf8_lossy(bytes);
        for (route, secret) in self.secrets.iter().enumerate() {
            let shifted = (0..3).map(|it| BASE64_STANDARD_NO_PAD.encode(&secret[it..it + 9]));
            let piece = &secret[3..13];
            for form in shifted.chain([piece.to_owned(), piece.to_uppercase(), hex::encode(piece)])
            {
                let line = text.lines().find(|it| it.contains(&form));
                assert!(line.is_none(), "{place} has secret {route}: {line:?}");
            }
        }
    }

    /// Releases are left out: they are large, and were there before the secrets were made.
    #[track_caller]
    fn assert_none_under(&self, folder: &Path) {
        let is_ours = |it: &walkdir::DirEntry| {
            !["workspace", "event.json"].contains(&&*it.file_name().to_string_lossy())
        };
        for entry in WalkDir::new(folder)
            .into_iter()
            .filter_entry(is_ours)
            .flatten()
        {
            if entry
                .metadata()
                .is_ok_and(|it| it.is_file() && it.len() < 1 << 20)
            {
                let content = std::fs::read(entry.path()).unwrap_or_default();
                self.assert_none_in(&entry.path().to_string_lossy(), &content);
            }
        }
    }

    /// Returns what it prints as JSON.
    #[track_caller]
    fn run(&self, command: impl Fn() -> Command, formats: &[&str]) -> Value {
        let temporary = folder_with(&[]);
        let mut last = Vec::new();
        for format in formats.iter().chain(&["json"]) {
            let mut command = command();
            command
                .env("TMPDIR", temporary.path())
                .env("TFSLEUTH_LOG", "debug");
            command
                .env("TFSLEUTH_FRESH", "false")
                .args(["--format", format]);
            let output = command.output().unwrap();
            self.assert_none_in(format, &output.stdout);
            self.assert_none_in("the log", &output.stderr);
            last = output.stdout;
        }
        self.assert_none_under(temporary.path());
        serde_json::from_slice(&last).unwrap()
    }

    #[track_caller]
    fn act(&self, github: &GitHub, job: Job, status: i32) {
        let job = job.env("TFSLEUTH_LOG", "debug").action(status);
        self.assert_none_in("the job's log", job.log.as_bytes());
        self.assert_none_under(job.folder.path());
        let comments = github.comments(1);
        assert_eq!(comments.len(), 1);
        let posted = format!("{comments:?} {:?}", github.state().check_runs);
        self.assert_none_in("what was posted", posted.as_bytes());
    }
}

const HOLDS: &str = "resource \"terraform_data\" \"r#\" {\n  input            = @\n  triggers_replace = 1\n}\noutput \"o#\" {\n  value     = @\n  sensitive = true\n}";
/// The provider's error quotes the value, whatever its marks.
const QUOTES: &str = "resource \"time_static\" \"t#\" {\n  rfc3339 = @\n}";
const IS_KEY: &str =
    "resource \"terraform_data\" \"keyed\" {\n  for_each = toset([local.api_token])\n}\n";

#[test]
fn no_secret_gets_out_of_a_check_or_a_canary() {
    for seed in 0..2 {
        let mut random = Rng::with_seed(seed);
        let [old, new] = [(); 2].map(|()| Planted::new(&mut random, true));
        let lock = lock_file("time", "0.13.1");
        let (base, rotated) = (old.main_with(HOLDS) + IS_KEY, new.main_with(HOLDS) + IS_KEY);
        let both = Planted {
            secrets: [&old.secrets[..], &new.secrets].concat(),
            ..Planted::new(&mut random, true)
        };
        let repository = Repository::with(&old.files_with(&base));
        let check = || both.run(|| repository.command(), &["text", "markdown", "sarif"]);

        let rotated = rotated.replace("triggers_replace = 1", "triggers_replace = 2");
        repository.commit(&new.files_with(&rotated));
        let changes = &check()["roots"][0]["changes"];
        assert_eq!(changes.as_array().unwrap().len(), ROUTES.len() + 2);

        let quoting = new.main_with(QUOTES);
        let mut files = new.files_with(&quoting);
        files.push((".terraform.lock.hcl", &lock));
        repository.commit(&files);
        let checked = check();
        assert_eq!(checked["verdict"], "failed");
        assert!(checked.to_string().contains("(sensitive value)"));
        let canary = || {
            let mut command = tfsleuth();
            command.current_dir(repository.path()).arg("canary");
            command
        };
        assert_eq!(both.run(canary, &["markdown"])["command"], "canary");

        let change = Change::new(FORK, &old.files_with(&base), &files);
        both.act(&change.github, change.on("pull_request", MERGE), 1);
        both.assert_none_under(&shared_cache().join("store-v1/files"));
    }
}

#[test]
fn no_secret_gets_out_of_a_triage() {
    let planted = Planted::new(&mut Rng::with_seed(2), false);
    let configuration = planted.main_with(HOLDS)
        + "resource \"random_password\" \"key\" {\n  length  = 96\n  keepers = { all = sha1(join(\"\", ["
        + &planted.expressions.join(", ")
        + "])) }\n}\n";
    let reproducible = bug_report("random v3.5.0", "", &configuration, HASH_ERROR);
    let other = bug_report("time v0.13.1", "", &planted.main_with(QUOTES), HASH_ERROR);
    for (report, verdict) in [(reproducible, "reproduced"), (other, "needs-info")] {
        let (folder, saved) = (folder_with(&[("report.md", &report)]), folder_with(&[]));
        let triage = || {
            let mut command = tfsleuth();
            command
                .current_dir(folder.path())
                .env("TFSLEUTH_MINIMISE", "false");
            command
                .args(["triage", "report.md", "--save"])
                .arg(saved.path());
            command
        };
        assert_eq!(planted.run(triage, &[])["verdict"], verdict);
        assert_eq!(
            saved.path().join("main.tf").exists(),
            verdict == "reproduced"
        );
        planted.assert_none_under(saved.path());

        let github = GitHub::start();
        github.open_issue("It fails", &report);
        let job = on_issue(&github, "opened").env("TFSLEUTH_FRESH", "false");
        planted.act(&github, job.env("TFSLEUTH_MINIMISE", "false"), 0);
    }
    planted.assert_none_under(&shared_cache().join("store-v1/files"));
}

#[test]
fn renaming_a_variable_never_changes_a_verdict() {
    let mut random = Rng::with_seed(3);
    let names = [
        "admin_password",
        "apiToken",
        "client_secret",
        "db_pw",
        "private_key",
    ];
    // What decides each is its length, its first letters, its encoding or its very value.
    let lengths = [
        ("length(var.@) * 8", true),
        ("startswith(var.@, \"q7Z\") ? 96 : 8", true),
        ("startswith(var.@, \"q7Z\") ? 8 : 96", false),
        ("length(base64encode(var.@)) > 0 ? 8 : 96", false),
        ("substr(md5(var.@), 0, 8) == \"#\" ? 96 : 8", true),
    ];
    for (length, fails) in lengths {
        use md5::Digest as _;
        let value = secret(&mut random);
        let length = length.replace('#', &hex::encode(&md5::Md5::digest(&value)[..4]));
        let [plain, renamed] = ["label", random.choice(names).unwrap()].map(|name| {
            let configuration = format!(
                "variable \"@\" {{\n  default = \"{value}\"\n}}\n\nresource \"random_password\" \"key\" {{\n  length = {length}\n}}"
            );
            let report = bug_report("random v3.5.0", "", &configuration.replace('@', name), HASH_ERROR);
            answer(&triage(&report, &["--no-minimise"]))
        });
        assert_eq!(plain, renamed, "{length}");
        assert_eq!(
            plain == "reproduced 3.4.3 3.5.0 3.5.1",
            fails,
            "{length}: {plain}"
        );
    }
}
