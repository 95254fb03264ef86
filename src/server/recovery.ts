import type { Runnable } from "../engine/api.ts";
import { Hold } from "../engine/hold.ts";
import { storeError, TuttiError } from "../journal/error.ts";
import type { Store, ThreadInfo } from "../journal/store.ts";
import type { LocalOptions, LocalRunner } from "./local-runner.ts";

/** A dead process's leases may outlive it by seconds, and another server can die at any time, so once is not enough. */
const SWEEP_MS = 5000;
const TRIAL_MS = 500;
const SWEEP_PAGE = 100;
/** A run fails once this many resumes in a row have ended with the process, and recorded nothing. */
const MAX_TRIES = 3;

/** Resumes the threads whose process has died, and gives up on those that kill it. */
export class Recovery {
  private readonly runner: LocalRunner;
  private readonly options: LocalOptions;
  /** Crashed threads that refused to resume, and the code that they refused. New code gets a new try. */
  private readonly refused = new Map<string, Runnable<unknown>>();
  private readonly resumed = new Set<ThreadInfo>();
  /** The thread that is on its last try. There is one at a time, so those that only died beside it get past. */
  private suspect: ThreadInfo | undefined;
  private timer = setTimeout(() => this.sweep(), 0);

  constructor(runner: LocalRunner, options: LocalOptions) {
    this.runner = runner;
    this.options = options;
  }

  /** An orderly stop is not the fault of the runs that it cuts off. */
  stop(): void {
    clearTimeout(this.timer);
    for (const thread of this.resumed) this.acquit(thread);
  }

  private async sweep(): Promise<void> {
    const { runner, suspect } = this;
    const { kernel, report } = this.options;
    try {
      if (suspect && (await kernel.store.info(suspect.id))?.length !== suspect.length) this.suspect = undefined;
      for (let before: string | undefined, more = true; more && runner.hasRoom; ) {
        const page = await kernel.store.list({ status: "crashed", before, limit: SWEEP_PAGE });
        await Promise.all(page.map(({ id }) => this.recover(id).catch((error) => report(error, id))));
        [before, more] = [page.at(-1)?.id, page.length === SWEEP_PAGE];
      }
    } catch (error) {
      if (!runner.draining) report(error);
    }
    if (!runner.draining) this.timer = setTimeout(() => this.sweep(), this.suspect ? TRIAL_MS : SWEEP_MS).unref();
  }

  private async recover(id: string): Promise<void> {
    const { store } = this.options.kernel;
    const thread = await store.info(id);
    const runnable = thread?.status === "crashed" && this.options.runnables().get(thread.runnable);
    if (!runnable || this.refused.get(id) === runnable || !this.runner.hasRoom) return;
    const tries = triesAt(store, thread);
    if (tries >= MAX_TRIES) return giveUp(store, thread);
    if (tries === MAX_TRIES - 1) {
      if (this.suspect) return;
      this.suspect = thread;
    }
    noteTries(store, thread, tries + 1);
    this.resumed.add(thread);
    const ended = (error: unknown): void => {
      if (this.suspect === thread) this.suspect = undefined;
      if (codeOf(error) === "CODE_CHANGED") this.refused.set(id, runnable);
      this.acquit(thread);
    };
    await this.runner.start(runnable, id, { type: "resume" }, ended).catch((error) => {
      // A thread is busy when another server was quicker.
      if (codeOf(error) !== "THREAD_BUSY") throw error;
    });
  }

  private acquit(thread: ThreadInfo): void {
    try {
      if (this.resumed.delete(thread)) noteTries(this.options.kernel.store, thread, 0);
    } catch (error) {
      this.options.report(error, thread.id);
    }
  }
}

export const codeOf = (error: unknown): string | undefined => (error instanceof TuttiError ? error.code : undefined);

/**
 * How often the thread was resumed from where it now stands. Only SQLite needs the count: a memory store dies with its
 * process, and on Postgres the workers keep their own.
 */
function triesAt({ backend }: Store, { uid, length }: ThreadInfo): number {
  if (backend.kind !== "sqlite") return 0;
  backend.db.run("CREATE TABLE IF NOT EXISTS resumes (uid TEXT PRIMARY KEY, length INTEGER, tries INTEGER)");
  const sql = "SELECT tries FROM resumes WHERE uid = ? AND length = ?";
  return backend.db.get<{ tries: number }>(sql, uid, length)?.tries ?? 0;
}

function noteTries({ backend }: Store, { uid, length }: ThreadInfo, tries: number): void {
  if (backend.kind !== "sqlite") return;
  if (tries === 0) backend.db.run("DELETE FROM resumes WHERE uid = ?", uid);
  else backend.db.run("REPLACE INTO resumes VALUES (?, ?, ?)", uid, length, tries);
}

/** Ends the turn as failed, and throws the reason. */
async function giveUp(store: Store, thread: ThreadInfo): Promise<void> {
  const hold = await Hold.take(store, thread.id, thread.runnable);
  if (hold?.log.length !== thread.length) return hold?.release();
  const message =
    `The server's process ended ${MAX_TRIES + 1} times in a row at the same point of this run. Look in its log for ` +
    "code that exits, throws outside a promise or runs out of memory. Fix it, then resume the thread.";
  const error = new TuttiError("WORKER_DIED", message);
  hold.append({ type: "end", ending: { status: "failed", error: storeError(error) }, ms: 0 });
  await hold.release("failed");
  noteTries(store, thread, 0);
  throw error;
}
