/** How each kind of object is named, drawn and opened. */

import { Link } from "@tanstack/react-router";
import { FolderClosed, type LucideIcon, Plug, SquareTerminal, Table2 } from "lucide-react";
import type { ComponentProps } from "react";
import type { CatalogObject } from "@/api/catalog";
import { addressOf, isSavedKind, SAVED_KINDS } from "@/features/saved/kinds";

export const KINDS: Record<CatalogObject["kind"], { label: string; icon: LucideIcon }> = {
  table: { label: "Table", icon: Table2 },
  folder: { label: "Folder", icon: FolderClosed },
  query: { label: "Saved query", icon: SquareTerminal },
  connection: { label: "Connection", icon: Plug },
  ...SAVED_KINDS,
};

type ObjectLinkProps = Pick<
  ComponentProps<"a">,
  "className" | "title" | "aria-label" | "onFocus" | "onClick" | "children"
> & {
  object: CatalogObject;
  /** For a table, the tab to open. */
  tab?: string;
};

export function ObjectLink({ object: { kind, id, name }, tab, ...rest }: ObjectLinkProps) {
  if (isSavedKind(kind)) return <Link {...addressOf(kind, id)} {...rest} />;
  if (kind === "table") return <Link to="/data/$id" params={{ id }} search={{ tab }} {...rest} />;
  if (kind === "folder") return <Link to="/data" search={{ folder: name }} {...rest} />;
  if (kind === "connection") return <Link to="/integrations/$id" params={{ id }} {...rest} />;
  return <Link to="/queries/$id" params={{ id }} {...rest} />;
}
