/** A dashboard's filters. Their values live in the address, so a link shows what its sender saw. */

import { useNavigate, useSearch } from "@tanstack/react-router";
import { Pencil, Plus } from "lucide-react";
import { useState } from "react";
import { api, ok } from "@/api/client";
import { Button, IconButton } from "@/components/Button";
import type { Arguments, Parameter } from "@/features/workflows/model";
import { ParameterDialog } from "@/features/workflows/ParameterDialog";
import { type OptionSource, ParameterInputs, titleOf } from "@/features/workflows/ParameterInputs";
import { requestFor, type Scope } from "./data";
import { type Dashboard, rebound } from "./model";

export function useFilterValues(filters: Parameter[] = []): Arguments {
  const search: Record<string, unknown> = useSearch({ strict: false });
  const given = filters.filter(({ name, fixed }) => !fixed && Object.hasOwn(search, name) && search[name] != null);
  return Object.fromEntries(
    given.map(({ name }) => {
      const value = search[name];
      return [name, Array.isArray(value) ? value.map(String) : String(value)];
    }),
  );
}

export function Filters({
  scope,
  onEdit,
}: {
  scope: Scope;
  onEdit: ((change: Partial<Dashboard>) => void) | undefined;
}) {
  const navigate = useNavigate();
  const [editing, setEditing] = useState<number>();
  const { filters = [], widgets = [] } = scope.dashboard;
  if (filters.length === 0 && !onEdit) return null;
  const request = requestFor({ ...scope, values: {} });
  const source: OptionSource = {
    key: scope.saved ?? "draft",
    fetch: ({ name }, signal) => ok(api.POST("/widgets/options", { body: { request, filter: name }, signal })),
  };
  function change(next: Parameter[], at: number) {
    const [from, to] = [filters[at]?.name, next.length < filters.length ? undefined : next[at]?.name];
    onEdit?.({
      filters: next,
      widgets: from && from !== to ? widgets.map((widget) => rebound(widget, from, to)) : widgets,
    });
  }
  return (
    <section aria-label="Filters" className="flex min-w-0 flex-wrap items-end gap-x-3 gap-y-1">
      <ParameterInputs
        parameters={filters}
        values={scope.values}
        source={source}
        aside={(filter, at) =>
          onEdit && (
            <IconButton
              small
              icon={Pencil}
              label={`Edit the filter ${titleOf(filter)}`}
              onClick={() => setEditing(at)}
            />
          )
        }
        onChange={(values) => void navigate({ to: ".", search: values as never, replace: true })}
      />
      {onEdit && (
        <Button icon={Plus} onClick={() => setEditing(filters.length)}>
          Add a filter
        </Button>
      )}
      {editing !== undefined && (
        <ParameterDialog
          noun="filter"
          all={filters}
          at={editing}
          onChange={(next) => change(next, editing)}
          onClose={() => setEditing(undefined)}
        />
      )}
    </section>
  );
}
