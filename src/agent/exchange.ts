/** One request to a model and its reply, through the kernel's filters and within the turn's limits. */
import type { Task } from "../engine/task.ts";
import { equal } from "../journal/equal.ts";
import { TuttiError } from "../journal/error.ts";
import type { AssistantMessage } from "../journal/message.ts";
import { isPlain, thaw } from "../journal/values.ts";
import type { CallHooks, Model, ModelRequest, Reply } from "../models/types.ts";
import { type ModelCall, type Next, through } from "./filter.ts";
import { kernelOf } from "./kernel.ts";
import { toMessages } from "./messages.ts";
import { afford, Meter } from "./meter.ts";
import { traceChat } from "./model-span.ts";

/** What the readers of a run have been shown of one reply, across its attempts. */
export class Voice {
  private readonly task: Task;
  private readonly agent: string;
  private shown = "";
  private stale = false;

  constructor(task: Task, agent: string) {
    this.task = task;
    this.agent = agent;
  }

  private say(type: "text" | "reasoning", delta: string, restart?: true): Promise<void> | undefined {
    const { agent, task } = this;
    const { session, path } = task;
    const again = restart || (type === "text" && this.stale);
    if (type === "text") {
      this.shown = again ? delta : this.shown + delta;
      this.stale = false;
    }
    if (task.live) session.send(again ? { type, path, agent, delta, restart: true } : { type, path, agent, delta });
    return session.channel.backlog();
  }

  /** An attempt begins, whose text replaces the last one's. Gives where its deltas go. */
  attempt(scope: Task): CallHooks["onDelta"] {
    this.retract();
    return (type, delta, restart) => (scope.live ? this.say(type, delta, restart) : undefined);
  }

  /** Makes what readers have seen equal to the reply, which may have been held back or changed by a filter. */
  settle({ content }: AssistantMessage): void {
    if (content === this.shown) return;
    this.retract();
    this.say("text", content);
  }

  /** The next text replaces what has been shown. */
  private retract(): void {
    this.stale = this.shown !== "";
  }
}

/** The model that the kernel gives a request. */
export function modelFor(scope: Task, request: ModelRequest): Model | undefined {
  const { model } = kernelOf(scope).config;
  return (typeof model === "function" ? model({ ...request, ctx: scope }) : model) ?? request.model;
}

/** `request.model` is used as it is. With a `voice` the reply is streamed. */
export function exchange(
  scope: Task,
  request: ModelRequest,
  lane: string | undefined,
  voice?: Voice,
): Promise<AssistantMessage> {
  const filters = kernelOf(scope).filters.model;
  return filters.length === 0 ? send(scope, request, lane, voice) : filtered(scope, request, lane, voice);
}

function filtered(scope: Task, request: ModelRequest, lane?: string, voice?: Voice): Promise<AssistantMessage> {
  const asReply = (given: unknown): AssistantMessage => {
    const reply = typeof given === "string" ? { content: given } : given;
    if (isPlain(reply) && typeof reply.content === "string")
      return { ...reply, role: "assistant", author: request.agent } as AssistantMessage;
    throw new TuttiError("INVALID_OUTPUT", "A model filter must give the reply from `next`, a changed reply, or text.");
  };
  const chain = kernelOf(scope).filters.model.map(
    (filter) => async (call: ModelCall, next: Next<ModelCall, AssistantMessage>) => asReply(await filter(call, next)),
  );
  // A filter may change in place what it is given, and all of that is shared, so it gets copies.
  const copy = { ...request, messages: [...request.messages], tools: request.tools?.map((tool) => ({ ...tool })) };
  return through<ModelCall, AssistantMessage>(chain, { ...copy, ctx: scope }, ({ ctx, ...changed }) => {
    const messages = toMessages(changed.messages, "The filtered messages");
    // What has been worked out from the list itself is kept, so it serves unless a filter has changed a tool.
    const tools = equal(changed.tools, request.tools) ? request.tools : changed.tools;
    return send(scope, { ...changed, messages, tools }, lane, voice).then(thaw);
  });
}

function send(scope: Task, request: ModelRequest, lane?: string, voice?: Voice): Promise<AssistantMessage> {
  const wait = afford(scope);
  if (wait) return wait.then(send.bind(undefined, scope, request, lane, voice));
  const meter = new Meter(scope, request, lane, voice?.attempt(scope));
  const { tracing } = scope.session;
  const { models } = kernelOf(scope);
  const replied = tracing ? traceChat(tracing, scope, request, meter, models) : models.call(request, meter);
  // A reply has closed the meter by reporting what it cost.
  return replied.then(finished, meter.failed.bind(meter));
}

/** A reply that was cut off or refused is no answer. */
function finished({ message, finish }: Reply): AssistantMessage {
  if (finish === "refused") {
    const said = message.content.trim() && ` It said: ${JSON.stringify(message.content.slice(0, 500))}.`;
    throw new TuttiError("MODEL_REFUSED", `The model ${message.model} refused to answer.${said} Change the request.`);
  }
  if (finish !== "length") return message;
  const last = message.toolCalls?.at(-1);
  if (!last) {
    const advice = "Raise `settings.maxTokens` or ask for less, then resume the thread.";
    throw new TuttiError("MODEL_TRUNCATED", `The reply of ${message.model} was cut off by its token limit. ${advice}`);
  }
  // A call that was cut off before its input began would pass for one that takes none.
  if (!isPlain(last.input) || Object.keys(last.input).length > 0) return message;
  return { ...message, toolCalls: message.toolCalls?.with(-1, { ...last, input: "" }) };
}
