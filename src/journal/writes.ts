import { pushed } from "./pushed.ts";
import { isPlain, type Plain, put } from "./values.ts";

/** A frozen state: field names to sealed values. */
export type State = Readonly<Plain>;

export const EMPTY: State = Object.freeze({});

/**
 * One change to the state, in a form that can be applied without the user's code. `set` and `replace` both overwrite,
 * but only `set` and `delete` conflict with a concurrent write. `reduce` carries the reducer's result. A flow's
 * `set` or `delete` says in its place whether a concurrent write of an equal value counts as the same write.
 */
export type Write = readonly [
  op: "set" | "replace" | "delete" | "append" | "add" | "merge" | "reduce",
  path: readonly string[],
  value?: unknown,
  result?: unknown,
];

/** Applies writes to a frozen state. Each touched container is copied once, so many writes cost their own size. */
export class Draft {
  private root: Plain;
  private ownsRoot = false;
  /** The containers below the root that have been copied. They are the only unfrozen ones, which is how they are known. */
  private copies: object[] | undefined = undefined;

  constructor(state: State) {
    this.root = state;
  }

  get(field: string): unknown {
    return this.root[field];
  }

  apply(write: Write): void {
    const { 0: op, 1: path, 2: value } = write;
    if (!this.ownsRoot) this.root = { ...this.root };
    this.ownsRoot = true;
    let parent = this.root;
    const last = path.length - 1;
    for (let depth = 0; depth < last; depth++) parent = this.child(parent, path[depth] as string);
    const key = path[last] as string;
    if (op === "set" || op === "replace") put(parent, key, value);
    else if (op === "reduce") put(parent, key, write[3]);
    else if (op === "add") put(parent, key, ((parent[key] as number | undefined) ?? 0) + (value as number));
    else if (op === "delete") delete parent[key];
    else if (op === "append") this.append(parent, key, value as unknown[]);
    else merge(this.child(parent, key), value as Plain);
  }

  applyAll(writes: readonly Write[]): this {
    for (let index = 0; index < writes.length; index++) this.apply(writes[index] as Write);
    return this;
  }

  /** The state so far. The draft can go on from it. */
  finish(): State {
    const { copies } = this;
    if (copies) for (let index = 0; index < copies.length; index++) Object.freeze(copies[index]);
    if (this.ownsRoot) Object.freeze(this.root);
    this.copies = undefined;
    this.ownsRoot = false;
    return this.root;
  }

  private append(parent: Plain, key: string, items: readonly unknown[]): void {
    let list = parent[key] as unknown[];
    if (!Array.isArray(list) || Object.isFrozen(list)) {
      list = this.own(Array.isArray(list) ? [...list] : []);
      put(parent, key, list);
    }
    for (let index = 0; index < items.length; index++) list.push(items[index]);
  }

  private child(parent: Plain, key: string): Plain {
    const current = Object.hasOwn(parent, key) ? parent[key] : undefined;
    if (isPlain(current) && !Object.isFrozen(current)) return current;
    const copy = this.own(isPlain(current) ? shallowCopy(current) : {});
    put(parent, key, copy);
    return copy;
  }

  private own<Copy extends object>(copy: Copy): Copy {
    this.copies = pushed(this.copies, copy);
    return copy;
  }
}

/** V8 keeps an object with more keys than this as a hash table, which it spreads four times slower than a loop copies. */
const MANY_KEYS = 128;

const shallowCopy = (record: Plain): Plain =>
  Object.keys(record).length > MANY_KEYS ? merge({}, record) : { ...record };

function merge(target: Plain, source: Plain): Plain {
  for (const name of Object.keys(source)) put(target, name, source[name]);
  return target;
}
