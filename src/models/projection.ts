import type { AssistantMessage, Message, ToolCall, ToolMessage } from "../journal/message.ts";
import { pushed } from "../journal/pushed.ts";
import { Memo } from "../journal/shared.ts";
import { isPlain } from "../journal/values.ts";
import type { Endpoint } from "./endpoint.ts";
import { jsonable, resultText } from "./json.ts";
import { type ReplyParts, restore } from "./native.ts";
import { userParts } from "./user-parts.ts";
import type { WireMessage, WireToolResult } from "./wire.ts";
import { type WireTools, wireName } from "./wire-tools.ts";

/** Whose view of a transcript is wanted, and for which model. */
export interface Viewer {
  readonly agent: string;
  readonly endpoint: Endpoint;
  readonly tools: WireTools;
  /** Leaves out what only the provider can use, after it has refused some of that. */
  readonly bare: boolean;
}

/** A transcript on the wire. The caller owns `prompt`, but not the messages in it. */
export interface View {
  /** It begins with an empty system message, for the caller to replace or remove. */
  readonly prompt: WireMessage[];
  /** The text of the transcript's system messages. */
  system: string;
}

/** The settled part of a view, which later calls extend. */
interface Projection extends View {
  readonly viewer: Viewer;
  /** It has seen the first `length` of these. */
  messages: readonly Message[];
  length: number;
  readonly callIds: Set<string>;
}

const said = (text: string): WireMessage => ({ role: "user", content: [{ type: "text", text }] });
const NO_SYSTEM: WireMessage = { role: "system", content: "" };
const BEGIN = said("Begin.");
const CONTINUE = said("Continue.");
const NO_RESULT = "No result was recorded for this call. It may or may not have run.";

/** Each is kept under the last message that it has seen, so it lives as long as its transcript does. */
const projections = new Memo<Projection[]>();

/**
 * One agent's view of a transcript, in a form that providers accept. A longer transcript gives a longer view with the
 * same beginning, and only its new messages are converted.
 */
export function project(messages: readonly Message[], viewer: Viewer): View {
  const projection = takeProjection(messages, viewer);
  let start = projection.length;
  let end = start;
  for (; start < messages.length; start = end) {
    end = unitEnd(messages, start);
    // The last unit may yet gain results, or be a passing prompt that the next call does not have.
    if (end === messages.length && !isAnswered(messages, start, end)) break;
    addUnit(projection, projection.callIds, messages, start, end, viewer);
  }
  projection.messages = messages;
  projection.length = start;
  keepProjection(projection);

  const view = { prompt: projection.prompt.slice(), system: projection.system };
  if (start < messages.length) {
    const callIds = callsOf(messages[start]) ? new Set(projection.callIds) : projection.callIds;
    addUnit(view, callIds, messages, start, end, viewer);
  }
  awaitReply(view.prompt);
  return view;
}

function takeProjection(messages: readonly Message[], viewer: Viewer): Projection {
  for (let index = messages.length - 1; index >= 0; index--) {
    const kept = projections.get(messages[index] as Message);
    const at = kept ? kept.findIndex(isFor.bind(undefined, viewer)) : -1;
    if (!kept || at < 0) continue;
    const projection = kept[at] as Projection;
    if (kept.length === 1) projections.set(messages[index] as Message, undefined);
    else kept.splice(at, 1);
    if (startsWith(messages, projection)) return projection;
    break;
  }
  return { viewer, messages, length: 0, prompt: [NO_SYSTEM], system: "", callIds: new Set() };
}

function keepProjection(projection: Projection): void {
  if (projection.length === 0) return;
  const last = projection.messages[projection.length - 1] as Message;
  projections.set(last, pushed(projections.get(last), projection));
}

const isFor = (a: Viewer, { viewer: b }: Projection): boolean =>
  a.agent === b.agent &&
  a.endpoint.label === b.endpoint.label &&
  a.endpoint.dialect === b.endpoint.dialect &&
  a.endpoint.model.specificationVersion === b.endpoint.model.specificationVersion &&
  a.tools.key === b.tools.key &&
  a.bare === b.bare;

function startsWith(messages: readonly Message[], { messages: head, length }: Projection): boolean {
  for (let index = 0; index < length; index++) if (messages[index] !== head[index]) return false;
  return true;
}

function callsOf(message: Message | undefined): readonly ToolCall[] | undefined {
  return message?.role === "assistant" && message.toolCalls?.length ? message.toolCalls : undefined;
}

/** A unit is one message, with its results when it has calls. An edit made during a pause may stand before those. */
function unitEnd(messages: readonly Message[], start: number): number {
  let end = start + 1;
  if (!callsOf(messages[start])) return end;
  for (let index = end; index < messages.length && !callsOf(messages[index]); index++) {
    if (messages[index]?.role === "tool") end = index + 1;
  }
  return end;
}

function isAnswered(messages: readonly Message[], start: number, end: number): boolean {
  const calls = callsOf(messages[start]);
  if (calls?.length !== end - start - 1) return false;
  for (let index = 0; index < calls.length; index++) {
    if (calls[index]?.id !== (messages[start + 1 + index] as ToolMessage).toolCallId) return false;
  }
  return true;
}

/** A reply needs something to answer. What is added here is added again when the reply is part of the history. */
function awaitReply(prompt: WireMessage[]): void {
  const last = prompt[prompt.length - 1];
  if (last === NO_SYSTEM) prompt.push(BEGIN);
  else if (last?.role === "assistant") prompt.push(CONTINUE);
}

function addUnit(
  view: View,
  callIds: Set<string>,
  messages: readonly Message[],
  start: number,
  end: number,
  viewer: Viewer,
): void {
  const message = messages[start] as Message;
  const { agent, endpoint } = viewer;
  if (message.role === "system") view.system = paragraphs(view.system, message.content);
  else if (message.role === "assistant" && (message.author ?? agent) === agent) {
    addReply(view.prompt, callIds, message, messages.slice(start + 1, end), viewer);
  } else if (message.role !== "tool") {
    const content = userParts(message, agent, (endpoint.model.specificationVersion as string) === "v4");
    if (content.length > 0) view.prompt.push({ role: "user", content });
  }
  for (let index = start + 1; index < end; index++) {
    if (messages[index]?.role !== "tool") addUnit(view, callIds, messages, index, index + 1, viewer);
  }
}

/** Joins two texts, either of which may be blank. */
export const paragraphs = (first: string, second: string): string =>
  second.trim() === "" ? first : first === "" ? second : `${first}\n\n${second}`;

function addReply(
  prompt: WireMessage[],
  callIds: Set<string>,
  message: AssistantMessage,
  following: (Message | undefined)[],
  { endpoint, tools, bare }: Viewer,
): void {
  const { toolCalls = [] } = message;
  const calls: ReplyParts = new Array(toolCalls.length);
  const results = new Array<WireToolResult>(toolCalls.length);
  for (let index = 0; index < toolCalls.length; index++) {
    const { id, name, input } = toolCalls[index] as ToolCall;
    const toolCallId = claimId(id, callIds, endpoint.dialect.callId);
    const toolName = wireName(name);
    const treatment = tools.treatments.get(toolName);
    const object = isPlain(input) && !treatment?.wrapped ? input : { value: input };
    calls[index] = { type: "tool-call", toolCallId, toolName, input: jsonable(object) };

    const result = claimResult(id, following, index);
    const value = result
      ? paragraphs(result.note ?? "", resultText(result.content, treatment?.maxResultChars))
      : NO_RESULT;
    const type = !result || result.isError ? "error-text" : "text";
    results[index] = { type: "tool-result", toolCallId, toolName, output: { type, value } };
  }
  const restored = message.native && !bare ? restore(message, calls, endpoint) : undefined;
  const text = message.content.toWellFormed();
  if (calls.length === 0 && text.trim() === "") return;
  awaitReply(prompt);
  if (!restored && text.trim() !== "") calls.unshift({ type: "text", text });
  prompt.push({ role: "assistant", content: restored ?? calls });
  if (results.length > 0) prompt.push({ role: "tool", content: results });
}

/** Takes a call's result out of the messages that follow its reply. It is `usually` at its call's own place. */
function claimResult(id: string, following: (Message | undefined)[], usually: number): ToolMessage | undefined {
  const at = answers(id, following[usually]) ? usually : following.findIndex(answers.bind(undefined, id));
  if (at < 0) return undefined;
  const result = following[at] as ToolMessage;
  following[at] = undefined;
  return result;
}

const answers = (id: string, message: Message | undefined): boolean =>
  message?.role === "tool" && message.toolCallId === id;

/** Keeps an id that the provider takes and the view does not have yet. A new one suits every provider. */
function claimId(id: string, taken: Set<string>, valid: RegExp): string {
  let claimed = id;
  for (let count = taken.size; taken.has(claimed) || !valid.test(claimed); count++) {
    claimed = `c${count.toString(36).padStart(8, "0")}`;
  }
  taken.add(claimed);
  return claimed;
}
