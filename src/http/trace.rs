//! The outermost step of every request: it gets an id, is counted, and leaves a line in the log. That line
//! holds no query string, body or cookie, since those carry secrets.

use std::time::Instant;

use actix_web::body::MessageBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::header::{HeaderName, HeaderValue};
use actix_web::middleware::Next;
use actix_web::{HttpMessage, web};
use tracing::Instrument;

use super::monitoring::Traffic;
use super::proxy::{client_address, forwarded, strip_prefix};
use super::routes::only_reads;
use crate::actor::Actor;
use crate::app::App;
use crate::error::Error;
use crate::state::random_id;

const REQUEST_ID: &str = "x-request-id";

pub async fn trace(
    mut request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> actix_web::Result<ServiceResponse<impl MessageBody>> {
    let shared = request.app_data::<web::Data<App>>().zip(request.app_data::<web::Data<Traffic>>());
    let (app, traffic) = shared.ok_or_else(|| Error::internal("The server lacks its state."))?;
    let (config, traffic, started) = (app.config.clone(), traffic.clone(), Instant::now());
    strip_prefix(&mut request, config.prefix());

    let given = forwarded(&config, request.request(), REQUEST_ID).pop().filter(|id| is_plain(id));
    let id = given.map_or_else(|| random_id()[..16].to_owned(), str::to_owned);
    // At the level of errors, so that whatever is logged carries it.
    let span = tracing::error_span!("request", request_id = id.as_str());
    let mut response = next.call(request).instrument(span.clone()).await?;
    response.headers_mut().insert(HeaderName::from_static(REQUEST_ID), HeaderValue::from_str(&id)?);

    let (request, status, elapsed) = (response.request(), response.status(), started.elapsed());
    traffic.count(request, status, elapsed);
    let (extensions, _entered) = (request.extensions(), span.enter());
    macro_rules! log {
        ($level:ident) => {
            tracing::$level!(
                method = request.method().as_str(),
                path = format!("{:.200}", request.path()),
                status = status.as_u16(),
                ms = elapsed.as_millis() as u64,
                user = extensions.get::<Actor>().and_then(Actor::user).map(|user| user.name.as_str()),
                client = client_address(&config, request).map(|address| address.to_string()),
                "Answered"
            )
        };
    }
    match status.as_u16() {
        500.. => log!(warn),
        ..400 if only_reads(request.method(), request.path()) => log!(debug),
        _ => log!(info),
    }
    drop(extensions);
    Ok(response)
}

fn is_plain(id: &str) -> bool {
    (1..=64).contains(&id.len()) && id.bytes().all(|c| c.is_ascii_alphanumeric() || b"-_.".contains(&c))
}
