/** The three ways into a run: a new turn, a resume and an answer. */
import { TuttiError } from "../journal/error.ts";
import type { Log } from "../journal/log.ts";
import { seal } from "../journal/values.ts";
import type { Result, ResumeOptions, RunOptions } from "./api.ts";
import { appendStart, type Opening, withInput } from "./begin.ts";
import { answerRunning, register, tell, waitForTurn } from "./busy.ts";
import type { Channel } from "./channel.ts";
import { START } from "./definition.ts";
import { notOpen, openQuestion } from "./desk.ts";
import { CANCELLED } from "./ending.ts";
import { Frame } from "./frame.ts";
import { findThread, Hold, withLog } from "./hold.ts";
import { pause } from "./requests.ts";
import type { Binding } from "./result.ts";
import { Session } from "./session.ts";
import { beginTurn } from "./turn.ts";
import type { Unstored } from "./unstored.ts";
import { View } from "./view.ts";

export async function runTurn(
  binding: Binding,
  channel: Channel,
  input: unknown,
  options: RunOptions,
): Promise<Result> {
  const { store, id, plan } = binding;
  const { whenBusy = "refuse", signal } = options;
  const hold = await (whenBusy === "refuse"
    ? Hold.take(store, id, plan.definition.name, "create")
    : waitForTurn(binding, options));
  if (!hold && signal?.aborted)
    return withLog(store, await findThread(store, id), (log) => tell(binding, channel, log, CANCELLED));
  if (!hold) throw busy(id, "running", 'Wait for it, or pass whenBusy: "queue" or "interrupt".');
  let view: View;
  try {
    if (hold.log.ending?.status === "waiting" && whenBusy !== "interrupt") {
      throw busy(id, "waiting for an answer", 'Answer its questions, or pass whenBusy: "interrupt" to withdraw them.');
    }
    view = await beginTurn(plan, hold, input);
  } catch (error) {
    await hold.release();
    throw error;
  }
  return driveNew(new Session(binding, hold, channel, options), view);
}

export function runUnstored(thread: Unstored, channel: Channel, input: unknown, options: RunOptions): Promise<Result> {
  const opening = withInput(thread.plan, thread.plan.initial, input);
  if (opening instanceof Promise) return opening.then(beginUnstored.bind(undefined, thread, channel, options));
  return beginUnstored(thread, channel, options, opening);
}

function beginUnstored(thread: Unstored, channel: Channel, options: RunOptions, opening: Opening): Promise<Result> {
  const view = new View(appendStart(thread.plan, thread, opening.writes), opening.state);
  return driveNew(new Session(thread, thread, channel, options), view);
}

function driveNew(session: Session, view: View): Promise<Result> {
  session.from = session.log.turn.offset;
  session.open();
  return drive(session, view, false);
}

export async function resumeTurn(binding: Binding, channel: Channel, options: ResumeOptions): Promise<Result> {
  const hold = await Hold.take(binding.store, binding.id, binding.plan.definition.name);
  if (!hold) throw busy(binding.id, "running", "Wait for it, or cancel it.");
  return resumeHeld(binding, hold, channel, options);
}

/** Resumes a thread whose lease the caller has taken, and releases it. */
export async function resumeHeld(
  binding: Binding,
  hold: Hold,
  channel: Channel,
  options: ResumeOptions,
): Promise<Result> {
  const { log } = hold;
  if (log.ending?.status === "done" || log.ending?.status === "waiting") {
    try {
      return tell(binding, channel, log, log.ending);
    } finally {
      // A fork is stored as stopped, even one made at an edit of a thread that had ended.
      await hold.release(hold.status === log.ending.status ? undefined : log.ending.status);
    }
  }
  const session = new Session(binding, hold, channel, options);
  const result = drive(session, recordedStart(log), true);
  if (session.root.ready) session.open();
  return result;
}

export async function answerQuestion(
  binding: Binding,
  channel: Channel,
  [questionId, given]: [id: string, value: unknown],
  options: ResumeOptions,
): Promise<Result> {
  const { store, id, plan } = binding;
  const value = seal(given, "The answer");
  for (; ; await pause()) {
    const hold = await Hold.take(store, id, plan.definition.name, "queued");
    if (hold && !openQuestion(hold.log.turn, questionId)) {
      const error = notOpen(hold.log.turn, questionId);
      await hold.release();
      throw error;
    }
    if (hold) {
      const session = new Session(binding, hold, channel, options);
      session
        .openDesk()
        .offer({ id: questionId, value }, true)
        .catch((error) => session.fail(error));
      return drive(session, recordedStart(hold.log), true);
    }
    await findThread(store, id, plan.definition.name);
    const result = await answerRunning(
      binding,
      channel,
      { type: "answer", id: questionId, value, limits: options.limits },
      options,
    );
    if (result === "crashed") return resumeTurn(binding, channel, options);
    if (result) return result;
  }
}

/** Sets the thread's own graph going. */
function drive(session: Session, view: View, resumed: boolean): Promise<Result> {
  const { plan } = session.binding;
  const { log } = session;
  const place = { prefix: "", path: plan.path, depth: 0, trace: resumed ? log.turn.trace() : undefined };
  if (session.binding.stored) register(session);
  if (!session.supervise()) return session.result;
  const frame = new Frame(session.root, plan, place, session);
  if (session.tracing) session.tracing.root.activate(frame.start.bind(frame, view));
  else frame.start(view);
  return session.result;
}

const busy = (id: string, state: string, fix: string): TuttiError =>
  new TuttiError("THREAD_BUSY", `Thread "${id}" is ${state}. ${fix}`);

const recordedStart = (log: Log): View => new View(log.turn.trace().children?.get(START)?.step as number);
