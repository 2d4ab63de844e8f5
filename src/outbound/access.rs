//! One connection's way through the gate: whose address it is, whom it trusts, and how it dials.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::net::TcpStream;

use super::{Author, Gate, Passage, diagnose};
use crate::error::{Code, Error, Result};

/// Notices a peer that has vanished while Tarn waits for its answer.
pub const KEEPALIVE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Access {
    pub(super) gate: Arc<Gate>,
    pub(super) author: Author,
    /// Trusted beside the instance's own.
    pub(super) authorities: Arc<[CertificateDer<'static>]>,
    patient: bool,
}

impl Gate {
    pub fn access(self: &Arc<Self>, author: Author) -> Access {
        Access { gate: self.clone(), author, authorities: Arc::default(), patient: false }
    }
}

impl Access {
    /// Lifts `outbound.read_timeout`, for work with a deadline of its own. A database is silent while it computes.
    pub fn patient(self) -> Self {
        Self { patient: true, ..self }
    }

    pub fn config(&self) -> &crate::config::OutboundConfig {
        &self.gate.config
    }

    /// `pem` may be empty.
    pub fn trusting(self, pem: &str) -> Result<Self> {
        match CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Arc<[_]>, _>>() {
            Ok(authorities) if authorities.is_empty() == pem.is_empty() => Ok(Self { authorities, ..self }),
            _ => Err(Error::invalid(
                "The CA certificate is not PEM text that starts with -----BEGIN CERTIFICATE-----.",
            )),
        }
    }

    pub(super) fn passage(&self, configured: &str) -> Passage {
        Passage {
            gate: self.gate.clone(),
            configured: configured.to_owned(),
            author: self.author,
            patient: self.patient,
        }
    }

    /// The checked addresses of a configured host, for a library that dials by itself.
    pub async fn addresses(&self, host: &str) -> Result<Vec<IpAddr>> {
        self.in_time(host, self.passage(host).addresses(host)).await?
    }

    pub async fn dial(&self, host: &str, port: u16) -> Result<TcpStream> {
        self.dial_for(host, host, port).await
    }

    /// Dials a host that the `configured` one has sent Tarn on to.
    pub async fn dial_for(&self, configured: &str, host: &str, port: u16) -> Result<TcpStream> {
        let mut failure = Error::remote(Code::DnsFailed, format!("The name {host} has no address"));
        for address in self.in_time(host, self.passage(configured).addresses(host)).await?? {
            match self.in_time(host, TcpStream::connect((address, port))).await {
                Ok(Ok(stream)) => {
                    use rustix::net::sockopt::{set_socket_keepalive, set_tcp_keepidle};
                    stream.set_nodelay(true)?;
                    set_socket_keepalive(&stream, true)
                        .and_then(|()| set_tcp_keepidle(&stream, KEEPALIVE))
                        .map_err(std::io::Error::from)?;
                    return Ok(stream);
                }
                Ok(Err(cause)) => failure = diagnose(&format!("{host}:{port}"), &cause),
                Err(late) => failure = late,
            }
        }
        Err(failure)
    }

    /// Holds one step of connecting to `outbound.connect_timeout`.
    pub async fn in_time<T>(&self, host: &str, step: impl Future<Output = T>) -> Result<T> {
        let limit = self.gate.config.connect_timeout;
        let late = |_| {
            Error::remote(
                Code::ConnectFailed,
                format!("{host} did not answer within {} seconds", limit.as_secs_f32()),
            )
        };
        tokio::time::timeout(limit, step).await.map_err(late)
    }

    /// Tries again while the server cannot be reached. Nothing has been sent to it by then.
    pub async fn retrying<T, F: Future<Output = Result<T>>>(&self, connect: impl Fn() -> F) -> Result<T> {
        let mut attempt = 0;
        loop {
            let result = connect().await;
            match self
                .pause(attempt, None)
                .filter(|_| result.as_ref().is_err_and(|error| error.code == Code::ConnectFailed))
            {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return result,
            }
            attempt += 1;
        }
    }

    /// How long to wait after failure number `attempt`, from 0: what the server `asked` for, or else a
    /// doubling time with jitter. None means give up.
    pub fn pause(&self, attempt: u32, asked: Option<Duration>) -> Option<Duration> {
        let config = &self.gate.config;
        let backoff =
            config.retry_delay.saturating_mul(1 << attempt.min(16)).mul_f64(0.5 + fastrand::f64() / 2.0);
        let pause = asked.unwrap_or(backoff.min(config.max_retry_delay));
        (attempt < config.retries && pause <= config.max_retry_delay).then_some(pause)
    }
}
