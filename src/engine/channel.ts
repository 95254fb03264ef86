import { TuttiError } from "../journal/error.ts";
import type { RunEvent } from "./events.ts";

/** How many events a reader may lag before the run waits for it. */
const BUFFER = 1024;
/** How long the run waits for a reader that takes nothing. */
const STALL_MS = 30_000;

const DONE: IteratorResult<RunEvent> = { done: true, value: undefined };

const NOBODY: readonly Reader[] = [];

const positions = new WeakMap<RunEvent, number>();

/**
 * The length of the journal when an event was sent, so that a server can merge live events with recorded ones. For
 * `start` it is where the run's entries begin. A delta has none: it stands where the event before it does.
 */
export const positionOf = (event: RunEvent): number | undefined => positions.get(event);

/** Carries a run's events to its readers. */
export class Channel {
  readers: readonly Reader[] = NOBODY;

  send(event: RunEvent, position?: number): void {
    if (position !== undefined) positions.set(event, position);
    for (const reader of this.readers) reader.push(event);
  }

  /** Settles when the slowest reader has caught up. Undefined when none lags. */
  backlog(): Promise<void> | undefined {
    return this.readers.length > 0 ? this.readers.find(lags)?.lag?.promise : undefined;
  }

  /** The events from now until `run` settles. A failure throws in the reader's loop, so it is no unhandled rejection. */
  read(run: Promise<unknown>): AsyncIterableIterator<RunEvent> {
    const reader = new Reader(this);
    this.readers = [...this.readers, reader];
    const end = (outcome: { error?: unknown }): unknown => this.readers.includes(reader) && reader.end(outcome);
    run.then(
      () => end({}),
      (error) => end({ error }),
    );
    return reader;
  }
}

const lags = (reader: Reader): boolean => reader.lag !== undefined;

class Reader implements AsyncIterableIterator<RunEvent> {
  lag: { promise: Promise<void>; clear(): void } | undefined;
  private readonly channel: Channel;
  private events: RunEvent[] = [];
  private taken = 0;
  private readonly takers: ((result: IteratorResult<RunEvent> | Promise<IteratorResult<RunEvent>>) => void)[] = [];
  private outcome: { error?: unknown } | undefined;

  constructor(channel: Channel) {
    this.channel = channel;
  }

  push(event: RunEvent): void {
    if (this.takers.length > 0) this.takers.shift()?.({ done: false, value: event });
    else if (this.events.push(event) >= BUFFER && !this.lag) this.fallBehind();
  }

  end(outcome: { error?: unknown }): void {
    this.outcome = outcome;
    this.lag?.clear();
    this.channel.readers = this.channel.readers.filter((reader) => reader !== this);
    for (const taker of this.takers.splice(0)) taker(this.next());
  }

  next(): Promise<IteratorResult<RunEvent>> {
    const value = this.events[this.taken];
    if (value) {
      if (++this.taken === this.events.length) this.empty();
      return Promise.resolve({ done: false, value });
    }
    const { outcome } = this;
    if (!outcome) return new Promise((resolve) => this.takers.push(resolve));
    this.outcome = {};
    return "error" in outcome ? Promise.reject(outcome.error) : Promise.resolve(DONE);
  }

  async return(): Promise<IteratorResult<RunEvent>> {
    this.empty();
    this.end({});
    return DONE;
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  private empty(): void {
    this.events = [];
    this.taken = 0;
    this.lag?.clear();
  }

  private fallBehind(): void {
    let seen = this.taken;
    const timer = setInterval(() => {
      if (this.taken === seen) this.detach();
      seen = this.taken;
    }, STALL_MS);
    let caughtUp: () => void;
    this.lag = {
      promise: new Promise((resolve) => {
        caughtUp = resolve;
      }),
      clear: () => {
        clearInterval(timer);
        this.lag = undefined;
        caughtUp();
      },
    };
  }

  private detach(): void {
    const message =
      `This reader took no event for ${STALL_MS / 1000} seconds while ${BUFFER} were waiting, so the run went on ` +
      "without it. Do slow work outside the loop, and await the run for its result.";
    this.empty();
    this.end({ error: new TuttiError("READER_STALLED", message) });
  }
}
