/** Where an admin connects models, and reads what is sent to them. */

import { useMutation, useQuery } from "@tanstack/react-query";
import { Plus, Sparkles, Zap } from "lucide-react";
import { useState } from "react";
import { api, byId, ok, queryClient } from "@/api/client";
import type { Schemas } from "@/api/saved";
import { Button } from "@/components/Button";
import { Confirm } from "@/components/Confirm";
import { Dialog } from "@/components/Dialog";
import { Checkbox, Segmented, TextField } from "@/components/Field";
import { Clipped, List, type ListColumn } from "@/components/List";
import { Badge, ErrorNotice, Notice } from "@/components/Notice";
import { Card, Page } from "@/components/Page";
import { Empty, Loaded } from "@/components/States";
import { formatDuration } from "@/lib/format";
import { type Model, modelsQuery } from "./models";

type Settings = Schemas["ModelSettings"];

const PROTOCOLS = [
  { value: "openai", label: "OpenAI-compatible" },
  { value: "anthropic", label: "Anthropic" },
] as const;
const ANTHROPIC = "https://api.anthropic.com";
const BLANK: Settings = { protocol: "openai", url: "", model: "", sample_rows: true };
const SENT = {
  Always:
    "The question, and the names, types, descriptions, glossary terms and metrics of tables that the asker may read.",
  Ask: "Also the SQL in the editor and its errors. No rows.",
  Agents: "Also the results of their queries, and three sample rows of each allowed table unless you forbid that.",
  Descriptions: "Also three sample rows, unless you forbid that.",
};

const refresh = () => queryClient.invalidateQueries({ queryKey: modelsQuery.queryKey });

function ModelDialog({ model, onClose }: { model: Model | undefined; onClose(): void }) {
  const [settings, setSettings] = useState(model?.settings ?? BLANK);
  const [name, setName] = useState(model?.name ?? "");
  const [key, setKey] = useState<string>();
  const [makeDefault, setMakeDefault] = useState(false);
  const body = { id: model?.id, name: name.trim() || settings.model, settings, key, make_default: makeDefault };
  // Neither is cached, because the body holds the key.
  const test = useMutation({ mutationFn: () => ok(api.POST("/models/test", { body })), gcTime: 0 });
  const save = useMutation({
    mutationFn: () => ok(api.POST("/models", { body })).then(refresh),
    onSuccess: onClose,
    gcTime: 0,
  });
  const set = (change: Partial<Settings>) => {
    setSettings({ ...settings, ...change });
    test.reset();
  };
  const incomplete = !settings.url.trim() || !settings.model.trim();
  const footer = (
    <>
      <Button icon={Zap} className="mr-auto" disabled={incomplete} busy={test.isPending} onClick={() => test.mutate()}>
        Test
      </Button>
      <Button onClick={onClose}>Cancel</Button>
      <Button variant="primary" disabled={incomplete} busy={save.isPending} onClick={() => save.mutate()}>
        Save
      </Button>
    </>
  );
  const error = save.error ?? test.error;
  return (
    <Dialog title={model ? `Change ${model.name}` : "Add a model"} footer={footer} onClose={onClose}>
      <Segmented
        label="Protocol"
        value={settings.protocol}
        options={PROTOCOLS}
        onChange={(protocol) => {
          const usual = protocol === "anthropic" ? ANTHROPIC : "";
          set({ protocol, url: ["", ANTHROPIC].includes(settings.url) ? usual : settings.url });
        }}
      />
      <TextField
        label="Address"
        placeholder="http://localhost:11434/v1"
        hint="As the server running Tarn reaches it."
        value={settings.url}
        onChange={(event) => set({ url: event.target.value })}
      />
      <div className="grid grid-cols-2 gap-3">
        <TextField label="Model id" value={settings.model} onChange={(event) => set({ model: event.target.value })} />
        <TextField
          label="Name in Tarn"
          placeholder={settings.model}
          value={name}
          onChange={(event) => setName(event.target.value)}
        />
        <TextField
          label="API key"
          type="password"
          autoComplete="new-password"
          placeholder={model?.has_key && key === undefined ? "Stored, and never shown" : "None"}
          value={key ?? ""}
          onChange={(event) => {
            setKey(event.target.value);
            test.reset();
          }}
        />
        <TextField
          label="Longest reply, in tokens"
          type="number"
          min={1}
          placeholder="Default"
          value={settings.max_tokens ?? ""}
          onChange={(event) => set({ max_tokens: Math.round(event.target.valueAsNumber) || undefined })}
        />
      </div>
      <Checkbox checked={settings.sample_rows} onChange={(sample_rows) => set({ sample_rows })}>
        Send sample rows <span className="font-normal text-muted">for agents and descriptions</span>
      </Checkbox>
      {!model?.is_default && (
        <Checkbox checked={makeDefault} onChange={setMakeDefault}>
          Make it the default
        </Checkbox>
      )}
      {test.data && (
        <Notice tone="success" title={`It answered in ${formatDuration(test.data.elapsed_ms)}`}>
          {test.data.reply}
        </Notice>
      )}
      {error && <ErrorNotice error={error} />}
    </Dialog>
  );
}

export function ModelsPage() {
  const models = useQuery(modelsQuery);
  const [editing, setEditing] = useState<{ model?: Model }>();
  const [deleting, setDeleting] = useState<Model>();
  const columns: ListColumn<Model>[] = [
    {
      title: "Name",
      width: "minmax(0,1fr)",
      cell: ({ name, is_default }) => (
        <>
          <Clipped className="font-medium text-ink">{name}</Clipped>
          {is_default && <Badge tone="accent">Default</Badge>}
        </>
      ),
    },
    { title: "Model id", width: "minmax(0,1fr)", cell: ({ settings }) => <Clipped>{settings?.model ?? ""}</Clipped> },
    { title: "Address", width: "minmax(0,1.3fr)", cell: ({ settings }) => <Clipped>{settings?.url ?? ""}</Clipped> },
    { title: "Sample rows", width: "110px", cell: ({ settings }) => (settings?.sample_rows ? "Sent" : "Forbidden") },
    {
      title: "Actions",
      hideTitle: true,
      right: true,
      width: "160px",
      cell: (model) => (
        <>
          <Button variant="ghost" onClick={() => setEditing({ model })}>
            Change
          </Button>
          <Button variant="ghost" onClick={() => setDeleting(model)}>
            Delete
          </Button>
        </>
      ),
    },
  ];
  const add = (
    <Button variant="primary" icon={Plus} onClick={() => setEditing({})}>
      Add a model
    </Button>
  );
  return (
    <Page
      title="Models"
      summary="Language models write SQL, draft descriptions and drive agents."
      actions={models.data?.length !== 0 && add}
    >
      <Card>
        <Loaded query={models} what="the models">
          {(items) =>
            items.length === 0 ? (
              <Empty icon={Sparkles} title="No models yet" action={add}>
                Connect llama.cpp, Ollama or vLLM on your own network, or a hosted API. Until then nothing is sent to
                any.
              </Empty>
            ) : (
              <List label="Models" items={items} columns={columns} itemKey={({ id }) => id} rowHeight={40} />
            )
          }
        </Loaded>
      </Card>
      <Notice title="What is sent to a model">
        <dl className="grid grid-cols-[auto_1fr] gap-x-4 gap-y-0.5">
          {Object.entries(SENT).map(([when, what]) => (
            <div key={when} className="contents">
              <dt className="font-medium whitespace-nowrap">{when}</dt>
              <dd>{what}</dd>
            </div>
          ))}
        </dl>
      </Notice>
      {editing && <ModelDialog model={editing.model} onClose={() => setEditing(undefined)} />}
      {deleting && (
        <Confirm
          danger
          title={`Delete ${deleting.name}?`}
          action="Delete model"
          run={() => ok(api.DELETE("/models/{id}", byId(deleting.id))).then(refresh)}
          onClose={() => setDeleting(undefined)}
        >
          <p className="text-muted">Its key is deleted too, and agents that name it stop working.</p>
        </Confirm>
      )}
    </Page>
  );
}
