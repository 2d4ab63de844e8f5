/** The user's API tokens. A new one is shown once, and kept nowhere. */

import { useMutation, useQuery } from "@tanstack/react-query";
import { KeyRound, Plus } from "lucide-react";
import { useState } from "react";
import { api, ok } from "@/api/client";
import { savedListQuery } from "@/api/saved";
import type { ApiToken } from "@/api/types";
import { viewedUser } from "@/api/viewAs";
import { Button } from "@/components/Button";
import { CopyField } from "@/components/CopyField";
import { ActionDialog, Dialog } from "@/components/Dialog";
import { TextField } from "@/components/Field";
import { Clipped, List, type ListColumn } from "@/components/List";
import { Badge, Code } from "@/components/Notice";
import { Card } from "@/components/Page";
import { Select } from "@/components/Select";
import { Empty, Loaded } from "@/components/States";
import { When } from "@/components/When";
import { API_ROOT, fullAddress } from "@/lib/address";
import { Expiry, RevokeTokenDialog, refreshTokens, TOKENS } from "./tokens";

const LIFETIMES = [
  { value: 0, label: "This Tarn's default" },
  ...[1, 7, 30, 90].map((value) => ({ value, label: value === 1 ? "1 day" : `${value} days` })),
  { value: 365, label: "1 year" },
];

function NewTokenDialog({ onClose }: { onClose(): void }) {
  const [name, setName] = useState("");
  const [days, setDays] = useState(0);
  const [agent, setAgent] = useState(0);
  const agents = useQuery(savedListQuery("agent")).data ?? [];
  const scopes = agents.map(({ id, name }) => ({ value: id, label: `Only the agent ${name}, over MCP` }));
  const create = useMutation({
    mutationFn: () =>
      ok(api.POST("/tokens", { body: { name: name.trim(), days: days || undefined, agent: agent || undefined } })),
    onSuccess: refreshTokens,
    gcTime: 0,
  });
  if (create.data) {
    return (
      <Dialog title="Copy your token" onClose={onClose} footer={<Button onClick={onClose}>Done</Button>}>
        <p className="text-muted">
          It is shown only once. Anyone who has it can {agent ? "query that agent's tables" : "act"} as you.
        </p>
        <CopyField label="Token" value={create.data.token} />
      </Dialog>
    );
  }
  return (
    <ActionDialog
      title="New API token"
      action="Create token"
      disabled={!name.trim()}
      pending={create.isPending}
      error={create.error}
      onAction={create.mutate}
      onClose={onClose}
    >
      <TextField
        label="Name"
        hint="Say what will use it, so that you know later which one to revoke."
        value={name}
        onChange={(event) => setName(event.target.value)}
      />
      <Select
        inlineLabel
        label="Expires after"
        className="h-8"
        options={LIFETIMES}
        value={days}
        onChange={(days) => setDays(days)}
      />
      {scopes.length > 0 && (
        <Select
          inlineLabel
          label="Scope"
          className="h-8"
          options={[{ value: 0, label: "All that you can do" }, ...scopes]}
          value={agent}
          onChange={(id) => setAgent(id)}
        />
      )}
      <button type="submit" hidden />
    </ActionDialog>
  );
}

export function TokensTab() {
  const tokens = useQuery({ queryKey: [TOKENS], queryFn: () => ok(api.GET("/tokens")) });
  const [creating, setCreating] = useState(false);
  const [revoking, setRevoking] = useState<ApiToken>();
  const columns: ListColumn<ApiToken>[] = [
    {
      title: "Name",
      width: "minmax(0,1fr)",
      cell: (token) => (
        <>
          <Clipped className="font-medium text-ink">{token.name}</Clipped>
          {token.agent && <Badge>MCP only: {token.agent}</Badge>}
        </>
      ),
    },
    { title: "Created", width: "120px", cell: (token) => <When time={token.created_at} /> },
    {
      title: "Last used",
      width: "120px",
      cell: (token) => (token.last_used_at ? <When time={token.last_used_at} /> : "Never"),
    },
    { title: "Expires", width: "120px", cell: (token) => <Expiry token={token} /> },
    {
      title: "Actions",
      hideTitle: true,
      right: true,
      width: "80px",
      cell: (token) =>
        !viewedUser && (
          <Button variant="ghost" onClick={() => setRevoking(token)}>
            Revoke
          </Button>
        ),
    },
  ];
  return (
    <>
      <div className="mb-3 flex h-7 items-center justify-between gap-4">
        <p className="text-muted">
          Send one as <Code>Authorization: Bearer …</Code> to{" "}
          <a className="link" href={`${API_ROOT}/openapi.json`} target="_blank" rel="noreferrer">
            the API
          </a>
          , or to the MCP server at <Code>{fullAddress("/mcp")}</Code>.
        </p>
        {!viewedUser && (
          <Button variant="primary" icon={Plus} onClick={() => setCreating(true)}>
            New token
          </Button>
        )}
      </div>
      <Card>
        <Loaded query={tokens} what="your tokens">
          {(items) =>
            items.length === 0 ? (
              <Empty icon={KeyRound} title="No tokens yet">
                A token lets a script or another tool use Tarn with your rights.
              </Empty>
            ) : (
              <List label="API tokens" items={items} columns={columns} itemKey={(token) => token.id} />
            )
          }
        </Loaded>
      </Card>
      {creating && <NewTokenDialog onClose={() => setCreating(false)} />}
      {revoking && <RevokeTokenDialog token={revoking} onClose={() => setRevoking(undefined)} />}
    </>
  );
}
