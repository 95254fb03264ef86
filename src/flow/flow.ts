import type { Runnable } from "../engine/api.ts";
import { runnable } from "../engine/runnable.ts";
import { assertSchema } from "../engine/schema.ts";
import { assertKnown } from "../engine/validate.ts";
import { TuttiError } from "../journal/error.ts";
import { compile } from "./compile.ts";
import { type Script, type Step, withLoop, withStep } from "./script.ts";
import type { Trigger } from "./trigger.ts";
import type { Flow, FlowConfig } from "./types.ts";

/**
 * Steps that listen to each other, over one state. Its input is a first write to that state, and its output is the
 * value of the last-declared step that ran.
 */
export function flow<State extends object = Record<string, unknown>>(
  config: FlowConfig<State>,
): Flow<State, never, never>;
export function flow(config: FlowConfig<unknown>): unknown {
  assertKnown(config, ["name", "description", "state"], "flow()");
  const { name, state } = config;
  if (typeof name !== "string" || name.trim() === "") {
    throw new TuttiError("INVALID_DEFINITION", "Every flow needs a `name`. Its threads are stored under it.");
  }
  if (state !== undefined) assertSchema(state, `The state of flow "${name}"`);
  return stage({ ...config, steps: [], places: new Map(), declared: 0, loops: [] });
}

/** It compiles on first use, since no call can tell that it is the last of its chain. */
function stage(script: Script): Runnable<unknown> {
  let compiled: Runnable<unknown> | undefined;
  const whole = (): Runnable<unknown> => (compiled ??= runnable(compile(script)));
  const own: Runnable<unknown> = {
    name: script.name,
    description: script.description,
    get definition() {
      return whole().definition;
    },
    run: (input, options) => whole().run(input, options),
    thread: (id, options) => whole().thread(id, options),
    threads: (options) => whole().threads(options),
    asTool: (options) => whole().asTool(options),
    diagram: () => whole().diagram(),
  };
  return Object.freeze(
    Object.assign(own, {
      start: (name: string, run: Step["run"], options = {}) =>
        stage(withStep(script, "start", { name, trigger: undefined, labels: undefined, run, options })),
      listen: (trigger: Trigger, name: string, run: Step["run"], options = {}) =>
        stage(withStep(script, "listen", { name, trigger, labels: undefined, run, options })),
      router: (trigger: Trigger, name: string, labels: readonly string[], run: Step["run"], options = {}) =>
        stage(withStep(script, "router", { name, trigger, labels, run, options })),
      loop: (trigger: Trigger, target: string) => stage(withLoop(script, trigger, target)),
    }),
  );
}
