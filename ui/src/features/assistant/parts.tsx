/** What Ask and a chat with an agent both show. */

import { ArrowUp, Square } from "lucide-react";
import { type ReactNode, useEffect, useLayoutEffect, useRef, useState } from "react";
import { Button } from "@/components/Button";
import { Spinner } from "@/components/States";

interface ComposerProps {
  placeholder: string;
  busy: boolean;
  onSend(question: string): void;
  onStop(): void;
}

export function Composer({ placeholder, busy, onSend, onStop }: ComposerProps) {
  const [text, setText] = useState("");
  const field = useRef<HTMLTextAreaElement>(null);
  // The name of a new agent may be being typed.
  useEffect(() => void (document.activeElement instanceof HTMLInputElement || field.current?.focus()), []);
  const send = () => {
    if (busy || !text.trim()) return;
    onSend(text.trim());
    setText("");
  };
  return (
    <div className="mx-auto flex w-full max-w-3xl shrink-0 items-end gap-2 p-3">
      <textarea
        ref={field}
        aria-label="Question"
        placeholder={placeholder}
        rows={1}
        className="control field-sizing-content h-auto max-h-40 min-h-9 min-w-0 grow resize-none px-3 py-1.75"
        value={text}
        onChange={(event) => setText(event.target.value)}
        onKeyDown={(event) => {
          if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
          event.preventDefault();
          event.stopPropagation();
          send();
        }}
      />
      {busy ? (
        <Button large icon={Square} onClick={onStop}>
          Stop
        </Button>
      ) : (
        <Button large variant="primary" icon={ArrowUp} disabled={!text.trim()} onClick={send}>
          Send
        </Button>
      )}
    </div>
  );
}

/** Follows what is added, unless its reader has scrolled up. */
export function Transcript({ children }: { children: ReactNode }) {
  const frame = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const follows = useRef(true);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => {
      if (follows.current) frame.current?.scrollTo({ top: frame.current.scrollHeight });
    });
    if (content.current) observer.observe(content.current);
    return () => observer.disconnect();
  }, []);
  return (
    <div
      ref={frame}
      role="log"
      aria-label="Conversation"
      // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, also by keyboard
      tabIndex={0}
      className="min-h-0 grow overflow-y-auto -outline-offset-2"
      onScroll={({ currentTarget: it }) => {
        follows.current = it.scrollHeight - it.scrollTop - it.clientHeight < 80;
      }}
    >
      <div ref={content} className="mx-auto flex max-w-3xl flex-col gap-6 p-3">
        {children}
      </div>
    </div>
  );
}

export function Exchange({ question, children }: { question: string; children: ReactNode }) {
  return (
    <article className="flex min-w-0 flex-col gap-2.5">
      <p className="max-w-[85%] self-end rounded-xl bg-accent-soft px-3 py-1.5 whitespace-pre-wrap wrap-anywhere">
        {question}
      </p>
      {children}
    </article>
  );
}

export function Working({ children }: { children: ReactNode }) {
  return (
    <p className="flex items-center gap-2 text-muted">
      <Spinner /> {children}
    </p>
  );
}

export function Verbatim({ children }: { children: string }) {
  return (
    <pre className="rounded-md border bg-canvas px-2.5 py-2 font-mono text-sm whitespace-pre-wrap wrap-anywhere">
      {children}
    </pre>
  );
}
