import type { RouteEntry } from "../journal/entries.ts";
import { TuttiError } from "../journal/error.ts";
import { choices } from "../journal/nearest.ts";
import type { State } from "../journal/writes.ts";
import type { Edge } from "./definition.ts";
import { kindOf, toOverlay } from "./patch.ts";
import type { Plan, Vertex } from "./plan.ts";

/** Runs the `pick` or the `each` of a node's edge, and checks what it gives. */
export function chooseRoute(plan: Plan, vertex: Vertex, task: string, state: State): RouteEntry {
  const { to, pick, each } = vertex.edge as Edge;
  if (each) return { type: "route", task, to, data: overlaysOf(plan, vertex, each(state)) };
  const picked: unknown = pick?.(state);
  return { type: "route", task, to: vertex.routes.get(picked) ?? targetsOf(vertex, picked) };
}

function overlaysOf(plan: Plan, vertex: Vertex, items: unknown): State[] {
  const who = `The \`each\` after "${vertex.name}"`;
  if (!Array.isArray(items)) throw new TuttiError("INVALID_ROUTE", `${who} gave ${kindOf(items)}. Give an array.`);
  return Array.from(items, (item) => toOverlay(plan, item, who));
}

function targetsOf(vertex: Vertex, picked: unknown): string[] {
  const { to } = vertex.edge as Edge;
  const targets: string[] = Array.isArray(picked) ? [...picked] : [picked];
  for (const target of targets) {
    if (vertex.routes.has(target)) continue;
    const given = typeof target === "string" ? `"${target}"` : kindOf(target);
    const message = `The \`pick\` after "${vertex.name}" gave ${given}, which its \`to\` does not list. ${choices(String(target), to)}`;
    throw new TuttiError("INVALID_ROUTE", message);
  }
  return targets;
}

/** A target that was chosen, and that today's edge no longer has. */
export const unknownTarget = ({ to }: RouteEntry, edge: Edge | undefined): string | undefined =>
  to.find((target) => !edge?.to.includes(target));
