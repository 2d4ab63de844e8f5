/** A user's own conversations with an agent. */

import { useQuery } from "@tanstack/react-query";
import { useNavigate, useSearch } from "@tanstack/react-router";
import { Bot, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { api, byId, ok, queryClient } from "@/api/client";
import type { Saved, Schemas } from "@/api/saved";
import { viewedUser } from "@/api/viewAs";
import { Button, IconButton } from "@/components/Button";
import { Confirm } from "@/components/Confirm";
import { Markdown } from "@/components/Markdown";
import { ErrorNotice } from "@/components/Notice";
import { Empty, Loaded, NoAccess } from "@/components/States";
import { cx } from "@/lib/cx";
import { formatList } from "@/lib/format";
import { Answer, type Step, Steps, type Turn } from "./Answer";
import { WithModel } from "./models";
import { Composer, Exchange, Transcript, Working } from "./parts";
import { readEvents, useStoppable } from "./stream";

const LIST = "conversations";
const refreshList = () => queryClient.invalidateQueries({ queryKey: [LIST] });

interface Live {
  question: string;
  steps: Step[];
  written: string;
  calling?: string;
}

interface ThreadProps {
  agent: Saved<"agent">;
  conversation: number | undefined;
  earlier: Turn[];
  onStarted(conversation: number): void;
}

function Thread({ agent, conversation, earlier, onStarted }: ThreadProps) {
  const [turns, setTurns] = useState<(Turn | { question: string; failure: unknown })[]>(earlier);
  const [live, setLive] = useState<Live>();
  const request = useStoppable();

  async function send(question: string) {
    const signal = request.start();
    const change = (edit: (live: Live) => Partial<Live>) => setLive((live) => live && { ...live, ...edit(live) });
    setLive({ question, steps: [], written: "" });
    try {
      const body = { question, conversation };
      await readEvents(
        api.POST("/agents/{id}/chat", { ...byId(agent.id), body, parseAs: "stream", signal }),
        (event) => {
          if (event.type === "started" && event.conversation) onStarted(event.conversation);
          if (event.type === "text") change(({ written }) => ({ written: written + event.text }));
          if (event.type === "call") change(() => ({ calling: event.tool }));
          if (event.type === "step")
            change(({ steps }) => ({ steps: [...steps, event.step], written: "", calling: "" }));
          if (event.type !== "answer") return;
          setTurns((turns) => [...turns, event.turn]);
          setLive(undefined);
        },
      );
    } catch (failure) {
      setTurns((turns) => [...turns, { question, failure: signal.aborted ? undefined : failure }]);
      setLive(undefined);
    }
  }

  const tables = agent.definition.allowed_tables ?? [];
  return (
    <>
      {turns.length === 0 && !live ? (
        <Empty icon={Bot} title={`Ask ${agent.name}`}>
          {agent.description && <p className="mb-1">{agent.description}</p>}
          {tables.length > 0
            ? `It can query ${formatList(tables)}, as far as you can. Only you see your conversations.`
            : "It has no allowed tables, so it has nothing to query."}
        </Empty>
      ) : (
        <Transcript>
          {turns.map((turn, at) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: turns are only ever added
            <Exchange key={at} question={turn.question}>
              {"steps" in turn ? (
                <Answer turn={turn} />
              ) : turn.failure ? (
                <ErrorNotice error={turn.failure} />
              ) : (
                <p className="text-faint">Stopped.</p>
              )}
            </Exchange>
          ))}
          {live && (
            <Exchange question={live.question}>
              <Steps steps={live.steps} />
              {live.written && <Markdown text={live.written} />}
              <Working>{live.calling ? `Running ${live.calling}` : "Working"}</Working>
            </Exchange>
          )}
        </Transcript>
      )}
      <Composer
        placeholder={turns.length > 0 ? "Ask a follow-up" : "Ask a question"}
        busy={!!live}
        onSend={(question) => void send(question)}
        onStop={request.stop}
      />
    </>
  );
}

/** Read once: from then on the thread keeps its own turns. */
function Opened({ stored, ...rest }: { stored: number | undefined } & Omit<ThreadProps, "earlier">) {
  const query = useQuery({
    queryKey: ["conversation", stored],
    queryFn: async () => (stored ? (await ok(api.GET("/conversations/{id}", byId(stored)))).turns : []),
    staleTime: Infinity,
    gcTime: 0,
  });
  return (
    <Loaded query={query} what="the conversation">
      {(turns) => <Thread earlier={turns} {...rest} />}
    </Loaded>
  );
}

export function Chat({ agent }: { agent: Saved<"agent"> }) {
  const navigate = useNavigate();
  const { chat } = useSearch({ from: "/app/agents/$id" });
  // A new thread gets an address with its first question, and must outlive that.
  const [view, setView] = useState({ round: 0, address: chat, stored: chat, current: chat });
  if (view.address !== chat) {
    const isSame = chat === view.current;
    setView(
      isSame ? { ...view, address: chat } : { round: view.round + 1, address: chat, stored: chat, current: chat },
    );
  }
  const [deleting, setDeleting] = useState<Schemas["ConversationSummary"]>();
  const list = useQuery({
    queryKey: [LIST, agent.id],
    queryFn: () => ok(api.GET("/agents/{id}/conversations", byId(agent.id))),
  });
  const show = (chat: number | undefined, replace = false) =>
    void navigate({ to: "/agents/$id", params: { id: agent.id }, search: { chat }, replace });
  const started = (current: number) => {
    setView((view) => ({ ...view, current }));
    show(current, true);
    void refreshList();
  };
  const remove = async (id: number) => {
    await ok(api.DELETE("/conversations/{id}", byId(id)));
    if (id === chat) show(undefined, true);
    await refreshList();
  };
  if (viewedUser) return <NoAccess>Conversations are private to their user.</NoAccess>;
  return (
    <div className="flex min-h-0 grow">
      <nav aria-label="Conversations" className="flex w-60 shrink-0 flex-col gap-px overflow-y-auto border-r p-2">
        <Button icon={Plus} className="mb-2" onClick={() => show(undefined)}>
          New conversation
        </Button>
        <Loaded query={list} what="your conversations">
          {(items) =>
            items.map((item) => (
              <div
                key={item.id}
                className={cx(
                  "group flex h-7 shrink-0 items-center rounded-md pr-1",
                  item.id === chat ? "bg-accent-soft text-accent" : "text-muted hover:bg-hover",
                )}
              >
                <button
                  type="button"
                  aria-current={item.id === chat}
                  title={item.title}
                  className="h-full min-w-0 grow truncate rounded-md px-2 text-left -outline-offset-2"
                  onClick={() => show(item.id)}
                >
                  {item.title}
                </button>
                <IconButton
                  small
                  icon={Trash2}
                  label={`Delete “${item.title}”`}
                  className="opacity-0 group-hover:opacity-100 focus-visible:opacity-100"
                  onClick={() => setDeleting(item)}
                />
              </div>
            ))
          }
        </Loaded>
      </nav>
      <div className="flex min-w-0 grow flex-col">
        <WithModel>
          <Opened key={view.round} agent={agent} stored={view.stored} conversation={view.current} onStarted={started} />
        </WithModel>
      </div>
      {deleting && (
        <Confirm
          danger
          title="Delete this conversation?"
          action="Delete"
          run={() => remove(deleting.id)}
          onClose={() => setDeleting(undefined)}
        >
          <p className="text-muted wrap-anywhere">“{deleting.title}” cannot be brought back.</p>
        </Confirm>
      )}
    </div>
  );
}
