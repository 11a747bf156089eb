//! What a typed version is the version of.

use super::Sentence;
use crate::intake::section::Topic;
use crate::intake::versions::Subject;
use crate::model::EngineKind;
use crate::text::ascii_pattern;

impl Sentence<'_> {
    /// "4.2.0 of the aws provider".
    pub(super) fn named_after(&self, after: &str) -> Option<Subject> {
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
    pub(super) fn named_last(&self, after: &str) -> Option<Subject> {
        let name = ascii_pattern!(r"^ \(?([A-Za-z-]+)(?:[,;)]|\.?$)").captures(after)?;
        self.subject_of(&name[1].to_ascii_lowercase(), false)
    }

    /// Walks back over the words that join a name to its number.
    pub(super) fn named_before(&self, before: &str) -> Option<Subject> {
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
    pub(super) fn asked_for(&self) -> Subject {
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
