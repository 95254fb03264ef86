import type { Fold } from "../journal/fold.ts";
import { sinceParting } from "../journal/lineage.ts";
import { Draft, type State, type Write } from "../journal/writes.ts";
import { assertNoConflict } from "./conflicts.ts";
import { applied, initialWrites, reduceOn } from "./patch.ts";
import type { Plan } from "./plan.ts";

/** The state just after one entry, as its successors see it. It is built only if something reads it. */
export class View {
  readonly position: number;
  /** The state itself, or else the one before the entry. With neither, it comes from the journal. */
  private known: State | undefined;
  private pending: readonly Write[] | undefined;

  constructor(position: number, state?: State, pending?: readonly Write[]) {
    this.position = position;
    this.known = state;
    this.pending = pending;
  }

  state(fold: Fold, plan: Plan): State {
    if (!this.known) {
      this.known = fold.stateAt(this.position);
      // Today's code may have fields that the recorded turn did not.
      this.pending = initialWrites(plan, this.known);
    }
    if (this.pending) this.known = applied(this.known, this.pending);
    this.pending = undefined;
    return this.known;
  }
}

/**
 * The state where branches meet: the first one's, and then the writes of the others that it has not seen. `results`
 * holds what the reducers made of them, for readers that do not have the reducers.
 */
export function meet(
  fold: Fold,
  plan: Plan,
  views: readonly View[],
  settled?: ReadonlySet<string>,
): { state: State; results: Write[] } {
  const first = views[0] as View;
  const heads = views.map((view) => view.position);
  const { order, seen } = sinceParting(heads, fold);
  assertNoConflict(order, fold, settled);
  const draft = new Draft(first.state(fold, plan));
  const reduced = new Set<string>();
  for (let index = seen; index < order.length; index++) {
    const { type, data } = fold.entryAt(order[index] as number);
    const onlyResults = type === "join" || type === "gather";
    for (const write of data) {
      if (onlyResults || write[0] === "reduce") reduced.add(write[1][0] as string);
      if (!onlyResults) draft.apply(write[0] === "reduce" ? reduceOn(plan, write, draft) : write);
    }
  }
  const state = draft.finish();
  return { state, results: [...reduced].map((field) => ["replace", [field], state[field]]) };
}
