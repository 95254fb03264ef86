import { fromBase64 } from "../journal/base64.ts";
import type { AssistantMessage, FilePart, HostedCall, Source, ToolCall } from "../journal/message.ts";
import { pushed } from "../journal/pushed.ts";
import { freezeShared } from "../journal/shared.ts";
import type { CallUsage } from "../journal/usage.ts";
import { seal, sealJson } from "../journal/values.ts";
import type { Endpoint } from "./endpoint.ts";
import { jsonable } from "./json.ts";
import { nativeOf } from "./native.ts";
import type { Reply } from "./types.ts";
import type { WireContent, WireResult } from "./wire.ts";
import { unwrap } from "./wire-schema.ts";
import type { WireTools } from "./wire-tools.ts";

type Draft = { -readonly [K in keyof AssistantMessage]: AssistantMessage[K] };
type Part<T> = Extract<WireContent, { type: T }>;

/** Well inside what the journal stores. */
const MAX_DEPTH = 100;

/** Turns what a provider answered into a sealed message of the transcript. */
export function replyOf(
  { content, finishReason }: Pick<WireResult, "content" | "finishReason">,
  author: string,
  usage: CallUsage,
  endpoint: Endpoint,
  tools: WireTools,
): Reply {
  const message: Draft = { role: "assistant", content: "", author, usage, model: endpoint.label };
  let calls: ToolCall[] | undefined;
  let plain = true;
  for (let index = 0; index < content.length; index++) {
    const part = content[index] as WireContent;
    if (part.providerMetadata) plain = false;
    if (part.type === "text") message.content += part.text;
    else if (part.type === "tool-call" && !part.providerExecuted) calls = pushed(calls, callOf(part, calls, tools));
    else plain = false;
  }
  if (calls) message.toolCalls = Object.freeze(calls);
  if (!plain) addExtras(message, content, endpoint);
  // All its parts are new and sealed, so the journal need not copy it.
  Object.freeze(usage);
  freezeShared(message);
  // Anthropic pauses a long run of hosted tools, and what it has written by then is no finished answer.
  const reason = finishReason?.raw === "pause_turn" ? "length" : finishReason?.unified;
  const finish = reason === "length" ? reason : reason === "content-filter" ? "refused" : calls ? "tool-calls" : "stop";
  return { message, finish };
}

/** The reply without the object that its output schema was wrapped in. */
export function unwrapReply(reply: Reply): Reply {
  const written = parse(reply.message.content);
  const value = unwrap(written);
  return value === written ? reply : { ...reply, message: { ...reply.message, content: JSON.stringify(value) } };
}

function callOf(
  { toolCallId, toolName, input }: Part<"tool-call">,
  earlier: ToolCall[] | undefined,
  tools: WireTools,
): ToolCall {
  // Some servers send no ids, or the same one for every call.
  let id = toolCallId || "call";
  while (earlier && hasId(earlier, id)) id += `_${earlier.length}`;
  const treatment = tools.treatments.get(toolName);
  const value = sealJson(parseInput(input));
  return Object.freeze({
    id,
    name: treatment?.name ?? toolName ?? "",
    input: treatment?.wrapped ? unwrap(value) : value,
  });
}

const hasId = (calls: readonly ToolCall[], id: string): boolean => calls.some((call) => call.id === id);

const parseInput = (text: string | undefined): unknown => (text?.trim() ? parse(text) : {});

/** Gives the text itself when it is not JSON that can be stored. */
function parse(text: string): unknown {
  try {
    const value = JSON.parse(text);
    return text.length > 2 * MAX_DEPTH && isDeeper(value, MAX_DEPTH) ? text : value;
  } catch {
    return text;
  }
}

const isDeeper = (value: unknown, depth: number): boolean =>
  typeof value === "object" &&
  value !== null &&
  (depth === 0 || Object.values(value).some((item) => isDeeper(item, depth - 1)));

function addExtras(message: Draft, content: readonly WireContent[], endpoint: Endpoint): void {
  const hosted = new Map<string, HostedCall>();
  const sources = new Map<string | undefined, Source>();
  const files: FilePart[] = [];
  for (const part of content) {
    if (part.type === "reasoning" && part.text) message.reasoning = (message.reasoning ?? "") + part.text;
    else if (part.type === "file") files.push(fileOf(part.mediaType, part.data));
    else if (part.type === "source") {
      const url = part.sourceType === "url" ? part.url : undefined;
      sources.set(url ?? part.title, jsonable({ title: part.title, url }) as Source);
    } else if (part.type === "tool-call" && part.providerExecuted) {
      const { toolCallId: id, toolName: name, input } = part;
      hosted.set(id, { id, name, input: parseInput(input), result: null });
    } else if (part.type === "tool-result" && !part.preliminary) {
      const call = hosted.get(part.toolCallId);
      if (call) hosted.set(call.id, { ...call, result: hostedResult(part, files) });
    }
  }
  if (hosted.size > 0) message.hostedCalls = seal([...hosted.values()], "The reply's hosted calls");
  if (sources.size > 0) message.sources = sealJson([...sources.values()]);
  if (files.length > 0) message.files = seal(files, "The reply's files");
  const native = nativeOf(content, endpoint);
  if (native) message.native = seal(native, "The reply");
}

/** OpenAI's image tool gives its picture as text in its result, and it belongs with the files. */
function hostedResult({ toolName, result }: Part<"tool-result">, files: FilePart[]): unknown {
  const picture = toolName === "image_generation" && (result as { result?: unknown })?.result;
  if (typeof picture !== "string") return jsonable(result) ?? null;
  return { file: files.push(pictureOf(picture)) - 1 };
}

type FileData = string | Uint8Array | { data: string | Uint8Array } | { url: URL };

function fileOf(mediaType: string, data: FileData): FilePart {
  if (typeof data === "string" || data instanceof Uint8Array) return { type: "file", mediaType, data: bytesOf(data) };
  return { type: "file", mediaType, data: "url" in data ? data.url : bytesOf(data.data) };
}

const bytesOf = (data: string | Uint8Array): Uint8Array =>
  typeof data === "string" ? fromBase64(data) : new Uint8Array(data);

const FORMATS: Readonly<Record<number, string>> = { 255: "jpeg", 82: "webp", 71: "gif" };

/** A picture, from bytes or base64. Its first byte tells its type. */
export function pictureOf(image: string | Uint8Array): FilePart & { data: Uint8Array } {
  const data = bytesOf(image);
  return { type: "file", mediaType: `image/${FORMATS[data[0] ?? 0] ?? "png"}`, data };
}
