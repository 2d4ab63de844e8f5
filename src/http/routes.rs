//! Every API route. One list feeds both the router and the OpenAPI description, so they cannot differ.

use actix_web::http::Method;
use actix_web::web;
use utoipa::openapi::HttpMethod;
use utoipa::{OpenApi, Path};

use super::{
    API, assistant, audit, backups, catalog, connections, dashboards, datasets, flows, imports, openapi,
    people, query, runs, saved, schedules, secrets, session, sharing, sso, stores, sync, system, workbench,
    workflows,
};

/// The only routes that answer without a sign-in.
pub const PUBLIC: [(Method, &str); 6] = [
    (Method::GET, "/oidc/start"),
    (Method::GET, "/oidc/callback"),
    (Method::GET, "/session"),
    (Method::POST, "/session"),
    (Method::POST, "/setup"),
    (Method::POST, "/password"),
];

pub fn is_public(method: &Method, path: &str) -> bool {
    PUBLIC.iter().any(|public| (&public.0, Some(public.1)) == (method, path.strip_prefix(API)))
}

/// Whether a request only reads, although some that do are POSTs.
pub fn only_reads(method: &Method, path: &str) -> bool {
    let path = path.strip_prefix(API).unwrap_or_default();
    method.is_safe()
        || path == "/query"
        || path.starts_with("/query/")
        || path.starts_with("/widgets/")
        || ["/flows/plan", "/flows/join", "/metrics/sql", "/metrics/query"].contains(&path)
        || ["validate", "try", "query", "export"]
            .iter()
            .any(|verb| path.strip_prefix("/workflows/") == Some(verb))
        || (path.starts_with("/datasets/") && path.ends_with("/diff"))
}

fn method_of<P: Path>() -> Method {
    match P::methods().first() {
        Some(HttpMethod::Post) => Method::POST,
        Some(HttpMethod::Put) => Method::PUT,
        Some(HttpMethod::Patch) => Method::PATCH,
        Some(HttpMethod::Delete) => Method::DELETE,
        _ => Method::GET,
    }
}

macro_rules! routes {
    ($($module:ident: $($handler:ident)*;)*) => {
        #[derive(OpenApi)]
        #[openapi(paths($($($module::$handler,)*)*))]
        pub struct Routes;

        pub fn register(config: &mut web::ServiceConfig) {
            pastey::paste! {$($({
                type Described = $module::[<__path_ $handler>];
                config.route(&Described::path(), web::method(method_of::<Described>()).to($module::$handler));
            })*)*}
        }
    };
}

routes! {
    openapi: get_openapi;
    session: get_session sign_in sign_out set_up set_password change_password list_tokens create_token revoke_token;
    sso: start_sso finish_sso;
    query: run_query count_query describe_query export_query plan_query profile_query get_table_file get_schema;
    workbench: list_queries add_query get_query change_query delete_query list_history add_history clear_history;
    imports: upload delete_upload preview_import start_import load_demo;
    datasets: list_datasets get_dataset delete_dataset list_dependents list_versions list_schema_changes
        restore_version diff_versions preview_retype retype drop_column list_trash restore_from_trash purge_from_trash;
    catalog: search change_dataset list_notes change_note add_favourite remove_favourite get_profile get_lineage
        list_folders add_folder move_folder delete_folder list_terms add_term change_term delete_term;
        connections: list_connectors list_connections add_connection test_draft get_connection change_connection
        delete_connection test_connection get_remote_schema crawl_connection start_fetch refresh_dataset;
    stores: get_store list_store_files regroup_store read_store_table mount_store get_store_table;
    sync: list_streams discover_streams choose_streams list_stream_columns start_over start_sync;
    saved: list_saved delete_saved list_revisions list_saved_runs export_definitions apply_definitions;
    flows: plan_flow count_join add_flow get_flow change_flow run_flow list_flow_columns;
    workflows: validate_workflow try_workflow query_workflow export_workflow rename_query add_workflow get_workflow
        change_workflow list_changes publish_workflow list_publications get_published run_workflow list_run_queries;
    dashboards: add_dashboard get_dashboard change_dashboard open_widget query_widget export_widget list_options
        compile_metrics query_metrics add_metrics get_metrics change_metrics;
    assistant: list_models save_model test_model delete_model ask list_generated generate_descriptions
        judge_descriptions add_agent get_agent change_agent chat list_conversations get_conversation delete_conversation;
    schedules: list_schedules set_schedule remove_schedule list_notices read_notices;
runs: list_runs get_run cancel_run get_rejects;
    people: list_principals list_users invite_user change_user renew_link transfer_objects list_user_tokens
        list_groups add_group change_members delete_group;
    sharing: list_grants add_grant revoke_grant get_audience set_owner;
    secrets: list_secrets set_secret delete_secret;
    backups: list_backups start_backup get_backup;
    system: get_system list_table_space get_activity stop_query get_manual;
    audit: search_audit export_audit;
}
