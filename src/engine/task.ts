import { messageOf, TuttiError } from "../journal/error.ts";
import { fingerprint } from "../journal/fingerprint.ts";
import type { Trace } from "../journal/trace.ts";
import type { State, Write } from "../journal/writes.ts";
import type { Context, Host } from "./api.ts";
import { ask } from "./ask.ts";
import type { Call, Outcome } from "./call.ts";
import { effect } from "./effect.ts";
import type { RunEvent } from "./events.ts";
import type { Frame } from "./frame.ts";
import { Ledger } from "./ledger.ts";
import { describeMismatch } from "./mismatch.ts";
import { runChild } from "./nested.ts";
import { toWrites } from "./patch.ts";
import { Scope } from "./scope.ts";
import { never } from "./waits.ts";

type Unplaced<Event> = Event extends unknown ? Omit<Event, "path"> : never;

/** Who runs a task, and where. A call inside the task has the same. */
export interface Site {
  readonly frame: Frame;
  readonly path: readonly string[];
  readonly agent: string | undefined;
}

/**
 * The context of one attempt at a node or a call. Users see it as a
 * `Context`, whose methods are getters so that they can be destructured and cost nothing until they are used.
 */
export class Task extends Scope implements Context<State> {
  readonly site: Site;
  readonly title: string;
  readonly address: string;
  readonly trace: Trace | undefined;
  state: State;
  /** What `update` has written so far. */
  staged: Write[] | undefined = undefined;
  timedOut = false;
  /** It is one effect that must not run twice, so it can make no calls. */
  private single = false;
  private calls: Ledger | undefined = undefined;

  constructor(parent: Scope, site: Site, title: string, address: string, state: State, trace: Trace | undefined) {
    super(parent.session, parent);
    this.site = site;
    this.title = title;
    this.address = address;
    this.state = state;
    this.trace = trace;
    if (trace?.children) this.fallBehind(trace.children);
  }

  get frame(): Frame {
    return this.site.frame;
  }

  get path(): readonly string[] {
    return this.site.path;
  }

  get host(): Host {
    return this.session.binding.host;
  }

  /** Whether it has made several calls. One that makes a single call soon ends its step. */
  get isRepeating(): boolean {
    return (this.calls?.size ?? 0) > 1;
  }

  get deps(): unknown {
    return this.session.binding.deps;
  }

  get threadId(): string {
    return this.session.binding.id;
  }

  get idempotencyKey(): string {
    const { journal, log } = this.session;
    return this.trace?.key ?? `${journal.uid}-${fingerprint([log.turnNumber, this.address])}`;
  }

  get effect(): Context["effect"] {
    return (name, fn, options) => effect(this, name, fn, options);
  }

  get ask(): Context["ask"] {
    return (prompt, options) => ask(this, prompt, options);
  }

  get run(): Context["run"] {
    return (child, input) => runChild(this, child, input);
  }

  get emit(): Context["emit"] {
    return (data) => {
      // What comes before a recorded call was sent when that call was first made.
      if (!this.unclaimed) this.send({ type: "custom", data });
    };
  }

  get update(): Context["update"] {
    return (patch) => this.stage(toWrites(this.frame.plan, patch, this.title));
  }

  /** Adds sealed writes to those that commit with this task. */
  stage(writes: readonly Write[]): void {
    this.staged ??= [];
    for (const write of writes) this.staged.push(write);
  }

  send(event: Unplaced<RunEvent>): void {
    if (!this.session.listening || !this.live) return;
    const { path, agent } = this.site;
    this.session.send(agent === undefined ? { ...event, path } : { agent, ...event, path });
  }

  /** Fails the run if calls are closed to this context. `what` is the call that was tried. */
  refuseCalls(what: string): Promise<never> | undefined {
    if (!this.single && !this.session.inEffect) return undefined;
    const message = this.session.inEffect
      ? `${what} was called inside an effect, which is recorded as one piece. Move it out of the effect's function.`
      : `${this.title} called ${what}, but it must never run twice, so it cannot pause or record work of its own. ` +
        "Declare it `idempotent: true`, and put what it does to the world in ctx.effect.";
    return this.session.fail(this.blame(new TuttiError("CONTEXT_CLOSED", message)), this.session.inEffect ?? this);
  }

  /** `name`, with a number added if this task has used it before. */
  unique(name: string): string {
    return this.ledger.unique(name);
  }

  /** The records of one of its calls. */
  claim(name: string): Trace | undefined {
    if (!this.trace?.children) return undefined;
    this.ledger.claim(name);
    if (this.unclaimed?.delete(name) && this.unclaimed.size === 0) this.catchUp();
    return this.trace.children.get(name);
  }

  /** Its records are used if their calls are made again, and are not missed otherwise. */
  claimAll(): void {
    if (!this.unclaimed) return;
    this.ledger.forgetOrder();
    this.catchUp();
  }

  /** Undefined when the outcome of one of its calls may go to the caller at once; else it settles when it may. */
  turnOf(name: string): Promise<void> | undefined {
    return this.ledger.turnOf(name);
  }

  /** The context in which one of its calls is performed. */
  enter({ title, idempotent }: Call, address: string, trace: Trace | undefined): Task {
    const scope = new Task(this, this.site, title, address, this.state, trace);
    scope.single = !idempotent;
    return scope;
  }

  /** The value of a call, or its throw. The throw is noted, so that a failure that it causes tries the call again. */
  unwrap(name: string, { value, error, fresh }: Outcome): unknown {
    if (!error) return value;
    this.ledger.noteFailure(name, error, fresh?.value ?? error);
    throw error;
  }

  limitTime(title: string, seconds: number, onTimeout: (error: TuttiError) => void): void {
    this.deadline(seconds, () => {
      const message = `${title} took longer than its timeout of ${seconds} s.`;
      const error = new TuttiError("NODE_TIMEOUT", message, { path: this.path });
      this.timedOut = true;
      this.abort(error);
      onTimeout(error);
    });
  }

  /** Its function has returned or thrown. Undefined when that can be recorded now; else it settles when it can. */
  conclude(threw: boolean, thrown?: unknown): Promise<void> | undefined {
    if (!this.live) return never();
    // A rerun that ends early has not seen its recorded work, and whatever caught its error would lose that work.
    if (this.unclaimed) return this.session.fail(threw ? this.blame(thrown) : this.mismatch(), this);
    if (!threw && this.quiet && this.session.started) return undefined;
    return this.drain(threw, thrown);
  }

  /** Its step is recorded, so nothing in it can take an answer any more. */
  withdrawQuestions(): void {
    const { questions } = this.session.log.turn;
    if (!this.calls || questions.size === 0) return;
    for (const call of questions.keys()) {
      if (call.startsWith(`${this.address}/`)) this.session.append({ type: "withdraw", call });
    }
  }

  /** What was thrown here, as an error that says where. */
  blame(thrown: unknown): TuttiError {
    if (thrown instanceof TuttiError) {
      if (thrown.path.length === 0) thrown.path = this.path;
      return thrown;
    }
    return failure(this.title, this.calls ? this.calls.causeOf(thrown) : thrown, this.path);
  }

  mismatch(): TuttiError {
    const made = this.ledger.names.filter((name) => !this.trace?.children?.has(name));
    return this.blame(new TuttiError("CODE_CHANGED", describeMismatch(this, made)));
  }

  private async drain(threw: boolean, thrown: unknown): Promise<void> {
    if (!this.session.started) await this.admit();
    this.failing = threw;
    if (!this.quiet) await new Promise<void>((resolve) => this.whenQuiet(resolve));
    if (!this.live) return never();
    const reopening = threw && this.calls?.reopen(this.address, thrown);
    if (reopening) this.session.append(reopening);
  }

  private get ledger(): Ledger {
    this.calls ??= new Ledger(this, this.trace);
    return this.calls;
  }

  private fallBehind(records: ReadonlyMap<string, Trace>): void {
    const names = [...records].flatMap(([name, { optional }]) => (optional ? [] : name));
    if (names.length === 0) return;
    this.unclaimed = new Set(names);
    this.session.replaying ??= new Set();
    this.session.replaying.add(this);
  }

  private catchUp(): void {
    this.unclaimed = undefined;
    this.session.caughtUp(this);
  }
}

/** A throw from the user's code. `title` names the code. */
export function failure(title: string, cause: unknown, path: readonly string[]): TuttiError {
  const what = messageOf(cause).replace(/\.$/, "");
  const message = `${title} in "${path.join(" > ")}" failed: ${what}. Fix the cause, then resume the thread.`;
  return new TuttiError("NODE_FAILED", message, { path, cause });
}
