import type { StateEntry } from "./entries.ts";

export interface Entries {
  entryAt(position: number): StateEntry;
}

/**
 * The entries behind `heads`, in the order in which their writes apply: each after its parents, and parents in their
 * stored order. Positions up to `floor` are left out.
 */
export function walk(heads: readonly number[], entries: Entries, floor = -1): number[] {
  const order: number[] = [];
  const seen = new Set<number>();
  // A complement on the stack marks an entry whose parents are done. Recursion would overflow on a long loop.
  const stack = heads.toReversed();
  for (let position = stack.pop(); position !== undefined; position = stack.pop()) {
    if (position < 0) order.push(~position);
    else if (position > floor && !seen.has(position)) {
      seen.add(position);
      stack.push(~position);
      const { parents } = entries.entryAt(position);
      for (let index = parents.length - 1; index >= 0; index--) stack.push(parents[index] as number);
    }
  }
  return order;
}

/** The entries behind `heads` since their branches parted, in order. The first head has `seen` that many of them. */
export function sinceParting(heads: readonly number[], entries: Entries): { order: readonly number[]; seen: number } {
  const parent = entries.entryAt(heads[0] as number).parents[0];
  const isChild = (position: number): boolean => {
    const { parents } = entries.entryAt(position);
    return parents.length === 1 && parents[0] === parent;
  };
  // The items of an `each` are siblings, and there may be very many.
  if (heads.every(isChild)) return { order: heads, seen: 1 };
  const floor = forkPoint(heads, entries);
  return { order: walk(heads, entries, floor), seen: walk(heads.slice(0, 1), entries, floor).length };
}

/** The latest entry that all paths back from `heads` pass through: where the branches parted. */
function forkPoint(heads: readonly number[], entries: Entries): number {
  const open = new Set(heads);
  let position = heads.reduce((a, b) => Math.max(a, b));
  while (open.size > 1) {
    if (open.delete(position)) for (const parent of entries.entryAt(position).parents) open.add(parent);
    // Few branches can lie far apart, among the entries of other nested runs. Many lie close together.
    position = open.size <= 16 ? Math.max(...open) : position - 1;
  }
  return open.values().next().value as number;
}

/** Whether the entry at `position` saw the writes of `ancestor`. */
export const descends = (position: number, ancestor: number, entries: Entries): boolean =>
  position >= ancestor && walk([position], entries, ancestor - 1).includes(ancestor);
