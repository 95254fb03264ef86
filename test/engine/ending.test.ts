import { END, field, graph, START } from "tutti";
import { expect, test } from "vitest";
import { inMemory, restarts } from "../support/runs.ts";

const places = {
  "with no thread": () => ({}),
  "in memory": () => ({ thread: "t", kernel: inMemory() }),
  "in SQLite": () => ({ thread: "t", kernel: restarts()() }),
};

test.each(Object.entries(places))("nothing is written after a run's end, %s", async (_, place) => {
  for (const where of ["reducer", "pick"]) {
    const stop = new AbortController();
    const stopIn = (here, value) => {
      if (here === where) stop.abort();
      return value;
    };
    const counter = graph({
      name: "counter",
      state: { n: field.reduce(0, (n, more) => stopIn("reducer", n + more)) },
      nodes: { add: () => ({ n: 1 }) },
      edges: { [START]: "add", add: { to: [END], pick: () => stopIn("pick", END) } },
    });
    const { status, reason, state, thread } = await counter.run({}, { ...place(), signal: stop.signal });
    expect([status, reason]).toEqual(["stopped", "cancelled"]);
    expect(await thread.read()).toMatchObject({ status, reason, state });
  }
});

test("a thread that the options inherit is used, with limits too", async () => {
  const kernel = inMemory();
  const idle = graph({ name: "idle", state: {}, nodes: { rest() {} }, edges: { [START]: "rest" } });
  await idle.run({}, Object.assign(Object.create({ thread: "t", kernel }), { limits: { steps: 5 } }));
  expect((await idle.thread("t", { kernel }).read()).status).toBe("done");
});
