//! What a reverse proxy changes: the path, the client's address and the scheme. Its headers count only
//! when the connection comes from one of `trusted_proxies`.

use std::net::{IpAddr, SocketAddr};

use actix_web::HttpRequest;
use actix_web::cookie::{Cookie, CookieBuilder};
use actix_web::dev::ServiceRequest;
use actix_web::http::Uri;

use crate::config::{Config, Network};

/// Routes know nothing of the prefix. A path without it is left alone, since some proxies remove it.
pub fn strip_prefix(request: &mut ServiceRequest, prefix: &str) {
    let whole = request.uri().path_and_query().map_or("", |path| path.as_str());
    if let Some(uri) = below(whole, prefix).and_then(|path| path.parse::<Uri>().ok()) {
        request.match_info_mut().get_mut().update(&uri);
        request.head_mut().uri = uri;
    }
}

fn below(path: &str, prefix: &str) -> Option<String> {
    let rest = path.strip_prefix(prefix).filter(|_| !prefix.is_empty())?;
    match rest.chars().next() {
        Some('/') => Some(rest.to_owned()),
        None | Some('?') => Some(format!("/{rest}")),
        Some(_) => None,
    }
}

fn is_trusted(proxies: &[Network], address: IpAddr) -> bool {
    proxies.iter().any(|proxy| proxy.0.contains(&address))
}

fn peer(request: &HttpRequest) -> Option<IpAddr> {
    request.peer_addr().map(|peer| peer.ip().to_canonical())
}

/// The comma-separated values of a header, if a trusted proxy sent it.
pub fn forwarded<'a>(config: &Config, request: &'a HttpRequest, name: &str) -> Vec<&'a str> {
    if !peer(request).is_some_and(|peer| is_trusted(&config.trusted_proxies, peer)) {
        return Vec::new();
    }
    // Split first, so that bytes from the client cannot spoil what the proxy appended to them.
    let values = request.headers().get_all(name).flat_map(|line| line.as_bytes().split(|byte| *byte == b','));
    values.map(|value| str::from_utf8(value).unwrap_or_default().trim()).collect()
}

pub fn client_address(config: &Config, request: &HttpRequest) -> Option<IpAddr> {
    let hops = forwarded(config, request, "x-forwarded-for");
    Some(first_untrusted(&config.trusted_proxies, peer(request)?, &hops))
}

/// Each proxy appends its own peer, so whatever stands before the last untrusted hop may be made up.
fn first_untrusted(proxies: &[Network], peer: IpAddr, hops: &[&str]) -> IpAddr {
    let mut client = peer;
    for hop in hops.iter().rev() {
        match hop.parse::<IpAddr>().or_else(|_| hop.parse::<SocketAddr>().map(|hop| hop.ip())) {
            Ok(address) if is_trusted(proxies, client) => client = address.to_canonical(),
            _ => break,
        }
    }
    client
}

/// A cookie that scripts cannot read, for `path` below the prefix. It is Secure when the browser uses HTTPS.
pub fn private_cookie(
    config: &Config,
    request: &HttpRequest,
    (name, value): (&'static str, String),
    path: &str,
) -> CookieBuilder<'static> {
    let is_secure = config.tls.is_on()
        || config.public_url.starts_with("https://")
        || forwarded(config, request, "x-forwarded-proto").iter().any(|it| it.eq_ignore_ascii_case("https"));
    let path = format!("{}{path}", config.prefix());
    Cookie::build(name, value)
        .path(if path.is_empty() { "/".to_owned() } else { path })
        .http_only(true)
        .secure(is_secure)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_prefix_ends_at_a_slash() {
        for (path, expected) in [
            ("/tarn", Some("/")),
            ("/tarn?a=1", Some("/?a=1")),
            ("/tarn/api/v1/runs?limit=1", Some("/api/v1/runs?limit=1")),
            ("/tarnish", None),
            ("/healthz", None),
        ] {
            assert_eq!(below(path, "/tarn").as_deref(), expected, "{path}");
        }
    }

    #[test]
    fn the_client_is_the_last_hop_that_is_not_a_trusted_proxy() {
        let proxies = [Network::try_from("10.0.0.0/8".to_owned()).unwrap()];
        for (peer, hops, expected) in [
            ("192.0.2.1", &["192.0.2.9"][..], "192.0.2.1"),
            ("10.0.0.1", &[], "10.0.0.1"),
            ("10.0.0.1", &["192.0.2.9", "192.0.2.2", "10.0.0.2"], "192.0.2.2"),
            ("10.0.0.1", &["192.0.2.9", "unknown"], "10.0.0.1"),
            ("10.0.0.1", &["192.0.2.2:50123"], "192.0.2.2"),
            ("10.0.0.1", &["[2001:db8::1]:443", "::ffff:10.0.0.2"], "2001:db8::1"),
        ] {
            assert_eq!(first_untrusted(&proxies, peer.parse().unwrap(), hops).to_string(), expected);
        }
    }
}
