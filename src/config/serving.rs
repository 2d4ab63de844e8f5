//! The settings for how the server is reached and watched.

use std::net::IpAddr;
use std::path::PathBuf;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use super::Config;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TlsConfig {
    /// Empty means plain HTTP.
    pub cert_file: PathBuf,
    pub key_file: PathBuf,
}

impl TlsConfig {
    pub fn is_on(&self) -> bool {
        !self.cert_file.as_os_str().is_empty()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LogConfig {
    pub format: LogFormat,
    pub level: LogLevel,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogLevel {
    Warn,
    #[default]
    Info,
    Debug,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MonitoringConfig {
    /// Empty turns `/metrics` off.
    pub token: String,
}

/// An address, or a range such as `10.0.0.0/8`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Network(pub IpNet);

impl TryFrom<String> for Network {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        network.map(Self).map_err(|_| format!("`{text}` is not an IP address, or a range like 10.0.0.0/8"))
    }
}

impl Config {
    /// The path of `public_url`, such as `/tarn`. Empty at the root.
    pub fn prefix(&self) -> &str {
        let address = self.public_url.split_once("://").unwrap_or_default().1;
        address.find('/').map_or("", |at| address[at..].trim_end_matches('/'))
    }

    pub fn scheme(&self) -> &'static str {
        if self.tls.is_on() { "https" } else { "http" }
    }

    /// What is wrong with these settings, if anything.
    pub(super) fn serving_fault(&self) -> Option<&'static str> {
        // The prefix goes into pages and cookies unescaped.
        let is_plain = |part: &str| {
            !part.trim_matches('.').is_empty()
                && part.bytes().all(|c| c.is_ascii_alphanumeric() || b"-._~".contains(&c))
        };
        let mut parts = self.prefix().split('/').skip(1);
        if self.public_url.contains(['?', '#']) || !parts.clone().all(is_plain) {
            Some("The path of `public_url` can hold only letters, digits and - . _ ~ between single slashes.")
        } else if matches!(parts.next(), Some("api" | "assets" | "mcp" | "metrics" | "healthz" | "readyz")) {
            Some("The path of `public_url` starts with one of Tarn's own. Choose another, such as /tarn.")
        } else if self.tls.is_on() == self.tls.key_file.as_os_str().is_empty() {
            Some("`tls.cert_file` and `tls.key_file` need each other.")
        } else if (1..16).contains(&self.monitoring.token.len()) {
            Some("`monitoring.token` needs at least 16 characters.")
        } else {
            None
        }
    }
}
