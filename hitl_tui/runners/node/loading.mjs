// A configured graph, with the project's own loader, LangGraph and saver.
import { existsSync } from "node:fs";
import Module, { createRequire, register } from "node:module";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { loaderPort, noteFile } from "./files.mjs";
import { attempts, guardNodes } from "./guards.mjs";
import { NEEDED_HOOKS, hooks, rewritten } from "./hook.mjs";
import { needsOfLoadedFiles } from "./needs.mjs";

const NEEDED = ["@langchain/core", "@langchain/langgraph", "@langchain/langgraph-checkpoint-sqlite"];
const BOOKKEEPING = /^(source|step|parents|writes|run_id|hitl_.*|ls_.*|lc_.*|checkpoint_.*|.*delta.*)$/;

register("./hook.mjs", import.meta.url, { data: loaderPort, transferList: [loaderPort] });
const compile = Module.prototype._compile;
Module.prototype._compile = function (source, file, ...rest) {
  return compile.call(this, rewritten(file, source), file, ...rest);
};
let hasLoader = false;

// A script may run its graph as it is imported, which would move real threads on every look.
let loads = 0;
hooks.write = (saver) => {
  const isLasting = saver?.put && !saver.run && !saver.storage && !saver.db?.memory;
  if ((loads || !hooks.hasRun) && isLasting && !attempts.getStore()) {
    const what = "it runs its graph on a real database, or changes a thread there, whenever it is imported";
    throw new Error(`${what}. Move that part to a file of its own.`);
  }
};

export class Graph {
  constructor(name, project) {
    Object.assign(this, { name, project, spec: project.graphs[name] });
    const colon = this.spec.path.lastIndexOf(":");
    this.file = resolve(project.root, this.spec.path.slice(0, colon));
    this.export = this.spec.path.slice(colon + 1);
    this.require = createRequire(this.file);
  }

  find(name) {
    try {
      return this.require.resolve(name);
    } catch {
      return undefined;
    }
  }

  // In the same module format as the graph's own copy, so that their classes are the same ones.
  async library(name) {
    const file = this.find(name);
    if (hooks.format === "cjs") return this.require(file);
    return import(pathToFileURL(file.replace(/\.cjs$/, ".js")));
  }

  async load() {
    loads += 1;
    return this.#load().finally(() => (loads -= 1));
  }

  async #load() {
    noteFile(this.file);
    for (const name of ["context", "configurable"]) {
      if (typeof this.spec[name] === "string") throw new Error(`For a JavaScript graph, \`${name}\` in hitl.toml must be a table.`);
    }
    if (!existsSync(this.file)) throw new Error(`There is no file ${this.file}.`);
    const isTypeScript = /\.[cm]?tsx?$/.test(this.file);
    const missing = [...NEEDED, ...(isTypeScript ? ["tsx"] : [])].filter((name) => !this.find(`${name}/package.json`));
    if (missing.length) throw new Error(`${this.file} needs more packages. Run this in its project: npm install ${missing.join(" ")}`);
    if (isTypeScript && !hasLoader) {
      const api = (kind) => this.find(`tsx/${kind}/api`);
      this.require(api("cjs")).register();
      (await import(pathToFileURL(api("esm").replace(/\.cjs$/, ".mjs")))).register();
      hasLoader = true;
    }
    const module = await import(pathToFileURL(this.file)).catch((error) => {
      throw new Error(`${this.file} does not import: ${error.name}: ${error.message}`);
    });
    this.target = module[this.export] ?? module.default?.[this.export];
    if (!this.target) throw new Error(`${this.file} has no export ${this.export}.`);
    this.sample = await this.instance(this.config("", {}));
    this.needs = needsOfLoadedFiles();
    if (NEEDED_HOOKS.some((hook) => !hooks.found.has(hook))) {
      const { version } = this.require("@langchain/langgraph/package.json");
      throw new Error(`hitl-tui's safety guards do not work with @langchain/langgraph ${version}, or with a bundled copy of it.`);
    }
    ({ SqliteSaver: this.SqliteSaver } = await this.library("@langchain/langgraph-checkpoint-sqlite"));
    ({ Command: this.Command } = await this.library("@langchain/langgraph"));
    const { ToolMessage } = await this.library("@langchain/core/messages");
    this.ToolMessage = ToolMessage;
    const singletons = await this.library("@langchain/core/singletons");
    const configNow = () => singletons.AsyncLocalStorageProviderSingleton.getRunnableConfig();
    guardNodes(Object.getPrototypeOf(Object.values(this.sample.nodes)[0]), { ToolMessage, configNow });
    return this;
  }

  async instance(config) {
    let value = await this.target;
    if (typeof value === "function") value = await value(config);
    if (typeof value?.compile === "function") value = value.compile();
    if (!value?.lg_is_pregel && value?.graph?.lg_is_pregel) value = value.graph; // createAgent
    if (!value?.nodes || !value.channels) {
      throw new Error(`${this.spec.path} is not a graph, a builder, an entrypoint or a factory for one.`);
    }
    const graph = Object.assign(Object.create(Object.getPrototypeOf(value)), value);
    // These replace the compiled breakpoints, as those that are given to `invoke` do.
    for (const [setting, field] of [["interrupt_before", "interruptBefore"], ["interrupt_after", "interruptAfter"]]) {
      const nodes = this.spec[setting];
      const unknown = nodes.find((node) => node !== "*" && !graph.nodes[node]);
      if (unknown) throw new Error(`It has no node ${unknown}, which \`${setting}\` in hitl.toml names.`);
      if (nodes.length) graph[field] = nodes.includes("*") ? "*" : nodes;
    }
    return graph;
  }

  config(threadId, metadata) {
    const configurable = { ...this.spec.configurable };
    for (const [key, value] of Object.entries(metadata)) {
      if (typeof value !== "object" && !BOOKKEEPING.test(key)) configurable[key] ??= value;
    }
    const config = { configurable: { ...configurable, thread_id: threadId } };
    for (const name of ["metadata", "tags"]) if (this.spec[name]) config[name] = this.spec[name];
    if (this.spec.recursion_limit) config.recursionLimit = this.spec.recursion_limit;
    if (this.spec.context) config.context = this.spec.context;
    return config;
  }

  open(path, options) {
    const saverRequire = createRequire(this.require.resolve("@langchain/langgraph-checkpoint-sqlite"));
    return new (saverRequire("better-sqlite3"))(path, { fileMustExist: true, ...options });
  }
}
