/** The one use of the Markdown parser. It builds elements, never HTML, and empties links of unsafe schemes. */

import Parser, { type Components } from "react-markdown";
import gfm from "remark-gfm";

const PLUGINS = [gfm];

const COMPONENTS: Components = {
  // Fetching an image would tell its host who reads the text, and could carry data out in the address.
  img: ({ alt }) => <span className="text-faint">[{alt || "image"}]</span>,
  a({ href, children }) {
    if (!href) return children;
    const inside = URL.parse(href, location.href)?.origin === location.origin;
    return (
      <a href={href} title={href} className="link" {...(!inside && { target: "_blank", rel: "noreferrer" })}>
        {children}
      </a>
    );
  },
};

export default function MarkdownBody({ text, components }: { text: string; components?: Components }) {
  return (
    <Parser remarkPlugins={PLUGINS} components={{ ...COMPONENTS, ...components }}>
      {text}
    </Parser>
  );
}
