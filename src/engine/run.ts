import type { Result, Run } from "./api.ts";
import { Channel } from "./channel.ts";
import type { RunEvent } from "./events.ts";

const NOW = Promise.resolve();

/** Makes a `Run` of `work`, which starts a microtask later so that a reader can attach first. */
export function toRun(work: (channel: Channel) => Promise<Result>): Run {
  const channel = new Channel();
  const run = NOW.then(work.bind(undefined, channel)) as Run;
  const read = (): AsyncIterator<RunEvent> => channel.read(run);
  // V8 puts a function that is written straight into a property in its old space, where it would hold the whole run.
  run[Symbol.asyncIterator] = read;
  return run;
}
