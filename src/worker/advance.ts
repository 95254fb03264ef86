import { setMaxListeners } from "node:events";
import type { Host, Runnable } from "../engine/api.ts";
import { positionOf } from "../engine/channel.ts";
import { HandedOver } from "../engine/ending.ts";
import type { RunEvent } from "../engine/events.ts";
import { Hold } from "../engine/hold.ts";
import { resumeHeld } from "../engine/launch.ts";
import { toRun } from "../engine/run.ts";
import { stringify } from "../journal/codec.ts";
import { messageOf, storeError, TuttiError } from "../journal/error.ts";
import type { Sender } from "../journal/postgres/broadcast.ts";
import type { Jobs } from "../journal/postgres/jobs.ts";
import { isLive } from "../server/runner.ts";
import { bind } from "./binding.ts";

/** A run fails once this many workers in a row have died in it with nothing recorded in between. */
const MAX_DEATHS = 4;
/** From this many on, a worker tries one such run at a time, so that those which only died beside it get past. */
const SUSPECT_DEATHS = 2;

export interface Surroundings {
  readonly kernel: Host;
  readonly jobs: Jobs;
  readonly news: Sender;
  deps(thread: string): unknown;
  report(error: unknown, thread?: string): void;
}

const isStoreFault = ({ code }: TuttiError): boolean => /^(STORE_|LEASE_LOST)/.test(code);

/** What a worker does with a job. */
export class Advancer {
  running = 0;
  private readonly around: Surroundings;
  private readonly leaving = new AbortController();
  /** The thread that is on trial, until it records something. */
  private suspect: string | undefined;

  constructor(around: Surroundings) {
    this.around = around;
    setMaxListeners(0, this.leaving.signal);
  }

  /** Each run finishes the calls that it has begun, and goes back into the queue. */
  handOver(): void {
    this.leaving.abort();
  }

  /** Runs the thread as far as it goes, if it is due. It rejects when the store fails, and the job is then repeated. */
  async advance(runnable: Runnable<unknown>, id: string): Promise<void> {
    this.running++;
    try {
      const hold = await this.take(runnable, id);
      if (hold) await this.resume(runnable, id, hold);
    } finally {
      this.running--;
      if (this.suspect === id) this.suspect = undefined;
    }
  }

  /** The lease of a thread that is queued or crashed. Only under it can that be known. */
  private async take({ name }: Runnable<unknown>, id: string): Promise<Hold | undefined> {
    const { kernel, jobs } = this.around;
    let hold: Hold | undefined;
    try {
      hold = await Hold.take(kernel.store, id, name, "queued");
    } catch (error) {
      const { code } = error as TuttiError;
      if (code === "THREAD_NOT_FOUND" || code === "THREAD_MISMATCH") return undefined;
      this.around.report(error, id);
      if (code !== "STORE_CORRUPT") throw error;
      // Nothing can be appended to a journal that cannot be read, but it must leave the queue.
      const lease = await kernel.store.claim(id, name, { onRequest: async () => undefined, onLost() {} }, true);
      return void (await lease?.release("failed"));
    }
    if (!hold) return void (await jobs.lookAgain(id));
    const { status } = hold.lease.info;
    return status === "running" || status === "crashed" ? hold : void (await hold.release());
  }

  private async resume(runnable: Runnable<unknown>, id: string, hold: Hold): Promise<void> {
    const { kernel, news, report } = this.around;
    const { length, status } = hold.lease.info;
    let deps: unknown;
    try {
      if (status === "crashed" && !(await this.mayTakeOver(id))) return await hold.release();
      deps = await this.depsOf(id);
    } catch (error) {
      return this.fail(id, hold, error as TuttiError);
    }
    const binding = bind(runnable, id, kernel, deps, this.leaving.signal);
    let position = length;
    try {
      for await (const event of toRun((channel) => resumeHeld(binding, hold, channel, {}))) {
        position = positionOf(event) ?? position;
        if (this.suspect === id && position > length) this.suspect = undefined;
        this.tell(id, position, event);
      }
    } catch (error) {
      if (error instanceof HandedOver) return;
      if (!hold.log.ending && !isStoreFault(error as TuttiError))
        return this.refused(runnable, id, length, error as TuttiError);
      report(error, id);
      news.send(id, stringify({ position: hold.log.length }), false);
      // A run that never reached its first commit has left no job in place of the one that ends here.
      await this.around.jobs.lookAgain(id);
    }
  }

  /** Counts a death. False when the thread must wait for its trial; throws when it has had its last. */
  private async mayTakeOver(id: string): Promise<boolean> {
    const { jobs } = this.around;
    const deaths = await jobs.deaths(id);
    if (deaths >= MAX_DEATHS) {
      const message =
        `${deaths} workers in a row died or froze at the same point of this run. Look in their logs for code that ` +
        "exits, runs out of memory or blocks the event loop. Fix it, then resume the thread.";
      throw new TuttiError("WORKER_DIED", message);
    }
    if (this.leaving.signal.aborted || (deaths >= SUSPECT_DEATHS && this.suspect !== undefined)) return false;
    if (deaths >= SUSPECT_DEATHS) this.suspect = id;
    await jobs.noteDeaths(id, deaths);
    return true;
  }

  private async depsOf(id: string): Promise<unknown> {
    try {
      return await this.around.deps(id);
    } catch (cause) {
      const message = `The worker's \`deps\` failed: ${messageOf(cause)}. Fix the cause, then resume the thread.`;
      throw new TuttiError("NODE_FAILED", message, { cause });
    }
  }

  /** A refused resume records nothing, and nobody is there to be told, so the thread would come back for ever. */
  private async refused(runnable: Runnable<unknown>, id: string, length: number, error: TuttiError): Promise<void> {
    const hold = await this.take(runnable, id);
    if (hold?.log.length === length) return this.fail(id, hold, error);
    this.around.report(error, id);
    await hold?.release();
  }

  /** Ends the turn as failed, unless the fault is the store's, which another try may find mended. */
  private async fail(id: string, hold: Hold, error: TuttiError): Promise<void> {
    this.around.report(error, id);
    if (isStoreFault(error)) return hold.release();
    hold.append({ type: "end", ending: { status: "failed", error: storeError(error) }, ms: 0 });
    await hold.release("failed");
  }

  private tell(id: string, position: number, event: RunEvent): void {
    const { news, report } = this.around;
    try {
      news.send(id, stringify(isLive(event) ? { position, event } : { position }), isLive(event));
    } catch (error) {
      // What `ctx.emit` was given cannot cross between processes.
      report(error, id);
    }
  }
}
