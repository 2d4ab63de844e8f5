/** Showing a dashboard on paper, and on a whole screen. */

import { useEffect, useState } from "react";

/** Of a landscape page within its margins, in CSS pixels. */
const PAGE_WIDTH = 975;

/** Charts are pictures of a fixed size, so on paper the page keeps its width and is scaled as a whole. */
export function usePrintLayout(page: HTMLElement | null): void {
  useEffect(() => {
    if (!page) return;
    const fit = () =>
      Object.assign(page.style, {
        width: `${page.clientWidth}px`,
        zoom: String(Math.min(1, PAGE_WIDTH / page.clientWidth)),
      });
    const release = () => Object.assign(page.style, { width: "", zoom: "" });
    addEventListener("beforeprint", fit);
    addEventListener("afterprint", release);
    return () => {
      removeEventListener("beforeprint", fit);
      removeEventListener("afterprint", release);
    };
  }, [page]);
}

const REDRAW_MS = 150;

/** In the light theme, as paper is white. */
export function printPage(): void {
  const { dataset } = document.documentElement;
  const { theme = "system" } = dataset;
  dataset.theme = "light";
  addEventListener("afterprint", () => Object.assign(dataset, { theme }), { once: true });
  setTimeout(print, REDRAW_MS);
}

/** The whole document goes full screen, since menus and dialogs stand outside the dashboard's element. */
export function useFullScreen(): [boolean, (on: boolean) => void] {
  const [on, setOn] = useState(false);
  useEffect(() => {
    if (!on) return;
    const leave = () => document.fullscreenElement || setOn(false);
    // Where the browser refuses, the dashboard still fills the window.
    document.documentElement.requestFullscreen?.().catch(() => {});
    document.addEventListener("fullscreenchange", leave);
    return () => {
      document.removeEventListener("fullscreenchange", leave);
      if (document.fullscreenElement) void document.exitFullscreen();
    };
  }, [on]);
  return [on, setOn];
}
