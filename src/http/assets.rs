//! The embedded UI. Files are stored gzipped, and sent as they are to every client that takes gzip.

use std::borrow::Cow;
use std::io::Read;
use std::sync::LazyLock;

use actix_web::http::header::{
    ACCEPT_ENCODING, CACHE_CONTROL, CONTENT_ENCODING, CONTENT_SECURITY_POLICY, VARY,
};
use actix_web::{HttpRequest, HttpResponse, web};
use bytes::Bytes;
use rust_embed::{Embed, EmbeddedFile};

use super::call::blocking;
use crate::app::App;
use crate::error::{Error, Result};
use crate::state::random_id;

/// `wasm-unsafe-eval` lets the browser engine compile; it does not allow `eval`. A worker gets its
/// policy from its own script's response, so assets carry this too.
const POLICY: &str = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; worker-src 'self'; \
    connect-src 'self'; img-src 'self' data: blob:; font-src 'self'; base-uri 'none'; form-action 'self'; \
    frame-ancestors 'none'; style-src 'self'";

#[derive(Embed)]
#[folder = "$OUT_DIR/embedded"]
struct Assets;

/// Tells an open page that it is from another release. The page names its scripts by their content.
pub static BUILD: LazyLock<String> = LazyLock::new(|| {
    let page = Assets::get("index.html").map(|file| file.metadata.sha256_hash()).unwrap_or_default();
    format!("{}+{}", env!("CARGO_PKG_VERSION"), hex::encode(&page[..6]))
});

pub async fn serve(app: web::Data<App>, request: HttpRequest) -> Result<HttpResponse> {
    let path = request.path().trim_start_matches('/');
    let is_hashed = path.starts_with("assets/");
    match Assets::get(path).filter(|_| path != "index.html") {
        _ if !request.method().is_safe() || path.starts_with("api/") => Err(Error::not_found("That route")),
        Some(file) => asset(&request, file, is_hashed).await,
        None if is_hashed => Err(Error::not_found("That file")),
        None => page(app.config.prefix()),
    }
}

async fn asset(request: &HttpRequest, file: EmbeddedFile, is_hashed: bool) -> Result<HttpResponse> {
    let mut response = HttpResponse::Ok();
    response
        .content_type(file.metadata.mimetype())
        .insert_header((
            CACHE_CONTROL,
            if is_hashed { "public, max-age=31536000, immutable" } else { "no-cache" },
        ))
        .insert_header((CONTENT_SECURITY_POLICY, POLICY))
        .insert_header((VARY, "Accept-Encoding"));
    let encodings = request.headers().get(ACCEPT_ENCODING).and_then(|value| value.to_str().ok());
    if !encodings.is_some_and(|encodings| encodings.contains("gzip")) {
        return Ok(response.body(blocking(move || unpack(&file.data)).await?));
    }
    let body = match file.data {
        Cow::Borrowed(bytes) => Bytes::from_static(bytes),
        Cow::Owned(bytes) => bytes.into(),
    };
    Ok(response.insert_header((CONTENT_ENCODING, "gzip")).body(body))
}

/// The editor adds its own style sheets, which a fresh nonce allows.
fn page(prefix: &str) -> Result<HttpResponse> {
    let file = Assets::get("index.html").ok_or_else(|| Error::internal("The UI was not embedded."))?;
    let nonce = random_id();
    // The build's addresses are relative, and this page is served at any depth.
    let html = String::from_utf8_lossy(&unpack(&file.data)?)
        .replace("=\"./", &format!("=\"{prefix}/"))
        .replace("__PREFIX__", prefix)
        .replace("__BUILD__", &BUILD)
        .replace("__CSP_NONCE__", &nonce);
    Ok(HttpResponse::Ok()
        .content_type("text/html; charset=utf-8")
        .insert_header((CONTENT_SECURITY_POLICY, format!("{POLICY} 'nonce-{nonce}'")))
        .body(html))
}

fn unpack(packed: &[u8]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(packed).read_to_end(&mut bytes)?;
    Ok(bytes)
}
