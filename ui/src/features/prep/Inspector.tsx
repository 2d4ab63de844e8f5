/** The settings of whatever is chosen on the canvas, and what is wrong with it. */

import { Link } from "@tanstack/react-router";
import {
  ArrowLeft,
  ArrowRight,
  Database,
  Eye,
  EyeOff,
  type LucideIcon,
  Server,
  ShieldCheck,
  Table2,
  Trash2,
} from "lucide-react";
import { type ComponentType, type ReactNode, useState } from "react";
import { ApiError } from "@/api/errors";
import { IconButton } from "@/components/Button";
import { Dialog } from "@/components/Dialog";
import { Group, LabelledInput } from "@/components/Form";
import { ErrorNotice, Notice, Prose } from "@/components/Notice";
import { TablePicker } from "@/components/TablePicker";
import { SqlView } from "@/editor/SqlParts";
import type { Draft } from "@/features/saved/draft";
import { ScheduleSummary } from "@/features/schedules/ScheduleSummary";
import { ChecksForm } from "./Checks";
import { JoinForm } from "./JoinForm";
import type { Plan } from "./plan";
import { FORMS, type FormProps } from "./StepForms";
import { describeStep, STEPS, type Step, type StepType } from "./steps";
import type { FlowEditing } from "./useFlow";

interface InspectorProps {
  draft: Draft<"flow">;
  flow: FlowEditing;
  plan: Plan | undefined;
}

function Panel({
  title,
  icon: Icon,
  actions,
  footer,
  children,
}: {
  title: string;
  icon: LucideIcon;
  actions?: ReactNode;
  footer?: ReactNode;
  children: ReactNode;
}) {
  return (
    <section aria-label="Settings" className="flex w-88 shrink-0 flex-col border-r">
      <header className="flex h-10 shrink-0 items-center border-b pr-1.5 pl-3">
        <Icon className="mr-2 size-4! text-accent" />
        <h2 className="grow truncate font-semibold">{title}</h2>
        {actions}
      </header>
      <div className="flex min-h-0 grow flex-col gap-3 overflow-y-auto p-3 *:shrink-0">{children}</div>
      <div className="flex max-h-2/5 shrink-0 flex-col gap-2 overflow-y-auto p-3 pt-2 empty:hidden">{footer}</div>
    </section>
  );
}

/** A reader sees the settings, and cannot change them. */
function Fields({ editable, children }: { editable: boolean; children: ReactNode }) {
  return (
    <fieldset disabled={!editable} className="flex min-w-0 flex-col gap-3 disabled:pointer-events-none">
      {children}
    </fieldset>
  );
}

function Problems({ report }: { report: Plan["steps"][number] | undefined }) {
  return (
    <>
      {report?.error && <ErrorNotice error={new ApiError(report.error)} />}
      {report?.warnings.map((warning) => (
        <Notice key={warning} tone="warning">
          <p>
            <Prose text={warning} />
          </p>
        </Notice>
      ))}
    </>
  );
}

function StepPanel({ flow, plan, step }: InspectorProps & { step: Step }) {
  const { here: number, editable } = flow;
  const { label, icon, purpose } = STEPS[step.type];
  const own = plan?.asked === number && plan.flow.steps?.[number - 1]?.type === step.type ? plan : undefined;
  const columns = plan?.steps[number - 1]?.columns ?? undefined;
  const set = (change: Partial<Step>) => flow.set(number, change);
  const Form = step.type !== "join" && (FORMS[step.type] as ComponentType<FormProps<StepType>>);
  const actions = editable && (
    <>
      <IconButton
        icon={ArrowLeft}
        label="Move the step earlier"
        disabled={number === 1}
        onClick={() => flow.move(number, number - 1)}
      />
      <IconButton
        icon={ArrowRight}
        label="Move the step later"
        disabled={number === flow.steps.length}
        onClick={() => flow.move(number, number + 1)}
      />
      <IconButton
        icon={step.disabled ? EyeOff : Eye}
        label={step.disabled ? "Enable the step" : "Disable the step"}
        onClick={() => flow.toggle(number)}
      />
      <IconButton icon={Trash2} label="Remove the step" onClick={() => flow.remove(number)} />
    </>
  );
  // A step that was only just added is not scolded for being empty.
  const begun = describeStep(step) !== "" && describeStep(own?.flow.steps?.[number - 1] ?? step) !== "";
  return (
    <Panel
      title={`Step ${number} · ${label}`}
      icon={icon}
      actions={actions}
      footer={begun ? <Problems report={own?.steps[number]} /> : <p className="text-muted">{purpose}.</p>}
    >
      {own && own.shown < number - 1 && (
        <Notice tone="warning">
          <p>
            Its columns are not known until{" "}
            <button type="button" className="link" onClick={() => flow.select(own.shown + 1)}>
              step {own.shown + 1}
            </button>{" "}
            is ready.
          </p>
        </Notice>
      )}
      {step.disabled && <Notice>This step is disabled. Rows pass it unchanged.</Notice>}
      <Fields key={`${number} ${step.type}`} editable={editable}>
        {step.type === "join" ? (
          <JoinForm step={step} columns={columns} set={set} plan={own} />
        ) : (
          Form && <Form step={step} columns={columns} set={set} />
        )}
      </Fields>
    </Panel>
  );
}

function Route({ route: { connection, reason, sql } }: { route: Plan["route"] }) {
  const [open, setOpen] = useState(false);
  return (
    <Notice icon={connection ? Database : Server} title={connection ? `Runs on ${connection}` : "Runs in Tarn"}>
      <p>
        <Prose text={reason} />
      </p>
      {sql && (
        <button type="button" className="link w-fit" onClick={() => setOpen(true)}>
          Show the statement
        </button>
      )}
      {sql && open && (
        <Dialog wide title={`What ${connection} runs`} onClose={() => setOpen(false)}>
          <div className="flex h-96 flex-col overflow-hidden rounded-lg border bg-surface">
            <SqlView label="The statement" sql={sql} />
          </div>
        </Dialog>
      )}
    </Notice>
  );
}

function OutputPanel({ draft: { definition, saved, editable, owns, change }, plan }: InspectorProps) {
  const table = saved?.table_id != null && (
    <Link to="/data/$id" params={{ id: saved.table_id }} className="link mr-1.5">
      Open the table
    </Link>
  );
  return (
    <Panel title="Output" icon={Database} actions={table}>
      <Fields editable={editable}>
        <LabelledInput
          label="Table name"
          hint="Dots file it in folders. Each run saves a new version."
          value={definition.name}
          onChange={(name) => change({ name })}
        />
        <LabelledInput
          label="Description"
          value={definition.description}
          onChange={(text) => change({ description: text || undefined })}
        />
      </Fields>
      {plan?.steps.at(-1)?.columns && <Route route={plan.route} />}
      <Group title="Schedule">
        {saved ? (
          <ScheduleSummary object={{ kind: "flow", id: saved.id, name: saved.name }} canChange={owns} />
        ) : (
          <p className="text-faint">Save the flow to schedule it.</p>
        )}
      </Group>
    </Panel>
  );
}

export function Inspector(props: InspectorProps) {
  const { draft, flow, plan } = props;
  const { definition, editable, change } = draft;
  if (flow.selection === "output") return <OutputPanel {...props} />;
  if (flow.selection === "checks") {
    return (
      <Panel title="Checks" icon={ShieldCheck}>
        <Fields editable={editable}>
          <ChecksForm
            checks={definition.checks ?? []}
            columns={plan?.steps.at(-1)?.columns ?? undefined}
            onChange={(checks) => change({ checks })}
          />
        </Fields>
      </Panel>
    );
  }
  const step = flow.steps[flow.selection - 1];
  if (step) return <StepPanel {...props} step={step} />;
  return (
    <Panel title="Base table" icon={Table2} footer={<Problems report={plan?.steps[0]} />}>
      <Fields editable={editable}>
        <TablePicker label="Base table" value={definition.base} onChange={(base) => change({ base })} />
      </Fields>
      {editable && (
        <p className="text-muted">
          Every run starts from all of its rows. Add a step from the palette, or drop another table on a step to join it
          there.
        </p>
      )}
    </Panel>
  );
}
