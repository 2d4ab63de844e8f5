/** The kinds of object that can be shared. A new kind is one entry in `KINDS`. */

import { useQuery } from "@tanstack/react-query";
import { FileCode2, Folder, type LucideIcon, Plug, Table2 } from "lucide-react";
import { api, DATA, ok } from "@/api/client";
import type { SavedKind } from "@/api/saved";
import type { ObjectKind } from "@/api/types";
import { SAVED_KINDS } from "@/features/saved/kinds";

export interface SharedObject {
  kind: ObjectKind;
  id: number;
  name: string;
}

interface Kind {
  noun: string;
  icon: LucideIcon;
  /** What each level of grant lets someone do. */
  read: string;
  /** Left out where only the owner can change it. */
  edit?: string;
  list(): Promise<{ id: number; name: string }[]>;
}

function saved(kind: SavedKind, read: string, edit = "Also change it"): Kind {
  const { noun, icon } = SAVED_KINDS[kind];
  return { noun, icon, read, edit, list: () => ok(api.GET("/saved", { params: { query: { kind } } })) };
}

export const KINDS: Record<ObjectKind, Kind> = {
  table: {
    noun: "table",
    icon: Table2,
    read: "Query and export it",
    edit: "Also change its data and descriptions",
    list: () => ok(api.GET("/datasets")),
  },
  folder: {
    noun: "folder",
    icon: Folder,
    read: "Query all that is in it, now or later",
    edit: "Also change its tables and add more",
    list: () => ok(api.GET("/folders")),
  },
  query: {
    noun: "saved query",
    icon: FileCode2,
    read: "Run it, on tables that they can read",
    edit: "Also change it",
    list: () => ok(api.GET("/queries")),
  },
  connection: {
    noun: "connection",
    icon: Plug,
    read: "Query, import or sync what its login can read, without seeing that login",
    list: () => ok(api.GET("/connections")),
  },
  flow: saved("flow", "See its steps. Its table is shared separately"),
  workflow: saved("workflow", "See it and query it, on tables that they can read"),
  metrics: saved("metrics", "Query its metrics, if they can read its table"),
  dashboard: saved("dashboard", "View it, with their own access to data unless it runs as its owner"),
  agent: saved("agent", "Talk to it, about those of its tables that they can read"),
};

export const objectKey = ({ kind, id }: SharedObject) => `${kind}-${id}`;

async function listObjects(): Promise<SharedObject[]> {
  const lists = (Object.keys(KINDS) as ObjectKind[]).map(async (kind) =>
    (await KINDS[kind].list()).map(({ id, name }) => ({ kind, id, name })),
  );
  return (await Promise.all(lists)).flat().sort((a, b) => a.name.localeCompare(b.name));
}

export function useObjects() {
  return useQuery({ queryKey: [DATA, "shareable"], queryFn: listObjects });
}
