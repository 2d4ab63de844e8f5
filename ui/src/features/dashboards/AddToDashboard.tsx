/** Puts a widget on a dashboard, or on a new one, from wherever its rows are being looked at. */

import { useQuery } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { LayoutDashboard, Plus } from "lucide-react";
import { type ReactNode, useState } from "react";
import { fetchSaved, saveDefinition, savedListQuery } from "@/api/saved";
import { allows } from "@/api/session";
import { Confirm } from "@/components/Confirm";
import { TextField } from "@/components/Field";
import { ErrorNotice } from "@/components/Notice";
import { Select } from "@/components/Select";
import { toast } from "@/components/Toasts";
import { addressOf, NEW } from "@/features/saved/kinds";
import type { Parameter } from "@/features/workflows/model";
import { type Content, withWidget } from "./model";

interface AddToDashboardProps {
  title: string;
  /** Those that the dashboard gets, unless it has them. */
  filters?: Parameter[];
  /** May first save what the widget is to show. */
  content(title: string): Promise<Content>;
  onClose(): void;
  children?: ReactNode;
}

export function AddToDashboard({ title: offered, filters, content, onClose, children }: AddToDashboardProps) {
  const navigate = useNavigate();
  const dashboards = useQuery(savedListQuery("dashboard"));
  const editable = dashboards.data
    ?.filter(({ access }) => allows(access, "edit"))
    .toSorted((a, b) => b.updated_at.localeCompare(a.updated_at));
  const [title, setTitle] = useState(offered);
  const [chosen, setChosen] = useState<number>();
  const [name, setName] = useState("");
  const id = chosen ?? (editable && (editable[0]?.id ?? NEW));
  async function add() {
    const widget = { ...(await content(title)), title };
    const before = id ? await fetchSaved("dashboard", id) : undefined;
    const saved = await saveDefinition(
      "dashboard",
      withWidget(before?.definition ?? { name }, widget, filters),
      before,
    );
    toast(`Added to ${saved.name}`, { label: "Open it", run: () => void navigate(addressOf("dashboard", saved.id)) });
  }
  const options = [
    ...(editable ?? []).map(({ id, name }) => ({ value: id, label: name, icon: LayoutDashboard })),
    { value: NEW, label: "A new dashboard", icon: Plus },
  ];
  return (
    <Confirm
      title="Add to a dashboard"
      action="Add"
      disabled={id === undefined || !title.trim() || (id === NEW && !name.trim())}
      run={add}
      onClose={onClose}
    >
      <TextField label="Title" value={title} onChange={(event) => setTitle(event.target.value)} />
      <div className="flex flex-col gap-1">
        <span className="font-medium">Dashboard</span>
        <Select
          label="Dashboard"
          className="h-8"
          placeholder={dashboards.isPending ? "Loading…" : "Choose"}
          value={id ?? null}
          options={options}
          onChange={(next) => setChosen(next)}
        />
      </div>
      {dashboards.error && <ErrorNotice error={dashboards.error} />}
      {id === NEW && (
        <TextField label="Name of the dashboard" value={name} onChange={(event) => setName(event.target.value)} />
      )}
      {children}
    </Confirm>
  );
}
