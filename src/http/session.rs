//! Setup, signing in and out, and API tokens.

use actix_web::cookie::{Cookie, SameSite, time};
use actix_web::web::{Data, Json, Path};
use actix_web::{HttpRequest, HttpResponse};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::auth::{COOKIE, Credential};
use super::call::{Call, blocking};
use super::proxy::{client_address, private_cookie};
use crate::access::{ApiToken, SignedIn, csrf_token};
use crate::actor::User;
use crate::app::App;
use crate::error::Result;

#[derive(Serialize, ToSchema)]
struct Session {
    /// True until the first user exists.
    setup_required: bool,
    #[schema(required)]
    user: Option<User>,
    /// Goes into `X-CSRF-Token`.
    #[schema(required)]
    csrf_token: Option<String>,
    /// The text of the button for single sign-on, if that is set up.
    #[schema(required)]
    single_sign_on: Option<String>,
    version: String,
    time_zone: String,
}

#[derive(Deserialize, ToSchema)]
pub struct SignIn {
    name: String,
    password: String,
}

#[derive(Deserialize, ToSchema)]
pub struct Setup {
    token: String,
    name: String,
    password: String,
}

#[derive(Deserialize, ToSchema)]
pub struct SetPassword {
    token: String,
    password: String,
}

#[derive(Deserialize, ToSchema)]
pub struct NewToken {
    name: String,
    /// How long it lasts. The setting `auth.token_lifetime` by default.
    days: Option<u16>,
    /// An agent's id. The token then works only at `/mcp`, with that agent's tools and allowed tables.
    agent: Option<i64>,
}

#[derive(Deserialize, ToSchema)]
pub struct PasswordChange {
    current: String,
    password: String,
}

#[derive(Serialize, ToSchema)]
struct CreatedToken {
    token: String,
}

fn session(app: &App, user: Option<User>, secret: Option<&str>) -> Result<Session> {
    Ok(Session {
        setup_required: user.is_none() && !app.access.has_users()?,
        csrf_token: user.as_ref().and(secret).map(csrf_token),
        user,
        single_sign_on: app.sso.label().map(str::to_owned),
        version: env!("CARGO_PKG_VERSION").into(),
        time_zone: app.config.time_zone.name().into(),
    })
}

pub fn cookie(app: &App, request: &HttpRequest, secret: String) -> Cookie<'static> {
    let lifetime = time::Duration::try_from(app.config.auth.session_lifetime).unwrap_or(time::Duration::MAX);
    private_cookie(&app.config, request, (COOKIE, secret), "")
        .same_site(SameSite::Strict)
        .max_age(lifetime)
        .finish()
}

async fn open(
    app: Data<App>,
    request: &HttpRequest,
    prove: impl FnOnce(&App) -> Result<SignedIn> + Send + 'static,
) -> Result<HttpResponse> {
    let shared = app.clone();
    let SignedIn { user, secret } = blocking(move || prove(&shared)).await?;
    let session = session(&app, Some(user), Some(&secret))?;
    Ok(HttpResponse::Ok().cookie(cookie(&app, request, secret)).json(session))
}

/// Who is signed in, if anyone.
#[utoipa::path(get, path = "/session", responses((status = 200, body = Session)))]
pub async fn get_session(app: Data<App>, request: HttpRequest) -> Result<HttpResponse> {
    let credential = Credential::of(&request);
    let session = blocking(move || match &credential {
        Some(cookie @ Credential::Cookie(secret)) => session(&app, cookie.user(&app)?, Some(secret)),
        Some(token) => session(&app, token.user(&app)?, None),
        None => session(&app, None, None),
    });
    Ok(HttpResponse::Ok().json(session.await?))
}

/// Sign in with a name and password.
#[utoipa::path(post, path = "/session", request_body = SignIn, responses((status = 200, body = Session)))]
pub async fn sign_in(app: Data<App>, request: HttpRequest, body: Json<SignIn>) -> Result<HttpResponse> {
    let address = client_address(&app.config, &request);
    open(app, &request, move |app| app.access.sign_in(&body.name, &body.password, address)).await
}

/// Sign out.
#[utoipa::path(delete, path = "/session", responses((status = 204)))]
pub async fn sign_out(call: Call, request: HttpRequest) -> Result<HttpResponse> {
    if let Some(Credential::Cookie(secret)) = Credential::of(&request) {
        call.run(move |c| c.app.access.sign_out(&c.user, &secret)).await?;
    }
    let mut removal = cookie(&call.app, &request, String::new());
    removal.make_removal();
    Ok(HttpResponse::NoContent().cookie(removal).finish())
}

/// Create the first admin, with the token of the setup link.
#[utoipa::path(post, path = "/setup", request_body = Setup, responses((status = 200, body = Session)))]
pub async fn set_up(app: Data<App>, request: HttpRequest, body: Json<Setup>) -> Result<HttpResponse> {
    open(app, &request, move |app| app.access.set_up(&body.token, &body.name, &body.password)).await
}

/// Set a password, with the token of a password link.
#[utoipa::path(post, path = "/password", request_body = SetPassword, responses((status = 200, body = Session)))]
pub async fn set_password(
    app: Data<App>,
    request: HttpRequest,
    body: Json<SetPassword>,
) -> Result<HttpResponse> {
    open(app, &request, move |app| app.access.set_password(&body.token, &body.password)).await
}

/// Change your password. That ends your other sign-ins, and renews this one.
#[utoipa::path(put, path = "/password", request_body = PasswordChange, responses((status = 200, body = Session)))]
pub async fn change_password(
    call: Call,
    app: Data<App>,
    request: HttpRequest,
    body: Json<PasswordChange>,
) -> Result<HttpResponse> {
    let (user, address) = (call.user.clone(), client_address(&app.config, &request));
    open(app, &request, move |app| app.access.change_password(&user, &body.current, &body.password, address))
        .await
}

/// Your API tokens.
#[utoipa::path(get, path = "/tokens", responses((status = 200, body = Vec<ApiToken>)))]
pub async fn list_tokens(call: Call) -> Result<HttpResponse> {
    call.json(|c| c.app.access.tokens(&c.actor, c.user.id)).await
}

/// Create an API token. It is shown only in this answer.
#[utoipa::path(post, path = "/tokens", request_body = NewToken, responses((status = 200, body = CreatedToken)))]
pub async fn create_token(call: Call, body: Json<NewToken>) -> Result<HttpResponse> {
    let lifetime = body.days.map(|days| std::time::Duration::from_hours(u64::from(days) * 24));
    call.json(move |c| {
        Ok(CreatedToken {
            token: c.app.access.create_token(&c.actor, c.user.id, &body.name, lifetime, body.agent)?,
        })
    })
    .await
}

/// Revoke one of your API tokens. An admin can revoke anyone's.
#[utoipa::path(delete, path = "/tokens/{id}", params(("id" = i64, Path)), responses((status = 204)))]
pub async fn revoke_token(call: Call, id: Path<i64>) -> Result<HttpResponse> {
    call.done(move |c| c.app.access.revoke_token(&c.actor, *id)).await
}
