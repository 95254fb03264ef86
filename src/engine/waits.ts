/** Steps that never wait would starve timers and sockets, so runs give way after this long. */
const SLICE_MS = 10;
/** How far a run that a timer or a socket has woken may go, however late the loop is: from a reply to the next call. */
const WAKE_STEPS = 2;

/** Runs a function once the promises that are ready have all gone on. */
export const later: (callback: () => void) => unknown = globalThis.setImmediate ?? setTimeout;

/** Settles in a callback of its own, after those that were asked for before it. */
export const afterTurn = (): Promise<void> => new Promise((resolve) => later(resolve));

/** What work that must not go on awaits. A pause is no exception, so no `catch` can swallow it. */
export const never = (): Promise<never> => new Promise(() => {});

/** Counts the turns of the event loop in which runs have worked. */
let turns = 0;
/** When a run first worked in the present one. */
let busySince: number | undefined;

function turned(): void {
  turns++;
  busySince = undefined;
}

/** How long runs have kept the event loop in its present turn. */
function busyFor(now: number): number {
  if (busySince !== undefined) return Math.abs(now - busySince);
  busySince = now;
  later(turned);
  return 0;
}

/** Decides when one run gives way to the event loop. */
export class Pace {
  /** The latest turn in which it was working, or was due to. */
  private turn: number;
  private stepsLeft = 0;

  constructor(now: number) {
    busyFor(now);
    this.turn = turns;
  }

  /** Settles after a turn of the event loop, if one is overdue. */
  giveWay(now: number): Promise<void> | undefined {
    // If a thousand replies arrived together and each run gave way at once, all their half-done work would pile up.
    if (this.turn < turns) this.stepsLeft = WAKE_STEPS;
    this.turn = turns;
    const isLate = busyFor(now) >= SLICE_MS;
    if (this.stepsLeft-- > 0 || !isLate) return undefined;
    this.turn++;
    // Each run has a callback of its own, so they go on one after another, and not all in step.
    return afterTurn();
  }
}
