import { type Checked, check, type JsonSchema, jsonSchemaOf } from "../engine/schema.ts";
import { TuttiError } from "../journal/error.ts";
import { isPlain, thaw } from "../journal/values.ts";
import { type HostedTool, isHosted, type ToolSpec } from "../models/types.ts";
import type { Tool } from "./tool.ts";

/** Tools that Tutti runs, and tools that the provider runs itself. */
export type Tools = readonly (Tool | HostedTool)[];

/** A list of tools, as the loop looks them up and as a model is told of them. */
export interface Toolbox {
  readonly byName: ReadonlyMap<string, Tool>;
  /** Frozen, because runs of different users share it. */
  readonly specs: readonly ToolSpec[];
  /** Whether the result of any of them ends the agent's turn. */
  readonly returnsDirectly: boolean;
}

const NO_INPUT: JsonSchema = { type: "object", properties: {} };

export const NO_TOOLS: Toolbox = { byName: new Map(), specs: Object.freeze([]), returnsDirectly: false };

/** By its first tool, the list that was last made into a toolbox. */
const latest = new WeakMap<object, { tools: Tools; toolbox: Toolbox }>();

/** The same tools give the same toolbox, so all that is worked out from its `specs` is kept too. */
export function toolboxOf(tools: Tools): Toolbox {
  if (!Array.isArray(tools))
    throw new TuttiError("INVALID_DEFINITION", "`tools` must be a list, such as [search, pay].");
  if (tools.length === 0) return NO_TOOLS;
  const first = tools[0] as object;
  const last = latest.get(first);
  if (last?.tools.length === tools.length && last.tools.every((tool, at) => tool === tools[at])) return last.toolbox;
  const toolbox = build(tools);
  // A tool that `tool()` did not make is not frozen, and may have changed by the next call.
  if (tools.every(Object.isFrozen)) latest.set(first, { tools: [...tools], toolbox });
  return toolbox;
}

function build(tools: Tools): Toolbox {
  const byName = new Map<string, Tool>();
  const specs = tools.map((tool): ToolSpec => {
    if (isHosted(Object(tool))) return tool as HostedTool;
    const { name, description, input, maxResultChars } = assertTool(tool);
    if (byName.has(name)) throw new TuttiError("INVALID_DEFINITION", `Two tools are named "${name}". Rename one.`);
    byName.set(name, tool as Tool);
    return Object.freeze({ name, description, inputSchema: input ? jsonSchemaOf(input) : NO_INPUT, maxResultChars });
  });
  return {
    byName,
    specs: Object.freeze(specs),
    returnsDirectly: [...byName.values()].some((tool) => tool.returnDirect),
  };
}

function assertTool(given: unknown): Tool {
  const { name, run, definition } = Object(given);
  if (typeof name === "string" && typeof run === "function" && !definition) return given as Tool;
  const fix = definition
    ? `To use "${name}" as one, write its asTool().`
    : "Make each with tool({ … }), and list plugins in `plugins`.";
  throw new TuttiError("INVALID_DEFINITION", `An entry of \`tools\` is not a tool. ${fix}`);
}

/** The input as the tool's function gets it, or what is wrong with it. */
export function checkInput({ input: schema }: Tool, input: unknown): Checked<unknown> | Promise<Checked<unknown>> {
  if (!isPlain(input) && (!schema || jsonSchemaOf(schema).type === "object")) {
    return { problem: "it must be one complete JSON object" };
  }
  return schema ? check(schema, thaw(input)) : { value: thaw(input) };
}
