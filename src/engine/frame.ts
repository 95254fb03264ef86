import { type LinkEntry, UPDATE } from "../journal/entries.ts";
import { TuttiError } from "../journal/error.ts";
import { pushed } from "../journal/pushed.ts";
import type { Trace } from "../journal/trace.ts";
import type { State } from "../journal/writes.ts";
import { END, START } from "./definition.ts";
import { EachRun } from "./each-run.ts";
import { limitReached } from "./ending.ts";
import { describeUnreached } from "./mismatch.ts";
import { type Job, NodeRun } from "./node-run.ts";
import type { Plan, Vertex } from "./plan.ts";
import { chooseRoute, unknownTarget } from "./route.ts";
import { type Firing, Scheduler } from "./scheduler.ts";
import { Scope } from "./scope.ts";
import { failure, type Site } from "./task.ts";
import { meet, View } from "./view.ts";

/** Where in a thread's tree of runs a graph stands. */
export interface Place {
  /** The start of its tasks' addresses. */
  readonly prefix: string;
  readonly path: readonly string[];
  readonly depth: number;
  /** What an earlier stretch of this turn recorded of it. */
  readonly trace: Trace | undefined;
}

interface Arrival {
  readonly view: View;
  readonly from: Vertex;
  readonly overlays: readonly State[] | undefined;
}

/** While a graph goes through its records: the tasks that it has not come to, and the work at which it has stopped. */
interface Retracing {
  readonly unreached: Set<string>;
  readonly next: [Vertex, () => void][];
}

interface Listener {
  done(state: State): void;
  failed(error: TuttiError): void;
}

/** One run of one graph. It performs what the scheduler decides, and records it. */
export class Frame extends Scope {
  readonly plan: Plan;
  readonly path: readonly string[];
  readonly depth: number;
  private readonly place: Place;
  private readonly listener: Listener;
  private readonly scheduler: Scheduler<Arrival>;
  /** The ends of its branches. */
  private leaves: Arrival[] | undefined;
  /** The edits made by `thread.update` in this turn, oldest first. Each has all that came before it as ancestors. */
  private readonly edits: readonly View[] | undefined;
  private site: Site;
  private unfinished = 0;
  private draining = false;
  private failed = false;
  private retracing: Retracing | undefined;

  constructor(parent: Scope, plan: Plan, place: Place, listener: Listener) {
    super(parent.session, parent);
    this.plan = plan;
    this.place = place;
    this.path = place.path;
    this.depth = place.depth;
    this.listener = listener;
    this.scheduler = new Scheduler(plan);
    this.site = { frame: this, path: place.path, agent: undefined };
    if (place.depth === 0) this.edits = this.session.log.turn.updates?.map((position) => new View(position));
  }

  /** Goes through what is recorded first, so that a graph that has changed is refused before anything runs. */
  start(view: View): void {
    const { trace } = this.place;
    const retracing = trace && retracingOf(trace);
    this.retracing = retracing;
    this.unfinished++;
    this.finished(this.jobOf(this.plan.start, START, trace?.children?.get(START)), view, Date.now());
    this.retracing = undefined;
    if (retracing) this.goOn(retracing);
  }

  private goOn({ unreached, next }: Retracing): void {
    if (unreached.size === 0) for (const [, work] of next) this.guard(work);
    else {
      const names = next.map(([vertex]) => vertex.name);
      const message = describeUnreached(this.plan.definition.name, [...unreached], names);
      this.session.fail(new TuttiError("CODE_CHANGED", message, { path: this.path }), this);
    }
  }

  /** A node has finished: chooses where its edge leads, and goes there once that is committed. */
  finished(job: Job, view: View, now: number): void {
    const { vertex, address, trace } = job;
    const { edge } = vertex;
    const { retracing } = this;
    let route = trace?.route;
    const gone = route && unknownTarget(route, edge);
    if (gone !== undefined) return void retracing?.unreached.add(gone);
    try {
      if (!route && (edge?.pick || edge?.each)) {
        if (retracing) return void retracing.next.push([vertex, this.routeLater.bind(this, job, view)]);
        route = chooseRoute(this.plan, vertex, address, this.stateOf(this.edited(view, undefined)));
        this.session.append(route);
      }
      const arrival = { view, from: vertex, overlays: route?.data };
      const targets = route?.to ?? edge?.to;
      const wait =
        retracing || (vertex === this.plan.start && this.depth === 0) ? undefined : this.session.checkpoint(now);
      if (wait) this.afterwards(wait, this.proceed.bind(this, arrival, targets));
      else this.proceed(arrival, targets);
    } catch (thrown) {
      this.failOn(thrown);
    }
  }

  whenAdmitted(work: () => void): void {
    const wait = this.admit();
    if (wait) wait.then(this.whenAdmitted.bind(this, work));
    else this.guard(work);
  }

  /** Goes on once the step that has just been appended is committed. */
  afterStep(now: number, work: () => void): void {
    const wait = this.session.checkpoint(now);
    if (wait) this.afterwards(wait, work);
    else work();
  }

  /** Nothing new starts in it. It reports the first error once its running calls have been recorded. */
  fail(error: TuttiError): void {
    if (this.failed) return;
    this.failed = this.failing = true;
    if (error.path.length === 0) error.path = this.path;
    this.whenQuiet(() => {
      this.abort();
      this.listener.failed(error);
    });
  }

  stateOf(view: View): State {
    return view.state(this.session.log, this.plan);
  }

  /** An agent that works inside a team or a crew has its name on the path, as if it were a nested run. */
  siteOf(agent: string | undefined): Site {
    if (agent === this.site.agent) return this.site;
    const own = agent === undefined || this.plan.definition.kind === "agent";
    this.site = { frame: this, agent, path: own ? this.path : Object.freeze([...this.path, agent]) };
    return this.site;
  }

  /** `view`, or the last edit since. A task that has recorded calls keeps the view with which it made them. */
  edited(view: View, trace: Trace | undefined): View {
    return this.edits ? (this.latest([view], firstCall(trace))[0] as View) : view;
  }

  /** The views, with each that was edited before position `before` replaced by that edit. */
  latest(views: View[], before: number): View[] {
    const edit = this.edits?.findLast(({ position }) => position < before);
    return edit ? [...new Set(views.map((view) => (view.position < edit.position ? edit : view)))] : views;
  }

  /** Records the meeting of branches. */
  link(type: LinkEntry["type"], task: string, rank: number, views: readonly View[]): View {
    const { state, results } = meet(this.session.log, this.plan, views);
    const parents = views.map((view) => view.position);
    const nested = this.depth > 0 || undefined;
    return new View(this.session.append({ type, task, parents, rank, nested, data: results }), state);
  }

  private guard(work: () => void): void {
    try {
      work();
    } catch (thrown) {
      this.failOn(thrown);
    }
  }

  private failOn(thrown: unknown): void {
    this.fail(thrown instanceof TuttiError ? thrown : failure("A route or a reducer", thrown, this.path));
  }

  /** Does `work` after `wait`, or after a few microtasks, and counts as working meanwhile. */
  afterwards(wait: Promise<void> | undefined, work: () => void): void {
    this.during(wait).then(() => this.guard(work));
  }

  private routeLater(job: Job, view: View): void {
    this.whenAdmitted(() => this.finished(job, view, Date.now()));
  }

  private drain(): void {
    if (this.draining) return;
    this.draining = true;
    try {
      for (let firing = this.scheduler.next(); firing; firing = this.scheduler.next()) this.launch(firing);
    } catch (thrown) {
      this.failOn(thrown);
    }
    this.draining = false;
    if (this.unfinished > 0) return;
    const finish = this.whenAdmitted.bind(this, this.finish.bind(this));
    if (this.retracing) this.retracing.next.push([this.plan.start, finish]);
    else finish();
  }

  private jobOf(vertex: Vertex, key: string, trace: Trace | undefined): Job {
    return { vertex, address: this.place.prefix + key, trace, item: undefined, overlay: undefined, owner: this };
  }

  private launch({ vertex, count, arrivals }: Firing<Arrival>): void {
    const key = vertex.key + count;
    const job = this.jobOf(vertex, key, this.retracing && this.place.trace?.children?.get(key));
    this.unfinished++;
    if (arrivals.length > 1) arrivals.sort(byRank);
    if (this.retracing) this.retrace(this.retracing, key, job, arrivals);
    else if (this.blocked) this.whenAdmitted(this.begin.bind(this, job, arrivals));
    else this.begin(job, arrivals);
  }

  private retrace({ unreached, next }: Retracing, key: string, job: Job, arrivals: readonly Arrival[]): void {
    const { vertex, trace } = job;
    if (!this.cameFrom(trace?.join ?? trace?.step, arrivals)) return;
    unreached.delete(key);
    const recorded = trace?.gather ?? trace?.step;
    const begin = (): void => this.begin(job, arrivals);
    if (recorded !== undefined) this.finished(job, new View(recorded), 0);
    else next.push([vertex, trace?.hasCalls ? begin : () => this.whenAdmitted(begin)]);
  }

  /** Whether a recorded entry has the parents that today's edges give it. */
  private cameFrom(position: number | undefined, arrivals: readonly Arrival[]): boolean {
    if (position === undefined) return true;
    const parents = new Set(this.session.log.entryAt(position).parents);
    const views = this.latest(viewsOf(arrivals), position);
    return views.length === parents.size && views.every((view) => parents.has(view.position));
  }

  private begin(job: Job, arrivals: readonly Arrival[]): void {
    const { session } = this;
    const { vertex, address, trace } = job;
    if (!vertex.spec?.quiet && trace?.children?.get("0")?.step === undefined) {
      if (session.steps >= session.limits.steps && !trace?.hasCalls)
        return void session.halt(this, limitReached("steps"));
      session.steps++;
    }
    const input = this.enter(address, vertex.rank, trace, arrivals);
    const each = arrivals.find(overlaysOf);
    const overlays = each && arrivals.flatMap((arrival) => arrival.overlays ?? []);
    if (overlays) new EachRun(this, job, input, overlays, each.from.edge?.concurrency ?? Infinity).start();
    else new NodeRun(this, job, input).start();
  }

  private enter(address: string, rank: number, trace: Trace | undefined, arrivals: readonly Arrival[]): View {
    if (trace?.join !== undefined) return new View(trace.join);
    if (arrivals.length === 1) return (arrivals[0] as Arrival).view;
    const views = this.latest(viewsOf(arrivals), firstCall(trace));
    return views.length === 1 ? (views[0] as View) : this.link("join", address, rank, views);
  }

  private proceed(arrival: Arrival, targets: readonly string[] = []): void {
    if (!this.scheduler.finish(arrival.from, targets, arrival)) this.leaves = pushed(this.leaves, arrival);
    this.unfinished--;
    this.drain();
  }

  private finish(): void {
    const { prefix, trace } = this.place;
    const { leaves = [] } = this;
    if (leaves.length > 1) leaves.sort(byRank);
    const view = this.enter(prefix + END, -1, trace?.children?.get(END), leaves);
    const state = this.stateOf(this.edited(view, undefined));
    // The run ends first, or it would see itself go quiet and stay in memory until it had looked into that.
    this.listener.done(state);
    this.close();
  }
}

const byRank = (a: Arrival, b: Arrival): number => a.from.rank - b.from.rank;

const overlaysOf = (arrival: Arrival): Arrival["overlays"] => arrival.overlays;

function retracingOf(trace: Trace): Retracing {
  const unreached = new Set(trace.children?.keys());
  for (const key of [START, END, UPDATE]) unreached.delete(key);
  return { unreached, next: [] };
}

const viewsOf = (arrivals: readonly Arrival[]): View[] => arrivals.map((arrival) => arrival.view);

/** The position of the first record below an address. */
const firstCall = (trace: Trace | undefined): number => trace?.children?.values().next().value?.first ?? Infinity;
