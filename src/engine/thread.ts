import { TuttiError } from "../journal/error.ts";
import { sqliteStore } from "../journal/sqlite/store.ts";
import type { Store } from "../journal/store.ts";
import type { Host, Result, Run, RunOptions, Thread, ThreadOptions } from "./api.ts";
import type { Channel } from "./channel.ts";
import { bind, Handle } from "./handle.ts";
import { assertThreadId } from "./hold.ts";
import { runTurn, runUnstored } from "./launch.ts";
import { checkOptions, RESUME_OPTIONS } from "./limits.ts";
import type { Plan } from "./plan.ts";
import type { Binding } from "./result.ts";
import { toRun } from "./run.ts";
import { Unstored } from "./unstored.ts";

const RUN_OPTIONS = ["thread", "kernel", "deps", "whenBusy", ...RESUME_OPTIONS];
const WHEN_BUSY = [undefined, "refuse", "queue", "interrupt"];

let defaultStore: Store | undefined;

/** What serves a run that names no kernel. */
export const defaultHost: Host = {
  get store(): Store {
    defaultStore ??= sqliteStore(".tutti/threads.db");
    return defaultStore;
  },
};

/** Starts a turn, on the named thread or on one that lives as long as its handle. */
export const startRun = (plan: Plan, input: unknown, options: RunOptions = {}): Run =>
  toRun(start.bind(undefined, plan, input, options));

function start(plan: Plan, input: unknown, given: RunOptions, channel: Channel): Promise<Result> {
  const options = checkOptions(given, RUN_OPTIONS, "run");
  const { thread, kernel, deps, whenBusy } = given;
  if (!WHEN_BUSY.includes(whenBusy)) {
    throw new TuttiError("INVALID_INPUT", '`whenBusy` must be "refuse", "queue" or "interrupt".');
  }
  if (thread !== undefined) return runTurn(bindStored(plan, thread, given), channel, input, options);
  return runUnstored(new Unstored(plan, hostOf(kernel), deps), channel, input, options);
}

export const openThread = (plan: Plan, id: string, options: ThreadOptions): Thread =>
  bindStored(plan, id, options).thread;

function bindStored(plan: Plan, id: string, { kernel, deps }: ThreadOptions): Binding {
  assertThreadId(id);
  const host = hostOf(kernel);
  return bind({ plan, host, store: host.store, stored: true, id, deps });
}

/** The store behind a handle, which is its own for a run with no thread. Undefined for anything but a handle. */
export const storeOf = (thread: Thread): Store | undefined =>
  thread instanceof Handle ? Handle.bindingOf(thread).store : undefined;

export function hostOf(kernel: Host | undefined): Host {
  if (kernel === undefined || "store" in Object(kernel)) return kernel ?? defaultHost;
  throw new TuttiError("INVALID_INPUT", "`kernel` must come from kernel({ store, models }).");
}
