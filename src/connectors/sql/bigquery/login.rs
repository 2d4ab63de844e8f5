//! Turns a service account's key into access tokens. The key never leaves this process.

use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use parking_lot::Mutex;
use reqwest::StatusCode;
use reqwest::header::HeaderValue;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::pki_types::pem::PemObject;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::connectors::Settings;
use crate::connectors::sql::api::{Api, malformed, refusal};
use crate::error::{Error, Result};

const AUDIENCE: &str = "https://oauth2.googleapis.com/token";

#[derive(Deserialize)]
struct KeyFile {
    client_email: String,
    private_key: String,
    project_id: Option<String>,
    token_uri: Option<String>,
}

pub struct Login {
    pub project: Option<String>,
    api: Api,
    token_uri: String,
    email: String,
    key: RsaKeyPair,
    scope: &'static str,
    /// With the time from which it is too old to use.
    token: Mutex<Option<(HeaderValue, Instant)>>,
}

fn explain(status: StatusCode, body: &str) -> Error {
    let body: Value = serde_json::from_str(body).unwrap_or_default();
    let message = body["error_description"].as_str().or(body["error"].as_str()).unwrap_or_default();
    refusal(if matches!(status.as_u16(), 400 | 403) { StatusCode::UNAUTHORIZED } else { status }, message)
}

impl Login {
    pub fn new(settings: &Settings, scope: &'static str) -> Result<Self> {
        let invalid =
            || Error::invalid("service_account must be the whole JSON key file of a service account.");
        let file: KeyFile = serde_json::from_str(settings.text("service_account")).map_err(|_| invalid())?;
        let der = PrivatePkcs8KeyDer::from_pem_slice(file.private_key.as_bytes()).map_err(|_| invalid())?;
        let token_uri = file.token_uri.unwrap_or_else(|| AUDIENCE.into());
        Ok(Self {
            project: file.project_id,
            api: Api::new(settings, &token_uri)?,
            token_uri,
            email: file.client_email,
            scope,
            key: RsaKeyPair::from_pkcs8(der.secret_pkcs8_der()).map_err(|_| invalid())?,
            token: Mutex::default(),
        })
    }

    fn assertion(&self) -> Result<String> {
        let now = chrono::Utc::now().timestamp();
        let claims =
            json!({"iss": self.email, "scope": self.scope, "aud": AUDIENCE, "iat": now, "exp": now + 3600});
        let signed = [json!({"alg": "RS256", "typ": "JWT"}), claims]
            .map(|part| URL_SAFE_NO_PAD.encode(part.to_string()))
            .join(".");
        let mut signature = vec![0; self.key.public().modulus_len()];
        self.key
            .sign(&RSA_PKCS1_SHA256, &ring::rand::SystemRandom::new(), signed.as_bytes(), &mut signature)
            .map_err(|_| Error::invalid("The service account's key cannot sign."))?;
        Ok(format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature)))
    }

    /// For a token that was refused before its time.
    pub fn forget_token(&self) {
        self.token.lock().take();
    }

    pub async fn authorization(&self) -> Result<HeaderValue> {
        let known = self.token.lock().clone();
        if let Some((token, _)) = known.filter(|(_, stale)| Instant::now() < *stale) {
            return Ok(token);
        }
        let form = format!(
            "grant_type=urn%3Aietf%3Aparams%3Aoauth%3Agrant-type%3Ajwt-bearer&assertion={}",
            self.assertion()?
        );
        let request = self.api.post(&self.token_uri, "application/x-www-form-urlencoded", form)?;
        let granted: Value = self.api.json(request, explain).await?;
        let token = granted["access_token"].as_str().ok_or_else(|| malformed("it has no access token"))?;
        let mut token = HeaderValue::from_str(&format!("Bearer {token}")).map_err(malformed)?;
        token.set_sensitive(true);
        let life = Duration::from_secs(granted["expires_in"].as_u64().unwrap_or(0).min(3600) / 2);
        *self.token.lock() = Some((token.clone(), Instant::now() + life));
        Ok(token)
    }
}
