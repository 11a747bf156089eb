//! Whether an error is the configuration's own, or comes from running it here.

use super::candidate::Candidate;
use crate::hcl::graph::{Symbol, Symbols};
use crate::model::{Api, Diagnostic, ProviderFacts, ProviderId, StepResult, errors};
use crate::rewrite::placeholders::{Placeholders, imported};
use crate::text::pattern;
use crate::wire::gap::is_gap_message;

/// Why an error says nothing about the configuration.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum UnverifiedReason {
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

impl UnverifiedReason {
    pub(crate) fn reason(&self) -> String {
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

impl Candidate<'_> {
    pub(crate) fn unverified_reason(
        &self,
        diagnostic: &Diagnostic,
        step: &StepResult,
    ) -> Option<UnverifiedReason> {
        let text = format!("{}\n{}", diagnostic.summary, diagnostic.detail);
        let owner = self.owner(diagnostic);
        let provider = owner.as_ref().and_then(|it| self.graph.provider(it));
        if let Some(provider) = self.unconfigured(diagnostic) {
            return Some(UnverifiedReason::Provider(provider));
        }
        if is_gap_message(&text) {
            return Some(UnverifiedReason::Gap);
        }
        if is_about_outside_file(&text) {
            return Some(UnverifiedReason::OutsideFile);
        }
        if diagnostic.summary.contains("provisioner error") {
            let lacking = pattern!(
                r"(?i)not found|no such file|permission denied|exit status 12[67]|resolve|connect|dial |timeout|proxy|credentials"
            );
            if lacking.is_match(&diagnostic.detail) {
                return Some(UnverifiedReason::Provisioner);
            }
        }
        // The engine gives an address to what a provider says, and none to a mistake in an expression.
        let from_provider = diagnostic.address.is_some() || diagnostic.file.is_none();
        if (from_provider || diagnostic.summary.contains("postcondition"))
            && owner.as_ref().is_some_and(|it| self.is_look_up(it))
        {
            return Some(UnverifiedReason::LookUp);
        }
        if from_provider
            && let Some(unverified_reason) = service_reason(&text, provider.as_ref(), step)
        {
            return Some(unverified_reason);
        }
        self.rests_on_guess(diagnostic, true)
    }

    /// While validating, no service is asked and no variable has a value.
    pub(crate) fn unverified_in_validation(
        &self,
        diagnostic: &Diagnostic,
    ) -> Option<UnverifiedReason> {
        // Providers and backends also take their settings from the real pipeline's variables.
        let unset = pattern!(r"(?i)missing|required|must be (?:set|specified|provided)");
        if unset.is_match(&diagnostic.summary) {
            if let Some(provider) = self.unconfigured(diagnostic) {
                return Some(UnverifiedReason::Provider(provider));
            }
            let address = diagnostic.address.as_deref().unwrap_or_default();
            if address.contains("data.terraform_remote_state.") {
                return Some(UnverifiedReason::LookUp);
            }
        }
        let outside =
            is_about_outside_file(&diagnostic.detail).then_some(UnverifiedReason::OutsideFile);
        outside.or_else(|| self.rests_on_guess(diagnostic, false))
    }

    fn rests_on_guess(&self, diagnostic: &Diagnostic, running: bool) -> Option<UnverifiedReason> {
        if self.is_in_placeholder(diagnostic) {
            return Some(UnverifiedReason::RestsOn("a placeholder".to_owned()));
        }
        let imports = imported(&self.graph);
        let is_guess = |symbol: &&Symbol| {
            self.filled.made_up.contains_key(symbol)
                || (running
                    && (self.is_account_specific(symbol)
                        || imports.contains(&self.graph.address(symbol))))
        };
        let behind = self.behind(diagnostic);
        behind
            .iter()
            .find(is_guess)
            .map(|it| UnverifiedReason::RestsOn(self.graph.address(it)))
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
        provider.filter(|provider| provider.facts().api != Api::None)
    }

    /// A data source that asks something outside the configuration.
    fn is_look_up(&self, symbol: &Symbol) -> bool {
        self.graph.object(symbol).is_some_and(|block| {
            let provider = self.graph.provider(symbol);
            block.name != "resource"
                && provider.is_none_or(|it| it.facts().is_look_up(block.label(0)))
        })
    }

    /// One whose answer here may be unlike the real one in more than its digits.
    fn is_account_specific(&self, symbol: &Symbol) -> bool {
        let kind = self.graph.object(symbol).map_or("", |block| block.label(0));
        self.is_look_up(symbol) && !ProviderFacts::of(kind).account_neutral.contains(&kind)
    }

    /// Adds the placeholders that get round a failed plan's excused errors. Returns whether any is new.
    pub(crate) fn learn(&self, step: &StepResult, placeholders: &mut Placeholders) -> bool {
        let mut learnt = false;
        let before = placeholders.clone();
        for error in errors(step) {
            let Some(unverified_reason) = self.unverified_reason(error, step) else {
                continue;
            };
            // Another error's remedy may be this one's too, so a block is given up only if no other is left.
            let gentler = |from: &Placeholders| self.mend_guess(error, &mut from.clone());
            learnt |= match &unverified_reason {
                UnverifiedReason::Provider(provider) => {
                    placeholders.replace_provider(provider, &unverified_reason.reason())
                }
                UnverifiedReason::RestsOn(_) if gentler(&before) => {
                    self.mend_guess(error, placeholders)
                }
                _ => (self.owner(error).and_then(|owner| self.dispensable(owner))).is_some_and(
                    |it| placeholders.replace(&self.graph, &it, &unverified_reason.reason()),
                ),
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
                (None, _) if self.is_account_specific(symbol) => {
                    mended |= placeholders.replace(
                        &self.graph,
                        symbol,
                        &UnverifiedReason::LookUp.reason(),
                    );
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

fn service_reason(
    text: &str,
    provider: Option<&ProviderId>,
    step: &StepResult,
) -> Option<UnverifiedReason> {
    if provider.is_some_and(|it| it.facts().api == Api::None) {
        return None;
    }
    let unreachable = pattern!(
        r"(?i)dial tcp|no such host|network is unreachable|connection refused|proxyconnect|x509: |executable file not found|no valid credential|could not find default credentials"
    );
    if !step.record.gaps.is_empty() || unreachable.is_match(text) {
        return Some(UnverifiedReason::Gap);
    }
    let facts = provider?.facts();
    let misread = pattern!(
        r"(?i)inconsistent result after apply|empty result|timeout while waiting|unexpected state|StatusCode: 5\d\d|deserialization failed|InvalidTargetBucketForLogging"
    );
    if facts.api != Api::Server && misread.is_match(text) {
        return Some(UnverifiedReason::Gap);
    }
    // A missing prerequisite is what the real server is here to show.
    let lacking = pattern!(
        r"(?i)NoSuch[A-Z]|not ?found|does not exist|doesn't exist|couldn't find|no handler for route|no matches for kind|StatusCode: 404|Error 404"
    );
    (facts.prerequisite.is_none() && lacking.is_match(text)).then_some(UnverifiedReason::Elsewhere)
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
