/** The inputs that a crew needs, and the checks that they pass before any model is called. */
import { TuttiError } from "../journal/error.ts";
import { nearest } from "../journal/nearest.ts";
import { isPlain } from "../journal/values.ts";
import type { CrewConfig } from "./config.ts";
import { fill, type Inputs, placeholdersOf } from "./placeholders.ts";
import { coworkersOf, leadOf, workersOf } from "./staff.ts";

/** The placeholders of the tasks, and of the agents that can come to work on them. */
export function inputsOf(config: CrewConfig): string[] {
  const tasks = Object.values(config.tasks);
  const agents = tasks.flatMap((task) => {
    const lead = leadOf(config, task);
    return (lead ? [lead, ...coworkersOf(config, task, lead)] : workersOf(config)).map(([, agent]) => agent);
  });
  return placeholdersOf([
    ...tasks.flatMap(({ description, expectedOutput, outputFile }) => [description, expectedOutput, outputFile]),
    ...[...new Set(agents)].flatMap(({ role, goal, backstory }) => [role, goal, backstory]),
  ]);
}

/** A run's input as values by name. Text is the value of the only one of `names`. */
export function toInputs(owner: string, names: readonly string[], input: unknown): Inputs {
  if (input === undefined || isPlain(input)) return input ?? {};
  if (typeof input === "string" && names.length === 1) return { [names[0] as string]: input };
  const shape = names.length > 0 ? `{ ${names.join(", ")} }` : "{}";
  throw new TuttiError("INVALID_INPUT", `"${owner}" takes an object of inputs: ${shape}.`);
}

/** Refuses inputs that lack one of `names`. */
export function assertPresent(owner: string, names: readonly string[], inputs: Inputs): void {
  const missing = names.filter((name) => !Object.hasOwn(inputs, name) || inputs[name] === undefined);
  if (missing.length === 0) return;
  const known = new Set(names);
  const spare = Object.keys(inputs).filter((key) => !known.has(key));
  const listed = missing.map((name) => {
    const slip = nearest(name, spare);
    return slip ? `"${name}" (it was given "${slip}")` : `"${name}"`;
  });
  throw new TuttiError(
    "INVALID_INPUT",
    `"${owner}" needs the input${missing.length > 1 ? "s" : ""} ${listed.join(", ")}.`,
  );
}

/** Refuses inputs with which a task could not be done, or its file not be written. */
export async function checkInputs(
  { name, tasks }: CrewConfig,
  names: readonly string[],
  inputs: Inputs,
): Promise<void> {
  assertPresent(name, names, inputs);
  for (const [task, { outputFile, createDirectory }] of Object.entries(tasks)) {
    if (outputFile === undefined) continue;
    const { placeOf } = await import("./output-file.ts");
    await placeOf(task, fill(outputFile, inputs), createDirectory);
  }
}
