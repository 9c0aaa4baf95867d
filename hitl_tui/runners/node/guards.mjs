// As in the Python child: only the decided task runs, and an answer reaches only what was shown.
import { AsyncLocalStorage } from "node:async_hooks";
import { setTimeout } from "node:timers/promises";
import { hooks } from "./hook.mjs";
import { differs, plain } from "./values.mjs";

export const runs = new Map(); // by thread; the desk's claim allows one at a time
export const CONTROL = ["__interrupt__", "__resume__", "__error__", "__error_source_node__"];
export const attempts = new AsyncLocalStorage();
const SIBLING_MS = 60_000; // bounded, since a sibling may be waiting for the node that failed
const GUARDED = Symbol("guarded");

const pause = (interrupts) =>
  Object.assign(new Error("paused"), { name: "GraphInterrupt", is_bubble_up: true, interrupts });

hooks.interrupt = (real, value, ...options) => {
  const attempt = attempts.getStore();
  if (!attempt) return real(value, ...options);
  if (attempt.paused) throw attempt.paused;
  const { run, id, conf, answers } = attempt;
  const slot = conf.__pregel_scratchpad.interruptCounter + 1;
  const shown = run.job.shown.find((each) => each.task_id === id && each.slot === slot);
  if (slot < answers.length && shown && differs(shown.value, plain(value), shown.ignore)) {
    answers.length = slot;
    run.ending = { reason: "changed", detail: "The node now asks something other than what was shown." };
  }
  conf.__pregel_scratchpad.resume = [...answers];
  try {
    const answer = real(value, ...options);
    run.delivered ||= slot === attempt.newSlot;
    return answer;
  } catch (error) {
    if (error.name === "GraphInterrupt") {
      attempt.paused = error;
      if (attempt.hadAnswers) conf.__pregel_send([["__resume__", [...answers]]]);
    }
    throw error;
  }
};

hooks.nextId = (loop) => loop.checkpointer?.run?.nextId();

// On a resume, LangGraph would run every error handler of the step again, finished or not.
hooks.keepFinishedHandlers = (loop) => {
  const handlers = Object.entries(loop.tasks).filter(([, task]) => loop.isErrorHandlerNode(String(task.name)));
  if (loop.checkpointer?.run) loop._reapplyWritesToSucceededNodes(Object.fromEntries(handlers));
};

// A cached result would answer a question with another thread's answer, past every guard.
hooks.bypassCache = (loop) => {
  const run = loop.cache && loop.checkpointer?.run;
  if (!run) return;
  const spared = [...run.job.held, ...run.job.action.tasks, ...(run.pause?.within ?? []).map((task) => task.key)];
  // A node that was cut short may have asked, though its question was never stored.
  if (run.pause && !run.job.is_breakpoint) spared.push(...run.pause.tasks.map((task) => task.key));
  for (const task of Object.values(loop.tasks)) {
    const keys = keysOf(task.config);
    const hasAsked = run.stored.get(task.id)?.some(([channel]) => channel === "__interrupt__");
    if (hasAsked || run.halted || keys.some((key) => spared.includes(key))) task.cache_key = undefined;
    // After a breakpoint, a result from the cache is how the application would go on too.
    else if (task.cache_key && run.pause?.tasks.some(({ key }) => keys.includes(key))) run.reached = run.delivered = true;
  }
};

// A node's failure waits for the others of its step. LangGraph would abandon their results.
async function besideSiblings(run, step, id, running, isCall) {
  const siblings = run.inProgress.get(step) ?? run.inProgress.set(step, new Set()).get(step);
  siblings.add(running);
  try {
    return await running.finally(() => siblings.delete(running));
  } catch (error) {
    if (!run.loss) run.failed.add(id);
    if (!isCall && !error?.is_bubble_up) {
      await Promise.race([Promise.allSettled(siblings), setTimeout(SIBLING_MS, null, { ref: false })]);
      await setTimeout(0); // LangGraph takes their results first
      if (siblings.size) run.loss ||= "A node was abandoned while it ran.";
    }
    throw error;
  }
}

function stepOf({ configurable: conf }) {
  return conf.checkpoint_map[conf.checkpoint_ns.split("|").slice(0, -1).join("|")];
}

function keysOf(config) {
  const conf = config.configurable;
  const checkpoint = stepOf(config);
  const place = config.metadata.langgraph_path[1];
  const keys = [conf.__pregel_task_id];
  if (typeof place !== "object") keys.push(`${checkpoint}/${JSON.stringify(place)}`);
  if (config.metadata.langgraph_triggers?.includes("__start__")) keys.push(`${checkpoint}/"__start__"`);
  return keys;
}

// `node` is undefined for a task of the functional API.
async function guard(config, input, node, work, library) {
  const conf = config?.configurable;
  const run = runs.get(String(conf?.thread_id));
  if (!run) return work();
  const { action, held } = run.job;
  const [id, keys, name] = [conf.__pregel_task_id, keysOf(config), config.metadata.langgraph_node];
  const stored = Object.fromEntries(run.stored.get(id) ?? []);
  const hold = (interrupts = []) => (run.silent.add(id), pause(interrupts));
  if (run.halted || run.cancelled) throw hold();
  if (keys.some((key) => held.includes(key))) throw hold(stored.__interrupt__);

  const isAmong = (tasks) => Boolean(tasks?.some((task) => keys.includes(task.key)));
  const [isDecided, encloses] = [isAmong(run.pause?.tasks), isAmong(run.pause?.within)];
  if (!node && stored.__error__ && !isDecided && !encloses && action.kind === "resume") {
    hold(); // it failed before, and fails again without running
    throw Object.assign(new Error(stored.__error__.message), { name: stored.__error__.name });
  }
  const answers = [...(stored.__resume__ ?? [])];
  const attempt = { run, id, conf, answers, hadAnswers: answers.length > 0 };
  let isShown = !config.tags?.includes("langsmith:hidden");
  run.reached ||= isDecided;
  if (keys.some((key) => action.tasks.includes(key))) {
    [run.reached, run.delivered, isShown] = [true, true, false];
    work = () => through(node.getWriters(), refusals(input, run, library.ToolMessage), config);
  } else if (isDecided && action.kind === "resume") {
    attempt.newSlot = answers.push(action.value) - 1;
  } else if (isDecided && action.kind === "ask again") {
    answers.pop();
  } else if (isDecided && action.kind === "continue") {
    run.delivered = true;
    const routers = node?.getWriters().filter((writer) => !writer.writes) ?? [];
    if (run.job.unrouted.includes(id) && routers.length) {
      conf.__pregel_send(run.stored.get(id).filter(([channel]) => !CONTROL.includes(channel)));
      work = () => through(routers, {}, config);
    }
  }
  const call = conf.__pregel_call;
  if (call) {
    const guarded = (func) => (...args) => guard(library.configNow(), args, undefined, () => func(...args), library);
    conf.__pregel_call = (func, ...rest) => call(guarded(func), ...rest);
  }

  if (isShown) run.emit("started", name);
  const running = attempts.run(attempt, async () => work());
  run.tasks.add(running);
  const output = await besideSiblings(run, stepOf(config), id, running, !node);
  // The subgraph no longer has the node, and has ended as if it had been approved.
  if (encloses && !run.reached) throw hold();
  // If it were stored as done, the application's next resume would run the call unapproved.
  if (isDecided && run.job.is_gate && name.endsWith(".after_model") && !run.delivered) {
    const why = "it is not this thread's graph, or its interruptOn has changed";
    const detail = `${run.job.graph} does not ask about this call: ${why}. Name the right one with --graph.`;
    run.ending = { reason: "refused", detail, code: "cannot_resume" };
    throw hold(stored.__interrupt__);
  }
  if (isShown) (run.ran.push(name), run.emit("ran", name));
  run.halted ||= (isDecided || encloses) && !run.delivered;
  return output;
}

async function through(writers, value, config) {
  for (const writer of writers) value = await writer.invoke(value, config);
  return value;
}

// Model providers refuse a chat in which a tool call has no result.
export function resultsForOpenCalls(messages, stop, ToolMessage) {
  if (!Array.isArray(messages)) return [];
  const at = messages.findLastIndex((message) => !message?.tool_call_id);
  const answered = messages.slice(at + 1).map((message) => message.tool_call_id);
  const content = `The user stopped the run before this tool call returned a result${stop.message ? `: ${stop.message}` : "."}`;
  const open = (messages[at]?.tool_calls ?? []).filter(({ id }) => !answered.includes(id));
  return open.map(({ id }) => new ToolMessage({ content, tool_call_id: id, status: "error" }));
}

function refusals(input, run, ToolMessage) {
  const last = (input.messages ?? input).findLast?.((message) => message.type === "ai");
  const calls = input.lg_tool_call ? [input.lg_tool_call] : (last?.tool_calls ?? []);
  const { message } = run.job.action;
  let content = message ? `The user rejected this tool call: ${message}` : "The user rejected this tool call.";
  if (run.pause.started && calls.length > 1) {
    content += " Its whole batch was stopped, and the other calls in it may have run.";
  }
  return { messages: calls.map(({ id, name }) => new ToolMessage({ content, name, tool_call_id: id, status: "error" })) };
}

// Every task of every graph and subgraph is made by this one method.
export function guardNodes(prototype, library) {
  if (prototype[GUARDED]) return;
  const { getNode } = prototype;
  prototype[GUARDED] = true;
  prototype.getNode = function () {
    const runnable = getNode.call(this);
    const invoke = (input, config) => guard(config, input, this, () => runnable.invoke(input, config), library);
    return runnable && Object.assign(Object.create(runnable), { invoke });
  };
}
