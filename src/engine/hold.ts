/** Getting at a stored thread: its log for a reader, and its lease too for a writer. */
import type { Entry } from "../journal/entries.ts";
import { TuttiError } from "../journal/error.ts";
import type { Fold } from "../journal/fold.ts";
import { Log } from "../journal/log.ts";
import type { Lease, Store, StoredStatus, ThreadInfo, ThreadStatus, Writer } from "../journal/store.ts";

const HOT_THREADS = 256;
const HOT_BYTES = 64 * 1024 * 1024;
const MAX_ID_LENGTH = 512;

/** Recently used logs, oldest first, so that a late turn costs what an early one does. One in use is not here. */
const hot = new WeakMap<Store, { logs: Map<string, Log>; bytes: number }>();

function checkOut(store: Store, uid: string): Log {
  const cache = hot.get(store);
  const log = cache?.logs.get(uid);
  if (!cache || !log) return new Log(store, uid);
  cache.logs.delete(uid);
  cache.bytes -= log.bytes;
  return log;
}

function checkIn(store: Store, log: Log): void {
  const cache = hot.get(store) ?? { logs: new Map<string, Log>(), bytes: 0 };
  hot.set(store, cache);
  if (cache.logs.has(log.uid)) checkOut(store, log.uid);
  cache.logs.set(log.uid, log);
  cache.bytes += log.bytes;
  for (const uid of cache.logs.keys()) {
    if (cache.logs.size === 1 || (cache.logs.size <= HOT_THREADS && cache.bytes <= HOT_BYTES)) break;
    checkOut(store, uid);
  }
}

/** Drops a deleted thread from memory. */
export const forget = (store: Store, uid: string): void => void checkOut(store, uid);

/** Reads a thread as it stands. */
export async function withLog<T>(store: Store, info: ThreadInfo, read: (log: Log) => T): Promise<T> {
  const log = await checkOut(store, info.uid).load(info);
  const result = read(log);
  checkIn(store, log);
  return result;
}

export function assertThreadId(id: unknown): void {
  if (typeof id === "string" && id !== "" && id.length <= MAX_ID_LENGTH && !/[\p{Cc}\p{Cs}]/u.test(id)) return;
  const message = `A thread's id must be text of 1 to ${MAX_ID_LENGTH} characters, with no control characters.`;
  throw new TuttiError("INVALID_INPUT", message);
}

/** A thread that must exist, and must be `runnable`'s if that is given. */
export async function findThread(store: Store, id: string, runnable?: string): Promise<ThreadInfo> {
  assertThreadId(id);
  const info = await store.info(id);
  if (!info) throw notFound(id);
  if (runnable !== undefined && info.runnable !== runnable) throw mismatch(info, runnable);
  return info;
}

/** Where a run writes, from its start until it gives the thread back. */
export interface Journal {
  readonly log: Fold;
  /** Random, and never reused. */
  readonly uid: string;
  /** The stored status from before. A crashed thread is stored as running. */
  readonly status: ThreadStatus;
  /** Whether anything has been appended. */
  readonly written: boolean;
  /** Says who hears from the store. Until a run does, requests go unanswered, and their senders try again. */
  listen(writer: Writer): void;
  append(entry: Entry): number;
  commit(sync: boolean): Promise<void> | undefined;
  /** Give a status whenever anything was appended. */
  release(status?: StoredStatus, keepHot?: boolean): Promise<void> | undefined;
}

class Relay implements Writer {
  writer: Writer | undefined = undefined;

  async onRequest(request: string): Promise<string | undefined> {
    return this.writer?.onRequest(request);
  }

  onLost(error: TuttiError): void {
    this.writer?.onLost(error);
  }
}

/** A thread's lease and its log. */
export class Hold implements Journal {
  readonly lease: Lease;
  readonly log: Log;
  private readonly relay: Relay;
  private readonly store: Store;

  /** Undefined when another writer has the thread. `create` takes a new one too, and `queued` one that waits for a worker. */
  static async take(store: Store, id: string, runnable: string, also?: "create" | "queued"): Promise<Hold | undefined> {
    const relay = new Relay();
    const lease = await store.claim(id, runnable, relay, also === "queued");
    if (!lease) return undefined;
    const { info } = lease;
    try {
      if (info.length === 0 && also !== "create") throw notFound(id);
      if (info.runnable !== runnable) throw mismatch(info, runnable);
      const log = checkOut(store, info.uid);
      if (log.length < info.length) await log.load(info);
      return new Hold(store, lease, log, relay);
    } catch (error) {
      await lease.release().catch(() => {});
      throw error;
    }
  }

  private constructor(store: Store, lease: Lease, log: Log, relay: Relay) {
    this.store = store;
    this.lease = lease;
    this.log = log;
    this.relay = relay;
  }

  get uid(): string {
    return this.log.uid;
  }

  get status(): ThreadStatus {
    const { status } = this.lease.info;
    return status === "crashed" ? "running" : status;
  }

  get written(): boolean {
    return this.log.length > this.lease.info.length;
  }

  listen(writer: Writer): void {
    this.relay.writer = writer;
  }

  append(entry: Entry): number {
    return this.log.append(this.lease, entry);
  }

  commit(sync: boolean): Promise<void> | undefined {
    return this.lease.commit(sync);
  }

  /** A log whose rows did not reach the store is not kept. */
  async release(status?: StoredStatus, keepHot = true): Promise<void> {
    await this.lease.release(status);
    if (keepHot && this.log.length > 0) checkIn(this.store, this.log);
  }
}

const notFound = (id: string): TuttiError =>
  new TuttiError(
    "THREAD_NOT_FOUND",
    `There is no thread "${id}" in this store. Check the id, and that this is the kernel or store that ran it.`,
  );

const mismatch = ({ id, runnable }: ThreadInfo, wanted: string): TuttiError =>
  new TuttiError(
    "THREAD_MISMATCH",
    `Thread "${id}" belongs to "${runnable}", not to "${wanted}". Open it with "${runnable}", or use another id.`,
  );
