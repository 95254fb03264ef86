/** Dealing with a thread that another run holds, in this process or in any other. */
import { reviveError } from "../journal/error.ts";
import { Log } from "../journal/log.ts";
import type { Store } from "../journal/store.ts";
import type { Result, ResumeOptions, RunOptions } from "./api.ts";
import type { Channel } from "./channel.ts";
import { endEvent, HandedOver } from "./ending.ts";
import type { RunEvent } from "./events.ts";
import { findThread, Hold } from "./hold.ts";
import { pause, type Request, request } from "./requests.ts";
import { type Binding, resultOf, type Settled } from "./result.ts";
import type { Session } from "./session.ts";
import { cancelThread } from "./threads.ts";

/** By thread: the run that holds it in this process, and the last of the runs that are queued for it. */
const locals = new WeakMap<Store, { sessions: Map<string, Session>; queues: Map<string, Promise<unknown>> }>();

function localsOf(store: Store): NonNullable<ReturnType<typeof locals.get>> {
  const found = locals.get(store) ?? { sessions: new Map(), queues: new Map() };
  locals.set(store, found);
  return found;
}

export function register(session: Session): void {
  const { store, id } = session.binding;
  const { sessions } = localsOf(store);
  const leave = (): unknown => sessions.get(id) === session && sessions.delete(id);
  sessions.set(id, session);
  session.result.then(leave, leave);
}

/** Takes the thread once it is free, in the order of asking within this process. Undefined if the signal aborts first. */
export async function waitForTurn(binding: Binding, { whenBusy, signal }: RunOptions): Promise<Hold | undefined> {
  const { store, id, plan } = binding;
  const { sessions, queues } = localsOf(store);
  const ahead = whenBusy === "queue" ? queues.get(id) : undefined;
  const mine = (async () => {
    await unlessAborted(ahead, signal);
    do {
      const hold = await Hold.take(store, id, plan.definition.name, "create");
      if (hold || signal?.aborted) return hold;
      // Another Runnable's thread is refused, not cancelled.
      const info = (await store.info(id)) && (await findThread(store, id, plan.definition.name));
      if (whenBusy === "interrupt" && (await request(store, id, { type: "cancel" })) !== undefined) continue;
      // A thread that waits for a worker has no writer to ask.
      if (whenBusy === "interrupt" && info?.status === "running") await cancelThread(store, id);
      await unlessAborted((whenBusy === "queue" && sessions.get(id)?.result) || pause(), signal);
    } while (!signal?.aborted);
    return undefined;
  })();
  const place: Promise<unknown> = Promise.allSettled([ahead, mine]).then(
    () => queues.get(id) === place && queues.delete(id),
  );
  if (whenBusy === "queue") queues.set(id, place);
  return mine;
}

/**
 * Hands an answer to the run that holds the thread, and follows that run to its end. Undefined when no run took the
 * answer, and `"crashed"` when its process died after it had.
 */
export async function answerRunning(
  binding: Binding,
  channel: Channel,
  answer: Request,
  { signal }: ResumeOptions,
): Promise<Result | "crashed" | undefined> {
  const { store, id, plan } = binding;
  const local = localsOf(store).sessions.get(id);
  const events = channel.readers.length > 0 ? local?.channel.read(local.result) : undefined;
  const cancel = (): void => void request(store, id, { type: "cancel" }).catch(() => {});
  try {
    const position = await request(store, id, answer);
    if (position === undefined) return undefined;
    channel.send({ type: "start", path: plan.path, thread: id }, position);
    if (binding.handOver?.aborted) throw new HandedOver(id);
    if (signal?.aborted) cancel();
    signal?.addEventListener("abort", cancel);
    if (!local || local.log.length <= position) return await followStored(binding, channel, position);
    if (events) await forward(events, channel);
    return { ...(await local.result), thread: binding.thread };
  } finally {
    signal?.removeEventListener("abort", cancel);
    events?.return?.();
  }
}

/** The result of a run that has ended already, told as if it had just happened. */
export function tell(binding: Binding, channel: Channel, log: Log, ending: Settled): Result {
  const result = resultOf(binding, log, ending);
  channel.send({ type: "start", path: binding.plan.path, thread: binding.id }, log.length);
  channel.send(endEvent(binding, result));
  return result;
}

async function forward(events: AsyncIterable<RunEvent>, channel: Channel): Promise<void> {
  for await (const event of events) {
    if (event.type !== "start") channel.send(event);
    await channel.backlog();
  }
}

/** Reads on from `position` to the end of the run that wrote it. */
async function followStored(binding: Binding, channel: Channel, position: number): Promise<Result | "crashed"> {
  const { store, id } = binding;
  let info = await findThread(store, id);
  const log = await new Log(store, info.uid).load(info, position + 1);
  for (; ; info = await findThread(store, id)) {
    for (const row of await store.read(id, log.length, info.length)) {
      const entry = log.take(row, id);
      if (entry.type !== "end") continue;
      if (entry.ending.status === "failed") throw reviveError(entry.ending.error);
      const result = resultOf(binding, log, entry.ending);
      channel.send(endEvent(binding, result));
      return result;
    }
    if (!info.held) return "crashed";
    await pause();
  }
}

function unlessAborted(wait: Promise<unknown> | undefined, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => {
      signal?.removeEventListener("abort", done);
      resolve();
    };
    signal?.addEventListener("abort", done);
    Promise.resolve(signal?.aborted ? undefined : wait).then(done, done);
  });
}
