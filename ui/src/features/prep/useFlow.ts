/** All that can be done to a flow's steps, for the canvas, the palette, the forms and the keyboard alike. */

import { useState } from "react";
import type { Draft } from "@/features/saved/draft";
import { moveItem } from "@/lib/lists";
import { planFlow } from "./plan";
import { type Selection, STEPS, type Step, type StepType } from "./steps";

/** A table that is on the canvas, but not yet part of the flow. */
interface Loose {
  table: string;
  position?: { x: number; y: number };
}

export function useFlow({ definition, editable, change }: Draft<"flow">) {
  const steps = definition.steps ?? [];
  const [wanted, select] = useState<Selection>(steps.length);
  const [loose, setLoose] = useState<Loose[]>([]);
  // An undo can take the chosen step away.
  const selection = typeof wanted === "number" ? Math.min(wanted, steps.length) : wanted;
  const here = typeof selection === "number" ? selection : steps.length;
  const edit = (next: (steps: Step[]) => Step[]) => change((flow) => ({ steps: next(flow.steps ?? []) }));
  const takeOff = (table: string) => setLoose((all) => all.filter((it) => it.table !== table));
  const set = (number: number, part: Partial<Step>) =>
    edit((all) => all.map((step, at) => (at === number - 1 ? ({ ...step, ...part } as Step) : step)));

  function insert(step: Step, after: number) {
    edit((all) => all.toSpliced(after, 0, step));
    select(after + 1);
  }

  async function connect(table: string, type: "join" | "append", after = here) {
    takeOff(table);
    const step = { ...STEPS[type].blank, table };
    if (step.type === "join") {
      // If this fails, the step's own plan says why.
      const plan = await planFlow(
        { ...definition, steps: [...steps.slice(0, after), step], checks: [] },
        after + 1,
      ).catch(() => undefined);
      // Two tables' own ids often match without meaning the same, so that pair is offered but never chosen.
      const likely = plan?.steps[after + 1]?.suggested_keys.find(({ left, right }) => left !== "id" || right !== "id");
      step.on = likely ? [likely] : [];
    }
    insert(step, after);
  }

  return {
    definition,
    editable,
    steps,
    loose,
    selection,
    /** The step whose rows the selection shows. */
    here,
    select,
    set,
    takeOff,
    add(type: StepType, after = here) {
      const waiting = loose.at(-1)?.table;
      if (waiting && (type === "join" || type === "append")) void connect(waiting, type, after);
      else insert(STEPS[type].blank, after);
    },
    toggle: (number: number) => set(number, { disabled: !steps[number - 1]?.disabled }),
    remove: (number: number) => edit((all) => all.toSpliced(number - 1, 1)),
    move(from: number, to: number) {
      if (to < 1 || to > steps.length) return;
      if (to !== from) edit((all) => moveItem(all, from - 1, to - 1));
      select(to);
    },
    /** The first table becomes the base, and others wait to be connected. */
    put(table: string, position?: Loose["position"]) {
      if (!definition.base)
        change(({ name }) => ({ base: table, name: name || `${table.split(".").at(-1)}_prepared` }));
      else setLoose((all) => [...all.filter((it) => it.table !== table), { table, position }]);
    },
    connect,
  };
}

export type FlowEditing = ReturnType<typeof useFlow>;
