/** What the three template languages have in common. */
import { isPlain } from "../journal/values.ts";

export type Variables = Readonly<Record<string, unknown>>;

/** A template's call of a kernel function. */
export interface FunctionCall {
  /** `plugin-function`, or `function` alone. */
  readonly name: string;
  readonly positional: readonly unknown[];
  readonly named: Variables;
}

export interface Template {
  /** The names that it reads from its input, as far as they can be told without running it. */
  readonly variables: readonly string[];
  /** The kernel functions that it calls. Each may read any variable. */
  readonly functions: readonly string[];
  render(variables: Variables, call: (call: FunctionCall) => Promise<unknown>): Promise<string>;
}

/** A mistake in a template, on a line counted from 1. */
export class TemplateError extends Error {
  readonly line: number;
  constructor(line: number, message: string) {
    super(message);
    this.line = line;
  }
}

/** The line on which an offset lies. */
export const lineAt = (source: string, offset: number): number => source.slice(0, offset).split("\n").length;

const fold = (name: string): string => name.replace(/[_-]/g, "").toLowerCase();

/** The one of `names` that is `name`, or differs from it only as `first_name`, `firstName` and `FirstName` do. */
export function spelling(name: string, names: readonly string[]): string | undefined {
  return new Spellings(names).find(name);
}

/** Names by their spellings, for looking up many in turn. */
export class Spellings {
  private readonly exact = new Set<string>();
  private readonly folded = new Map<string, string>();

  constructor(names: Iterable<string>) {
    for (const name of names) this.add(name);
  }

  add(name: string): void {
    const key = fold(name);
    this.exact.add(name);
    if (!this.folded.has(key)) this.folded.set(key, name);
  }

  find(name: string): string | undefined {
    return this.exact.has(name) ? name : this.folded.get(fold(name));
  }
}

/** A copy whose properties answer to any spelling, since templates written for .NET say `Role` and `first_name`. */
export function anySpelling(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(anySpelling);
  if (!isPlain(value)) return value;
  const copy = Object.fromEntries(Object.entries(value).map(([key, item]) => [key, anySpelling(item)]));
  let keys: Spellings | undefined;
  const own = (key: string | symbol): string | symbol => {
    if (typeof key === "symbol" || key in copy) return key;
    keys ??= new Spellings(Object.keys(copy));
    return keys.find(key) ?? key;
  };
  return new Proxy(copy, {
    // A template can set variables of its own.
    defineProperty(target, key, descriptor) {
      if (typeof key === "string" && descriptor.enumerable) keys?.add(key);
      return Reflect.defineProperty(target, key, descriptor);
    },
    get: (target, key) => Reflect.get(target, own(key)),
    has: (target, key) => own(key) in target,
    getOwnPropertyDescriptor: (target, key) => Reflect.getOwnPropertyDescriptor(target, own(key)),
  });
}
