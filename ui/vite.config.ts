import { statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import tailwindcss from "@tailwindcss/vite";
import react from "@vitejs/plugin-react";
import { defineConfig } from "vitest/config";

const local = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const duckDb = (file: string) => local(`./node_modules/@duckdb/duckdb-wasm/dist/${file}`);

export default defineConfig({
  // Relative, so that one build works below any prefix. The server fills in the page's own addresses.
  base: "./",
  plugins: [react(), tailwindcss()],
  resolve: {
    // The package offers its blocking build to Node alone, though it ships one for browsers.
    alias: { "@": local("./src"), "@duckdb/duckdb-wasm/blocking": duckDb("duckdb-browser-blocking.mjs") },
  },
  define: { ENGINE_BYTES: statSync(duckDb("duckdb-base.wasm")).size },
  worker: { format: "es" },
  // The Content-Security-Policy refuses fonts in data: URLs.
  build: { assetsInlineLimit: 0, reportCompressedSize: false, chunkSizeWarningLimit: 700 },
  server: { proxy: { "/api": { target: process.env.TARN_URL ?? "http://127.0.0.1:7878" } } },
  test: {
    projects: [
      { extends: true, test: { name: "unit", include: ["src/**/*.test.ts"] } },
      {
        extends: true,
        test: {
          name: "browser",
          include: ["e2e/**/*.test.js"],
          fileParallelism: false,
          testTimeout: 60_000,
          hookTimeout: 60_000,
          expect: { poll: { timeout: 15_000 } },
        },
      },
    ],
  },
});
