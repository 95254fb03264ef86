import { builtins, classOf, lock } from "./builtins.ts";
import { TuttiError } from "./error.ts";
import { freezeShared, isShared } from "./shared.ts";

const MAX_DEPTH = 200;
const MAX_PARTS = 10_000_000;

export type Plain = Record<string, unknown>;

/** For a `for…in` loop, which needs no list of keys. V8 answers this form there for free, and `Object.hasOwn` not. */
export const isOwn = Object.prototype.hasOwnProperty;

/** Whether `seal` would refuse it for one of its keys. */
export const hasSymbolKey = (record: Plain): boolean =>
  Object.getOwnPropertySymbols(record).some(Object.prototype.propertyIsEnumerable, record);

/** Looks at the length of the prototype chain, so that objects from another realm count too. */
export function isPlain(value: unknown): value is Plain {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** Assigns an own property, even one named `__proto__`. */
export function put(target: Plain, key: string, value: unknown): void {
  if (key !== "__proto__") target[key] = value;
  else Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true });
}

/**
 * A deeply frozen copy that every store gives back exactly. Anything else is refused with its path, starting from
 * `label`. It copies, so the caller's own object stays the caller's to change.
 */
export function seal<T>(value: T, label: string, marked = false): T {
  parts = 0;
  try {
    return copy(value, 0, true, marked) as T;
  } catch (thrown) {
    if (!(thrown instanceof Refusal)) throw thrown;
    const path = thrown.path.reverse();
    const where = label + path.slice(0, 12).map(formatKey).join("") + (path.length > 12 ? "…" : "");
    throw new TuttiError(
      "UNSTORABLE_VALUE",
      `${where} is ${thrown.what}, which cannot be stored exactly. ` +
        "Use plain objects, arrays, primitives, Date, Map, Set, URL, RegExp or bytes, and pass live objects in `deps`.",
    );
  }
}

/** Seals a value, and marks it as one that is stored once. */
export const share = <T>(value: T, label: string): T => seal(value, label, true);

/** Seals what `JSON.parse` has just made, which needs no copy and no check. */
export function sealJson<T>(value: T): T {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) value.forEach(sealJson);
  else for (const key in value) if (isOwn.call(value, key)) sealJson(value[key]);
  return Object.freeze(value);
}

/** A copy of a sealed value that its receiver may change. */
export function thaw<T>(value: T): T {
  parts = Number.NEGATIVE_INFINITY;
  return copy(value, -MAX_DEPTH, false) as T;
}

class Refusal {
  readonly path: (string | number)[] = [];
  readonly what: string;
  constructor(what: string) {
    this.what = what;
  }
}

const formatKey = (key: string | number): string =>
  typeof key === "string" && /^[A-Za-z_$][\w$]*$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;

let parts = 0;

function copy(value: unknown, depth: number, freeze: boolean, marked = false): unknown {
  if (typeof value !== "object") {
    if (typeof value === "function" || typeof value === "symbol") throw new Refusal(`a ${typeof value}`);
    return value;
  }
  if (value === null || (freeze && isShared(value))) return value;
  if (depth > MAX_DEPTH) throw new Refusal(`circular, or nested more than ${MAX_DEPTH} deep`);
  if (++parts > MAX_PARTS) throw new Refusal(`part of a value with more than ${MAX_PARTS} objects`);
  let result: object;
  if (Array.isArray(value) && (value.constructor === Array || classOf(value) === "Array"))
    result = copyArray(value, depth + 1, freeze);
  else if (isPlain(value)) result = copyObject(value, depth + 1, freeze);
  else return copyInstance(value, depth, freeze);
  return !freeze ? result : marked ? freezeShared(result) : Object.freeze(result);
}

function copyArray(source: unknown[], depth: number, freeze: boolean): unknown[] {
  const result: unknown[] = Object.values(source);
  let index = 0;
  try {
    for (; index < source.length; index++) {
      const item = source[index];
      if (item === undefined && !(index in source)) throw new Refusal("a hole in an array");
      result[index] = copy(item, depth, freeze);
    }
  } catch (thrown) {
    if (thrown instanceof Refusal) thrown.path.push(index);
    throw thrown;
  }
  if (result.length !== source.length) throw new Refusal("an array with named properties");
  return result;
}

function copyObject(source: Plain, depth: number, freeze: boolean): Plain {
  const result: Plain = Object.getPrototypeOf(source) === null ? Object.create(null) : {};
  // Looking for symbols is the slowest part of a copy, and a sealed value has none.
  if (freeze && hasSymbolKey(source)) throw new Refusal("an object with a symbol key");
  let key = "";
  try {
    for (key in source) if (isOwn.call(source, key)) put(result, key, copy(source[key], depth, freeze));
  } catch (thrown) {
    if (thrown instanceof Refusal) thrown.path.push(key);
    throw thrown;
  }
  return result;
}

function copyInstance(source: object, depth: number, freeze: boolean): object {
  const name = classOf(source);
  const brand = Object.prototype.toString.call(source).slice(8, -1);
  if (name === "Uint8Array" && brand === name) return new Uint8Array(source as Uint8Array);
  const builtin = builtins.get(name);
  // A user's class may have the name of a built-in one.
  if (!builtin || brand !== (builtin.brand ?? name)) throw new Refusal(`an instance of ${name}`);
  const result = builtin.unpack(copy(builtin.pack(source as never), depth, freeze) as never);
  return freeze ? lock(result, builtin) : result;
}
