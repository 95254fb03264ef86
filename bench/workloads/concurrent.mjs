import assert from "node:assert/strict";
import { countingScript, tools } from "../fakes/counting.mjs";
import { sleep, timed } from "../harness/clock.mjs";

export async function prepare(load, { runs, calls, latency }) {
  const count = countingScript(calls);
  const script = (request) => sleep(latency).then(() => count(request));
  const run = (await load("agent")).reply({ script, tools, steps: calls });
  const burst = (length) => Promise.all(Array.from({ length }, () => run("Count.")));

  // The warm-up is small, so that the peak of memory belongs to the measured burst.
  await burst(runs / 20);
  return async () => {
    const before = process.threadCpuUsage();
    const { result, cpu } = await timed(() => burst(runs));
    const { user, system } = process.threadCpuUsage(before);
    assert.deepEqual(result, Array(runs).fill(`Counted to ${calls}.`));
    return { cpu, background: cpu - (user + system) / 1000, memory: process.resourceUsage().maxRSS * 1024 };
  };
}
