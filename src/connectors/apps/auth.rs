//! The ways to prove who is asking. A granted token is kept until it is old or refused.

use std::time::{Duration, Instant};

use base64::Engine;
use parking_lot::Mutex;

use super::client::{Call, Client};
use super::reply::unexpected;
use crate::connectors::sql::bigquery::login::Login;
use crate::connectors::{Field, FieldKind, Settings, Wait};
use crate::error::{Code, Error, Result};

pub enum Auth {
    None,
    /// A header's name and value.
    Header(String, String),
    /// A parameter's name and value.
    Query(String, String),
    Granted(Box<Grant>),
    Google(Box<Login>),
}

/// OAuth's client credentials.
pub struct Grant {
    issuer: Client,
    call: Call,
    header: &'static str,
    /// With the time from which it is too old to use.
    token: Mutex<Option<(Proof, Instant)>>,
}

#[derive(Clone, Default)]
pub struct Proof {
    pub header: Option<(String, String)>,
    /// Where the grant says that the API is.
    pub instance: Option<String>,
}

impl Auth {
    pub const CLIENT_ID: Field = Field::optional("client_id", "Client ID");
    pub const CLIENT_SECRET: Field = Field::optional("client_secret", "Client secret").secret();
    pub const SERVICE_ACCOUNT: Field =
        Field::required("service_account", "Service account key").kind(FieldKind::LongText).secret();

    pub fn header(name: &str, prefix: &str, key: &str) -> Self {
        // People paste a key with the prefix that the vendor's example shows, or with a line break.
        let key = key.trim();
        Self::Header(name.into(), format!("{prefix}{}", key.strip_prefix(prefix).unwrap_or(key)))
    }

    pub fn bearer(settings: &Settings) -> Self {
        Self::header("authorization", "Bearer ", settings.text("api_key"))
    }

    pub fn basic(user: &str, password: &str) -> Self {
        let pair = base64::engine::general_purpose::STANDARD.encode(format!("{user}:{password}"));
        Self::header("authorization", "Basic ", &pair)
    }

    /// From the fields `client_id` and `client_secret`. `header` carries the token.
    pub fn granted(
        settings: &Settings,
        issuer: Client,
        path: &str,
        scope: &str,
        header: &'static str,
    ) -> Result<Self> {
        let [Some(id), Some(secret)] = ["client_id", "client_secret"].map(|name| settings.optional(name))
        else {
            return Err(Error::invalid("client_id and client_secret must be given."));
        };
        let form = [
            ("grant_type", "client_credentials"),
            ("client_id", id),
            ("client_secret", secret.trim()),
            ("scope", scope),
        ];
        let call = Call::form(path, form.iter().filter(|(_, value)| !value.is_empty()));
        Ok(Self::Granted(Box::new(Grant { issuer, call, header, token: Mutex::default() })))
    }

    pub fn google(settings: &Settings, scope: &'static str) -> Result<Self> {
        Ok(Self::Google(Box::new(Login::new(settings, scope)?)))
    }

    pub fn proof(&self, wait: Wait) -> Result<Proof> {
        let header = match self {
            Self::None | Self::Query(..) => None,
            Self::Header(name, value) => Some((name.clone(), value.clone())),
            Self::Granted(grant) => return grant.proof(wait),
            Self::Google(login) => {
                let token = wait.until(login.authorization())?;
                Some(("authorization".into(), String::from_utf8_lossy(token.as_bytes()).into_owned()))
            }
        };
        Ok(Proof { header, instance: None })
    }

    /// Drops the token. False if there is no way to get another.
    pub fn renew(&self) -> bool {
        match self {
            Self::Granted(grant) => drop(grant.token.lock().take()),
            Self::Google(login) => login.forget_token(),
            _ => return false,
        }
        true
    }
}

impl Grant {
    fn proof(&self, wait: Wait) -> Result<Proof> {
        let known = self.token.lock().clone();
        if let Some((proof, _)) = known.filter(|(_, stale)| Instant::now() < *stale) {
            return Ok(proof);
        }
        let reply = self.issuer.ask(&self.call, wait)?;
        let token = reply.get("access_token").filled().ok_or_else(|| unexpected("it has no access token"))?;
        let prefix = if self.header == "authorization" { "Bearer " } else { "" };
        let header = Some((self.header.into(), format!("{prefix}{token}")));
        let proof = Proof { header, instance: reply.get("instance_url").filled() };
        let life = Duration::from_secs(
            reply.get("expires_in").number::<u64>().unwrap_or(86_400).min(86_400) * 3 / 4,
        );
        *self.token.lock() = Some((proof.clone(), Instant::now() + life));
        Ok(proof)
    }
}

impl Client {
    /// For asking for tokens, where a plain refusal means wrong credentials.
    pub(super) fn issuing(self) -> Self {
        self.judged(|reply| {
            matches!(reply.status, 400 | 403).then_some(super::reply::Verdict::Fail(Code::LoginFailed))
        })
    }
}
