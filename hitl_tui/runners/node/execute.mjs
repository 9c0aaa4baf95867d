// Checks a job, carries it out, and reports what happened.
import { stateKeys } from "./describe.mjs";
import { resultsForOpenCalls, runs } from "./guards.mjs";
import { hooks } from "./hook.mjs";
import { idsAfter } from "./ids.mjs";
import { STARTED_HERE, checkNeeds } from "./needs.mjs";
import { NO_TASK, guardedSaver, headOf } from "./saver.mjs";
import { withTypes } from "./values.mjs";

const [MS_BEFORE, MS_DURING] = [20_000, 600_000];
const leases = new Map();

export const releaseLeases = () => leases.forEach((lease) => lease.close());

function checkKeys(given, known, what) {
  const unknown = Object.keys(given).find((key) => !known.includes(key));
  if (unknown) throw new Error(`${what} has no field "${unknown}". It has ${known.join(", ")}.`);
}

export async function check(graph, job, lease) {
  if (!graph.project.driver) throw new Error("JavaScript graphs run only on a SQLite database.");
  if (job.pause?.is_relayed && job.action.kind === "resume") {
    const from = "a graph that the node calls elsewhere, on another thread or with no checkpointer";
    const why = `This question comes from ${from}. An answer given here would not reach it. Answer it in the application.`;
    throw Object.assign(new Error(why), { refusal: "cannot_resume" });
  }
  if (!leases.has(lease)) {
    // A read lock, which keeps the desk's claims alive while we run; see backends/sqlite/lease.py.
    leases.set(lease, graph.open(`${graph.project.db}.hitl/${lease}`).exec("BEGIN"));
    leases.get(lease).prepare("SELECT * FROM sqlite_master").all();
  }
  const db = graph.open(graph.project.db, { timeout: MS_BEFORE });
  try {
    const saver = new graph.SqliteSaver(db);
    saver.setup();
    db.exec("BEGIN IMMEDIATE; ROLLBACK");
    const { kind, value, update, checkpoint_id } = job.action;
    if (kind !== "stop") checkNeeds(graph, headOf(db, job.thread_id).metadata);
    const keys = stateKeys(graph.sample);
    if (kind === "start" && value === null) throw new Error("The input cannot be null.");
    if (kind === "start" && keys) checkKeys(value, keys, "The graph's input");
    if (update) {
      checkKeys(update, keys ?? [], "The state");
      const saved = await saver.getTuple({ configurable: { thread_id: job.thread_id, checkpoint_id } });
      if (kind !== "fork" && saved.pendingWrites.some(([task, channel]) => /^[0-]+-0+$/.test(task) && channel !== "__resume__")) {
        throw new Error("LangGraph.js keeps only one state edit for each step, and this step has one.");
      }
      for (const [key, edit] of Object.entries(update)) {
        try {
          const channel = graph.sample.channels[key].fromCheckpoint(saved.checkpoint.channel_values[key]);
          channel.update([structuredClone(edit)]);
        } catch (error) {
          throw new Error(`The edit does not fit: ${error.name}: ${error.message}`);
        }
      }
    }
  } finally {
    db.close();
  }
}

function lineOf(error) {
  try {
    return `${error?.name}: ${error?.message ?? error}`.toWellFormed();
  } catch {
    return "An error whose text cannot be printed";
  }
}

// Only this report can say that nothing was sent. The desk takes any error for doubt.
export async function execute(graph, job, emit) {
  const { action } = job;
  const pause = action.kind === "fork" ? null : job.pause;
  const run = { job, pause, emit, ran: [], stored: new Map(), inProgress: new Map(), delivered: false };
  Object.assign(run, { silent: new Set(), failed: new Set(), tasks: new Set() });
  let db, config, instance;
  try {
    db = graph.open(graph.project.db, { timeout: MS_DURING });
    const { metadata } = headOf(db, job.thread_id);
    run.nextId = idsAfter(db.prepare("SELECT max(checkpoint_id) FROM checkpoints WHERE thread_id = ?").pluck().get(job.thread_id));
    config = graph.config(job.thread_id, metadata);
    instance = await graph.instance(config);
    const { thread_id, ...restored } = config.configurable;
    run.metadata = { ...Object.fromEntries(Object.entries(restored).filter(([key]) => key in metadata)), graph_id: metadata.graph_id ?? job.graph };
    if (!job.head || STARTED_HERE in metadata) run.metadata[STARTED_HERE] = true;
    instance.checkpointer = guardedSaver(graph, db, run);
  } catch (error) {
    db?.close();
    return { ending: { reason: "refused", detail: lineOf(error) } };
  }
  let failure = {};
  runs.set(job.thread_id, run);
  hooks.hasRun = true;
  try {
    await act(instance, config, run, graph);
    instance.checkpointer.checkAlone();
  } catch (error) {
    failure = { error: lineOf(error), traceback: String(error?.stack ?? "").toWellFormed() };
  }
  await Promise.allSettled(run.tasks);
  runs.delete(job.thread_id);
  db.close();
  const is_cancelled = run.cancelled && !failure.error;
  if (run.pause?.tasks.length && action.kind !== "stop" && !(run.reached || failure.error || is_cancelled)) {
    const detail = `The code no longer fits at ${run.pause.tasks[0].node}. Put it back to go on.`;
    run.ending ??= { reason: "refused", detail, code: "cannot_resume" };
  }
  const { ran, delivered, halted, ending, loss } = run;
  return { ran, delivered, halted, ending, loss, is_cancelled, ...(run.aborted ? {} : failure) };
}

async function act(graph, config, run, { Command, ToolMessage }) {
  const { action, by, detail } = run.job;
  if (action.kind === "stop") {
    await graph.checkpointer.getTuple({ configurable: { ...config.configurable, checkpoint_ns: run.pause.ns } });
    Object.assign(run.metadata, { hitl_rejected: action.message, hitl_rejected_by: by });
    const { values } = await graph.getState(config);
    for (const [key, messages] of Object.entries(values ?? {})) {
      const results = graph.channels[key] ? resultsForOpenCalls(messages, action, ToolMessage) : [];
      const kept = graph.channels[key]?.lc_graph_name === "LastValue" ? messages : [];
      if (results.length) graph.checkpointer.addedWrites.push([NO_TASK, key, [...kept, ...results]]);
    }
    await graph.updateState(config, null, "__end__");
    run.delivered = true;
    return;
  }
  const { checkpoint_id } = action;
  const goesBack = action.kind === "fork" && checkpoint_id !== run.job.head;
  if (goesBack) config = { ...config, configurable: { ...config.configurable, checkpoint_id } };
  // At the head, LangGraph would run in place, over the old answers.
  else if (action.kind === "fork") {
    run.isCopying = true;
    await graph.updateState(config, null, "__copy__");
    run.isCopying = false;
  }
  // The guard hands the answer to its one task. An edit names an interrupt only so as to resume.
  const resume = goesBack ? undefined : { ["0".repeat(32)]: null };
  let input = action.update ? new Command({ update: await typedUpdate(graph, config, action.update), resume }) : null;
  if (action.kind === "start") input = action.value;
  const options = { ...config, durability: "sync", streamMode: [detail === "tokens" ? "messages" : "custom"], subgraphs: true };
  if (run.job.is_one_step) options.interruptBefore = "*";
  for await (const [, mode, chunk] of await graph.stream(input, options)) {
    if (mode === "messages" && chunk[0].type === "ai" && chunk[0].text) run.emit("token", chunk[0].text);
  }
}

// What goes through a reducer is an addition to the field, and not an edited copy of it.
async function typedUpdate(graph, config, update) {
  const stored = (await graph.checkpointer.getTuple(config)).checkpoint.channel_values;
  const isCopy = (key) => graph.channels[key].lc_graph_name === "LastValue";
  return Object.fromEntries(Object.entries(update).map(([key, value]) => [key, isCopy(key) ? withTypes(value, stored[key]) : value]));
}
