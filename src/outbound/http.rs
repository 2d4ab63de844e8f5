//! HTTP through the gate. Every URL is checked, whether a user typed it, a server supplied it or a
//! redirect named it.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::{ACCEPT, HeaderMap, LOCATION, RETRY_AFTER};
use reqwest::{Client, Method, Proxy, Request, Response, StatusCode, Url};
use rustls::ClientConfig;

use super::access::KEEPALIVE;
use super::{Access, Passage, Security, diagnose, is_loopback};
use crate::error::{Code, Error, Result};

const MAX_REDIRECTS: usize = 5;

/// Resolves for reqwest. Without `checked` it resolves only the proxy, which the operator chose.
struct Names {
    passage: Passage,
    checked: bool,
}

impl Resolve for Names {
    fn resolve(&self, name: Name) -> Resolving {
        let (passage, checked) = (self.passage.clone(), self.checked);
        Box::pin(async move {
            let addresses = if checked {
                passage.addresses(name.as_str()).await?
            } else {
                passage.gate.lookup(name.as_str()).await?
            };
            Ok(Box::new(addresses.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}

#[derive(Clone)]
pub struct Http {
    pub access: Access,
    passage: Passage,
    tls: Arc<ClientConfig>,
    direct: Client,
    /// By the proxy's address.
    proxied: Arc<Mutex<HashMap<String, Client>>>,
}

impl Access {
    /// A client for talking to `configured`, and to whatever that sends it on to. `security` is for HTTPS.
    pub fn http(&self, configured: &Url, security: Security) -> Result<Http> {
        let security = if security == Security::Plain { Security::Verified } else { security };
        let (passage, tls) = (self.passage(host_of(configured)?), self.tls(security));
        Ok(Http {
            direct: client(&passage, &tls, None)?,
            access: self.clone(),
            passage,
            tls: tls.into(),
            proxied: Arc::default(),
        })
    }
}

fn client(passage: &Passage, tls: &ClientConfig, proxy: Option<Proxy>) -> Result<Client> {
    let config = &passage.gate.config;
    let builder = Client::builder()
        .user_agent(concat!("Tarn/", env!("CARGO_PKG_VERSION")))
        .tls_backend_preconfigured(tls.clone())
        .dns_resolver(Names { passage: passage.clone(), checked: proxy.is_none() })
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(config.connect_timeout)
        .tcp_keepalive(KEEPALIVE)
        .no_proxy();
    let builder = if passage.patient { builder } else { builder.read_timeout(config.read_timeout) };
    proxy.into_iter().fold(builder, reqwest::ClientBuilder::proxy).build().map_err(Error::internal)
}

fn host_of(url: &Url) -> Result<&str> {
    let host = url.host_str().filter(|_| ["http", "https"].contains(&url.scheme()));
    host.ok_or_else(|| Error::new(Code::AddressRefused, "Only http:// and https:// addresses can be used."))
}

/// Without the URL, whose path or query may hold a credential.
fn failed(host: &str, error: reqwest::Error) -> Error {
    if error.is_timeout() {
        let code = if error.is_connect() { Code::ConnectFailed } else { Code::RemoteFailed };
        return Error::remote(code, format!("{host} did not answer in time"));
    }
    diagnose(host, &error.without_url())
}

/// Seconds, or a date.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    let until = |date: chrono::DateTime<_>| (date.to_utc() - chrono::Utc::now()).to_std().unwrap_or_default();
    text.parse()
        .map(Duration::from_secs)
        .ok()
        .or_else(|| chrono::DateTime::parse_from_rfc2822(text).ok().map(until))
}

/// The request that a redirect asks for. Credentials and bodies stay with their origin.
fn redirected(mut request: Request, status: StatusCode, location: &str) -> Result<Request> {
    let refuse = |why: &str| Error::new(Code::AddressRefused, format!("A redirect was not followed: {why}."));
    let target = request.url().join(location).map_err(|_| refuse("its address is not valid"))?;
    if request.url().scheme() == "https" && target.scheme() != "https" {
        return Err(refuse("it leads from HTTPS to plain HTTP"));
    }
    if ![StatusCode::TEMPORARY_REDIRECT, StatusCode::PERMANENT_REDIRECT].contains(&status) {
        (*request.method_mut(), *request.body_mut()) = (Method::GET, None);
    }
    if target.origin() != request.url().origin() {
        if request.body().is_some() {
            return Err(refuse("it would send the request's content to another server"));
        }
        let accept = request.headers().get(ACCEPT).cloned();
        *request.headers_mut() = accept.map(|accept| (ACCEPT, accept)).into_iter().collect();
    }
    *request.url_mut() = target;
    Ok(request)
}

impl Http {
    /// For a request that is safe to repeat. It is sent again, as `Access::pause` allows, after a failure
    /// to connect and after 429, 502, 503 or 504. The last answer is returned, whatever its status.
    pub async fn send_retrying(&self, request: Request) -> Result<Response> {
        let mut attempt = 0;
        loop {
            let Some(copy) = request.try_clone() else { return self.send(request).await };
            let result = self.send(copy).await;
            let pause = match &result {
                Ok(response) if [429, 502, 503, 504].contains(&response.status().as_u16()) => {
                    self.access.pause(attempt, retry_after(response.headers()))
                }
                Err(error) if error.code == Code::ConnectFailed => self.access.pause(attempt, None),
                _ => None,
            };
            let Some(pause) = pause else { return result };
            tokio::time::sleep(pause).await;
            attempt += 1;
        }
    }

    pub async fn send(&self, mut request: Request) -> Result<Response> {
        for _ in 0..=MAX_REDIRECTS {
            let again = request.try_clone();
            let response = self.send_once(request).await?;
            let location = response.headers().get(LOCATION).and_then(|location| location.to_str().ok());
            match location.filter(|_| response.status().is_redirection()).zip(again) {
                Some((location, again)) => request = redirected(again, response.status(), location)?,
                None => return Ok(response),
            }
        }
        Err(Error::new(
            Code::RemoteFailed,
            format!("{} redirects more than {MAX_REDIRECTS} times.", self.passage.configured),
        ))
    }

    /// The next piece of a body.
    pub async fn chunk(&self, response: &mut Response) -> Result<Option<bytes::Bytes>> {
        response.chunk().await.map_err(|error| failed(response.url().host_str().unwrap_or_default(), error))
    }

    /// A whole body, which may not be longer than `limit`.
    pub async fn read(&self, response: &mut Response, limit: usize) -> Result<Vec<u8>> {
        let (host, mut body) = (host_of(response.url())?.to_owned(), Vec::new());
        while let Some(chunk) = self.chunk(response).await? {
            if body.len() + chunk.len() > limit {
                return Err(Error::new(
                    Code::RemoteFailed,
                    format!("The answer from {host} is longer than {limit} bytes."),
                ));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    }

    async fn send_once(&self, request: Request) -> Result<Response> {
        let host = host_of(request.url())?.to_owned();
        let uri = request.url().as_str().parse().ok().filter(|_| !is_loopback(&host));
        let client = match uri.and_then(|uri| self.passage.gate.proxies.intercept(&uri)) {
            // The proxy dials. The name is resolved here too where it can be, to check it.
            Some(proxy) => {
                match self.passage.addresses(&host).await {
                    Err(error) if error.code == Code::DnsFailed => self.passage.check(&host, None)?,
                    checked => drop(checked?),
                }
                let (address, mut clients) = (proxy.uri().to_string(), self.proxied.lock());
                if !clients.contains_key(&address) {
                    let through = Proxy::all(&address).map_err(|error| failed("the proxy", error))?;
                    let through =
                        proxy.basic_auth().cloned().into_iter().fold(through, Proxy::custom_http_auth);
                    clients.insert(address.clone(), client(&self.passage, &self.tls, Some(through))?);
                }
                clients[&address].clone()
            }
            None => {
                // An address in the URL never reaches the resolver.
                if !matches!(request.url().host(), Some(url::Host::Domain(_))) {
                    self.passage.check(&host, None)?;
                }
                self.direct.clone()
            }
        };
        client.execute(request).await.map_err(|error| failed(&host, error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn post() -> Request {
        let mut request = Request::new(Method::POST, "https://a.example/token".parse().unwrap());
        request.headers_mut().insert("x-api-key", "k".parse().unwrap());
        *request.body_mut() = Some("secret".into());
        request
    }

    #[test]
    fn a_redirect_keeps_credentials_with_their_origin() {
        let same = redirected(post(), StatusCode::TEMPORARY_REDIRECT, "/v2").unwrap();
        assert!(
            same.url().as_str() == "https://a.example/v2"
                && same.body().is_some()
                && same.headers().len() == 1
        );
        let other = redirected(post(), StatusCode::SEE_OTHER, "https://a.example:8443/").unwrap();
        assert!(other.method() == Method::GET && other.body().is_none() && other.headers().is_empty());
        assert!(redirected(post(), StatusCode::TEMPORARY_REDIRECT, "https://b.example/").is_err());
        assert!(redirected(post(), StatusCode::FOUND, "http://a.example/").is_err());
    }
}
