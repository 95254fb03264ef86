import { Codec } from "./codec.ts";
import type { Entry } from "./entries.ts";
import { messageOf, TuttiError } from "./error.ts";
import { Fold } from "./fold.ts";
import { decodeEntry, encodeEntry, kindOf } from "./rows.ts";
import type { Lease, Row, Store, ThreadInfo } from "./store.ts";

/** A snapshot is worth its space once the entries since the last one are this many times the size of the state. */
const SNAPSHOT_RATIO = 4;
const SNAPSHOT_FLOOR = 256 * 1024;

/** A thread's fold, kept in step with its rows in a store. */
export class Log extends Fold {
  readonly uid: string;
  /** The size of the rows since the last snapshot. */
  bytes = 0;
  private readonly store: Store;
  private codec = new Codec(true);
  private nextSnapshotCheck = SNAPSHOT_FLOOR;

  constructor(store: Store, uid: string) {
    super();
    this.store = store;
    this.uid = uid;
  }

  /** Reads on to position `to`, skipping ahead to the last snapshot on the way. */
  async load(thread: ThreadInfo, to: number = thread.length): Promise<this> {
    if (this.length >= to) return this;
    const [snapshot] = await this.store.last(thread.id, "snapshot", to, 1);
    if (snapshot && snapshot.position > this.length) this.length = snapshot.position;
    const from = this.length;
    const rows = await this.store.read(thread.id, from, to);
    if (rows.length !== to - from) throw corrupt(thread.id, `${to - from - rows.length} of its entries are missing`);
    for (const row of rows) this.take(row, thread.id);
    return this;
  }

  /** Folds in the next stored row. */
  take({ kind, data }: Row, thread: string): Entry {
    const position = this.length;
    try {
      const entry = typeof data === "string" ? this.decode(kind, data) : data;
      this.apply(entry);
      return entry;
    } catch (cause) {
      throw corrupt(thread, `entry ${position} cannot be read (${messageOf(cause)})`, cause);
    }
  }

  append(lease: Lease, entry: Entry): number {
    const data = this.store.keepsObjects ? entry : encodeEntry(entry, this.codec);
    if (typeof data === "string") this.bytes += data.length;
    lease.append({ kind: kindOf(entry), data });
    return this.apply(entry);
  }

  /** Call between turns. A thread whose state keeps pace with its log, as a chat's does, never gets a snapshot. */
  snapshotIfDue(lease: Lease): void {
    if (this.bytes < this.nextSnapshotCheck) return;
    const data = { state: this.state(), usage: this.usage };
    const entry: Entry = { type: "snapshot", turn: this.turnNumber, data };
    const codec = new Codec(true);
    const text = encodeEntry(entry, codec);
    if (this.bytes < SNAPSHOT_RATIO * text.length) {
      this.nextSnapshotCheck = Math.max(2 * this.bytes, SNAPSHOT_RATIO * text.length);
      return;
    }
    this.codec = codec;
    this.bytes = text.length;
    this.nextSnapshotCheck = Math.max(SNAPSHOT_FLOOR, (SNAPSHOT_RATIO + 1) * text.length);
    lease.append({ kind: "snapshot", data: text });
    this.apply(entry);
  }

  private decode(kind: Row["kind"], text: string): Entry {
    if (kind === "snapshot") {
      this.codec = new Codec(true);
      this.bytes = 0;
    }
    this.bytes += text.length;
    return decodeEntry(text, this.codec);
  }
}

export function corrupt(thread: string, what: string, cause?: unknown): TuttiError {
  const message = `Thread "${thread}" is damaged: ${what}. Restore the store from a backup. Nothing was changed.`;
  return new TuttiError("STORE_CORRUPT", message, { cause });
}
