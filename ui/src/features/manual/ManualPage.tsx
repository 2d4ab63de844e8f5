/** The manual of the running release, from the executable itself. */

import { useQuery } from "@tanstack/react-query";
import { Link, useLocation, useParams } from "@tanstack/react-router";
import { Compass } from "lucide-react";
import { Children, isValidElement, type ReactNode, useEffect, useMemo, useRef, useState } from "react";
import type { Components } from "react-markdown";
import { api, ok } from "@/api/client";
import { SearchField } from "@/components/Field";
import MarkdownBody from "@/components/MarkdownBody";
import { Empty, Loaded } from "@/components/States";
import { useTitle } from "@/lib/hooks";
import { anchorOf, inOrder, type ManualPage as Page, search, targetOf, titleOf } from "./pages";

const ITEM = "block shrink-0 rounded-md px-2.5 py-1 font-medium text-muted hover:bg-hover hover:text-ink";

const textOf = (node: ReactNode): string =>
  Children.toArray(node)
    .map((child) => (isValidElement<{ children?: ReactNode }>(child) ? textOf(child.props.children) : child))
    .join("");

const componentsFor = (from: string): Components => ({
  h2: ({ children }) => <h2 id={anchorOf(textOf(children))}>{children}</h2>,
  h3: ({ children }) => <h3 id={anchorOf(textOf(children))}>{children}</h3>,
  img: () => null,
  a({ href = "", children }) {
    const target = targetOf(href, from);
    if (target) {
      return (
        <Link to="/manual/$page" params={{ page: target.page }} hash={target.hash} className="link underline">
          {children}
        </Link>
      );
    }
    // Any other relative link is to a file of the source tree, which is not here.
    if (!URL.canParse(href)) return children;
    return (
      <a href={href} target="_blank" rel="noreferrer" className="link underline">
        {children}
      </a>
    );
  },
});

function Article({ page }: { page: Page }) {
  const { hash } = useLocation();
  const scroller = useRef<HTMLElement>(null);
  const components = useMemo(() => componentsFor(page.name), [page.name]);
  useTitle(`${titleOf(page)} · Manual`);
  useEffect(() => {
    if (hash) document.getElementById(hash)?.scrollIntoView();
    else scroller.current?.scrollTo(0, 0);
  }, [hash]);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
    <article ref={scroller} tabIndex={0} className="min-w-0 grow overflow-auto bg-surface px-10 py-7 -outline-offset-2">
      <div className="markdown mx-auto max-w-3xl space-y-3! wrap-break-word! text-[14px] leading-5.5 [&_:is(h2,h3)]:pt-4">
        <MarkdownBody text={page.text} components={components} />
      </div>
    </article>
  );
}

function Contents({ pages }: { pages: Page[] }) {
  const [text, setText] = useState("");
  const hits = text.trim() ? search(pages, text) : undefined;
  return (
    <nav aria-label="Manual" className="flex w-60 shrink-0 flex-col gap-0.5 overflow-auto border-r bg-surface p-2">
      <SearchField label="Search the manual" className="mb-1.5 w-full! shrink-0" value={text} onChange={setText} />
      {hits?.length === 0 && <p className="px-2.5 py-1 text-muted">Nothing in the manual matches.</p>}
      {hits?.map(({ page, heading }) => (
        <Link
          key={`${page.name} ${heading}`}
          to="/manual/$page"
          params={{ page: page.name }}
          hash={anchorOf(heading)}
          className={ITEM}
        >
          {heading || titleOf(page)}
          {heading && <span className="block text-sm font-normal text-faint">{titleOf(page)}</span>}
        </Link>
      )) ??
        pages.map((page) => (
          <Link
            key={page.name}
            to="/manual/$page"
            params={{ page: page.name }}
            className={`${ITEM} data-[status=active]:bg-accent-soft data-[status=active]:text-accent`}
          >
            {titleOf(page)}
          </Link>
        ))}
    </nav>
  );
}

export function ManualPage() {
  const name = useParams({ from: "/app/manual/$page" }).page;
  const manual = useQuery({
    queryKey: ["manual"],
    queryFn: async () => inOrder(await ok(api.GET("/manual"))),
    staleTime: Number.POSITIVE_INFINITY,
  });
  return (
    <Loaded query={manual} what="the manual">
      {(pages) => {
        const page = pages.find((page) => page.name === name);
        return (
          <div className="flex min-h-0 grow">
            <Contents pages={pages} />
            {page ? <Article key={name} page={page} /> : <Empty icon={Compass} title="The manual has no such page" />}
          </div>
        );
      }}
    </Loaded>
  );
}
