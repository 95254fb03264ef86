/** The first entries of a run. */
import type { LinkEntry } from "../journal/entries.ts";
import { TuttiError } from "../journal/error.ts";
import { EMPTY, type State, type Write } from "../journal/writes.ts";
import { START } from "./definition.ts";
import type { Journal } from "./hold.ts";
import { applied, initialWrites, toWrites, withResults } from "./patch.ts";
import type { Plan } from "./plan.ts";

/** Writes, and the state that they lead to. */
export interface Opening {
  readonly writes: readonly Write[];
  readonly state: State;
}

const NO_PARENTS: readonly number[] = [];

/** `repairs`, and the initial values that `state` lacks. */
export function prepared(plan: Pick<Plan, "slots">, state: State = EMPTY, repairs: readonly Write[] = []): Opening {
  const writes = [...repairs, ...initialWrites(plan, state)];
  return { writes, state: applied(state, writes) };
}

/** Adds a run's input. It stores nothing, so a refusal changes nothing. It gives a promise only when it must wait. */
export function withInput(plan: Plan, before: Opening, input: unknown): Opening | Promise<Opening> {
  try {
    const patch = plan.definition.begin(input, before.state);
    if (!(patch instanceof Promise)) return withPatch(plan, before, patch);
    return patch.then(withPatch.bind(undefined, plan, before)).catch(refuse);
  } catch (cause) {
    return refuse(cause);
  }
}

function withPatch(plan: Plan, before: Opening, patch: unknown): Opening {
  const given = toWrites(plan, patch, plan.inputTitle);
  const writes = plan.hasReducers ? withResults(plan, given, before.state) : given;
  return { writes: before.writes.concat(writes), state: applied(before.state, writes) };
}

function refuse(cause: unknown): never {
  const isWrite = cause instanceof TuttiError && cause.code === "INVALID_WRITE";
  throw isWrite ? new TuttiError("INVALID_INPUT", cause.message) : cause;
}

/** Begins a turn, and gives the position from which its first nodes go on. */
export function appendStart(plan: Plan, journal: Journal, writes: readonly Write[]): number {
  journal.append({ type: "turn", transcript: plan.transcript });
  return journal.append(firstEntry("", writes));
}

export function firstEntry(prefix: string, data: readonly Write[]): LinkEntry {
  const entry: LinkEntry = { type: "write", task: prefix + START, parents: NO_PARENTS, rank: -1, data };
  return prefix ? { ...entry, nested: true } : entry;
}
