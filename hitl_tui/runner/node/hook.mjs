// `interrupt` cannot be replaced from outside, so its module is rewritten as it loads.
export const GUARD = Symbol.for("hitl-tui.interrupt");
export const FORMAT = Symbol.for("hitl-tui.format");

export function guarded(file, source) {
  const match = /@langchain[/\\]langgraph[/\\]dist[/\\]interrupt\.(c?js)(\?.*)?$/.exec(file);
  if (!match || !/function interrupt\(/.test(source)) return source;
  return `${String(source).replace("function interrupt(", "function unguardedInterrupt(")}
globalThis[Symbol.for("${FORMAT.description}")] = "${match[1]}";
function interrupt(...args) {
  return globalThis[Symbol.for("${GUARD.description}")](unguardedInterrupt, ...args);
}`;
}

export async function load(url, context, nextLoad) {
  const loaded = await nextLoad(url, context);
  return loaded.source ? { ...loaded, source: guarded(url, loaded.source) } : loaded;
}
