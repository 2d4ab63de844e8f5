/** Markdown from users or models. Raw HTML stays text, and no image is fetched. The parser loads on first use. */

import { lazy, Suspense } from "react";
import { cx } from "@/lib/cx";

const MarkdownBody = lazy(() => import("./MarkdownBody"));

export function Markdown({ text, className }: { text: string; className?: string }) {
  return (
    <div className={cx("markdown", className)}>
      <Suspense fallback={<p className="animate-appear whitespace-pre-wrap text-muted">{text}</p>}>
        <MarkdownBody text={text} />
      </Suspense>
    </div>
  );
}
