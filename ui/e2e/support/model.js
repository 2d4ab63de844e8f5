/** An OpenAI-compatible server whose replies a test writes. */

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** `reply` gets the messages, and gives a text, `{tool, ...arguments}`, or nothing to keep Tarn waiting. */
export async function startModel() {
  const model = { reply: () => "OK" };
  const server = createServer(async (request, response) => {
    const reply = model.reply((await json(request)).messages);
    const send = (delta, finish_reason) =>
      response.write(`data: ${JSON.stringify({ choices: [{ delta, finish_reason }] })}\n\n`);
    response.writeHead(200, { "content-type": "text/event-stream" });
    if (reply === undefined) return send({ content: "Let me think" });
    if (typeof reply === "string") {
      for (const content of reply.split(/(?= )/)) send({ content });
    } else {
      const { tool: name, ...given } = reply;
      send({ tool_calls: [{ index: 0, id: "call", function: { name, arguments: JSON.stringify(given) } }] });
    }
    send({}, "stop");
    response.end("data: [DONE]\n\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(model, {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    stop: () => server.close().closeAllConnections(),
  });
}
