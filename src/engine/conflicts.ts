import type { StateEntry } from "../journal/entries.ts";
import { equal } from "../journal/equal.ts";
import { TuttiError } from "../journal/error.ts";
import { descends, type Entries } from "../journal/lineage.ts";
import type { Write } from "../journal/writes.ts";

/** The entries that last wrote at one path, and below it. */
interface Writers {
  /** More than one only if they agree. */
  overwrote: number[];
  last?: Write;
  added: number[];
  below: Map<string, Writers>;
}

const overwrites = (write: Write): boolean => write[0] === "set" || write[0] === "delete";

const nobody = (): Writers => ({ overwrote: [], added: [], below: new Map() });

const agree = (first: Write | undefined, second: Write): boolean => second[3] === true && equal(first, second);

/**
 * Refuses two writes that did not see each other, where one overwrites what the other wrote. `order` has each entry
 * after its ancestors. Fields in `settled` are about to be overwritten anyway.
 */
export function assertNoConflict(order: readonly number[], entries: Entries, settled?: ReadonlySet<string>): void {
  const contested = new Set<string | undefined>();
  for (const position of order) {
    for (const write of entries.entryAt(position).data) if (overwrites(write)) contested.add(write[1][0]);
  }
  for (const field of settled ?? []) contested.delete(field);
  if (contested.size === 0) return;
  const root = nobody();
  for (const position of order) {
    const seen = new Set([position]);
    for (const write of entries.entryAt(position).data) {
      if (write[0] === "replace" || !contested.has(write[1][0])) continue;
      for (const rival of note(root, write, position)) {
        if (!seen.has(rival) && !descends(position, rival, entries)) throw conflict(write, rival, position, entries);
        seen.add(rival);
      }
    }
  }
}

/** Notes a write, and gives the earlier writers that it must have seen. */
function note(root: Writers, write: Write, position: number): number[] {
  const rivals: number[] = [];
  let writers = root;
  for (const key of write[1]) {
    for (const rival of writers.overwrote) rivals.push(rival);
    const next = writers.below.get(key) ?? nobody();
    writers.below.set(key, next);
    writers = next;
  }
  if (!overwrites(write)) {
    writers.added.push(position);
    return rivals.concat(writers.overwrote);
  }
  if (agree(writers.last, write) && writers.added.length + writers.below.size === 0) {
    writers.overwrote.push(position);
    return rivals;
  }
  const covered = [writers];
  for (const { overwrote, added, below } of covered) {
    for (const rival of overwrote) rivals.push(rival);
    for (const rival of added) rivals.push(rival);
    for (const child of below.values()) covered.push(child);
  }
  Object.assign(writers, nobody(), { overwrote: [position], last: write });
  return rivals;
}

function conflict([, path]: Write, first: number, second: number, entries: Entries): TuttiError {
  const name = (entry: StateEntry): string =>
    `"${"node" in entry ? entry.node : entry.task}"${entry.item === undefined ? "" : ` (item ${entry.item})`}`;
  const [one, other] = [name(entries.entryAt(first)), name(entries.entryAt(second))];
  return new TuttiError(
    "WRITE_CONFLICT",
    `${one === other ? `Two runs of ${one}` : `${one} and ${other}`} ran side by side, and both wrote "${path.join(".")}". ` +
      "Give each its own field, or let them add to a list: field.list() in a graph, push() in a flow. " +
      "To settle it on this thread, set the field with thread.update, then resume.",
  );
}
