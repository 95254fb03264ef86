import { addressPart } from "../journal/entries.ts";
import { TuttiError } from "../journal/error.ts";
import { fingerprint } from "../journal/fingerprint.ts";
import { seal, thaw } from "../journal/values.ts";
import type { State } from "../journal/writes.ts";
import type { Runnable } from "./api.ts";
import { firstEntry, withInput } from "./begin.ts";
import { call } from "./call.ts";
import { START } from "./definition.ts";
import { limitReached } from "./ending.ts";
import { Frame } from "./frame.ts";
import { type Plan, planOf } from "./plan.ts";
import type { Task } from "./task.ts";
import { View } from "./view.ts";

/** `ctx.run`. */
export async function runChild<In, Out>(task: Task, child: Runnable<In, Out>, given: In): Promise<Out> {
  const closed = task.refuseCalls("ctx.run");
  if (closed) return closed;
  if (!child?.definition) {
    throw new TuttiError("INVALID_INPUT", "ctx.run takes an agent, graph, team, crew, flow or prompt, then its input.");
  }
  const plan = planOf(child.definition);
  const input = seal(given, plan.inputTitle);
  const name = task.unique(`run:${addressPart(child.name)}:${fingerprint(input)}`);
  const perform = (scope: Task): Promise<unknown> => runInside(scope, plan, input);
  const outcome = await call(task, {
    name,
    title: `"${child.name}"`,
    idempotent: true,
    runs: plan.definition,
    perform,
  });
  const output = task.unwrap(name, outcome);
  return (outcome.fresh ? outcome.fresh.value : thaw(output)) as Out;
}

async function runInside(scope: Task, plan: Plan, input: unknown): Promise<unknown> {
  const { session, trace } = scope;
  const depth = scope.frame.depth + 1;
  const prefix = `${scope.address}/`;
  const recorded = trace?.children?.get(START)?.step;
  let view = recorded === undefined ? undefined : new View(recorded);
  if (!view) {
    if (depth > session.limits.depth) return session.halt(scope, limitReached("depth"));
    const { writes, state } = await scope.during(withInput(plan, plan.initial, input));
    view = new View(session.append(firstEntry(prefix, writes)), state);
  }
  // The graph checks these records against its own plan.
  scope.claimAll();
  const place = { prefix, depth, trace, path: Object.freeze([...scope.path, plan.definition.name]) };
  const state = await new Promise<State>((done, failed) => new Frame(scope, plan, place, { done, failed }).start(view));
  return plan.definition.output(state);
}
