import { TuttiError } from "../journal/error.ts";
import { choices } from "../journal/nearest.ts";
import { type Dialect, dialectOf } from "./dialect.ts";
import { listingOf, type Tariff, tariffOf } from "./prices.ts";
import type { Kind, Located } from "./providers.ts";
import type { Allowance, RateLimiter } from "./rate-limit.ts";
import type { LanguageModel, ModelSpec } from "./types.ts";
import type { WireModel } from "./wire.ts";

/** A provider's model, with all that is needed to call it. */
export interface Endpoint<M = WireModel> {
  readonly model: M;
  /** As `provider/model`. */
  readonly label: string;
  readonly dialect: Dialect;
  /** The variable that its key comes from, when it was named by a string. */
  readonly keyVariable: string | undefined;
  readonly tariff: Tariff | undefined;
  readonly contextWindow: number | undefined;
  readonly rate: { readonly limiter: RateLimiter; readonly allowance: Allowance } | undefined;
  readonly retries: number;
  readonly idleSeconds: number;
}

/** A model and its fallbacks. */
export type Route<M = WireModel> = readonly [Endpoint<M>, ...Endpoint<M>[]];

/** What a `ModelSpec` says about its model. */
export type Tuning = Omit<ModelSpec, "model">;

const NUMBERS = ["contextWindow", "requestsPerMinute", "tokensPerMinute", "retries", "idleSeconds"];

function kindOf(model: object): Kind | undefined {
  if ("doEmbed" in model) return "embeddingModel";
  if ("maxImagesPerCall" in model) return "imageModel";
  return "doGenerate" in model || "doStream" in model ? "languageModel" : undefined;
}

function refuse(message: string): never {
  throw new TuttiError("MODEL_NOT_CONFIGURED", message);
}

/** The options that a spec sets. A misspelt one is refused, because it would leave a limit unenforced. */
export function tuningOf({ model, ...options }: ModelSpec<unknown>): Tuning {
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  for (const [key, value] of given) {
    if (key === "price") {
      const { input, output, cached = 0 } = Object(value);
      if ([input, output, cached].every((dollars) => Number.isFinite(dollars) && dollars >= 0)) continue;
      refuse("A model's `price` is { input, output, cached? }, in dollars for a million tokens.");
    }
    if (!NUMBERS.includes(key)) refuse(`A model has no option "${key}". ${choices(key, ["price", ...NUMBERS])}`);
    const valid = typeof value === "number" && (key === "retries" ? value >= 0 : value > 0);
    if (!valid) refuse(`A model's \`${key}\` must be a number ${key === "retries" ? "from" : "above"} 0.`);
  }
  return Object.fromEntries(given);
}

/** Checks that a provider's model is of the kind that is needed, and looks up what is published about it. */
export async function endpointOf(
  given: object,
  kind: Kind,
  tuning: Tuning,
  limiter: RateLimiter,
  located?: Located,
): Promise<Endpoint<unknown>> {
  const { specificationVersion: version, provider, modelId } = given as LanguageModel;
  const vendor = String(provider).split(".")[0] as string;
  const label = `${vendor}/${modelId}`;
  if (version !== "v3" && version !== "v4") {
    refuse(`The model ${label} follows specification ${version}. Update its provider package to one for v3 or v4.`);
  }
  if (kindOf(given) !== kind)
    refuse(`The model ${label} is no ${kind.replace("Model", " model")}, and one is needed here.`);
  const listing = await listingOf(vendor, modelId);
  const { requestsPerMinute: requests = Infinity, tokensPerMinute: tokens = Infinity } = tuning;
  return {
    model: given,
    label,
    dialect: located?.dialect ?? dialectOf(provider, modelId),
    keyVariable: located?.keyVariable,
    tariff: tuning.price ? tariffOf(tuning.price) : listing.tariff,
    contextWindow: tuning.contextWindow ?? located?.contextWindow ?? listing.contextWindow,
    rate: Math.min(requests, tokens) < Infinity ? { limiter, allowance: { requests, tokens } } : undefined,
    retries: tuning.retries ?? 3,
    idleSeconds: tuning.idleSeconds ?? 300,
  };
}
