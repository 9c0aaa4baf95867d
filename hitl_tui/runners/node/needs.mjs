// LangGraph.js stores nothing of a run's config, so what the project's code reads of it must be set.
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { loadedFiles } from "./files.mjs";

export const STARTED_HERE = "hitl_started";
const ANY_KEY = "keys that its code does not name";
const OWN_KEY = /^(thread_id$|checkpoint_|__)/;
const MEMBER = /(?:\.|\[["'])configurable\b(?:["']\])?!?(?:\??\.(\w+)|(?:\?\.)?\[["']([^"']+)["']\])?/g;
const DESTRUCTURED = /[{,]\s*configurable\s*[,}=]|\{\s*configurable\s*:\s*\{[^{}]*\}\s*\}\s*=[^=]/g;
const CONTEXT = /\b(?:runtime|config)\??\.context\b/;

// The files are searched as text, since a function does not show which helpers it calls.
export function needsOfLoadedFiles() {
  const needs = { configurable: new Map(), context: undefined };
  for (const file of loadedFiles()) {
    const [source, name] = [readFileSync(file, "utf8"), basename(file)];
    for (const [, dotted, quoted] of [...source.matchAll(MEMBER), ...source.matchAll(DESTRUCTURED)]) {
      const key = dotted ?? quoted ?? ANY_KEY;
      if (!OWN_KEY.test(key)) needs.configurable.set(key, name);
    }
    if (CONTEXT.test(source)) needs.context = name;
  }
  return needs;
}

export function checkNeeds(graph, metadata) {
  if (Object.keys(metadata).length === 0 || STARTED_HERE in metadata) return;
  const { name, spec, needs } = graph;
  const given = { ...graph.sample.config?.configurable, ...graph.config("", metadata).configurable };
  const lacking = [...needs.configurable].filter(([key]) => !(key in given));
  const refuse = (what, setting) => {
    const how = "Set what the application passes in hitl.toml, or an empty table if that is nothing:";
    throw new Error(`${name} reads ${what}. Checkpoints do not hold that. ${how}\n  [graphs.${name}]\n  ${setting}`);
  };
  if (lacking.length && !spec.configurable) {
    const reads = lacking.map(([key, file]) => `${key} (in ${file})`).join(", ");
    const example = lacking.map(([key]) => `${key === ANY_KEY ? "KEY" : key} = ...`).join(", ");
    refuse(`from config.configurable: ${reads}`, `configurable = { ${example} }`);
  }
  if (needs.context && !spec.context) refuse(`a context (in ${needs.context})`, "context = { KEY = ... }");
}
