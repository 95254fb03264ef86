/** What each feature adds to an agent's step, beside the plain step of the main table. Build Tutti first. */
import assert from "node:assert/strict";
import { agent, END, field, generate, graph, kernel, memoryStore, runTools, START, tool } from "../dist/index.js";
import { countingScript, tools as definitions } from "./fakes/counting.mjs";
import { fakeModel } from "./fakes/model.mjs";

const tools = definitions.map((definition) => tool({ ...definition, idempotent: true }));
const limits = { modelCalls: Infinity };
const filters = [{ model: (_, next) => next(), tool: (_, next) => next() }];

function counter(model, config = {}, options = () => ({})) {
  const runnable = agent({ name: "counter", instructions: "Be helpful.", model, tools, ...config });
  return () => runnable.run("Count.", { limits, ...options() });
}

function onKernel(model, config, thread = () => undefined) {
  const shared = kernel(config);
  return counter(model, {}, () => ({ kernel: shared, thread: thread() }));
}

function byHand(model) {
  const loop = graph({
    name: "loop",
    state: { messages: field.messages() },
    nodes: {
      speak: async ({ messages }, ctx) => ({ messages: await generate(ctx, { model, messages, tools }) }),
      act: async ({ messages }, ctx) => ({ messages: await runTools(ctx, messages.at(-1), tools) }),
    },
    edges: {
      [START]: "speak",
      speak: { to: ["act", END], pick: ({ messages }) => (messages.at(-1).toolCalls ? "act" : END) },
      act: "speak",
    },
  });
  return () => loop.run({ messages: "Count." }, { limits });
}

const features = {
  "Nothing more": counter,
  "Tools that must not run twice": (model) => counter(model, { tools: definitions.map((each) => tool(each)) }),
  "A thread in a memory store": (model) => onKernel(model, { store: memoryStore() }, () => crypto.randomUUID()),
  "A filter on the model and on tools": (model) => onKernel(model, { filters }),
  "A model with a listed price and window": (model) =>
    counter({ ...model, provider: "openai.chat", modelId: "gpt-4o-mini" }),
  "A graph of `generate` and `runTools`": byHand,
};

/** The median step in microseconds, over the second half of a second and a half. */
async function stepOf(feature, steps) {
  const run = feature(fakeModel(countingScript(steps)));
  const times = [];
  for (const end = performance.now() + 1500; performance.now() < end; ) {
    const began = performance.now();
    const { messages } = await run();
    times.push(performance.now() - began);
    assert.equal(messages.at(-1).content, `Counted to ${steps}.`);
  }
  const warm = times.slice(times.length >> 1).sort((a, b) => a - b);
  return (warm[warm.length >> 1] * 1000) / steps;
}

console.log("| An agent's step, with | In 10 steps | Over the plain step | In 100 steps |\n|---|--:|--:|--:|");
let plain;
for (const [title, feature] of Object.entries(features)) {
  const [short, long] = [await stepOf(feature, 10), await stepOf(feature, 100)];
  plain ??= short;
  console.log(`| ${title} | ${short.toFixed(1)} µs | ${(short / plain).toFixed(1)}x | ${long.toFixed(1)} µs |`);
}
