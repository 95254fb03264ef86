/** From a state that a step changes in place to writes that can be merged with those of other branches. */

import { isHidden, kindOf, visible } from "../engine/patch.ts";
import { equal } from "../journal/equal.ts";
import { TuttiError } from "../journal/error.ts";
import { isPlain, type Plain, seal } from "../journal/values.ts";
import type { State, Write } from "../journal/writes.ts";
import { Copies } from "./copies.ts";
import { difference, removal } from "./difference.ts";

/** The key under which Node's `console.log` looks for a way to print. */
const INSPECT = Symbol.for("nodejs.util.inspect.custom");

/** One step's copy of the state. A field is copied when it is first read, so the others cost nothing. */
export class WorkingCopy {
  readonly state: Plain;
  private readonly before: State;
  private readonly copies = new Copies();
  /** What the step has read or assigned, of the fields that were there. */
  private readonly touched = new Map<string, unknown>();
  /** The fields that the step read before it assigned them, so that what it writes there builds on what was there. */
  private readonly read = new Set<string>();

  constructor(state: State) {
    this.before = visible(state);
    // structuredClone refuses a proxy. As the prototype, one still sees the reads of fields that are missing.
    const missing = new Proxy(Object.prototype, {
      get: (base, name, receiver) => {
        if (typeof name === "string") this.read.add(name);
        return name === INSPECT ? () => ({ ...receiver }) : Reflect.get(base, name, receiver);
      },
    });
    // An object that begins with no prototype is a hash table, to which accessors are added several times faster.
    this.state = Object.create(null);
    for (const name of Object.keys(this.before)) {
      const set = (value: unknown): void => void this.touched.set(name, value);
      Object.defineProperty(this.state, name, {
        get: () => this.field(name),
        set,
        enumerable: true,
        configurable: true,
      });
    }
    Object.setPrototypeOf(this.state, missing);
  }

  /** `after` is `ctx.state` as the step left it, which may be an object that it assigned. */
  changes(after: unknown, who: string): Write[] {
    if (!isPlain(after))
      throw new TuttiError("INVALID_WRITE", `${who} set ctx.state to ${kindOf(after)}. Set its fields.`);
    const writes: Write[] = [];
    for (const name of Object.keys(this.before)) if (!Object.hasOwn(after, name)) writes.push(removal([name]));
    for (const name of Object.keys(after)) {
      if (after === this.state && !this.touched.has(name) && Object.getOwnPropertyDescriptor(after, name)?.get)
        continue;
      if (isHidden(name)) {
        throw new TuttiError("INVALID_WRITE", `${who} wrote "${name}". Names that start with $ are Tutti's own.`);
      }
      this.write(name, after[name], writes);
    }
    return writes;
  }

  private write(name: string, value: unknown, writes: Write[]): void {
    if (this.read.has(name)) {
      for (const write of difference(this.before, name, value, this.copies)) writes.push(write);
    } else if (!Object.hasOwn(this.before, name) || !equal(this.before[name], value)) {
      writes.push(["set", [name], seal(value, `state.${name}`), true]);
    }
  }

  private field(name: string): unknown {
    if (!this.touched.has(name)) {
      this.read.add(name);
      this.touched.set(name, this.copies.of(this.before[name]));
    }
    return this.touched.get(name);
  }
}
