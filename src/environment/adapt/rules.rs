//! For each provider, the settings that point at a real account or server.

use crate::environment::{aws, google};

pub(super) struct Rule {
    pub(super) providers: &'static [&'static str],
    /// Apart by spaces. A leading `*` matches any start, and a trailing `*` any end.
    removed: &'static str,
    /// Settings that the environment supplies where the block lacks them.
    pub(super) defaults: &'static [(&'static str, &'static str)],
    pub(super) answered_by: &'static str,
    /// Whether the settings stay as written when no server is to listen.
    pub(super) is_server: bool,
}

impl Rule {
    pub(super) fn removes(&self, setting: &str) -> bool {
        self.removed.split(' ').any(
            |name| match (name.strip_prefix('*'), name.strip_suffix('*')) {
                (Some(end), _) => setting.ends_with(end),
                (_, Some(start)) => setting.starts_with(start),
                _ => setting == name,
            },
        )
    }
}

pub(super) const RULES: [Rule; 6] = [
    Rule {
        providers: &["aws"],
        removed: "access_key secret_key token profile shared_config_files shared_credentials_file* \
            assume_role assume_role_with_web_identity allowed_account_ids forbidden_account_ids \
            endpoints custom_ca_bundle http_proxy https_proxy no_proxy ec2_metadata_service_*",
        defaults: &[("region", aws::REGION)],
        answered_by: "an emulator with made-up credentials",
        is_server: false,
    },
    Rule {
        providers: &["google", "google-beta"],
        removed: "credentials access_token external_credentials impersonate_service_account* \
            universe_domain *_custom_endpoint",
        defaults: &[("project", google::PROJECT), ("region", google::REGION)],
        answered_by: "a stand-in with made-up credentials",
        is_server: false,
    },
    Rule {
        providers: &["nomad"],
        removed: "address region secret_id http_auth auth_jwt ca_file ca_pem cert_file cert_pem \
            key_file key_pem",
        defaults: &[],
        answered_by: "a throw-away Nomad server",
        is_server: true,
    },
    Rule {
        providers: &["vault"],
        removed: "address token namespace auth_login* client_auth ca_cert_file ca_cert_dir \
            tls_server_name",
        defaults: &[],
        answered_by: "a throw-away Vault server",
        is_server: true,
    },
    Rule {
        providers: &["kubernetes", "kubectl"],
        removed: "host token username password insecure exec client_certificate client_key \
            cluster_ca_certificate config_path config_paths config_context* load_config_file \
            proxy_url tls_server_name",
        defaults: &[],
        answered_by: "a throw-away Kubernetes API server",
        is_server: true,
    },
    Rule {
        providers: &["helm"],
        removed: "kubernetes registry registries",
        defaults: &[],
        answered_by: "a throw-away Kubernetes API server",
        is_server: true,
    },
];
