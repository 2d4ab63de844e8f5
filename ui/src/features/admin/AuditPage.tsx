/** The audit log, newest first and a page at a time. */

import { useQuery } from "@tanstack/react-query";
import { useNavigate, useSearch } from "@tanstack/react-router";
import { ChevronLeft, ChevronRight, Copy, Download, RotateCw, ScrollText, SearchX } from "lucide-react";
import { useMemo, useState } from "react";
import { api, ok } from "@/api/client";
import { useSession } from "@/api/session";
import type { AuditEntry } from "@/api/types";
import { Button, buttonClass, IconButton } from "@/components/Button";
import { Clipped, List, type ListColumn, ROW_TARGET } from "@/components/List";
import { Badge } from "@/components/Notice";
import { Card, Page } from "@/components/Page";
import { Empty, Loaded } from "@/components/States";
import { copyText } from "@/components/Toasts";
import { API_ROOT } from "@/lib/address";
import { AuditFilters, type Filters, NO_FILTERS } from "./AuditFilters";
import { Panel, Section } from "./Panel";

const PAGE = 100;

function who({ actor, acted_as, action, failed }: AuditEntry): string {
  const name = actor ?? (failed && action.startsWith("session.") ? "Not signed in" : "Command line");
  return acted_as ? `${name} as ${acted_as}` : name;
}

function EntryPanel({ entry, time, onClose }: { entry: AuditEntry; time: string; onClose(): void }) {
  const facts = { When: time, Who: who(entry), Target: entry.target };
  const copy = (
    <IconButton small icon={Copy} label="Copy the detail" onClick={() => copyText(entry.detail, "the detail")} />
  );
  return (
    <Panel title={entry.action} actions={entry.failed && <Badge tone="danger">Failed</Badge>} onClose={onClose}>
      <dl className="grid grid-cols-[auto_1fr] gap-x-4 gap-y-1.5 px-4 py-3">
        {Object.entries(facts).map(([term, value]) => (
          <div key={term} className="contents">
            <dt className="text-faint">{term}</dt>
            <dd className="wrap-anywhere">{value || "None"}</dd>
          </div>
        ))}
      </dl>
      {entry.detail && (
        <Section title="Detail" action={copy}>
          <pre className="rounded-md border bg-canvas px-3 py-2 font-mono text-sm wrap-anywhere whitespace-pre-wrap">
            {entry.detail}
          </pre>
        </Section>
      )}
    </Panel>
  );
}

export function AuditPage() {
  const { time_zone: timeZone } = useSession();
  const navigate = useNavigate({ from: "/admin/audit" });
  const { before, q, actor, action, from, to } = useSearch({ from: "/app/admin/audit" });
  const filters = { q, actor, action, from, to };
  const [chosen, setChosen] = useState<AuditEntry>();
  // The server pages only backwards in time, so each page remembers the one that led to it.
  const [newer] = useState(() => new Map<number, number | undefined>());
  const query = { ...filters, before, limit: PAGE + 1 };
  const entries = useQuery({
    queryKey: ["audit", query],
    queryFn: ({ signal }) => ok(api.GET("/audit", { params: { query }, signal })),
    staleTime: 0,
  });
  const clock = useMemo(
    () => new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "medium", timeZone }),
    [timeZone],
  );
  const time = ({ at }: AuditEntry) => clock.format(Date.parse(at));
  const filter = (change: Filters) => {
    newer.clear();
    void navigate({ search: (search) => ({ ...search, ...change, before: undefined }), replace: true });
  };
  const turn = (before: number | undefined) => void navigate({ search: (search) => ({ ...search, before }) });
  const next = entries.isSuccess && entries.data.length > PAGE ? entries.data[PAGE - 1]?.id : undefined;
  const older = () => {
    if (next !== undefined) newer.set(next, before);
    turn(next);
  };
  const given = Object.entries(filters).filter((pair): pair is [string, string] => Boolean(pair[1]));

  const columns: ListColumn<AuditEntry>[] = [
    {
      title: "When",
      width: "148px",
      cell: (entry) => (
        <time dateTime={entry.at} className="truncate tabular-nums">
          {time(entry)}
        </time>
      ),
    },
    {
      title: "Who",
      width: "minmax(0,2fr)",
      cell: (entry) => <Clipped className={entry.actor ? "text-ink" : "text-faint"}>{who(entry)}</Clipped>,
    },
    {
      title: "Action",
      width: "150px",
      cell: (entry) => (
        <>
          <button type="button" className={ROW_TARGET} onClick={() => setChosen(entry)}>
            {entry.action}
          </button>
          {entry.failed && <Badge tone="danger">Failed</Badge>}
        </>
      ),
    },
    { title: "Target", width: "minmax(0,3fr)", cell: ({ target }) => <Clipped>{target}</Clipped> },
    {
      title: "Detail",
      width: "minmax(0,5fr)",
      cell: ({ detail }) => <Clipped className="font-mono text-sm">{detail.slice(0, 200)}</Clipped>,
    },
  ];
  const list = (items: AuditEntry[]) => {
    if (items.length > 0) {
      return (
        <List
          key={before}
          label="Audit log"
          items={items.slice(0, PAGE)}
          columns={chosen ? columns.slice(0, -1) : columns}
          itemKey={({ id }) => id}
          selected={({ id }) => id === chosen?.id}
        />
      );
    }
    return given.length > 0 ? (
      <Empty
        icon={SearchX}
        title="No matches"
        action={<Button onClick={() => filter(NO_FILTERS)}>Clear the filters</Button>}
      >
        No entry meets all of these filters.
      </Empty>
    ) : (
      <Empty icon={ScrollText} title={before ? "No older entries" : "Nothing recorded yet"} />
    );
  };
  const actions = (
    <>
      <IconButton icon={RotateCw} label="Refresh" onClick={() => void entries.refetch()} />
      <a download href={`${API_ROOT}/audit/export?${new URLSearchParams(given)}`} className={buttonClass()}>
        <Download />
        Export CSV
      </a>
    </>
  );

  return (
    <Page
      title="Audit"
      summary="Who did what, and as whom. An export holds every entry that meets the filters."
      actions={actions}
    >
      <AuditFilters filters={filters} onChange={filter} />
      <div className="flex min-h-0 grow gap-3">
        <Card>
          <Loaded query={entries} what="the audit log">
            {list}
          </Loaded>
          <footer className="flex h-10 shrink-0 items-center gap-2 border-t pr-2 pl-4">
            <span className="grow truncate text-sm text-faint">Newest first. Times are in {timeZone}.</span>
            <Button icon={ChevronLeft} disabled={before === undefined} onClick={() => turn(newer.get(before ?? 0))}>
              {before === undefined || newer.has(before) ? "Newer" : "Newest"}
            </Button>
            <Button disabled={next === undefined} onClick={older}>
              Older
              <ChevronRight />
            </Button>
          </footer>
        </Card>
        {chosen && (
          <EntryPanel entry={chosen} time={`${time(chosen)} ${timeZone}`} onClose={() => setChosen(undefined)} />
        )}
      </div>
    </Page>
  );
}
