import { TuttiError } from "../../journal/error.ts";
import type { Message } from "../../journal/message.ts";
import { dialectOf } from "../../models/dialect.ts";
import type { Endpoint } from "../../models/endpoint.ts";
import { paragraphs, project } from "../../models/projection.ts";
import { wireTools } from "../../models/wire-tools.ts";
import type { Digest } from "./digest.ts";
import type { SentRequest } from "./wire.ts";

/** All that a projection reads of an endpoint, for a provider with no rules of its own. */
const NEUTRAL = { label: "", dialect: dialectOf("", ""), model: { specificationVersion: "v3" } } as Endpoint;

/** The request of the `usage` entry at `position`, through the same projection that made it for the model. */
export function requestAt(digest: Digest, position: number): SentRequest {
  const entry = digest.entries[position];
  if (entry?.type !== "usage") throw new TuttiError("NOT_FOUND", `Entry ${position} of the thread is no model call.`);
  const { agent, lane = agent, data } = entry;
  const { instructions = "", ...setup } = JSON.parse(data.setup);
  const messages = digest.foldTo(position + 1).requests.get(lane) as Message[];
  const tools = wireTools(setup.tools?.filter((tool: { hosted?: true }) => !tool.hosted));
  const { prompt, system } = project(messages, { agent, endpoint: NEUTRAL, tools, bare: true });
  const content = paragraphs(paragraphs("", instructions), system);
  return { setup, messages: content === "" ? prompt.slice(1) : prompt.with(0, { role: "system", content }) };
}
