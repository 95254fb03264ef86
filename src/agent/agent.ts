import type { Runnable } from "../engine/api.ts";
import { type Definition, type Edge, END, type NodeSpec, START } from "../engine/definition.ts";
import type { Fields, Patch } from "../engine/fields.ts";
import { runnable } from "../engine/runnable.ts";
import type { Message } from "../journal/message.ts";
import { isPlain, type Plain } from "../journal/values.ts";
import type { State } from "../journal/writes.ts";
import { type AgentConfig, assertAgentConfig, type ChatState } from "./agent-config.ts";
import { field } from "./field.ts";
import { lastReply, type MessagesInput, toMessages } from "./messages.ts";
import { outputOf, Persona } from "./persona.ts";

/** Text or messages, by themselves or together with writes to the other fields. */
export type ChatInput<F extends Fields> = MessagesInput | ({ readonly messages: MessagesInput } & Patch<F>);

/** The `state` of an agent or a team that declares none. */
export type NoFields = Record<never, never>;

const configs = new WeakMap<Definition, AgentConfig>();

/** A model with instructions and tools, which it calls until it has an answer. It is a graph of two nodes. */
export function agent<Output = string, F extends Fields = NoFields>(
  options: AgentConfig<Output, F>,
): Runnable<ChatInput<F>, Output, ChatState<F>> {
  assertAgentConfig(options as AgentConfig);
  const config = { ...options } as AgentConfig;
  const { name, description, state, guardrails } = config;
  const persona = new Persona(config);
  const nodes = new Map<string, NodeSpec>([
    ["model", { agent: name, writes: "messages", run: (now, task) => persona.speak(task, messagesOf(now)) }],
    ["tools", { agent: name, writes: "messages", run: (now, task) => persona.act(task, messagesOf(now)) }],
  ]);
  const edges = new Map<string, Edge>([
    [START, { to: ["model"] }],
    ["model", { to: ["tools", END], pick: (now) => (wantsTools(messagesOf(now)) ? "tools" : END) }],
    ["tools", { to: ["model", END], pick: (now) => (endsInReply(messagesOf(now)) ? END : "model") }],
  ]);
  const screened = Boolean(guardrails?.input?.length);
  if (screened) {
    nodes.set("guardrails", screening(persona));
    edges.set(START, { to: ["guardrails"] }).set("guardrails", { to: ["model"] });
  }
  const definition: Definition = {
    kind: "agent",
    name,
    description,
    fields: { messages: field.messages(), ...state, ...(screened && { $input: field([]) }) },
    nodes,
    edges,
    models: [config.model],
    input: "messages",
    begin(input) {
      if (!screened) return chatPatch(input);
      const { messages, ...rest } = chatPatch(input);
      return { ...rest, $input: messages };
    },
    output: (final) => outputOf(lastReply(messagesOf(final))),
  };
  configs.set(definition, config);
  return runnable(definition);
}

/** What a Runnable was made from, if it is an agent. */
export const agentConfigOf = ({ definition }: Runnable): AgentConfig | undefined => configs.get(definition);

export const messagesOf = (state: State): readonly Message[] => state.messages as readonly Message[];

const endsInReply = (messages: readonly Message[]): boolean => messages[messages.length - 1]?.role === "assistant";

/** Whether the last reply has tool calls, so that the agent is not done. */
export const wantsTools = (messages: readonly Message[]): boolean => Boolean(lastReply(messages)?.toolCalls?.length);

/** A `ChatInput` as the first patch of a turn. */
export function chatPatch(input: unknown): Plain & { messages: Message[] } {
  const label = "The input's messages";
  if (!(isPlain(input) && "messages" in input)) return { messages: toMessages(input, label) };
  return { ...input, messages: toMessages(input.messages, label) };
}

/** The input waits in a field of its own, so that what is blocked never reaches the model in a later turn. */
const screening = (persona: Persona): NodeSpec => ({
  agent: persona.config.name,
  async run({ $input }, task) {
    await persona.screen(task, $input as Message[]);
    return { messages: $input, $input: [] };
  },
});
