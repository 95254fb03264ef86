/** Which of a transcript's messages a model is sent. The transcript itself is never cut. */

import { TuttiError } from "../journal/error.ts";
import type { AssistantMessage, Message } from "../journal/message.ts";
import { Memo } from "../journal/shared.ts";
import { share } from "../journal/values.ts";
import { estimateTokens } from "../models/tokens.ts";

/** By default, what no longer fits the model's window is summarised. The other two drop the oldest messages. */
export type History = "summary" | { readonly lastMessages: number } | { readonly maxTokens: number };

export type Summary = NonNullable<AssistantMessage["summary"]>;

/** A summary, and where the messages that it does not cover begin. */
export interface Summed {
  readonly summary: Summary;
  readonly start: number;
}

/** A search through so few messages costs less than a note of its result. */
const SHORT_SEARCH = 8;

/** Replies before which their author has no summary, so that a search need not go further back. */
const unsummarised = new Memo<true>();
const summaryMessages = new WeakMap<Summary, Message>();

export function assertHistory(history: History | undefined): void {
  if (history === undefined || history === "summary") return;
  const [[key, size] = [], ...others] = Object.entries(Object(history));
  if (others.length === 0 && (key === "lastMessages" || key === "maxTokens") && (size as number) >= 1) return;
  throw new TuttiError("INVALID_DEFINITION", '`history` must be "summary", { lastMessages: n } or { maxTokens: n }.');
}

/** Others' tool results never reach an agent. */
export const isSeenBy = (message: Message, agent: string): boolean =>
  message.role !== "tool" || (message.author ?? agent) === agent;

export const weigh = (message: Message, agent: string): number =>
  isSeenBy(message, agent) ? estimateTokens(message) : 0;

/** Where the longest tail that fits `budget` starts. A reply stays with its results, and the last one always stays. */
export function tailStart(messages: readonly Message[], budget: number, sizeOf: (message: Message) => number): number {
  let start = messages.length;
  let size = 0;
  for (let index = messages.length - 1; index >= 0; index--) {
    const message = messages[index] as Message;
    size += sizeOf(message);
    if (message.role === "tool") continue;
    if (size > budget && start < messages.length) break;
    start = index;
  }
  return start;
}

export function trimmed(
  messages: readonly Message[],
  agent: string,
  history: Exclude<History, "summary">,
): readonly Message[] {
  const start =
    "lastMessages" in history
      ? tailStart(messages, history.lastMessages, (message) => Number(isSeenBy(message, agent)))
      : tailStart(messages, history.maxTokens, (message) => weigh(message, agent));
  // In a long run of tool calls, the request that they serve would otherwise be the first thing to go.
  const request = messages.findLastIndex((message) => message.role === "user");
  return cut(messages, start, request >= 0 && request < start ? messages[request] : undefined);
}

export function latestSummary(messages: readonly Message[], agent: string): Summed | undefined {
  let latest: Message | undefined;
  let index = messages.length - 1;
  for (; index >= 0; index--) {
    const message = messages[index] as Message;
    if (message.role !== "assistant" || message.author !== agent) continue;
    if (message.summary) return { summary: message.summary, start: Math.max(0, index - message.summary.keeps) };
    latest ??= message;
    if (unsummarised.get(message)) break;
  }
  if (latest && messages.length - index > SHORT_SEARCH) unsummarised.set(latest, true);
  return undefined;
}

export function summarised(messages: readonly Message[], { summary, start }: Summed): readonly Message[] {
  const content = `Earlier messages were left out to save space. This is a summary of them:\n\n${summary.text}`;
  const message = summaryMessages.get(summary) ?? share<Message>({ role: "user", content }, "The summary");
  summaryMessages.set(summary, message);
  return cut(messages, start, message);
}

/** The messages from `start` on, after `lead` and after the system messages, which are instructions and always stay. */
function cut(messages: readonly Message[], start: number, lead: Message | undefined): readonly Message[] {
  if (start === 0 && !lead) return messages;
  const kept: Message[] = [];
  for (let index = 0; index < start; index++)
    if (messages[index]?.role === "system") kept.push(messages[index] as Message);
  if (lead) kept.push(lead);
  for (let index = start; index < messages.length; index++) kept.push(messages[index] as Message);
  return kept;
}
