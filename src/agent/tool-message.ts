import type { Outcome } from "../engine/call.ts";
import { addressPart } from "../journal/entries.ts";
import type { ToolCall, ToolMessage } from "../journal/message.ts";
import { freezeShared } from "../journal/shared.ts";

/** What the records of a tool call and of its approval are named after. */
export const callKey = ({ name, id }: ToolCall): string => `${addressPart(name)}:${addressPart(id)}`;

export function resultMessage(
  call: ToolCall,
  author: string | undefined,
  outcome: Outcome,
  note?: string,
): ToolMessage {
  const { error, value } = outcome;
  return error ? failureMessage(call, author, error.message, note) : toolMessage(call, author, value, false, note);
}

export function failureMessage(call: ToolCall, author: string | undefined, text: string, note?: string): ToolMessage {
  return toolMessage(call, author, text, true, note);
}

/** `content` is sealed already. */
function toolMessage(
  call: ToolCall,
  author: string | undefined,
  content: unknown,
  failed: boolean,
  note?: string,
): ToolMessage {
  const message: { -readonly [Key in keyof ToolMessage]: ToolMessage[Key] } = {
    role: "tool",
    toolCallId: call.id,
    name: call.name,
    content,
  };
  if (author !== undefined) message.author = author;
  if (failed) message.isError = true;
  if (note !== undefined) message.note = note;
  return freezeShared(message);
}
