/** An app's streams: which are synced, how, how far, and with what result. */

import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Columns3, Ellipsis, Info, Radar, RefreshCw, RotateCcw, Rows3 } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { useRights } from "@/api/catalog";
import type { Connection } from "@/api/connections";
import { useCanWrite } from "@/api/session";
import { Button, IconButton } from "@/components/Button";
import { SearchField } from "@/components/Field";
import { Clipped, List, type ListColumn } from "@/components/List";
import { Menu, MenuItem } from "@/components/Menu";
import { ErrorNotice } from "@/components/Notice";
import { Empty, Failed, Loaded, Loading, NoMatches } from "@/components/States";
import { When } from "@/components/When";
import { formatCount, plural } from "@/lib/format";
import { matcher } from "@/lib/search";
import { Mark, MODES, ResultBadge, statusOf } from "./marks";
import { ColumnsDialog, DetailsDialog, StartOverDialog } from "./StreamDialogs";
import { type Stream, type Sync, streamsQuery, useDiscover, useTick } from "./streams";

const DIALOGS = { details: DetailsDialog, columns: ColumnsDialog, startOver: StartOverDialog };
const LINES = "flex min-w-0 flex-col gap-0.5";
const SMALL = "text-sm text-faint";

function Result({ stream: { result, offered } }: { stream: Stream }) {
  if (!result) return <span className="text-faint">{offered ? "Not yet" : "No longer offered"}</span>;
  return (
    <div className={LINES}>
      <span className="flex items-center gap-1.5">
        <ResultBadge status={statusOf(result)} />
        <span className="truncate text-sm">
          <When time={result.at} />
        </span>
      </span>
      <Clipped className={SMALL}>{result.error?.message ?? result.warnings[0] ?? result.summary}</Clipped>
    </div>
  );
}

export function Streams({ app, sync }: { app: Connection; sync: Sync }) {
  const { owns } = useRights(app);
  const canSync = useCanWrite();
  const streams = useQuery({ ...streamsQuery(app.id), refetchInterval: sync.pending ? 1000 : 30_000 });
  const [discover, tick] = [useDiscover(app.id), useTick(app.id)];
  const [search, setSearch] = useState("");
  const [open, setOpen] = useState<{ dialog: keyof typeof DIALOGS; id: string }>();
  const isNew = owns && streams.data?.length === 0;
  const asked = useRef(false);
  useEffect(() => {
    if (isNew && !asked.current) discover.mutate();
    asked.current ||= isNew;
  }, [isNew, discover.mutate]);

  if (isNew && discover.isError) return <Failed what="the streams" error={discover.error} onRetry={discover.mutate} />;
  if (isNew && !discover.isSuccess) return <Loading what="the streams" />;

  const columns: ListColumn<Stream>[] = [
    {
      title: "Stream",
      width: "minmax(0,3fr)",
      sortBy: (it) => it.name,
      cell: (it) => (
        <>
          <input
            type="checkbox"
            aria-label={`Sync ${it.name}`}
            className="mr-1 size-3.5 shrink-0"
            checked={it.chosen}
            disabled={!owns}
            onChange={(event) => tick([it], event.target.checked)}
          />
          <div className={LINES}>
            <button
              type="button"
              className="truncate rounded-sm text-left font-medium text-ink hover:underline"
              onClick={() => setOpen({ dialog: "details", id: it.id })}
            >
              {it.name} {it.title && <span className="font-normal text-muted">{it.title}</span>}
            </button>
            <Clipped className={SMALL}>{`${MODES[it.mode]} · ${it.why}`}</Clipped>
          </div>
        </>
      ),
    },
    {
      title: "Table",
      width: "minmax(0,1.6fr)",
      sortBy: (it) => it.rows ?? -1,
      cell: ({ dataset, dataset_id: id, rows, left_out }) => (
        <div className={LINES}>
          {id === null ? (
            <span className="text-faint">None</span>
          ) : (
            <Link to="/data/$id" params={{ id }} title={dataset ?? undefined} className="link truncate">
              {dataset}
            </Link>
          )}
          <Clipped className={`${SMALL} tabular-nums`}>
            {[rows !== null && plural(rows, "row"), left_out.length > 0 && `${formatCount(left_out.length)} left out`]
              .filter(Boolean)
              .join(" · ")}
          </Clipped>
        </div>
      ),
    },
    {
      title: "Mark",
      width: "164px",
      cell: (it) => (
        <span className="truncate text-sm tabular-nums">
          <Mark stream={it} />
        </span>
      ),
    },
    {
      title: "Last result",
      width: "minmax(0,2fr)",
      sortBy: (it) => it.result?.status ?? "",
      cell: (it) => <Result stream={it} />,
    },
    {
      title: "Actions",
      hideTitle: true,
      width: "28px",
      cell: ({ id, name, chosen, offered, dataset_id }) => (
        <Menu trigger={<IconButton icon={Ellipsis} label={`Actions for ${name}`} />}>
          <MenuItem icon={Info} onClick={() => setOpen({ dialog: "details", id })}>
            Details
          </MenuItem>
          {offered && !sync.pending && (owns || (canSync && chosen)) && (
            <MenuItem icon={RefreshCw} onClick={() => sync.start([id])}>
              Sync this stream
            </MenuItem>
          )}
          {offered && owns && (
            <MenuItem icon={Columns3} onClick={() => setOpen({ dialog: "columns", id })}>
              Choose columns
            </MenuItem>
          )}
          {offered && owns && dataset_id !== null && (
            <MenuItem icon={RotateCcw} onClick={() => setOpen({ dialog: "startOver", id })}>
              Start over
            </MenuItem>
          )}
        </Menu>
      ),
    },
  ];
  const again = owns && (
    <Button icon={Radar} busy={discover.isPending} onClick={() => discover.mutate()}>
      Look for new streams
    </Button>
  );
  return (
    <Loaded query={streams} what="the streams">
      {(all) => {
        if (all.length === 0) {
          return (
            <Empty icon={Rows3} title="No streams" action={again}>
              {owns
                ? "The app offers these credentials nothing. Check their scopes, and what is shared with them."
                : "They appear after the first sync."}
            </Empty>
          );
        }
        const matches = matcher(search);
        const found = all.filter(({ name, title }) => matches(`${name} ${title}`));
        const [stream, Dialog] = [all.find(({ id }) => id === open?.id), open && DIALOGS[open.dialog]];
        return (
          <>
            <div className="flex shrink-0 items-center gap-3 border-b px-3 py-2">
              <h2 className="font-semibold">Streams</h2>
              <SearchField label="Search streams" className="w-52" value={search} onChange={setSearch} />
              <span className="text-muted tabular-nums">
                {formatCount(all.filter(({ chosen }) => chosen).length)} of {formatCount(all.length)} chosen
              </span>
              {owns &&
                [true, false].map((chosen) => (
                  <button key={`${chosen}`} type="button" className="link text-sm" onClick={() => tick(found, chosen)}>
                    Choose {chosen ? "all" : "none"}
                  </button>
                ))}
              <span className="grow" />
              {again}
            </div>
            {discover.error && (
              <div className="border-b p-3">
                <ErrorNotice error={discover.error} />
              </div>
            )}
            {found.length === 0 ? (
              <NoMatches search={search} onClear={() => setSearch("")} />
            ) : (
              <List label="Streams" items={found} columns={columns} itemKey={(it) => it.id} rowHeight={54} />
            )}
            {stream && Dialog && <Dialog {...{ app, stream, sync }} onClose={() => setOpen(undefined)} />}
          </>
        );
      }}
    </Loaded>
  );
}
