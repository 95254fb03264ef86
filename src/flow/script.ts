/** A flow as it was declared, and the mistakes that show as soon as a line is added. */
import { isHidden } from "../engine/patch.ts";
import type { Task } from "../engine/task.ts";
import { assertKnown } from "../engine/validate.ts";
import { TuttiError } from "../journal/error.ts";
import { choices } from "../journal/nearest.ts";
import { alternativesOf, describe, isTrigger, namesIn, repeatIn, type Trigger } from "./trigger.ts";
import type { FlowConfig, StepOptions } from "./types.ts";

/** One call of `start`, `listen` or `router`. */
export interface Step {
  readonly name: string;
  /** A start has none. */
  readonly trigger: Trigger | undefined;
  /** Only a router has them. */
  readonly labels: readonly string[] | undefined;
  readonly run: (...args: [ctx: Task] | [value: unknown, ctx: Task]) => unknown;
  readonly options: StepOptions;
}

/** All that a flow has been told so far. */
export interface Script extends FlowConfig<unknown> {
  readonly steps: readonly Step[];
  /**
   * Where in `steps` each name is declared. A chain of calls adds to one map instead of copying it at each, so it may
   * also hold names that come after this script's last step.
   */
  readonly places: Map<string, number>;
  /** How many of those names are this script's own. */
  readonly declared: number;
  readonly loops: readonly { readonly trigger: Trigger; readonly target: string }[];
}

/** What a name in a trigger stands for. */
export interface Outlet {
  readonly name: string;
  readonly step: Step;
  readonly label: string | undefined;
}

/** The names under which a step can be listened to. */
export const outletsOf = (step: Step): Outlet[] => [
  { name: step.name, step, label: undefined },
  ...(step.labels ?? []).map((label) => ({ name: `${step.name}.${label}`, step, label })),
];

/** The script with one more step, which `method` declared. */
export function withStep(script: Script, method: keyof typeof USAGE, step: Step): Script {
  const { name, trigger, labels, run, options } = step;
  const shaped = isName(name) && typeof run === "function" && (method === "start" || isTrigger(trigger));
  if (!shaped || (method === "router" && !(Array.isArray(labels) && labels.length > 0 && labels.every(isName)))) {
    refuse(script, `${method}() is written ${USAGE[method]}.`);
  }
  if (isHidden(name)) refuse(script, `a step is named "${name}". Names that start with $ are Tutti's own.`);
  assertKnown(options, ["retries", "timeoutSeconds"], `Step "${name}"`);
  const names = outletsOf(step).map((outlet) => outlet.name);
  const taken = names.find((given) => declares(script, given)) ?? repeatIn(names);
  if (taken) refuse(script, `the name "${taken}" is used twice. Give each step and each label its own.`);
  if (trigger !== undefined) assertCanFire(script, trigger, `step "${name}"`);
  const places = placesToExtend(script);
  for (const given of names) places.set(given, script.steps.length);
  const added = { ...step, labels: labels && [...labels], options: { ...options } };
  return { ...script, places, declared: places.size, steps: [...script.steps, added] };
}

/** The script's own map, unless another flow has been built on it already. */
const placesToExtend = ({ places, declared, steps }: Script): Map<string, number> =>
  places.size === declared ? places : new Map([...places].filter(([, place]) => place < steps.length));

/** The script with one more loop. */
export function withLoop(script: Script, trigger: Trigger, target: string): Script {
  if (!isTrigger(trigger) || !isName(target)) refuse(script, `loop() is written ${USAGE.loop}.`);
  assertCanFire(script, trigger, `the loop to "${target}"`);
  const names = script.steps.map((step) => step.name);
  if (!names.includes(target)) {
    refuse(
      script,
      `the loop on ${describe(trigger)} goes to "${target}", which is not a step. ${choices(target, names)}`,
    );
  }
  return { ...script, loops: [...script.loops, { trigger, target }] };
}

/** Refuses a name in a trigger, with the nearest valid one. */
export function refuseUnknown(script: Script, who: string, name: string): never {
  const known = script.steps.flatMap(outletsOf).map((outlet) => outlet.name);
  refuse(script, `${who} waits for "${name}", which is not a step or a router's label. ${choices(name, known)}`);
}

/** Refuses the flow. */
export function refuse(script: Script, problem: string): never {
  throw new TuttiError("INVALID_DEFINITION", `In flow "${script.name}", ${problem}`);
}

const USAGE = {
  start: '.start("name", (ctx) => …)',
  listen: '.listen("earlier step", "name", (value, ctx) => …)',
  router: '.router("earlier step", "name", ["label", …], (value, ctx) => "label")',
  loop: '.loop("router.label", "earlier step")',
};

const isName = (value: unknown): boolean => typeof value === "string" && value.trim() !== "";

const declares = ({ steps, places }: Script, name: string): boolean => (places.get(name) ?? Infinity) < steps.length;

/** One way to fire must be declared already. The others may come later, which is how an `or` closes a loop. */
function assertCanFire(script: Script, trigger: Trigger, who: string): void {
  const unknown = alternativesOf(trigger).map((way) => namesIn(way).find((name) => !declares(script, name)));
  if (!unknown.includes(undefined)) refuseUnknown(script, who, unknown[0] as string);
}
