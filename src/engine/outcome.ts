import { messageOf, TuttiError } from "../journal/error.ts";
import type { Trace } from "../journal/trace.ts";
import { isPlain } from "../journal/values.ts";
import { pose } from "./ask.ts";
import type { Attempt, Call } from "./call.ts";
import type { Checked } from "./schema.ts";
import type { Task } from "./task.ts";

type Verdict = { action: "retry" } | { action: "succeeded"; result?: unknown } | { action: "failed"; reason?: string };

const ACTIONS: readonly unknown[] = ["retry", "succeeded", "failed"];

const SCHEMA = {
  type: "object",
  properties: {
    action: { enum: ACTIONS },
    result: { description: "What it returned, if it succeeded." },
    reason: { type: "string", description: "What went wrong, if it failed." },
  },
  required: ["action"],
  additionalProperties: false,
};

/**
 * A call has thrown. If that leaves an effect in doubt, its own or one inside it, a person is asked before anyone can
 * catch the throw and do the same again. Undefined means that the call is to run again.
 */
export async function reconsider(
  parent: Task,
  spec: Call,
  scope: Task,
  attempt: Attempt,
): Promise<Attempt | undefined> {
  const { inDoubt, log } = parent.session;
  const thrown = attempt.value;
  if (!spec.idempotent) {
    const unknown = scope.timedOut || (thrown instanceof TuttiError && thrown.code === "OUTCOME_UNKNOWN");
    return unknown ? askOutcome(parent, spec, scope.idempotencyKey, undefined, thrown) : attempt;
  }
  const inside = [...(inDoubt ?? [])].filter(([address]) => address.startsWith(`${scope.address}/`));
  if (inside.length === 0) return attempt;
  // Each answer is stored at its effect's own address, where the rerun finds it.
  const asking = inside.map(([address, effect]) => {
    inDoubt?.delete(address);
    const name = address.slice(parent.address.length + 1);
    const { title, about } = effect.spec;
    return askOutcome(parent, { name, title, about }, effect.key, log.turn.trace().find(address), thrown);
  });
  await Promise.all(asking);
  return undefined;
}

/** Asks what became of an effect that started and has no result. Undefined means that it is to run again. */
export async function askOutcome(
  task: Task,
  { name, title, about }: Pick<Call, "name" | "title" | "about">,
  idempotencyKey: string,
  trace: Trace | undefined,
  cause?: unknown,
): Promise<Attempt | undefined> {
  const why = cause === undefined ? "" : ` (${messageOf(cause).replace(/\.$/, "")})`;
  const verdict = await pose(task, name, trace, {
    kind: "unknown-outcome",
    prompt: `${title} started, but its outcome is unknown${why}. Did it succeed or fail, or should it run again?`,
    data: { ...about, idempotencyKey },
    schema: SCHEMA,
    validate,
  });
  if (verdict.action === "retry") return undefined;
  if (verdict.action === "succeeded") return { threw: false, value: verdict.result };
  return { threw: true, value: new Error(verdict.reason ?? `${title} failed.`) };
}

function validate(value: unknown): Checked<Verdict> {
  const { action, result, reason, ...rest } = isPlain(value) ? value : { action: undefined };
  const fits = ACTIONS.includes(action) && (reason === undefined || typeof reason === "string");
  if (fits && Object.keys(rest).length === 0) return { value: value as Verdict };
  return { problem: 'give { action: "retry" }, { action: "succeeded", result } or { action: "failed", reason }' };
}
