/** One table: its rows, columns, history and lineage, and all that can be done to it. */

import { useQuery } from "@tanstack/react-query";
import { Link, useNavigate, useParams, useSearch } from "@tanstack/react-router";
import {
  Archive,
  Copy,
  Ellipsis,
  FolderInput,
  Lock,
  Pencil,
  RefreshCw,
  SquareTerminal,
  Trash2,
  Upload,
  UserRoundPlus,
} from "lucide-react";
import { lazy, useState } from "react";
import { isLive, useRights } from "@/api/catalog";
import { api, ok } from "@/api/client";
import { datasetQuery } from "@/api/datasets";
import { toProblem } from "@/api/errors";
import { useRunAction } from "@/api/runs";
import { storeTableQuery } from "@/api/stores";
import type { Dataset } from "@/api/types";
import { useCommands } from "@/commands/registry";
import { Button, IconButton } from "@/components/Button";
import { Menu, MenuItem } from "@/components/Menu";
import { Notice } from "@/components/Notice";
import { Card, Page } from "@/components/Page";
import { Boundary, Loaded } from "@/components/States";
import { Tabs } from "@/components/Tabs";
import { copyText, toast } from "@/components/Toasts";
import { When } from "@/components/When";
import { useEnginePreload } from "@/engine/preload";
import { FavouriteButton, StatusBadge } from "@/features/catalog/marks";
import { folderOf } from "@/features/catalog/names";
import { MountedFindings } from "@/features/connections/store/MountedFindings";
import { useBuildOn } from "@/features/prep/PreparedTable";
import { RunProgress } from "@/features/runs/parts";
import { OwnerDialog } from "@/features/sharing/OwnerDialog";
import { ShareDialog } from "@/features/sharing/ShareDialog";
import { useOpenQuery } from "@/features/workbench/drafts";
import { selectAll } from "@/lib/sql";
import { About } from "./About";
import { Columns } from "./Columns";
import { Preview } from "./Preview";
import { SchemaHistory } from "./SchemaHistory";
import { isRemote } from "./Source";
import { DeleteDialog, NameDialog, useLeave } from "./TableDialogs";
import { Versions } from "./Versions";

const Lineage = lazy(async () => ({ default: (await import("@/features/lineage/Lineage")).Lineage }));

const TABS = [
  { value: "preview", label: "Preview", Panel: Preview },
  { value: "columns", label: "Columns", Panel: Columns },
  { value: "lineage", label: "Lineage", Panel: Lineage },
  { value: "versions", label: "Versions", Panel: Versions },
  { value: "changes", label: "Schema changes", Panel: SchemaHistory },
] as const;

const parent = <Link to="/data">Data Catalog</Link>;

function Cautions({ dataset: { restricted, rows, status } }: { dataset: Dataset }) {
  return (
    <>
      {status === "deprecated" && (
        <Notice tone="warning" icon={Archive}>
          <p>This table is deprecated. Avoid it in new work.</p>
        </Notice>
      )}
      {restricted && (
        <Notice icon={Lock}>
          <p>
            <span className="font-medium text-ink">Your access is restricted.</span> Previews, profiles, totals and
            exports cover only the {rows === null ? "rows and columns" : "columns"} that are shared with you.
          </p>
        </Notice>
      )}
    </>
  );
}

function useRefresh(id: number, full: boolean) {
  return useRunAction(
    (force) => ok(api.POST("/datasets/{id}/refresh", { params: { path: { id }, query: { full, force } } })),
    ({ outcome }) => toast(outcome?.summary ?? "Refreshed"),
  );
}

function Details({ dataset }: { dataset: Dataset }) {
  const navigate = useNavigate();
  const openQuery = useOpenQuery();
  const { canEdit, owns } = useRights(dataset);
  const [open, setOpen] = useState<"Rename" | "Move" | "share" | "owner" | "delete">();
  const close = () => setOpen(undefined);
  const wanted = useSearch({ from: "/app/data/$id" }).tab;
  const { id, name, sql_name } = dataset;
  const [remote, linked] = [isRemote(dataset), isLive(dataset.origin)];
  const mounted = dataset.origin === "bucket";
  const describedOnly = Boolean(useQuery({ ...storeTableQuery(id), enabled: mounted }).data?.refusal);
  const tabs = TABS.filter(({ value }) => !(linked && value === "versions") && !(describedOnly && value === "preview"));
  const { value: tab, label, Panel } = tabs.find(({ value }) => value === wanted) ?? TABS[describedOnly ? 1 : 0];
  const leave = useLeave(id);
  const refresh = useRefresh(id, false);
  const fullRefresh = useRefresh(id, true);
  const refreshing = refresh.pending || fullRefresh.pending;
  const run = refresh.run ?? fullRefresh.run;
  const failure = refresh.error ?? fullRefresh.error;
  const refused = [refresh, fullRefresh].find(({ hasDependents }) => hasDependents);
  const startRefresh = (full: boolean) => {
    if (refreshing) return;
    (full ? refresh : fullRefresh).reset();
    (full ? fullRefresh : refresh).start();
  };
  const refreshTitle = linked ? "Refresh columns" : "Refresh now";
  const folder = folderOf(name);

  const query = () => openQuery(name, selectAll(sql_name));
  const update = () => void navigate({ to: "/data/import", search: { into: name } });
  const more = [
    { allowed: true, title: "Copy SQL name", icon: Copy, run: () => copyText(sql_name, "the name") },
    {
      allowed: canEdit && Boolean(dataset.upstream?.cursor),
      title: "Refresh fully",
      icon: RefreshCw,
      run: () => startRefresh(true),
    },
    ...useBuildOn(name),
    { allowed: canEdit, title: "Rename", icon: Pencil, run: () => setOpen("Rename") },
    { allowed: owns, title: "Move to a folder", icon: FolderInput, run: () => setOpen("Move") },
    { allowed: owns, title: "Move to trash", icon: Trash2, danger: true, run: () => setOpen("delete") },
  ];
  useCommands(
    [
      { allowed: !describedOnly, title: "Query data", icon: SquareTerminal, keys: "q", run: query },
      { allowed: canEdit && dataset.origin === "uploaded", title: "Update data", icon: Upload, keys: "u", run: update },
      {
        allowed: canEdit && remote && !describedOnly,
        title: refreshTitle,
        icon: RefreshCw,
        run: () => startRefresh(false),
      },
      { allowed: owns, title: "Share", icon: UserRoundPlus, run: () => setOpen("share") },
      ...more,
    ].flatMap(({ allowed, ...command }) => (allowed ? { group: "This table", ...command } : [])),
  );

  const summary = (
    <div className="flex items-center gap-2">
      {dataset.status !== "draft" && <StatusBadge status={dataset.status} />}
      <span className="truncate">
        {linked ? (
          mounted ? (
            describedOnly ? (
              "Described by its source"
            ) : (
              "Read live from its files"
            )
          ) : (
            "Read live from its database"
          )
        ) : (
          <>
            Version {dataset.version}, saved <When time={dataset.updated_at} />
          </>
        )}
        {folder && (
          <>
            {" · In "}
            <Link to="/data" search={{ folder }} className="link">
              {folder}
            </Link>
          </>
        )}
      </span>
    </div>
  );
  const actions = (
    <>
      <FavouriteButton table={dataset} />
      <Menu trigger={<IconButton icon={Ellipsis} label="More actions" />}>
        {more.map(
          ({ allowed, title, icon, danger, run }) =>
            allowed && (
              <MenuItem key={title} icon={icon} danger={danger} onClick={run}>
                {title}
              </MenuItem>
            ),
        )}
      </Menu>
      {owns && (
        <Button icon={UserRoundPlus} onClick={() => setOpen("share")}>
          Share
        </Button>
      )}
      {canEdit && remote && !describedOnly && (
        <Button icon={RefreshCw} busy={refreshing} onClick={() => startRefresh(false)}>
          {refreshTitle}
        </Button>
      )}
      {canEdit && dataset.origin === "uploaded" && (
        <Button icon={Upload} onClick={update}>
          Update data
        </Button>
      )}
      {!describedOnly && (
        <Button variant="primary" icon={SquareTerminal} onClick={query}>
          Query data
        </Button>
      )}
    </>
  );
  return (
    <Page title={name} parent={parent} summary={summary} actions={actions}>
      <Cautions dataset={dataset} />
      {mounted && <MountedFindings dataset={dataset} />}
      {run && <RunProgress run={run} />}
      {failure && (
        <Notice tone="danger" title="The refresh did not finish">
          <p className="whitespace-pre-wrap">
            {failure.message} {toProblem(failure).hint}
          </p>
          {refused && (
            <Button className="self-start" onClick={refused.force}>
              Refresh anyway
            </Button>
          )}
        </Notice>
      )}
      <div className="flex min-h-0 grow gap-4">
        <div className="flex min-w-0 grow basis-0 flex-col">
          <Tabs
            label="Table"
            value={tab}
            tabs={tabs.map((it) => (it.value === "columns" ? { ...it, count: dataset.columns.length } : it))}
            onChange={(tab) => void navigate({ to: "/data/$id", params: { id }, search: { tab }, replace: true })}
          >
            <Card>
              <Boundary what={`the ${label.toLowerCase()}`}>
                <Panel dataset={dataset} />
              </Boundary>
            </Card>
          </Tabs>
        </div>
        <About dataset={dataset} onHandOver={() => setOpen("owner")} />
      </div>
      {(open === "Rename" || open === "Move") && <NameDialog dataset={dataset} action={open} onClose={close} />}
      {open === "share" && <ShareDialog open object={{ kind: "table", id, name }} onOpenChange={close} />}
      {open === "owner" && (
        <OwnerDialog
          object={{ kind: "table", id, name }}
          current={dataset.owner ?? undefined}
          onLost={leave}
          onClose={close}
        />
      )}
      {open === "delete" && <DeleteDialog dataset={dataset} onClose={close} />}
    </Page>
  );
}

export function DatasetPage() {
  useEnginePreload();
  const dataset = useQuery(datasetQuery(useParams({ from: "/app/data/$id" }).id));
  if (dataset.isSuccess) return <Details key={dataset.data.id} dataset={dataset.data} />;
  return (
    <Page title="Table" parent={parent}>
      <Card>
        <Loaded query={dataset} what="this table">
          {() => null}
        </Loaded>
      </Card>
    </Page>
  );
}
