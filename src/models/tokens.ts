import type { FilePart, Message } from "../journal/message.ts";
import { Memo } from "../journal/shared.ts";
import type { CallUsage } from "../journal/usage.ts";
import { resultText } from "./json.ts";
import type { Tariff } from "./prices.ts";
import { isHosted, type ModelRequest, type ToolSpec } from "./types.ts";
import type { WireContent, WireResult } from "./wire.ts";

/** What a role and its separators cost. */
const OVERHEAD = 4;
/** About what providers charge for one picture, or for one page of a document. */
const PAGE = 1500;
const PAGE_BYTES = 50_000;

const counted = new Memo<number>();

const encoder = new TextEncoder();

/** Scripts that take more tokens for each letter also take more bytes. */
const byteLength = (text: string): number => encoder.encode(text).length;

export const textTokens = (text: string): number => Math.ceil(byteLength(text) / 4);

/** Punctuation and numbers take more tokens than prose. */
const dataTokens = (value: unknown): number => Math.ceil(byteLength(resultText(value)) / 3);

function fileTokens({ mediaType, data }: FilePart): number {
  if (data instanceof URL || mediaType.startsWith("image/")) return PAGE;
  return isText(mediaType) ? Math.ceil(data.length / 4) : PAGE * Math.ceil(data.length / PAGE_BYTES);
}

/** Whether a file of this type can be read as text. */
export const isText = (mediaType: string): boolean => /^text\/|[/+](json|xml|yaml)\b/i.test(mediaType);

/** Roughly how many tokens a message takes in a request. It belongs to no tokenizer. */
export function estimateTokens(message: Message): number {
  let tokens = counted.get(message);
  if (tokens !== undefined) return tokens;
  tokens = OVERHEAD;
  if (message.role === "tool") tokens += dataTokens(message.content);
  else if (typeof message.content === "string") tokens += textTokens(message.content);
  else for (const part of message.content) tokens += part.type === "text" ? textTokens(part.text) : fileTokens(part);
  if (message.role === "assistant") {
    if (message.reasoning) tokens += textTokens(message.reasoning);
    if (message.hostedCalls) tokens += dataTokens(message.hostedCalls);
    if (message.toolCalls) for (const call of message.toolCalls) tokens += OVERHEAD + dataTokens(call.input);
  }
  counted.set(message, tokens);
  return tokens;
}

/** Roughly how many tokens a whole request takes. */
export function estimateRequest(request: ModelRequest): number {
  const { agent, messages } = request;
  let tokens = setupTokens(request);
  for (const message of messages) {
    if (message.role !== "tool" || (message.author ?? agent) === agent) tokens += estimateTokens(message);
  }
  return tokens;
}

const NO_TOOLS: readonly ToolSpec[] = [];
/** By list of tools: what it takes, and the instructions that were last sent with it. */
const setups = new WeakMap<object, { tools: number; instructions: string; text: number }>();
const schemas = new WeakMap<object, number>();

function setupTokens({ instructions = "", tools = NO_TOOLS, output }: ModelRequest): number {
  let setup = setups.get(tools);
  if (setup?.instructions !== instructions) {
    setup = { tools: setup?.tools ?? tools.reduce(addTool, 0), instructions, text: textTokens(instructions) };
    setups.set(tools, setup);
  }
  return setup.tools + setup.text + (output ? schemaTokens(output) : 0);
}

const addTool = (tokens: number, tool: ToolSpec): number =>
  isHosted(tool) ? tokens : tokens + textTokens(tool.description) + schemaTokens(tool.inputSchema);

function schemaTokens(schema: object): number {
  if (!schemas.has(schema)) schemas.set(schema, dataTokens(schema));
  return schemas.get(schema) as number;
}

/** The usage of a call. What the provider did not report is estimated from the request and from `content`. */
export function usageOf(
  reported: WireResult["usage"] | undefined,
  request: ModelRequest,
  content: readonly WireContent[],
  tariff: Tariff | undefined,
): CallUsage {
  const input = reported?.inputTokens?.total;
  const output = reported?.outputTokens?.total;
  const cacheRead = reported?.inputTokens?.cacheRead ?? 0;
  const reasoning = reported?.outputTokens?.reasoning;
  const usage: { -readonly [K in keyof CallUsage]: CallUsage[K] } = {
    inputTokens: input ?? estimateRequest(request),
    outputTokens: output ?? content.reduce((sum, part) => sum + textTokens(writtenIn(part)), 0),
  };
  if (cacheRead) usage.cachedTokens = cacheRead;
  if (reasoning) usage.reasoningTokens = reasoning;
  if (tariff) {
    const cacheWrite = reported?.inputTokens?.cacheWrite ?? 0;
    usage.costUsd = tariff({ input: usage.inputTokens, output: usage.outputTokens, cacheRead, cacheWrite });
  }
  if (input === undefined || output === undefined) usage.estimated = true;
  return usage;
}

const writtenIn = (part: WireContent): string => ("text" in part ? part.text : "input" in part ? part.input : "");
