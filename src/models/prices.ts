import { env } from "./env.ts";
import type { Price } from "./types.ts";

/** The tokens of one call. Those read from the cache and those written to it are part of `input`. */
interface Tokens {
  readonly input: number;
  readonly output: number;
  readonly cacheRead: number;
  readonly cacheWrite: number;
}

/** Gives a call's cost in dollars. */
export type Tariff = (tokens: Tokens) => number;

/** What is published about a model. */
export interface Listing {
  readonly tariff?: Tariff | undefined;
  readonly contextWindow?: number | undefined;
}

/** The price list is slow to load, so it is opened only for providers that are in it. */
const LISTED = new Set(
  `openai azure anthropic google vertex groq mistral openrouter xai deepseek amazon-bedrock cohere cerebras fireworks
  togetherai perplexity moonshotai`.split(/\s+/),
);

const SELF_HOSTED = new Set(["ollama", "vllm", "llamacpp"]);

/** Ollama cuts a longer prompt without a word, and this is the smallest window that it starts a model with. */
const OLLAMA_WINDOW = 4096;

/** The window that a server is started with, whatever its model. */
export const serverWindow = (vendor: string): number | undefined =>
  vendor === "ollama" ? Number(env(["OLLAMA_CONTEXT_LENGTH"])) || OLLAMA_WINDOW : undefined;

/** The tariff of a price that the user gave. */
export const tariffOf =
  ({ input, output, cached = input }: Price): Tariff =>
  (tokens) =>
    ((tokens.input - tokens.cacheRead) * input + tokens.cacheRead * cached + tokens.output * output) / 1e6;

/** Looks a model up in the price list that is installed with Tutti. Nothing is fetched. */
export async function listingOf(vendor: string, modelId: string): Promise<Listing> {
  if (SELF_HOSTED.has(vendor)) {
    return { tariff: () => 0, contextWindow: serverWindow(vendor) };
  }
  if (!LISTED.has(vendor)) return {};
  const { calcPrice } = await import("@pydantic/genai-prices");
  const options = { providerId: vendor === "togetherai" ? "together" : vendor };
  const found = calcPrice({}, modelId, options);
  if (!found) return {};
  const tariff: Tariff = ({ input, output, cacheRead, cacheWrite }) => {
    // The library throws when the parts exceed the whole, and a reply must not be lost to a provider's arithmetic.
    const usage = {
      input_tokens: Math.max(input, cacheRead + cacheWrite),
      output_tokens: output,
      cache_read_tokens: cacheRead,
      cache_write_tokens: cacheWrite,
    };
    return calcPrice(usage, modelId, options)?.total_price ?? 0;
  };
  return { tariff, contextWindow: found.model.context_window };
}
