import { freezeShared, isShared } from "../journal/shared.ts";
import type { Plain } from "../journal/values.ts";
import { isLiteral, isObject } from "./copies.ts";

const ROLES: readonly unknown[] = ["system", "user", "assistant", "tool"];
/** A value with up to this many members, at all depths together, takes too little room to be worth sharing its parts. */
const SMALL = 32;

/**
 * A list can only be written whole. The journal stores a shared item once, and a stretch of them as its length, so
 * with its items marked a long list that is written again takes the room of what has changed in it.
 */
export function withSharedItems(list: readonly unknown[]): readonly unknown[] {
  return isShared(list) || isSmall(list) ? list : Object.freeze([...list].map(shared));
}

const isSmall = (value: object): boolean => roomAfter(value, SMALL) >= 0;

function roomAfter(value: object, room: number): number {
  // Bytes, a date or a map count as one member, and cannot be shared in parts.
  const members = Array.isArray(value) || isLiteral(value) ? Object.values(value) : [];
  let left = room - members.length;
  for (const member of members) if (left >= 0 && isObject(member)) left = roomAfter(member, left);
  return left;
}

function shared(value: unknown): unknown {
  if (!isObject(value) || isShared(value) || !(Array.isArray(value) || isLiteral(value))) return value;
  // Readers of the journal take a shared object with such a role for one of the thread's messages.
  if (ROLES.includes((value as Plain).role)) return value;
  const member = isSmall(value) ? (same: unknown): unknown => same : shared;
  const copy = Array.isArray(value)
    ? value.map(member)
    : Object.fromEntries(Object.entries(value).map(([key, item]) => [key, member(item)]));
  return freezeShared(copy);
}
