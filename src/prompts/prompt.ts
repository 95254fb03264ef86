import { messagesOf, wantsTools } from "../agent/agent.ts";
import { field } from "../agent/field.ts";
import { type PromptCall, through } from "../agent/filter.ts";
import { kernelOf } from "../agent/kernel.ts";
import { lastReply } from "../agent/messages.ts";
import { outputOf, Persona } from "../agent/persona.ts";
import { assertPresent, toInputs } from "../crew/inputs.ts";
import type { Runnable } from "../engine/api.ts";
import { type Edge, END, type NodeSpec, START } from "../engine/definition.ts";
import { replace } from "../engine/fields.ts";
import { runnable } from "../engine/runnable.ts";
import { assertSchema, type JsonSchema } from "../engine/schema.ts";
import type { Task } from "../engine/task.ts";
import { assertKnown } from "../engine/validate.ts";
import { TuttiError } from "../journal/error.ts";
import type { Message } from "../journal/message.ts";
import { choices } from "../journal/nearest.ts";
import { thaw } from "../journal/values.ts";
import { compile } from "./compile.ts";
import { type Execution, FORMATS, type PromptConfig, type Variable } from "./config.ts";
import { callFunction, covers } from "./functions.ts";
import { splitMessages } from "./messages.ts";
import { Spellings, type Template, type TemplateError, type Variables } from "./template.ts";

const OPTIONS = [
  ...["name", "description", "template", "format", "variables"],
  ...["model", "settings", "output", "tools", "functions", "toolChoice", "maxRounds", "services"],
];

const EDGES = new Map<string, Edge>([
  [START, { to: ["render"] }],
  ["render", { to: ["model"] }],
  ["model", { to: ["tools", END], pick: (state) => (wantsTools(messagesOf(state)) ? "tools" : END) }],
  ["tools", { to: ["model", END], pick: (state) => (wantsTools(messagesOf(state)) ? "model" : END) }],
]);

/** A Runnable from variables to a model's reply. Text stands for the only variable, or for `input`. */
export type Prompt<Out = unknown> = Runnable<
  Variables | string | undefined,
  Out,
  { variables: Variables; messages: Message[] }
>;

/** A template that is filled in and sent to a model. Whatever a value holds, it arrives as text. */
export function prompt<Out = string>(options: PromptConfig<Out>): Prompt<Out> {
  const config: PromptConfig = { ...options };
  assertConfig(config);
  const { name, description, format = "semantic-kernel" } = config;
  // The other formats' engines are slow to load, so they wait for the first run.
  let template = format === "semantic-kernel" ? parse(config) : undefined;
  const declared = variablesOf(config, template as Template | undefined);
  const speaking = (move: "speak" | "act"): NodeSpec => ({
    agent: name,
    run: async (state, task) => ({ messages: await (await personaOf(config, task))[move](task, messagesOf(state)) }),
  });
  const rendering: NodeSpec["run"] = async (state, task) => {
    template ??= parse(config);
    return { messages: await render(config, await template, state.variables as Variables, task) };
  };
  return runnable({
    kind: "prompt",
    name,
    description,
    fields: { variables: field({}), messages: field.messages() },
    nodes: new Map([
      ["render", { run: rendering }],
      ["model", speaking("speak")],
      ["tools", speaking("act")],
    ]),
    edges: EDGES,
    models: config.model === undefined ? [] : [config.model],
    input: schemaOf(declared, format === "semantic-kernel"),
    begin: (input) => ({ variables: valuesOf(name, declared, input), messages: replace([]) }),
    output: (state) => outputOf(lastReply(messagesOf(state))),
  });
}

function assertConfig(config: PromptConfig): void {
  assertKnown(config, OPTIONS, "prompt()");
  const { name, template, format = "semantic-kernel", variables = {}, output } = config;
  const refuse = (problem: string): never => {
    throw new TuttiError("INVALID_DEFINITION", `Prompt "${name}" ${problem}`);
  };
  if (typeof template !== "string" || template.trim() === "") refuse("needs a `template`.");
  if (!FORMATS.includes(format)) refuse(`has the unknown format "${format}". ${choices(String(format), FORMATS)}`);
  for (const [key, variable] of Object.entries(variables)) {
    assertKnown(variable, ["description", "default", "required", "schema"], `The variable "${key}"`);
  }
  if (output !== undefined) assertSchema(output, `The output of prompt "${name}"`);
}

function parse({ name, template, format = "semantic-kernel" }: PromptConfig): Template | Promise<Template> {
  const refuse = (cause: unknown): never => {
    const { line, message } = cause as TemplateError;
    throw line
      ? new TuttiError("INVALID_DEFINITION", `In prompt "${name}", line ${line}: ${message}`, { cause })
      : cause;
  };
  try {
    const parsed = compile(template, format);
    return parsed instanceof Promise ? parsed.catch(refuse) : parsed;
  } catch (thrown) {
    return refuse(thrown);
  }
}

/** Those that are declared, then those that the template uses without declaring them. */
function variablesOf({ variables = {} }: PromptConfig, template: Template | undefined): Map<string, Variable> {
  const all = new Map(Object.entries(variables));
  const known = new Spellings(all.keys());
  for (const name of template?.variables ?? []) {
    if (known.find(name)) continue;
    known.add(name);
    all.set(name, {});
  }
  return all;
}

const requiredOf = (declared: Map<string, Variable>): string[] =>
  [...declared].flatMap(([name, variable]) => ((variable.required ?? variable.default === undefined) ? name : []));

function schemaOf(declared: Map<string, Variable>, textOnly: boolean): JsonSchema {
  const properties = [...declared].map(([name, { description, schema }]) => [
    name,
    { ...(schema ?? (textOnly && { type: "string" })), ...(description && { description }) },
  ]);
  return { type: "object", properties: Object.fromEntries(properties), required: requiredOf(declared) };
}

function valuesOf(owner: string, declared: Map<string, Variable>, input: unknown): Variables {
  const required = requiredOf(declared);
  const all = [...declared.keys()];
  const main = required.length > 0 ? required : declared.has("input") ? ["input"] : all;
  const given = toInputs(owner, main, input);
  const values = new Map(Object.entries(given));
  const keys = new Spellings(values.keys());
  for (const [name, variable] of declared) {
    const key = keys.find(name);
    const value = key === undefined || given[key] === undefined ? variable.default : given[key];
    if (value !== undefined) values.set(name, value);
  }
  const variables = Object.fromEntries(values);
  assertPresent(owner, required, variables);
  return variables;
}

async function render(config: PromptConfig, template: Template, variables: Variables, task: Task) {
  const { name, tools = [] } = config;
  const call: PromptCall = { name, variables: thaw(variables), ctx: task };
  const messages = await through(kernelOf(task).filters.prompt, call, async ({ variables }) => {
    return splitMessages(await template.render(variables, (asked) => callFunction(task, tools, asked, variables)));
  });
  if (!Array.isArray(messages)) {
    throw new TuttiError("INVALID_OUTPUT", "A prompt filter must give the messages from `next`, or others.");
  }
  if (messages.length === 0) throw new TuttiError("INVALID_INPUT", `Prompt "${name}" is blank with these variables.`);
  return messages;
}

/** The prompt as an agent, on the first of its services that the kernel has. */
async function personaOf(config: PromptConfig, task: Task): Promise<Persona> {
  const kernel = kernelOf(task);
  const [service, changes] = Object.entries(config.services ?? {}).find(([each]) => kernel.models.has(each)) ?? [];
  const { settings, output, tools: own = [], functions = [], ...rest }: Execution = { ...config, ...changes };
  const available = functions.length > 0 ? await kernel.tools() : [];
  const offered = available.filter((tool) => functions === "all" || functions.some((wanted) => covers(wanted, tool)));
  const tools = [...own, ...offered];
  const calling = tools.length > 0 && { tools, toolChoice: rest.toolChoice, maxRounds: rest.maxRounds };
  return new Persona({ name: config.name, model: service ?? config.model, settings, output, plugins: [], ...calling });
}
