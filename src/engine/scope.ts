import type { Session } from "./session.ts";
import { later, never } from "./waits.ts";

/** Longer delays overflow a timer, which then fires at once. */
const MAX_DELAY_MS = 2 ** 31 - 1;

/**
 * One piece of a run's tree of work: the run itself, a graph, a task or a call. It knows whether anything in it can
 * still advance, whether new work may start in it, and how to abort it.
 */
export class Scope {
  readonly session: Session;
  readonly parent: Scope | undefined;
  /** Whether what happens in it still counts: neither it nor any scope around it has closed. */
  live: boolean;
  /** Something in it has failed, so nothing new starts in it. */
  failing = false;
  /** The recorded calls that its rerun has yet to make. Nothing new starts until it has made them all. */
  unclaimed: Set<string> | undefined = undefined;
  /** Told when it is aborted, while it can still write. */
  onAbort: { aborted(): void } | undefined = undefined;
  /** Called once, when nothing in it has advanced for a turn of the event loop. */
  onQuiet: (() => void) | undefined = undefined;
  private closed = false;
  private working = 0;
  private waiting = 0;
  private parked = false;
  private controller: AbortController | undefined = undefined;
  private timer: ReturnType<typeof setTimeout> | undefined = undefined;
  /** The scopes in it that `abort` must find, as a linked list: the last one made, and its own two neighbours. */
  private youngest: Scope | undefined = undefined;
  private older: Scope | undefined = undefined;
  private younger: Scope | undefined = undefined;

  constructor(session: Session, parent: Scope | undefined) {
    this.session = session;
    this.parent = parent;
    this.live = parent?.live ?? true;
    if (!parent) return;
    this.older = parent.youngest;
    if (this.older) this.older.younger = this;
    parent.youngest = this;
    parent.shift(1, 0);
  }

  /** Whether it is live, not failing, and past its records. */
  get ready(): boolean {
    for (let scope: Scope | undefined = this; scope; scope = scope.parent)
      if (scope.failing || scope.unclaimed) return false;
    return this.live;
  }

  /** Whether new work in it has to wait. */
  get blocked(): boolean {
    return !(this.session.started && this.ready);
  }

  /** Whether nothing that it started is still advancing. */
  get quiet(): boolean {
    return this.working === 0;
  }

  /** Made on first use, because most work never looks at it. */
  get signal(): AbortSignal {
    if (!this.controller) {
      this.controller = new AbortController();
      if (!this.live) this.controller.abort();
    }
    return this.controller.signal;
  }

  /** Undefined when new work may start now. Otherwise it settles when new work may, which can be never. */
  admit(): Promise<void> | undefined {
    return this.blocked ? this.session.defer(this) : undefined;
  }

  /** Counts as working until `work` settles, and goes no further if it has closed by then. */
  async during<T>(work: T | Promise<T>): Promise<T> {
    this.shift(1, 0);
    try {
      return await work;
    } finally {
      this.shift(-1, 0);
      if (!this.live) await never();
    }
  }

  /** Gives up for this run, as one that waits for ever. */
  park(): Promise<never> {
    this.block();
    return never();
  }

  /** Something in it begins to wait for what the run cannot bring about by itself. */
  block(): void {
    this.shift(0, 1);
  }

  unblock(): void {
    this.shift(0, -1);
  }

  /** Counts parts of it that began or ceased to work, and to wait. It waits when some part does and none works. */
  private shift(working: number, waiting: number): void {
    this.working += working;
    this.waiting += waiting;
    if (this.closed) return;
    if (this.onQuiet && this.working === 0) later(this.tellQuiet.bind(this));
    const parked = this.working === 0 && this.waiting > 0 && !this.onQuiet;
    if (parked === this.parked) return;
    this.parked = parked;
    this.parent?.shift(parked ? -1 : 1, parked ? 1 : -1);
  }

  /** Sets `onQuiet` on a scope that may be quiet already. */
  whenQuiet(callback: () => void): void {
    this.onQuiet = callback;
    this.shift(0, 0);
  }

  /** Calls back after `ms`, unless it has closed by then. */
  after(ms: number, callback: () => void): void {
    clearTimeout(this.timer);
    if (this.live) this.timer = setTimeout(() => this.live && callback(), Math.min(ms, MAX_DELAY_MS));
  }

  /** Calls back after `seconds`. The time starts over if it is then waiting for a person. */
  deadline(seconds: number, callback: () => void): void {
    this.after(seconds * 1000, () => (this.parked ? this.deadline(seconds, callback) : callback()));
  }

  /** Closes it without waiting for what runs in it, whose signals abort. */
  abort(reason?: unknown): void {
    const inside = this.affected([]).reverse();
    for (const scope of inside) if (scope.live) scope.onAbort?.aborted();
    this.silence();
    this.youngest = undefined;
    this.close();
    for (const scope of inside) {
      clearTimeout(scope.timer);
      scope.controller?.abort(reason);
    }
  }

  close(): void {
    if (this.closed) return;
    this.closed = true;
    this.silence();
    if (this.timer) clearTimeout(this.timer);
    const { parent, older, younger } = this;
    if (!parent) return;
    // What it leaves waiting is aborted with the scopes around it, so it stays in their tree.
    if (!this.youngest) {
      if (older) older.younger = younger;
      if (younger) younger.older = older;
      if (parent.youngest === this) parent.youngest = older;
      this.older = this.younger = undefined;
    }
    parent.shift(this.parked ? 0 : -1, this.parked ? -1 : 0);
  }

  private silence(): void {
    if (!this.live) return;
    this.live = false;
    for (let child = this.youngest; child; child = child.older) child.silence();
  }

  /** Adds the open scopes in it that have a signal, a timer or something to save, youngest first. */
  private affected(found: Scope[]): Scope[] {
    for (let child = this.youngest; child; child = child.older) child.affected(found);
    if (!this.closed && (this.controller || this.timer || this.onAbort)) found.push(this);
    return found;
  }

  private tellQuiet(): void {
    const callback = this.onQuiet;
    if (!callback || this.working > 0 || !this.live) return;
    this.onQuiet = undefined;
    callback();
  }
}
