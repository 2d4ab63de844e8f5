/** Addresses of queries. Unsaved SQL travels after the #, which reaches no server or log. */

import { fullAddress } from "@/lib/address";

export const savedLink = (id: number) => fullAddress(`/queries/${id}`);

export function sqlFragment(sql: string): string {
  const bytes = Array.from(new TextEncoder().encode(sql), (byte) => String.fromCharCode(byte)).join("");
  return `sql=${btoa(bytes).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}.end`;
}

export const sqlLink = (sql: string) => fullAddress(`/workbench#${sqlFragment(sql)}`);

/** The SQL in a fragment, if it holds any. The end is marked, as a link cut short could be valid SQL that means less. */
export function linkedSql(fragment: string): string | undefined {
  if (!fragment.startsWith("sql=")) return undefined;
  try {
    const bytes = atob((/^sql=([\w-]*)\.end$/.exec(fragment)?.[1] ?? "!").replaceAll("-", "+").replaceAll("_", "/"));
    return new TextDecoder("utf-8", { fatal: true }).decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)));
  } catch {
    throw new Error("This link to a query is damaged or cut short. Ask for it again.");
  }
}
