/** The manual's pages, which are the project's own Markdown files: their order, links and search. */

export interface ManualPage {
  name: string;
  text: string;
}

/** Any other page stands where the `*` is. */
const ORDER = (
  "install files catalog workbench sql connections buckets apps flows workflows dashboards assistant * definitions " +
  "schedules access operating backup settings limits troubleshooting api performance architecture"
).split(" ");

export function inOrder(pages: ManualPage[]): ManualPage[] {
  const place = ({ name }: ManualPage) => ORDER.indexOf(ORDER.includes(name) ? name : "*");
  return pages.toSorted((a, b) => place(a) - place(b) || a.name.localeCompare(b.name));
}

export const titleOf = ({ name, text }: ManualPage) => /^# (.+)/.exec(text)?.[1] ?? name;

/** As code hosts make them, so that one link works there and here. */
export const anchorOf = (heading: string) =>
  heading
    .toLowerCase()
    .replace(/[^\p{L}\p{N} _-]/gu, "")
    .replaceAll(" ", "-");

/** The page and heading that a link in the page `from` leads to, if it stays inside the manual. */
export function targetOf(href: string, from: string): { page: string; hash: string } | undefined {
  const [file = "", hash = ""] = href.split("#");
  const page = file === "../config.example.toml" ? "settings" : file === "" ? from : /^([\w-]+)\.md$/.exec(file)?.[1];
  return page === undefined ? undefined : { page, hash };
}

export interface Hit {
  page: ManualPage;
  /** Empty for the text before the first one. */
  heading: string;
}

/** The sections that hold every word, those that have them in their heading first. */
export function search(pages: ManualPage[], text: string): Hit[] {
  const words = text.toLowerCase().split(/\s+/);
  const has = (text: string) => words.every((word) => text.toLowerCase().includes(word));
  const hits = pages.flatMap((page) =>
    page.text
      .split(/^(?=###? )/m)
      .filter(has)
      .map((section) => ({ page, heading: /^###? (.+)/.exec(section)?.[1]?.replaceAll("`", "") ?? "" })),
  );
  const isNamed = (hit: Hit) => Number(has(hit.heading || titleOf(hit.page)));
  return hits.sort((a, b) => isNamed(b) - isNamed(a));
}
