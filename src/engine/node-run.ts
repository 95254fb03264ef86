import type { StateEntry } from "../journal/entries.ts";
import type { TuttiError } from "../journal/error.ts";
import { pushed } from "../journal/pushed.ts";
import type { Trace } from "../journal/trace.ts";
import type { State, Write } from "../journal/writes.ts";
import type { NodeSpec } from "./definition.ts";
import type { Frame } from "./frame.ts";
import { toWrite, toWrites, withResults } from "./patch.ts";
import type { Vertex } from "./plan.ts";
import { Scope } from "./scope.ts";
import { Task } from "./task.ts";
import { View } from "./view.ts";

const FIRST_RETRY_MS = 50;
const LONGEST_RETRY_MS = 10_000;

/** Where a node runs: once for each firing, or once for each item of an `each`. */
export interface Job {
  readonly vertex: Vertex;
  readonly address: string;
  readonly trace: Trace | undefined;
  readonly item: number | undefined;
  readonly overlay: State | undefined;
  /** It is told when the step has been appended. */
  readonly owner: { finished(job: Job, view: View, now: number): void };
}

/** Runs one task of a node, with its retries and its timeout, and records its step. */
export class NodeRun {
  private readonly frame: Frame;
  private readonly job: Job;
  private readonly spec: NodeSpec;
  private readonly input: View;
  private retried = 0;

  constructor(frame: Frame, job: Job, input: View) {
    this.frame = frame;
    this.job = job;
    this.spec = job.vertex.spec as NodeSpec;
    this.input = input;
  }

  start(): void {
    const { frame, job } = this;
    const shown = frame.stateOf(frame.edited(this.input, job.trace));
    if (frame.session.listening) this.announce("start");
    this.attempt(job.overlay ? Object.freeze({ ...shown, ...job.overlay }) : shown, job.trace);
  }

  private attempt(state: State, trace: Trace | undefined): void {
    const { frame, job, spec } = this;
    const task = new Task(frame, frame.siteOf(spec.agent), job.vertex.title, job.address, state, trace);
    if (spec.timeoutSeconds) task.limitTime(task.title, spec.timeoutSeconds, this.retry.bind(this, state));
    let given: unknown;
    try {
      given = spec.run(state, task);
    } catch (thrown) {
      this.threw(task, state, thrown);
      return;
    }
    if (typeof (given as PromiseLike<unknown> | undefined)?.then !== "function") this.returned(task, given);
    else {
      (given as PromiseLike<unknown>).then(
        (patch) => this.returned(task, patch),
        (thrown) => this.threw(task, state, thrown),
      );
    }
  }

  private returned(task: Task, patch: unknown): void {
    const wait = task.conclude(false);
    if (wait) wait.then(this.record.bind(this, task, patch));
    else this.record(task, patch);
  }

  private async threw(task: Task, state: State, thrown: unknown): Promise<void> {
    if (!task.live) return;
    const last = this.retried >= (this.spec.retries ?? 0);
    // Its own calls finish before it is reported, and no other branch starts anything meanwhile.
    if (last && task.session.started) this.frame.failing = true;
    if (last || !task.unclaimed) await task.conclude(true, thrown);
    this.retry(state, task.blame(thrown));
    task.abort();
  }

  /** Another attempt replays what the last one finished, as a resume would. */
  private retry(state: State, error: TuttiError): void {
    const { frame, job } = this;
    if (this.retried >= (this.spec.retries ?? 0)) {
      frame.fail(error);
      return;
    }
    const backoff = new Scope(frame.session, frame);
    backoff.after(Math.min(FIRST_RETRY_MS * 2 ** this.retried++, LONGEST_RETRY_MS), () => {
      const trace = frame.session.log.turn.trace().find(job.address);
      if (trace?.hasCalls) this.attempt(state, trace);
      else frame.whenAdmitted(() => this.attempt(state, trace));
      backoff.close();
    });
  }

  private record(task: Task, patch: unknown): void {
    const { frame, job } = this;
    if (!task.live) return;
    const now = Date.now();
    let view: View;
    try {
      const parent = frame.edited(this.input, undefined);
      const before = frame.stateOf(parent);
      const given = this.writesOf(task, patch);
      const writes = frame.plan.hasReducers ? withResults(frame.plan, given, before) : given;
      view = new View(frame.session.append(this.entryOf(parent, writes, now)), before, writes);
    } catch (thrown) {
      frame.fail(task.blame(thrown));
      task.close();
      return;
    }
    task.withdrawQuestions();
    task.close();
    if (frame.session.listening) this.announce("end", String(view.position));
    job.owner.finished(job, view, now);
  }

  private writesOf({ title, staged }: Task, given: unknown): Write[] {
    const { plan } = this.frame;
    const slot = this.spec.writes && plan.slots.get(this.spec.writes);
    if (!slot) return toWrites(plan, given, title, staged);
    const write = toWrite(slot, given, title);
    return write ? pushed(staged, write) : (staged ?? []);
  }

  private entryOf(parent: View, data: StateEntry["data"], at: number): StateEntry {
    const { frame, spec } = this;
    const { vertex, address: task, item } = this.job;
    const { log } = frame.session;
    const { rank } = vertex;
    const nested = frame.depth > 0 || undefined;
    const parents = [parent.position];
    if (spec.quiet) return { type: "write", task, parents, rank, item, nested, data };
    const messageCount = nested ? log.messageCount : log.countAfter(data);
    const node = spec.label ?? vertex.name;
    return {
      type: "step",
      task,
      node,
      path: frame.path,
      at,
      turn: log.turnNumber,
      messageCount,
      parents,
      rank,
      item,
      nested,
      data,
    };
  }

  private announce(phase: "start" | "end", step?: string): void {
    const { quiet, label = this.job.vertex.name, agent } = this.spec;
    if (quiet) return;
    const { path, session } = this.frame;
    const event = { type: "node", path, node: label, phase, ...(agent !== undefined && { agent }) } as const;
    if (step) session.sendCommitted({ ...event, step });
    else session.send(event);
  }
}
