//! Every setting, with its default. `config.example.toml` documents them, and a test holds it to that.

mod load;
mod serving;

use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

pub use load::Sources;
pub use serving::{LogConfig, LogFormat, LogLevel, MonitoringConfig, Network, TlsConfig};

use crate::actor::Role;

const MINUTE: u64 = 60;
const DAY: u64 = 24 * 60 * MINUTE;

/// Not `Debug`, since it holds a secret.
#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub data_dir: PathBuf,
    pub listen: String,
    /// Empty means the listen address.
    pub public_url: String,
    pub trusted_proxies: Vec<Network>,
    #[serde(with = "zone")]
    pub time_zone: Tz,
    /// Empty means none: ambiguous dates and numbers are asked about.
    pub locale: String,
    /// Empty means `tarn.key` in the data directory.
    pub key_file: PathBuf,
    pub tls: TlsConfig,
    pub log: LogConfig,
    pub monitoring: MonitoringConfig,
    pub auth: AuthConfig,
    pub query: QueryConfig,
    pub import: ImportConfig,
    pub storage: StorageConfig,
    pub backup: BackupConfig,
    pub jobs: JobsConfig,
    pub browser: BrowserConfig,
    pub dashboards: DashboardsConfig,
    pub assistant: AssistantConfig,
    pub audit: AuditConfig,
    pub outbound: OutboundConfig,
    pub oidc: OidcConfig,
    pub connections: ConnectionsConfig,
    pub stores: StoresConfig,
    pub notices: NoticesConfig,
    pub smtp: SmtpConfig,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AuthConfig {
    #[serde(with = "humantime_serde")]
    pub session_lifetime: Duration,
    #[serde(with = "humantime_serde")]
    pub link_lifetime: Duration,
    #[serde(with = "humantime_serde")]
    pub token_lifetime: Duration,
    pub max_failures: u32,
    #[serde(with = "humantime_serde")]
    pub lockout: Duration,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct QueryConfig {
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
    /// Zero means half of the machine's memory.
    pub memory: ByteSize,
    pub max_spill: ByteSize,
    /// Zero means one for each core.
    pub threads: usize,
    pub max_concurrent: usize,
    #[serde(with = "humantime_serde")]
    pub queue_timeout: Duration,
    pub max_instances: usize,
    pub default_rows: u64,
    pub max_rows: u64,
    pub max_result_size: ByteSize,
    pub max_sql_size: ByteSize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ImportConfig {
    pub max_file_size: ByteSize,
    pub max_columns: usize,
    pub max_cell_size: ByteSize,
    pub max_json_depth: usize,
    pub max_xlsx_unpacked_size: ByteSize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StorageConfig {
    pub hot_copy_budget: ByteSize,
    pub keep_versions: u32,
    #[serde(with = "humantime_serde")]
    pub keep_versions_for: Duration,
    #[serde(with = "humantime_serde")]
    pub keep_trash_for: Duration,
    #[serde(with = "humantime_serde")]
    pub grace_period: Duration,
    #[serde(with = "humantime_serde")]
    pub cleanup_interval: Duration,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct JobsConfig {
    pub max_concurrent: usize,
    #[serde(with = "humantime_serde")]
    pub keep_runs_for: Duration,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BrowserConfig {
    pub max_table_size: ByteSize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DashboardsConfig {
    pub cache_size: ByteSize,
    pub stored_size: ByteSize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BackupConfig {
    /// From the data directory, unless it is absolute.
    pub folder: PathBuf,
    /// Empty means none.
    pub schedule: String,
    pub keep: usize,
}

impl Default for BackupConfig {
    fn default() -> Self {
        Self { folder: "backups".into(), schedule: String::new(), keep: 7 }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AssistantConfig {
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
    pub repairs: u32,
    pub max_steps: usize,
    pub max_rows: u64,
    pub max_result_size: ByteSize,
}

impl Default for AssistantConfig {
    fn default() -> Self {
        let timeout = Duration::from_secs(5 * MINUTE);
        Self { timeout, repairs: 2, max_steps: 16, max_rows: 200, max_result_size: ByteSize::kib(32) }
    }
}

impl Default for DashboardsConfig {
    fn default() -> Self {
        Self { cache_size: ByteSize::mib(128), stored_size: ByteSize::gib(4) }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AuditConfig {
    #[serde(with = "humantime_serde")]
    pub keep_for: Duration,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OutboundConfig {
    pub allow: Vec<String>,
    pub ca_file: PathBuf,
    #[serde(with = "humantime_serde")]
    pub connect_timeout: Duration,
    #[serde(with = "humantime_serde")]
    pub read_timeout: Duration,
    pub retries: u32,
    #[serde(with = "humantime_serde")]
    pub retry_delay: Duration,
    #[serde(with = "humantime_serde")]
    pub max_retry_delay: Duration,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OidcConfig {
    /// Empty turns single sign-on off.
    pub issuer: String,
    pub client_id: String,
    pub client_secret: String,
    pub label: String,
    pub scopes: Vec<String>,
    pub name_claim: String,
    pub groups_claim: String,
    pub default_role: Role,
    pub allowed_groups: Vec<String>,
    pub admin_groups: Vec<String>,
    pub analyst_groups: Vec<String>,
    pub groups: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConnectionsConfig {
    #[serde(with = "humantime_serde")]
    pub health_interval: Duration,
    #[serde(with = "humantime_serde")]
    pub test_timeout: Duration,
    #[serde(with = "humantime_serde")]
    pub import_timeout: Duration,
    #[serde(with = "humantime_serde")]
    pub credential_age: Duration,
    pub max_per_connection: usize,
    pub max_per_user: usize,
    pub max_link_size: ByteSize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StoresConfig {
    pub folder_roots: Vec<PathBuf>,
    pub cache_size: ByteSize,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NoticesConfig {
    pub webhook_url: String,
    pub email_to: Vec<String>,
    #[serde(with = "humantime_serde")]
    pub keep_for: Duration,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SmtpConfig {
    /// Empty turns mail off.
    pub host: String,
    pub port: u16,
    pub security: SmtpSecurity,
    pub username: String,
    pub password: String,
    pub from: String,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SmtpSecurity {
    Starttls,
    Tls,
    None,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            data_dir: "tarn-data".into(),
            listen: "127.0.0.1:7878".into(),
            public_url: String::new(),
            trusted_proxies: Vec::new(),
            time_zone: Tz::UTC,
            locale: String::new(),
            key_file: PathBuf::new(),
            tls: TlsConfig::default(),
            log: LogConfig::default(),
            monitoring: MonitoringConfig::default(),
            auth: AuthConfig::default(),
            query: QueryConfig::default(),
            import: ImportConfig::default(),
            storage: StorageConfig::default(),
            jobs: JobsConfig::default(),
            browser: BrowserConfig::default(),
            dashboards: DashboardsConfig::default(),
            assistant: AssistantConfig::default(),
            backup: BackupConfig::default(),
            audit: AuditConfig::default(),
            outbound: OutboundConfig::default(),
            oidc: OidcConfig::default(),
            connections: ConnectionsConfig::default(),
            stores: StoresConfig::default(),
            notices: NoticesConfig::default(),
            smtp: SmtpConfig::default(),
        }
    }
}

impl Default for AuthConfig {
    fn default() -> Self {
        Self {
            session_lifetime: Duration::from_secs(14 * DAY),
            link_lifetime: Duration::from_secs(7 * DAY),
            token_lifetime: Duration::from_secs(90 * DAY),
            max_failures: 5,
            lockout: Duration::from_secs(MINUTE),
        }
    }
}

impl Default for QueryConfig {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(5 * MINUTE),
            memory: ByteSize(0),
            max_spill: ByteSize::gib(50),
            threads: 0,
            max_concurrent: 16,
            queue_timeout: Duration::from_secs(30),
            max_instances: 16,
            default_rows: 10_000,
            max_rows: 1_000_000,
            max_result_size: ByteSize::mib(256),
            max_sql_size: ByteSize::mib(1),
        }
    }
}

impl Default for ImportConfig {
    fn default() -> Self {
        Self {
            max_file_size: ByteSize::gib(100),
            max_columns: 5_000,
            max_cell_size: ByteSize::mib(16),
            max_json_depth: 64,
            max_xlsx_unpacked_size: ByteSize::gib(8),
        }
    }
}

impl Default for StorageConfig {
    fn default() -> Self {
        Self {
            hot_copy_budget: ByteSize::gib(20),
            keep_versions: 20,
            keep_versions_for: Duration::from_secs(30 * DAY),
            keep_trash_for: Duration::from_secs(30 * DAY),
            grace_period: Duration::from_secs(DAY),
            cleanup_interval: Duration::from_secs(60 * MINUTE),
        }
    }
}

impl Default for JobsConfig {
    fn default() -> Self {
        Self { max_concurrent: 4, keep_runs_for: Duration::from_secs(90 * DAY) }
    }
}

impl Default for BrowserConfig {
    fn default() -> Self {
        Self { max_table_size: ByteSize::mib(64) }
    }
}

impl Default for AuditConfig {
    fn default() -> Self {
        Self { keep_for: Duration::from_secs(365 * DAY) }
    }
}

impl Default for OutboundConfig {
    fn default() -> Self {
        Self {
            allow: Vec::new(),
            ca_file: PathBuf::new(),
            connect_timeout: Duration::from_secs(10),
            read_timeout: Duration::from_secs(MINUTE),
            retries: 3,
            retry_delay: Duration::from_millis(250),
            max_retry_delay: Duration::from_secs(2 * MINUTE),
        }
    }
}

impl Default for OidcConfig {
    fn default() -> Self {
        Self {
            issuer: String::new(),
            client_id: String::new(),
            client_secret: String::new(),
            label: "Single sign-on".into(),
            scopes: vec!["profile".into(), "email".into()],
            name_claim: "preferred_username".into(),
            groups_claim: "groups".into(),
            default_role: Role::Viewer,
            allowed_groups: Vec::new(),
            admin_groups: Vec::new(),
            analyst_groups: Vec::new(),
            groups: Vec::new(),
        }
    }
}

impl Default for ConnectionsConfig {
    fn default() -> Self {
        Self {
            health_interval: Duration::from_secs(15 * MINUTE),
            test_timeout: Duration::from_secs(MINUTE),
            import_timeout: Duration::from_secs(DAY / 2),
            credential_age: Duration::from_secs(90 * DAY),
            max_per_connection: 8,
            max_per_user: 4,
            max_link_size: ByteSize::gib(2),
        }
    }
}

impl Default for StoresConfig {
    fn default() -> Self {
        Self { folder_roots: Vec::new(), cache_size: ByteSize::gib(20) }
    }
}

impl Default for NoticesConfig {
    fn default() -> Self {
        Self { webhook_url: String::new(), email_to: Vec::new(), keep_for: Duration::from_secs(90 * DAY) }
    }
}

impl Default for SmtpConfig {
    fn default() -> Self {
        let (host, username, password, from) = Default::default();
        Self { host, port: 587, security: SmtpSecurity::Starttls, username, password, from }
    }
}

impl Config {
    /// The address that links printed for people start with.
    pub fn base_url(&self) -> String {
        match self.public_url.trim_end_matches('/') {
            "" => {
                format!(
                    "{}://{}",
                    self.scheme(),
                    self.listen.replace("0.0.0.0", "localhost").replace("[::]", "localhost")
                )
            }
            url => url.to_owned(),
        }
    }
}

mod zone {
    use chrono_tz::Tz;
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(zone: &Tz, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(zone.name())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Tz, D::Error> {
        let name = String::deserialize(deserializer)?;
        name.parse().map_err(|_| D::Error::custom(format!("`{name}` is not a time zone like Europe/Berlin")))
    }
}
