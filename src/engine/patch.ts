/** From what users return to what the journal stores. */
import { TuttiError } from "../journal/error.ts";
import { choices } from "../journal/nearest.ts";
import { pushed } from "../journal/pushed.ts";
import { isOwn, isPlain, type Plain, put, seal } from "../journal/values.ts";
import { Draft, type State, type Write } from "../journal/writes.ts";
import { type Field, Replacement } from "./fields.ts";
import type { Plan } from "./plan.ts";

/** A field with what each write to it needs, made once. */
export interface Slot {
  readonly field: Field;
  readonly path: readonly [string];
  readonly label: string;
}

export const slotOf = (name: string, field: Field): Slot => ({ field, path: [name], label: `state.${name}` });

const PLAIN: Field = { op: "set", initial: undefined };
const TAKES: Partial<Record<Field["op"], readonly [test: (value: unknown) => boolean, what: string]>> = {
  append: [Array.isArray, "an array"],
  add: [Number.isFinite, "a finite number"],
  merge: [isPlain, "an object"],
};

/** Checks and seals a patch, and adds its writes to `earlier`. `who` names the writer in errors. */
export function toWrites(plan: Plan, patch: unknown, who: string, earlier?: Write[]): Write[] {
  if (patch === undefined || patch === null) return earlier ?? [];
  if (!isPlain(patch)) {
    throw new TuttiError(
      "INVALID_WRITE",
      `${who} gave ${kindOf(patch)}. Give an object of fields to write, or nothing.`,
    );
  }
  let writes = earlier;
  for (const name in patch) {
    if (!isOwn.call(patch, name)) continue;
    const write = toWrite(findSlot(plan, name, who), patch[name], who);
    if (write) writes = pushed(writes, write);
  }
  return writes ?? [];
}

/** Checks and seals what is given for one field. Undefined when that changes nothing. */
export function toWrite({ field, path, label }: Slot, given: unknown, who: string): Write | undefined {
  if (given === undefined && field.op !== "set") return undefined;
  const whole = given instanceof Replacement;
  const raw: unknown = whole ? given.value : given;
  const value = field.transcript ? field.transcript.accept(raw, label) : seal(raw, label);
  const takes = TAKES[field.op];
  if (takes && !takes[0](value)) {
    throw new TuttiError("INVALID_WRITE", `${who} wrote ${kindOf(value)} to "${path[0]}", which takes ${takes[1]}.`);
  }
  return [whole && field.op !== "set" ? "replace" : field.op, path, value];
}

/** Adds to each `reduce` write the reducer's result, for writes that are about to be applied to `state`. */
export function withResults(plan: Plan, writes: readonly Write[], state: State): readonly Write[] {
  const draft = new Draft(state);
  return writes.map((write) => {
    const resolved = write[0] === "reduce" ? reduceOn(plan, write, draft) : write;
    if (plan.slots.get(write[1][0] as string)?.field.reducer) draft.apply(resolved);
    return resolved;
  });
}

/** A `reduce` write with its result on the draft as it stands. */
export function reduceOn(plan: Plan, write: Write, draft: Draft): Write {
  const [op, path, value] = write;
  const slot = plan.slots.get(path[0] as string);
  if (!slot?.field.reducer) return write;
  return [op, path, value, seal(slot.field.reducer(draft.get(slot.path[0]), value), slot.label)];
}

/** The initial values of the fields that `state` lacks. */
export function initialWrites(plan: Pick<Plan, "slots">, state: State): Write[] {
  const writes: Write[] = [];
  for (const { field, path } of plan.slots.values()) {
    if (!Object.hasOwn(state, path[0])) writes.push(["replace", path, field.initial]);
  }
  return writes;
}

export function applied(state: State, writes: readonly Write[]): State {
  return writes.length === 0 ? state : new Draft(state).applyAll(writes).finish();
}

/** Checks and seals one item of an `each`. */
export function toOverlay(plan: Plan, overlay: unknown, who: string): State {
  if (!isPlain(overlay)) {
    const message = `${who} gave ${kindOf(overlay)} as an item. Give an object of fields for each, such as { url }.`;
    throw new TuttiError("INVALID_ROUTE", message);
  }
  for (const name in overlay) if (isOwn.call(overlay, name)) findSlot(plan, name, who);
  return seal(overlay, "state");
}

/** The state without the fields that builders keep for themselves. */
export function visible(state: State): State {
  const names = Object.keys(state);
  if (!names.some(isHidden)) return state;
  const shown: Plain = {};
  for (const name of names) if (!isHidden(name)) put(shown, name, state[name]);
  return Object.freeze(shown);
}

export const isHidden = (name: string): boolean => name.startsWith("$");

export function kindOf(value: unknown): string {
  if (value === undefined || value === null || Number.isNaN(value)) return String(value);
  if (Array.isArray(value)) return "an array";
  if (typeof value !== "object") return `a ${typeof value}`;
  return isPlain(value) ? "an object" : `an instance of ${value.constructor?.name}`;
}

function findSlot(plan: Plan, name: string, who: string): Slot {
  const slot = plan.slots.get(name);
  if (slot) return slot;
  if (plan.definition.openState && !isHidden(name)) return slotOf(name, PLAIN);
  const known = [...plan.slots.keys()].filter((field) => !isHidden(field));
  const message = `${who} wrote "${name}", which is not in the state of "${plan.definition.name}". ${choices(name, known)}`;
  throw new TuttiError("INVALID_WRITE", message);
}
