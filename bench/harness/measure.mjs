import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { rows } from "../rows.mjs";

const child = fileURLToPath(new URL("child.mjs", import.meta.url));

// The peers read these as they load, so they are set on the process and not in code.
const env = {
  ...process.env,
  NODE_ENV: "production",
  DO_NOT_TRACK: "1",
  LANGCHAIN_TRACING: "",
  LANGCHAIN_TRACING_V2: "false",
  LANGSMITH_TRACING: "false",
  LANGSMITH_TRACING_V2: "false",
  MASTRA_AUTO_REFRESH_PROVIDERS: "false",
  MASTRA_OFFLINE: "1",
  MASTRA_TELEMETRY_DISABLED: "1",
  OPENAI_AGENTS_DISABLE_TRACING: "1",
};

/**
 * In milliseconds. A run longer than `slow` is measured once, a workload that can stop itself does so at `cutOff`,
 * and any process is ended at `kill`.
 */
const budgets = {
  full: { warmUp: 1000, sampling: 1000, samples: 3, processes: 15, slow: 3000, cutOff: 30_000, kill: 45_000 },
  quick: { warmUp: 200, sampling: 200, samples: 1, processes: 1, slow: 500, cutOff: 4000, kill: 12_000 },
};

function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

async function sampleInChild(node, flags, job) {
  const folder = mkdtempSync(join(tmpdir(), "tutti-bench-"));
  try {
    const options = { env, cwd: folder, timeout: job.budget.kill, killSignal: "SIGKILL", maxBuffer: 2 ** 26 };
    const { stdout } = await promisify(execFile)(node, [...flags, child, JSON.stringify(job)], options);
    return JSON.parse(stdout.trim().split("\n").at(-1));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** One cell: `{ values, count, cutOff? }` with the median of each figure, `{ cutOff }` alone, or `{ error }`. */
export async function measure({ node, row, name, quick, flags = [] }) {
  const budget = quick ? budgets.quick : budgets.full;
  const { fresh } = rows[row];
  const samples = [];
  const deadline = performance.now() + 2 * budget.slow;
  try {
    do samples.push(...(await sampleInChild(node, flags, { row, name, budget })));
    while (fresh && samples.length < budget.processes && performance.now() < deadline);
  } catch (error) {
    if (!error.killed) return { error: error.stderr?.trim() || error.message };
    const cutOff = `no result within ${budget.kill / 1000} s`;
    return name === "tutti" || name === "floor" ? { error: cutOff } : { cutOff };
  }
  const figures = Object.keys(samples[0]).filter((key) => key !== "cutOff");
  const values = figures.map((figure) => [figure, median(samples.map((sample) => sample[figure]))]);
  const cutOff = samples.find((sample) => sample.cutOff)?.cutOff;
  return { values: Object.fromEntries(values), count: samples.length, cutOff };
}
