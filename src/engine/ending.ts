/** The last things that a run writes, and giving its thread back. */
import type { Ending, Limits } from "../journal/entries.ts";
import { TuttiError } from "../journal/error.ts";
import type { StoredStatus } from "../journal/store.ts";
import type { Result } from "./api.ts";
import type { RunEvent } from "./events.ts";
import { type Binding, resultOf, type Settled } from "./result.ts";
import type { Session } from "./session.ts";

export const DONE: Settled = { status: "done" };

export const CANCELLED: Settled = { status: "stopped", reason: "cancelled" };

export const limitReached = (limit: keyof Limits): Settled => ({ status: "stopped", reason: "limit", limit });

/** A run has left its thread to a worker, with its turn unfinished. */
export class HandedOver extends TuttiError {
  constructor(id: string) {
    super("THREAD_BUSY", `Thread "${id}" goes on in a worker. Read it to see how.`);
  }
}

export function endEvent({ plan }: Binding, { status, reason, usage }: Result): RunEvent {
  return { type: "end", path: plan.path, status, usage, ...(reason && { reason }) };
}

/** Aborts what is left of a run, records how it ended and releases the thread. It rejects with `error`, if there is one. */
export async function close(session: Session, ending: Ending, error: TuttiError | undefined): Promise<Result> {
  const { binding, journal, log } = session;
  const status = leave(session, ending, error);
  session.over = true;
  let result: Result;
  try {
    if (ending.status === "failed") throw error;
    result = resultOf(binding, log, ending);
  } finally {
    let saved = false;
    try {
      const released = journal.release(status, binding.stored);
      if (released) await released;
      saved = true;
    } finally {
      session.desk?.close(saved);
    }
    if (!error || error instanceof HandedOver) session.announce();
  }
  if (session.listening) session.send(endEvent(binding, result));
  return result;
}

/** Gives the status that the thread is left in. */
function leave(session: Session, ending: Ending, error: TuttiError | undefined): StoredStatus | undefined {
  const { journal, log } = session;
  if (error instanceof HandedOver) {
    // With no end, a worker finds the turn as it would after a crash. Any entry shows that one which had ended goes on.
    session.root.abort();
    if (log.ending) session.append({ type: "limits", data: {} });
    return "queued";
  }
  if (error && !journal.written && (!session.started || error.code === "CODE_CHANGED")) {
    // A refusal leaves the thread as it found it.
    session.root.abort();
    return session.opened ? journal.status : undefined;
  }
  record(session, ending);
  return ending.status;
}

function record(session: Session, ending: Ending): void {
  if (session.log.turn.questions.size > 0) withdrawUnasked(session, ending);
  session.root.abort();
  if (ending === session.stop?.ending) for (const entry of session.stop.entries) session.append(entry);
  const ms = Math.max(0, Date.now() - session.began);
  const { fragments } = session;
  session.append(fragments ? { type: "end", ending, ms, data: fragments } : { type: "end", ending, ms });
}

function withdrawUnasked(session: Session, ending: Ending): void {
  // After a failure or a time limit, a question may have an asker that the run has not reached again.
  if (ending.status === "failed" || ("limit" in ending && ending.limit === "seconds")) return;
  for (const [call, { id }] of session.log.turn.questions) {
    if (ending === CANCELLED || !session.desk?.isAwaited(id)) session.append({ type: "withdraw", call });
  }
}
