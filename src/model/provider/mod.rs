//! What tfsleuth knows of each provider. A row goes by the provider's name alone, since a fork
//! speaks to the same API.

mod sign_in;
mod table;

pub(crate) use self::sign_in::{CannedReply, SignIn};
pub(crate) use self::table::PROVIDERS;
use super::{MOTO, ProviderId, ServiceFacts};
use crate::model::Version;

/// moto's default account.
pub(crate) const AWS_ACCOUNT: &str = "123456789012";
pub(crate) const GOOGLE_PROJECT: &str = "tfsleuth-project";
pub(crate) const GOOGLE_REGION: &str = "us-central1";
pub(crate) const AZURE_ID: &str = "00000000-0000-4000-8000-000000000000";

type Pairs = &'static [(&'static str, &'static str)];

pub(crate) struct ProviderFacts {
    pub(crate) names: &'static [&'static str],
    pub(crate) api: Api,
    /// The process that answers it, if one does.
    pub(crate) service: Option<&'static ServiceFacts>,
    /// What answers it, in a sentence about `account_settings`.
    pub(crate) answered_by: &'static str,
    /// The settings that point at a real account or server.
    pub(crate) account_settings: &'static str,
    /// The settings that cannot point it at other objects. An edit to any other may.
    pub(crate) behaviour_settings: &'static str,
    /// How the names start of the objects that every account has, and that its emulator knows too.
    pub(crate) catalogue: Option<&'static str>,
    /// Settings that `sign_in` supplies where a block lacks them.
    pub(crate) defaults: Pairs,
    /// All of these that a release is in the range of.
    pub(crate) sign_in: &'static [SignIn],
    /// For every release, since one that does not ask is none the worse.
    pub(crate) replies: &'static [CannedReply],
    /// What `account_settings` leaves is known to sign in, so a complaint about it is the user's to hear.
    pub(crate) has_checked_settings: bool,
    /// Slow to start, and builds its clients afresh each time it is configured, so one process can
    /// serve several commands. Others may remember what a server said, as kubernetes does its kinds.
    pub(crate) is_reconfigurable: bool,
    /// Data sources that only compute, although the provider has an API; or the reverse.
    pub(crate) atypical_data_sources: &'static [&'static str],
    /// Look-ups whose answer here differs from the real one only in its digits.
    pub(crate) account_neutral: &'static [&'static str],
    /// Values that exist here, by the last word of what they are called. `#` is a zone's letter.
    /// Those of aws serve where the provider is not known.
    pub(crate) values: Pairs,
    /// By type, arguments that the API needs although the schema calls them optional.
    /// `#` tells blocks apart, and a resource that they refer to is declared too.
    pub(crate) seeds: Pairs,
    /// Codes of errors that the emulator gives where the real API would not.
    pub(crate) false_refusals: &'static [&'static str],
    pub(crate) prerequisite: Option<Prerequisite>,
    /// The look-ups that signing in may be enough for. A simulation tries no others.
    pub(crate) offline_look_ups: &'static str,
    /// Types that fetch a Helm chart as they plan.
    types_with_charts: &'static str,
    /// Attributes that the provider computes from other arguments, and not from the cloud.
    pub(crate) derived_attributes: &'static [&'static str],
    /// Types that wait for long after they are created, even on an emulator.
    pub(crate) slow_types: &'static str,
    /// Types whose id the cloud chooses, so that a replacement always has another.
    types_with_assigned_ids: &'static str,
    /// If its ids are paths that other resources parse, how its importers tell their form.
    pub(crate) ids: Option<IdStyle>,
    /// How the types start whose `self_link` is their id behind an address, and that address.
    pub(crate) links: Option<(&'static str, &'static str)>,
    /// A block that its `provider` block must have, from this release on.
    pub(crate) required_block: Option<(&'static str, Version)>,
    /// A stand-in within the gateway answers it quickly enough for a check.
    pub(crate) has_stand_in: bool,
    /// One answers it, but the provider waits too long on that for a check.
    pub(crate) has_slow_stand_in: bool,
    /// The page on a major version in its repository, with `#` for the number, from this major version on.
    pub(crate) upgrade_guide: Option<(&'static str, u64)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Api {
    /// It needs none, so nothing that it says comes from a gap.
    None,
    /// An imitation answers, if anything does, and reads back less than it was sent.
    Cloud,
    /// The real program answers.
    Server,
    /// It calls whatever address it is given.
    Any,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum IdStyle {
    /// By an example, or by the segment that an id lacks.
    ResourceManager,
    /// By a list of patterns, whose groups are named for attributes.
    Formats,
}

/// An object that a resource names inside a document, so that a plan cannot tell that it is missing.
pub(crate) struct Prerequisite {
    pub(crate) noun: &'static str,
    /// The type that creates or looks up one, by its `name`.
    pub(crate) declared_by: &'static str,
    pub(crate) built_in: &'static [&'static str],
    /// The type that needs one, and its argument that holds the document.
    pub(crate) needed_by: (&'static str, &'static str),
    /// Patterns whose first group is its name: in the document, and in the server's refusal.
    pub(crate) mention: &'static str,
    pub(crate) refusal: &'static str,
}

const UNKNOWN: ProviderFacts = ProviderFacts {
    names: &[],
    api: Api::Cloud,
    service: None,
    answered_by: "a simulation",
    account_settings: "",
    behaviour_settings: "",
    catalogue: None,
    defaults: &[],
    sign_in: &[],
    replies: &[],
    has_checked_settings: false,
    is_reconfigurable: false,
    atypical_data_sources: &[],
    account_neutral: &[],
    values: &[],
    seeds: &[],
    false_refusals: &[],
    prerequisite: None,
    offline_look_ups: "*",
    types_with_charts: "",
    derived_attributes: &[],
    slow_types: "",
    types_with_assigned_ids: "",
    ids: None,
    links: None,
    required_block: None,
    has_stand_in: false,
    has_slow_stand_in: false,
    upgrade_guide: None,
};

impl ProviderId {
    pub(crate) fn facts(&self) -> &'static ProviderFacts {
        ProviderFacts::of(&self.name)
    }
}

impl ProviderFacts {
    /// Takes a provider's name, or a type that starts with it.
    pub(crate) fn of(name: &str) -> &'static Self {
        let name = name.split('_').next().unwrap_or(name);
        let row = PROVIDERS.iter().find(|row| row.names.contains(&name));
        row.unwrap_or(&UNKNOWN)
    }

    pub(crate) fn is_account_setting(&self, setting: &str) -> bool {
        is_listed(self.account_settings, setting)
    }

    pub(crate) fn may_point_elsewhere(&self, setting: &str) -> bool {
        const OF_ANY: &str = "version skip_* *timeout *retries retry_* *_delay_ms insecure debug";
        self.api != Api::None
            && !is_listed(OF_ANY, setting)
            && !is_listed(self.behaviour_settings, setting)
    }

    /// Whether a look-up's answer here differs from the real one only in its digits.
    pub(crate) fn is_account_neutral(type_name: &str) -> bool {
        Self::of(type_name).account_neutral.contains(&type_name)
    }

    /// Whether an apply can really run here.
    pub(crate) fn is_served(&self) -> bool {
        self.api != Api::Cloud || self.service.is_some() || self.has_stand_in
    }

    pub(crate) fn is_slow(&self, type_name: &str) -> bool {
        is_listed(self.slow_types, type_name)
    }

    pub(crate) fn assigns_ids(&self, type_name: &str) -> bool {
        is_listed(self.types_with_assigned_ids, type_name)
    }

    pub(crate) fn may_answer_in_simulation(&self, type_name: &str) -> bool {
        is_listed(self.offline_look_ups, type_name)
    }

    pub(crate) fn fetches_a_chart(&self, type_name: &str) -> bool {
        is_listed(self.types_with_charts, type_name)
    }

    /// Whether its emulator keeps the accounts apart that roles lead to.
    pub(crate) fn has_accounts(&self) -> bool {
        self.service.is_some_and(|it| it.name == MOTO.name)
    }

    /// Whether a data source asks something outside the configuration.
    pub(crate) fn is_look_up(&self, type_name: &str) -> bool {
        (self.api == Api::None) == self.atypical_data_sources.contains(&type_name)
    }
}

/// `list` is apart by spaces. A leading `*` matches any start, and a trailing `*` any end.
fn is_listed(list: &str, name: &str) -> bool {
    list.split_whitespace().any(
        |entry| match (entry.strip_prefix('*'), entry.strip_suffix('*')) {
            (Some(end), _) => name.ends_with(end),
            (_, Some(start)) => name.starts_with(start),
            _ => name == entry,
        },
    )
}
