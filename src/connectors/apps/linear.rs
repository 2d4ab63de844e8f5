//! Linear, through GraphQL. Its errors come under any status, a rate limit as a 400.

use super::blocks::*;

const STREAMS: [(&str, &str); 8] = [
    (
        "issues",
        "identifier title priority estimate dueDate completedAt canceledAt trashed state{id name type} team{id} assignee{id} project{id} cycle{id}",
    ),
    ("projects", "name progress startDate targetDate trashed status{id} lead{id}"),
    ("comments", "body issue{id} user{id}"),
    ("cycles", "number name startsAt endsAt team{id}"),
    ("teams", "key name"),
    ("users", "name email active"),
    ("workflowStates", "name type team{id}"),
    ("issueLabels", "name color"),
];

const FIELDS: &[Field] = &[
    api_key("API key", "Settings → Security & access → Personal API keys, with the permission Read."),
    BASE_URL,
];

pub const CONNECTOR: Connector = connector("linear", "Linear", FIELDS, |settings| {
    let client = Client::new("Linear", settings, Site::At("https://api.linear.app"), "graphql")?;
    Ok(Box::new(Linear(
        client.auth(Auth::header("authorization", "", settings.text("api_key"))).judged(judge),
    )))
});

struct Linear(Client);

fn judge(reply: &Reply) -> Option<Verdict> {
    Some(match reply.get("errors").items().first()?.get("extensions.code").string().as_str() {
        "RATELIMITED" => Verdict::Wait(
            reply
                .until("x-ratelimit-requests-reset")
                .filter(|_| reply.header("x-ratelimit-complexity-remaining") != "0")
                .or_else(|| reply.until("x-ratelimit-complexity-reset")),
        ),
        "AUTHENTICATION_ERROR" => Verdict::Fail(Code::LoginFailed),
        "FORBIDDEN" => Verdict::Fail(Code::RemoteDenied),
        "INTERNAL_SERVER_ERROR" => Verdict::Retry,
        _ if reply.status == 200 => Verdict::Fail(Code::RemoteFailed),
        _ => return None,
    })
}

impl App for Linear {
    fn client(&self) -> &Client {
        &self.0
    }

    fn ping(&self, wait: Wait) -> Result<()> {
        self.0.ask(&Call::post("", json!({"query": "{viewer{id}}"})), wait).map(drop)
    }

    fn streams(&self, _: Wait, _: bool) -> Result<Vec<Stream>> {
        let stream = |(name, fields): &(&str, &str)| {
            let misses = if fields.contains("trashed") {
                "Records in the trash are removed, and archived ones have archived_at."
            } else {
                UNREPORTED
            };
            Stream::incremental(name, "updatedAt", misses)
        };
        Ok(STREAMS.iter().map(stream).collect())
    }

    fn read(&self, stream: &Stream, pull: &mut Pull) -> Result<(), Fault> {
        let (name, since) = (&stream.id, pull.since.map(iso));
        let fields: String =
            STREAMS.iter().filter(|(other, _)| other == name).map(|(_, fields)| *fields).collect();
        let disabled = if name == "users" { ", includeDisabled:true" } else { "" };
        let (variable, filter) = if since.is_some() {
            (", $t:DateTimeOrDuration", ", filter:{updatedAt:{gte:$t}}")
        } else {
            ("", "")
        };
        let query = format!(
            "query($c:String{variable}){{{name}(first:100, after:$c, includeArchived:true{disabled}, orderBy:createdAt{filter})\
             {{nodes{{id createdAt updatedAt archivedAt {fields}}} pageInfo{{hasNextPage endCursor}}}}}}"
        );
        pull.pages(|pull, cursor| {
            let reply =
                pull.send(&Call::post("", json!({"query": query, "variables": {"c": cursor, "t": since}})))?;
            for record in reply.records(&format!("data.{name}.nodes"))? {
                if record.get("trashed").is_true() {
                    pull.delete(record.get("id"))?
                } else {
                    pull.keep(record).map(drop)?
                }
            }
            let page = format!("data.{name}.pageInfo");
            Ok(reply.token_if(reply.flag(&format!("{page}.hasNextPage"))?, &format!("{page}.endCursor"))?)
        })
    }
}
