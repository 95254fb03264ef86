/**
 * Copies of sealed values that a step may change. They are real arrays and objects, because `structuredClone` refuses
 * a proxy. So opening a container takes a little time for each member, but none for what lies inside a large one.
 */
import { type Plain, put, thaw } from "../journal/values.ts";

/** The key under which Node's `console.log` looks for a way to print. */
export const INSPECT = Symbol.for("nodejs.util.inspect.custom");

/** A value with up to this many members, at all depths together, is quicker to copy than to put behind an accessor. */
const SMALL = 32;

/** The sealed values that have turned out not to be small, so that each is measured once. */
const large = new WeakSet<object>();

/** How many more members the small copy under way may take. */
let room = 0;

/** Any object that is not null. */
export const isObject = (value: unknown): value is object => typeof value === "object" && value !== null;

/** An object as a literal makes it. */
export const isLiteral = (value: object): value is Plain => Object.getPrototypeOf(value) === Object.prototype;

/** Whether a sealed value is a few plain members and no more. */
export const isSmall = (source: object): boolean => smallCopy(source) !== undefined;

/** Whether a sealed value has been found not to be small. It measures nothing. */
export const isKnownLarge = (source: unknown): boolean => large.has(source as object);

/** The copies that one step has been given. */
export class Copies {
  /** For each sealed list that has been opened, the copies of its items in their first order. */
  readonly items = new Map<readonly unknown[], readonly unknown[]>();
  private peeking = false;

  /** A copy in which each large member is copied when it is first read. */
  open(source: unknown): unknown {
    if (!isObject(source)) return source;
    if (Array.isArray(source)) return this.openList(source);
    return isLiteral(source) ? this.openRecord(source) : thaw(source);
  }

  /** While `look` runs, a member that was never read gives its sealed self, which shows that it is unchanged. */
  peek<Result>(look: () => Result): Result {
    this.peeking = true;
    try {
      return look();
    } finally {
      this.peeking = false;
    }
  }

  private openList(source: readonly unknown[]): unknown[] {
    const items = [...source];
    const later: number[] = [];
    for (let index = 0; index < items.length; index++) {
      const item = items[index];
      if (!isObject(item)) continue;
      const copy = smallCopy(item);
      if (copy) items[index] = copy;
      else later.push(index);
    }
    this.items.set(source, items);
    return this.defer([...items], later, items);
  }

  private openRecord(source: Plain): Plain {
    const record: Plain = {};
    const later: string[] = [];
    for (const key of Object.keys(source)) {
      const member = source[key];
      const copy = isObject(member) ? smallCopy(member) : member;
      if (isObject(member) && !copy) later.push(key);
      put(record, key, copy ?? member);
    }
    return this.defer(record, later);
  }

  /** Puts accessors in the place of the sealed members at `keys`. Their copies are noted in `items`. */
  private defer<Target extends object>(target: Target, keys: readonly (string | number)[], items?: unknown[]): Target {
    if (keys.length === 0) return target;
    for (const key of keys) {
      const source: unknown = (target as Plain)[key];
      let copy: unknown;
      const get = (): unknown => {
        if (copy || this.peeking) return copy ?? source;
        copy = this.open(source);
        if (items) items[key as number] = copy;
        return copy;
      };
      const set = (value: unknown): void => void Object.defineProperty(target, key, { value, writable: true });
      Object.defineProperty(target, key, { get, set });
    }
    return Object.defineProperty(target, INSPECT, { value: printable, configurable: true });
  }
}

/** Node prints an accessor as `[Getter/Setter]`, so each gives way to its value first. */
function printable(this: Plain): Plain {
  for (const [key, value] of Object.entries(this)) Reflect.defineProperty(this, key, { value, writable: true });
  Reflect.deleteProperty(this, INSPECT);
  return this;
}

function smallCopy(source: object): object | undefined {
  if (large.has(source)) return undefined;
  room = SMALL;
  const copy = copyWithinRoom(source);
  if (!copy) large.add(source);
  return copy;
}

function copyWithinRoom(source: object): object | undefined {
  if (Array.isArray(source)) {
    room -= source.length;
    if (room < 0) return undefined;
    const list = [...source];
    for (let index = 0; index < list.length; index++) {
      if (!isObject(list[index])) continue;
      list[index] = copyWithinRoom(list[index]);
      if (!list[index]) return undefined;
    }
    return list;
  }
  // This runs for every item of a list that a step opens, and `constructor` is far quicker to read than the prototype.
  if (source.constructor !== Object) return source instanceof Date ? new Date(source.getTime()) : undefined;
  const record: Plain = { ...source };
  for (const key in record) {
    if (--room < 0) return undefined;
    const member = record[key];
    if (!isObject(member) || !Object.hasOwn(record, key)) continue;
    record[key] = copyWithinRoom(member);
    if (!record[key]) return undefined;
  }
  return record;
}
