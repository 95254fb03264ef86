// Times the library's other paths at a usual size and at ten times it. Models are in-process fakes, except in the rows
// that go through OpenAI's provider package to a loopback server.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import {
  agent,
  crew,
  END,
  field,
  flow,
  graph,
  kernel,
  prompt,
  START,
  sqliteStore,
  team,
  until,
} from "../dist/index.js";
import { fakeModel } from "./fakes/model.mjs";

const folder = mkdtempSync(join(tmpdir(), "tutti-growth-"));
const file = join(folder, "threads.db");
const model = fakeModel(() => ({ text: `${Math.random()}`.padEnd(400, " word") }));
const shared = kernel({
  store: sqliteStore(file),
  models: { default: model },
  limits: { steps: 1e6, modelCalls: 1e6 },
});
const stored = (thread = crypto.randomUUID()) => ({ kernel: shared, thread });
const range = (length) => Array.from({ length }, (_, index) => index);
const done = async (run) => assert.equal((await run).status, "done");
const partner = agent({ name: "partner" });

async function chat(turns) {
  const options = stored();
  for (const turn of range(turns)) await partner.run(`${turn}`.padEnd(400, " word"), options);
  return partner.thread(options.thread, { kernel: shared });
}

const provider = createServer(async (request, response) => {
  const { stream, messages } = JSON.parse(await text(request));
  const usage = { prompt_tokens: 1, completion_tokens: 1 };
  const choice = (rest) => JSON.stringify({ choices: [{ index: 0, ...rest }], usage });
  if (!stream)
    return response.end(choice({ message: { role: "assistant", content: "Hello." }, finish_reason: "stop" }));
  const deltas = `data: ${choice({ delta: { content: "word " } })}\n\n`.repeat(Number(messages.at(-1).content));
  response.end(`${deltas}data: ${choice({ delta: {}, finish_reason: "stop" })}\n\ndata: [DONE]\n\n`);
});
await once(provider.listen(0, "127.0.0.1"), "listening");
Object.assign(process.env, {
  OPENAI_BASE_URL: `http://127.0.0.1:${provider.address().port}/v1`,
  OPENAI_API_KEY: "none",
});
const remote = agent({ name: "remote", model: "openai/gpt-4o-mini" });

/** Each gives the work to time, for a size. If that gives a number, it is the time. */
const rows = {
  "Team of five, turns": [
    20,
    (turns) => {
      const members = range(5).map((index) => agent({ name: `member${index}` }));
      const panel = team({ name: "panel", members, until: until.turns(turns), maxTurns: turns });
      return () => done(panel.run("Discuss.", stored()));
    },
  ],
  "Crew, tasks that each read the one before": [
    10,
    (size) => {
      const task = (index) => ({
        description: `Step ${index} on {topic}.`,
        agent: "writer",
        context: index ? [`t${index - 1}`] : [],
      });
      const tasks = Object.fromEntries(range(size).map((index) => [`t${index}`, task(index)]));
      const writers = crew({
        name: "writers",
        agents: { writer: { role: "Writer", goal: "Write.", backstory: "" } },
        tasks,
      });
      return () => done(writers.run({ topic: "tides" }, stored()));
    },
  ],
  "Flow, rounds of a loop": [
    100,
    (rounds) => {
      const counter = flow({ name: "counter" })
        .start("begin", (ctx) => Object.assign(ctx.state, { count: 0 }).count)
        .listen("begin", "add", (_, ctx) => ++ctx.state.count)
        .router("add", "check", ["again", "enough"], (count) => (count < rounds ? "again" : "enough"))
        .loop("check.again", "add");
      return () => done(counter.run({}, stored()));
    },
  ],
  "Flow, rounds that each push to one list": [
    100,
    (rounds) => {
      const collector = flow({ name: "collector" })
        .start("add", ({ state }) => state.items.push({ id: state.items.length, text: "An item." }))
        .router("add", "check", ["again", "enough"], (count) => (count < rounds ? "again" : "enough"))
        .loop("check.again", "add");
      return () => done(collector.run({ items: [] }, stored()));
    },
  ],
  "Prompt, variables": [
    100,
    (size) => {
      const greet = prompt({
        name: "greet",
        template: range(size)
          .map((index) => `{{$v${index}}}`)
          .join(" and "),
      });
      const variables = Object.fromEntries(range(size).map((index) => [`v${index}`, `value ${index}`]));
      return () => done(greet.run(variables, stored()));
    },
  ],
  "Nested runs side by side": [
    100,
    (size) => {
      const nodes = { ask: async ({ item }, ctx) => ({ replies: [await ctx.run(partner, `${item}`)] }) };
      const edges = { [START]: { to: "ask", each: () => range(size).map((item) => ({ item })) } };
      const survey = graph({ name: "survey", state: { item: field(0), replies: field.list() }, nodes, edges });
      return () => done(survey.run({}, stored()));
    },
  ],
  "Answer, steps before the question": [
    1000,
    async (steps) => {
      const nodes = { step: () => ({ count: 1 }), ask: (_, ctx) => ctx.ask("Go on?") };
      const edges = {
        [START]: "step",
        step: { to: ["step", "ask"], pick: ({ count }) => (count < steps ? "step" : "ask") },
        ask: END,
      };
      const long = graph({ name: "long", state: { count: field.sum() }, nodes, edges });
      return async () => {
        const { thread, questions } = await long.run({}, stored());
        const began = performance.now();
        await done(thread.answer(questions[0].id, null));
        return performance.now() - began;
      };
    },
  ],
  "One more turn, turns before it": [
    100,
    async (turns) => {
      const { id } = await chat(turns);
      return () => done(partner.run("More.", stored(id)));
    },
  ],
  "A page of history, turns": [
    100,
    async (turns) => {
      const thread = await chat(turns);
      return async () => assert.equal((await thread.history({ limit: 50 })).length, 50);
    },
  ],
  "Fork at the last step, turns": [
    100,
    async (turns) => {
      const thread = await chat(turns);
      const [{ id }] = await thread.history({ limit: 1 });
      return async () => assert.ok(await thread.fork(id));
    },
  ],
  "Load in a fresh process, turns": [
    100,
    async (turns) => {
      const program = `import { agent, kernel, sqliteStore } from "${new URL("../dist/index.js", import.meta.url)}";
      const began = performance.now();
      const options = { kernel: kernel({ store: sqliteStore(process.argv[1]) }) };
      const { messages } = await agent({ name: "partner" }).thread(process.argv[2], options).read();
      console.log(messages.length === ${2 * turns} ? performance.now() - began : NaN);`;
      const { id } = await chat(turns);
      return () => Number(execFileSync(process.execPath, ["--input-type=module", "-e", program, file, id]));
    },
  ],
  "Provider package, messages sent": [
    100,
    (size) => {
      const messages = range(size).map((index) => `${index}`.padEnd(100, " word"));
      return () => done(remote.run(messages));
    },
  ],
  "Provider package, tokens streamed": [
    1000,
    (size) => async () => {
      let count = 0;
      for await (const { type } of remote.run(`${size}`)) if (type === "text") count++;
      assert.equal(count, size);
    },
  ],
};

async function median(work) {
  const times = [];
  for (const _ of range(15)) {
    const began = performance.now();
    times.push((await work()) ?? performance.now() - began);
  }
  return times.slice(6).sort((a, b) => a - b)[4];
}

console.log("| Work, and what grows | Usual size | Time | At ten times | Growth |\n|---|--:|--:|--:|--:|");
for (const [title, [size, prepare]] of Object.entries(rows)) {
  const large = await median(await prepare(10 * size));
  const usual = await median(await prepare(size));
  const ms = (time) => `${Number(time.toPrecision(2))} ms`;
  console.log(
    `| ${title} | ${size.toLocaleString("en")} | ${ms(usual)} | ${ms(large)} | ${(large / usual).toFixed(1)}x |`,
  );
}
provider.close();
await shared.close();
rmSync(folder, { recursive: true });
