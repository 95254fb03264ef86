/** What a flow keeps for itself in hidden fields of the state. Each turn begins with none of it. */

import { type Field, replace, value } from "../engine/fields.ts";
import type { Task } from "../engine/task.ts";
import { freezeShared } from "../journal/shared.ts";
import { type Plain, put, seal, thaw } from "../journal/values.ts";
import type { State } from "../journal/writes.ts";

/** A value on its way. It is shared, so the journal stores it once however many nodes it reaches. */
export type Parcel = { readonly value: unknown } | { readonly parts: readonly Part[] };

/** One arrival at an `and`. One with no name is itself a record. */
export type Part = readonly [name: string | undefined, parcel: Parcel];

/** A request to run a node again: with a new input, or else with its previous one. */
export interface Rerun {
  readonly target: string;
  readonly parcel: Parcel | undefined;
}

/** Each field holds one note for each key. */
interface Notes {
  /** What each step gave. */
  $values: Parcel;
  /** The latest input of each step, and the arrivals that wait at each gate. */
  $inbox: Parcel;
  /** Where each node with a choice leads. */
  $next: readonly string[];
  /** What each loop has been asked for. */
  $reruns: readonly Rerun[];
  /** How each gate last fared: the nodes that had arrived, and the parts that had not. */
  $gates: { readonly arrived: readonly string[]; readonly missing: readonly number[] };
}

const NAMES: readonly (keyof Notes)[] = ["$values", "$inbox", "$next", "$reruns", "$gates"];

/** The hidden fields. */
export const NOTE_FIELDS: Record<string, Field> = Object.fromEntries(NAMES.map((name) => [name, value({})]));

/** The patch that empties them. */
export const NO_NOTES: Plain = Object.fromEntries(NAMES.map((name) => [name, replace({})]));

/** A write copies the object that it lands in, so the notes of a long flow are spread over several. */
function shelfOf(key: string): string {
  let hash = 0;
  for (let index = 0; index < key.length; index++) hash = (hash * 10 + key.charCodeAt(index)) % 37;
  return `s${hash}`;
}

/** The note under `key`, as the nodes before this one left it. */
export function readNote<Name extends keyof Notes>(state: State, name: Name, key: string): Notes[Name] | undefined {
  const notes = (state[name] as Record<string, Record<string, Notes[Name]>>)[shelfOf(key)];
  return notes && Object.hasOwn(notes, key) ? notes[key] : undefined;
}

/** Two nodes never write one note side by side, so the write is of the kind that is not checked for conflicts. */
export function writeNote<Name extends keyof Notes>(task: Task, name: Name, key: string, note?: Notes[Name]): void {
  task.stage([["replace", [name, shelfOf(key), key], note && Object.freeze(note)]]);
}

/** Adds to what a loop is asked for. Requests from parallel branches line up in declared order. */
export function requestRerun(task: Task, loop: string, rerun: Rerun): void {
  task.stage([["append", ["$reruns", shelfOf(loop), loop], Object.freeze([Object.freeze(rerun)])]]);
}

/** `label` names the value if it cannot be stored. */
export function wrap(given: unknown, label: string): Parcel {
  return freezeShared({ value: seal(given, label) });
}

/** The value of an `and`. */
export const bundle = (parts: readonly Part[]): Parcel => Object.freeze({ parts });

/** A copy of the value that its receiver may change. */
export function unwrap(parcel: Parcel): unknown {
  if ("value" in parcel) return thaw(parcel.value);
  const record: Plain = {};
  for (const [name, part] of parcel.parts) {
    const entries = name === undefined ? Object.entries(unwrap(part) as Plain) : [[name, unwrap(part)] as const];
    for (const [key, item] of entries) put(record, key, item);
  }
  return record;
}
