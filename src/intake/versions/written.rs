//! Versions that a person typed: what each belongs to, and whether it is said to work.

use std::ops::Range;

use super::names::Names;
use super::{MOST_MENTIONS, Mention, Number, Source, Subject};
use crate::failure::printed::{Place, is_engine_chatter};
use crate::intake::document::Document;
use crate::intake::prose::{Prose, Verdict, sentences, verdict};
use crate::intake::section::{Section, Topic, is_template_text};
use crate::pattern::ascii_pattern;
use crate::release::{EngineKind, Version};

pub(super) fn mentions(document: &Document, prose: &Prose, names: &Names) -> Vec<Mention> {
    let upgrade = ascii_pattern!(
        r"(?i)upgrad|bump|\brais|\bmov(?:e|ed|ing) to|\bupdat\w+ (?:the provider|to )|\bswitch"
    );
    let upgraded = document
        .title
        .into_iter()
        .chain(prose.remarks.iter().map(|remark| remark.text))
        .any(|text| upgrade.is_match(text));
    let upgrade_step = prose
        .remarks
        .iter()
        .rfind(|remark| remark.section.topic == Topic::Steps && upgrade.is_match(remark.text))
        .map(|remark| remark.line);
    let fenced = document.unclaimed().filter(|(index, line)| {
        let asked = document.section_at(*index).topic == Topic::Versions
            || ascii_pattern!(
                r"(?i)^\W*(?:terraform|opentofu|tofu|tf|(?:[\w-]+ )?provider|hashicorp/|registry\.)[\w ()./-]*(?::| v?\d+\.\d)"
            )
            .is_match(line.text);
        line.place == Place::Verbatim
            && asked
            && line.text.len() < 200
            && !is_engine_chatter(line.text)
            && !is_template_text(line.text)
            && !line.text.contains(['"', '['])
    });
    let mut lines: Vec<(usize, &str)> = fenced
        .map(|(index, line)| (index, line.text))
        .take(MOST_MENTIONS)
        .collect();
    lines.extend(
        prose
            .remarks
            .iter()
            .map(|remark| (remark.line, remark.text)),
    );
    let placed = lines
        .into_iter()
        .map(|(index, text)| (index, text, asking(document, index)));
    let mut mentions = Vec::new();
    for (index, text, section) in document
        .title
        .map(|title| (0, title, Section::default()))
        .into_iter()
        .chain(placed)
    {
        let text = ascii_pattern!(r"\]\(https?://[^)\s]*\)|https?://\S+|(?i:(?:the )?latest version (?:of \w+ )?is v?[\d.]+)|provider\[.*").replace_all(text, " ");
        let before_upgrade =
            section.topic == Topic::Steps && upgrade_step.is_some_and(|step| index < step);
        for sentence in sentences(&text) {
            if mentions.len() < MOST_MENTIONS {
                mentions.extend(
                    Sentence {
                        text: sentence,
                        section,
                        names,
                        upgraded,
                        before_upgrade,
                    }
                    .mentions(),
                );
            }
        }
    }
    mentions
}

/// The section, or a label such as `Provider version:` on the line above.
fn asking<'a>(document: &Document<'a>, line: usize) -> Section<'a> {
    let above = document.lines[..line]
        .iter()
        .rev()
        .take(3)
        .map(|line| line.text.trim())
        .find(|text| !text.is_empty());
    match above.filter(|text| {
        ascii_pattern!(r"(?i)^[^#\d]{0,40}version(?:\(s\)|s)?[\W_]*$").is_match(text)
    }) {
        Some(heading) => Section {
            start: line,
            heading,
            topic: Topic::Versions,
        },
        None => document.section_at(line),
    }
}

pub(super) fn could_be_engine(version: &Version) -> bool {
    (version.major == 0 && (6..=15).contains(&version.minor))
        || (version.major == 1 && version.minor < 30)
}

struct Sentence<'a> {
    text: &'a str,
    section: Section<'a>,
    names: &'a Names,
    /// The report speaks of an upgrade somewhere.
    upgraded: bool,
    /// This is a step, and a later one is the upgrade.
    before_upgrade: bool,
}

impl Sentence<'_> {
    fn mentions(&self) -> Vec<Mention> {
        let spans = self.spans();
        let mut mentions: Vec<Mention> = Vec::new();
        for (index, span) in spans.iter().enumerate() {
            let before = &self.text
                [index.checked_sub(1).map_or(0, |earlier| spans[earlier].end)..span.start];
            let after = &self.text[span.end
                ..spans
                    .get(index + 1)
                    .map_or(self.text.len(), |next| next.start)];
            let inherited = mentions.last().map(|earlier| earlier.subject.clone());
            let named = self
                .named_after(after)
                .or_else(|| self.named_before(before))
                .or_else(|| self.named_last(after));
            let subject = named.or(inherited).unwrap_or_else(|| self.asked_for());
            let (subject, number) = number(&self.text[span.clone()], subject);
            let labelled = before
                .trim_end_matches(['*', '`', ' '])
                .ends_with([':', '：'])
                && self.text.len() < 60;
            let source = if self.section.topic == Topic::Versions || labelled {
                Source::Field
            } else {
                Source::Sentence
            };
            let (verdict, wrote_state) = self.judge(span, &spans, before, after);
            mentions.push(Mention {
                verdict,
                wrote_state,
                ..Mention::new(subject, number, source)
            });
        }
        self.order_pairs(&spans, &mut mentions);
        mentions
    }

    fn spans(&self) -> Vec<Range<usize>> {
        let versions = ascii_pattern!(r"(?:(?:~>|>=|<=|!=|\s[<>]) *)?(?:[vV]\.?)?\d+(?:\.(?:\d+|[xX*]\b))+(?:-(?:rc|alpha|beta|dev|pre)[.-]?\d*)?").find_iter(self.text);
        let alone = versions.filter(|found| {
            let (before, after) = (&self.text[..found.start()], &self.text[found.end()..]);
            let glued = before.ends_with(|c: char| c.is_ascii_alphanumeric() || "._".contains(c))
                && !ascii_pattern!(r"(?i)\b(?:tf|terraform|tofu)$").is_match(before)
                && !found.as_str().starts_with([' ', '~', '>']);
            !glued
                && !after.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '%')
                && found.as_str().matches('.').count()
                    <= 2 + usize::from(found.as_str().contains(['v', '-']))
        });
        alone.map(|found| found.range()).take(20).collect()
    }

    /// "4.2.0 of the aws provider".
    fn named_after(&self, after: &str) -> Option<Subject> {
        let named = ascii_pattern!(r"(?i)^[`*]* (?:(?:version |release )?of (?:the |this |your )?(?:terraform[ -])?`?([\w/-]+)`?( provider| module)?|([\w-]+ )?(provider|module)\s*(?:$|[,.)]|[a-uw-z]))").captures(after)?;
        let name = named
            .get(1)
            .or(named.get(3))
            .map(|name| name.as_str().trim().to_ascii_lowercase());
        let kind = named
            .get(2)
            .or(named.get(4))
            .map(|kind| kind.as_str().trim().to_ascii_lowercase());
        let subject = name
            .as_deref()
            .and_then(|name| self.subject_of(name, kind.is_some()));
        match kind.as_deref() {
            Some("module") if name.is_none() || named.get(1).is_some() => Some(Subject::Decoy),
            Some("provider") if name.is_none() => Some(Subject::SomeProvider),
            // In "1.5.7 aws provider 4.0.0" the name goes with the number after it.
            _ if named.get(3).is_some()
                && after.trim_end().len() <= named[0].len()
                && !self.text.trim_end().ends_with(after.trim_end()) =>
            {
                None
            }
            _ => subject.or_else(|| {
                named.get(1).map(|_| {
                    if kind.is_some() {
                        Subject::SomeProvider
                    } else {
                        Subject::Decoy
                    }
                })
            }),
        }
    }

    /// "1.4.2 terraform, 4.59.0 aws".
    fn named_last(&self, after: &str) -> Option<Subject> {
        let name = ascii_pattern!(r"^ \(?([A-Za-z-]+)(?:[,;)]|\.?$)").captures(after)?;
        self.subject_of(&name[1].to_ascii_lowercase(), false)
    }

    /// Walks back over the words that join a name to its number.
    fn named_before(&self, before: &str) -> Option<Subject> {
        let lowered = before.to_lowercase();
        if self.is_about_something_else(&lowered) {
            return Some(Subject::Decoy);
        }
        let words: Vec<&str> = ascii_pattern!(r"[a-z][\w/.-]*\w|[a-z]|プロバイダ|провайдер")
            .find_iter(&lowered)
            .map(|word| word.as_str())
            .collect();
        let (mut of_provider, mut adjacent) = (false, true);
        for (index, word) in words.iter().enumerate().rev().take(8) {
            let after_provider = index > 0 && is_provider_word(words[index - 1]);
            if is_provider_word(word) {
                of_provider = true;
            } else if of_provider && *word == "terraform" {
                // "The AWS Terraform provider" has its name further back.
            } else if let Some(subject) = self.subject_of(word, of_provider || after_provider) {
                return Some(
                    if of_provider && matches!(subject, Subject::Engine(_) | Subject::Decoy) {
                        Subject::SomeProvider
                    } else {
                        subject
                    },
                );
            } else if ascii_pattern!(r"^(?:v|ver|versions?|releases?|s|required|core|cli)$")
                .is_match(word)
            {
                // These sit between a name and its number without parting them.
            } else if of_provider {
                break;
            } else if is_filler(word) {
                adjacent = false;
            } else if adjacent && !before.trim_end().ends_with([',', '(']) {
                return Some(Subject::Decoy);
            } else {
                break;
            }
        }
        of_provider.then_some(Subject::SomeProvider)
    }

    /// A release still to come, a cloud's own tool, or "we upgraded Postgres from".
    fn is_about_something_else(&self, before: &str) -> bool {
        let upgraded = ascii_pattern!(r"\b(?:upgrad|updat|bump|migrat)\w* (?:the |our |my )?([a-z]\w+) (?:version )?(?:from|to) `?$").captures(before);
        let unknown = |word: &str| {
            !is_filler(word)
                && !is_provider_word(word)
                && !word.starts_with("version")
                && self.subject_of(word, false).is_none()
        };
        upgraded.is_some_and(|found| unknown(&found[1]))
            || ascii_pattern!(r"\b(?:be (?:fixed|removed|released)|deprecated|planned for) in (?:\w+ ){0,3}$|\b(?:aws|azure|google|gcloud)[ -](?:cli|sdk)\W*(?:version\W*)?$").is_match(before)
    }

    fn subject_of(&self, word: &str, of_provider: bool) -> Option<Subject> {
        if word.matches('/').count() == 2 && !word.split('/').next()?.contains('.') {
            return Some(Subject::Decoy);
        }
        let full = word.contains("terraform-provider-")
            || word.starts_with("provider.")
            || word.contains('/');
        let name = word
            .rsplit('/')
            .next()?
            .trim_start_matches("terraform-provider-")
            .trim_start_matches("provider.")
            .trim_end_matches("-provider")
            .trim_end_matches("_version");
        let name = match name {
            "terraform" | "tf" => return Some(Subject::Engine(EngineKind::Terraform)),
            "opentofu" | "tofu" => return Some(Subject::Engine(EngineKind::OpenTofu)),
            "provider" | "plugin" => return Some(Subject::SomeProvider),
            "azure" if of_provider => "azurerm",
            "gcp" if of_provider => "google",
            "k8s" if of_provider => "kubernetes",
            name => self
                .names
                .main()
                .filter(|main| is_abbreviation(name, main))
                .unwrap_or(name),
        };
        // These have versions of their own, or are ordinary words.
        let server = ascii_pattern!(r"^(?:kubernetes|helm|vault|nomad|consul|docker|grafana|gitlab|github|keycloak|postgresql|mysql|proxmox|vsphere|openstack|rancher2?|elasticsearch|netbox|argocd|libvirt|tfe)$").is_match(name);
        let ordinary =
            ascii_pattern!(r"^(?:local|null|time|http|external|template|dns|archive|tls|random)$")
                .is_match(name);
        let meant = of_provider
            || full
            || word.ends_with("-provider")
            || !(server || (ordinary && !self.names.is_in_use(name)));
        if meant && (self.names.is_known(name) || word.contains("terraform-provider-")) {
            return Some(Subject::Provider(name.to_owned()));
        }
        let decoy = ascii_pattern!(r"^(?:modules?|chart|cluster|server|go|golang|sdk|terragrunt|atlantis|image|agent|task|action|engine|python|node|runtime|eks|aks|gke|cdktf|pulumi|os|api)$").is_match(name);
        (decoy || server).then_some(Subject::Decoy)
    }

    /// What the heading asks for, if that is one thing.
    fn asked_for(&self) -> Subject {
        if self.section.topic != Topic::Versions {
            return Subject::Unnamed;
        }
        let heading = self.section.heading.to_ascii_lowercase();
        let several =
            ascii_pattern!(r"\band\b|[&,/]|^\W*(?:versions?|environment)\W*$").is_match(&heading);
        let engine = heading
            .split(|c: char| !c.is_ascii_alphabetic())
            .find_map(|word| match self.subject_of(word, false) {
                Some(Subject::Engine(kind)) => Some(Subject::EngineOrProvider(kind)),
                _ => None,
            });
        if several {
            engine
        } else {
            self.named_before(&heading)
        }
        .unwrap_or(Subject::Unnamed)
    }

    /// Whether the clause around a version says that it works, and that it applied the configuration.
    fn judge(
        &self,
        span: &Range<usize>,
        spans: &[Range<usize>],
        before: &str,
        after: &str,
    ) -> (Option<Verdict>, bool) {
        let breaks = ascii_pattern!(
            r"(?i)[,;、，] ?| (?:but|and|while|whereas|however|though|although|until|so) | - "
        )
        .find_iter(self.text);
        // "While we were on 1.2.3" says when, and draws no contrast; "up to and including" is one phrase.
        let breaks = breaks.filter(|found| {
            !ascii_pattern!(r"(?i)^ (?:while (?:we|I|on|using|still|running)|and including)\b")
                .is_match(&self.text[found.start()..])
        });
        let mut edges: Vec<usize> = breaks
            .map(|found| found.start())
            .chain([0, self.text.len()])
            .collect();
        // A bracket is a clause of its own only if it has its own version.
        edges.extend(
            ascii_pattern!(r"\([^()]*\d\.\d[^()]*\)")
                .find_iter(self.text)
                .filter(|_| spans.len() > 1)
                .flat_map(|found| [found.start(), found.end()]),
        );
        edges.sort_unstable();
        let at = edges.partition_point(|edge| *edge <= span.start) - 1;
        let clause = |index: usize| Some(&self.text[*edges.get(index)?..*edges.get(index + 1)?]);
        let own = clause(at).unwrap_or_default();
        let plain = |text: &&str| {
            !ascii_pattern!(r"^ (?:but|while|whereas|however|though|although|until) ")
                .is_match(text)
        };
        let is_list = |text: &&str| ascii_pattern!(r"^(?:\W|and|or|v?\d)*$").is_match(text);
        let unnumbered = |text: &&str| !ascii_pattern!(r"\d\.\d").is_match(text);
        let next = clause(at + 1).filter(plain).filter(|next| {
            unnumbered(next)
                || ascii_pattern!(r"^(?:,| and) *v?\d").is_match(next)
                    && ascii_pattern!(r"\b(?:both|all|are|were|work|fail)\b").is_match(next)
        });
        let earlier = (0..at)
            .rev()
            .filter_map(clause)
            .find(|text| !is_list(text))
            .filter(|text| plain(&own) && (is_list(&own) || unnumbered(text)));
        let limit = ascii_pattern!(r"(?i)\b(?:before|prior to|below|older than|earlier than|since|starting (?:with|in|from|at)|as of|until (?:\w+ ){1,4}to|after (?:\w+ ){0,5}to) (?:the )?(?:[\w/-]+ )?(?:provider )?(?:version )?`?$").is_match(before);
        let said = match (verdict(own), verdict(next.unwrap_or_default())) {
            _ if ascii_pattern!(r"(?i)\bregress\w* (?:from|compared (?:to|with)) (?:\w+ )?`?$")
                .is_match(before) =>
            {
                Some(Verdict::Works)
            }
            _ if limit && !ascii_pattern!(r"(?i)downgrad|revert|back to").is_match(before) => {
                Some(Verdict::Fails)
            }
            // "Downgraded to 1.2.3, same error."
            (Some(Verdict::Works), Some(Verdict::Fails))
                if ascii_pattern!(r"(?i)downgrad|revert|back to").is_match(own) =>
            {
                Some(Verdict::Fails)
            }
            (own, next) => own
                .or(next)
                .or_else(|| verdict(earlier?))
                .or((self.section.topic == Topic::Expected).then_some(Verdict::Works)),
        };
        let applied = ascii_pattern!(r"(?i)\b(?:appl(?:y|ied)|create[d]?|deploy(?:ed)?|provision(?:ed)?|built|^\W*\d*\W*install (?:the|a|an)|state (?:was )?written)\b").is_match(own) && said != Some(Verdict::Fails);
        let then_applied =
            ascii_pattern!(r"^`? and (?:then )?(?:run |ran )?`?(?:terraform )?appl(?:y|ied)")
                .is_match(after)
                && said != Some(Verdict::Fails);
        (
            said,
            self.upgraded && (applied || then_applied)
                || self.before_upgrade && said != Some(Verdict::Fails),
        )
    }

    /// In "from A to B" the older release is the one that worked, whichever way they went.
    fn order_pairs(&self, spans: &[Range<usize>], mentions: &mut [Mention]) {
        for index in 1..spans.len() {
            let between = &self.text[spans[index - 1].end..spans[index].start];
            let arrow = ascii_pattern!(r"^[`*\s]*(?:-+>|=>|→)[`*\s]*$").is_match(between);
            let moved =
                ascii_pattern!(r"(?i)^[`*]* (?:up |down |back )?to (?:[\w/-]+ ){0,3}[`*]*$")
                    .is_match(between)
                    && ascii_pattern!(
                        r"(?i)grad|updat|bump|mov|went|going|switch|migrat|chang|revert|roll"
                    )
                    .is_match(&self.text[..spans[index - 1].start]);
            let bracketed = between.trim_matches(['`', ' ']) == "and"
                && ascii_pattern!(r"(?i)\bbetween (?:\w+ ){0,2}`?$")
                    .is_match(&self.text[..spans[index - 1].start]);
            if let [one, other] = &mut mentions[index - 1..=index]
                && (arrow || moved || bracketed)
            {
                let (older, newer) = if one.exact().is_some()
                    && other.exact().is_some()
                    && one.exact() > other.exact()
                {
                    (other, one)
                } else {
                    (one, other)
                };
                older.verdict = Some(Verdict::Works);
                (newer.verdict, newer.wrote_state) = (Some(Verdict::Fails), false);
            }
        }
    }
}

/// "cf" for cloudflare, "dd" for datadog.
fn is_abbreviation(word: &str, name: &str) -> bool {
    let mut letters = name.chars();
    word.len() == 2
        && !is_filler(word)
        && !["go", "os", "ad"].contains(&word)
        && word.get(..1) == name.get(..1)
        && word
            .chars()
            .all(|letter| letters.any(|other| other == letter))
}

fn is_provider_word(word: &str) -> bool {
    ascii_pattern!(r"^(?:providers?|plugins?|proveedor|provedor|プロバイダ|провайдер)$")
        .is_match(word)
}

fn is_filler(word: &str) -> bool {
    ascii_pattern!(
        r"(?x)^(?:
          is|are|was|were|be|been|has|have|had|am|m|i|we|it|our|my|the|an?|this|that|now|currently|still|also|just|only|both|even|then
        | mit|auf|von|bei|seit|der|die|con|en|de|la|el|desde|avec|sur|depuis|com|na|versi|vers
        | at|of|to|from|on|in|with|for|and|or|but|as|by|since|until|till|before|after|prior|through|including|under|up|down|back|than|between|while|whereas|when
        | us(?:e|es|ed|ing)|run(?:s|ning)?|ran|tr(?:y|ied|ying)|test(?:ed|ing)|pin(?:s|ned|ning)?|install(?:ed|ing)|latest|newest|current|previous(?:ly)?|last|old(?:er)?|new(?:er)?|exactly
        | (?:up|down)grad\w+|updat\w+|bump\w*|mov\w+|switch\w*|went|revert\w*|starting|good|bad|work(?:s|ed|ing)|fail(?:s|ed|ing)|broken?|fine|affected
        )$"
    )
    .is_match(word)
}

/// A version that no engine has had is a provider's, whatever it was called.
fn number(text: &str, subject: Subject) -> (Subject, Number) {
    let text = text.trim();
    let digits = text.trim_start_matches(['v', 'V', '.']);
    let terraform = subject == Subject::Engine(EngineKind::Terraform);
    let without_zero = (terraform && ascii_pattern!(r"^1[1-5]\.\d+$").is_match(digits))
        .then(|| format!("0.{digits}"));
    match without_zero.as_deref().unwrap_or(digits).parse::<Version>() {
        Ok(version) if matches!(subject, Subject::Engine(_)) && !could_be_engine(&version) => {
            (Subject::SomeProvider, Number::Exact(version))
        }
        Ok(version) => (subject, Number::Exact(version)),
        Err(_) if text.starts_with(['~', '<', '>', '!']) => (
            subject,
            Number::Constraint(text.replace(['v', 'V'], "").replace(['x', 'X', '*'], "0")),
        ),
        Err(_) => (
            subject,
            Number::Constraint(format!(
                "~> {}.0",
                digits.trim_end_matches(['x', 'X', '*', '.'])
            )),
        ),
    }
}
