/** Takes the row on concurrent runs apart, by running it under V8's own switches. Build Tutti first. */
import { install } from "./harness/install.mjs";
import { measure } from "./harness/measure.mjs";
import { contestants } from "./rows.mjs";

const node = install();

async function figures(name, ...flags) {
  const { values, error } = await measure({ node, row: "concurrent", name, flags });
  if (error) throw new Error(error);
  return values;
}

const ms = (time) => `${Math.round(time)} ms`;
const mb = (bytes) => `${Math.round(bytes / 1e6)} MB`;

console.log("| | CPU | Main thread | Compiler threads | Peak memory | With no optimising compiler |");
console.log("|---|--:|--:|--:|--:|--:|");
for (const name of ["floor", "journal", "tutti", "ai-sdk"]) {
  const usual = await figures(name);
  // With the collector on the main thread, all that the others do is compile.
  const compiling = await figures(name, "--single-threaded-gc");
  const unoptimised = await figures(name, "--no-opt", "--no-maglev");
  const times = [usual.cpu, usual.cpu - usual.background, compiling.background].map(ms);
  const title = contestants[name] ?? "Floor that keeps a journal";
  console.log(`| ${[title, ...times, mb(usual.memory), mb(unoptimised.memory)].join(" | ")} |`);
}
