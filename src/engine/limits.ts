import type { Limits } from "../journal/entries.ts";
import { TuttiError } from "../journal/error.ts";
import { isOwn } from "../journal/values.ts";
import type { ResumeOptions } from "./api.ts";
import { assertKnown } from "./validate.ts";

export type AllLimits = Readonly<Required<Limits>>;

export const DEFAULT_LIMITS: AllLimits = {
  steps: 1000,
  modelCalls: 200,
  tokens: Infinity,
  costUsd: Infinity,
  seconds: Infinity,
  depth: 10,
};

const NAMES = Object.keys(DEFAULT_LIMITS);

/** The limits that are set, as a copy. One that is misspelt or no number is refused, since it would not hold. */
export function checkLimits(limits: Limits): Limits {
  assertKnown(limits, NAMES, "`limits`", "INVALID_INPUT");
  const checked: Limits = {};
  let name: keyof Limits;
  for (name in limits) {
    const value = limits[name];
    if (value === undefined || !isOwn.call(limits, name)) continue;
    if (typeof value !== "number" || !(value >= 0)) {
      throw new TuttiError("INVALID_INPUT", `limits.${name} must be a number from 0, or Infinity for no limit.`);
    }
    checked[name] = value;
  }
  return checked;
}

export const RESUME_OPTIONS: readonly string[] = ["limits", "signal"];

/** The options of the call `what`, with their limits checked. */
export function checkOptions<Options extends ResumeOptions>(
  options: Options,
  known: readonly string[],
  what: string,
): Options {
  assertKnown(options, known, what, "INVALID_INPUT");
  return options.limits === undefined ? options : { ...options, limits: checkLimits(options.limits) };
}
