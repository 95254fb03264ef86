import { TuttiError } from "../journal/error.ts";
import { choices } from "../journal/nearest.ts";
import { type Dialect, openaiProxy } from "./dialect.ts";
import { env } from "./env.ts";
import { serverWindow } from "./prices.ts";

/** What a model is for, named after the method that makes one in a provider package. */
export type Kind = "languageModel" | "embeddingModel" | "imageModel";

type Factory = Record<Kind, (id: string) => object>;

interface Access {
  readonly apiKey: string | undefined;
  readonly baseURL: string | undefined;
}

interface Provider {
  /** The variables that may hold its key, and those that may hold its address. The first that is set wins. */
  readonly keys: readonly string[];
  readonly urls: readonly string[];
  readonly url?: string;
  /** Which of the two it cannot do without. */
  readonly needs: readonly ("keys" | "urls")[];
  load(access: Access, name: string): Promise<Factory>;
}

async function compatible({ apiKey, baseURL = "" }: Access, name: string): Promise<Factory> {
  const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
  // Mistral reports usage unasked, and refuses the field that asks.
  const includeUsage = name !== "mistral";
  // The package cuts its name at a dot.
  return createOpenAICompatible({
    name: name.replace(".", ""),
    apiKey,
    baseURL,
    includeUsage,
    supportsStructuredOutputs: true,
  });
}

const hosted = (prefix: string, url: string, keys = [`${prefix}_API_KEY`]): Provider => ({
  keys,
  urls: [`${prefix}_BASE_URL`],
  url,
  needs: ["keys"],
  load: compatible,
});

const local = (prefix: string, url: string): Provider => ({ ...hosted(prefix, url), needs: [] });

const isProxy = (baseURL: string | undefined): boolean =>
  baseURL !== undefined && !/(^|\.)api\.openai\.com$/.test(new URL(baseURL).hostname);

/** Adds the path that an API lives under, when the address is only a host, as the vendors' own clients expect it. */
const under = (url: string | undefined, path: string): string | undefined =>
  url !== undefined && new URL(url).pathname === "/" ? new URL(path, url).href : url;

const PROVIDERS: Readonly<Record<string, Provider>> = {
  openai: {
    keys: ["OPENAI_API_KEY"],
    urls: ["OPENAI_BASE_URL", "OPENAI_API_BASE"],
    needs: ["keys"],
    async load({ apiKey = "none", baseURL = "https://api.openai.com/v1" }) {
      const openai = (await import("@ai-sdk/openai")).createOpenAI({ apiKey, baseURL: under(baseURL, "/v1") });
      return isProxy(baseURL) ? { ...openai, languageModel: openai.chat } : openai;
    },
  },
  azure: {
    keys: ["AZURE_API_KEY", "AZURE_OPENAI_API_KEY"],
    urls: ["AZURE_API_BASE", "AZURE_OPENAI_ENDPOINT"],
    needs: ["keys", "urls"],
    // Azure's v1 API is made for OpenAI's clients. Gateways in front of it look for the key in `api-key`.
    load: async ({ apiKey = "", baseURL }, name) =>
      (await import("@ai-sdk/openai")).createOpenAI({
        name,
        apiKey,
        baseURL: under(baseURL, "/openai")?.replace(/\/openai\/?$/, "/openai/v1"),
        headers: { "api-key": apiKey },
      }),
  },
  anthropic: {
    ...hosted("ANTHROPIC", "https://api.anthropic.com"),
    load: async ({ apiKey, baseURL }) =>
      (await import("@ai-sdk/anthropic")).createAnthropic({ apiKey, baseURL: under(baseURL, "/v1") }),
  },
  google: {
    ...hosted("GEMINI", "https://generativelanguage.googleapis.com"),
    keys: ["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GOOGLE_API_KEY"],
    load: async ({ apiKey, baseURL }) =>
      (await import("@ai-sdk/google")).createGoogleGenerativeAI({ apiKey, baseURL: under(baseURL, "/v1beta") }),
  },
  groq: hosted("GROQ", "https://api.groq.com/openai/v1"),
  mistral: hosted("MISTRAL", "https://api.mistral.ai/v1"),
  openrouter: hosted("OPENROUTER", "https://openrouter.ai/api/v1"),
  huggingface: hosted("HF", "https://router.huggingface.co/v1", ["HF_TOKEN", "HUGGINGFACE_API_KEY"]),
  ollama: { ...local("OLLAMA", "http://127.0.0.1:11434"), urls: ["OLLAMA_HOST", "OLLAMA_BASE_URL"] },
  vllm: local("VLLM", "http://127.0.0.1:8000"),
  "llama.cpp": local("LLAMA_CPP", "http://127.0.0.1:8080"),
  "openai-compatible": { ...local("OPENAI_COMPATIBLE", ""), needs: ["urls"] },
};

const ALIASES: Readonly<Record<string, string>> = { gemini: "google", ollama_chat: "ollama", hosted_vllm: "vllm" };

/** Every provider key in the environment, so that none reaches an error. */
export const knownKeys = (): string[] =>
  Object.values(PROVIDERS).flatMap(({ keys }) => keys.flatMap((name) => env([name]) ?? []));

/** A model that a name and the environment describe. */
export interface Located {
  /** Differs whenever the name, the key or the address does. */
  readonly identity: string;
  readonly keyVariable: string | undefined;
  readonly dialect: Dialect | undefined;
  readonly contextWindow: number | undefined;
  load(): Promise<object>;
}

/** Reads `provider/model`, split at the first slash. A bare name is OpenAI's. */
function readName(name: string) {
  const refuse = (problem: string, cause?: unknown): never => {
    const options = cause === undefined ? {} : { cause };
    throw new TuttiError("MODEL_NOT_CONFIGURED", `The model ${JSON.stringify(name)} ${problem}`, options);
  };
  const slash = name.indexOf("/");
  const written = slash < 0 ? "openai" : name.slice(0, slash).trim().toLowerCase();
  const vendor = Object.hasOwn(ALIASES, written) ? (ALIASES[written] as string) : written;
  const id = name.slice(slash + 1).trim();
  if (!Object.hasOwn(PROVIDERS, vendor)) {
    const known = choices(written, ["gemini", ...Object.keys(PROVIDERS).filter((each) => each !== "google")]);
    refuse(`names an unknown provider. ${known} For any other, pass the model from its AI SDK package.`);
  }
  if (id === "") refuse('has no model name. Write it as "provider/model", such as "openai/gpt-4o-mini".');
  return { provider: PROVIDERS[vendor] as Provider, vendor, id, slash, refuse };
}

/** The variables that a model cannot do without. */
export function settingsOf(name: string): string[] {
  const { provider } = readName(name);
  return provider.needs.flatMap((need) => provider[need].slice(0, 1));
}

/** Finds the model that a name stands for, with its key and address. */
export function locate(name: string, kind: Kind): Located {
  const { provider, vendor, id, slash, refuse } = readName(name);
  const address = env(provider.urls) ?? (provider.url || undefined);
  const baseURL = address && (urlOf(address, vendor) ?? refuse(`needs an http(s) URL in ${provider.urls[0]}.`));
  const proxied = vendor === "openai" && isProxy(baseURL);
  const missing = proxied ? [] : provider.needs.filter((need) => !env(provider[need]));
  if (missing.length > 0) {
    const variables = missing.map((need) => provider[need][0]).join(" and ");
    const bare = slash < 0 ? " A name with no provider, unless it is one of the kernel's models, is OpenAI's." : "";
    refuse(`needs ${variables} to be set.${bare}`);
  }
  const apiKey = env(provider.keys);
  return {
    identity: JSON.stringify([kind, vendor, id, baseURL, apiKey]),
    keyVariable: provider.keys.find((each) => env([each])) ?? provider.keys[0],
    dialect: proxied ? openaiProxy : undefined,
    contextWindow: serverWindow(vendor),
    async load() {
      const url = provider.load === compatible ? under(baseURL, "/v1") : baseURL;
      const factory = await provider.load({ apiKey, baseURL: url }, vendor);
      try {
        return factory[kind](id);
      } catch (cause) {
        return refuse(`cannot be used here: ${vendor} has no ${kind.replace("Model", "")} models.`, cause);
      }
    },
  };
}

function urlOf(address: string, vendor: string): string | undefined {
  // OLLAMA_HOST is usually a bare host, with or without a port.
  const bare = vendor === "ollama" && !address.includes("://");
  const url = bare
    ? `http://${address.replace(/^(?=:)/, "127.0.0.1")}${/:\d+/.test(address) ? "" : ":11434"}`
    : address;
  return /^https?:\/\//i.test(url) && URL.canParse(url) ? url : undefined;
}
