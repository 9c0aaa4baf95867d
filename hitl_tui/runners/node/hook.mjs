// LangGraph.js cannot be hooked from outside, so its modules are rewritten as they load.
import { noteFile } from "./files.mjs";

export { initialize } from "./files.mjs";
export const HOOKS = Symbol.for("hitl-tui.hooks");
export const hooks = (globalThis[HOOKS] ??= { found: new Set() });
const call = (name, args) => `globalThis[Symbol.for("${HOOKS.description}")].${name}(${args})`;
const before = (name, args) => `$& ${call(name, args)};`;

// The name of each hook, its file, the text that it looks for, and what takes that text's place.
const CHANGES = [
  [
    "interrupt",
    "langgraph/dist/interrupt",
    "function interrupt(",
    `function interrupt(...args) { return ${call("interrupt", "unguardedInterrupt, ...args")}; }\nfunction unguardedInterrupt(`,
  ],
  ["run", "langgraph/dist/pregel/loop", "static async initialize(params) {", before("write", "params.checkpointer")],
  ["cache", "langgraph/dist/pregel/loop", "async _matchCachedWrites() {", before("bypassCache", "this")],
  ["handlers", "langgraph/dist/pregel/loop", "this._resumeErrorHandlersIfApplicable();", before("keepFinishedHandlers", "this")],
  ["ids", "langgraph/dist/pregel/loop", "id: exiting ? this.checkpoint.id : void 0", `id: exiting ? this.checkpoint.id : ${call("nextId", "this")}`],
  ["update", "langgraph/dist/pregel/index", "async bulkUpdateState(startConfig, supersteps) {", before("write", "this.checkpointer")],
  ["delete", "dist/index", "async deleteThread(threadId) {", before("write", "this")],
];
export const NEEDED_HOOKS = ["interrupt", "run", "cache", "ids", "update"];

export function rewritten(file, source) {
  const path = file.replaceAll("\\", "/").replace(/\?.*/, "");
  if (!path.includes("/node_modules/") && !path.includes("/@langchain/")) {
    if (/^(file:|\/|\w:).*\.[cm]?[jt]sx?$/.test(path)) noteFile(path);
    return source;
  }
  const [, name, format] = /@langchain\/(.*)\.(c?js)$/.exec(path) ?? [];
  for (const [hook, suffix, text, replacement] of name ? CHANGES : []) {
    if (name.endsWith(suffix) && String(source).includes(text)) {
      source = `${String(source).replace(text, replacement)}\n;${call("installed", `"${hook}", "${format}"`)};`;
    }
  }
  return source;
}

hooks.installed = (hook, format) => {
  hooks.found.add(hook);
  if (hook === "interrupt") hooks.format = format;
};

export async function load(url, context, nextLoad) {
  const loaded = await nextLoad(url, context);
  return loaded.source ? { ...loaded, source: rewritten(url, loaded.source) } : loaded;
}
