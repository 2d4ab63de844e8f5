import { Dialog } from "@/components/Dialog";
import { Keys } from "@/components/Keys";
import { currentCommands } from "./registry";

/** The shortcuts of the current screen. */
export function ShortcutList({ onClose }: { onClose(): void }) {
  // A screen with two grids registers their keys twice.
  const commands = [...new Map(currentCommands().map((command) => [command.title, command])).values()];
  const groups = new Set(commands.filter((command) => command.keys).map((command) => command.group));
  return (
    <Dialog wide title="Keyboard shortcuts" onClose={onClose}>
      <div className="columns-2 gap-10">
        {[...groups].map((group) => (
          <section key={group} className="break-inside-avoid pb-4">
            <h3 className="mb-1 border-b pb-1 text-sm font-medium text-faint">{group}</h3>
            {commands.map(
              ({ title, keys, group: own }) =>
                keys &&
                own === group && (
                  <div key={title} className="flex h-7 items-center justify-between gap-4">
                    {title}
                    <Keys keys={keys} />
                  </div>
                ),
            )}
          </section>
        ))}
      </div>
    </Dialog>
  );
}
