// Linear: GraphQL with a key that has no prefix, and a rate limit that is a 400.
import { after, all, expect, instant, iso, KEY, need, turnPage, world } from "./world.mjs";

export const about = { stream: "issues", column: "title", deletes: true, streams: 8 };

const failure = (code) => ({ errors: [{ message: code, extensions: { code } }] });

export function handle({ path, headers, body }) {
  if (path !== "/graphql") return;
  need(headers.authorization === KEY, 400, failure("AUTHENTICATION_ERROR"));
  if (body.query === "{viewer{id}}") return [200, { data: { viewer: { id: "u" } } }];
  const [, name, given] = /\{(\w+)\((first:100, after:\$c.+?)\)/.exec(body.query);
  expect(
    given.includes("includeArchived:true") && given.includes("includeDisabled:true") === (name === "users"),
    "hidden records",
  );
  const partial = { ...failure("FORBIDDEN"), data: { [name]: { nodes: [], pageInfo: { hasNextPage: false } } } };
  turnPage({
    throttle: [400, failure("RATELIMITED"), { "x-ratelimit-requests-reset": world.now + 20 }],
    lie: [200, partial],
  });
  const from = given.includes("filter:{updatedAt:{gte:$t}}") ? instant(body.variables.t) : 0;
  const [page, next] = after(
    all().filter((record) => record.updated >= from),
    body.variables.c,
    100,
    (record) => -record.created,
  );
  const nodes = page.map((record) => ({
    id: `id-${record.n}`,
    updatedAt: iso(record.updated),
    title: record.value,
    trashed: record.deleted || null,
  }));
  return [200, { data: { [name]: { nodes, pageInfo: { hasNextPage: !!next, endCursor: next } } } }];
}
