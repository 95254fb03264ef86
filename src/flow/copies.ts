import { isOwn, type Plain, thaw } from "../journal/values.ts";

/** Any object that is not null. */
export const isObject = (value: unknown): value is object => typeof value === "object" && value !== null;

/** An object as a literal makes it. */
export const isLiteral = (value: object): value is Plain => Object.getPrototypeOf(value) === Object.prototype;

/**
 * The copies of sealed values that one step may change. They are plain data all the way down: `structuredClone` refuses
 * a proxy, and members behind accessors go wrong in schemas, in sealed objects and in print.
 */
export class Copies {
  /** For each sealed list of objects, the copies of its items in their first order. */
  readonly items = new Map<readonly unknown[], readonly unknown[]>();

  of(source: unknown): unknown {
    if (!isObject(source)) return source;
    if (Array.isArray(source)) return this.ofList(source);
    if (!isLiteral(source)) return thaw(source);
    const record = { ...source };
    for (const key in record) if (isObject(record[key]) && isOwn.call(record, key)) record[key] = this.of(record[key]);
    return record;
  }

  private ofList(source: readonly unknown[]): unknown[] {
    const list = [...source];
    if (!list.some(isObject)) return list;
    const items = list.map(this.of, this);
    this.items.set(source, items);
    return [...items];
  }
}
