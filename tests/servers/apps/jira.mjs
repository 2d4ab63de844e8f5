// Jira Cloud, for an account at UTC-8. A wrong token gets an empty 200 from the search.
import { after, basic, expect, HOUR, iso, KEY, live, need, turnPage, world } from "./world.mjs";

export const about = {
  fields: { email: "ann@example.org", api_key: KEY },
  stream: "issues:ENG",
  column: "summary",
  streams: 2,
};

const PROJECTS = [
  { key: "ENG", name: "Engineering" },
  { key: "OPS", name: "Operations" },
];
const FIELDS = [
  { id: "summary", name: "Summary" },
  { id: "status", name: "Status" },
  { id: "customfield_10016", name: "Story Points" },
  { id: "customfield_10020", name: "Status" },
];
const paragraph = (text) => ({ type: "paragraph", content: [{ type: "text", text }] });

const issue = (project, record) => ({
  id: `${10000 + record.n}`,
  key: `${project}-${record.n}`,
  self: "https://acme.example/issue",
  fields: {
    customfield_10020: "own",
    summary: record.value,
    updated: iso(record.updated - 8 * HOUR).replace("Z", "-0800"),
    status: { self: "https://acme.example/status", name: record.n % 3 ? "Done" : "To Do" },
    assignee: record.n % 2 ? { displayName: "Ann", emailAddress: "ann@example.org" } : null,
    labels: ["api", `l${record.n % 2}`],
    description: { type: "doc", version: 1, content: [paragraph("First."), paragraph("Second.")] },
    customfield_10016: record.n % 5,
    ...record.more,
  },
});

export function handle({ path: whole, query, headers }) {
  if (whole === "/_edge/tenant_info") return [200, { cloudId: "c1" }];
  const path = whole.replace(world.switches.scoped ? "/ex/jira/c1/rest/api/3" : /^\/rest\/api\/3/, "");
  const isKnown = headers.authorization === basic("ann@example.org", KEY);
  const unknown = [200, { issues: [], values: [], isLast: true }, { "x-seraph-loginreason": "AUTHENTICATED_FAILED" }];
  need(isKnown, ...(path === "/myself" ? [401, "Client must be authenticated"] : unknown));
  if (path === "/myself") return [200, { timeZone: "America/Los_Angeles" }];
  if (path === "/field") return [200, FIELDS];
  const start = +query.get("startAt");
  if (path === "/project/search") return [200, { values: [PROJECTS[start]], isLast: start === 1 }];
  if (path !== "/search/jql") return;
  turnPage({
    lie: unknown,
    cut: [200, { issues: [], isLast: true, warnings: [{ message: "The result was truncated" }] }],
  });
  const [, project, from] =
    /^project = "(\w+)"(?: AND updated >= (\d{13}))? ORDER BY created ASC$/.exec(query.get("jql")) ?? [];
  expect(project && query.get("fields") === "*all", "JQL that would be misread");
  need(PROJECTS.some(({ key }) => key === project) && world.switches.hidden !== project, 400, {
    errorMessages: [`The project ${project} does not exist`],
  });
  const [page, next] = after(
    live().filter((record) => record.updated >= (from ?? 0)),
    query.get("nextPageToken"),
    100,
  );
  return [
    200,
    { issues: page.map((record) => issue(project, record)), nextPageToken: next ?? undefined, isLast: !next },
  ];
}
