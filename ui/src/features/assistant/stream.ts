/** Reads a streamed answer, which is a line of JSON for each event. */

import { useEffect, useRef } from "react";
import { ok } from "@/api/client";
import { ApiError, unreachable } from "@/api/errors";
import type { Schemas } from "@/api/saved";

type Event = Schemas["AssistantEvent"];
type Call = Promise<{ data?: ReadableStream<BufferSource> | null; error?: unknown; response: Response }>;

/** Ends after the last event. A stream that stops short of it is a failure. */
export async function readEvents(call: Call, each: (event: Event) => void): Promise<void> {
  const reader = (await ok(call))?.pipeThrough(new TextDecoderStream()).getReader();
  let [rest, isWhole] = ["", false];
  for (;;) {
    const piece = await reader?.read().catch(() => undefined);
    if (!piece || piece.done) break;
    const lines = (rest + piece.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) {
      const event: Event = JSON.parse(line);
      if (event.type === "error") throw new ApiError(event.error);
      isWhole ||= event.type === "proposal" || event.type === "answer";
      each(event);
    }
  }
  if (!isWhole) throw unreachable();
}

/** One request at a time, which ends with its screen. */
export function useStoppable() {
  const current = useRef<AbortController>(null);
  useEffect(() => () => current.current?.abort(), []);
  return {
    stop: () => current.current?.abort(),
    start(): AbortSignal {
      current.current?.abort();
      current.current = new AbortController();
      return current.current.signal;
    },
  };
}
