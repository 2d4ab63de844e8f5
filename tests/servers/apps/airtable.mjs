// Airtable: records without their empty and false cells, and iterators that expire.
import { after, expect, iso, KEY, live, need, turnPage } from "./world.mjs";

export const about = { stream: "Tasks", column: "name", deletes: true, isFull: true, streams: 1 };

const FIELDS = Object.entries({ Name: "singleLineText", Done: "checkbox", Ratio: "formula", Notes: "multilineText" });

export function handle({ path, query, headers }) {
  need(headers.authorization === `Bearer ${KEY}`, 401, {
    error: { type: "AUTHENTICATION_REQUIRED", message: "Authentication required" },
  });
  if (path === "/v0/meta/bases")
    return [200, query.has("offset") ? { bases: [{ id: "app1", name: "Work" }] } : { bases: [], offset: "o" }];
  const fields = FIELDS.map(([name, type]) => ({ id: `fld${name}`, name, type }));
  if (path === "/v0/meta/bases/app1/tables") return [200, { tables: [{ id: "tbl1", name: "Tasks", fields }] }];
  if (path !== "/v0/app1/tbl1") return;
  turnPage({
    throttle: [429, { errors: [{ error: "RATE_LIMIT_REACHED" }] }],
    expire: [422, { error: { type: "LIST_RECORDS_ITERATOR_NOT_AVAILABLE" } }],
  });
  expect(query.get("returnFieldsByFieldId") === "true" && !query.has("view"), "fields by name");
  const [page, offset] = after(live(), query.get("offset"), 100);
  const cells = ({ n, value }) => ({
    fldName: value,
    fldDone: n % 2 === 1 || undefined,
    fldRatio: n === 2 ? { specialValue: "NaN" } : 0.5,
  });
  return [
    200,
    {
      records: page.map((record) => ({
        id: `rec${record.n}`,
        createdTime: iso(record.created),
        fields: cells(record),
      })),
      offset: offset ?? undefined,
    },
  ];
}
