/** What the server is working on right now, and the means to stop it. */

import { useMutation, useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Activity, SquareTerminal } from "lucide-react";
import { useState } from "react";
import { api, byId, ok } from "@/api/client";
import { cancelRun } from "@/api/runs";
import type { Run, RunningQuery } from "@/api/types";
import { Button, buttonClass } from "@/components/Button";
import { Confirm } from "@/components/Confirm";
import { Clipped, List, type ListColumn } from "@/components/List";
import { Card, Page } from "@/components/Page";
import { Empty, Loaded } from "@/components/States";
import { toastError } from "@/components/Toasts";
import { When } from "@/components/When";
import { RunStatus } from "@/features/runs/parts";
import { formatDuration, plural } from "@/lib/format";

function CancelRun({ run }: { run: Run }) {
  const cancel = useMutation({ mutationFn: () => cancelRun(run.id), onError: toastError });
  return (
    <Button
      aria-label={`Cancel ${run.title}`}
      busy={cancel.isPending || cancel.isSuccess}
      onClick={() => cancel.mutate()}
    >
      Cancel
    </Button>
  );
}

const stageOf = ({ stage, progress }: Run) => (progress === null ? stage : `${stage} · ${Math.floor(progress * 100)}%`);

const RUN_COLUMNS: ListColumn<Run>[] = [
  {
    title: "Job",
    width: "minmax(0,2fr)",
    cell: (run) => <Clipped className="font-medium text-ink">{run.title}</Clipped>,
  },
  { title: "Status", width: "110px", cell: (run) => <RunStatus status={run.status} /> },
  { title: "Stage", width: "minmax(0,1fr)", cell: (run) => <Clipped>{stageOf(run)}</Clipped> },
  { title: "User", width: "130px", cell: (run) => <Clipped>{run.actor ?? "Operator"}</Clipped> },
  { title: "Started", width: "120px", cell: (run) => <When time={run.created_at} /> },
  { title: "Actions", width: "110px", right: true, hideTitle: true, cell: (run) => <CancelRun run={run} /> },
];

const queryColumns = (onStop: (query: RunningQuery) => void): ListColumn<RunningQuery>[] => [
  {
    title: "Query",
    width: "minmax(0,1fr)",
    cell: (query) => <Clipped className="font-mono text-sm text-ink">{query.text}</Clipped>,
  },
  { title: "Runs on", width: "130px", cell: (query) => <Clipped>{query.connection ?? "Tarn"}</Clipped> },
  { title: "User", width: "130px", cell: (query) => <Clipped>{query.user ?? "Operator"}</Clipped> },
  { title: "Running for", width: "120px", cell: (query) => formatDuration(query.elapsed_ms) },
  {
    title: "Actions",
    width: "110px",
    right: true,
    hideTitle: true,
    cell: (query) => (
      <Button busy={query.stopping} onClick={() => onStop(query)}>
        Stop…
      </Button>
    ),
  },
];

export function ActivityPage() {
  const [stopping, setStopping] = useState<RunningQuery>();
  const activity = useQuery({
    queryKey: ["system", "activity"],
    queryFn: ({ signal }) => ok(api.GET("/system/activity", { signal })),
    refetchInterval: 1000,
    staleTime: 0,
  });
  const now = activity.isSuccess && activity.data;
  const summary =
    now &&
    `${now.queries.length} ${now.queries.length === 1 ? "query" : "queries"} and ${plural(now.runs.length, "job")} under way`;
  const history = (
    <Link to="/runs" className={buttonClass()}>
      Past runs
    </Link>
  );
  return (
    <Page title="Running now" summary={summary} actions={history}>
      <Loaded query={activity} what="the server's activity">
        {({ queries, runs }) => (
          <>
            <h2 className="font-semibold">Queries</h2>
            <Card>
              {queries.length > 0 ? (
                <List label="Queries" items={queries} columns={queryColumns(setStopping)} itemKey={(it) => it.id} />
              ) : (
                <Empty icon={SquareTerminal} title="No query is running">
                  Those that run in users' own browsers don't show here.
                </Empty>
              )}
            </Card>
            <h2 className="mt-1 font-semibold">Jobs</h2>
            <Card>
              {runs.length > 0 ? (
                <List label="Jobs" items={runs} columns={RUN_COLUMNS} itemKey={(it) => it.id} />
              ) : (
                <Empty icon={Activity} title="No job is running">
                  Imports, syncs, flows, backups and Tarn's own upkeep show here.
                </Empty>
              )}
            </Card>
          </>
        )}
      </Loaded>
      {stopping && (
        <Confirm
          danger
          title="Stop this query?"
          action="Stop query"
          run={() => ok(api.DELETE("/system/queries/{id}", byId(stopping.id)))}
          onClose={() => setStopping(undefined)}
        >
          <p className="text-muted">{stopping.user ?? "The operator"} will see it as cancelled. No data changes.</p>
          <pre className="max-h-64 overflow-auto rounded-md border bg-canvas p-2.5 font-mono text-sm wrap-anywhere whitespace-pre-wrap">
            {stopping.text}
          </pre>
        </Confirm>
      )}
    </Page>
  );
}
