//! The fields of a connection's form, and their values once checked.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

use super::Connector;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::outbound::{Access, Security, is_loopback};

const MAX_VALUE: usize = 64 << 10;

pub type Values = BTreeMap<String, String>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FieldKind {
    Text,
    /// Several lines.
    LongText,
    Number,
    /// `true` or `false`.
    Boolean,
    Choice,
}

#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
#[schema(as = ConnectorField)]
pub struct Field {
    pub name: &'static str,
    pub label: &'static str,
    pub kind: FieldKind,
    pub required: bool,
    /// Sealed, and never returned.
    pub secret: bool,
    /// It decides who receives the secrets, so changing it means entering them again.
    pub address: bool,
    /// Folded away in the form.
    pub advanced: bool,
    pub default: &'static str,
    #[schema(value_type = Vec<String>)]
    pub choices: &'static [&'static str],
    pub help: &'static str,
}

#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
#[schema(as = ConnectorPreset)]
pub struct Preset {
    pub title: &'static str,
    /// Field names with their values.
    #[schema(value_type = Vec<Vec<String>>)]
    pub values: &'static [[&'static str; 2]],
}

impl Field {
    pub const HOST: Self = Self::required("host", "Host").address();
    pub const USERNAME: Self = Self::required("username", "User name");
    pub const PASSWORD: Self = Self::optional("password", "Password").secret();
    pub const SSL: Self = Self { kind: FieldKind::Choice, choices: &["auto", "verify", "unverified", "off"], ..Self::optional("ssl", "TLS") }
        .default("auto")
        .address()
        .help("auto verifies the certificate of any host but this machine. unverified encrypts without checking who answers.");
    pub const CA: Self = Self::optional("ca_certificate", "CA certificate")
        .kind(FieldKind::LongText)
        .address()
        .advanced()
        .help("In PEM, where a private authority signed the server's certificate.");

    pub const PROCEDURES: Self = Self::optional("procedures", "Stored procedures")
        .advanced()
        .help("The only ones that workflows may call, with commas between them. Anyone who can use this connection can then run them.");

    pub const fn optional(name: &'static str, label: &'static str) -> Self {
        Self {
            name,
            label,
            kind: FieldKind::Text,
            required: false,
            secret: false,
            address: false,
            advanced: false,
            default: "",
            choices: &[],
            help: "",
        }
    }

    pub const fn required(name: &'static str, label: &'static str) -> Self {
        Self { required: true, ..Self::optional(name, label) }
    }

    pub const fn port(default: &'static str) -> Self {
        Self::optional("port", "Port").kind(FieldKind::Number).default(default).address()
    }

    pub const fn kind(self, kind: FieldKind) -> Self {
        Self { kind, ..self }
    }

    pub const fn secret(self) -> Self {
        Self { secret: true, ..self }
    }

    pub const fn address(self) -> Self {
        Self { address: true, ..self }
    }

    pub const fn advanced(self) -> Self {
        Self { advanced: true, ..self }
    }

    pub const fn default(self, default: &'static str) -> Self {
        Self { default, ..self }
    }

    pub const fn help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }

    /// The value in its one spelling. An error never quotes it, since it may come from a secret.
    fn check(&self, value: &str) -> Result<String> {
        let refuse = |wanted: &str| Err(Error::invalid(format!("{} must be {wanted}.", self.name)));
        let value = if self.secret { value } else { value.trim() };
        let word = value.to_ascii_lowercase().replace('_', "-");
        match (self.kind, word.as_str()) {
            (_, "") if self.required && self.default.is_empty() => refuse("given"),
            (_, "") => Ok(self.default.into()),
            _ if value.len() > MAX_VALUE || value.contains('\0') => refuse("text of at most 64 KiB"),
            (FieldKind::Number, _) if value.parse::<u64>().is_err() => refuse("a whole number"),
            (FieldKind::Boolean, "true" | "yes" | "on" | "1") => Ok("true".into()),
            (FieldKind::Boolean, "false" | "no" | "off" | "0") => Ok("false".into()),
            (FieldKind::Boolean, _) => refuse("true or false"),
            // The words that other clients use.
            (FieldKind::Choice, "true" | "on" | "require" | "required" | "verify-ca" | "verify-full")
                if self.name == "ssl" =>
            {
                Ok("verify".into())
            }
            (FieldKind::Choice, "false" | "disable" | "disabled") if self.name == "ssl" => Ok("off".into()),
            (FieldKind::Choice, _) if self.choices.contains(&word.as_str()) => Ok(word),
            (FieldKind::Choice, _) => refuse(&format!("one of {}", self.choices.join(", "))),
            _ => Ok(value.into()),
        }
    }
}

impl Connector {
    pub fn field(&self, name: &str) -> Result<&Field> {
        self.fields.iter().find(|field| field.name == name).ok_or_else(|| {
            let names: Vec<_> = self.fields.iter().map(|field| field.name).collect();
            Error::invalid(format!("{} has no field {name}.", self.title))
                .with_hint(format!("Its fields are {}.", names.join(", ")))
        })
    }
}

/// Every field's checked value, secrets included, and the way out to the network.
pub struct Settings {
    values: Values,
    pub access: Access,
    /// The defaults, unless whoever opens the connection sets it.
    pub config: Arc<Config>,
}

impl Settings {
    pub fn new(connector: &Connector, given: &Values, access: Access) -> Result<Self> {
        let check = |field: &Field| {
            Ok((field.name.to_owned(), field.check(given.get(field.name).map_or("", String::as_str))?))
        };
        let values: Values = connector.fields.iter().map(check).collect::<Result<_>>()?;
        let access = access.trusting(values.get(Field::CA.name).map_or("", String::as_str))?;
        Ok(Self { values, access, config: Arc::default() })
    }

    /// Empty where it is not set.
    pub fn text(&self, name: &str) -> &str {
        self.values.get(name).map_or("", String::as_str)
    }

    pub fn optional(&self, name: &str) -> Option<&str> {
        Some(self.text(name)).filter(|value| !value.is_empty())
    }

    pub fn flag(&self, name: &str) -> bool {
        self.text(name) == "true"
    }

    pub fn port(&self) -> Result<u16> {
        self.text("port").parse().map_err(|_| Error::invalid("port must be from 1 to 65535."))
    }

    /// From the field `ssl`, for a server on `host`.
    pub fn security(&self, host: &str) -> Security {
        match self.text("ssl") {
            "off" => Security::Plain,
            "unverified" => Security::Unverified,
            "auto" if is_loopback(host) => Security::Plain,
            _ => Security::Verified,
        }
    }
}
