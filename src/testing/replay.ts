import type { Kernel } from "../agent/kernel.ts";
import type { Runnable, Thread } from "../engine/api.ts";
import { appendStart } from "../engine/begin.ts";
import type { NodeSpec } from "../engine/definition.ts";
import { replace } from "../engine/fields.ts";
import { findThread, Hold, withLog } from "../engine/hold.ts";
import { DEFAULT_LIMITS } from "../engine/limits.ts";
import { applied, initialWrites, withResults } from "../engine/patch.ts";
import { type Plan, planOf } from "../engine/plan.ts";
import { isRunnable, runnable } from "../engine/runnable.ts";
import { assertKnown } from "../engine/validate.ts";
import { TuttiError } from "../journal/error.ts";
import type { Log } from "../journal/log.ts";
import type { Message } from "../journal/message.ts";
import type { State, Write } from "../journal/writes.ts";
import { placeOf } from "./addresses.ts";
import { type Change, toWrite } from "./changes.ts";
import { showDifference } from "./difference.ts";
import type { Mismatch } from "./mismatch.ts";
import { OfflineKernel } from "./offline-kernel.ts";
import { Player } from "./player.ts";
import { type EndRecord, type RecordedTurn, type Recording, readRecording } from "./recording.ts";
import { Tape } from "./tape.ts";
import { judgeCalls, judgeState, judgeStatus } from "./verdict.ts";

/** What today's code needs in order to run against a recording. */
export interface ReplayOptions {
  /** Lends its filters and plugins. Its store, models and limits are not used. */
  kernel?: Kernel | undefined;
  /** What nodes and instructions find in `ctx.deps`. */
  deps?: unknown;
}

/** How much a replay went through. */
export interface ReplaySummary {
  readonly turns: number;
  readonly modelCalls: number;
  readonly toolCalls: number;
  readonly effects: number;
  readonly answers: number;
}

/** The recording says where a run was stopped. These only end a loop that it never had. */
const LIMITS = { steps: 100 * DEFAULT_LIMITS.steps, depth: 10 * DEFAULT_LIMITS.depth };

/**
 * Runs today's code against a recording, or the file that holds one, with no model, tool or effect called. It rejects
 * with `REPLAY_MISMATCH` and a diff at the first thing that today's code does otherwise.
 */
export async function replay(
  target: Runnable,
  source: Recording | string | URL,
  options: ReplayOptions = {},
): Promise<ReplaySummary> {
  if (!isRunnable(target)) {
    throw new TuttiError("INVALID_INPUT", "replay takes an agent, graph, team, crew or flow, then a recording.");
  }
  assertKnown(options, ["kernel", "deps"], "replay", "INVALID_INPUT");
  return replayRecording(target, await readRecording(source), options);
}

/** The same for a recording that has been read. */
export async function replayRecording(
  target: Runnable,
  recording: Recording,
  options: ReplayOptions,
): Promise<ReplaySummary> {
  if (recording.runnable !== target.name) {
    const message = `The recording is of "${recording.runnable}", not of "${target.name}". Replay it with that one.`;
    throw new TuttiError("THREAD_MISMATCH", message);
  }
  const rerun = new Rerun(target, recording, options);
  for (const [index, turn] of recording.turns.entries()) {
    const mismatch = await rerun.play(turn);
    if (mismatch) throw await errorOf(mismatch, recording, index + 1);
  }
  const records = recording.turns.flatMap((turn) => turn.records);
  const count = (type: string): number => records.filter((record) => record.type === type).length;
  const calls = { modelCalls: count("model"), toolCalls: count("tool"), effects: count("effect") };
  return { turns: recording.turns.length, ...calls, answers: count("answer") };
}

async function errorOf(mismatch: Mismatch, { runnable, turns }: Recording, turn: number): Promise<TuttiError> {
  const { what, at, path = [runnable], difference, cause } = mismatch;
  const paragraphs = [
    `"${runnable}" parts from its recording in turn ${turn} of ${turns.length}${at ? `, at ${placeOf(at)}` : ""}.\n${what}`,
    ...(difference ? [await showDifference(difference)] : []),
    "If the change is intended, run the conversation again and export the new thread.",
  ];
  return new TuttiError("REPLAY_MISMATCH", paragraphs.join("\n\n"), cause ? { path, cause } : { path });
}

/** Does to a thread in memory what was done to the recorded one. */
class Rerun {
  private readonly player = new Player();
  private readonly lanes = new Map<string, readonly Message[]>();
  private readonly setups: Recording["setups"];
  private readonly kernel: OfflineKernel;
  private readonly plan: Plan;
  private readonly thread: Thread;
  /** The recorded state at the latest `end`. */
  private expected: State = {};

  constructor({ definition }: Runnable, { thread, setups }: Recording, { kernel, deps }: ReplayOptions) {
    const nodes = new Map<string, NodeSpec>();
    for (const [name, spec] of definition.nodes) {
      nodes.set(name, { ...spec, run: (state, task) => this.player.node(spec, state, task) });
    }
    const gated = runnable({ ...definition, nodes });
    this.setups = setups;
    this.kernel = new OfflineKernel(kernel?.config ?? {}, this.player);
    this.plan = planOf(gated.definition);
    this.thread = gated.thread(thread, { kernel: this.kernel, deps });
  }

  async play(turn: RecordedTurn): Promise<Mismatch | undefined> {
    const { records } = turn;
    this.player.tape = new Tape(turn, this.setups, this.lanes);
    this.kernel.prepare(turn, this.setups);
    await this.begin(turn.input.map(toWrite));
    let resumes: string[] = [];
    for (const [index, record] of records.entries()) {
      if (record.type === "resume") resumes.push(record.after);
      const refusal = record.type === "update" && (await this.update(record.writes));
      if (refusal) return refusal;
      if (record.type !== "end") continue;
      const mismatch = await this.playTo(record, index, resumes, index === records.length - 1);
      if (mismatch) return mismatch;
      resumes = [];
    }
    return undefined;
  }

  /** The journal keeps what the input wrote, and not the input. Initial values and reducers are today's. */
  private async begin(recorded: readonly Write[]): Promise<void> {
    const { plan } = this;
    const hold = (await Hold.take(this.kernel.store, this.thread.id, plan.definition.name, "create")) as Hold;
    const state = hold.log.state();
    const initial = initialWrites(plan, state);
    const fresh = new Set(initial.map(([, path]) => path[0]));
    const given = recorded.filter(([op, path]) => !(fresh.delete(path[0]) && op === "replace"));
    const writes = [...initial, ...withResults(plan, given, applied(state, initial))];
    appendStart(plan, hold, writes);
    await hold.release("stopped");
  }

  private async update(writes: readonly Change[]): Promise<Mismatch | undefined> {
    const patch = writes.map(({ op, to, value }) => [to, op === "replace" ? replace(value) : value]);
    try {
      await this.thread.update(Object.fromEntries(patch));
    } catch (cause) {
      return { what: `Today's code refuses a recorded edit: ${(cause as Error).message}`, cause };
    }
    return undefined;
  }

  private async playTo(
    end: EndRecord,
    horizon: number,
    resumes: string[],
    last: boolean,
  ): Promise<Mismatch | undefined> {
    const { player } = this;
    const { tasks, forkedAt } = end;
    const edge = tasks && { started: new Set(tasks.started), finished: new Set(tasks.finished) };
    player.stretch = { horizon, end, edge, fails: last && end.status === "failed", resumes, retried: new Set() };
    player.mismatches = [];
    player.failures.clear();
    player.servedErrors.clear();
    if (edge && forkedAt) {
      // The step of the fork goes last, so that the fork has every other branch as far as it had got.
      edge.finished.delete(forkedAt);
      edge.started.add(forkedAt);
      await this.advance();
      edge.finished.add(forkedAt);
    }
    const error = await this.advance();
    if (forkedAt) await this.rewind(forkedAt);
    this.expected = applied(this.expected, end.state.map(toWrite));
    const { ending, state } = await this.look((log) => ({ ending: log.ending, state: log.state() }));
    return judgeCalls(player, error) ?? judgeStatus(end, ending) ?? judgeState(this.plan, end, this.expected, state);
  }

  /** Runs and answers until nothing more can be done, and gives the error if the run ends with one. */
  private async advance(): Promise<TuttiError | undefined> {
    const { thread, player } = this;
    const { resumes } = player.stretch;
    const options = { limits: LIMITS };
    for (let run = thread.resume(options); ; ) {
      const ended = await run.catch((error: TuttiError) => error);
      const resumed = resumes.indexOf(ended instanceof Error ? ended.code : String(ended.reason));
      if (resumed >= 0) {
        resumes.splice(resumed, 1);
        run = thread.resume(options);
        continue;
      }
      if (ended instanceof Error) return ended;
      const answer = await this.look((log) => nextAnswer(player, log));
      if (!answer) return undefined;
      player.stretch.retried.add(answer.at);
      run = thread.answer(answer.id, answer.value, options);
    }
  }

  /** Drops what followed a step, as a fork does, and keeps the thread's id. */
  private async rewind(task: string): Promise<void> {
    const { store } = this.kernel;
    const { id } = this.thread;
    const step = await this.look((log) => log.turn.trace().find(task)?.step);
    if (step === undefined) return;
    await store.fork(id, step + 1, `${id}+`);
    await store.delete(id);
    await store.fork(`${id}+`, step + 1, id);
    await store.delete(`${id}+`);
  }

  private async look<T>(read: (log: Log) => T): Promise<T> {
    const { store } = this.kernel;
    return withLog(store, await findThread(store, this.thread.id), read);
  }
}

/** Checks every open question, and picks the one that was answered first. */
function nextAnswer(player: Player, { turn }: Log): { id: string; at: string; value: unknown } | undefined {
  // Questions that are as they were take their own records before the others are paired with what is left.
  const isNew = (at: string): number => Number(!player.tape.find(at));
  const answers = [...turn.questions]
    .sort(([a], [b]) => isNew(a) - isNew(b))
    .flatMap(([at, question]) => {
      const answer = player.answer(at, question);
      return answer ? [{ id: question.id, at, ...answer }] : [];
    });
  return answers.sort((a, b) => a.index - b.index)[0];
}
