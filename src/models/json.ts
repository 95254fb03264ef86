import { isOwn, put } from "../journal/values.ts";

/** How much of a tool's result a model is shown, unless the tool says otherwise. */
const MAX_RESULT_CHARS = 50_000;

/** A copy of a storable value that JSON can carry and every provider can parse. */
export function jsonable(value: unknown): unknown {
  if (typeof value === "string") return value.toWellFormed();
  if (typeof value === "bigint") return String(value);
  if (typeof value === "number") return Number.isFinite(value) ? value : String(value);
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value) || value instanceof Set) return Array.from(value, (item) => jsonable(item) ?? null);
  if (value instanceof Map) {
    return jsonable([...value.keys()].every((key) => typeof key === "string") ? Object.fromEntries(value) : [...value]);
  }
  if (ArrayBuffer.isView(value) || value instanceof ArrayBuffer) return `[${value.byteLength} bytes]`;
  if (value instanceof Date || value instanceof URL) return value.toJSON();
  if (value instanceof RegExp) return String(value);
  const copy: Record<string, unknown> = {};
  for (const key in value) {
    const item = (value as Record<string, unknown>)[key];
    if (item !== undefined && isOwn.call(value, key)) put(copy, key.toWellFormed(), jsonable(item));
  }
  return copy;
}

/** A tool's result as a model reads it: a string as it is, anything else as JSON, and a note of what was cut. */
export function resultText(result: unknown, limit: number = MAX_RESULT_CHARS): string {
  const text = typeof result === "string" ? result : (JSON.stringify(jsonable(result)) ?? "");
  if (text.length <= limit) return text.trim() === "" ? "(no output)" : text.toWellFormed();
  const kept = text.slice(0, limit).toWellFormed();
  return `${kept}\n[Cut: these are the first ${limit} of ${text.length} characters. Ask for less to see the rest.]`;
}
