import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { Models } from "../../src/models/models.ts";
import { models } from "../support/providers/sdk.ts";
import { ask, recorder, scripted, serve, weather } from "./support.ts";

const VARIABLES = /^(MODEL|OPENAI|AZURE|ANTHROPIC|GEMINI|GOOGLE|GROQ|MISTRAL|OPENROUTER|HF_|HUGGING|OLLAMA|VLLM|LLAMA)/;

beforeEach(() => {
  for (const name of Object.keys(process.env)) if (VARIABLES.test(name)) vi.stubEnv(name, undefined);
});
afterEach(() => {
  vi.unstubAllEnvs();
  vi.unstubAllGlobals();
});

/** Answers every request with a refusal in place of the network, and gives the URL that was asked for. */
async function urlFor(model: string) {
  const fetch = vi.fn(async (_url: string) => new Response("{}", { status: 404 }));
  vi.stubGlobal("fetch", fetch);
  await expect(ask(model)).rejects.toMatchObject({ code: "MODEL_FAILED" });
  return String(fetch.mock.calls[0]?.[0]);
}

describe("provider/model", () => {
  it.each([
    ["gpt-4o", "OPENAI_API_KEY", "OPENAI_API_BASE", "openai", "openai-chat"],
    ["OpenAI/gpt-4o", "OPENAI_API_KEY", "OPENAI_BASE_URL", "openai", "openai-chat"],
    ["azure/mine", "AZURE_API_KEY", "AZURE_API_BASE", "azure", "azure-responses"],
    ["anthropic/claude-sonnet-4-5", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "anthropic", "anthropic"],
    ["gemini/gemini-2.5-pro", "GEMINI_API_KEY", "GEMINI_BASE_URL", "google", "google"],
    ["google/gemini-2.5-pro", "GOOGLE_API_KEY", "GEMINI_BASE_URL", "google", "google"],
    ["mistral/mistral-large-latest", "MISTRAL_API_KEY", "MISTRAL_BASE_URL", "mistral", "mistral"],
    ["groq/llama-3.3-70b-versatile", "GROQ_API_KEY", "GROQ_BASE_URL", "strict", "strict"],
    ["openrouter/anthropic/claude-3.5-sonnet", "OPENROUTER_API_KEY", "OPENROUTER_BASE_URL", "strict", "strict"],
    ["huggingface/meta-llama/Llama-3.3", "HF_TOKEN", "HF_BASE_URL", "strict", "strict"],
    ["ollama/llama3.2:1b", "OLLAMA_API_KEY", "OLLAMA_HOST", "strict", "strict"],
    ["vllm/Qwen/Qwen3-8B", "VLLM_API_KEY", "VLLM_BASE_URL", "strict", "strict"],
    ["llama.cpp/local", "LLAMA_CPP_API_KEY", "LLAMA_CPP_BASE_URL", "strict", "strict"],
    ["openai-compatible/local", "OPENAI_COMPATIBLE_API_KEY", "OPENAI_COMPATIBLE_BASE_URL", "strict", "strict"],
  ] as const)("%s is reached with %s at %s", async (name, key, address, url, dialect) => {
    const server = await serve({ text: "{}", usage: { input: 7, output: 3 } });
    vi.stubEnv(key, " the-key\r\n");
    vi.stubEnv(address, `${server.urls[url]}/`);
    const { message } = await ask(name, { output: weather.inputSchema }, recorder(true));
    expect(message.usage).toMatchObject({ inputTokens: 7, outputTokens: 3 });
    const [request] = server.requests;
    expect(request).toMatchObject({ dialect, model: name.slice(name.indexOf("/") + 1) });
    expect(JSON.stringify(request?.headers)).toContain('the-key"');
    expect(JSON.stringify(request?.responseSchema ?? request?.system)).toContain("city");
  });

  it.each([
    ["openai/gpt-4o", { OPENAI_API_KEY: "k", OPENAI_BASE_URL: "" }, "https://api.openai.com/v1/responses"],
    ["openai/local", { OPENAI_BASE_URL: "http://localhost:1234" }, "http://localhost:1234/v1/chat/completions"],
    ["anthropic/x", { ANTHROPIC_API_KEY: "k" }, "https://api.anthropic.com/v1/messages"],
    ["gemini/x", { GEMINI_API_KEY: "k" }, "https://generativelanguage.googleapis.com/v1beta/models/x:generateContent"],
    [
      "azure/x",
      { AZURE_API_KEY: "k", AZURE_API_BASE: "https://mine.openai.azure.com/" },
      "https://mine.openai.azure.com/openai/v1/responses",
    ],
    ["ollama/x", {}, "http://127.0.0.1:11434/v1/chat/completions"],
    ["ollama/x", { OLLAMA_HOST: "0.0.0.0" }, "http://0.0.0.0:11434/v1/chat/completions"],
    ["ollama/x", { OLLAMA_HOST: "box:80" }, "http://box/v1/chat/completions"],
  ])("%s with %j goes to %s", async (name, variables, url) => {
    for (const [variable, value] of Object.entries(variables)) vi.stubEnv(variable, value);
    expect(await urlFor(name)).toBe(url);
  });

  it.each([
    [undefined, "Set MODEL"],
    ["openai/gpt-4o", "needs OPENAI_API_KEY"],
    ["smart", "one of the kernel's models"],
    ["azure/mine", "needs AZURE_API_KEY and AZURE_API_BASE"],
    ["antropic/claude", 'Did you mean "anthropic"?'],
    ["ollama/", "has no model name"],
    ["fsat", 'Did you mean "fast"?'],
    ["ping", "ping → pong → ping"],
    [[], "A model is"],
    [() => {}, "A model is"],
    [{ model: "fast", requestPerMinute: 1 }, 'Did you mean "requestsPerMinute"?'],
    [{ model: "fast", idleSeconds: 0 }, "above 0"],
    [{ model: "fast", price: 3 }, "dollars for a million tokens"],
    [scripted(undefined, { specificationVersion: "v2" }), "Update its provider package"],
    ["embedding", "is no language model"],
  ])("%j is refused with the fix", async (model, fix) => {
    const embedding = { specificationVersion: "v3", provider: "scripted", modelId: "e", doEmbed: vi.fn() } as const;
    const services = new Models({ fast: scripted(), ping: "pong", pong: "ping", embedding });
    await expect(ask(model as never, {}, recorder(), services)).rejects.toMatchObject({
      code: "MODEL_NOT_CONFIGURED",
      message: expect.stringContaining(fix),
    });
  });

  it("takes the default from the kernel, or else from the environment as it is now", async () => {
    const server = await serve();
    vi.stubEnv("VLLM_BASE_URL", server.urls.strict);
    const bare = new Models();
    for (const variable of ["OPENAI_MODEL_NAME", "MODEL_NAME", "MODEL"]) {
      vi.stubEnv(variable, `vllm/${variable}`);
      expect((await ask(undefined, {}, recorder(), bare)).message.model).toBe(`vllm/${variable}`);
    }
    const own = new Models({ default: "fast", fast: scripted() });
    expect((await ask(undefined, {}, recorder(), own)).message.model).toBe("scripted/one");
  });
});

describe("prices and windows", () => {
  const usage = { input: 1000, output: 100, cached: 400 };

  it("takes Ollama's window from the environment as it is now", async () => {
    const known = new Models();
    for (const window of [100_000, 4096]) {
      vi.stubEnv("OLLAMA_CONTEXT_LENGTH", String(window));
      expect(await known.contextWindow("ollama/llama3")).toBe(window);
    }
  });

  it("prices cached tokens apart, by the list or as the user says", async () => {
    const model = models["openai-chat"]((await serve({ text: "Fine.", usage })).urls, "gpt-4o-mini");
    expect((await ask(model)).message.usage?.costUsd).toBeCloseTo((600 * 0.15 + 400 * 0.075 + 100 * 0.6) / 1e6, 12);
    const priced = { model, price: { input: 2, output: 10, cached: 1 } };
    expect((await ask(priced)).message.usage?.costUsd).toBeCloseTo(0.0026, 12);
  });

  it("refuses a cost limit before any call when a fallback has no price", async () => {
    const priced = { model: scripted(), price: { input: 1, output: 1 } };
    const hooks = { ...recorder(), needsPrice: true };
    await expect(ask([priced, scripted()], {}, hooks)).rejects.toMatchObject({ code: "PRICE_UNKNOWN" });
    expect(priced.model.calls).toEqual([]);
    expect((await ask(priced, {}, hooks)).finish).toBe("stop");
  });

  it("estimates what a provider does not report", async () => {
    const model = scripted(undefined, { doGenerate: async () => ({ content: [{ type: "text", text: "12345678" }] }) });
    expect((await ask(model)).message.usage).toEqual({ inputTokens: 5, outputTokens: 2, estimated: true });
  });

  it("knows windows, and assumes Ollama's is small", async () => {
    vi.stubEnv("OPENAI_API_KEY", "k");
    const all = new Models({ big: { model: "ollama/x", contextWindow: 32_000 } });
    const asked = ["gpt-4o-mini", "ollama/x", "big", ["gpt-4o-mini", "big"], scripted()];
    const windows = await Promise.all(asked.map((model) => all.contextWindow(model)));
    expect(windows).toEqual([128_000, 4096, 32_000, 32_000, undefined]);
  });
});
