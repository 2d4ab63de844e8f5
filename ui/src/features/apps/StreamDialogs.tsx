/** One stream's details, its columns, and starting it over. */

import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, byId, ok, refreshData } from "@/api/client";
import type { Connection } from "@/api/connections";
import { Confirm } from "@/components/Confirm";
import { Dialog } from "@/components/Dialog";
import { Fact } from "@/components/Facts";
import { SearchField } from "@/components/Field";
import { Clipped, List } from "@/components/List";
import { Badge, ErrorNotice, Notice } from "@/components/Notice";
import { Loaded, NoMatches } from "@/components/States";
import { When } from "@/components/When";
import { formatCount, formatList } from "@/lib/format";
import { matcher } from "@/lib/search";
import { Mark, MODES, ResultBadge, statusOf } from "./marks";
import { choose, type Stream, type Sync } from "./streams";

interface Props {
  app: Connection;
  stream: Stream;
  sync: Sync;
  onClose(): void;
}

export function DetailsDialog({ stream, onClose }: Props) {
  const { name, title, mode, why, key, rows, left_out, result } = stream;
  return (
    <Dialog title={title ? `${name} · ${title}` : name} onClose={onClose}>
      <p className="text-muted">
        <span className="font-medium text-ink">{MODES[mode]}.</span> {why}
      </p>
      <dl>
        <Fact name="Key">{key.join(", ") || "None"}</Fact>
        <Fact name="Mark">
          <Mark stream={stream} />
        </Fact>
        {rows !== null && <Fact name="Rows">{formatCount(rows)}</Fact>}
        {left_out.length > 0 && (
          <Fact name="Left out">
            <Clipped>{formatList(left_out, 20)}</Clipped>
          </Fact>
        )}
        {result && (
          <Fact name="Last sync">
            <span className="truncate">
              <When time={result.at} />
              {result.summary && `: ${result.summary}`}
            </span>
            <ResultBadge status={statusOf(result)} />
          </Fact>
        )}
      </dl>
      {result?.error && <ErrorNotice error={result.error} />}
      {result?.warnings.map((warning) => (
        <Notice key={warning} tone="warning">
          {warning}
        </Notice>
      ))}
    </Dialog>
  );
}

export function ColumnsDialog({ app, stream, onClose }: Props) {
  const columns = useQuery({
    queryKey: ["stream-columns", app.id, stream.id],
    queryFn: ({ signal }) =>
      ok(
        api.GET("/connections/{id}/streams/columns", {
          params: { path: { id: app.id }, query: { stream: stream.id } },
          signal,
        }),
      ),
    refetchOnWindowFocus: false,
  });
  const [out, setOut] = useState(stream.left_out);
  const [search, setSearch] = useState("");
  const matches = matcher(search);
  const set = (name: string, kept: boolean) => setOut(kept ? out.filter((other) => other !== name) : [...out, name]);
  return (
    <Confirm
      title={`Columns of ${stream.name}`}
      action="Save"
      disabled={!columns.isSuccess}
      run={() => choose(app.id, [{ stream: stream.id, left_out: out }])}
      onClose={onClose}
    >
      <p className="text-muted">
        A column that you leave out is not stored from the next sync on. New columns are included as they appear.
      </p>
      <SearchField label="Search columns" value={search} onChange={setSearch} />
      <div className="flex h-80 shrink-0 flex-col overflow-hidden rounded-lg border">
        <Loaded query={columns} what="the columns">
          {(all) => {
            const found = all.filter(({ name, label }) => matches(`${name} ${label}`));
            if (found.length === 0 && search) return <NoMatches search={search} onClear={() => setSearch("")} />;
            return (
              <List
                label="Columns"
                items={found}
                rowHeight={28}
                itemKey={({ name }) => name}
                columns={[
                  {
                    title: "Column",
                    width: "minmax(0,3fr)",
                    cell: ({ name, is_key }) => (
                      <label className="flex min-w-0 cursor-pointer items-center gap-2 text-ink">
                        <input
                          type="checkbox"
                          className="size-3.5 shrink-0"
                          checked={!out.includes(name)}
                          disabled={is_key}
                          onChange={(event) => set(name, event.target.checked)}
                        />
                        <Clipped>{name}</Clipped>
                        {is_key && <Badge>Key</Badge>}
                      </label>
                    ),
                  },
                  { title: "In the app", width: "minmax(0,2fr)", cell: ({ label }) => <Clipped>{label}</Clipped> },
                ]}
              />
            );
          }}
        </Loaded>
      </div>
    </Confirm>
  );
}

export function StartOverDialog({ app, stream, sync, onClose }: Props) {
  const run = async () => {
    await ok(api.POST("/connections/{id}/streams/start-over", { ...byId(app.id), body: { streams: [stream.id] } }));
    await refreshData();
    sync.start([stream.id]);
  };
  return (
    <Confirm title={`Start ${stream.name} over?`} action="Start over" run={run} onClose={onClose}>
      <p className="text-muted">
        Tarn forgets the mark and reads everything again. The rows in {stream.dataset} stay until that has finished, and
        can be restored afterwards.
      </p>
      <Notice tone="warning">Records that the app no longer has will go from the table.</Notice>
    </Confirm>
  );
}
