//! The API's description, from which the UI's types are generated.

use actix_web::{HttpResponse, web};
use utoipa::openapi::security::{
    ApiKey, ApiKeyValue, HttpAuthScheme, HttpBuilder, SecurityRequirement, SecurityScheme,
};
use utoipa::openapi::{Content, InfoBuilder, Ref, ResponseBuilder, Server};
use utoipa::{OpenApi, openapi};

use super::reply::ErrorBody;
use super::routes::{PUBLIC, Routes};
use super::{API, auth};
use crate::app::App;

#[derive(OpenApi)]
#[openapi(components(schemas(ErrorBody)))]
struct Shared;

pub fn document() -> openapi::OpenApi {
    let mut document = Routes::openapi().merge_from(Shared::openapi());
    let about = "An admin can make any request that only reads with another user's rights, by adding `X-Tarn-As` with that user's id.";
    document.info = InfoBuilder::new().title("Tarn").version("1").description(Some(about)).build();
    document.servers = Some(vec![Server::new(API)]);

    let cookie = ApiKeyValue::with_description(
        auth::COOKIE,
        "Requests that change anything also need `X-CSRF-Token`.",
    );
    let components = document.components.get_or_insert_default();
    components.add_security_scheme(
        "token",
        SecurityScheme::Http(HttpBuilder::new().scheme(HttpAuthScheme::Bearer).build()),
    );
    components.add_security_scheme("cookie", SecurityScheme::ApiKey(ApiKey::Cookie(cookie)));
    document.security = Some(["token", "cookie"].map(|name| SecurityRequirement::new(name, [""; 0])).into());

    let failure = Content::new(Some(Ref::from_schema_name("ErrorBody")));
    let failure = ResponseBuilder::new().description("Failure").content("application/json", failure).build();
    for (path, item) in &mut document.paths.paths {
        let operations = [
            ("GET", &mut item.get),
            ("POST", &mut item.post),
            ("PUT", &mut item.put),
            ("PATCH", &mut item.patch),
            ("DELETE", &mut item.delete),
        ];
        for (method, operation) in operations {
            let Some(operation) = operation else { continue };
            operation.responses.responses.insert("default".into(), failure.clone().into());
            if PUBLIC.iter().any(|public| public.0 == method && public.1 == path) {
                operation.security = Some(Vec::new());
            }
        }
    }
    document
}

/// This description.
#[utoipa::path(get, path = "/openapi.json", responses((status = 200, body = Object)))]
pub async fn get_openapi(app: web::Data<App>) -> HttpResponse {
    let mut document = document();
    document.servers = Some(vec![Server::new(format!("{}{API}", app.config.prefix()))]);
    HttpResponse::Ok().json(document)
}
