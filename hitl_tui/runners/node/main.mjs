// The Node child: runs LangGraph.js graphs, and speaks the protocol that ../client.py describes.
import { AsyncLocalStorage } from "node:async_hooks";
import { createInterface } from "node:readline";
import { describe, edges, inputSchema, source } from "./describe.mjs";
import { check, execute, releaseLeases } from "./execute.mjs";
import { hasCodeChanged } from "./files.mjs";
import { runs } from "./guards.mjs";
import { hooks } from "./hook.mjs";
import { Graph } from "./loading.mjs";
import { checkNeeds } from "./needs.mjs";

const LONGEST_WAIT_MS = 600_000;
const write = process.stdout.write.bind(process.stdout);
const request = new AsyncLocalStorage();
// On a line of its own, whatever a subprocess may have left on this one.
const send = (id, message) => write(`\n${JSON.stringify({ id, ...message })}\n`);
process.stdout.on("error", () => {}); // with the desk gone, runs still finish
process.stdout.write = process.stderr.write = (data, ...rest) => {
  send(request.getStore() ?? 0, { event: { kind: "printed", text: data.toString() } });
  rest.find((argument) => typeof argument === "function")?.();
  return true;
};
// One graph's stray promise must not end the other runs.
process.on("unhandledRejection", (error) => console.error(error));

let project;
const graphs = new Map();
function graphOf(name) {
  if (!graphs.has(name)) graphs.set(name, new Graph(name, project).load());
  return graphs.get(name);
}

const operations = {
  hello: (args) => void (project = args.project),
  load: async ({ graph }) => describe((await graphOf(graph)).sample),
  edges: async ({ graph }) => edges((await graphOf(graph)).sample),
  input_schema: async ({ graph }) => inputSchema((await graphOf(graph)).sample),
  code_of: async ({ graph, where }) => source((await graphOf(graph)).sample, where),
  has_code_changed: hasCodeChanged,
  check_needs: async ({ graph, threads }) => {
    const [loaded, each] = [await graphOf(graph), Object.values(threads)];
    for (const metadata of each.length ? each : [{}]) checkNeeds(loaded, { graph_id: graph, ...metadata });
  },
  test_guards: () => null, // each graph's are checked as it loads
  unlock: () => null,
  check: async ({ job, lease }) => check(await graphOf(job.graph), job, lease),
  run: async ({ job, entry }, id) => {
    const emit = (kind, text) => send(id, { event: { kind, text } });
    return execute(await graphOf(job.graph), { ...job, entry }, emit);
  },
  cancel: ({ thread_id }) => void (runs.has(thread_id) && (runs.get(thread_id).cancelled = true)),
};

async function answer({ id, op, args }) {
  try {
    send(id, { result: (await operations[op](args, id)) ?? null });
  } catch (error) {
    send(id, { refused: error?.message ?? String(error), code: error?.refusal });
  }
}

const inFlight = new Set();
for await (const line of createInterface({ input: process.stdin })) {
  let message;
  try {
    message = JSON.parse(line);
  } catch {
    break; // the desk was killed while it wrote
  }
  const answered = request.run(message.id, () => answer(message));
  if (message.op === "run") inFlight.add(answered);
  answered.then(() => inFlight.delete(answered));
}
await Promise.all(inFlight);
releaseLeases();
// What a node has left running, such as a receipt that is being sent, may end first.
setTimeout(() => write("", () => process.exit(0)), hooks.hasRun ? LONGEST_WAIT_MS : 0).unref();
