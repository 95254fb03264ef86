/** The one way in which work is recorded. Effects, tools, model calls and nested runs are all calls. */
import type { ResultEntry } from "../journal/entries.ts";
import { reviveError, storeError, TuttiError } from "../journal/error.ts";
import type { Trace } from "../journal/trace.ts";
import { share } from "../journal/values.ts";
import type { Write } from "../journal/writes.ts";
import type { Definition } from "./definition.ts";
import { askOutcome, reconsider } from "./outcome.ts";
import type { Session } from "./session.ts";
import type { Task } from "./task.ts";
import { never } from "./waits.ts";

export interface Call {
  /** Its part of the address: unique within its task, and the same on every rerun. */
  readonly name: string;
  /** How errors and questions name it, as in `Tool "pay"`. */
  readonly title: string;
  /** Whether it may run again unasked, and so may make calls of its own. */
  readonly idempotent: boolean;
  /** What a person needs to find out its outcome. */
  readonly about?: object;
  readonly timeoutSeconds?: number | undefined;
  /** What it runs, if it is a nested run. */
  readonly runs?: Definition;
  perform(scope: Task): unknown;
}

/** Stands around all the work that a run does afresh, to trace it or to answer it from a recording. */
export interface Interceptor {
  /** Takes the place of `spec.perform(scope)`. */
  call(scope: Task, spec: Call): unknown;
}

export interface Outcome {
  /** Sealed. */
  readonly value: unknown;
  readonly error: Error | undefined;
  /** What it staged with `ctx.update`. */
  readonly writes: readonly Write[] | undefined;
  /** What `perform` itself gave or threw. Absent when the outcome comes from the journal. */
  readonly fresh: Attempt | undefined;
}

export interface Attempt {
  readonly threw: boolean;
  readonly value: unknown;
  readonly writes?: readonly Write[] | undefined;
}

/** Replays the call's outcome, or performs it and records that. It does not reject: a throw is an outcome too. */
export async function call(parent: Task, spec: Call): Promise<Outcome> {
  const { session } = parent;
  let trace = parent.claim(spec.name);
  if (trace?.result) {
    const outcome = outcomeOf(trace.result);
    await parent.turnOf(spec.name);
    return outcome;
  }
  const address = `${parent.address}/${spec.name}`;
  let attempt: Attempt | undefined;
  if (!spec.idempotent && trace?.key !== undefined) {
    doubt(session, address, spec, trace.key);
    attempt = await askOutcome(parent, spec, trace.key, trace);
  }
  while (!attempt) {
    // A call with records below it is a replay until it has used them up, and its own scope sees to that.
    if (!trace?.hasCalls) for (let wait = parent.admit(); wait; wait = parent.admit()) await wait;
    const scope = parent.enter(spec, address, trace);
    if (!spec.idempotent) await announceEffect(scope, spec);
    try {
      const value = await (spec.timeoutSeconds ? withTimeout(scope, spec, spec.timeoutSeconds) : perform(scope, spec));
      attempt = { threw: false, value, writes: scope.staged };
    } catch (thrown) {
      attempt = { threw: true, value: thrown };
    }
    const concluding = scope.timedOut ? undefined : scope.conclude(attempt.threw, attempt.value);
    if (concluding) await concluding;
    if (!parent.live) return never();
    scope.close();
    if (attempt.threw) attempt = await reconsider(parent, spec, scope, attempt);
    if (!attempt) trace = session.log.turn.trace().find(address);
  }
  // The run may have ended while an answer about the outcome was on its way here.
  if (!parent.live) return never();
  const entry = entryOf(address, spec, attempt);
  if (entry instanceof TuttiError) return session.fail(parent.blame(entry), parent);
  session.append(entry);
  if (!spec.idempotent) session.inDoubt?.delete(address);
  const committed = parent.isRepeating ? session.checkpoint(Date.now()) : session.secure();
  if (committed) await parent.during(committed);
  const turn = parent.turnOf(spec.name);
  if (turn) await turn;
  return outcomeOf(entry, attempt);
}

/** Puts on disk that an effect is about to run, so that after any crash its outcome is known to be in doubt. */
function announceEffect(scope: Task, spec: Call): Promise<void> {
  const { session, address, idempotencyKey: key } = scope;
  doubt(session, address, spec, key);
  session.append({ type: "start", call: address, key });
  return scope.during(session.commit(true));
}

function doubt(session: Session, address: string, spec: Call, key: string): void {
  session.inDoubt ??= new Map();
  session.inDoubt.set(address, { spec, key });
}

function perform(scope: Task, spec: Call): unknown {
  const interceptor = scope.session.tracing ?? scope.host.interceptor;
  return interceptor ? interceptor.call(scope, spec) : spec.perform(scope);
}

function withTimeout(scope: Task, spec: Call, seconds: number): Promise<unknown> {
  return new Promise((resolve, reject) => {
    scope.limitTime(spec.title, seconds, reject);
    Promise.resolve(perform(scope, spec)).then(resolve, reject);
  });
}

function entryOf(address: string, spec: Call, { threw, value, writes }: Attempt): ResultEntry | TuttiError {
  if (threw) return { type: "result", call: address, error: storeError(value) };
  try {
    // The value is usually written to the state next, and is then stored once.
    const data = share(value, "its result");
    return writes
      ? { type: "result", call: address, wrote: true, data: [data, writes] }
      : { type: "result", call: address, data };
  } catch (cause) {
    return new TuttiError("UNSTORABLE_VALUE", `${spec.title} ran, but ${(cause as Error).message}`, { cause });
  }
}

/** A throw comes back in its stored form the first time too, so that a `catch` goes the same way on every run. */
export function outcomeOf({ data, error, wrote }: NonNullable<Trace["result"]>, fresh?: Attempt): Outcome {
  const pair = wrote && (data as [unknown, Write[]]);
  return {
    value: pair ? pair[0] : data,
    writes: pair?.[1],
    fresh,
    error: error && (fresh?.value instanceof TuttiError ? fresh.value : reviveError(error)),
  };
}
