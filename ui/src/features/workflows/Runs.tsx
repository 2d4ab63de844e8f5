/** Runs of the published version, which takes its own parameters and not the draft's. */

import { useQuery } from "@tanstack/react-query";
import { Play } from "lucide-react";
import { useState } from "react";
import { api, byId, DATA, ok } from "@/api/client";
import { useRunAction } from "@/api/runs";
import type { Saved } from "@/api/saved";
import { Button } from "@/components/Button";
import { ErrorNotice } from "@/components/Notice";
import { Card } from "@/components/Page";
import { Loaded } from "@/components/States";
import { RunHistory } from "@/features/saved/RunHistory";
import { formatList } from "@/lib/format";
import { type Arguments, argumentsFor } from "./model";
import { ParameterInputs } from "./ParameterInputs";
import { Reports } from "./Reports";

export const publishedQuery = (id: number) => ({
  queryKey: [DATA, "published", id],
  queryFn: () => ok(api.GET("/workflows/{id}/published", byId(id))),
});

function Queries({ run }: { run: number }) {
  const reports = useQuery({
    queryKey: ["run-queries", run],
    queryFn: () => ok(api.GET("/runs/{id}/queries", byId(run))),
  });
  return (
    <Loaded query={reports} what="the queries">
      {(items) =>
        items.length > 0 && (
          <div className="rounded-lg border">
            <Reports reports={items} />
          </div>
        )
      }
    </Loaded>
  );
}

function Start({ id }: { id: number }) {
  const published = useQuery(publishedQuery(id));
  const [values, setValues] = useState<Arguments>({});
  const { parameters = [], queries = [] } = published.data?.definition ?? {};
  const run = useRunAction(() =>
    ok(
      api.POST("/workflows/{id}/runs", {
        ...byId(id),
        body: { parameters: argumentsFor(parameters, values), save: true },
      }),
    ),
  );
  const tables = queries.flatMap(({ save_as }) => save_as ?? []);
  if (published.isError) return <ErrorNotice error={published.error} />;
  return (
    <>
      <div className="flex flex-wrap items-end gap-3">
        <ParameterInputs parameters={parameters} values={values} onChange={setValues} />
        <Button variant="primary" icon={Play} busy={run.pending} disabled={!published.data} onClick={run.start}>
          Run version {published.data?.publication.number}
        </Button>
        {tables.length > 0 && <p className="py-1 text-muted">It saves {formatList(tables)}.</p>}
      </div>
      {run.refused && <ErrorNotice error={run.error} />}
    </>
  );
}

export function Runs({ saved, canRun }: { saved: Saved<"workflow"> | undefined; canRun: boolean }) {
  return (
    <div className="flex min-h-0 grow flex-col gap-3">
      {saved?.published != null && canRun && <Start id={saved.id} />}
      <Card>
        <RunHistory id={saved?.id}>{(run) => <Queries run={run.id} />}</RunHistory>
      </Card>
    </div>
  );
}
