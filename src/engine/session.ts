import type { Ending, Entry, Fragment, Limits } from "../journal/entries.ts";
import { storeError, TuttiError } from "../journal/error.ts";
import type { Fold } from "../journal/fold.ts";
import { pushed } from "../journal/pushed.ts";
import type { Writer } from "../journal/store.ts";
import type { State } from "../journal/writes.ts";
import type { Result, ResumeOptions } from "./api.ts";
import type { Call } from "./call.ts";
import type { Channel } from "./channel.ts";
import { Desk } from "./desk.ts";
import { CANCELLED, close, DONE, HandedOver, limitReached } from "./ending.ts";
import type { RunEvent } from "./events.ts";
import type { Journal } from "./hold.ts";
import { type AllLimits, DEFAULT_LIMITS } from "./limits.ts";
import { respond } from "./requests.ts";
import type { Binding, Settled } from "./result.ts";
import { Scope } from "./scope.ts";
import { hasTracer } from "./spans.ts";
import type { Task } from "./task.ts";
import { Tracing } from "./tracing.ts";
import { addNewFields } from "./turn.ts";
import { later, never, Pace } from "./waits.ts";

/** How long a rerun that can do nothing else may take to reach the rest of its recorded calls. */
const GRACE_MS = 2000;

/**
 * One stretch of a turn, from taking the thread's lease to giving it back. It owns all that the run's tasks share.
 *
 * It only replays until `open` accepts it, so a run that is refused has changed nothing. `halt` and `fail` let running
 * work finish, and the run ends once it is quiet. `end` and `abandon` do not wait.
 */
export class Session implements Writer {
  readonly binding: Binding;
  readonly journal: Journal;
  readonly log: Fold;
  readonly began = Date.now();
  readonly channel: Channel;
  readonly result: Promise<Result>;
  /** Present when the application has registered a tracer. */
  readonly tracing: Tracing | undefined;
  readonly root: Scope = new Scope(this, undefined);
  // Most runs need none of the next four, so each is made on first use.
  desk: Desk | undefined = undefined;
  /** The tasks that have recorded calls left to make. */
  replaying: Set<Task> | undefined = undefined;
  fragments: Fragment[] | undefined = undefined;
  /** By address, the effects that have started and have no result. */
  inDoubt: Map<string, { spec: Call; key: string }> | undefined = undefined;
  limits: AllLimits;
  /** It has been accepted; and that has been committed, so new work may start. */
  opened = false;
  started = false;
  /** How it ends once it is quiet, and what is recorded together with that. */
  stop: { readonly ending: Settled; readonly entries: Entry[] } | undefined;
  /** The run is ending, and what is aborted now is cut off for good. */
  closing = false;
  /** Its end is recorded. Work that has yet to notice that writes nothing more. */
  over = false;
  /** Steps begun in this turn, and model calls now in flight. */
  steps: number;
  modelCalls = 0;
  /** The position at which its entries begin. */
  from: number;
  /** The effect whose function is on the stack. */
  inEffect: Task | undefined = undefined;
  private readonly pace = new Pace(this.began);
  private readonly signal: AbortSignal | undefined;
  private early: RunEvent[] | undefined;
  private deferred: { scope: Scope; resolve(): void }[] | undefined;
  private readonly newLimits: Limits | undefined;
  private failure: TuttiError | undefined;
  private timer: ReturnType<typeof setTimeout> | undefined;
  private settle!: (result: Promise<Result>) => void;
  private readonly onQuiet = this.decide.bind(this);

  constructor(binding: Binding, journal: Journal, channel: Channel, { limits, signal }: ResumeOptions) {
    this.binding = binding;
    this.journal = journal;
    this.log = journal.log;
    this.channel = channel;
    this.signal = signal;
    this.newLimits = limits;
    const { turn } = this.log;
    this.limits = { ...DEFAULT_LIMITS, ...binding.host.limits, ...turn.limits, ...limits };
    this.steps = turn.steps;
    this.from = this.log.length;
    this.result = new Promise((resolve) => {
      this.settle = resolve;
    });
    this.tracing = hasTracer() && !binding.host.interceptor ? new Tracing(this) : undefined;
    journal.listen(this);
    this.root.onQuiet = this.onQuiet;
    signal?.addEventListener("abort", this);
    binding.handOver?.addEventListener("abort", this);
  }

  /** One of its two signals has aborted. */
  handleEvent(): void {
    if (this.signal?.aborted) this.end(CANCELLED);
    else this.fail(new HandedOver(this.binding.id));
  }

  /** With `failed`, it makes the session the listener of the thread's own graph. */
  done(state: State): void {
    this.log.remember(state);
    this.end(DONE);
  }

  failed(error: TuttiError): void {
    this.abandon(error);
  }

  onLost(error: TuttiError): void {
    this.abandon(error);
  }

  openDesk(): Desk {
    this.desk ??= new Desk(this);
    return this.desk;
  }

  get listening(): boolean {
    return this.channel.readers.length > 0;
  }

  /** Call just before the root graph starts. False when the run is over already. */
  supervise(): boolean {
    if (this.signal?.aborted) this.end(CANCELLED);
    else this.watchTime();
    return this.root.live;
  }

  /** Accepts the run: the thread is running, readers are told, and new work may start. */
  open(): Promise<void> | undefined {
    this.opened = true;
    if (this.newLimits) this.append({ type: "limits", data: this.newLimits });
    if (this.from > this.log.turn.offset) addNewFields(this.binding.plan, this.journal);
    if (this.binding.handOver?.aborted) {
      this.abandon(new HandedOver(this.binding.id));
      return never();
    }
    const committed = this.commit(false);
    if (committed) return this.root.during(committed).then(this.announce.bind(this));
    this.announce();
    return undefined;
  }

  send(event: RunEvent): void {
    if (this.started) this.channel.send(event, "delta" in event ? undefined : this.log.length);
    else this.early = pushed(this.early, event);
  }

  /** Sends an event about what has just been appended, once readers could find that in the store. */
  sendCommitted(event: RunEvent): void {
    const committed = this.commit(false);
    if (committed) committed.then(() => this.send(event));
    else this.send(event);
  }

  append(entry: Entry): number {
    return this.over ? this.log.length : this.journal.append(entry);
  }

  /** If the store fails, the run ends with its error, and this never settles. */
  commit(sync: boolean): Promise<void> | undefined {
    return this.journal.commit(sync)?.catch(this.refused.bind(this));
  }

  /** What must happen before a call's outcome is used: a commit, and room for readers. */
  secure(): Promise<void> | undefined {
    const committed = this.commit(false);
    if (!committed) return this.channel.backlog();
    return this.listening ? committed.then(this.channel.backlog.bind(this.channel)) : committed;
  }

  /** The same between one step and the next, with room for the event loop too. */
  checkpoint(now: number): Promise<void> | undefined {
    return this.secure() ?? this.pace.giveWay(now);
  }

  /** Settles when new work may start in `scope`. */
  defer(scope: Scope): Promise<void> {
    scope.block();
    return new Promise((resolve) => {
      this.deferred = pushed(this.deferred, { scope, resolve });
    });
  }

  /** A task has made all its recorded calls. */
  caughtUp(task: Task): void {
    this.replaying?.delete(task);
    this.release();
    this.root.whenQuiet(this.onQuiet);
  }

  /** Parks `scope` for the rest of the run, which ends as stopped. `entry` is recorded together with that ending. */
  halt(scope: Scope, ending: Settled, entry?: Entry): Promise<never> {
    this.stop ??= { ending, entries: [] };
    if (entry) this.stop.entries.push(entry);
    return scope.park();
  }

  /** Fails the whole run, whatever catches are in the way. Calls that are running finish and are recorded first. */
  fail(error: TuttiError, scope?: Scope): Promise<never> {
    if (scope && !scope.live) return never();
    if (!this.failure || this.failure instanceof HandedOver) this.failure = error;
    this.root.failing = true;
    this.root.whenQuiet(this.onQuiet);
    return scope?.park() ?? never();
  }

  /** Ends the run now, without waiting for anything in it. */
  end(ending: Ending, error?: TuttiError): void {
    if (this.closing) return;
    this.closing = true;
    this.binding.handOver?.removeEventListener("abort", this);
    clearTimeout(this.timer);
    this.signal?.removeEventListener("abort", this);
    this.settle(close(this, ending, error));
  }

  abandon(error: TuttiError): void {
    this.end({ status: "failed", error: storeError(error) }, error);
  }

  /** Changes the turn's limits while it runs. */
  setLimits(limits: Limits): void {
    this.append({ type: "limits", data: limits });
    this.limits = { ...this.limits, ...limits };
    later(() => this.watchTime());
  }

  private refused(error: TuttiError): Promise<never> {
    this.abandon(error);
    return never();
  }

  private watchTime(): void {
    clearTimeout(this.timer);
    if (this.closing || this.limits.seconds === Infinity) return;
    const left = this.limits.seconds * 1000 - this.log.turn.ms - (Date.now() - this.began);
    if (left <= 0) this.end(limitReached("seconds"));
    else this.timer = setTimeout(this.watchTime.bind(this), Math.min(left, 60_000));
  }

  onRequest(text: string): Promise<string | undefined> {
    return respond(text, async (body) => {
      if (this.root.live && body.type === "answer") return this.openDesk().offer(body, false);
      const cancelled = this.root.live;
      this.end(CANCELLED);
      await this.result.catch(() => {});
      return cancelled ? this.log.length - 1 : undefined;
    });
  }

  announce(): void {
    if (this.started) return;
    this.started = true;
    const { binding } = this;
    if (this.listening) this.channel.send({ type: "start", path: binding.plan.path, thread: binding.id }, this.from);
    this.early?.forEach(this.send, this);
    this.release();
  }

  private release(): void {
    this.desk?.review();
    if (!this.started || !this.deferred) return;
    this.deferred = this.deferred.filter(({ scope, resolve }) => {
      if (!scope.ready) return true;
      scope.unblock();
      resolve();
      return false;
    });
  }

  /** Nothing can advance. */
  private decide(): void {
    const behind = [...(this.replaying ?? [])].find((task) => task.live);
    if (this.failure) this.abandon(this.failure);
    else if (behind) {
      this.root.after(GRACE_MS, () => {
        if (this.root.quiet && behind.unclaimed) this.fail(behind.mismatch());
        else this.root.whenQuiet(this.onQuiet);
      });
    } else if (this.started) this.end(this.stop?.ending ?? { status: "waiting" });
    else {
      const message =
        "Today's code does not ask the question that was answered. Restore the code, or cancel the thread.";
      this.fail(new TuttiError("CODE_CHANGED", message));
    }
  }
}
