//! Whether an error is the configuration's own, or comes from running it here.

use super::candidate::Candidate;
use crate::config::graph::{Symbol, Symbols};
use crate::config::placeholders::{Placeholders, imported};
use crate::environment::is_gap_message;
use crate::failure::{Diagnostic, Severity};
use crate::pattern::pattern;
use crate::probe::StepResult;
use crate::release::ProviderId;

/// Why an error says nothing about the configuration.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Excuse {
    Provider(ProviderId),
    Gap,
    LookUp,
    /// The server lacks something that the configuration names and does not create.
    Elsewhere,
    OutsideFile,
    Provisioner,
    /// Holds the address of the placeholder, or of the look-up that only the emulator answered.
    RestsOn(String),
}

impl Excuse {
    pub(super) fn reason(&self) -> String {
        match self {
            Self::Provider(provider) => {
                return format!("{provider} cannot be configured without its real service");
            }
            Self::RestsOn(address) => {
                return format!("it rests on `{address}`, whose real value is not known here");
            }
            Self::Gap => "the environment cannot answer a call that it makes",
            Self::LookUp => "the look-up finds nothing here, so a placeholder was used",
            Self::Elsewhere => "it needs an object that only the real account may have",
            Self::OutsideFile => "it reads a file that is built or kept outside the repository",
            Self::Provisioner => "its provisioner needs a program or a host that is not here",
        }
        .to_owned()
    }
}

/// These need no service, so nothing that they say comes from a gap.
pub(super) fn is_offline(provider: &ProviderId) -> bool {
    [
        "archive",
        "cloudinit",
        "local",
        "null",
        "random",
        "template",
        "time",
        "tls",
    ]
    .contains(&provider.name.as_str())
}

/// These talk to an imitation, which reads back less than it was sent.
pub(super) fn is_emulated(provider: &ProviderId) -> bool {
    !is_offline(provider)
        && !["nomad", "vault", "kubernetes", "helm"].contains(&provider.name.as_str())
}

pub(super) fn errors(step: &StepResult) -> impl Iterator<Item = &Diagnostic> {
    step.diagnostics
        .iter()
        .filter(|it| it.severity == Severity::Error)
}

impl Candidate<'_> {
    pub(super) fn excuse(&self, diagnostic: &Diagnostic, step: &StepResult) -> Option<Excuse> {
        let text = format!("{}\n{}", diagnostic.summary, diagnostic.detail);
        let owner = self.owner(diagnostic);
        let provider = owner.as_ref().and_then(|it| self.graph.provider(it));
        if let Some(provider) = self.unconfigured(diagnostic) {
            return Some(Excuse::Provider(provider));
        }
        if is_gap_message(&text) {
            return Some(Excuse::Gap);
        }
        if is_about_outside_file(&text) {
            return Some(Excuse::OutsideFile);
        }
        if diagnostic.summary.contains("provisioner error") {
            let lacking = pattern!(
                r"(?i)not found|no such file|permission denied|exit status 12[67]|resolve|connect|dial |timeout|proxy|credentials"
            );
            if lacking.is_match(&diagnostic.detail) {
                return Some(Excuse::Provisioner);
            }
        }
        // The engine gives an address to what a provider says, and none to a mistake in an expression.
        let from_provider = diagnostic.address.is_some() || diagnostic.file.is_none();
        if (from_provider || diagnostic.summary.contains("postcondition"))
            && owner.as_ref().is_some_and(|it| self.is_look_up(it))
        {
            return Some(Excuse::LookUp);
        }
        if from_provider && let Some(excuse) = service_excuse(&text, provider.as_ref(), step) {
            return Some(excuse);
        }
        self.rests_on_guess(diagnostic, true)
    }

    /// While validating, no service is asked and no variable has a value.
    pub(super) fn excuse_in_validation(&self, diagnostic: &Diagnostic) -> Option<Excuse> {
        // Providers and backends also take their settings from the real pipeline's variables.
        let unset = pattern!(r"(?i)missing|required|must be (?:set|specified|provided)");
        if unset.is_match(&diagnostic.summary) {
            if let Some(provider) = self.unconfigured(diagnostic) {
                return Some(Excuse::Provider(provider));
            }
            let address = diagnostic.address.as_deref().unwrap_or_default();
            if address.contains("data.terraform_remote_state.") {
                return Some(Excuse::LookUp);
            }
        }
        let outside = is_about_outside_file(&diagnostic.detail).then_some(Excuse::OutsideFile);
        outside.or_else(|| self.rests_on_guess(diagnostic, false))
    }

    fn rests_on_guess(&self, diagnostic: &Diagnostic, running: bool) -> Option<Excuse> {
        if self.is_in_placeholder(diagnostic) {
            return Some(Excuse::RestsOn("a placeholder".to_owned()));
        }
        let imports = imported(&self.graph);
        let is_guess = |symbol: &&Symbol| {
            self.filled.made_up.contains_key(symbol)
                || (running
                    && (self.is_telling_look_up(symbol)
                        || imports.contains(&self.graph.address(symbol))))
        };
        let behind = self.behind(diagnostic);
        behind
            .iter()
            .find(is_guess)
            .map(|it| Excuse::RestsOn(self.graph.address(it)))
    }

    /// The provider whose own block the error is about.
    fn unconfigured(&self, diagnostic: &Diagnostic) -> Option<ProviderId> {
        let in_address = pattern!(r#"provider\["([^"]+)"\]"#);
        let named = |text: &str| in_address.captures(text)?[1].parse().ok();
        let by_block = || {
            let name = diagnostic
                .context
                .as_ref()?
                .strip_prefix("provider \"")?
                .split('"')
                .next()?;
            self.graph.modules.iter().find_map(|module| {
                let file = self.file(diagnostic)?;
                module.files.iter().find(|it| it.path == file)?;
                module.provider_names().named(name)
            })
        };
        let by_text = || {
            let implied = pattern!(r#"Provider "([^"]+)" requires explicit configuration"#);
            implied.captures(&diagnostic.detail)?[1].parse().ok()
        };
        let provider = diagnostic
            .address
            .as_deref()
            .and_then(named)
            .or_else(by_block)
            .or_else(by_text);
        provider.filter(|provider| !is_offline(provider))
    }

    /// A data source that asks something outside the configuration.
    fn is_look_up(&self, symbol: &Symbol) -> bool {
        let computed = pattern!(
            r"^(?:aws_iam_policy_document|aws_arn|google_iam_policy|vault_policy_document|nomad_job_parser)$"
        );
        self.graph.object(symbol).is_some_and(|block| {
            block.name != "resource"
                && !computed.is_match(block.label(0))
                && (block.label(0) == "tls_certificate"
                    || !self
                        .graph
                        .provider(symbol)
                        .is_some_and(|it| is_offline(&it)))
        })
    }

    /// One whose answer here may be unlike the real one in more than its digits.
    fn is_telling_look_up(&self, symbol: &Symbol) -> bool {
        let alike = pattern!(
            r"^data\.(?:aws_(?:caller_identity|partition|region|availability_zones|service_principal|canonical_user_id)|google_client_config)\."
        );
        self.is_look_up(symbol) && !alike.is_match(&symbol.name)
    }

    /// Adds the placeholders that get round a failed plan's excused errors. Returns whether any is new.
    pub(super) fn learn(&self, step: &StepResult, placeholders: &mut Placeholders) -> bool {
        let mut learnt = false;
        let before = placeholders.clone();
        for error in errors(step) {
            let Some(excuse) = self.excuse(error, step) else {
                continue;
            };
            // Another error's remedy may be this one's too, so a block is given up only if no other is left.
            let gentler = |from: &Placeholders| self.mend_guess(error, &mut from.clone());
            learnt |= match &excuse {
                Excuse::Provider(provider) => {
                    placeholders.replace_provider(provider, &excuse.reason())
                }
                Excuse::RestsOn(_) if gentler(&before) => self.mend_guess(error, placeholders),
                _ => (self.owner(error).and_then(|owner| self.dispensable(owner)))
                    .is_some_and(|it| placeholders.replace(&self.graph, &it, &excuse.reason())),
            };
        }
        learnt
    }

    /// Gives placeholders the attribute that they lack, or replaces look-ups that came back empty.
    fn mend_guess(&self, error: &Diagnostic, placeholders: &mut Placeholders) -> bool {
        let behind: Symbols = self.behind(error);
        let missing = pattern!(r#"attribute named "([^"]+)""#).captures(&error.detail);
        let mut mended = false;
        for symbol in behind.iter().filter(|it| self.graph.object(it).is_some()) {
            match (self.filled.made_up.get(symbol), &missing) {
                (Some(reason), Some(name)) => {
                    mended |= placeholders.add_attribute(&self.graph, symbol, reason, &name[1])
                }
                (None, _) if self.is_telling_look_up(symbol) => {
                    mended |= placeholders.replace(&self.graph, symbol, &Excuse::LookUp.reason());
                }
                _ => {}
            }
        }
        mended
    }

    /// What to take out so that the rest can be planned.
    fn dispensable(&self, owner: Symbol) -> Option<Symbol> {
        let symbol = self.graph.parameter(&owner).unwrap_or(owner);
        (!symbol.name.starts_with("module.")).then_some(symbol)
    }
}

fn service_excuse(text: &str, provider: Option<&ProviderId>, step: &StepResult) -> Option<Excuse> {
    if provider.is_some_and(is_offline) {
        return None;
    }
    let unreachable = pattern!(
        r"(?i)dial tcp|no such host|network is unreachable|connection refused|proxyconnect|x509: |executable file not found|no valid credential|could not find default credentials"
    );
    if !step.record.gaps.is_empty() || unreachable.is_match(text) {
        return Some(Excuse::Gap);
    }
    let provider = provider?;
    let misread = pattern!(
        r"(?i)inconsistent result after apply|empty result|timeout while waiting|unexpected state|StatusCode: 5\d\d|deserialization failed|InvalidTargetBucketForLogging"
    );
    if is_emulated(provider) && misread.is_match(text) {
        return Some(Excuse::Gap);
    }
    // Nomad's complaints stand: a job in a pool that nothing creates is what the real server is here for.
    let lacking = pattern!(
        r"(?i)NoSuch[A-Z]|not ?found|does not exist|doesn't exist|couldn't find|no handler for route|no matches for kind|StatusCode: 404|Error 404"
    );
    (provider.name != "nomad" && lacking.is_match(text)).then_some(Excuse::Elsewhere)
}

/// Keys and build products are not committed. A missing template is a mistake.
fn is_about_outside_file(text: &str) -> bool {
    let missing =
        pattern!(r"(?i)no file exists at|no such file or directory|could not archive missing");
    let outside = pattern!(
        r#"(?:^|[\s"'])(?:~|/(?:home|Users|root|etc|var|opt|tmp|run|scratch/home))/|\.(?:zip|jar|war|gz|tgz|pem|key|pub|crt|p12)\b|\b(?:build|builds|dist|target|out|bin|node_modules|\.ssh|\.kube)\b[/\s"]"#
    );
    missing.is_match(text) && outside.is_match(text)
}
