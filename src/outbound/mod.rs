//! The gate that every network connection passes: address rules, proxy, private CAs and timeouts.
//! The address that was checked is the one that is dialled, so a name cannot change in between.

mod access;
mod http;
mod rules;
mod tls;

use std::net::IpAddr;
use std::sync::{Arc, LazyLock};

use hickory_resolver::TokioResolver;
use hickory_resolver::config::ResolverConfig;
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hyper_util::client::proxy::matcher::Matcher;
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::runtime::{Builder, Runtime};

pub use access::{Access, KEEPALIVE};
pub use http::{Http, retry_after};
pub use rules::is_loopback;
pub use tls::Security;

use self::rules::{Rules, normal};
use crate::config::OutboundConfig;
use crate::error::{Code, Error, Result};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_multi_thread()
        .worker_threads(2)
        .thread_name("outbound")
        .enable_all()
        .build()
        .expect("the system can poll sockets")
});

/// Runs network work from a blocking thread.
pub fn block_on<F: Future>(work: F) -> F::Output {
    RUNTIME.block_on(work)
}

/// Tells a library's failure to talk to `peer` by its causes: refused, TLS, or broken off.
pub fn diagnose(peer: &str, error: &(dyn std::error::Error + 'static)) -> Error {
    use std::io::ErrorKind::{ConnectionRefused, HostUnreachable, NetworkUnreachable};
    let (mut code, mut text, mut cause) = (Code::RemoteFailed, String::new(), Some(error));
    while let Some(current) = cause {
        if let Some(ours) = current.downcast_ref::<Error>() {
            return ours.clone();
        }
        let io = current.downcast_ref::<std::io::Error>();
        text = current.to_string();
        let lower = text.to_lowercase();
        if io.is_some_and(|io| [ConnectionRefused, HostUnreachable, NetworkUnreachable].contains(&io.kind()))
            || lower.contains("connection refused")
        {
            code = Code::ConnectFailed;
        } else if current.is::<rustls::Error>()
            || ["tls", "ssl", "certificate"].iter().any(|word| lower.contains(word))
        {
            code = Code::TlsFailed;
        }
        cause = io.and_then(|io| io.get_ref()).map_or(current.source(), |inner| Some(inner));
    }
    Error::remote(code, format!("The connection to {peer} failed: {text}"))
}

/// Who typed the address.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Author {
    /// An admin or the operator, who may name the server itself.
    Admin,
    User,
}

pub struct Gate {
    config: OutboundConfig,
    rules: Rules,
    proxies: Matcher,
    private_authorities: Vec<CertificateDer<'static>>,
    resolver: tokio::sync::OnceCell<TokioResolver>,
}

/// The gate for one configured host, and for the addresses that this host then sends Tarn to.
#[derive(Clone)]
struct Passage {
    gate: Arc<Gate>,
    configured: String,
    author: Author,
    patient: bool,
}

impl Gate {
    /// Reads `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY` and `NO_PROXY`. It connects to nothing yet.
    pub fn new(config: &OutboundConfig) -> Result<Arc<Self>> {
        let mut private_authorities = Vec::new();
        if !config.ca_file.as_os_str().is_empty() {
            let read = CertificateDer::pem_file_iter(&config.ca_file).and_then(Iterator::collect);
            let unusable = |cause: &dyn std::fmt::Display| {
                Error::new(
                    Code::InvalidConfig,
                    format!("`outbound.ca_file` {} cannot be used: {cause}.", config.ca_file.display()),
                )
            };
            private_authorities = read.map_err(|cause| unusable(&cause))?;
            if RootCertStore::empty().add_parsable_certificates(private_authorities.iter().cloned()).0 == 0 {
                return Err(unusable(&"it holds no PEM certificate"));
            }
        }
        let (rules, proxies) = (Rules::new(&config.allow)?, Matcher::from_env());
        Ok(Arc::new(Self {
            config: config.clone(),
            rules,
            proxies,
            private_authorities,
            resolver: Default::default(),
        }))
    }

    /// Through hickory, because a static glibc cannot safely load the host's resolver modules.
    async fn lookup(&self, host: &str) -> Result<Vec<IpAddr>> {
        if let Ok(address) = normal(host).parse() {
            return Ok(vec![address]);
        }
        let unknown = |_| Error::remote(Code::DnsFailed, format!("The name {host} cannot be resolved"));
        let resolver = self.resolver.get_or_try_init(|| async {
            // Without any name server, /etc/hosts and localhost still work.
            let none = || {
                TokioResolver::builder_with_config(ResolverConfig::default(), TokioRuntimeProvider::default())
            };
            TokioResolver::builder_tokio().unwrap_or_else(|_| none()).build()
        });
        Ok(resolver.await.map_err(unknown)?.lookup_ip(host).await.map_err(unknown)?.iter().collect())
    }
}

impl Passage {
    /// A remote host that an admin configured still cannot send Tarn to the server itself.
    fn may_loop_back(&self, host: &str) -> bool {
        self.author == Author::Admin
            && (normal(host) == normal(&self.configured) || is_loopback(&self.configured))
    }

    fn check(&self, host: &str, address: Option<IpAddr>) -> Result<()> {
        self.gate.rules.check(host, address, self.may_loop_back(host))
    }

    /// One refused address refuses the host.
    async fn addresses(&self, host: &str) -> Result<Vec<IpAddr>> {
        let addresses = self.gate.lookup(host).await?;
        addresses.iter().try_for_each(|address| self.check(host, Some(*address))).map(|()| addresses)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_admin_s_own_choice_reaches_loopback() {
        let gate = Gate::new(&OutboundConfig::default()).unwrap();
        let cases = [
            ("localhost", Author::Admin, "127.0.0.1", true),
            ("box.internal", Author::Admin, "box.internal", true),
            ("sso.example.com", Author::Admin, "127.0.0.1", false),
            ("sso.example.com", Author::Admin, "box.internal", false),
            ("localhost", Author::User, "localhost", false),
        ];
        for (configured, author, host, allowed) in cases {
            let passage =
                Passage { patient: false, gate: gate.clone(), configured: configured.into(), author };
            assert_eq!(
                passage.check(host, Some([127, 0, 0, 1].into())).is_ok(),
                allowed,
                "{configured} to {host}"
            );
        }
    }
}
