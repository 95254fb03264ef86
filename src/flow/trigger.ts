import { TuttiError } from "../journal/error.ts";

/** What a step waits for: a step's name, a router's `name.label`, or a combination. */
export type Trigger = string | Combined;

/** An `and` or an `or`, as it is at run time. */
export interface Combined {
  readonly kind: "and" | "or";
  readonly parts: readonly Trigger[];
}

/** What `and` gives. Its record always has the names `Sure`, and may have the names `Maybe`. */
export interface And<Sure = string, Maybe = string> extends Combined {
  readonly kind: "and";
  /** For the compiler alone. */
  readonly "~names"?: readonly [Sure, Maybe];
}

/** What `or` gives. Each of `Ways` is a name or an `And`. */
export interface Or<Ways = string | And> extends Combined {
  readonly kind: "or";
  /** For the compiler alone. */
  readonly "~ways"?: Ways;
}

/** The names and `And`s of which any one fires a trigger. */
export type WaysOf<T> = T extends Or<infer Ways> ? Ways : T;
/** The names in a trigger, as a type. */
export type NamesIn<T> = NamesOfWay<WaysOf<T>>;
type NamesOfWay<Way> = Way extends And<infer Sure, infer Maybe> ? Sure | Maybe : Way;
type SureIn<T> = T extends And<infer Sure, unknown> ? Sure : Extract<T, string>;

/** Fires once all its parts have arrived in one round, and passes their values as a record by name. */
export function and<const Parts extends readonly (string | And | Or)[]>(
  ...parts: Parts
): And<SureIn<Parts[number]>, Exclude<NamesIn<Parts[number]>, SureIn<Parts[number]>>> {
  return combine("and", parts);
}

/** Fires for each of its parts that arrives, and passes that part's value. */
export function or<const Parts extends readonly (string | And | Or)[]>(...parts: Parts): Or<WaysOf<Parts[number]>> {
  return combine("or", parts);
}

/** For callers that the compiler does not check. */
export const isTrigger = (value: unknown): value is Trigger =>
  typeof value === "string" || ["and", "or"].includes((value as Combined | undefined)?.kind as string);

/** The names in a trigger, at any depth. */
export const namesIn = (trigger: Trigger): string[] =>
  typeof trigger === "string" ? [trigger] : trigger.parts.flatMap(namesIn);

/** The triggers of which any one is enough. */
export const alternativesOf = (trigger: Trigger): readonly Trigger[] =>
  typeof trigger !== "string" && trigger.kind === "or" ? trigger.parts.flatMap(alternativesOf) : [trigger];

/** A trigger as it is written in code. */
export const describe = (trigger: Trigger): string =>
  typeof trigger === "string" ? JSON.stringify(trigger) : `${trigger.kind}(${trigger.parts.map(describe).join(", ")})`;

/** The first text that comes a second time. */
export function repeatIn(texts: readonly string[]): string | undefined {
  const seen = new Set<string>();
  for (const text of texts) {
    if (seen.has(text)) return text;
    seen.add(text);
  }
  return undefined;
}

function combine<Kind>(kind: Kind, parts: readonly Trigger[]): { kind: Kind; parts: readonly Trigger[] } {
  if (parts.length === 0 || !parts.every(isTrigger)) {
    throw new TuttiError("INVALID_DEFINITION", `${kind}() takes the names of steps, as in ${kind}("a", "b").`);
  }
  const twice = repeatIn(parts.map(describe));
  if (twice) throw new TuttiError("INVALID_DEFINITION", `${kind}() names ${twice} twice. Remove one.`);
  return Object.freeze({ kind, parts: Object.freeze(parts) });
}
