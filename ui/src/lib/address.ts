/** Addresses for what the router does not handle. Behind a proxy, Tarn may be served below a prefix. */

/** What the server filled in. Vite's own server leaves the placeholders. */
function served(name: string): string {
  const value = globalThis.document?.querySelector<HTMLMetaElement>(`meta[name="${name}"]`)?.content ?? "";
  return value.startsWith("__") ? "" : value;
}

/** As in `/tarn`, or empty. */
export const PREFIX = served("prefix");

/** The release that this page came from. */
export const BUILD = served("build");

export const API_ROOT = `${PREFIX}/api/v1`;

/** A page's whole address, to hand to someone. */
export const fullAddress = (path: string) => location.origin + PREFIX + path;
