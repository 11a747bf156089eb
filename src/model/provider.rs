//! What tfsleuth knows of each provider. A row goes by the provider's name alone, since a fork
//! speaks to the same API.

use super::{KUBERNETES, MOTO, NOMAD, ProviderId, ServiceFacts, VAULT};
use crate::model::Version;

/// moto's default account.
pub(crate) const AWS_ACCOUNT: &str = "123456789012";
pub(crate) const GOOGLE_PROJECT: &str = "tfsleuth-project";
pub(crate) const GOOGLE_REGION: &str = "us-central1";
const AWS_REGION: &str = "us-east-1";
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
    /// Settings that `variables` supply where a block lacks them.
    pub(crate) defaults: Pairs,
    /// Made-up credentials, set for every run.
    pub(crate) variables: Pairs,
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
    /// The look-ups that signing in is enough for. If there are any, a simulation tries no others.
    pub(crate) offline_look_ups: &'static str,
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
    answered_by: "",
    account_settings: "",
    behaviour_settings: "",
    catalogue: None,
    defaults: &[],
    variables: &[],
    is_reconfigurable: false,
    atypical_data_sources: &[],
    account_neutral: &[],
    values: &[],
    seeds: &[],
    false_refusals: &[],
    prerequisite: None,
    offline_look_ups: "",
    derived_attributes: &[],
    slow_types: "",
    types_with_assigned_ids: "",
    ids: None,
    links: None,
    required_block: None,
    has_stand_in: false,
};

const ON_KUBERNETES: ProviderFacts = ProviderFacts {
    api: Api::Server,
    service: Some(&KUBERNETES),
    answered_by: "a throw-away Kubernetes API server",
    ..UNKNOWN
};

const ON_AZURE: ProviderFacts = ProviderFacts {
    answered_by: "a stand-in with made-up credentials",
    account_settings: "client_id* client_secret* client_certificate* tenant_id subscription_id use_* \
        oidc_* msi_* ado_* auxiliary_tenant_ids environment metadata_host resource_provider* \
        skip_provider_registration",
    variables: &[
        ("ARM_CLIENT_ID", AZURE_ID),
        ("ARM_CLIENT_SECRET", AZURE_ID),
        ("ARM_SUBSCRIPTION_ID", AZURE_ID),
        ("ARM_TENANT_ID", AZURE_ID),
        ("ARM_SKIP_PROVIDER_REGISTRATION", "true"),
        ("ARM_PROVIDER_ENHANCED_VALIDATION", "false"),
    ],
    behaviour_settings: "features resource_provider* storage_use_azuread partner_id disable_* use_*",
    account_neutral: &["azurerm_client_config", "azuread_client_config"],
    offline_look_ups: "*_client_config azuread_application_published_app_ids",
    values: &[
        ("region", "westeurope"),
        ("location", "westeurope"),
        ("tenant", AZURE_ID),
        ("subscription", AZURE_ID),
    ],
    ..UNKNOWN
};

#[rustfmt::skip]
pub(crate) const PROVIDERS: &[ProviderFacts] = &[
    ProviderFacts {
        names: &["archive", "cloudinit", "local", "null", "random", "template", "time", "tls"],
        api: Api::None,
        atypical_data_sources: &["tls_certificate"],
        slow_types: "time_sleep",
        values: &[("sleep", "2030-01-01T00:00:00Z")],
        ..UNKNOWN
    },
    ProviderFacts { names: &["http", "restapi", "restful", "terracurl"], api: Api::Any, ..UNKNOWN },
    ProviderFacts {
        names: &["aws"],
        service: Some(&MOTO),
        answered_by: "an emulator with made-up credentials",
        account_settings: "access_key secret_key token profile shared_config_files \
            shared_credentials_file* assume_role assume_role_with_web_identity allowed_account_ids \
            forbidden_account_ids endpoints custom_ca_bundle http_proxy https_proxy no_proxy \
            ec2_metadata_service_* use_fips_endpoint use_dualstack_endpoint",
        behaviour_settings: "default_tags ignore_tags *_account_ids s3_use_path_style use_*",
        catalogue: Some("arn:aws:iam::aws:"),
        defaults: &[("region", AWS_REGION)],
        variables: &[
            ("AWS_ACCESS_KEY_ID", "TFSLEUTH123456789012"), ("AWS_SECRET_ACCESS_KEY", "made-up"),
            ("AWS_DEFAULT_REGION", AWS_REGION), ("AWS_REGION", AWS_REGION),
            ("AWS_EC2_METADATA_DISABLED", "true"),
        ],
        is_reconfigurable: true,
        atypical_data_sources: &["aws_iam_policy_document", "aws_arn"],
        account_neutral: &[
            "aws_caller_identity", "aws_partition", "aws_region", "aws_availability_zones",
            "aws_service_principal", "aws_canonical_user_id",
        ],
        values: &[("region", AWS_REGION), ("ami", "ami-12c6146b"), ("partition", "aws")],
        false_refusals: &["InvalidTargetBucketForLogging"],
        offline_look_ups: "aws_caller_identity aws_partition aws_region aws_service_principal \
            aws_service aws_default_tags *_service_account *_hosted_zone_id *_document",
        derived_attributes: &["tags_all"],
        types_with_assigned_ids: "aws_ebs_volume aws_efs_file_system aws_eip aws_instance aws_internet_gateway \
            aws_kms_key aws_launch_template aws_nat_gateway aws_route53_zone aws_route_table aws_security_group \
            aws_subnet aws_vpc",
        slow_types: "aws_db_instance aws_rds_cluster* aws_lb aws_alb aws_sqs_* aws_route53_zone \
            aws_route53_record aws_cloudfront_distribution aws_eks_* aws_elasticache_* \
            aws_opensearch_* aws_elasticsearch_* aws_redshift_cluster aws_msk_cluster \
            aws_s3_bucket_lifecycle_configuration aws_acm_certificate_validation",
        seeds: &[
            ("aws_vpc", "  cidr_block = \"10.0.0.0/16\"\n"),
            ("aws_subnet", "  vpc_id     = aws_vpc.tfsleuth.id\n  cidr_block = \"10.0.#.0/24\"\n"),
        ],
        ..UNKNOWN
    },
    ProviderFacts {
        names: &["google", "google-beta"],
        has_stand_in: true,
        ids: Some(IdStyle::Formats),
        links: Some(("google_compute_", "https://www.googleapis.com/compute/v1/")),
        answered_by: "a stand-in with made-up credentials",
        account_settings: "credentials access_token external_credentials \
            impersonate_service_account* universe_domain *_custom_endpoint",
        behaviour_settings: "default_labels *_attribution_label *_addition_strategy batching \
            billing_project user_project_override request_reason scopes",
        defaults: &[("project", GOOGLE_PROJECT), ("region", GOOGLE_REGION)],
        // Any token stops the provider from looking for credentials.
        variables: &[
            ("GOOGLE_OAUTH_ACCESS_TOKEN", "made-up"), ("GOOGLE_PROJECT", GOOGLE_PROJECT),
            ("GOOGLE_REGION", GOOGLE_REGION), ("GOOGLE_ZONE", "us-central1-a"),
        ],
        is_reconfigurable: true,
        atypical_data_sources: &["google_iam_policy"],
        account_neutral: &["google_client_config"],
        offline_look_ups: "google_client_config google_netblock_ip_ranges",
        derived_attributes: &["effective_labels", "terraform_labels", "effective_annotations"],
        values: &[
            ("region", GOOGLE_REGION), ("location", GOOGLE_REGION), ("zone", "us-central1-#"),
            ("email", "tfsleuth@tfsleuth-project.iam.gserviceaccount.com"), ("account", "tfsleuth"),
        ],
        ..UNKNOWN
    },
    ProviderFacts {
        names: &["azurerm"],
        ids: Some(IdStyle::ResourceManager),
        required_block: Some(("features", Version::new(2, 0, 0))),
        ..ON_AZURE
    },
    ProviderFacts { names: &["azuread", "azapi"], ..ON_AZURE },
    // With no token it calls nothing as it is configured.
    ProviderFacts {
        names: &["github"],
        answered_by: "a simulation",
        account_settings: "token app_auth base_url",
        ..UNKNOWN
    },
    ProviderFacts {
        names: &["nomad"],
        api: Api::Server,
        service: Some(&NOMAD),
        answered_by: "a throw-away Nomad server",
        account_settings: "address region secret_id http_auth auth_jwt ca_file ca_pem cert_file \
            cert_pem key_file key_pem",
        atypical_data_sources: &["nomad_job_parser"],
        prerequisite: Some(Prerequisite {
            noun: "node pool",
            declared_by: "nomad_node_pool",
            built_in: &["default", "all"],
            needed_by: ("nomad_job", "jobspec"),
            mention: r#"(?m)^\s*node_pool\s*=\s*"([\w-]+)""#,
            refusal: r#"nonexistent node pool \\?"([^"\\]+)"#,
        }),
        ..UNKNOWN
    },
    ProviderFacts {
        names: &["vault"],
        api: Api::Server,
        service: Some(&VAULT),
        answered_by: "a throw-away Vault server",
        account_settings: "address token namespace auth_login* client_auth ca_cert_file \
            ca_cert_dir tls_server_name",
        atypical_data_sources: &["vault_policy_document"],
        ..UNKNOWN
    },
    ProviderFacts {
        names: &["kubernetes", "kubectl"],
        account_settings: "host token username password insecure exec client_certificate \
            client_key cluster_ca_certificate config_path config_paths config_context* \
            load_config_file proxy_url tls_server_name",
        ..ON_KUBERNETES
    },
    ProviderFacts {
        names: &["helm"],
        account_settings: "kubernetes registry registries",
        ..ON_KUBERNETES
    },
];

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
        self.offline_look_ups.is_empty() || is_listed(self.offline_look_ups, type_name)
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
