import type { Question } from "../journal/entries.ts";
import { TuttiError } from "../journal/error.ts";
import { fingerprint } from "../journal/fingerprint.ts";
import type { Trace } from "../journal/trace.ts";
import { seal } from "../journal/values.ts";
import { validateAnswer } from "./desk.ts";
import { assertSchema, type Checked, check, jsonSchemaOf, type Schema } from "./schema.ts";
import type { Task } from "./task.ts";

/** A question before it has an id and a place. */
export interface Asking<T> extends Pick<Question, "kind" | "prompt" | "data" | "schema"> {
  validate(value: unknown): Checked<T> | Promise<Checked<T>>;
}

/** `ctx.ask`. */
export async function ask<T>(task: Task, prompt: string, options?: { schema?: Schema<T>; data?: unknown }): Promise<T> {
  const closed = task.refuseCalls("ctx.ask");
  if (closed) return closed;
  if (typeof prompt !== "string") throw new TuttiError("INVALID_INPUT", "ctx.ask takes the question as text.");
  const schema = options?.schema;
  if (schema !== undefined) assertSchema(schema, "The `schema` of ctx.ask");
  const data = seal(options?.data, "The question's data");
  const name = task.unique(`ask:${fingerprint([prompt, data])}`);
  return pose(task, name, task.claim(name), {
    kind: "input",
    prompt,
    data,
    schema: schema ? jsonSchemaOf(schema) : {},
    validate: (value) => (schema ? check(schema, value) : { value: value as T }),
  });
}

/** Gives the recorded answer of the call `name`, or waits for one. */
export async function pose<T>(task: Task, name: string, trace: Trace | undefined, asking: Asking<T>): Promise<T> {
  const { session } = task;
  const { validate, ...asked } = asking;
  if (trace?.answer) {
    const [checked] = await Promise.all([task.during(validateAnswer(asking, trace.answer.value)), task.turnOf(name)]);
    if (checked.problem === undefined) return checked.value as T;
    const message =
      `The stored answer to ${JSON.stringify(asked.prompt)} does not fit today's schema: ${checked.problem}. ` +
      "Restore the schema until this turn has finished, or fork the thread from before the question.";
    return session.fail(new TuttiError("CODE_CHANGED", message, { path: task.path }), task);
  }
  const call = `${task.address}/${name}`;
  let question = trace?.question;
  if (!question) {
    for (let wait = task.admit(); wait; wait = task.admit()) await wait;
    // A schema from a library may carry hidden properties, which a trip through JSON leaves behind.
    const schema = JSON.parse(JSON.stringify(asked.schema));
    const id = `q${crypto.randomUUID().slice(-12)}`;
    question = seal({ id, ...asked, schema, path: task.path } as Question, "question");
    session.append({ type: "question", call, data: question });
    await task.during(session.commit(false));
    task.send({ type: "question", question });
  }
  const { id } = question;
  const answer = await new Promise((resolve) => session.openDesk().wait(id, { scope: task, call, validate, resolve }));
  await task.turnOf(name);
  return answer as T;
}
