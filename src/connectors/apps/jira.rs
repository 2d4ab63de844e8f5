//! Jira Cloud: the issues of each project. An expired token can get an empty 200, so who is asking is
//! checked before every pass.

use std::collections::HashSet;
use std::sync::OnceLock;

use super::Members;
use super::blocks::*;

const FIELDS: &[Field] = &[
    Field::optional("site", "Site").address().help("As in https://acme.atlassian.net."),
    Field::required("email", "Account email"),
    api_key("API token", "From id.atlassian.com → Security → API tokens. The account needs Browse projects."),
    Field::optional("projects", "Projects").help("Their keys, as in ENG, OPS. Leave it empty for all."),
    Field::optional("scoped_token", "The token has scopes").kind(FieldKind::Boolean).address().help(
        "Such a token works only through api.atlassian.com. It needs read:jira-work and read:jira-user.",
    ),
    BASE_URL,
];

const SHAPE: Shape = Shape {
    lift: "fields",
    // Comments and work logs inside an issue are cut short. Their totals are right.
    omit: &[
        "expand",
        "*.self",
        "*.avatarUrls",
        "*.iconUrl",
        "fields.comment.comments",
        "fields.worklog.worklogs",
        "fields.lastViewed",
    ],
    whole: &[],
    text: &["fields.summary"],
    blank_is_null: false,
    declared: false,
    seconds: None,
    document: Some(document),
};

pub const CONNECTOR: Connector = connector("jira", "Jira", FIELDS, |settings| {
    let site = || Client::new("Jira", settings, Site::Named("site", ".atlassian.net"), "rest/api/3/");
    let (client, site) = match settings.flag("scoped_token") {
        true => (
            Client::new("Jira", settings, Site::At("https://api.atlassian.com"), "rest/api/3/")?,
            Some(site()?),
        ),
        false => (site()?, None),
    };
    let client =
        client.auth(Auth::basic(settings.text("email"), settings.text("api_key").trim())).judged(judge);
    let projects = entries(&settings.text("projects").to_uppercase());
    Ok(Box::new(Jira { client, site, below: OnceLock::new(), projects }))
});

struct Jira {
    client: Client,
    /// For a scoped token: it knows the site's id at the gateway.
    site: Option<Client>,
    below: OnceLock<String>,
    projects: Vec<String>,
}

fn judge(reply: &Reply) -> Option<Verdict> {
    let reason = reply.header("x-seraph-loginreason");
    (reason.contains("_FAILED") || reason.contains("_DENIED")).then_some(Verdict::Fail(Code::LoginFailed))
}

/// The words of a document in Atlassian's format.
fn document(members: &Members) -> Option<String> {
    fn add(node: &Members, depth: u32, text: &mut String) {
        let attributes = node.get("attrs");
        *text += &[node.get("text"), attributes.get("text"), attributes.get("url")]
            .iter()
            .find_map(|value| value.filled())
            .unwrap_or_default();
        for child in node.get("content").items().into_iter().filter_map(Json::members).filter(|_| depth < 64)
        {
            add(&child, depth + 1, text);
        }
        if ["paragraph", "heading", "codeBlock", "hardBreak", "taskItem"]
            .iter()
            .any(|kind| node.get("type").is(kind))
        {
            text.push('\n');
        }
    }
    (members.get("type").is("doc") && !members.get("content").is_null()).then(|| {
        let mut text = String::new();
        add(members, 0, &mut text);
        text.trim_end().into()
    })
}

impl Jira {
    fn call(&self, path: &str, wait: Wait) -> Result<Call> {
        if let Some(site) = self.site.as_ref().filter(|_| self.below.get().is_none()) {
            let id = site.ask(&Call::get("/_edge/tenant_info"), wait)?.get("cloudId").filled();
            let id = id.ok_or_else(|| unexpected("the site names no cloudId"))?;
            self.below.get_or_init(|| format!("/ex/jira/{}/rest/api/3/", segment(&id)));
        }
        Ok(Call::get(format!("{}{path}", self.below.get().map_or("", String::as_str))))
    }
}

impl App for Jira {
    fn client(&self) -> &Client {
        &self.client
    }

    fn ping(&self, wait: Wait) -> Result<()> {
        self.client.ask(&self.call("myself", wait)?, wait).map(drop)
    }

    fn streams(&self, wait: Wait, _: bool) -> Result<Vec<Stream>> {
        self.ping(wait)?;
        let mut projects = Vec::new();
        follow(|start| {
            let reply = self
                .client
                .ask(&self.call("project/search", wait)?.with("startAt", start.unwrap_or("0")), wait)?;
            projects.extend(
                reply
                    .records("values")?
                    .iter()
                    .map(|project| ["key", "name"].map(|field| project.get(field).string())),
            );
            Ok::<_, Error>((!reply.flag("isLast")?).then(|| projects.len().to_string()))
        })?;
        // One that was named and cannot be seen stays, so that its sync says so.
        let named = |key: &String| {
            projects.iter().find(|[other, _]| other == key).cloned().unwrap_or([key.clone(), String::new()])
        };
        let named: Vec<_> = self.projects.iter().map(named).collect();
        let misses = "Deleted issues, and those moved to another project, stay until you start over.";
        let stream = |[key, title]: [String; 2]| Stream {
            title,
            shape: SHAPE,
            ..Stream::incremental(&format!("issues:{key}"), "fields.updated", misses)
        };
        Ok(if named.is_empty() { projects } else { named }.into_iter().map(stream).collect())
    }

    fn read(&self, stream: &Stream, pull: &mut Pull) -> Result<(), Fault> {
        pull.send(&self.call("myself", pull.wait)?)?;
        let fields = pull.send(&self.call("field", pull.wait)?)?;
        let fields: Vec<_> = fields
            .records("")?
            .iter()
            .map(|field| ["id", "name"].map(|part| field.get(part).string()))
            .collect();
        let (custom, system): (Vec<_>, Vec<_>) =
            fields.iter().partition(|[id, _]| id.starts_with("customfield_"));
        let taken: HashSet<_> =
            system.iter().map(|[id, _]| id.to_lowercase()).chain(["id".into(), "key".into()]).collect();
        for [id, name] in custom {
            let suffix = if taken.contains(&name.to_lowercase()) { " (custom)" } else { "" };
            pull.sink.label(&format!("fields.{id}"), &format!("{name}{suffix}"));
        }
        let key = stream.id.trim_start_matches("issues:").replace(['"', '\\'], "");
        // A quoted date would be read in the account's time zone.
        let changed = pull
            .since
            .map(|since| format!(" AND updated >= {}", since.timestamp_millis()))
            .unwrap_or_default();
        let jql = format!("project = \"{key}\"{changed} ORDER BY created ASC");
        let search = self
            .call("search/jql", pull.wait)?
            .with("fields", "*all")
            .with("maxResults", 100)
            .with("jql", jql);
        pull.pages(|pull, token| {
            let reply = pull.send(&search.clone().maybe("nextPageToken", token))?;
            if let Some(warning) = reply.get("warnings").items().first() {
                return Err(unexpected(format!(
                    "Jira may have cut it short: {}",
                    warning.get("message").filled().unwrap_or(warning.string())
                ))
                .into());
            }
            pull.keep_all(&reply, "issues")?;
            Ok(match reply.flag("isLast") {
                Ok(is_last) => reply.token_if(!is_last, "nextPageToken")?,
                Err(_) => reply.get("nextPageToken").filled(),
            })
        })
    }
}
