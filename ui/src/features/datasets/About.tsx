/** What is known and said about a table, beside its content. Editors change it in place. */

import { useMutation, useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Copy, X } from "lucide-react";
import { useId, useState } from "react";
import { type TableStatus, useRights } from "@/api/catalog";
import { api, DATA, ok, queryClient } from "@/api/client";
import { datasetQuery } from "@/api/datasets";
import { useUser } from "@/api/session";
import type { Dataset } from "@/api/types";
import { IconButton } from "@/components/Button";
import { EditableText } from "@/components/EditableText";
import { Fact, Section } from "@/components/Facts";
import { Clipped } from "@/components/List";
import { Select } from "@/components/Select";
import { copyText, toastError } from "@/components/Toasts";
import { When } from "@/components/When";
import { SyncedFrom } from "@/features/apps/SyncedFrom";
import { GeneratedDescriptions } from "@/features/assistant/GeneratedDescriptions";
import { Figure, OriginMark, STATUS_OPTIONS, StatusBadge } from "@/features/catalog/marks";
import { MadeBy } from "@/features/prep/PreparedTable";
import { formatBytes, formatCount } from "@/lib/format";
import { changeTable } from "./changes";
import { isRemote, Source } from "./Source";

function Tags({ dataset }: { dataset: Dataset }) {
  const { id, tags } = dataset;
  const list = useId();
  const { canEdit } = useRights(dataset);
  const [typed, setTyped] = useState("");
  const known = useQuery({
    queryKey: [DATA, "tags"],
    queryFn: ({ signal }) => ok(api.GET("/search", { params: { query: { limit: 0 } }, signal })),
    enabled: typed !== "",
  });
  // The server takes the whole list, so changes wait for each other and start from the last answer.
  const change = useMutation({
    scope: { id: `tags ${id}` },
    mutationFn: (edit: (tags: string[]) => string[]) =>
      changeTable(id, { tags: edit(queryClient.getQueryData(datasetQuery(id).queryKey)?.tags ?? tags) }),
    onError: toastError,
  });
  const add = () => {
    const added = typed.split(",").filter((tag) => tag.trim());
    setTyped("");
    if (added.length > 0) change.mutate((all) => [...all, ...added], { onError: () => setTyped(typed) });
  };
  if (!canEdit && tags.length === 0) return <p className="text-faint">None</p>;
  return (
    <div className="flex flex-wrap gap-1">
      {tags.map((tag) => (
        <span key={tag} className="flex h-6 max-w-full items-center rounded bg-hover text-sm font-medium text-muted">
          <Link to="/data" search={{ tag }} title={tag} className="truncate rounded px-1.5 hover:text-ink">
            {tag}
          </Link>
          {canEdit && (
            <IconButton
              small
              icon={X}
              label={`Remove the tag ${tag}`}
              className="mr-0.5 -ml-1"
              onClick={() => change.mutate((all) => all.filter((other) => other !== tag))}
            />
          )}
        </span>
      ))}
      {canEdit && (
        <>
          <input
            aria-label="Add a tag"
            placeholder="Add a tag"
            list={list}
            className="h-6 w-24 grow rounded px-1.5 -outline-offset-1 placeholder:text-faint first:-ml-1.5 hover:bg-hover"
            value={typed}
            onChange={(event) => setTyped(event.target.value)}
            onBlur={add}
            onKeyDown={(event) => {
              if (event.key === "Enter" && !event.nativeEvent.isComposing) add();
              if (event.key === "Escape") setTyped("");
            }}
          />
          <datalist id={list}>
            {known.data?.tags.map((tag) => !tags.includes(tag) && <option key={tag} value={tag} />)}
          </datalist>
        </>
      )}
    </div>
  );
}

function Status({ dataset }: { dataset: Dataset }) {
  const change = useMutation({
    mutationFn: (status: TableStatus) => changeTable(dataset.id, { status }),
    onError: toastError,
  });
  if (!useRights(dataset).canEdit) return <StatusBadge status={dataset.status} />;
  return (
    <Select
      label="Status"
      className="grow"
      value={change.isPending ? change.variables : dataset.status}
      options={STATUS_OPTIONS}
      onChange={change.mutate}
    />
  );
}

export function About({ dataset, onHandOver }: { dataset: Dataset; onHandOver(): void }) {
  const { id, description, sql_name } = dataset;
  const { canEdit, owns } = useRights(dataset);
  // Such a table reads with its owner's connections, so the server lets only admins pick that owner.
  const canHandOver = useUser().role === "admin" || !isRemote(dataset);
  return (
    <aside aria-label="About this table" className="w-68 shrink-0 overflow-y-auto rounded-lg border bg-surface">
      {isRemote(dataset) && <Source dataset={dataset} />}
      <MadeBy dataset={dataset} />
      <Section title="Description">
        {canEdit ? (
          <EditableText
            label="Description"
            placeholder="Say what one row stands for"
            value={description}
            onSave={(description) => changeTable(id, { description })}
          />
        ) : (
          <p className="whitespace-pre-wrap wrap-anywhere">{description || <span className="text-faint">None</span>}</p>
        )}
        <GeneratedDescriptions dataset={dataset} />
      </Section>
      <Section title="Tags">
        <Tags dataset={dataset} />
      </Section>
      <dl className="px-4 py-3">
        <Fact name="Status">
          <Status dataset={dataset} />
        </Fact>
        <Fact name="Owner">
          <Clipped>{dataset.owner ?? "Command line"}</Clipped>
          {owns && canHandOver && (
            <button type="button" className="link shrink-0 text-sm" onClick={onHandOver}>
              Hand over
            </button>
          )}
        </Fact>
        <Fact name="Origin">
          <OriginMark origin={dataset.origin} />
        </Fact>
        {dataset.origin === "synced" && <SyncedFrom id={dataset.id} />}
        <Fact name="Updated">
          <When time={dataset.updated_at} />
        </Fact>
        <Fact name="Created">
          <When time={dataset.created_at} />
        </Fact>
        <Fact name="Rows">
          <Figure value={dataset.rows} origin={dataset.origin} format={formatCount} />
        </Fact>
        <Fact name="Size">
          <Figure value={dataset.bytes} origin={dataset.origin} format={formatBytes} />
        </Fact>
        <Fact name="In SQL">
          <Clipped className="font-mono text-sm">{sql_name}</Clipped>
          <IconButton small icon={Copy} label="Copy SQL name" onClick={() => copyText(sql_name, "the name")} />
        </Fact>
      </dl>
    </aside>
  );
}
