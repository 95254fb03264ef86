import type { Entry } from "../journal/entries.ts";
import { messageOf } from "../journal/error.ts";
import type { Trace } from "../journal/trace.ts";
import type { Scope } from "./scope.ts";
import { afterTurn } from "./waits.ts";

interface Failure {
  readonly name: string;
  /** As the caller got it, and as it was first thrown. */
  readonly error: Error;
  readonly cause: unknown;
  /** How many calls had been made by then. */
  readonly callsBefore: number;
}

/** A recorded outcome's place in line. The two members appear when its call has been made again. */
interface Place {
  turn?: Promise<void>;
  giveTurn?: () => void;
}

/**
 * The calls that one task has made.
 *
 * Equal calls are numbered in the order in which they are made, and under `Promise.all` that depends on the order in
 * which earlier ones settled. So calls that overlap settle one at a time, and in the journal's order on every run.
 */
export class Ledger {
  private readonly scope: Scope;
  /** The first call's name. Most tasks make no other. */
  private first: string | undefined;
  /** From the second call on: all names in the order of making, with how often each was asked for. */
  private counts: Map<string, number> | undefined;
  private failures: Failure[] | undefined;
  private outstanding = 0;
  private overlapped: boolean;
  /** The recorded outcomes that have yet to be handed over, latest first; and the same by name. */
  private line: Place[] | undefined;
  private places: Map<string, Place> | undefined;

  constructor(scope: Scope, trace: Trace | undefined) {
    this.scope = scope;
    this.overlapped = trace?.hasCalls ?? false;
    if (!this.overlapped) return;
    const settled = [...(trace?.children ?? [])].filter(([, call]) => !call.optional && (call.result || call.answer));
    this.places = new Map(settled.sort(([, a], [, b]) => b.last - a.last).map(([name]) => [name, {}]));
    this.line = [...this.places.values()];
  }

  get names(): string[] {
    return this.counts ? [...this.counts.keys()] : this.first === undefined ? [] : [this.first];
  }

  /** `name`, with a number added if it has been used before. */
  unique(name: string): string {
    if (++this.outstanding > 1) this.overlapped = true;
    if (this.first === undefined) {
      this.first = name;
      return name;
    }
    this.counts ??= new Map([[this.first, 1]]);
    const count = this.counts.get(name) ?? 0;
    this.counts.set(name, count + 1);
    if (count === 0) return name;
    this.counts.set(`${name}#${count}`, 1);
    return `${name}#${count}`;
  }

  /** Notes that a call has been made again. If its outcome is recorded, it gets in line. */
  claim(name: string): void {
    const { line } = this;
    const place = this.places?.get(name);
    if (!line || !place || place.turn) return;
    this.scope.block();
    place.turn = new Promise((resolve) => {
      place.giveTurn = resolve;
    });
    while (line.at(-1)?.giveTurn) {
      this.nextTurn().then(line.pop()?.giveTurn);
      this.scope.unblock();
    }
  }

  /** No recorded call has to wait for another. */
  forgetOrder(): void {
    this.places = undefined;
  }

  /** Undefined when the outcome of a call may go to its caller at once; else it settles when it may. */
  turnOf(name: string): Promise<void> | undefined {
    if (this.outstanding > 0) this.outstanding--;
    const turn = this.places?.get(name)?.turn;
    this.places?.delete(name);
    return turn ?? (this.overlapped ? this.nextTurn() : undefined);
  }

  noteFailure(name: string, error: Error, cause: unknown): void {
    this.failures ??= [];
    this.failures.push({ name, error, cause, callsBefore: this.size });
  }

  /** What a call first threw, if `thrown` is its stored form. */
  causeOf(thrown: unknown): unknown {
    return this.failures?.find(({ error }) => error === thrown)?.cause ?? thrown;
  }

  /** Opens the calls behind a task's failure to another try: those that it names or quotes, and those just before it. */
  reopen(task: string, thrown: unknown): Entry | undefined {
    const causes = new Set<unknown>();
    for (let link = thrown; link && !causes.has(link); link = (link as Error).cause) causes.add(link);
    const quoted = ({ message }: Error): boolean => message !== "" && messageOf(thrown).includes(message);
    const culprits = this.failures?.filter(
      ({ error, callsBefore }) => causes.has(error) || quoted(error) || callsBefore === this.size,
    );
    if (!culprits?.[0]) return undefined;
    const retry = culprits.map((call) => call.name);
    return { type: "reopen", task, retry, optional: this.names.slice(culprits[0].callsBefore) };
  }

  get size(): number {
    return this.counts?.size ?? Number(this.first !== undefined);
  }

  /** Each turn comes after all that the one before has set off without waiting. */
  private nextTurn(): Promise<void> {
    return this.scope.during(afterTurn());
  }
}
