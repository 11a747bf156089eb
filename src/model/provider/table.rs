//! One row for each provider. docs/environments.md says which were run, and which only read.

use super::sign_in::{CannedReply, SignIn};
use super::{
    AZURE_ID, Api, GOOGLE_PROJECT, GOOGLE_REGION, IdStyle, Prerequisite, ProviderFacts, UNKNOWN,
};
use crate::model::{KUBERNETES, MOTO, NOMAD, VAULT, Version};

const AWS_REGION: &str = "us-east-1";
/// Some providers check the length of a token.
const TOKEN: &str = "0123456789abcdef0123456789abcdef01234567";
const LONG_TOKEN: &str = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

const AWS_SIGN_IN: &[SignIn] = &[SignIn::variables(&[
    ("AWS_ACCESS_KEY_ID", "TFSLEUTH123456789012"),
    ("AWS_SECRET_ACCESS_KEY", "made-up"),
    ("AWS_DEFAULT_REGION", AWS_REGION),
    ("AWS_REGION", AWS_REGION),
    ("AWS_EC2_METADATA_DISABLED", "true"),
])];

const AWS_ACCOUNT_SETTINGS: &str = "access_key secret_key token profile shared_config_files \
    shared_credentials_file* assume_role assume_role_with_web_identity allowed_account_ids \
    forbidden_account_ids endpoints custom_ca_bundle http_proxy https_proxy no_proxy \
    ec2_metadata_service_* use_fips_endpoint use_dualstack_endpoint";

const AZURE_SIGN_IN: SignIn = SignIn::variables(&[
    ("ARM_CLIENT_ID", AZURE_ID),
    ("ARM_CLIENT_SECRET", AZURE_ID),
    ("ARM_SUBSCRIPTION_ID", AZURE_ID),
    ("ARM_TENANT_ID", AZURE_ID),
    ("ARM_SKIP_PROVIDER_REGISTRATION", "true"),
]);

const GITHUB_OWNER: &str = r#"{"login": "tfsleuth", "id": 1, "type": "Organization"}"#;

/// Nothing answers it but for its sign-in, and it retries a look-up for long.
const SIGNED_IN_ONLY: ProviderFacts = ProviderFacts {
    offline_look_ups: "",
    ..UNKNOWN
};

const ON_KUBERNETES: ProviderFacts = ProviderFacts {
    api: Api::Server,
    service: Some(&KUBERNETES),
    answered_by: "a throw-away Kubernetes API server",
    has_checked_settings: true,
    ..UNKNOWN
};

const ON_AZURE: ProviderFacts = ProviderFacts {
    answered_by: "a stand-in with made-up credentials",
    account_settings: "client_id* client_secret* client_certificate* tenant_id subscription_id use_* \
        oidc_* msi_* ado_* auxiliary_tenant_ids environment metadata_host resource_provider* \
        skip_provider_registration",
    sign_in: &[AZURE_SIGN_IN],
    has_checked_settings: true,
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
        has_checked_settings: true,
        atypical_data_sources: &["tls_certificate"],
        slow_types: "time_sleep",
        values: &[("sleep", "2030-01-01T00:00:00Z")],
        ..UNKNOWN
    },
    ProviderFacts { names: &["http", "restapi", "restful", "terracurl"], api: Api::Any, has_checked_settings: true, ..UNKNOWN },
    ProviderFacts {
        names: &["aws"],
        upgrade_guide: Some(("website/docs/guides/version-#-upgrade.html.markdown", 3)),
        service: Some(&MOTO),
        answered_by: "an emulator with made-up credentials",
        account_settings: AWS_ACCOUNT_SETTINGS,
        behaviour_settings: "default_tags ignore_tags *_account_ids s3_use_path_style use_*",
        catalogue: Some("arn:aws:iam::aws:"),
        defaults: &[("region", AWS_REGION)],
        sign_in: AWS_SIGN_IN,
        has_checked_settings: true,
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
        upgrade_guide: Some(("website/docs/guides/version_#_upgrade.html.markdown", 2)),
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
        sign_in: &[SignIn::variables(&[
            ("GOOGLE_OAUTH_ACCESS_TOKEN", "made-up"), ("GOOGLE_PROJECT", GOOGLE_PROJECT),
            ("GOOGLE_REGION", GOOGLE_REGION), ("GOOGLE_ZONE", "us-central1-a"),
        ])],
        has_checked_settings: true,
        is_reconfigurable: true,
        atypical_data_sources: &["google_iam_policy"],
        account_neutral: &["google_client_config"],
        offline_look_ups: "google_client_config google_netblock_ip_ranges",
        derived_attributes: &["effective_labels", "terraform_labels", "effective_annotations"],
        values: &[
            ("region", GOOGLE_REGION), ("location", GOOGLE_REGION), ("zone", "us-central1-#"),
            ("email", "tfsleuth@tfsleuth-project.iam.gserviceaccount.com"), ("account", "tfsleuth"),
        ],
        seeds: &[(
            "google_sql_database_instance",
            "  database_version = \"POSTGRES_15\"\n  settings {\n    tier = \"db-f1-micro\"\n  }\n",
        )],
        ..UNKNOWN
    },
    ProviderFacts {
        names: &["azurerm"],
        has_slow_stand_in: true,
        upgrade_guide: Some(("website/docs/guides/#.0-upgrade-guide.html.markdown", 3)),
        sign_in: &[
            AZURE_SIGN_IN,
            SignIn { releases: [0; 3]..[5, 0, 0], ..SignIn::variables(&[("ARM_PROVIDER_ENHANCED_VALIDATION", "false")]) },
        ],
        ids: Some(IdStyle::ResourceManager),
        required_block: Some(("features", Version::new(2, 0, 0))),
        ..ON_AZURE
    },
    ProviderFacts { names: &["azuread", "azapi"], ..ON_AZURE },
    ProviderFacts {
        names: &["github"],
        account_settings: "token app_auth base_url",
        replies: &[CannedReply::new("api.github.com", "/orgs/* /users/*", GITHUB_OWNER)],
        has_checked_settings: true,
        ..SIGNED_IN_ONLY
    },
    ProviderFacts {
        names: &["nomad"],
        api: Api::Server,
        service: Some(&NOMAD),
        has_checked_settings: true,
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
        has_checked_settings: true,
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
        upgrade_guide: Some(("docs/guides/v#-upgrade-guide.md", 2)),
        account_settings: "kubernetes registry registries",
        types_with_charts: "helm_release",
        ..ON_KUBERNETES
    },
    ProviderFacts {
        names: &["auth0"],
        account_settings: "api_token client_* cli_login dynamic_credentials",
        sign_in: &[SignIn::variables(&[("AUTH0_DOMAIN", "tfsleuth.auth0.com"), ("AUTH0_API_TOKEN", TOKEN)])],
        ..SIGNED_IN_ONLY
    },
    ProviderFacts {
        names: &["awscc"],
        account_settings: AWS_ACCOUNT_SETTINGS,
        behaviour_settings: "user_agent",
        defaults: &[("region", AWS_REGION)],
        sign_in: AWS_SIGN_IN,
        ..SIGNED_IN_ONLY
    },
    ProviderFacts {
        names: &["cloudflare"],
        account_settings: "api_token api_key api_user_service_key email token base_url api_hostname",
        behaviour_settings: "rps *_backoff user_agent_operator_suffix api_client_logging",
        sign_in: &[SignIn::variables(&[("CLOUDFLARE_API_TOKEN", TOKEN)])],
        ..SIGNED_IN_ONLY
    },
    ProviderFacts {
        names: &["databricks"],
        account_settings: "token auth_type profile config_file username password client_id client_secret \
            azure_* google_* databricks_cli_path databricks_id_token_filepath oidc_token_env metadata_service_url",
        behaviour_settings: "rate_limit debug_* *_timeout_seconds",
        sign_in: &[SignIn::variables(&[("DATABRICKS_HOST", "https://tfsleuth.cloud.databricks.com"), ("DATABRICKS_TOKEN", TOKEN)])],
        replies: &[CannedReply {
            status: 404,
            ..CannedReply::new("*.databricks.com *.azuredatabricks.net", "/.well-known/databricks-config", "{}")
        }],
        offline_look_ups: "databricks_aws_*",
        ..UNKNOWN
    },
    ProviderFacts {
        names: &["datadog"],
        account_settings: "api_key app_key bearer_token api_url cloud_provider_* org_uuid aws_*",
        behaviour_settings: "validate default_tags ignore_tag_keys http_client_retry_*",
        sign_in: &[SignIn::variables(&[("DATADOG_API_KEY", TOKEN), ("DATADOG_APP_KEY", TOKEN)])],
        replies: &[
            CannedReply::new("api.datadoghq.com", "/api/v1/validate", r#"{"valid": true}"#),
            CannedReply {
                is_only_simulated: true,
                ..CannedReply::new("api.datadoghq.com", "/api/v1/monitor/validate /api/v1/monitor/*/validate", "{}")
            },
        ],
        ..SIGNED_IN_ONLY
    },
    ProviderFacts {
        names: &["digitalocean"],
        account_settings: "token api_endpoint spaces_*",
        behaviour_settings: "requests_per_second http_retry_*",
        sign_in: &[SignIn::variables(&[
            ("DIGITALOCEAN_TOKEN", LONG_TOKEN), ("SPACES_ACCESS_KEY_ID", TOKEN), ("SPACES_SECRET_ACCESS_KEY", TOKEN),
        ])],
        values: &[("region", "nyc3")],
        ..SIGNED_IN_ONLY
    },
    ProviderFacts {
        names: &["gitlab"],
        account_settings: "token cacert_file client_cert client_key config_file context",
        behaviour_settings: "early_auth_check",
        sign_in: &[SignIn {
            settings: &[("early_auth_check", "false")],
            ..SignIn::variables(&[("GITLAB_TOKEN", TOKEN)])
        }],
        ..SIGNED_IN_ONLY
    },
    ProviderFacts {
        names: &["grafana"],
        account_settings: "auth *_token tls_key tls_cert ca_cert",
        behaviour_settings: "store_dashboard_sha256",
        sign_in: &[SignIn::variables(&[
            ("GRAFANA_URL", "https://tfsleuth.grafana.net"), ("GRAFANA_AUTH", TOKEN),
            ("GRAFANA_CLOUD_ACCESS_POLICY_TOKEN", TOKEN), ("GRAFANA_SM_ACCESS_TOKEN", TOKEN),
        ])],
        ..SIGNED_IN_ONLY
    },
    ProviderFacts {
        names: &["hcloud"],
        account_settings: "token endpoint*",
        behaviour_settings: "poll_*",
        sign_in: &[SignIn::variables(&[("HCLOUD_TOKEN", LONG_TOKEN)])],
        ..SIGNED_IN_ONLY
    },
    ProviderFacts {
        names: &["keycloak"],
        account_settings: "client_secret username password access_token jwt_* tls_client_* root_ca_certificate",
        behaviour_settings: "initial_login",
        sign_in: &[SignIn {
            settings: &[("initial_login", "false")],
            ..SignIn::variables(&[
                ("KEYCLOAK_URL", "https://keycloak.example.com"), ("KEYCLOAK_CLIENT_ID", "tfsleuth"), ("KEYCLOAK_CLIENT_SECRET", TOKEN),
            ])
        }],
        ..SIGNED_IN_ONLY
    },
    ProviderFacts {
        names: &["mongodbatlas"],
        account_settings: "public_key private_key client_id client_secret access_token assume_role secret_name \
            aws_* sts_endpoint",
        sign_in: &[SignIn::variables(&[("MONGODB_ATLAS_PUBLIC_KEY", "tfsleuth"), ("MONGODB_ATLAS_PRIVATE_KEY", TOKEN)])],
        ..SIGNED_IN_ONLY
    },
    ProviderFacts {
        names: &["newrelic"],
        account_settings: "api_key admin_api_key insights_insert_key cacert_file",
        sign_in: &[SignIn::variables(&[("NEW_RELIC_ACCOUNT_ID", "1234567"), ("NEW_RELIC_API_KEY", "NRAK-MADEUP")])],
        ..SIGNED_IN_ONLY
    },
    // Only with an API token does it ask who it is.
    ProviderFacts {
        names: &["okta"],
        account_settings: "api_token access_token client_id private_key* scopes http_proxy",
        behaviour_settings: "backoff *_wait_seconds parallelism log_level max_api_capacity",
        sign_in: &[SignIn::variables(&[("OKTA_ORG_NAME", "tfsleuth"), ("OKTA_BASE_URL", "okta.com"), ("OKTA_ACCESS_TOKEN", TOKEN)])],
        ..SIGNED_IN_ONLY
    },
    ProviderFacts {
        names: &["openstack"],
        account_settings: "cloud token user_* password application_credential_* cacert_file cert key",
        behaviour_settings: "delayed_auth allow_reauth enable_logging",
        sign_in: &[SignIn {
            settings: &[("delayed_auth", "true")],
            ..SignIn::variables(&[("OS_AUTH_URL", "https://openstack.example.com/v3"), ("OS_AUTH_TOKEN", TOKEN)])
        }],
        ..SIGNED_IN_ONLY
    },
    ProviderFacts {
        names: &["pagerduty"],
        account_settings: "token user_token use_app_oauth_scoped_token api_url_override",
        sign_in: &[SignIn {
            settings: &[("skip_credentials_validation", "true")],
            ..SignIn::variables(&[("PAGERDUTY_TOKEN", TOKEN), ("PAGERDUTY_USER_TOKEN", TOKEN)])
        }],
        replies: &[CannedReply::new("*.pagerduty.com", "/abilities", r#"{"abilities": []}"#)],
        ..SIGNED_IN_ONLY
    },
    ProviderFacts {
        names: &["tfe"],
        account_settings: "hostname token ssl_skip_verify",
        sign_in: &[SignIn::variables(&[("TFE_TOKEN", TOKEN)])],
        replies: &[
            CannedReply::new("app.terraform.io", "/.well-known/terraform.json", r#"{"tfe.v2.2": "/api/v2/"}"#),
            CannedReply { status: 204, ..CannedReply::new("app.terraform.io", "/api/v2/ping", "") },
        ],
        ..SIGNED_IN_ONLY
    },
];
