//! Layers, spellings and refusals.

use std::time::Duration;

use super::*;
use crate::model::{EngineKind, Version};

fn load(given: Options, text: &str) -> Result<Settings> {
    let file = SettingsFile::parse(&format!("cache_dir = 'cache'\n{text}"), Path::new("/"))?;
    Settings::layered(given, Some(file), "/elsewhere".into())
}

fn refusal(text: &str) -> String {
    load(Options::default(), text).unwrap_err().to_string()
}

fn bisect(table: &str, words: &str) -> Result<BisectSettings> {
    #[derive(clap::Parser)]
    struct Command {
        #[command(flatten)]
        flags: BisectFlags,
    }
    let Command { flags } =
        clap::Parser::try_parse_from(format!("bisect {words}").split_whitespace())?;
    toml::from_str::<BisectSettings>(table)?.under(flags)
}

#[test]
fn the_file_gives_what_the_layers_above_leave_unset() {
    let given = Options {
        jobs: Some(Count(3)),
        fresh: Some(Switch(false)),
        ..Options::default()
    };
    let text = "version = '1'\njobs = 7\nfresh = true\nminimise = false\nsource = 'Conda-Forge'\nengine = 'OpenTofu@v1.8.0'";
    let settings = load(given, text).unwrap();
    assert_eq!(
        (settings.jobs, settings.fresh, settings.minimise),
        (3, false, false)
    );
    assert_eq!(settings.engine_source, EngineSource::CondaForge);
    assert_eq!(settings.cache_dir, Path::new("/cache"));
    let engine = settings.engine.unwrap();
    assert_eq!(
        (engine.kind, engine.version),
        (EngineKind::OpenTofu, Some(Version::new(1, 8, 0)))
    );
}

#[test]
fn with_a_mirror_the_engine_comes_from_the_path() {
    for source in ["source = '.'", "source = 'https://mirror.test/'"] {
        assert_eq!(
            load(Options::default(), source).unwrap().engine_source,
            EngineSource::Path
        );
    }
}

#[test]
fn every_limit_can_be_set_in_human_units() {
    let text = "[limits]\nreport_size = '1 KiB'\nconfig_files = 2\nconfig_size = 3\nconfig_nesting = 4\n\
        probe_time = '1h 30m'\nprobe_memory = '1.5gib'\nprobe_tasks = 5\nprobe_scratch = '2MB'\n\
        probe_output = '6 B'\nrun_time = '2 Days'\nsearch_probes = '7'\nbuild_time = '8m'\n\
        state_size = 9";
    let expected = Limits {
        report_bytes: 1024,
        state_bytes: 9,
        config_files: 2,
        config_bytes: 3,
        config_nesting: 4,
        probe_time: Duration::from_mins(90),
        probe_memory: 3 << 29,
        probe_tasks: 5,
        probe_scratch: 2_000_000,
        probe_output: 6,
        run_time: Duration::from_hours(48),
        search_probes: 7,
        build_time: Duration::from_mins(8),
    };
    assert_eq!(load(Options::default(), text).unwrap().limits, expected);
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (text, why) in [
        (
            "sorce = 'registry'",
            "line 2: unknown key `sorce`; did you mean `source`?",
        ),
        ("Cache-Limit = 1", "did you mean `cache_limit`?"),
        (
            "[limits]\n\nprobe_tiem = '1m'",
            "line 4: unknown key `probe_tiem`; did you mean `probe_time`?",
        ),
        (
            "[bisect]\nuntil = 'aply'",
            "unknown value `aply`; did you mean `apply`?",
        ),
        ("zzz = 1", "expected one of"),
        ("version = 2\nlater = true", "reads only `version = 1`"),
        ("jobs = 0", "from 1"),
        ("cache_limit = 'lots'", "such as 512MiB"),
        ("cache_limit = -1", "above zero"),
        ("source = 'condaforge'", "must be registry, conda-forge"),
        ("engine = 'terraform@1.5'", "not a version"),
        ("registry_url = 'file:///etc'", "https://"),
        ("[limits]\nrun_time = 10", "with its unit"),
        ("[limits]\nrun_time = '-1m'", "with its unit"),
        ("[limits]\nrun_time = '0s'", "above zero"),
        ("[limits]\nconfig_nesting = 5000", "at most"),
        ("source = ", "line 2"),
        ("jobs =\u{a0}1", "non-breaking space"),
    ] {
        assert!(refusal(text).contains(why), "{}", refusal(text));
    }
    assert!(!refusal(&format!("jobs = {}", "[".repeat(100_000))).is_empty());
}

#[test]
fn a_bisect_flag_replaces_what_the_table_says_of_the_same_thing() {
    let table =
        "provider = 'aws'\nbad = '5.0.0'\nexpect = 'boom'\nvariables = { a = '1', b = '2' }";
    let merged = bisect(table, "--expect-replace a.b --var b=x=y --good 4.0.0").unwrap();
    assert_eq!(
        (merged.expect, merged.expect_replace.as_deref()),
        (None, Some("a.b"))
    );
    assert_eq!(merged.bad, Some(Version::new(5, 0, 0)));
    assert_eq!(Vec::from_iter(merged.variables.into_values()), ["1", "x=y"]);

    let core = bisect(table, "--core").unwrap();
    assert_eq!((core.core, core.provider, core.bad), (true, None, None));
    assert!(bisect(table, "--good 5.0.0").is_err());
    assert!(bisect("", "--expect-output name").is_err());
}

#[test]
fn a_comment_has_the_command_lines_options_but_no_folder() {
    let parse = |words: &str| BisectSettings::from_words(&shlex::split(words).unwrap());
    let options =
        parse("--provider hashicorp/aws --state-from 1.0.0,2.0.0 --expect 'two words'").unwrap();
    assert_eq!(
        (options.expect.as_deref(), options.state_from.len()),
        (Some("two words"), 2)
    );
    for refused in [
        "--then /etc",
        "--source /etc",
        "--help",
        "--core --provider aws",
    ] {
        assert!(parse(refused).is_err(), "{refused}");
    }
}

#[test]
fn a_policy_or_a_depth_may_be_in_any_case() {
    let text = "[check]\ndeletions = 'FAIL'\n[[roots]]\npath = 'a'\ndepth = 'Plan'";
    let settings = load(Options::default(), text).unwrap();
    assert_eq!(settings.check.deletions, Policy::Fail);
    assert_eq!(settings.roots[0].depth, Some(crate::model::Depth::Plan));
}
