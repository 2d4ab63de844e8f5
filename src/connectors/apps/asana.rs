//! Asana: the tasks of each project. Joining a project counts as a change but moves no stamp, so what the
//! API returns is never filtered again.

use super::blocks::*;

const WANTED: &str = "name,completed,completed_at,created_at,modified_at,due_on,assignee.name,custom_fields";

const FIELDS: &[Field] = &[
    api_key(
        "Access token",
        "From app.asana.com/0/my-apps → Personal access tokens. It reads what its user can see.",
    ),
    Field::optional("workspace", "Workspace").help("Its name or id. Leave it empty for all."),
    BASE_URL,
];

pub const CONNECTOR: Connector = connector("asana", "Asana", FIELDS, |settings| {
    let client = Client::new("Asana", settings, Site::At("https://app.asana.com"), "api/1.0/")?;
    let client = client.auth(Auth::bearer(settings)).judged(|reply| {
        let message = reply.message()?.to_lowercase();
        (reply.status == 400 && ["offset", "pagination"].iter().any(|word| message.contains(word)))
            .then_some(Verdict::Restart)
    });
    Ok(Box::new(Asana { client, workspace: settings.text("workspace").to_lowercase() }))
});

struct Asana {
    client: Client,
    workspace: String,
}

impl Asana {
    /// Ids and names.
    fn list(&self, call: &Call, wait: Wait) -> Result<Vec<[String; 2]>> {
        let mut found = Vec::new();
        follow(|offset| {
            let reply = self.client.ask(&call.clone().with("limit", 100).maybe("offset", offset), wait)?;
            found.extend(
                reply
                    .records("data")?
                    .iter()
                    .map(|item| ["gid", "name"].map(|field| item.get(field).string())),
            );
            Ok::<_, Error>(reply.get("next_page.offset").filled())
        })?;
        Ok(found)
    }
}

impl App for Asana {
    fn client(&self) -> &Client {
        &self.client
    }

    fn ping(&self, wait: Wait) -> Result<()> {
        self.client.ask(&Call::get("users/me"), wait).map(drop)
    }

    fn streams(&self, wait: Wait, _: bool) -> Result<Vec<Stream>> {
        let mut workspaces = self.list(&Call::get("workspaces"), wait)?;
        workspaces.retain(|names| {
            self.workspace.is_empty() || names.iter().any(|name| name.to_lowercase() == self.workspace)
        });
        if workspaces.is_empty() && !self.workspace.is_empty() {
            return Err(Error::new(
                Code::RemoteDenied,
                "The token's user is in no workspace of that name or id.",
            ));
        }
        let (mut streams, misses) =
            (Vec::new(), "Deleted tasks, and those taken out of the project, stay until you start over.");
        for [workspace, _] in workspaces {
            for [project, title] in self.list(&Call::get("projects").with("workspace", workspace), wait)? {
                streams.push(Stream {
                    title,
                    ..Stream::incremental(&format!("tasks:{project}"), "modified_at", misses).keyed(&["gid"])
                });
            }
        }
        Ok(streams)
    }

    fn read(&self, stream: &Stream, pull: &mut Pull) -> Result<(), Fault> {
        let call = Call::get("tasks?limit=100")
            .with("project", stream.id.trim_start_matches("tasks:"))
            .with("opt_fields", WANTED);
        let call = call.maybe("modified_since", pull.since.map(iso));
        pull.pages(|pull, offset| {
            let reply = pull.send(&call.clone().maybe("offset", offset))?;
            for task in reply.records("data")? {
                let mut record = Object::new();
                record.extend(task, &["custom_fields"]);
                for field in task.get("custom_fields").items().into_iter().filter_map(Json::members) {
                    let path = format!("custom_{}", field.get("gid").string());
                    // The number as shown is rounded.
                    let values = ["number_value", "display_value", "text_value"].map(|name| field.get(name));
                    pull.sink.label(&path, &field.get("name").string());
                    record
                        .set(&path, values.into_iter().find(|value| !value.is_null()).unwrap_or(Json::NULL));
                }
                pull.keep(record.json())?;
            }
            Ok(reply.token_if(!reply.get("next_page").is_null(), "next_page.offset")?)
        })
    }
}
