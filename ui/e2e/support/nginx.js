/** The system's nginx on a free port, with the `location` block that the manual gives. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { vi } from "vitest";

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

export async function startNginx(port, upstream) {
  const manual = await readFile(new URL("../../../docs/operating.md", import.meta.url), "utf8");
  const location = /```nginx\n([^`]+)```/.exec(manual)[1].replace("127.0.0.1:7878", upstream);
  const folder = await mkdtemp(join(tmpdir(), "tarn-nginx-"));
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((it) => `${it}_temp_path ${it};`);
  await writeFile(
    join(folder, "nginx.conf"),
    `daemon off; master_process off; pid nginx.pid; events {}
     http { access_log off; ${temporary.join(" ")} server { listen 127.0.0.1:${port}; ${location} location / { return 404; } } }`,
  );
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const child = spawn("nginx", ["-p", folder, "-c", "nginx.conf", "-e", "stderr"], { env, stdio: "inherit" });
  await once(child, "spawn");
  const closed = once(child, "close");
  await vi.waitFor(() => fetch(`http://127.0.0.1:${port}/`), { timeout: 30_000 });
  return async () => {
    child.kill();
    await closed;
    await rm(folder, { recursive: true, force: true });
  };
}
