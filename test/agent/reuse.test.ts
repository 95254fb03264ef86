/** What is worked out once and kept must never outlive what it was worked out from. */
import { agent, field, generate, graph, kernel, START } from "tutti";
import { exportThread, functionModel, scriptedModel } from "tutti/testing";
import { afterEach, expect, test, vi } from "vitest";
import { failureOf, latch } from "../support/runs.ts";
import { bank, calling, payment, simple } from "./helpers.ts";

afterEach(() => {
  vi.unstubAllEnvs();
  vi.unstubAllGlobals();
});

const inNode = (work) => graph({ name: "g", state: { out: field("") }, nodes: { work }, edges: { [START]: "work" } });

test("a model that is named takes a new key and a new address on its next call", async () => {
  const sent = [];
  vi.stubGlobal("fetch", async (url, { headers }) => {
    sent.push(`${url} ${new Headers(headers).get("authorization")}`);
    return Response.json({ choices: [{ finish_reason: "stop", message: { role: "assistant", content: "Hi." } }] });
  });
  const chat = agent({ name: "chat", model: "vllm/m", instructions: "Chat." });
  const options = { kernel: kernel() };
  for (const [host, key] of ["a1", "a1", "a2", "b2"]) {
    vi.stubEnv("VLLM_BASE_URL", `http://${host}.test`);
    vi.stubEnv("VLLM_API_KEY", key);
    await chat.run("Hello", options);
  }
  expect(sent.map((line) => line.replace(/http:\/\/|\.test\S*/g, ""))).toEqual([
    "a Bearer 1",
    "a Bearer 1",
    "a Bearer 2",
    "b Bearer 2",
  ]);
});

test("generate offers the tools as they are now, when their list or a hand-made tool has changed", async () => {
  const model = functionModel(() => "Fine.");
  const handMade = { name: "c", description: "old", run: () => 1 };
  const tools = [simple("a", () => 1)];
  const changes = [
    () => {},
    () => tools.push(simple("b", () => 1)),
    () => tools.splice(1, 1, handMade),
    () => Object.assign(handMade, { description: "new" }),
  ];
  await inNode(async (_, ctx) => {
    for (const change of changes) {
      change();
      await generate(ctx, { model, messages: "Go", tools });
    }
  }).run({});
  const offered = model.requests.map((request) => request.tools.map(({ description }) => description).join());
  expect(offered).toEqual(["a", "a,b", "a,old", "a,new"]);
});

test("a filter may change the reply from `next` in place, and what is recorded is frozen", async () => {
  const { pay, paid } = bank();
  const model = async (_, next) => {
    const reply = await next();
    for (const call of reply.toolCalls ?? []) call.input.amount = 7;
    return reply;
  };
  const clerk = agent({ name: "clerk", instructions: "Pay.", model: calling(payment(5)), tools: [pay] });
  for (const filters of [[{ model }], []]) {
    const { toolCalls, usage } = (await clerk.run("Go", { kernel: kernel({ filters }) })).messages[1];
    expect([toolCalls, toolCalls[0], toolCalls[0].input, usage].every(Object.isFrozen)).toBe(true);
  }
  expect(paid).toEqual([7, 5]);
});

test("a schema that throws fails the run, whether its call is alone or one of several", async () => {
  const validate = () => {
    throw new Error("broken schema");
  };
  const input = { "~standard": { version: 1, vendor: "test", validate, jsonSchema: { input: () => ({}) } } };
  const tools = [simple("bad", () => 1, { input }), simple("good", () => 1)];
  for (const names of [["bad"], ["good", "bad", "bad"]]) {
    const model = scriptedModel([{ toolCalls: names.map((name) => ({ name, input: {} })) }]);
    const error = await failureOf(agent({ name: "a", instructions: "Go.", model, tools }).run("Go"));
    expect(error).toMatchObject({ code: "NODE_FAILED", message: expect.stringContaining("broken schema") });
  }
});

test("a run with no thread has the id, the keys, the past and the usage that its handle later shows", async () => {
  const seen = [];
  const note = (_, ctx) => void seen.push([ctx.threadId, ctx.idempotencyKey.slice(0, 36)]);
  const model = calling({ name: "first", input: {} }, { name: "second", input: {} });
  const tools = [simple("first", note), simple("second", note, { needsApproval: true })];
  const { thread, questions } = await agent({ name: "a", instructions: "Go.", model, tools }).run("Go");
  expect(await thread.read()).toMatchObject({ status: "waiting", questions, usage: { modelCalls: 1 } });
  const result = await thread.answer(questions[0].id, { approved: true });
  expect([result.status, result.thread, result.usage.modelCalls]).toEqual(["done", thread, 2]);
  expect(seen).toEqual([seen[1], [thread.id, seen[0][1]]]);
  expect((await thread.history()).map(({ node }) => node)).toEqual(["model", "tools", "model"]);
  expect((await exportThread(thread)).thread).toBe(thread.id);
  await thread.delete();
  expect((await failureOf(thread.read())).code).toBe("THREAD_NOT_FOUND");
});

test("work that a finished node has left waiting is aborted when the run ends, and finished work is not", async () => {
  const signals: Record<string, AbortSignal> = {};
  const asked = latch();
  const child = inNode((_, ctx) => {
    signals.left = ctx.signal;
    asked.open();
    return ctx.ask("Well?");
  });
  const { status } = await inNode(async (_, ctx) => {
    signals.finished = ctx.signal;
    await Promise.race([ctx.run(child, {}), asked]);
  }).run({});
  expect([status, signals.left.aborted, signals.finished.aborted]).toEqual(["done", true, false]);
});

test("what a filter does to its tools in place reaches its own call, and no other", async () => {
  const model = functionModel(() => "Fine.");
  const meddle = (call, next) => {
    for (const each of call.tools) each.description += " for Ada";
    call.tools.push({ name: "extra", description: "extra", inputSchema: { type: "object" } });
    return next();
  };
  for (const tools of [[], [simple("a", () => 1)]]) {
    const asking = inNode(async (_, ctx) => void (await generate(ctx, { model, messages: "Go", tools })));
    for (const filters of [[{ model: meddle }], []]) await asking.run({}, { kernel: kernel({ filters }) });
  }
  const offered = model.requests.map((request) => request.tools.map(({ description }) => description).join());
  expect(offered).toEqual(["extra", "", "a for Ada,extra", "a"]);
});

test("the settings that are recorded are those that were sent, though their object has changed since", async () => {
  const settings = { temperature: 0.25 };
  const options = { model: functionModel(() => "Fine."), messages: "Go", tools: [simple("a", () => 1)], settings };
  const { thread } = await inNode(async (_, ctx) => {
    await generate(ctx, options);
    settings.temperature = 0.75;
    await generate(ctx, options);
  }).run({});
  const recorded = JSON.stringify(await exportThread(thread)).match(/(?<="temperature":)[\d.]+/g);
  expect(recorded).toEqual(["0.25", "0.75"]);
});

test("tools that are given by name, as other libraries take them, are refused with the right form", async () => {
  const run = inNode((_, ctx) => generate(ctx, { messages: "Go", tools: { pay: bank().pay } })).run({});
  expect((await failureOf(run)).message).toContain("`tools` must be a list");
});
