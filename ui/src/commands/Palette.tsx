/** Ctrl/Cmd+K: every current command, table, piece of saved work and glossary term, by typing. */

import { Search } from "lucide-react";
import { Fragment, type KeyboardEvent, useEffect, useId, useState } from "react";
import { Modal } from "@/components/Dialog";
import { Keys } from "@/components/Keys";
import { cx } from "@/lib/cx";
import { type Command, currentCommands } from "./registry";
import { type Result, useCatalogResults } from "./results";

function reveal(element: HTMLElement | null) {
  element?.scrollIntoView({ block: "nearest" });
}

export function Palette({ onClose }: { onClose(): void }) {
  const id = useId();
  const [search, setSearch] = useState("");
  const [position, setPosition] = useState(0);

  const [entered, setEntered] = useState(false);
  const { results, searching, failures } = useCatalogResults(search.trim());

  // Commands match at the start of a word, so that they don't crowd out the table being looked for.
  const words = search.toLowerCase().split(/\s+/);
  const startsWords = (title: string) => words.every((word) => ` ${title.toLowerCase()}`.includes(` ${word}`));
  const commands = currentCommands().filter(({ run, disabled, title }) => run && !disabled && startsWords(title));
  const groups = [...new Set(commands.map((command) => command.group))];
  const items: Result[] = [
    ...groups.flatMap((group) => commands.filter((command) => command.group === group)),
    ...results,
  ];
  const active = Math.max(0, Math.min(position, items.length - 1));

  const choose = (command: Command | undefined) => {
    if (!command) return;
    onClose();
    // Closing hands the focus back first, so that a command can then move it.
    setTimeout(() => command.run?.());
  };
  // Enter waits for the answer to what was typed, so that it never opens a result of an earlier search.
  useEffect(() => {
    if (!entered || (searching && active >= commands.length)) return;
    setEntered(false);
    choose(items[active]);
  });
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "Enter") setEntered(true);
    else if (event.key === "ArrowDown") setPosition((active + 1) % items.length || 0);
    else if (event.key === "ArrowUp") setPosition((active + items.length - 1) % items.length || 0);
    else return;
    event.preventDefault();
  };

  return (
    <Modal label="Command palette" className="w-150" onClose={onClose}>
      <div className="flex shrink-0 items-center gap-2.5 border-b px-4">
        <Search className="size-4 text-faint" />
        <input
          role="combobox"
          aria-label="Search tables and commands"
          aria-expanded
          aria-controls={id}
          aria-activedescendant={`${id}-${active}`}
          placeholder="Search tables, dashboards, queries and commands"
          spellCheck={false}
          className="h-12 grow text-lg outline-none placeholder:text-faint"
          value={search}
          onChange={(event) => {
            setSearch(event.target.value);
            setPosition(0);
            setEntered(false);
          }}
          onKeyDown={onKeyDown}
        />
        <Keys keys="escape" />
      </div>
      <div id={id} role="listbox" aria-label="Results" className="max-h-100 scroll-py-8 overflow-y-auto p-1.5">
        {items.map((item, index) => (
          <Fragment key={`${item.group}/${item.id ?? item.title}`}>
            {item.group !== items[index - 1]?.group && (
              <div className="px-2.5 pt-2 pb-1 text-sm font-medium text-faint">{item.group}</div>
            )}
            <button
              type="button"
              role="option"
              id={`${id}-${index}`}
              tabIndex={-1}
              aria-selected={index === active}
              ref={index === active ? reveal : undefined}
              className={cx("popup-item h-8 w-full gap-2.5 px-2.5", index === active && "bg-accent-soft")}
              onPointerMove={() => setPosition(index)}
              onClick={() => choose(item)}
            >
              {item.icon && <item.icon className="text-muted" />}
              <span className="max-w-4/5 shrink-0 truncate">{item.title}</span>
              <span className="grow truncate text-left text-sm text-faint">{item.detail}</span>
              {item.keys && <Keys keys={item.keys} />}
            </button>
          </Fragment>
        ))}
        {items.length === 0 && failures.length === 0 && (
          <p className="p-6 text-center text-muted">{searching ? "Searching…" : `Nothing matches “${search}”.`}</p>
        )}
        {failures.map((failure) => (
          <p key={failure} role="alert" className="p-2.5 text-danger">
            {failure}
          </p>
        ))}
      </div>
    </Modal>
  );
}
