// GitHub: issues with pull requests among them, page numbers that edits shift, and a rate limit that is a 403.
import { expect, instant, isoSeconds, KEY, live, need, numbered, seconds, turnPage, world } from "./world.mjs";

export const about = {
  fields: { api_key: KEY, owner: "acme" },
  stream: "issues:api",
  column: "title",
  streams: 3,
  gzip: true,
};

export function handle({ path, query, headers, url }) {
  need(headers.authorization === `Bearer ${KEY}`, 401, { message: "Bad credentials" });
  expect(headers["user-agent"] && headers["x-github-api-version"] === "2026-03-10", "a missing header");
  if (path === "/user") return [200, { login: "acme" }];
  if (path === "/user/repos")
    return [200, ["acme/api", "other/site"].map((name) => ({ full_name: name, name: name.split("/")[1] }))];
  const [, list] = /^\/repos\/acme\/api\/(issues|pulls|issues\/comments)$/.exec(path) ?? [];
  need(list, 404, { message: "Not Found" });
  turnPage({
    throttle: [
      403,
      { message: "API rate limit exceeded" },
      { "x-ratelimit-remaining": "0", "x-ratelimit-reset": seconds(world.now) },
    ],
  });
  expect(
    query.get("sort") === "updated" && (list === "issues/comments" || query.get("state") === "all"),
    "only open ones",
  );
  const from = list !== "pulls" && query.has("since") ? instant(query.get("since")) : -1;
  // A whole page of them, so that a page can hold no issue.
  const pulls = Array.from({ length: list === "issues" ? 14 : 0 }, (_, at) => ({
    n: -1 - at,
    value: "a pull request",
    updated: Date.parse("2027-01-01"),
    pull: {},
  }));
  const sign = query.get("direction") === "asc" ? 1 : -1;
  const found = [...live(), ...pulls].filter((record) => seconds(record.updated) * 1000 > from);
  const [page, link] = numbered(
    found.sort((a, b) => sign * (seconds(a.updated) - seconds(b.updated) || a.n - b.n)),
    url,
  );
  const user = { login: "ann", avatar_url: "https://acme.example/ann.png" };
  return [
    200,
    page.map((record) => ({
      id: record.n,
      title: record.value,
      updated_at: isoSeconds(record.updated),
      user,
      pull_request: record.pull,
    })),
    link,
  ];
}
