/** The smallest writes that turn a field into what a step has made of its copy. */
import { equal } from "../journal/equal.ts";
import { isPlain, type Plain, seal } from "../journal/values.ts";
import type { State, Write } from "../journal/writes.ts";
import type { Copies } from "./copies.ts";
import { reseal } from "./reseal.ts";
import { withSharedItems } from "./shared-items.ts";

/** The writes that make `value` of the field `name`. A value that cannot be stored is refused with its path. */
export function difference(state: State, name: string, value: unknown, copies: Copies): Write[] {
  const writes: Write[] = [];
  try {
    compare(state, [name], reseal(value, own(state, name), copies, 0), writes);
  } catch (thrown) {
    // Only a walk from the top knows the whole path of what it refuses.
    seal(value, `state.${name}`);
    throw thrown;
  }
  return writes;
}

/** The write that takes a key away. */
export const removal = (path: readonly string[]): Write => ["delete", path, undefined, true];

const own = (parent: State, key: string): unknown => (Object.hasOwn(parent, key) ? parent[key] : undefined);

/** Adds the writes that make `after` of what `parent` holds at the end of `path`. */
function compare(parent: State, path: readonly string[], after: unknown, writes: Write[]): void {
  const key = path.at(-1) as string;
  const before = own(parent, key);
  if (Object.is(before, after) && Object.hasOwn(parent, key)) return;
  // What is missing counts as empty, so that two branches can both write `state.list ??= []` and add to it.
  const empty = before === undefined || before === null;
  if (isRecord(after) && (empty || isRecord(before))) {
    const old = (before ?? {}) as State;
    if (empty) writes.push(["merge", path, {}]);
    for (const name of Object.keys(old)) if (!Object.hasOwn(after, name)) writes.push(removal([...path, name]));
    for (const name of Object.keys(after)) compare(old, [...path, name], after[name], writes);
  } else if (Array.isArray(after) && (empty || startsWith(after, before))) {
    const added = [...after].slice(empty ? 0 : (before as unknown[]).length);
    if (empty || added.length > 0) writes.push(["append", path, Object.freeze(added)]);
  } else if (!Object.hasOwn(parent, key) || !equal(before, after)) {
    // Two branches that both count from 0 to 1 do not agree: taking either would lose a count.
    const counted = typeof after === "number" && (path.length === 1 || typeof before === "number");
    writes.push(["set", path, Array.isArray(after) ? withSharedItems(after) : after, !counted]);
  }
}

/** An object with no prototype is written whole, since a write below it would give it one. */
const isRecord = (value: unknown): value is Plain => isPlain(value) && Object.getPrototypeOf(value) !== null;

/** Spreading first pays, since a frozen array is slow to read by index. */
function startsWith(list: readonly unknown[], start: unknown): boolean {
  if (!Array.isArray(start) || start.length > list.length) return false;
  const items = [...list];
  return [...start].every((item, at) => Object.is(item, items[at]) || equal(item, items[at]));
}
