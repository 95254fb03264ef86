/** What a writer does to a thread between runs: begin a turn, edit the state, cancel. */
import { UPDATE } from "../journal/entries.ts";
import type { Fold } from "../journal/fold.ts";
import type { State, Write } from "../journal/writes.ts";
import { appendStart, prepared, withInput } from "./begin.ts";
import { CANCELLED } from "./ending.ts";
import type { Hold, Journal } from "./hold.ts";
import { applied, initialWrites, toWrites, withResults } from "./patch.ts";
import type { Plan } from "./plan.ts";
import { meet, View } from "./view.ts";

/** Appends the start of a turn, and gives the view of its first nodes. Bad input throws before anything is appended. */
export async function beginTurn(plan: Plan, hold: Hold, input: unknown): Promise<View> {
  const { log } = hold;
  const unfinished = log.length > 0 && log.ending?.status !== "done";
  const before = prepared(plan, log.state(), unfinished ? repairs(plan, log) : undefined);
  const { writes, state } = await withInput(plan, before, input);
  withdrawAll(hold);
  log.snapshotIfDue(hold.lease);
  return new View(appendStart(plan, hold, writes), state);
}

/** Records an edit as a step that follows all the turn's branches, so that every later node sees it. */
export function appendUpdate(plan: Plan, hold: Hold, patch: unknown): void {
  const { log } = hold;
  const given = toWrites(plan, patch, "thread.update");
  const parents = log.heads();
  const { state, results } = meetAll(plan, log, parents, new Set(given.map(([, path]) => path[0] as string)));
  const data = [...results, ...withResults(plan, given, state)];
  const step = { path: plan.path, at: Date.now(), turn: log.turnNumber, messageCount: log.countAfter(data) };
  addNewFields(plan, hold);
  hold.append({ type: "step", task: UPDATE, node: UPDATE, ...step, parents, rank: -1, data });
}

/** Records the fields that today's code has and the turn does not, so that a reader without the code sees them too. */
export function addNewFields(plan: Plan, journal: Journal): void {
  const data = initialWrites(plan, journal.log.state());
  if (data.length > 0) journal.append({ type: "fields", data });
}

/** Cancels a turn that no process is running. */
export function appendCancel(hold: Hold): void {
  withdrawAll(hold);
  hold.append({ type: "end", ending: CANCELLED, ms: 0, data: hold.log.fragments });
}

function withdrawAll(hold: Hold): void {
  const { log } = hold;
  const { fragments } = log;
  for (const call of log.turn.questions.keys()) hold.append({ type: "withdraw", call });
  log.fragments = fragments;
}

/** What a turn that did not finish leaves to put right: reducers that never saw all its branches, and open calls. */
function repairs(plan: Plan, log: Fold): Write[] {
  const state = log.state();
  const writes = plan.hasReducers ? meetAll(plan, log, log.heads(), new Set(plan.slots.keys())).results : [];
  const name = plan.transcript;
  const messages = name === undefined ? undefined : state[name];
  if (name === undefined || !Array.isArray(messages)) return writes;
  const recovered = plan.slots.get(name)?.field.transcript?.recover(name, messages, log.turn.trace(), log.fragments);
  return [...writes, ...withResults(plan, recovered ?? [], applied(state, writes))];
}

function meetAll(plan: Plan, log: Fold, heads: number[], settled: Set<string>): { state: State; results: Write[] } {
  const views = heads.map((position) => new View(position));
  return meet(log, plan, views, settled);
}
