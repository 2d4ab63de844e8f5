/** Loads the definition that an address names. */

import { useQuery } from "@tanstack/react-query";
import { Link, useNavigate } from "@tanstack/react-router";
import { type ComponentType, useState } from "react";
import { toProblem } from "@/api/errors";
import { type SavedKind, savedQuery } from "@/api/saved";
import { useCanWrite } from "@/api/session";
import { Card, Page } from "@/components/Page";
import { Loaded, NoAccess } from "@/components/States";
import type { Opened } from "./draft";
import { addressOf, NEW, SAVED_KINDS } from "./kinds";

interface OpenProps<K extends SavedKind> {
  kind: K;
  id: number;
  editor: ComponentType<Opened<K>>;
}

export function Open<K extends SavedKind>({ kind, id, editor: Editor }: OpenProps<K>) {
  const navigate = useNavigate();
  const canWrite = useCanWrite();
  const [created, setCreated] = useState<{ id: number; arrived?: boolean }>();
  const [round, setRound] = useState(0);
  // A first save gives it an address, and the editor must outlive that: it may be starting a run.
  if (created?.id === id && !created.arrived) setCreated({ id, arrived: true });
  if (created?.arrived && created.id !== id) {
    setCreated(undefined);
    setRound(round + 1);
  }
  const shown = id === NEW ? (created?.id ?? NEW) : id;
  const query = useQuery({ ...savedQuery(kind, shown), enabled: shown !== NEW });
  const { label, noun, title, list } = SAVED_KINDS[kind];
  const onCreated = (made: number) => {
    setCreated({ id: made });
    void navigate({ ...addressOf(kind, made), replace: true });
  };

  // A server that is briefly away must not take an editor from under the user's hands.
  const usable = query.data && (!query.isError || toProblem(query.error).code === "unreachable");
  if (shown === NEW ? canWrite : usable) {
    const key = shown === NEW || shown === created?.id ? `new ${round}` : shown;
    return <Editor key={key} kind={kind} saved={query.data} onCreated={onCreated} />;
  }
  return (
    <Page title={label} parent={<Link to={list}>{title}</Link>}>
      <Card>
        {shown === NEW ? (
          <NoAccess>Only analysts and admins can make {noun}s.</NoAccess>
        ) : (
          <Loaded query={query} what={`this ${noun}`}>
            {() => null}
          </Loaded>
        )}
      </Card>
    </Page>
  );
}
