import type { Entry } from "../journal/entries.ts";
import { Fold } from "../journal/fold.ts";
import { memoryStore } from "../journal/memory-store.ts";
import { kindOf } from "../journal/rows.ts";
import type { Store, StoredStatus, ThreadStatus } from "../journal/store.ts";
import type { Host, Thread } from "./api.ts";
import { Handle } from "./handle.ts";
import type { Journal } from "./hold.ts";
import type { Plan } from "./plan.ts";
import type { Binding } from "./result.ts";

/**
 * The thread of a run that names none. Nobody can reach it before the run has given its result, so that run writes to
 * a bare fold, with no lease. It moves into a store of its own if its handle is ever used.
 */
export class Unstored implements Binding, Journal {
  readonly plan: Plan;
  readonly host: Host;
  readonly deps: unknown;
  log = new Fold();
  status: ThreadStatus = "running";
  #id: string | undefined;
  #uid: string | undefined;
  #thread: Thread | undefined;
  #store: Store | undefined;

  constructor(plan: Plan, host: Host, deps: unknown) {
    this.plan = plan;
    this.host = host;
    this.deps = deps;
  }

  get stored(): boolean {
    return false;
  }

  get written(): boolean {
    return true;
  }

  get id(): string {
    this.#id ??= crypto.randomUUID();
    return this.#id;
  }

  get uid(): string {
    this.#uid ??= crypto.randomUUID();
    return this.#uid;
  }

  get thread(): Thread {
    this.#thread ??= new Handle(this);
    return this.#thread;
  }

  get store(): Store {
    if (this.#store) return this.#store;
    const { id, uid, status, log, plan } = this;
    const now = new Date();
    const thread = { id, uid, runnable: plan.definition.name, status, createdAt: now, updatedAt: now };
    const rows = log.turn.entries.map((entry) => ({ kind: kindOf(entry), data: entry }));
    this.#store = memoryStore();
    // A store in memory has the thread as soon as the call returns.
    this.#store.insert({ ...thread, length: rows.length, held: false }, rows);
    // The store alone holds the entries now, so deleting the thread frees them.
    this.log = new Fold();
    return this.#store;
  }

  listen(): void {}

  append(entry: Entry): number {
    return this.log.apply(entry);
  }

  commit(): undefined {}

  release(status?: StoredStatus): undefined {
    this.status = status as ThreadStatus;
  }
}
