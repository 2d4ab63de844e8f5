/** One agent: talking to it, and setting it up. */

import { useQuery } from "@tanstack/react-query";
import { Link, useParams } from "@tanstack/react-router";
import { Bot, Table2, X } from "lucide-react";
import { useState } from "react";
import { schemaQuery } from "@/api/datasets";
import type { Definitions, Schemas } from "@/api/saved";
import { IconButton } from "@/components/Button";
import { Checkbox } from "@/components/Field";
import { Group } from "@/components/Form";
import { Badge, Code, ErrorNotice, Notice } from "@/components/Notice";
import { Card } from "@/components/Page";
import { Select } from "@/components/Select";
import { Boundary, Empty } from "@/components/States";
import { TablePicker } from "@/components/TablePicker";
import { Tabs } from "@/components/Tabs";
import { type Draft, type Opened, useDraft } from "@/features/saved/draft";
import { EditorBar } from "@/features/saved/EditorBar";
import { Open } from "@/features/saved/Open";
import { fullAddress } from "@/lib/address";
import { Chat } from "./Chat";
import { modelsQuery } from "./models";

const TOOLS: { tool: Schemas["AgentTool"]; title: string; detail: string }[] = [
  { tool: "sql_query", title: "SQL query", detail: "Runs one SELECT at a time over the allowed tables" },
  { tool: "calculator", title: "Calculator", detail: "Does exact decimal arithmetic" },
  { tool: "metrics", title: "Metrics", detail: "Lists and queries the metrics defined on the allowed tables" },
];
const BLANK: Definitions["agent"] = { name: "", tools: TOOLS.map(({ tool }) => tool), allowed_tables: [] };
const TABS = [
  { value: "chat", label: "Chat" },
  { value: "settings", label: "Settings" },
] as const;

function AllowedTables({ draft }: { draft: Draft<"agent"> }) {
  const allowed = draft.definition.allowed_tables ?? [];
  const readable = useQuery(schemaQuery).data;
  const set = (names: string[]) => draft.change({ allowed_tables: [...new Set(names)] });
  return (
    <Group
      title="Allowed tables"
      hint="Whoever talks to it gets only those that they can read, with their own policies."
    >
      {draft.editable && (
        <TablePicker key={allowed.length} label="Allow a table" value="" onChange={(name) => set([...allowed, name])} />
      )}
      {allowed.length === 0 ? (
        <Notice>With no allowed tables, it has nothing to query.</Notice>
      ) : (
        <ul aria-label="Allowed tables" className="divide-y rounded-lg border">
          {allowed.map((name) => (
            <li key={name} className="flex h-8 items-center gap-2 pr-1.5 pl-2.5">
              <Table2 className="text-muted" />
              <span className="grow truncate">{name}</span>
              {readable?.every((table) => table.name !== name) && (
                <Badge tone="warning">Missing, or not shared with you</Badge>
              )}
              {draft.editable && (
                <IconButton
                  small
                  icon={X}
                  label={`Remove ${name}`}
                  onClick={() => set(allowed.filter((it) => it !== name))}
                />
              )}
            </li>
          ))}
        </ul>
      )}
    </Group>
  );
}

function Settings({ draft }: { draft: Draft<"agent"> }) {
  const { prompt = "", model = "", tools = [] } = draft.definition;
  const models = useQuery(modelsQuery);
  const names = new Set([...(models.data ?? []).map(({ name }) => name), ...(model ? [model] : [])]);
  const fallback = models.data?.[0] ? `The default (${models.data[0].name})` : "The default";
  const options = [{ value: "", label: fallback }, ...[...names].map((name) => ({ value: name, label: name }))];
  const toggle = (changed: string, on: boolean) =>
    draft.change({ tools: BLANK.tools?.filter((tool) => (tool === changed ? on : tools.includes(tool))) });
  return (
    <div className="overflow-y-auto">
      <fieldset disabled={!draft.editable} className="flex max-w-2xl min-w-0 flex-col gap-5 p-5">
        <Group
          title="System prompt"
          hint="Say what it is for, and how it should answer. Tarn adds the tables' columns."
        >
          <textarea
            aria-label="System prompt"
            placeholder="You answer questions about sales for the finance team."
            className="control field-sizing-content h-auto min-h-24 py-1.5"
            value={prompt}
            onChange={(event) => draft.change({ prompt: event.target.value || undefined })}
          />
        </Group>
        <Group
          title="Model"
          hint={models.data?.length === 0 && "None is set up yet. An admin can add one under Admin, Models."}
        >
          <Select
            label="Model"
            className="w-72"
            value={model}
            options={options}
            onChange={(name) => draft.change({ model: name || undefined })}
          />
          {models.isError && <ErrorNotice error={models.error} />}
        </Group>
        <Group title="Tools">
          {TOOLS.map(({ tool, title, detail }) => (
            <Checkbox key={tool} checked={tools.includes(tool)} onChange={(on) => toggle(tool, on)}>
              {title} <span className="ml-1 font-normal text-muted">{detail}</span>
            </Checkbox>
          ))}
        </Group>
        <AllowedTables draft={draft} />
        <Group title="Outside agents">
          <p className="text-muted">
            An MCP client gets the same tools and tables at <Code>{fullAddress("/mcp")}</Code>, with{" "}
            <Link to="/account" search={{ tab: "tokens" }} className="link underline">
              a token
            </Link>{" "}
            that is scoped to this agent.
          </p>
        </Group>
      </fieldset>
    </div>
  );
}

function AgentEditor(opened: Opened<"agent">) {
  const draft = useDraft(opened, BLANK);
  const [tab, setTab] = useState<"chat" | "settings">(draft.saved ? "chat" : "settings");
  return (
    <>
      <EditorBar draft={draft} />
      <div className="flex min-h-0 grow flex-col px-5 pt-2 pb-4">
        <Tabs label="Agent" value={tab} tabs={TABS} onChange={(next) => setTab(next)}>
          {tab === "chat" && draft.saved && draft.changed && (
            <div className="mb-3">
              <Notice tone="warning">It answers as it was last saved. Save it to try your changes.</Notice>
            </div>
          )}
          <Card>
            <Boundary what="the agent">
              {tab === "settings" ? (
                <Settings draft={draft} />
              ) : draft.saved ? (
                <Chat agent={draft.saved} />
              ) : (
                <Empty icon={Bot} title="Not saved yet">
                  Name and save the agent, then ask it a question here.
                </Empty>
              )}
            </Boundary>
          </Card>
        </Tabs>
      </div>
    </>
  );
}

export function AgentPage() {
  return <Open kind="agent" id={useParams({ from: "/app/agents/$id" }).id} editor={AgentEditor} />;
}
