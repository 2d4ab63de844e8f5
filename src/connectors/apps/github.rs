//! GitHub: the issues, comments and pull requests of each repository.

use super::blocks::*;
use crate::outbound::retry_after;

const FIELDS: &[Field] = &[
    api_key(
        "Access token",
        "Settings → Developer settings → Personal access tokens, with read access to Issues and Pull requests.",
    ),
    Field::required("owner", "Owner").help("The organisation or user."),
    Field::optional("repositories", "Repositories").help("As in api, website. Leave it empty for all."),
    BASE_URL.help("For Enterprise Server, as in https://github.example.org/api/v3."),
    Field::CA,
];

/// The repositories inside a pull request change with every star.
const OMIT: &[&str] = &[
    "_links",
    "head.repo",
    "base.repo",
    "head.user",
    "base.user",
    "*.avatar_url",
    "*.gravatar_id",
    "*.followers_url",
    "*.following_url",
    "*.gists_url",
    "*.starred_url",
    "*.subscriptions_url",
    "*.organizations_url",
    "*.repos_url",
    "*.events_url",
    "*.received_events_url",
];

pub const CONNECTOR: Connector = connector("github", "GitHub", FIELDS, |settings| {
    let client = Client::new("GitHub", settings, Site::At("https://api.github.com"), "")?
        .header("accept", "application/vnd.github+json")
        .header("x-github-api-version", "2026-03-10");
    let last = |text: &str| text.trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_owned();
    Ok(Box::new(GitHub {
        client: client.auth(Auth::bearer(settings)).judged(judge),
        owner: last(settings.text("owner")),
        repositories: entries(settings.text("repositories")).iter().map(|name| last(name)).collect(),
    }))
});

struct GitHub {
    client: Client,
    owner: String,
    repositories: Vec<String>,
}

fn judge(reply: &Reply) -> Option<Verdict> {
    match (reply.status, retry_after(&reply.headers)) {
        (403 | 429, Some(asked)) => Some(Verdict::Wait(Some(asked))),
        (403 | 429, _) if reply.header("x-ratelimit-remaining") == "0" => {
            Some(Verdict::Wait(reply.until("x-ratelimit-reset")))
        }
        (403 | 429, _) if reply.status == 429 || reply.get("message").string().contains("rate limit") => {
            Some(Verdict::Rest(Duration::from_secs(60)))
        }
        // What a token may not see does not exist.
        (404, _) => Some(Verdict::Fail(Code::RemoteDenied)),
        _ => None,
    }
}

impl GitHub {
    fn listed(&self, path: &str, wait: Wait) -> Result<Vec<String>> {
        let (mut names, prefix) = (Vec::new(), format!("{}/", self.owner.to_lowercase()));
        follow(|next| {
            let reply = self
                .client
                .ask(&next.map_or_else(|| Call::get(path).with("per_page", 100), Call::get), wait)?;
            let own = reply.records("")?.into_iter().filter(|repository| {
                repository.get("full_name").string().to_lowercase().starts_with(&prefix)
            });
            names.extend(own.map(|repository| repository.get("name").string()));
            Ok::<_, Error>(reply.next_link())
        })?;
        Ok(names)
    }
}

impl App for GitHub {
    fn client(&self) -> &Client {
        &self.client
    }

    fn ping(&self, wait: Wait) -> Result<()> {
        self.client.ask(&Call::get("user"), wait).map(drop)
    }

    fn streams(&self, wait: Wait, _: bool) -> Result<Vec<Stream>> {
        let repositories = match self.repositories.is_empty() {
            false => self.repositories.clone(),
            true => match self.listed(&format!("orgs/{}/repos", segment(&self.owner)), wait) {
                Err(error) if error.code == Code::RemoteDenied => self.listed("user/repos", wait)?,
                listed => listed?,
            },
        };
        let stream = |kind, repository| Stream {
            shape: Shape { omit: OMIT, text: &["title", "body"], ..Shape::default() },
            scope: self.owner.to_lowercase(),
            ..Stream::incremental(&format!("{kind}:{repository}"), "updated_at", UNREPORTED)
        };
        Ok(repositories
            .iter()
            .flat_map(|name| ["issues", "issue_comments", "pull_requests"].map(|kind| stream(kind, name)))
            .collect())
    }

    fn read(&self, stream: &Stream, pull: &mut Pull) -> Result<(), Fault> {
        let (kind, repository) = stream.id.split_once(':').unwrap_or_default();
        let list = |path| {
            Call::get(format!(
                "repos/{}/{}/{path}?sort=updated&per_page=100",
                segment(&self.owner),
                segment(repository)
            ))
        };
        let since = pull.since;
        // This list stops near 300 pages.
        if kind == "issue_comments" {
            let call = |from: chrono::DateTime<_>, page| {
                let from = Some(from).filter(|from| from.timestamp() > 0).map(iso);
                list("issues/comments")
                    .with("direction", "asc")
                    .maybe("since", from)
                    .maybe("page", Some(page).filter(|page| *page > 1))
            };
            return pull.climb(since.unwrap_or_default(), "updated_at", call, |pull, comment| {
                pull.keep(comment).map(drop)
            });
        }
        let first =
            if kind == "issues" { list("issues").maybe("since", since.map(iso)) } else { list("pulls") };
        pull.links(first.with("state", "all").with("direction", "desc"), |pull, reply| {
            for record in reply.records("")? {
                let members = record.members().unwrap_or_default();
                if instant(members.get("updated_at")).is_some_and(|time| Some(time) < since) {
                    return Ok(None);
                }
                if kind != "issues" || members.get("pull_request").is_null() {
                    pull.keep(record)?;
                }
            }
            Ok(reply.next_link())
        })
    }
}
