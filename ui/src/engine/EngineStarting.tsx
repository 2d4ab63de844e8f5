import { Progress } from "@/components/Progress";
import { useStore } from "@/lib/store";
import { engineStatus } from "./status";

/** Draws nothing unless the browser's engine is on its way. */
export function EngineStarting() {
  const status = useStore(engineStatus);
  if (status.state !== "starting") return null;
  return (
    <div className="flex shrink-0 animate-appear items-center gap-2 px-2 text-sm whitespace-nowrap text-faint">
      <span className="max-[100rem]:hidden">Starting the SQL engine…</span>
      <div className="w-16" title="Starting the SQL engine">
        <Progress label="Starting the SQL engine" value={status.progress} />
      </div>
    </div>
  );
}
