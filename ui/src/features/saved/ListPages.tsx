/** The list of each kind of definition. */

import { useQuery } from "@tanstack/react-query";
import { Link, useNavigate, useSearch } from "@tanstack/react-router";
import { FolderClosed, Library, Plus } from "lucide-react";
import { useState } from "react";
import { datasetsQuery } from "@/api/datasets";
import { type SavedKind, type SavedSummary, savedListQuery } from "@/api/saved";
import { useCanWrite } from "@/api/session";
import { useCommands } from "@/commands/registry";
import { buttonClass } from "@/components/Button";
import { SearchField } from "@/components/Field";
import { Clipped, List, type ListColumn, ROW_TARGET } from "@/components/List";
import { Badge } from "@/components/Notice";
import { Card, Page } from "@/components/Page";
import { Empty, Loaded, NoMatches } from "@/components/States";
import { When } from "@/components/When";
import { TimingText } from "@/features/schedules/parts";
import { useSchedules } from "@/features/schedules/schedules";
import { cx } from "@/lib/cx";
import { matcher } from "@/lib/search";
import { addressOf, NEW, SAVED_KINDS } from "./kinds";

const PURPOSES: Record<SavedKind, { summary: string; first: string }> = {
  flow: {
    summary: "Flows join, clean and reshape tables, and rebuild their own table on fresh data.",
    first: "Drop a table on the canvas, add steps, and watch the rows change as you go.",
  },
  workflow: {
    summary: "Queries that build on each other, with parameters, published for dashboards and the API.",
    first: "Write a query, read it by name in the next one, and publish the chain.",
  },
  metrics: {
    summary: "Measures, dimensions and filters, defined once on a table and used everywhere.",
    first: "Say once what revenue or an active customer is, and every chart agrees.",
  },
  dashboard: {
    summary: "Charts, numbers and tables that follow their data.",
    first: "Arrange saved queries, workflows and metrics on one page, with filters.",
  },
  agent: {
    summary: "Assistants that answer from the tables you allow, and show their sources.",
    first: "Give it a prompt and a few tables, then ask it questions or share it.",
  },
};

const within = (item: SavedSummary, folder: string) => `${item.folder}/`.startsWith(`${folder}/`);

function Folders({ items, current }: { items: SavedSummary[]; current: string | undefined }) {
  const ancestry = (folder: string) => folder.split("/").map((_, at, parts) => parts.slice(0, at + 1).join("/"));
  const folders = [...new Set(items.flatMap(({ folder }) => (folder ? ancestry(folder) : [])))];
  if (folders.length === 0) return null;
  const key = (folder: string) => folder.toLowerCase().replaceAll("/", "\0");
  return (
    <nav aria-label="Folders" className="flex w-52 shrink-0 flex-col gap-px overflow-y-auto border-r p-2">
      {[undefined, ...folders.sort((a, b) => (key(a) < key(b) ? -1 : 1))].map((folder) => {
        const parts = folder?.split("/") ?? ["All workflows"];
        return (
          <Link
            key={folder ?? ""}
            to="/workflows"
            search={{ folder }}
            activeOptions={{ exact: true }}
            style={{ paddingLeft: parts.length * 14 - 6 }}
            className={cx(
              "flex h-7 shrink-0 items-center gap-2 rounded-md pr-2 font-medium",
              folder === current ? "bg-accent-soft text-accent" : "text-muted hover:bg-hover hover:text-ink",
            )}
          >
            {folder ? <FolderClosed /> : <Library />}
            <span className="grow truncate">{parts.at(-1)}</span>
            <span className="text-sm font-normal">
              {items.filter((item) => !folder || within(item, folder)).length}
            </span>
          </Link>
        );
      })}
    </nav>
  );
}

function useColumns(kind: SavedKind): ListColumn<SavedSummary>[] {
  const Icon = SAVED_KINDS[kind].icon;
  const schedules = useSchedules().data;
  const tables = useQuery({ ...datasetsQuery, enabled: kind === "flow" || kind === "metrics" }).data;
  const columns: (ListColumn<SavedSummary> | false)[] = [
    {
      title: "Name",
      width: "minmax(0,1.3fr)",
      sortBy: ({ name }) => name.toLowerCase(),
      cell: ({ id, name }) => (
        <>
          <Icon className="text-accent" />
          <Link {...addressOf(kind, id)} className={ROW_TARGET}>
            {name}
          </Link>
        </>
      ),
    },
    { title: "Description", width: "minmax(0,2fr)", cell: ({ description }) => <Clipped>{description}</Clipped> },
    (kind === "flow" || kind === "metrics") && {
      title: "Table",
      width: "minmax(0,1fr)",
      cell({ table_id }) {
        const table = tables?.find(({ id }) => id === table_id);
        if (!table) return table_id == null && <span className="text-faint">Not built yet</span>;
        return (
          <Link to="/data/$id" params={{ id: table.id }} className="link relative truncate">
            {table.name}
          </Link>
        );
      },
    },
    kind === "workflow" && {
      title: "Published",
      width: "100px",
      cell: ({ published }) => (published ? <Badge tone="success">Version {published}</Badge> : <Badge>Draft</Badge>),
    },
    kind !== "metrics" &&
      kind !== "agent" && {
        title: "Schedule",
        width: "minmax(0,1.1fr)",
        cell({ id }) {
          const schedule = schedules?.find(({ object }) => object.kind === kind && object.id === id);
          if (!schedule) return schedules && <span className="text-faint">On demand</span>;
          return (
            <>
              {schedule.failure && <Badge tone="danger">Failing</Badge>}
              <span className="truncate">{schedule.paused ? "Paused" : <TimingText schedule={schedule} />}</span>
            </>
          );
        },
      },
    {
      title: "Owner",
      width: "96px",
      sortBy: ({ owner }) => owner ?? "",
      cell: ({ owner }) => <Clipped>{owner ?? "Command line"}</Clipped>,
    },
    { title: "Changed", width: "104px", sortBy: (it) => it.updated_at, cell: (it) => <When time={it.updated_at} /> },
  ];
  return columns.filter((column) => column !== false);
}

function ListPage({ kind, folder }: { kind: SavedKind; folder?: string }) {
  const { title, noun, icon } = SAVED_KINDS[kind];
  const navigate = useNavigate();
  const canWrite = useCanWrite();
  const list = useQuery(savedListQuery(kind));
  const columns = useColumns(kind);
  const [search, setSearch] = useState("");
  const matches = matcher(search);
  useCommands(
    canWrite
      ? [{ group: title, title: `New ${noun}`, icon: Plus, keys: "n", run: () => void navigate(addressOf(kind, NEW)) }]
      : [],
  );
  const create = canWrite && (
    <Link {...addressOf(kind, NEW)} className={buttonClass("primary")}>
      <Plus /> New {noun}
    </Link>
  );
  const clear = () => {
    setSearch("");
    if (folder) void navigate({ to: "/workflows" });
  };
  return (
    <Page title={title} summary={PURPOSES[kind].summary} actions={list.data?.length !== 0 && create}>
      <Card>
        <Loaded query={list} what={`the ${noun}s`}>
          {(items) => {
            if (items.length === 0) {
              return (
                <Empty icon={icon} title={`No ${noun}s yet`} action={create}>
                  {canWrite ? PURPOSES[kind].first : "Those that are shared with you will be listed here."}
                </Empty>
              );
            }
            const shown = items.filter(
              (item) => matches(`${item.name} ${item.description} ${item.folder}`) && (!folder || within(item, folder)),
            );
            return (
              <div className="flex min-h-0 grow">
                <Folders items={items} current={folder} />
                <div className="flex min-w-0 grow flex-col">
                  <div className="border-b p-2">
                    <SearchField label={`Search ${noun}s`} className="w-72" value={search} onChange={setSearch} />
                  </div>
                  {shown.length > 0 ? (
                    <List label={title} items={shown} columns={columns} itemKey={({ id }) => id} rowHeight={40} />
                  ) : (
                    <NoMatches search={search || (folder ?? "")} onClear={clear} />
                  )}
                </div>
              </div>
            );
          }}
        </Loaded>
      </Card>
    </Page>
  );
}

export const FlowsPage = () => <ListPage kind="flow" />;
export const MetricsPage = () => <ListPage kind="metrics" />;
export const AgentsPage = () => <ListPage kind="agent" />;
export const DashboardsPage = () => <ListPage kind="dashboard" />;
export const WorkflowsPage = () => <ListPage kind="workflow" folder={useSearch({ from: "/app/workflows" }).folder} />;
