/** From a step's copy back to a sealed value, in which all that has not changed is the very object that it was. */
import { isShared } from "../journal/shared.ts";
import { hasSymbolKey, type Plain, put, seal } from "../journal/values.ts";
import { type Copies, isLiteral, isObject } from "./copies.ts";

/** What `seal` gives for `value`, which lies `depth` containers deep, built from the parts of `base` that it still has. */
export function reseal(value: unknown, base: unknown, copies: Copies, depth: number): unknown {
  if (Object.is(value, base)) return base;
  if (!isObject(value) || !isObject(base)) return sealAt(value, depth);
  if (isShared(value)) return value;
  if (Array.isArray(value)) {
    const alike = Array.isArray(base) && value.constructor === Array;
    return alike ? resealList(value, base, copies, depth + 1) : sealAt(value, depth);
  }
  if (isLiteral(value) && isLiteral(base))
    return hasSameMembers(value, base) ? base : resealRecord(value, base, copies, depth + 1);
  if (value.constructor === Date && base instanceof Date && (value as Date).getTime() === base.getTime()) return base;
  return sealAt(value, depth);
}

/** The quick test that most items of a long list pass: a flat record that is as it was. */
function hasSameMembers(record: Plain, base: Plain): boolean {
  const keys = Object.keys(base);
  let count = 0;
  for (const key in record) if (key !== keys[count++] || !Object.is(record[key], base[key])) return false;
  return count === keys.length && !hasSymbolKey(record);
}

function resealList(list: unknown[], base: readonly unknown[], copies: Copies, depth: number): readonly unknown[] {
  const given = copies.items.get(base);
  let places: Map<unknown, number> | undefined;
  const old = [...base];
  let result = list.length === old.length ? undefined : [...old];
  for (let index = 0; index < list.length; index++) {
    const item = list[index];
    if (item === undefined && !(index in list)) return sealAt(list, depth - 1);
    // An item that has moved, as after a sort or a shift, is still compared with what it was copied from.
    if (given && index < given.length && isObject(item) && item !== given[index])
      places ??= new Map(given.map((copy, place) => [copy, place]));
    const sealed = reseal(item, old[places?.get(item) ?? index], copies, depth);
    if (index < old.length && Object.is(sealed, old[index])) continue;
    result ??= [...old];
    result[index] = sealed;
  }
  if (Object.values(list).length !== list.length) return sealAt(list, depth - 1);
  if (!result) return base;
  result.length = list.length;
  return Object.freeze(result);
}

function resealRecord(record: Plain, base: Plain, copies: Copies, depth: number): Plain {
  const keys = Object.keys(record);
  const old = Object.keys(base);
  let result: Plain | undefined = keys.length === old.length ? undefined : {};
  for (let index = 0; index < keys.length; index++) {
    const key = keys[index] as string;
    const inPlace = key === old[index];
    const before = inPlace || Object.hasOwn(base, key) ? base[key] : undefined;
    const sealed = reseal(record[key], before, copies, depth);
    if (!result && inPlace && Object.is(sealed, before)) continue;
    result ??= Object.fromEntries(old.slice(0, index).map((earlier) => [earlier, base[earlier]]));
    put(result, key, sealed);
  }
  if (hasSymbolKey(record)) return sealAt(record, depth - 1);
  return result ? Object.freeze(result) : base;
}

/** Seals a part inside as many lists as it has containers around it, so that the limit on depth counts from the top. */
function sealAt<Value>(value: Value, depth: number): Value {
  return depth > 0 && isObject(value) ? (sealAt([value], depth - 1)[0] as Value) : seal(value, "state");
}
