// The saver under a run. It checks what the run really loads, and what it writes.
import { CONTROL } from "./guards.mjs";

export const NO_TASK = "00000000-0000-0000-0000-000000000000";
const TRIGGER = /^(branch:|join:|start:|__start__|__pregel_tasks)/;
const MOVED = "The thread has moved on since this pause was shown.";
const COLLIDED =
  "The application resumed this thread at the same moment, so the node may have run twice. Its run goes on; ours was ended.";

export function headOf(db, threadId) {
  const sql = `SELECT checkpoint_id AS id, CAST(metadata AS TEXT) AS metadata FROM checkpoints
    WHERE thread_id = ? AND checkpoint_ns = '' ORDER BY checkpoint_id DESC LIMIT 1`;
  const row = db.prepare(sql).get(threadId);
  return { id: row?.id ?? null, metadata: JSON.parse(row?.metadata ?? "{}") };
}

export function guardedSaver(graph, db, run) {
  const { job, pause } = run;
  const [checked, hidden] = [new Set(), new Set(job.unrouted)];
  let head = job.head;

  function abort(reason, detail) {
    [run.ending, run.halted, run.aborted] = [{ reason, detail }, true, true];
    throw new Error(detail);
  }

  function checkLoaded(ns, saved) {
    const places = pause ? [...pause.within, pause] : [];
    const expected = { "": job.head, ...Object.fromEntries(places.map((p) => [p.ns, p.checkpoint_id])) };
    if (ns in expected && expected[ns] !== (saved?.checkpoint.id ?? null)) abort("stale", MOVED);
    if (ns !== pause?.ns) return;
    if (!pause.started && saved.pendingWrites.some(([id]) => id !== NO_TASK)) abort("stale", MOVED);
    if (pause.kind === "unfinished") return;
    const own = Object.fromEntries(saved.pendingWrites.filter(([id]) => id === pause.tasks[0].id).map((w) => w.slice(1)));
    const hasOutput = Object.keys(own).some((channel) => !CONTROL.includes(channel));
    const isAsked = !pause.interrupt_id || [own.__interrupt__].flat().some((each) => each?.id === pause.interrupt_id);
    if (hasOutput !== pause.has_output || (own.__resume__?.length ?? 0) !== pause.answers || !isAsked) abort("stale", MOVED);
  }

  // A node may have had its effect, and left no trace. Nothing more may start, or be stored.
  async function storing(write) {
    try {
      return await write();
    } catch (error) {
      if (!run.aborted) [run.loss, run.halted] = [run.loss || `The run's result could not be stored. ${error}`, true];
      throw error;
    }
  }

  class GuardedSaver extends graph.SqliteSaver {
    run = run;
    addedWrites = []; // loaded as if they were stored with the thread's head

    async getTuple(config) {
      const saved = await super.getTuple(config);
      const { checkpoint_ns: ns = "", checkpoint_id: id } = config.configurable;
      if (!id && !checked.has(ns)) (checked.add(ns), checkLoaded(ns, saved));
      if (!saved) return saved;
      const stored = new Map();
      for (const [task, ...write] of saved.pendingWrites) stored.set(task, [...(stored.get(task) ?? []), write]);
      if (job.action.kind !== "fork") for (const entry of stored) run.stored.set(...entry);
      // An old bare answer would answer the next question too; unrouted output would count as finished.
      // A past step is shown, and so is forked, as it was before it was edited.
      const isPast = job.action.kind === "fork" && job.action.checkpoint_id !== job.head;
      const isHidden = ([task, channel]) =>
        task === NO_TASK ? (isPast && !TRIGGER.test(channel)) || channel === "__resume__" : hidden.has(task) && !CONTROL.includes(channel);
      return { ...saved, pendingWrites: [...saved.pendingWrites.filter((write) => !isHidden(write)), ...this.addedWrites] };
    }

    checkAlone() {
      if (headOf(db, job.thread_id).id === head) return;
      if (run.delivered || run.ran.length) abort("collided", COLLIDED);
      abort("stale", MOVED);
    }

    async put(config, checkpoint, metadata, ...rest) {
      if (run.aborted) throw new Error(run.ending.detail);
      const isRoot = !config.configurable.checkpoint_ns;
      if (isRoot) this.checkAlone();
      metadata = { ...run.metadata, ...metadata, hitl_written_at: new Date().toISOString(), hitl_entry: job.entry || undefined };
      for (const key of graph.spec.secrets) delete metadata[key];
      if (job.action.kind === "stop") {
        const kept = Object.entries(checkpoint.channel_values).filter(([key]) => !TRIGGER.test(key));
        checkpoint = { ...checkpoint, id: run.nextId(), channel_values: { ...Object.fromEntries(kept), __pregel_tasks: [] } };
      }
      if (run.isCopying) checkpoint = { ...checkpoint, id: run.nextId() };
      const saved = await storing(() => super.put(config, checkpoint, metadata, ...rest));
      if (isRoot) head = checkpoint.id;
      return saved;
    }

    async putWrites(config, writes, task) {
      const isLateError = run.loss && writes.some(([channel]) => channel === "__error__") && !run.failed.has(task);
      if (run.silent.has(task) || run.aborted || isLateError || !task.includes("-")) return;
      await storing(() => this.#putWrites(config, writes, task));
    }

    // One transaction: a crash between its parts would lose the output of a node that has run.
    async #putWrites(config, writes, task) {
      const statements = [];
      const later = { prepare: (sql) => db.prepare(sql), transaction: (work) => (rows) => statements.push(() => work(rows)) };
      const put = (writes) => super.putWrites.call(Object.assign(Object.create(this), { db: later }), config, writes, task);
      if (hidden.has(task)) {
        const { thread_id, checkpoint_ns, checkpoint_id } = config.configurable;
        const where = "thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ? AND task_id = ? AND idx >= 0";
        statements.push(() => db.prepare(`DELETE FROM writes WHERE ${where}`).run(thread_id, checkpoint_ns, checkpoint_id, task));
      }
      const channels = writes.map(([channel]) => channel);
      // A node that returns nothing leaves only its answer, and would look as if it still asked.
      if (task !== NO_TASK && channels.every((channel) => channel === "__resume__")) {
        writes = [...writes, ["__no_writes__", null]];
      }
      await put(writes);
      if (channels.includes("__error__") && channels.some((channel) => !CONTROL.includes(channel))) {
        await put(writes.filter(([c]) => c === "__resume__" || c === "__error__"));
      }
      db.transaction(() => statements.forEach((statement) => statement()))();
      hidden.delete(task);
    }
  }
  return new GuardedSaver(db, graph.sample.checkpointer?.serde);
}
