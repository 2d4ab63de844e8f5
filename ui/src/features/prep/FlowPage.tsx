/** One flow: the palette, the canvas, and below it the chosen step's settings and preview. */

import { useNavigate, useParams, useSearch } from "@tanstack/react-router";
import { Database, Play, Server, Workflow } from "lucide-react";
import { useEffect, useState } from "react";
import { api, byId, ok } from "@/api/client";
import { useRunAction } from "@/api/runs";
import { useCommands } from "@/commands/registry";
import { Button } from "@/components/Button";
import { Badge, ErrorNotice } from "@/components/Notice";
import { Splitter } from "@/components/Splitter";
import { Boundary, Empty, Failed } from "@/components/States";
import { toast } from "@/components/Toasts";
import { useEnginePreload } from "@/engine/preload";
import { type Opened, useDraft } from "@/features/saved/draft";
import { EditorBar } from "@/features/saved/EditorBar";
import { Open } from "@/features/saved/Open";
import { RunHistory } from "@/features/saved/RunHistory";
import { cx } from "@/lib/cx";
import { useLatest } from "@/lib/hooks";
import { useSaved } from "@/lib/store";
import { Canvas } from "./Canvas";
import { CheckOutcomes } from "./Checks";
import { Inspector } from "./Inspector";
import { Palette } from "./Palette";
import { Preview, type View } from "./Preview";
import { usePaced, usePlan } from "./plan";
import { DRAGGED, type Flow, STEP_TYPES, STEPS } from "./steps";
import { useFlow } from "./useFlow";

const BLANK: Flow = { name: "", base: "" };

const CANVAS_KEYS = [
  { title: "Choose the step before or after", keys: "arrows" },
  { title: "Move the step", keys: "alt+arrows" },
  { title: "Disable or enable the step", keys: "e" },
  { title: "Remove the step", keys: "delete" },
].map((command) => ({ ...command, group: "Canvas" }));

function Start({ onTable }: { onTable(name: string): void }) {
  const [over, setOver] = useState(false);
  return (
    <section
      aria-label="Canvas"
      className={cx(
        "m-4 flex grow rounded-xl border-2 border-dashed",
        over ? "border-accent bg-accent-soft" : "border-line-strong",
      )}
      onDragOver={(event) => {
        if (!event.dataTransfer.types.includes(DRAGGED.table)) return;
        event.preventDefault();
        setOver(true);
      }}
      onDragLeave={() => setOver(false)}
      onDrop={(event) => onTable(event.dataTransfer.getData(DRAGGED.table))}
    >
      <Empty icon={Workflow} title="Drop a table here to start">
        Or click one in the palette. It becomes the base, and each step that you add works on the rows before it.
      </Empty>
    </section>
  );
}

function FlowEditor(opened: Opened<"flow">) {
  const navigate = useNavigate();
  const draft = useDraft(opened, BLANK);
  const flow = useFlow(draft);
  const { definition, editable, saved } = draft;
  const [height, setHeight] = useSaved("flow.canvas", 208);
  const [view, setView] = useState<View>("rows");
  // Runs belong to the output, so choosing a step leaves them.
  const [chosen, setChosen] = useState(flow.selection);
  if (chosen !== flow.selection) {
    setChosen(flow.selection);
    if (view === "runs" && flow.selection !== "output") setView("rows");
  }
  const planned = usePaced(definition);
  const planning = usePlan(planned, flow.here, view === "rows" && flow.selection !== "checks");
  const plan = planning.data;

  const { table } = useSearch({ from: "/app/data/flows/$id" });
  const latest = useLatest(flow);
  useEffect(() => {
    if (table && latest.current.definition.base !== table) latest.current.put(table);
  }, [table, latest]);

  const savedId = useLatest(saved?.id);
  const run = useRunAction(
    (accept_columns) => ok(api.POST("/flows/{id}/runs", { ...byId(savedId.current ?? 0), body: { accept_columns } })),
    ({ outcome }) => {
      const id = outcome?.dataset_id;
      toast(
        outcome?.summary ?? "The flow has run",
        id == null
          ? undefined
          : { label: "Open the table", run: () => void navigate({ to: "/data/$id", params: { id } }) },
      );
    },
  );
  async function start(force = false) {
    if (run.pending || !definition.base) return;
    const done = await draft.save();
    if (!done) return;
    savedId.current = done.id;
    flow.select("output");
    setView("runs");
    (force ? run.force : run.start)();
  }
  useCommands([
    ...(editable && definition.base
      ? [
          { group: "Flow", title: "Run the flow", icon: Play, keys: "mod+enter", run: () => void start() },
          ...STEP_TYPES.map((type) => ({
            group: "Flow",
            title: `Add a step: ${STEPS[type].label}`,
            icon: STEPS[type].icon,
            run: () => flow.add(type),
          })),
        ]
      : []),
    ...CANVAS_KEYS,
  ]);

  const broken = plan?.steps.findIndex(({ error }) => error) ?? -1;
  const runs = (
    <>
      {run.refused && (
        <div className="p-3 pb-0">
          <ErrorNotice error={run.error} />
        </div>
      )}
      <RunHistory id={saved?.id}>
        {({ error }) =>
          error?.code === "check_failed" ? (
            <Button className="self-start" onClick={() => flow.select("checks")}>
              Show the offending rows
            </Button>
          ) : error && broken >= 0 ? (
            <Button className="self-start" onClick={() => flow.select(broken)}>
              Go to {broken === 0 ? "the base table" : `step ${broken}`}
            </Button>
          ) : (
            error?.code === "columns_differ" &&
            editable && (
              <Button className="self-start" busy={run.pending} onClick={() => void start(true)}>
                Accept the new columns and run
              </Button>
            )
          )
        }
      </RunHistory>
    </>
  );
  const RouteIcon = plan?.route.connection ? Database : Server;
  const route = plan?.steps.at(-1)?.columns && definition.base && (
    <button
      type="button"
      title={plan.route.reason}
      className="flex rounded -outline-offset-2"
      onClick={() => flow.select("output")}
    >
      <Badge tone={plan.route.connection ? "accent" : "neutral"}>
        <RouteIcon className="size-3!" /> Runs {plan.route.connection ? `on ${plan.route.connection}` : "in Tarn"}
      </Badge>
    </button>
  );
  return (
    <>
      <EditorBar draft={draft} badges={route}>
        {editable && (
          <Button
            variant="primary"
            icon={Play}
            busy={run.pending}
            disabled={!definition.base}
            onClick={() => void start()}
          >
            {draft.changed || !saved ? "Save and run" : "Run"}
          </Button>
        )}
      </EditorBar>
      <div className="flex min-h-0 grow">
        {editable && (
          <Palette output={saved?.table_id} onTable={flow.put} onStep={definition.base ? flow.add : undefined} />
        )}
        {definition.base ? (
          <div className="flex min-w-0 grow flex-col">
            <Boundary what="the canvas">
              <Canvas flow={flow} plan={plan} height={height} />
            </Boundary>
            <Splitter
              label="Height of the canvas"
              orientation="horizontal"
              size={height}
              min={140}
              max={Math.round(innerHeight * 0.55)}
              onResize={setHeight}
            />
            <div className="flex min-h-0 grow basis-0 bg-surface">
              <Inspector draft={draft} flow={flow} plan={plan} />
              <section aria-label="Result of the step" className="flex min-w-0 grow basis-0 flex-col">
                {planning.isError ? (
                  <Failed what="the preview" error={planning.error} onRetry={() => void planning.refetch()} />
                ) : flow.selection === "checks" ? (
                  <CheckOutcomes plan={plan} />
                ) : (
                  <Preview
                    plan={plan}
                    stale={planning.isPlaceholderData || planned !== definition}
                    view={view}
                    runs={runs}
                    onView={setView}
                  />
                )}
              </section>
            </div>
          </div>
        ) : (
          <Start onTable={flow.put} />
        )}
      </div>
    </>
  );
}

export function FlowPage() {
  useEnginePreload();
  return <Open kind="flow" id={useParams({ from: "/app/data/flows/$id" }).id} editor={FlowEditor} />;
}
