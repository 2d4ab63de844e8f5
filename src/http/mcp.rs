//! The Model Context Protocol at `/mcp`: the agents' tools, for outside agents. It keeps no sessions, so
//! each request proves its own token and meets the rights of that moment.

use std::sync::Arc;

use actix_web::body::MessageBody;
use actix_web::dev::{HttpServiceFactory, ServiceRequest, ServiceResponse};
use actix_web::http::header::{HeaderValue, WWW_AUTHENTICATE};
use actix_web::middleware::{Next, from_fn};
use actix_web::{HttpMessage, web};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use rmcp_actix_web::transport::{StreamableHttpService, on_request_extensions};

use super::auth::Credential;
use super::call::blocking;
use crate::actor::Actor;
use crate::app::App;
use crate::assistant::{Toolbox, shown};
use crate::error::{Code, Error, Result};
use crate::progress::Progress;
use crate::saved::Shelf;

#[derive(Clone)]
struct Holder {
    app: Arc<App>,
    actor: Actor,
    agent: Option<i64>,
}

struct Server;

struct CancelOnDrop(Arc<Progress>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

async fn with_tools<T: Send + 'static>(
    context: &RequestContext<RoleServer>,
    work: impl FnOnce(&Toolbox, &Arc<Progress>) -> T + Send + 'static,
) -> Result<T, ErrorData> {
    let holder = on_request_extensions(&context.extensions).and_then(|found| found.get::<Holder>()).cloned();
    let guard = CancelOnDrop(Arc::default());
    let progress = guard.0.clone();
    let done = blocking(move || {
        let Holder { app, actor, agent } = holder.ok_or_else(no_token)?;
        let agent = agent.map(|id| app.assistant.get(&actor, id, None)).transpose()?;
        Ok(work(&app.assistant.toolbox(&actor, agent.as_ref())?, &progress))
    });
    let result = context.ct.run_until_cancelled(done).await.unwrap_or_else(|| Err(Error::cancelled()));
    result.map_err(|error| ErrorData::invalid_request(shown(error).message, None))
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("tarn", env!("CARGO_PKG_VERSION")))
            .with_instructions(
                "Find tables with list_tables, read their columns with describe_table, then use sql_query.",
            )
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = with_tools(&context, |tools, _| tools.specs()).await?.into_iter().map(|spec| {
            let schema = spec.parameters.as_object().cloned().unwrap_or_default();
            Tool::new(spec.name, spec.description, schema).annotate(ToolAnnotations::new().read_only(true))
        });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (name, arguments) = (request.name, request.arguments.unwrap_or_default());
        let outcome =
            with_tools(&context, move |tools, progress| tools.call(&name, Ok(arguments.into()), progress))
                .await?;
        let content = vec![ContentBlock::text(outcome.output)];
        Ok(if outcome.failed { CallToolResult::error(content) } else { CallToolResult::success(content) }
            .into())
    }
}

fn no_token() -> Error {
    Error::new(Code::Unauthenticated, "MCP needs a valid API token.")
        .with_hint("Send it as `Authorization: Bearer TOKEN`.")
}

/// A cookie does not count, so no page can make a browser call this.
async fn require_token(
    app: web::Data<App>,
    request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> actix_web::Result<ServiceResponse<impl MessageBody>> {
    let (app, credential) = (app.into_inner(), Credential::of(request.request()));
    let holder = blocking(move || {
        let Some(Credential::Token(token)) = credential else { return Err(no_token()) };
        let (user, agent) = app.access.token_holder(&token)?.ok_or_else(no_token)?;
        Ok(Holder { app, actor: Actor::User(user), agent })
    });
    match holder.await {
        Ok(holder) => {
            request.extensions_mut().insert(holder);
            Ok(next.call(request).await?.map_into_left_body())
        }
        Err(error) => {
            let mut response = request.error_response(error);
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            Ok(response.map_into_right_body())
        }
    }
}

pub fn service() -> impl HttpServiceFactory {
    let service = StreamableHttpService::builder()
        .service_factory(Arc::new(|| Ok(Server)))
        .session_manager(Arc::new(NeverSessionManager::default()))
        .stateful_mode(false)
        .json_response(true)
        .max_request_body_bytes(4 << 20)
        // Any name may lead here. A page that rebinds one still has no token.
        .allowed_hosts(Vec::new())
        .on_request_fn(|request, extensions| {
            if let Some(holder) = request.extensions().get::<Holder>() {
                extensions.insert(holder.clone());
            }
        })
        .build();
    service.scope_with_path("/mcp").wrap(from_fn(require_token))
}
