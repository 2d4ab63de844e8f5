/** One workflow: its draft, what validating or trying that finds, its runs and its published versions. */

import { keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";
import { useParams } from "@tanstack/react-router";
import { Braces, FlaskConical, LayoutDashboard, ListChecks, Network, Rocket, Square } from "lucide-react";
import { lazy, useEffect, useRef, useState } from "react";
import { api, DATA, ok } from "@/api/client";
import { useCommands } from "@/commands/registry";
import { Button } from "@/components/Button";
import { Badge, ErrorNotice, Notice } from "@/components/Notice";
import { Card } from "@/components/Page";
import { Boundary, Empty, Loading } from "@/components/States";
import { Tabs } from "@/components/Tabs";
import { AddToDashboard } from "@/features/dashboards/AddToDashboard";
import { type Opened, useDraft } from "@/features/saved/draft";
import { EditorBar } from "@/features/saved/EditorBar";
import { Open } from "@/features/saved/Open";
import { formatCount, formatList } from "@/lib/format";
import { useDebounced } from "@/lib/hooks";
import { type Arguments, argumentsFor, type Report, type Workflow } from "./model";
import { Outline } from "./Outline";
import { ParameterInputs } from "./ParameterInputs";
import { Publications, PublishDialog, type Publishing, publicationsQuery } from "./Publishing";
import { QueryEditor } from "./QueryEditor";
import { Reports } from "./Reports";
import { Runs } from "./Runs";

const Dependencies = lazy(() => import("./Dependencies"));

const BLANK: Workflow = { name: "", queries: [{ name: "query_1", sql: "" }] };
const PAUSE_MS = 700;

const TABS = [
  { value: "query", label: "Query" },
  { value: "graph", label: "Graph" },
  { value: "runs", label: "Runs" },
  { value: "versions", label: "Versions" },
] as const;

/** All that decides a workflow's results. Its name need not be chosen yet. */
const essence = ({ name, queries, parameters }: Workflow): Workflow => ({ name: name || "draft", queries, parameters });
const same = (a: Workflow | undefined, b: Workflow) => a?.queries === b.queries && a?.parameters === b.parameters;

/** A draft on DuckDB is validated at each pause in typing. One that would ask a database waits to be told. */
function useValidation(definition: Workflow) {
  const paused = useDebounced(definition, PAUSE_MS);
  const [asked, setAsked] = useState(definition);
  const remote = paused.queries?.some(({ connection }) => connection);
  if (!remote && paused === definition && !same(asked, paused)) setAsked(paused);
  const body = { definition: essence({ ...asked, name: "" }) };
  const query = useQuery({
    queryKey: [DATA, "validation", body],
    queryFn: ({ signal }) => ok(api.POST("/workflows/validate", { body, signal })),
    enabled: asked !== BLANK,
    placeholderData: keepPreviousData,
    refetchOnWindowFocus: false,
    gcTime: 0,
  });
  const validate = () => (same(asked, definition) ? void query.refetch() : setAsked(definition));
  return { query, validate, current: same(asked, definition) && !query.isPlaceholderData };
}

function Verdict({ reports, tried }: { reports: Report[]; tried: boolean }) {
  const failed = reports.filter(({ status }) => status === "failed").map(({ name }) => name);
  if (failed.length > 0)
    return (
      <Notice
        tone="danger"
        title={`${formatList(failed)} ${tried ? "failed" : failed.length === 1 ? "is not valid" : "are not valid"}`}
      />
    );
  const all =
    reports.length === 1
      ? "The query"
      : reports.length === 2
        ? "Both queries"
        : `All ${formatCount(reports.length)} queries`;
  return (
    <Notice
      tone="success"
      title={
        tried
          ? `${all} ran. Nothing was saved.`
          : `${all} ${reports.length === 1 ? "is" : "are"} valid. Nothing was run.`
      }
    />
  );
}

function WorkflowEditor(opened: Opened<"workflow">) {
  const draft = useDraft(opened, BLANK);
  const { definition, saved, editable } = draft;
  const { queries = [], parameters = [] } = definition;
  const [tab, setTab] = useState<(typeof TABS)[number]["value"]>("query");
  const [wanted, setWanted] = useState(0);
  const [typed, setTyped] = useState<Arguments>({});
  const [publishing, setPublishing] = useState<Publishing>();
  const [adding, setAdding] = useState(false);
  const at = Math.min(wanted, queries.length - 1);
  const query = queries[at];
  const values = argumentsFor(parameters, typed);
  const choose = (place: number) => {
    setWanted(place);
    setTab("query");
  };
  const open = (name: string) =>
    choose(
      Math.max(
        0,
        queries.findIndex((it) => it.name === name),
      ),
    );

  const validation = useValidation(definition);
  const stop = useRef<AbortController>(null);
  useEffect(() => () => stop.current?.abort(), []);
  const trial = useMutation({
    mutationFn(definition: Workflow) {
      stop.current = new AbortController();
      return ok(api.POST("/workflows/try", { body: { definition, parameters: values }, signal: stop.current.signal }));
    },
  });
  const tried = same(trial.variables, definition);
  const reports = tried ? trial.data : validation.query.data;
  const current = tried || validation.current;
  const error = tried ? trial.error : validation.query.error;
  const validate = () => {
    stop.current?.abort();
    trial.reset();
    validation.validate();
    setTab("graph");
  };
  const tryAll = () => {
    if (!trial.isPending) trial.mutate(essence(definition));
    setTab("graph");
  };
  const publish = async () => {
    const done = await draft.save();
    if (done) setPublishing({ id: done.id, revision: done.revision });
  };
  useCommands([
    { group: "Workflow", title: "Validate the workflow", icon: ListChecks, keys: "mod+shift+enter", run: validate },
    { group: "Workflow", title: "Try every query", icon: FlaskConical, run: tryAll },
    { group: "Workflow", title: "Publish the workflow", icon: Rocket, disabled: !editable, run: () => void publish() },
  ]);

  const live = useQuery({ ...publicationsQuery(saved?.id ?? 0), enabled: saved?.published != null }).data?.[0];
  const upToDate = live !== undefined && live.revision === saved?.revision && !draft.changed;
  const badge = live ? (
    <Badge tone={upToDate ? "success" : "neutral"}>
      {upToDate ? `Published as version ${live.number}` : `Differs from version ${live.number}`}
    </Badge>
  ) : (
    saved && saved.published == null && <Badge>Not published</Badge>
  );
  const inputs = parameters.length > 0 && (
    <section
      aria-label="Values of the parameters"
      className="flex shrink-0 flex-wrap gap-x-3 gap-y-1 rounded-lg border bg-surface px-3 pt-1.5 pb-2.5"
    >
      <h2 className="flex items-center gap-1.5 self-end py-1 pr-2 font-medium text-muted">
        <Braces /> Run with
      </h2>
      <ParameterInputs parameters={parameters} values={values} onChange={setTyped} />
    </section>
  );
  const busy = trial.isPending || (!tried && validation.query.isFetching && !current);

  function graph() {
    if (error) return <ErrorNotice error={error} />;
    if (trial.isPending) {
      return (
        <Card>
          <Loading what="the results" />
          <Button icon={Square} className="m-3 animate-appear self-start" onClick={validate}>
            Stop
          </Button>
        </Card>
      );
    }
    if (!reports)
      return (
        <Card>
          {busy || validation.query.isFetching ? (
            <Loading what="the graph" />
          ) : (
            <Empty icon={Network} title="Nothing to draw yet">
              Write a query, and its tables appear here.
            </Empty>
          )}
        </Card>
      );
    return (
      <>
        {current ? (
          <Verdict reports={reports} tried={tried} />
        ) : (
          <Notice title={busy ? "Validating…" : "The workflow has changed since this was drawn. Validate it again."} />
        )}
        <div className="flex min-h-48 grow basis-0 flex-col overflow-hidden rounded-lg border bg-surface">
          <Boundary what="the graph">
            <Dependencies queries={queries} reports={reports} onOpen={open} />
          </Boundary>
        </div>
        <div className="max-h-2/5 overflow-auto rounded-lg border bg-surface">
          <Reports reports={reports} onOpen={open} />
        </div>
      </>
    );
  }

  const more =
    upToDate && query && editable
      ? [{ title: `Add ${query.name} to a dashboard`, icon: LayoutDashboard, run: () => setAdding(true) }]
      : [];
  return (
    <>
      <EditorBar draft={draft} badges={badge} more={more}>
        <Button icon={ListChecks} title="Check every query without running it" onClick={validate}>
          Validate
        </Button>
        <Button
          icon={FlaskConical}
          title="Run the whole draft, and save nothing"
          busy={trial.isPending}
          onClick={tryAll}
        >
          Try
        </Button>
        {editable && (
          <Button variant="primary" icon={Rocket} disabled={upToDate || draft.saving} onClick={() => void publish()}>
            Publish
          </Button>
        )}
      </EditorBar>
      <div className="flex min-h-0 grow">
        <Outline
          draft={draft}
          chosen={tab === "query" ? at : undefined}
          reports={current ? reports : undefined}
          onChoose={choose}
        />
        <div className="flex min-w-0 grow flex-col px-5 pt-2 pb-4">
          <Tabs label="Workflow" value={tab} tabs={TABS} onChange={(next) => setTab(next)}>
            {tab === "query" && (
              <div className="-mx-5 -mb-4 flex min-h-0 grow flex-col gap-3 overflow-y-auto px-5 pb-8 *:shrink-0">
                {inputs}
                {validation.current && validation.query.error && <ErrorNotice error={validation.query.error} />}
                {query ? (
                  <QueryEditor
                    key={query.name}
                    draft={draft}
                    query={query}
                    at={at}
                    values={values}
                    reports={validation.query.data}
                    current={validation.current}
                  />
                ) : (
                  <Empty icon={Network} title="No queries yet">
                    Add one in the list at the left.
                  </Empty>
                )}
              </div>
            )}
            {tab === "graph" && (
              <div className="flex min-h-0 grow flex-col gap-3">
                {tried && inputs}
                {graph()}
              </div>
            )}
            {tab === "runs" && <Runs saved={saved} canRun={editable} />}
            {tab === "versions" && (
              <Card>
                <Publications id={saved?.id} onRollBack={editable ? setPublishing : undefined} />
              </Card>
            )}
          </Tabs>
        </div>
      </div>
      {publishing && <PublishDialog {...publishing} onClose={() => setPublishing(undefined)} />}
      {adding && saved && query && (
        <AddToDashboard
          title={query.name}
          filters={parameters}
          content={async () => ({ source: { type: "workflow", workflow: saved.name, query: query.name } })}
          onClose={() => setAdding(false)}
        />
      )}
    </>
  );
}

export function WorkflowPage() {
  return <Open kind="workflow" id={useParams({ from: "/app/workflows/$id" }).id} editor={WorkflowEditor} />;
}
