/** Checks the messages that users give. */

import { kindOf } from "../engine/patch.ts";
import { TuttiError } from "../journal/error.ts";
import type { AssistantMessage, Message, UserMessage } from "../journal/message.ts";
import { freezeShared, isShared } from "../journal/shared.ts";
import { isPlain, type Plain, share } from "../journal/values.ts";
import { PART_FORMS, type PartInput, toPart } from "./parts.ts";

type MessageInput = string | Message | (Omit<UserMessage, "content"> & { readonly content: readonly PartInput[] });

/** Text from the user, one message, or several. */
export type MessagesInput = MessageInput | readonly MessageInput[];

const SHAPE = 'Give text, or messages such as { role: "user", content: "…" }.';

/** Sealed messages, each stored once. `label` names the value in errors. */
export function toMessages(input: unknown, label: string): Message[] {
  if (!Array.isArray(input)) return [toMessage(input, label, 0)];
  const messages = [...input];
  for (let index = 0; index < messages.length; index++) messages[index] = toMessage(messages[index], label, index);
  return messages;
}

function toMessage(item: unknown, label: string, index: number): Message {
  if (typeof item === "string") return freezeShared({ role: "user", content: item } as const);
  let message = item;
  if (isPlain(message) && message.role === "user" && Array.isArray(message.content) && !isShared(message)) {
    message = { ...message, content: Array.from(message.content, toPart) };
  }
  const problem = isPlain(message) ? problemOf(message) : `is ${kindOf(message)}. ${SHAPE}`;
  if (problem) throw new TuttiError("INVALID_WRITE", `${label}[${index}] ${problem}`);
  return isShared(message as Message) ? (message as Message) : share(message as Message, `${label}[${index}]`);
}

/** The words of a message, without its files. */
export function textOf({ content }: Exclude<Message, { role: "tool" }>): string {
  return typeof content === "string"
    ? content
    : content.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");
}

export function lastReply(messages: readonly Message[]): AssistantMessage | undefined {
  for (let index = messages.length - 1; index >= 0; index--) {
    const message = messages[index] as Message;
    if (message.role === "assistant") return message;
  }
  return undefined;
}

function problemOf({ role, content, toolCalls, toolCallId }: Plain): string | undefined {
  if (role === "tool") return typeof toolCallId === "string" ? undefined : "is a tool result with no `toolCallId`.";
  if (role !== "user" && role !== "assistant" && role !== "system") {
    return `has the role ${JSON.stringify(role)}, and not "user", "assistant", "system" or "tool". ${SHAPE}`;
  }
  if (toolCalls !== undefined && !(Array.isArray(toolCalls) && [...toolCalls].every(isCall))) {
    return "has `toolCalls` that are not a list of { id, name, input }.";
  }
  if (typeof content === "string") return undefined;
  if (role !== "user" || !Array.isArray(content)) return `has ${kindOf(content)} as its \`content\`. Give text.`;
  const wrong = content.indexOf(undefined);
  return wrong < 0 ? undefined : `has a part, content[${wrong}], that cannot be read. ${PART_FORMS}`;
}

const isCall = (call: unknown): boolean =>
  isPlain(call) && typeof call.id === "string" && typeof call.name === "string";
