import { pushed } from "../journal/pushed.ts";
import type { Plan, Vertex } from "./plan.ts";

/** A node that may run now, for the `count`th time, with all that arrived for it. */
export interface Firing<Arrival> {
  readonly vertex: Vertex;
  readonly count: number;
  readonly arrivals: Arrival[];
  /** The one that became ready after it. */
  next: Firing<Arrival> | undefined;
}

/**
 * Decides what runs next. It has no clock and does no I/O, and what it decides does not depend on the order in which
 * nodes finish.
 *
 * Each vertex waits until everything before it has finished or been passed over. It then fires if anything arrived, and
 * is passed over otherwise. A latch that holds arrivals starts the next round of its loop instead.
 */
export class Scheduler<Arrival> {
  private readonly waits: number[];
  private readonly counts: (number | undefined)[];
  private readonly arrivals: (Arrival[] | undefined)[];
  /** The two ends of the queue of firings. */
  private first: Firing<Arrival> | undefined = undefined;
  private last: Firing<Arrival> | undefined = undefined;

  constructor({ waits }: Plan) {
    this.waits = waits.slice();
    this.counts = new Array(waits.length);
    this.arrivals = new Array(waits.length);
  }

  /** Notes that `vertex` has finished and leads on to `targets`. Gives false when that ends its branch. */
  finish(vertex: Vertex, targets: readonly string[], arrival: Arrival): boolean {
    let leadsOn = false;
    for (let index = 0; index < targets.length; index++) {
      const target = vertex.targets.get(targets[index] as string);
      if (!target) continue;
      leadsOn = true;
      const held = this.arrivals[target.index];
      if (held?.at(-1) !== arrival) this.arrivals[target.index] = pushed(held, arrival);
    }
    this.release(vertex);
    return leadsOn;
  }

  next(): Firing<Arrival> | undefined {
    const { first } = this;
    this.first = first?.next;
    if (!this.first) this.last = undefined;
    return first;
  }

  private release(finished: Vertex): void {
    let passed: Vertex[] | undefined;
    for (let source: Vertex | undefined = finished; source; source = passed?.pop()) {
      for (let index = 0; index < source.releases.length; index++) {
        const next = source.releases[index] as Vertex;
        const left = (this.waits[next.index] as number) - 1;
        this.waits[next.index] = left;
        if (left === 0 && !this.fire(next)) passed = pushed(passed, next);
      }
    }
  }

  private fire(reached: Vertex): boolean {
    const arrivals = this.arrivals[reached.index];
    if (!arrivals) return false;
    this.arrivals[reached.index] = undefined;
    const { round } = reached;
    for (let index = 0; round && index < round.members.length; index++) {
      this.waits[round.members[index] as number] = round.waits[index] as number;
    }
    const vertex = round?.header ?? reached;
    const count = this.counts[vertex.index] ?? 0;
    this.counts[vertex.index] = count + 1;
    const firing = { vertex, count, arrivals, next: undefined };
    if (this.last) this.last.next = firing;
    else this.first = firing;
    this.last = firing;
    return true;
  }
}
