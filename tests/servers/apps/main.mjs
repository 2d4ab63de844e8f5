// Serves one strict fake on loopback: node main.mjs KIND. It prints what a test needs to know of it.
// POST /_world takes a list of actions, and answers with the state.
import { createServer } from "node:http";
import { gzipSync } from "node:zlib";
import { act, expect, KEY, live, world } from "./world.mjs";

const { about, handle } = await import(`./${process.argv[2]}.mjs`);
let base;

function control(actions) {
  const served = [...world.served];
  world.served.clear();
  actions.forEach(act);
  return [
    200,
    { values: live().map((record) => record.value), served, mistakes: world.mistakes, stalled: !!world.stalled },
  ];
}

const server = createServer(async (request, response) => {
  const text = Buffer.concat(await request.toArray()).toString();
  const { headers, method } = request;
  const url = new URL(request.url, base);
  const body = headers["content-type"] === "application/json" ? JSON.parse(text) : undefined;
  const call = {
    url,
    base,
    method,
    headers,
    body,
    path: url.pathname,
    query: url.searchParams,
    form: new URLSearchParams(text),
  };
  let answer;
  try {
    answer = url.pathname === "/_world" ? control(JSON.parse(text)) : handle(call);
    expect(answer, `there is no ${method} ${url.pathname}`);
  } catch (error) {
    if (!error.answer) world.mistakes.push(error.stack);
    answer = error.answer ?? [400, { message: error.message }];
  }
  const [status, content, more] = answer;
  if (status === 0) {
    world.stalled = true;
    return;
  }
  const plain = typeof content === "string" ? content : JSON.stringify(content, null, about.indent);
  const packs = about.gzip && headers["accept-encoding"]?.includes("gzip");
  response.writeHead(status, {
    date: new Date(world.now).toUTCString(),
    ...(packs && { "content-encoding": "gzip" }),
    ...more,
  });
  response.end(packs ? gzipSync(plain) : plain);
});

server.listen(0, "127.0.0.1", () => {
  base = `http://127.0.0.1:${server.address().port}`;
  const filled = (fields) => (typeof fields === "function" ? fields(base) : fields);
  const fields = { base_url: base, ...filled(about.fields ?? { api_key: KEY }) };
  console.log(
    JSON.stringify({ ...about, base, fields, wrong: filled(about.wrong ?? { api_key: "wrong-key-0123456789" }) }),
  );
});
