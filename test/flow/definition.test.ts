import { and, flow, or } from "tutti";
import { expect, test } from "vitest";
import { failureOf, inMemory } from "../support/runs.ts";

const pass = (value) => value;
const poem = flow({ name: "poem" })
  .start("length", () => 3)
  .listen("length", "write", pass)
  .router("write", "check", ["good", "bad"], () => "good");

function doubling(levels) {
  let built = flow({ name: "f" }).start("n0", () => 0);
  for (let level = 0; level < levels; level++) {
    built = built
      .listen(`n${level}`, `side${level}`, pass)
      .listen(or(`n${level}`, `side${level}`), `n${level + 1}`, pass);
  }
  return built;
}

test.each([
  [() => flow({}), "needs a `name`"],
  [() => flow({ name: "f", schema: {} }), 'no option "schema"'],
  [() => flow({ name: "f", state: "text" }), "must be a Standard Schema"],
  [() => flow({ name: "f" }).diagram(), "there is no step"],
  [() => poem.listen("wrte", "save", pass), 'Did you mean "write"?'],
  [() => poem.listen("check.god", "save", pass), 'Did you mean "check.good"?'],
  [() => poem.listen(and("write", "lenght"), "save", pass), 'Did you mean "length"?'],
  [() => poem.listen(or("wrte", "lenght"), "save", pass), 'Did you mean "write"?'],
  [() => poem.listen(or("write", "lenght"), "save", pass).diagram(), 'Did you mean "length"?'],
  [() => poem.loop("check.bad", "writ"), 'Did you mean "write"?'],
  [() => poem.start("cover", pass).loop("check.bad", "cover").diagram(), "can fire without following from it"],
  [() => poem.listen("write", "length", pass), '"length" is used twice'],
  [() => poem.start("check.bad", pass), '"check.bad" is used twice'],
  [() => poem.router("write", "r", ["a", "a"], pass), '"r.a" is used twice'],
  [() => poem.start("$end", pass), "Tutti's own"],
  [() => poem.listen("write", pass), '.listen("earlier step", "name"'],
  [() => poem.router("write", "r", pass), '["label", …]'],
  [() => poem.start("a", pass, { retry: 1 }), 'Choose from "retries"'],
  [() => and(["a", "b"]), 'as in and("a", "b")'],
  [() => or("a", "a"), 'names "a" twice'],
  [() => doubling(40).diagram(), "more than 1000 repeats"],
])("mistake %# is refused, with its fix", (define, words) => {
  expect(define).toThrow(
    expect.objectContaining({ code: "INVALID_DEFINITION", message: expect.stringContaining(words) }),
  );
});

test("a long chain of routers whose branches meet again is not repeated", async () => {
  let built = flow({ name: "f" }).start("n0", () => 0);
  for (let level = 0; level < 100; level++) {
    built = built
      .router(`n${level}`, `r${level}`, ["odd", "even"], (n) => (n % 2 ? "odd" : "even"))
      .listen(`r${level}.odd`, `odd${level}`, pass)
      .listen(or(`odd${level}`, `r${level}.even`), `n${level + 1}`, (n) => n + 1);
  }
  expect((await built.run()).output).toBe(100);
});

test("a paused flow goes on with a step added after it, and is refused when its past has changed", async () => {
  const options = { kernel: inMemory() };
  const asking = (name) =>
    flow({ name: "f" })
      .start(name, () => 1)
      .listen(name, "ask", (_, ctx) => ctx.ask("Go on?"));
  const [{ id }] = (await asking("a").run({}, { thread: "t", ...options })).questions;
  expect((await failureOf(asking("b").thread("t", options).answer(id, 1))).code).toBe("CODE_CHANGED");
  const longer = asking("a").listen("ask", "end", (n) => n + 1);
  expect((await longer.thread("t", options).answer(id, 1)).output).toBe(2);
});

test("the diagram shows each step once, with labels, joins and loops, and no bookkeeping", () => {
  const drawn = poem
    .listen(or("length", "write"), "log", pass)
    .listen(and("check.good", "length"), "save", pass)
    .loop("check.bad", "write");
  expect(drawn.diagram()).toMatchInlineSnapshot(`
    "flowchart TD
      n0(["start"])
      n1["length"]
      n2["write"]
      n3["check"]
      n4["log"]
      n5["save"]
      n6(["end"])
      n0 --> n1
      n1 --> n2
      n2 --> n3
      n1 --> n4
      n2 --> n4
      n3 -.->|"good #183; and"| n5
      n1 -->|"and"| n5
      n3 -.->|"bad #183; loop"| n2
      n4 --> n6
      n5 --> n6"
  `);
});

test("flows that are built on one beginning know nothing of each other's steps", async () => {
  const base = flow({ name: "f" }).start("a", () => 1);
  const first = base.listen("a", "b", (n) => n + 1).listen("b", "c", (n) => n * 10);
  const second = base.listen("a", "c", (n) => n + 2);
  expect(() => base.listen("b", "d", () => {})).toThrow('waits for "b"');
  expect(() => second.listen("b", "d", () => {})).toThrow('waits for "b"');
  expect(() => second.listen("a", "c", () => {})).toThrow('"c" is used twice');
  const flows = [first.listen("c", "d", (n) => n + 1), second.listen("c", "b", (n) => -n)];
  expect(await Promise.all(flows.map(async (each) => (await each.run()).output))).toEqual([21, -3]);
});
