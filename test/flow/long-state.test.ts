import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { inspect } from "node:util";
import fc from "fast-check";
import { flow } from "tutti";
import { describe, expect, test } from "vitest";
import { failureOf, restarts } from "../support/runs.ts";

const range = (length) => Array.from({ length }, (_, index) => index);
const row = (id) => ({ id, text: `row ${id}`, at: new Date(id), tags: ["new"] });
const page = (id) => ({ id, rows: range(40).map(row), seen: new Set([id]) });

/** Small items, large ones, and large ones inside large ones. */
const library = () => ({
  rows: range(40).map(row),
  pages: range(4).map(page),
  index: { first: page(7), second: page(8), map: new Map([["a", row(1)]]), none: null },
});

const once = (run, input = library()) => flow({ name: "f" }).start("a", run).run(input);

/** Runs `change` on the state in each of `rounds` rounds. */
const looping = (rounds, change) =>
  flow({ name: "f" })
    .start("change", ({ state }) => {
      change(state, state.round);
      return ++state.round;
    })
    .router("change", "check", ["again", "enough"], (round) => (round < rounds ? "again" : "enough"))
    .loop("check.again", "change");

describe("a large state is plain data to its step", () => {
  test.each([
    ["structuredClone", (value) => structuredClone(value)],
    ["JSON.stringify", (value) => JSON.stringify(value)],
    ["console.log", (value) => inspect(value, { depth: 9 })],
    ["Object.entries", (value) => Object.entries(value)],
    ["returning it", (value) => value],
  ])("%s", async (_, look) => {
    for (const part of [(s) => s, (s) => s.pages, (s) => s.pages[1], (s) => s.index]) {
      const { output, state } = await once((ctx) => look(part(ctx.state)));
      expect(output).toEqual(look(part(library())));
      expect(state).toEqual(library());
    }
  });

  test("it equals its input, and passes through effects and nested runs", async () => {
    const child = flow({ name: "child" }).start("a", ({ state }) => state.pages.pop());
    const { output, state } = await once(async (ctx) => {
      const parts = [
        await ctx.effect("index", () => ctx.state.index),
        await ctx.run(child, { pages: ctx.state.pages }),
      ];
      assert.deepStrictEqual({ ...ctx.state }, library());
      return parts;
    });
    expect([output, state]).toEqual([[library().index, page(3)], library()]);
  });

  test("two names for one part see each other's changes within a step, and not after it", async () => {
    const { state } = await flow({ name: "f" })
      .start("alias", ({ state }) => {
        state.current = state.pages[2];
        state.current.rows[0].text = "both";
      })
      .listen("alias", "part", (_, { state }) => (state.current.rows[1].text = "one"))
      .run(library());
    const texts = ({ rows }) => [rows[0].text, rows[1].text];
    expect([texts(state.current), texts(state.pages[2])]).toEqual([
      ["both", "one"],
      ["both", "row 1"],
    ]);
  });

  test("its members are values, with no accessor or hidden key among them", async () => {
    const descriptors = (s) => [s.index, s.pages, s.pages[1]].map((part) => Object.getOwnPropertyDescriptors(part));
    let seen: unknown;
    await once((ctx) => {
      seen = descriptors(ctx.state);
    });
    assert.deepStrictEqual(seen, descriptors(library()));
  });

  test("a copy that outlives its step is still its holder's own", async () => {
    const kept = [];
    const { state } = await flow({ name: "f" })
      .start("keep", ({ state }) => kept.push(state.pages))
      .listen("keep", "spoil", (_, { state }) => {
        kept[0][0].rows[0].text = "spoilt";
        return state.pages[0].id;
      })
      .run(library());
    expect([state, kept[0][0].rows[0].text]).toEqual([library(), "spoilt"]);
  });

  test("reading items does not keep two branches from adding to their list", async () => {
    const add = (id) => (ctx) => ctx.state.pages.push(page(id + ctx.state.pages[0].rows[0].at.getTime()));
    const { state } = await flow({ name: "f" }).start("a", add(4)).start("b", add(5)).run(library());
    expect(state.pages).toEqual(range(6).map(page));
  });

  test("changes to two items of one list are a conflict", async () => {
    const mark = (at) => (ctx) => (ctx.state.pages[at].done = true);
    const run = flow({ name: "f" }).start("a", mark(0)).start("b", mark(1)).run(library());
    expect((await failureOf(run)).code).toBe("WRITE_CONFLICT");
  });

  test.each([
    ["state.pages[1].rows[2].run is a function", (s) => (s.pages[1].rows[2].run = () => {})],
    ["state.pages[1] is a hole", (s) => delete s.pages[1]],
    ["state.rows is an array with named properties", (s) => Object.assign(s.rows, { name: "x" }).push(1)],
    ["state.index is an object with a symbol key", (s) => Object.assign(s.index, { [Symbol()]: 1, n: 1 })],
    ["state.pages is an array with named properties", (s) => Object.assign(s.pages, { name: "x" })],
    ["state.rows[1] is an object with a symbol key", (s) => Object.assign(s.rows[1], { [Symbol()]: 1 })],
    ["state.pages[1] is an object with a symbol key", (s) => Object.assign(s.pages[1], { [Symbol()]: 1 })],
    ["is circular", (s) => (s.pages[0].rows = s.pages)],
  ])("%s", async (words, change) => {
    const error = await failureOf(once((ctx) => void change(ctx.state)));
    expect(error).toMatchObject({ code: "UNSTORABLE_VALUE", message: expect.stringContaining(words) });
  });

  test("the limit on depth holds for a list that each step wraps in another", async () => {
    const wrapping = looping(250, (state, round) => Object.assign(state, { chain: [round, state.chain] }));
    expect((await failureOf(wrapping.run({ round: 0, chain: [] }))).code).toBe("UNSTORABLE_VALUE");
  });

  test("the limit on depth holds for what is nested a level in each step", async () => {
    const deepen = (state) => {
      let last = state.chain;
      while (last.next) last = last.next;
      last.next = {};
    };
    expect((await failureOf(looping(250, deepen).run({ round: 0, chain: {} }))).code).toBe("UNSTORABLE_VALUE");
  });
});

test.each([
  ["pushes to a list", (s, round) => s.rows.push(row(round))],
  ["sets a key of a record", (s, round) => (s.byId[`k${round}`] = row(round))],
  ["changes an item of a list", (s, round) => (s.rows[round].done = true)],
  ["takes from the front of a list", (s) => s.rows.shift()],
  ["pushes to a list inside an item", (s, round) => s.boards[0].cards.push(row(round))],
])("a loop that %s stores no more than its rounds call for", async (_, change) => {
  const sizeAfter = async (rounds) => {
    const open = restarts();
    const kernel = open();
    const input = { round: 0, rows: range(rounds).map(row), byId: {}, boards: [{ cards: [] }] };
    await looping(rounds, change).run(input, { thread: "t", kernel });
    await kernel.close();
    return statSync(open.file).size;
  };
  expect(await sizeAfter(300)).toBeLessThan(3.3 * (await sizeAfter(100)));
});

const isContainer = (value) => Array.isArray(value) || value?.constructor === Object;

/** The container that `turns` lead to, which reads nothing off its way. */
function reach(value, [turn, ...turns]) {
  const keys = Object.keys(value).sort();
  const next = turn === undefined ? undefined : value[keys[turn % keys.length]];
  return isContainer(next) ? reach(next, turns) : value;
}

const LIST_CHANGES = [
  (list, n) => list.push(n % 2 ? row(n) : page(n)),
  (list, n) => list.unshift(row(n)),
  (list) => list.shift(),
  (list) => list.pop(),
  (list) => list.reverse(),
  (list) => list.sort((a, b) => ((a?.id ?? 0) % 3) - ((b?.id ?? 0) % 3)),
  (list, n) => list.splice(n % 4, n % 3, n, undefined),
  (list, n) => (list.length = Math.min(list.length, n)),
  (list, n) => (list[n % (list.length + 1)] = page(n)),
  (list) => list.push(structuredClone(list[0])),
  (list) => inspect(list),
];

const RECORD_CHANGES = [
  (record, n) => (record[`k${n % 3}`] = n % 2 ? n : page(n)),
  (record, n) => delete record[Object.keys(record).sort()[n % 4]],
  (record, n) => record.at?.setTime(n),
  (record, n) => record.seen?.add(n),
  (record, n) => record.map?.get("a").tags.push(n),
  (record, n) => Array.isArray(record.rows) && Object.assign(record, { rows: record.rows.filter((_, at) => at !== n) }),
  (record, n) => record.first && Object.assign(record, { first: { ...record.first, id: n } }),
  (record) => ([record.first, record.second] = [record.second, record.first]),
  (record) => JSON.stringify(record),
];

function apply(state, changes) {
  for (const [turns, kind, n] of changes) {
    const target = reach(state.all, turns);
    const choices = Array.isArray(target) ? LIST_CHANGES : RECORD_CHANGES;
    choices[kind % choices.length](target, n);
  }
}

test("steps change the state as they would a plain object, and a restart reads the same", async () => {
  const change = fc.tuple(fc.array(fc.nat(9), { maxLength: 5 }), fc.nat(98), fc.nat(40));
  const steps = fc.array(fc.array(change, { maxLength: 4 }), { minLength: 1, maxLength: 6 });
  const open = restarts();
  const kernel = open();
  const reader = open();
  let threads = 0;
  const property = fc.asyncProperty(steps, async (rounds) => {
    const expected = { round: rounds.length, all: library() };
    for (const changes of rounds) apply(expected, changes);
    const changing = looping(rounds.length, (state, round) => apply(state, rounds[round]));
    const thread = `t${threads++}`;
    const { state } = await changing.run({ round: 0, all: library() }, { thread, kernel });
    assert.deepStrictEqual(state, expected);
    assert.deepStrictEqual((await changing.thread(thread, { kernel: reader }).read()).state, expected);
  });
  await fc.assert(property, { seed: 1, numRuns: 150 });
});
