//! The two redirects of single sign-on.

use actix_web::cookie::{Cookie, SameSite, time};
use actix_web::http::header::LOCATION;
use actix_web::web::{Data, Query};
use actix_web::{HttpRequest, HttpResponse, HttpResponseBuilder};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::Deserialize;
use utoipa::IntoParams;

use super::call::blocking;
use super::proxy::private_cookie;
use super::session::cookie;
use crate::app::App;
use crate::error::{Error, Result};
use crate::sso::{Attempt, CALLBACK, Failure};

const ATTEMPT: &str = "tarn_sign_in";

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Start {
    /// The page to open afterwards, from Tarn's root.
    next: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Answer {
    state: Option<String>,
    code: Option<String>,
}

fn redirect(to: &str) -> HttpResponseBuilder {
    let mut response = HttpResponse::SeeOther();
    response.insert_header((LOCATION, to));
    response
}

fn to_page(app: &App, path: &str) -> HttpResponseBuilder {
    redirect(&format!("{}{path}", app.config.prefix()))
}

fn failed(app: &App, failure: Failure) -> HttpResponseBuilder {
    to_page(app, &format!("/sign-in?sso_error={}", serde_json::json!(failure).as_str().unwrap_or_default()))
}

/// Only a path on this server. Browsers read `//host` and `/\host` as another.
fn own_page(next: Option<&str>) -> &str {
    let plain = |path: &&str| path.len() < 2_000 && path.bytes().all(|c| c.is_ascii_graphic() && c != b'\\');
    next.filter(|path| path.starts_with('/') && !path.starts_with("//")).filter(plain).unwrap_or("/")
}

/// Lax, because the provider's redirect is a request from another site.
fn attempt_cookie(app: &App, request: &HttpRequest, value: String) -> Cookie<'static> {
    let cookie = private_cookie(&app.config, request, (ATTEMPT, value), CALLBACK).same_site(SameSite::Lax);
    cookie.max_age(time::Duration::minutes(15)).finish()
}

fn require_provider(app: &App) -> Result<()> {
    app.sso.label().map(drop).ok_or_else(|| Error::not_found("Single sign-on"))
}

/// Send the browser to the identity provider.
#[utoipa::path(get, path = "/oidc/start", params(Start), responses((status = 303)))]
pub async fn start_sso(app: Data<App>, request: HttpRequest, start: Query<Start>) -> Result<HttpResponse> {
    require_provider(&app)?;
    let shared = app.clone();
    Ok(match blocking(move || Ok(shared.sso.start())).await? {
        Ok((url, attempt)) => {
            let kept = BASE64_URL_SAFE_NO_PAD
                .encode(serde_json::to_vec(&(attempt, own_page(start.next.as_deref())))?);
            redirect(&url).cookie(attempt_cookie(&app, &request, kept)).finish()
        }
        Err(failure) => failed(&app, failure).finish(),
    })
}

/// Where the identity provider sends the browser back to.
#[utoipa::path(get, path = "/oidc/callback", params(Answer), responses((status = 303)))]
pub async fn finish_sso(
    app: Data<App>,
    request: HttpRequest,
    Query(answer): Query<Answer>,
) -> Result<HttpResponse> {
    require_provider(&app)?;
    let kept = request.cookie(ATTEMPT).and_then(|cookie| BASE64_URL_SAFE_NO_PAD.decode(cookie.value()).ok());
    let (attempt, next) =
        kept.and_then(|kept| serde_json::from_slice::<(Attempt, String)>(&kept).ok()).unzip();
    let (shared, mut spent) = (app.clone(), attempt_cookie(&app, &request, String::new()));
    spent.make_removal();
    Ok(
        match blocking(move || Ok(shared.sso.finish(attempt, &answer.state.unwrap_or_default(), answer.code)))
            .await?
        {
            Ok(signed_in) => to_page(&app, own_page(next.as_deref()))
                .cookie(cookie(&app, &request, signed_in.secret))
                .cookie(spent)
                .finish(),
            Err(failure) => failed(&app, failure).cookie(spent).finish(),
        },
    )
}
