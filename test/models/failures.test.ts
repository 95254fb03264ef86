import { inspect } from "node:util";
import { createOpenAI } from "@ai-sdk/openai";
import { afterEach, describe, expect, it, vi } from "vitest";
import { TuttiError } from "../../src/journal/error.ts";
import { Models } from "../../src/models/models.ts";
import { models } from "../support/providers/sdk.ts";
import { ask, ending, recorder, scripted, serve, user, weather } from "./support.ts";

const names = Object.keys(models) as (keyof typeof models)[];
const soon = { "retry-after-ms": "1" };
const deltas = (...texts: string[]) => texts.map((delta) => ({ type: "text-delta", id: "t", delta }));
const finish = { type: "finish", ...ending() };
const refusal = (statusCode: number, responseHeaders = {}) =>
  Object.assign(new Error("No"), { statusCode, responseHeaders });

afterEach(() => vi.useRealTimers());

describe("over HTTP", () => {
  it.each(names)("%s: a broken stream is retried, its text shown once and its cost estimated", async (name) => {
    const faults = ["breakAfter", "errorAfter", "stallAfter"].map(async (fault) => {
      const server = await serve({ text: "one two three", [fault]: 2 }, { text: "one two three" });
      const hooks = recorder(true);
      const idleSeconds = fault === "stallAfter" ? 0.3 : undefined;
      const { message } = await ask({ model: models[name](server.urls), idleSeconds }, {}, hooks);
      expect([message.content, hooks.shown.text, hooks.restarts]).toEqual(["one two three", "one two three", 0]);
      if (!idleSeconds) expect(hooks.usages.map(({ outputTokens }) => outputTokens > 0)).toEqual([true, true]);
    });
    await Promise.all(faults);
  });

  it.each(names)("%s: only what is transient is retried", async (name) => {
    const server = await serve({ status: 429, headers: soon }, { status: 503, headers: soon }, { status: 401 });
    const hooks = recorder();
    await expect(ask(models[name](server.urls), {}, hooks)).rejects.toMatchObject({
      code: "MODEL_FAILED",
      message: expect.stringMatching(/status 401 after 3 attempts.*Check its API key/),
    });
    expect([server.requests.length, hooks.usages]).toEqual([3, []]);
  });

  it("retries a body that was cut, and a call that Gemini could not parse, and counts both", async () => {
    const server = await serve(
      { text: "a b", breakAfter: 1 },
      { calls: [{ name: "weather", input: "{" }] },
      { text: "a" },
    );
    const hooks = recorder();
    await ask(models.google(server.urls), { tools: [weather] }, hooks);
    expect(hooks.usages.map(({ estimated }) => estimated)).toEqual([true, undefined, undefined]);
  });

  it("goes to a fallback at once when the credit is used up, and names every failure", async () => {
    const [first, second] = await Promise.all([
      serve({ status: 429, code: "insufficient_quota", message: "Out of credit" }),
      serve({ text: "Fine." }, { status: 404, message: "No such model" }),
    ]);
    const list = [models["openai-chat"](first.urls), models.anthropic(second.urls)];
    expect((await ask(list)).message.model).toBe("anthropic/claude-newest");
    expect(first.requests).toHaveLength(1);
    await expect(ask(list)).rejects.toThrow(/gpt-4o failed.*Out of credit.*\n.*claude-newest failed.*No such model/);
  });

  it("keeps keys out of the error and its cause", async () => {
    const secrets = ["a-key-given-in-code", "a-key-in-a-header", "sk-proj-0123456789abcdef"];
    const server = await serve({ status: 401, message: `Wrong: ${secrets.join(", ")}` });
    const model = createOpenAI({ baseURL: server.urls.openai, apiKey: secrets[0] })("gpt-4o");
    const error = await ask(model, { settings: { headers: { "x-token": "a-key-in-a-header" } } }).catch((e) => e);
    expect(error.message).toContain("Wrong: [redacted], [redacted], [redacted]");
    expect(inspect(error, { depth: 9, showHidden: true })).not.toMatch(new RegExp(secrets.join("|")));
    expect(error.cause.status).toBe(401);
  });

  it.each([false, true])("a cancel ends the request and leaves an estimate (stream: %s)", async (stream) => {
    const server = await serve({ text: "one two three", stallAfter: 2 });
    const controller = new AbortController();
    const hooks = recorder(stream, controller.signal);
    const asked = ask(models.anthropic(server.urls, "claude-sonnet-4-5"), {}, hooks);
    const text = stream ? "one two" : "";
    await vi.waitFor(() => expect([server.requests.length, hooks.shown.text]).toEqual([1, text]), 20_000);
    expect(hooks.partial?.soFar()).toMatchObject({ text, usage: { estimated: true } });
    expect(hooks.partial?.soFar().usage.costUsd).toBeGreaterThan(0);
    controller.abort(new Error("Cancelled"));
    await expect(asked).rejects.toThrow("Cancelled");
    expect(server.requests).toHaveLength(1);
  });
});

describe("with a scripted model and a simulated clock", () => {
  const inTurn = (...answers: unknown[]) =>
    scripted(() => {
      const answer = answers.length > 1 ? answers.shift() : answers[0];
      if (answer instanceof Error) throw answer;
      return answer;
    });

  it.each([
    ["other words", deltas("one ", "2 ", "3"), "one 2 3", 1],
    ["fewer words", deltas("one"), "one", 1],
    ["the same words cut differently", deltas("o", "ne two th", "ree"), "one two three", 0],
  ])("a retry that writes %s leaves the reader with the right text", async (_, second, text, restarts) => {
    vi.useFakeTimers();
    const hooks = recorder(true);
    const asked = ask(inTurn(deltas("one ", "two "), deltas("on"), [...second, finish]), {}, hooks);
    await vi.advanceTimersByTimeAsync(5000);
    expect([(await asked).message.content, hooks.shown.text, hooks.restarts]).toEqual([text, text, restarts]);
  });

  it("waits for a slow reader, and does not take that for the provider's silence", async () => {
    vi.useFakeTimers();
    const model = inTurn([...deltas("a", "b"), finish]);
    const onDelta = vi.fn(() => new Promise<void>((resolve) => setTimeout(resolve, 10_000)));
    const asked = ask({ model, idleSeconds: 1 }, {}, { ...recorder(), onDelta });
    await vi.advanceTimersByTimeAsync(9000);
    expect(onDelta).toHaveBeenCalledTimes(1);
    await vi.advanceTimersByTimeAsync(12_000);
    expect([(await asked).message.content, model.calls.length, vi.getTimerCount()]).toEqual(["ab", 1, 0]);
  });

  it("gives up on a stream that never opens", async () => {
    vi.useFakeTimers();
    const model = inTurn(new Promise(() => {}));
    const failed = expect(ask({ model, retries: 0 }, {}, recorder(true))).rejects.toThrow("nothing for 300 seconds");
    await vi.advanceTimersByTimeAsync(302_000);
    await failed;
    expect(model.calls[0].abortSignal.aborted).toBe(true);
  });

  it.each(["seconds", "a date"])("waits for Retry-After in %s", async (form) => {
    vi.useFakeTimers({ now: 0 });
    const after = form === "seconds" ? "20" : new Date(20_000).toUTCString();
    const model = inTurn(refusal(429, { "retry-after": after }), [{ type: "text", text: "Fine." }]);
    const asked = ask(model);
    await vi.advanceTimersByTimeAsync(19_999);
    expect(model.calls).toHaveLength(1);
    await vi.advanceTimersByTimeAsync(1);
    expect((await asked).message.content).toBe("Fine.");
  });

  it("ends a wait on a cancel, and refuses one of an hour", async () => {
    vi.useFakeTimers();
    const controller = new AbortController();
    const asked = ask(inTurn(refusal(429, { "retry-after": "60" })), {}, recorder(false, controller.signal));
    await vi.advanceTimersByTimeAsync(1000);
    controller.abort(new Error("Cancelled"));
    await expect(asked).rejects.toThrow("Cancelled");
    expect(vi.getTimerCount()).toBe(0);
    await expect(ask(inTurn(refusal(429, { "retry-after": "3600" })))).rejects.toThrow("wait of 3600 seconds");
  });

  it("does not retry a bug, and passes Tutti's own errors on", async () => {
    const [bug, own] = [new TypeError("x is undefined"), new TuttiError("REPLAY_MISMATCH", "It differs.")];
    const model = inTurn(bug);
    expect((await ask(model).catch((error) => error)).cause).toBe(bug);
    expect(model.calls).toHaveLength(1);
    await expect(ask([inTurn(own), scripted()])).rejects.toBe(own);
  });

  it("shares requests a minute between the runs of a kernel, and a cancelled call gives up its place", async () => {
    vi.useFakeTimers();
    const model = scripted();
    const shared = new Models({ default: { model, requestsPerMinute: 2 } });
    const controller = new AbortController();
    const runs = ["a", "b", "c", "d", "e", "f"].map((text) => {
      const hooks = recorder(false, text === "c" ? controller.signal : undefined);
      return ask(undefined, { messages: [user(text)] }, hooks, shared).catch((error) => error.name);
    });
    const sent = () => model.calls.map(({ prompt }) => prompt[0].content[0].text).join("");
    await vi.advanceTimersByTimeAsync(59_000);
    controller.abort();
    expect([sent(), await runs[2]]).toEqual(["ab", "AbortError"]);
    await vi.advanceTimersByTimeAsync(1000);
    expect(sent()).toBe("abde");
    await vi.advanceTimersByTimeAsync(60_000);
    expect([sent(), vi.getTimerCount()]).toEqual(["abdef", 0]);
  });

  it("counts real tokens a minute once they are known, and lets an oversized call go alone", async () => {
    vi.useFakeTimers();
    const model = scripted();
    const shared = new Models({ default: { model, tokensPerMinute: 100 } });
    for (const maxTokens of [80, 80, 80, 500]) void ask(undefined, { settings: { maxTokens } }, recorder(), shared);
    await vi.advanceTimersByTimeAsync(1);
    expect(model.calls).toHaveLength(2);
    await vi.advanceTimersByTimeAsync(120_000);
    expect(model.calls).toHaveLength(4);
  });

  it.each([false, true])("makes no signal unless the model reads it (stream: %s)", async (stream) => {
    const read = vi.fn(() => new AbortController().signal);
    const hooks = Object.defineProperty(recorder(stream), "signal", { get: read });
    const model = inTurn(stream ? [finish] : []);
    await ask(model, {}, hooks);
    expect(read).not.toHaveBeenCalled();
    expect({ ...model.calls[0] }.abortSignal).toBeInstanceOf(AbortSignal);
  });
});
