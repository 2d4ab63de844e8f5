//! Built-in TLS. A renewed certificate is used from the next connection on, and one that cannot be read
//! leaves the last good one in use.

use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

use crate::config::TlsConfig;
use crate::error::{Code, Error, Result};

type Stamps = [Option<(SystemTime, u64)>; 2];

#[derive(Debug)]
struct Certificate {
    files: TlsConfig,
    loaded: Mutex<(Stamps, Arc<CertifiedKey>)>,
}

/// `None` without a certificate in the settings.
pub fn tls_config(files: &TlsConfig) -> Result<Option<ServerConfig>> {
    if !files.is_on() {
        return Ok(None);
    }
    let certificate = Certificate { files: files.clone(), loaded: Mutex::new((stamps(files), load(files)?)) };
    let builder = ServerConfig::builder_with_provider(Arc::new(default_provider()))
        .with_safe_default_protocol_versions()
        .map_err(Error::internal)?;
    Ok(Some(builder.with_no_client_auth().with_cert_resolver(Arc::new(certificate))))
}

impl ResolvesServerCert for Certificate {
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        let mut loaded = self.loaded.lock();
        let now = stamps(&self.files);
        if loaded.0 != now {
            loaded.0 = now;
            match load(&self.files) {
                Ok(renewed) => loaded.1 = renewed,
                Err(error) => tracing::warn!("The earlier certificate stays in use. {error}"),
            }
        }
        Some(loaded.1.clone())
    }
}

fn stamps(files: &TlsConfig) -> Stamps {
    [&files.cert_file, &files.key_file].map(|path| {
        let file = path.metadata().ok()?;
        Some((file.modified().ok()?, file.len()))
    })
}

fn load(files: &TlsConfig) -> Result<Arc<CertifiedKey>> {
    let chain = CertificateDer::pem_file_iter(&files.cert_file)
        .and_then(|chain| chain.collect::<Result<Vec<_>, _>>())
        .and_then(|chain| if chain.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(chain) })
        .map_err(|cause| unreadable("tls.cert_file", &files.cert_file, "certificate", cause))?;
    let key = PrivateKeyDer::from_pem_file(&files.key_file)
        .map_err(|cause| unreadable("tls.key_file", &files.key_file, "unencrypted private key", cause))?;
    CertifiedKey::from_der(chain, key, &default_provider()).map(Arc::new).map_err(|cause| {
        Error::new(Code::InvalidConfig, format!("`tls.key_file` does not fit `tls.cert_file`: {cause}."))
            .with_hint("The server's own certificate comes first in its file, before its issuers.")
    })
}

/// The parser's own text can quote the file, which may hold a key.
fn unreadable(setting: &str, path: &Path, expected: &str, cause: pem::Error) -> Error {
    let why = match cause {
        pem::Error::Io(cause) => cause.to_string(),
        _ => format!("it holds no {expected} in PEM form"),
    };
    Error::new(Code::InvalidConfig, format!("Cannot use {} as `{setting}`: {why}.", path.display()))
}
