import { stringify } from "./codec.ts";
import { isShared, Memo } from "./shared.ts";
import { isPlain } from "./values.ts";

const known = new Memo<string>();

/**
 * Sixteen hex digits that tell one storable value from another. They appear in stored names, so the function is part
 * of the format. It is not cryptographic: it separates the calls of one task and guards no secret.
 */
export function fingerprint(value: unknown): string {
  const text = outline(value);
  let a = 0x811c9dc5;
  let b = text.length;
  for (let index = 0; index < text.length; index++) {
    const unit = text.charCodeAt(index);
    a = Math.imul(a ^ unit, 0x9e3779b1);
    a ^= a >>> 15;
    b = Math.imul(b + unit, 0x85ebca6b) ^ a;
    b ^= b >>> 13;
  }
  return hex(a) + hex(b);
}

/** In two parts, because V8 is many times slower to write a number that is no small integer. */
const hex = (half: number): string => digits(half >>> 16) + digits(half & 0xffff);
const digits = (quarter: number): string => (0x10000 + quarter).toString(16).slice(1);

/** Ignores the order of keys, and reads each message of a transcript once however often the transcript is seen. */
function outline(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(outline)}]`;
  if (!isPlain(value)) return stringify(value);
  let print = known.get(value);
  if (print) return print;
  const keys = Object.keys(value).sort();
  print = fingerprint(keys.map((key) => `${JSON.stringify(key)}:${outline(value[key])}`).join());
  if (isShared(value)) known.set(value, print);
  return print;
}
