/** An entry as the text of a row, and back. */
import type { Codec } from "./codec.ts";
import type { Entry } from "./entries.ts";
import { equal } from "./equal.ts";
import type { Row } from "./store.ts";
import { type Plain, seal } from "./values.ts";

/** What most turns say, by type of entry. A row leaves these members out, and has null where one is absent. */
const USUAL = new Map<unknown, Plain>(
  Object.entries(
    seal(
      {
        turn: { transcript: "messages" },
        write: { task: "$start", parents: [], rank: -1 },
        route: { to: ["$end"] },
        end: { ending: { status: "done" } },
      },
      "The usual members",
    ),
  ),
);

export const kindOf = ({ type }: Entry): Row["kind"] => (type === "step" || type === "snapshot" ? type : "other");

export function encodeEntry(entry: Entry, codec: Codec): string {
  const row: Plain = { ...entry };
  if (row.data !== undefined) row.data = codec.encode(row.data);
  const usual = USUAL.get(entry.type);
  for (const name in usual) row[name] = equal(row[name], usual[name]) ? undefined : (row[name] ?? null);
  return JSON.stringify(row);
}

export function decodeEntry(text: string, codec: Codec): Entry {
  const row = JSON.parse(text);
  if (typeof row.type !== "string") throw new SyntaxError("it has no type");
  if ("data" in row) row.data = codec.decode(row.data);
  const usual = USUAL.get(row.type);
  for (const name in usual) row[name] = name in row ? (row[name] ?? undefined) : usual[name];
  return row;
}
