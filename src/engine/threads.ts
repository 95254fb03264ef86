/** What can be done to a stored thread without the code that runs it. */
import type { StepEntry } from "../journal/entries.ts";
import { TuttiError } from "../journal/error.ts";
import { corrupt, Log } from "../journal/log.ts";
import type { Row, Store, ThreadInfo, ThreadStatus, ThreadSummary } from "../journal/store.ts";
import type { Step, ThreadView } from "./api.ts";
import { assertThreadId, findThread, forget, Hold, withLog } from "./hold.ts";
import { pause, request } from "./requests.ts";
import { contentsOf } from "./result.ts";
import { appendCancel } from "./turn.ts";

/** Entries that only tidy up after a step. There are few of them between the last step of a run and its end. */
const AFTER_STEP = new Set(["route", "join", "gather", "end"]);
const PRUNABLE: ReadonlySet<ThreadStatus> = new Set(["done", "stopped", "failed"]);
const PAGE = 500;

/** A thread now, or just after one of its steps. */
export async function readThread(store: Store, id: string, stepId?: string): Promise<ThreadView> {
  const info = await findThread(store, id);
  if (stepId === undefined) return withLog(store, info, (log) => viewOf(log, info.status));
  const length = (await findStep(store, info, stepId)) + 1;
  const log = await new Log(store, info.uid).load(info, length);
  for (const row of await store.read(id, length, Math.min(info.length, length + AFTER_STEP.size + 1))) {
    if (log.ending || !AFTER_STEP.has(headOf(row, id).type)) break;
    log.take(row, id);
  }
  return viewOf(log, log.ending?.status ?? (log.length === info.length ? info.status : "running"));
}

/** A page of a thread's steps, newest first. It reads those entries alone, and rebuilds no state. */
export async function historyOf(
  store: Store,
  id: string,
  { limit = 100, before }: { limit?: number | undefined; before?: string | undefined } = {},
): Promise<Step[]> {
  const info = await findThread(store, id);
  const end = before === undefined ? info.length : await findStep(store, info, before);
  return (await store.last(id, "step", end, pageSize(limit))).map(({ position, row }) => {
    const { node, path, at, turn, messageCount } = headOf(row, id) as StepEntry;
    return { id: String(position), node, path, at: new Date(at), turn, messageCount };
  });
}

/** Makes a thread that shares the past up to the end of a step, and gives its id. */
export async function forkThread(
  store: Store,
  id: string,
  stepId: string,
  forkId: string = crypto.randomUUID(),
): Promise<string> {
  assertThreadId(forkId);
  const position = await findStep(store, await findThread(store, id), stepId);
  if (await store.fork(id, position + 1, forkId)) return forkId;
  throw new TuttiError("THREAD_EXISTS", `There is a thread "${forkId}" already. Give the fork another id, or none.`);
}

/** Stops a thread's run, whichever process has it, and withdraws its questions. A finished thread stays as it is. */
export async function cancelThread(store: Store, id: string): Promise<void> {
  assertThreadId(id);
  for (let tries = 0; (await request(store, id, { type: "cancel" })) === undefined; await pause()) {
    // A run that was started just before this call may not have stored anything yet.
    if (tries++ < 2 && !(await store.info(id))) continue;
    const hold = await Hold.take(store, id, (await findThread(store, id)).runnable, "queued");
    if (!hold) continue;
    const { ending } = hold.log;
    const over = ending?.status === "done" || (ending?.status === "stopped" && ending.reason === "cancelled");
    if (!over) appendCancel(hold);
    return hold.release(over ? undefined : "stopped");
  }
}

export async function deleteThread(store: Store, id: string): Promise<void> {
  const { uid } = await findThread(store, id);
  if (await store.delete(id)) return forget(store, uid);
  throw new TuttiError("THREAD_BUSY", `Thread "${id}" is running. Cancel it, then delete it.`);
}

/**
 * Deletes the done, stopped and failed threads that have not changed since `before`, and gives their ids. Threads that
 * are running, waiting or crashed stay, and so does all that a remaining fork shares.
 */
export async function prune(store: Store, { before, dryRun }: { before: Date; dryRun?: boolean }): Promise<string[]> {
  if (!(before instanceof Date) || Number.isNaN(before.getTime())) {
    throw new TuttiError("INVALID_INPUT", "prune needs `before`, a Date.");
  }
  const due = ({ status, updatedAt }: ThreadSummary): boolean => PRUNABLE.has(status) && updatedAt < before;
  const ids: string[] = [];
  for (let page: ThreadSummary[] | undefined; !page || page.length === PAGE; ) {
    page = await store.list({ updatedBefore: before, before: page?.at(-1)?.id, limit: PAGE });
    for (const thread of page) if (due(thread)) ids.push(thread.id);
  }
  if (dryRun) return ids;
  const deleted: string[] = [];
  for (const id of ids) if (await store.delete(id, due)) deleted.push(id);
  return deleted;
}

export function pageSize(limit: number): number {
  if (limit === Infinity || (Number.isInteger(limit) && limit >= 0)) return Math.min(limit, 2 ** 31 - 1);
  throw new TuttiError("INVALID_INPUT", "`limit` must be a whole number from 0.");
}

function viewOf(log: Log, status: ThreadStatus): ThreadView {
  const ending = log.ending?.status === status ? log.ending : undefined;
  return { status, ...contentsOf(log), usage: log.usage, ...ending };
}

async function findStep(store: Store, { id, length }: ThreadInfo, stepId: string): Promise<number> {
  const position = /^\d+$/.test(stepId) ? Number(stepId) : length;
  const [row] = position < length ? await store.read(id, position, position + 1) : [];
  if (row?.kind === "step") return position;
  const message = `Thread "${id}" has no step ${JSON.stringify(stepId)}. Take a step's id from its history.`;
  throw new TuttiError("STEP_NOT_FOUND", message);
}

/** An entry without its `data`, which needs the entries before it. */
function headOf({ data }: Row, thread: string): { type: string } {
  try {
    return typeof data === "string" ? JSON.parse(data) : data;
  } catch (cause) {
    throw corrupt(thread, "an entry cannot be read", cause);
  }
}
