import { END, field, graph, START } from "tutti";
import { expect, onTestFinished, test, vi } from "vitest";

const limits = { steps: Infinity };

/** True once a timer has had its turn. Work that starves the event loop never sees that, and gives up at `patience`. */
function alarm(patience = 5000) {
  const began = Date.now();
  const state = { rang: false, over: () => state.rang || Date.now() - began > patience };
  setTimeout(() => {
    state.rang = true;
  }, 20);
  return state;
}

const spinning = (work, over) =>
  graph({
    name: "spin",
    state: { rounds: field.sum() },
    nodes: { work },
    edges: { [START]: "work", work: { to: ["work", END], pick: (state) => (over(state) ? END : "work") } },
  });

test("a loop of steps that never wait lets timers run", async () => {
  const timer = alarm();
  const rang = spinning(() => ({ rounds: 1 }), timer.over).run({}, { limits });
  expect(await rang.then(() => timer.rang)).toBe(true);
});

test("so does a node that makes call after call", async () => {
  const timer = alarm();
  const calling = async (_, ctx) => {
    for (let n = 0; !timer.over(); n++) await ctx.effect(`e${n}`, () => n, { idempotent: true });
  };
  await spinning(calling, () => true).run({});
  expect(timer.rang).toBe(true);
});

test("so do short runs, one after another", async () => {
  const timer = alarm();
  const short = spinning(
    () => ({ rounds: 1 }),
    () => true,
  );
  while (!timer.over()) await short.run({});
  expect(timer.rang).toBe(true);
});

test("so do many runs that wake together and then never wait", async () => {
  let timer: ReturnType<typeof alarm>;
  const woken = new Promise((resolve) => setTimeout(resolve, 30)).then(() => {
    timer = alarm();
  });
  const spin = spinning(
    () => woken.then(() => ({ rounds: 1 })),
    () => timer.over(),
  );
  await Promise.all(Array.from({ length: 200 }, () => spin.run({}, { limits })));
  expect(timer.rang).toBe(true);
});

test("runs that wake together take only a few steps each before the loop turns", async () => {
  const steps = [];
  let turns = 0;
  const work = async ({ rounds }) => {
    if (rounds === 0) await new Promise((resolve) => setTimeout(resolve, 20));
    // The clock moves a millisecond for every hundred steps, however fast the machine is.
    if (steps.push(turns) % 100 === 0) vi.setSystemTime(Date.now() + 1);
    return { rounds: 1 };
  };
  const spin = spinning(work, ({ rounds }) => rounds === 100);
  const count = () => {
    turns++;
    counting = setImmediate(count);
  };
  let counting = setImmediate(count);
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => {
    vi.useRealTimers();
    clearImmediate(counting);
  });
  await Promise.all(Array.from({ length: 300 }, () => spin.run({})));
  const busiest = Math.max(...[...new Set(steps)].map((turn) => steps.lastIndexOf(turn) - steps.indexOf(turn)));
  expect(busiest).toBeLessThan(1100 + 300 * 5);
});
