import type { JsonSchema } from "../engine/schema.ts";
import { TuttiError } from "../journal/error.ts";
import { choices } from "../journal/nearest.ts";
import { allowStaleThinking, formerTools, markForCache, thinks } from "./anthropic.ts";
import type { Dialect } from "./dialect.ts";
import type { Endpoint } from "./endpoint.ts";
import type { Fault } from "./fault.ts";
import { paragraphs, project } from "./projection.ts";
import { isHosted, type ModelRequest, type Settings } from "./types.ts";
import { withoutEarlierFiles } from "./user-parts.ts";
import type { WireMessage, WireOptions } from "./wire.ts";
import { wireSchema } from "./wire-schema.ts";
import { type WireTools, wireName } from "./wire-tools.ts";

type Signalled = { readonly signal: AbortSignal };

const SETTINGS: readonly string[] = [
  "temperature",
  "topP",
  "topK",
  "maxTokens",
  "presencePenalty",
  "frequencyPenalty",
  "stopSequences",
  "seed",
  "providerOptions",
  "headers",
] satisfies (keyof Settings)[];

const AUTO = { type: "auto" } as const;
const NOTED: WireMessage = { role: "assistant", content: [{ type: "text", text: "Noted." }] };

/** What a provider's model is called with. The signal is made only if the model reads it. */
class CallOptions {
  // An own property survives the spread that middleware makes, and a shared getter keeps the object's shape fast.
  static readonly #lazy: PropertyDescriptor = {
    enumerable: true,
    get(this: CallOptions) {
      return this.#source.signal;
    },
  };
  readonly #source: Signalled;
  prompt: WireMessage[];

  constructor(prompt: WireMessage[], source: Signalled) {
    this.prompt = prompt;
    this.#source = source;
    Object.defineProperty(this, "abortSignal", CallOptions.#lazy);
  }
}

/** Turns a request into one that this endpoint accepts. */
export function wireRequest(
  request: ModelRequest,
  endpoint: Endpoint,
  tools: WireTools,
  refused: ReadonlySet<Fault["kind"]> | undefined,
  source: Signalled,
): WireOptions {
  const { dialect } = endpoint;
  const bare = refused?.has("stale") ?? false;
  const view = project(request.messages, { agent: request.agent, endpoint, tools, bare });
  const prompt = refused?.has("file") ? withoutEarlierFiles(view.prompt) : view.prompt;
  const options: WireOptions = new CallOptions(dialect.alternates ? alternate(prompt) : prompt, source);
  if (request.settings) applySettings(options, request.settings);
  if (dialect.options) {
    const [provider, values] = dialect.options;
    const given = options.providerOptions;
    options.providerOptions = { ...given, [provider]: { ...values, ...given?.[provider] } };
  }

  let system = paragraphs(paragraphs("", request.instructions ?? ""), view.system);
  system = paragraphs(system, offerTools(options, request, tools, dialect));
  if (request.output) system = paragraphs(system, askForOutput(options, request.output, dialect));
  if (system === "") options.prompt.shift();
  else options.prompt[0] = { role: "system", content: system.toWellFormed() };

  if (dialect.api === "anthropic") {
    markForCache(options);
    allowStaleThinking(options, endpoint.model.modelId);
  }
  return options;
}

function applySettings(options: WireOptions, settings: Settings): void {
  for (const [key, value] of Object.entries(settings)) {
    if (!SETTINGS.includes(key)) {
      throw new TuttiError("INVALID_DEFINITION", `There is no model setting "${key}". ${choices(key, SETTINGS)}`);
    }
    if (value === undefined || (Array.isArray(value) && value.length === 0)) continue;
    (options as Record<string, unknown>)[key === "maxTokens" ? "maxOutputTokens" : key] = value;
  }
}

/** Sets the tools and the choice among them. What the provider cannot enforce is returned as an instruction. */
function offerTools(options: WireOptions, request: ModelRequest, { list }: WireTools, dialect: Dialect): string {
  const { toolChoice = "auto" } = request;
  const forced = typeof toolChoice === "object" ? forcedTool(toolChoice.tool, request, list) : undefined;
  if (list.length === 0 || (toolChoice === "none" && dialect.ignoresToolChoice)) {
    const former = dialect.api === "anthropic" ? formerTools(options.prompt) : list;
    if (former !== list && former.length > 0) Object.assign(options, { tools: former, toolChoice: { type: "none" } });
    return "";
  }
  // Responses makes a tool strict unless told otherwise, and the model then fills in every optional field.
  options.tools =
    dialect.api === "responses"
      ? list.map((tool) => (tool.type === "function" ? { ...tool, strict: false } : tool))
      : list;
  options.toolChoice = AUTO;
  if (toolChoice === "auto") return "";
  const unenforced = dialect.ignoresToolChoice || (dialect.api === "anthropic" && thinks(options.providerOptions));
  if (unenforced && toolChoice !== "none") return `Answer by calling ${forced ? `the tool ${forced}` : "a tool"}.`;
  options.toolChoice = forced ? { type: "tool", toolName: forced } : { type: toolChoice as "none" | "required" };
  return "";
}

function forcedTool(name: string, { tools = [] }: ModelRequest, list: WireTools["list"]): string {
  const wire = wireName(name);
  if (list.some((tool) => tool.name === wire)) return wire;
  const names = tools.map((tool, index) => (isHosted(tool) ? (list[index]?.name as string) : tool.name));
  const message = `\`toolChoice\` names ${JSON.stringify(name)}, which is not among the tools. ${choices(name, names)}`;
  throw new TuttiError("INVALID_DEFINITION", message);
}

/** Sets the response format where that does not keep the model from its tools, and returns what to tell the model. */
function askForOutput(options: WireOptions, output: JsonSchema, dialect: Dialect): string {
  const barred =
    dialect.format === "never" ||
    dialect.beyondFormat?.test(JSON.stringify(output)) ||
    // Anthropic's package closes every object, so one with no listed properties could only be empty.
    (dialect.api === "anthropic" && output.type === "object" && !output.properties) ||
    // Anthropic's package may get its format by forcing a tool.
    (dialect.api === "anthropic" && thinks(options.providerOptions));
  let schema: object = output;
  if (!barred && (dialect.format === "always" || !options.tools)) {
    schema = wireSchema(output).schema;
    options.responseFormat = { type: "json", name: "output", schema };
    if (!dialect.blindFormat) return "";
  }
  const when = options.tools ? "Call tools as you need them. Your final reply" : "Your reply";
  return `${when} must be only JSON, with no other text, that matches this JSON Schema:\n${JSON.stringify(schema)}`;
}

/** Joins the user's consecutive messages, and puts a reply between a result and the user. */
function alternate(prompt: readonly WireMessage[]): WireMessage[] {
  const turns: WireMessage[] = [];
  for (const message of prompt) {
    if (message.role !== "user") {
      turns.push(message);
      continue;
    }
    if (turns.at(-1)?.role === "tool") turns.push(NOTED);
    if (turns.at(-1)?.role !== "user") turns.push({ role: "user", content: [] });
    const { content } = turns.at(-1) as typeof message;
    for (const part of message.content) {
      // Some servers take only a string, which is what a single text part becomes.
      const last = content.at(-1);
      if (last?.type !== "text" || part.type !== "text") content.push(part);
      else content[content.length - 1] = { type: "text", text: `${last.text}\n\n${part.text}` };
    }
  }
  return turns;
}
