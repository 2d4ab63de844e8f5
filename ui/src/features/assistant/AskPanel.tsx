/** Has SQL written from a question. The SQL reaches the editor, and runs, only when the user says so. */

import { CornerDownLeft, Play, Sparkles, Wrench, X } from "lucide-react";
import { useState } from "react";
import { api } from "@/api/client";
import { ApiError } from "@/api/errors";
import type { Schemas } from "@/api/saved";
import { Button, IconButton } from "@/components/Button";
import { Markdown } from "@/components/Markdown";
import { Badge, ErrorNotice } from "@/components/Notice";
import { Empty } from "@/components/States";
import { WithModel } from "./models";
import { Composer, Exchange, Transcript, Verbatim, Working } from "./parts";
import { readEvents, useStoppable } from "./stream";

type Proposal = Schemas["Proposal"];

interface Asked {
  id: number;
  question: string;
  written: string;
  repairing?: string;
  proposal?: Proposal;
  error?: unknown;
  stopped?: boolean;
}

interface AskPanelProps {
  /** What the editor holds, and the error that it last gave. */
  sql: string;
  error: string | undefined;
  /** The name of the connection whose SQL it is. */
  connection(): Promise<string | undefined>;
  onUse(sql: string, run: boolean): void;
  onClose(): void;
}

function Outline({ outline }: { outline: Proposal["outline"] }) {
  const parts = { Tables: outline.tables, Joins: outline.joins, Filters: outline.filters };
  return (
    <dl className="grid grid-cols-[auto_minmax(0,1fr)] gap-x-3 gap-y-1 text-sm">
      {Object.entries(parts).map(([name, items]) => (
        <div key={name} className="contents">
          <dt className="text-faint">{name}</dt>
          <dd className="wrap-anywhere">
            {items.length === 0 && <span className="text-faint">{outline.is_complete ? "None" : "See the SQL"}</span>}
            {items.map((item) => (
              <div key={item} className="font-mono">
                {item}
              </div>
            ))}
          </dd>
        </div>
      ))}
    </dl>
  );
}

function Proposed({ proposal, onUse }: { proposal: Proposal } & Pick<AskPanelProps, "onUse">) {
  const { sql, message, outline, error } = proposal;
  return (
    <>
      {sql && <Verbatim>{sql}</Verbatim>}
      {message && <Markdown text={message} />}
      {!sql && (
        <div>
          <Badge tone="warning">No SQL was written, and no data was read</Badge>
        </div>
      )}
      {error && <ErrorNotice error={new ApiError(error)}>This SQL failed its dry run.</ErrorNotice>}
      {sql && !error && <Outline outline={outline} />}
      {sql && (
        <div className="flex gap-2">
          {!error && (
            <Button variant="primary" icon={Play} onClick={() => onUse(sql, true)}>
              Use and run
            </Button>
          )}
          <Button icon={CornerDownLeft} onClick={() => onUse(sql, false)}>
            Put in the editor
          </Button>
        </div>
      )}
    </>
  );
}

export default function AskPanel({ sql, error, connection, onUse, onClose }: AskPanelProps) {
  const [all, setAll] = useState<Asked[]>([]);
  const [busy, setBusy] = useState(false);
  const request = useStoppable();

  async function ask(question: string, failure?: string) {
    const [id, signal] = [all.length, request.start()];
    const change = (edit: (asked: Asked) => Partial<Asked>) =>
      setAll((list) => list.map((asked) => (asked.id === id ? { ...asked, ...edit(asked) } : asked)));
    const earlier = all.flatMap(({ question, proposal }) =>
      proposal ? [{ question, message: proposal.message, sql: proposal.sql }] : [],
    );
    // SQL that an earlier answer put there is known, and may since have been improved on.
    const own = failure || !earlier.some((it) => it.sql === sql) ? sql : undefined;
    setAll([...all, { id, question, written: "" }]);
    setBusy(true);
    try {
      const body = { question, earlier, sql: own, error: failure, connection: await connection() };
      await readEvents(api.POST("/ask", { body, parseAs: "stream", signal }), (event) => {
        if (event.type === "text") change(({ written }) => ({ written: written + event.text }));
        if (event.type === "repair") change(() => ({ written: "", repairing: event.error.message }));
        if (event.type === "proposal") change(() => ({ proposal: event.proposal }));
      });
    } catch (error) {
      change(() => (signal.aborted ? { stopped: true } : { error }));
    }
    setBusy(false);
  }

  return (
    <>
      <header className="flex h-9 shrink-0 items-center gap-1.5 border-b pr-1 pl-3">
        <Sparkles className="text-accent" />
        <h2 className="grow font-semibold">Ask in English</h2>
        {all.length > 0 && !busy && (
          <Button variant="ghost" onClick={() => setAll([])}>
            Start over
          </Button>
        )}
        <IconButton icon={X} label="Close Ask" onClick={onClose} />
      </header>
      <WithModel>
        {all.length === 0 ? (
          <Empty icon={Sparkles} title="What would you like to know?">
            A model writes the SQL from the names and descriptions of your tables. Nothing runs until you say so.
          </Empty>
        ) : (
          <Transcript>
            {all.map((asked) => (
              <Exchange key={asked.id} question={asked.question}>
                {asked.proposal ? (
                  <Proposed proposal={asked.proposal} onUse={onUse} />
                ) : asked.error ? (
                  <ErrorNotice error={asked.error} />
                ) : asked.stopped ? (
                  <p className="text-faint">Stopped.</p>
                ) : (
                  <>
                    <Working>
                      {asked.repairing ? `Repairing: ${asked.repairing.split("\n")[0]}` : "Writing SQL"}
                    </Working>
                    {asked.written && <Markdown text={asked.written} />}
                  </>
                )}
              </Exchange>
            ))}
          </Transcript>
        )}
        {error && !busy && (
          <Button icon={Wrench} className="mx-3 mt-2 self-start" onClick={() => void ask("Fix this error.", error)}>
            Fix this error
          </Button>
        )}
        <Composer
          placeholder={all.length > 0 ? "Ask a follow-up" : "Ask about your data"}
          busy={busy}
          onSend={(question) => void ask(question)}
          onStop={request.stop}
        />
      </WithModel>
    </>
  );
}
