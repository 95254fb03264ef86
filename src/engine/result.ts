import type { Ending, Fragment } from "../journal/entries.ts";
import type { Fold } from "../journal/fold.ts";
import type { Message } from "../journal/message.ts";
import type { Store } from "../journal/store.ts";
import { addUsage, noUsage } from "../journal/usage.ts";
import type { Host, Result, Thread, ThreadView } from "./api.ts";
import { visible } from "./patch.ts";
import type { Plan } from "./plan.ts";

/** A thread together with the code and the surroundings that run it. */
export interface Binding {
  readonly plan: Plan;
  readonly host: Host;
  readonly store: Store;
  /** False for a run with no thread, whose store is its own. */
  readonly stored: boolean;
  readonly id: string;
  readonly deps: unknown;
  readonly thread: Thread;
  /** Once it aborts, the run leaves the thread to a worker as soon as nothing is in flight, and rejects with `HandedOver`. */
  readonly handOver?: AbortSignal;
}

export type Settled = Exclude<Ending, { status: "failed" }>;

const NONE: readonly never[] = Object.freeze([]);

const messageIn = (fragment: Fragment): Message => fragment.message as Message;

/** What a result and a reading of a thread have in common. */
export function contentsOf(fold: Fold): Pick<ThreadView, "state" | "messages" | "questions"> {
  const state = fold.state();
  const stored = (fold.transcript === undefined ? NONE : (state[fold.transcript] ?? NONE)) as readonly Message[];
  const { fragments, turn } = fold;
  return {
    state: visible(state),
    messages: fragments.length > 0 ? Object.freeze([...stored, ...fragments.map(messageIn)]) : stored,
    questions: turn.questions.size > 0 ? [...turn.questions.values()] : [],
  };
}

export function resultOf({ plan, thread }: Binding, fold: Fold, ending: Settled): Result {
  const { state, messages, questions } = contentsOf(fold);
  const output = ending.status === "done" ? plan.definition.output(fold.state()) : undefined;
  const usage = addUsage(noUsage(), fold.turn.usage);
  const result = { status: ending.status, output, state, messages, questions, usage, thread };
  return (ending.status === "stopped" ? { ...result, ...ending } : result) as Result;
}
