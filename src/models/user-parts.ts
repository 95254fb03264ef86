import type { AssistantMessage, FilePart, TextPart, UserMessage } from "../journal/message.ts";
import { isText } from "./tokens.ts";
import type { WireMessage } from "./wire.ts";

type UserParts = Extract<WireMessage, { role: "user" }>["content"];

const LABEL = /<(?=\s{0,8}\/?\s{0,8}said\b)/gi;

/** Text can neither close the label around it nor open another. */
const defused = (text: string): string => (text.includes("<") ? text.replace(LABEL, "&lt;") : text).toWellFormed();

const quoted = (name: string): string => JSON.stringify(name).replaceAll("<", "\\u003c").replaceAll(">", "\\u003e");

/**
 * What `agent` is shown of a message that it did not write as a reply. The words of a named author are wrapped in
 * `<said by="name">`. `tagged` is for specification V4, which tags the data of files.
 */
export function userParts(message: UserMessage | AssistantMessage, agent: string, tagged: boolean): UserParts {
  const { content, author = agent } = message;
  const by = author === agent ? undefined : author;
  const parts = typeof content === "string" ? said(content, by) : mixed(content, by, tagged);
  return message.role === "assistant" && message.files ? parts.concat(made(message.files, by, tagged)) : parts;
}

function said(text: string, by: string | undefined): UserParts {
  if (text.trim() === "") return [];
  const safe = defused(text);
  return [{ type: "text", text: by === undefined ? safe : `<said by=${quoted(by)}>\n${safe}\n</said>` }];
}

function mixed(content: readonly (TextPart | FilePart)[], by: string | undefined, tagged: boolean): UserParts {
  if (content.every((part) => part.type === "text")) return said(content.map(({ text }) => text).join("\n"), by);
  return content.flatMap((part) => (part.type === "text" ? said(part.text, by) : shown(part, by, tagged)));
}

/** Every model reads text, while few providers take a text file. */
function shown(file: FilePart, by: string | undefined, tagged: boolean): UserParts {
  const { mediaType, data, filename } = file;
  if (data instanceof URL || mediaType.startsWith("image/") || !isText(mediaType)) return [filePart(file, tagged)];
  return said(`File ${JSON.stringify(filename ?? mediaType)}:\n${new TextDecoder().decode(data)}`, by);
}

/** A model may make a file of any type and size, and one that the reader's provider refuses would end the thread. */
const made = (files: readonly FilePart[], by: string | undefined, tagged: boolean): UserParts =>
  files.flatMap((file) =>
    file.mediaType.startsWith("image/")
      ? shown(file, by, tagged)
      : said(`Made the file ${JSON.stringify(file.filename ?? file.mediaType)}.`, by),
  );

function filePart({ mediaType, data, filename }: FilePart, tagged: boolean): UserParts[number] {
  const v4 = data instanceof URL ? { type: "url", url: data } : { type: "data", data };
  return { type: "file", mediaType, filename, data: tagged ? (v4 as never) : data };
}

/** Names the files before the last user message, pictures aside, so that one of the wrong type does not end a thread. */
export function withoutEarlierFiles(prompt: readonly WireMessage[]): WireMessage[] {
  const last = prompt.findLastIndex(({ role }) => role === "user");
  const named = (part: UserParts[number]): UserParts[number] =>
    part.type === "file" && !/^image\/(png|jpeg|webp)/.test(part.mediaType)
      ? { type: "text", text: `[The file ${quoted(part.filename ?? part.mediaType)} cannot be shown to you.]` }
      : part;
  return prompt.map((message, index) =>
    message.role === "user" && index < last ? { role: "user", content: message.content.map(named) } : message,
  );
}
