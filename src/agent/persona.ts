/** An agent's moves, apart from the graph that makes them. Teams and crews put the same moves in their own graphs. */
import { check } from "../engine/schema.ts";
import type { Task } from "../engine/task.ts";
import { TuttiError } from "../journal/error.ts";
import type { AssistantMessage, Message, ToolMessage } from "../journal/message.ts";
import { thaw } from "../journal/values.ts";
import { resultText } from "../models/json.ts";
import { paragraphs } from "../models/projection.ts";
import type { AgentConfig } from "./agent-config.ts";
import { objection } from "./guardrail.ts";
import { type Kernel, kernelOf } from "./kernel.ts";
import { lastReply, textOf, toMessages } from "./messages.ts";
import { getReply } from "./reply.ts";
import { runCalls } from "./run-tools.ts";
import { type Toolbox, type Tools, toolboxOf } from "./toolbox.ts";

export class Persona {
  readonly config: AgentConfig;
  /** Added to its instructions by the team or crew that it works in. */
  private readonly briefing: string;
  /** Turns its own tools and its plugins' into those that it has in a team. */
  private readonly equip: (tools: Tools) => Tools;
  private readonly own: Toolbox;
  private withPlugins: { kernel: Kernel; tools: readonly object[]; toolbox: Toolbox } | undefined;

  constructor(config: AgentConfig, briefing = "", equip = (tools: Tools): Tools => tools) {
    this.config = config;
    this.briefing = briefing;
    this.equip = equip;
    this.own = toolboxOf(equip(config.tools ?? []));
  }

  /** Refuses messages to which an input guardrail objects. */
  async screen(task: Task, messages: readonly Message[]): Promise<void> {
    const { name, model, guardrails } = this.config;
    const text = messages.flatMap((message) => (message.role === "tool" ? [] : textOf(message))).join("\n\n");
    const found = await objection(task, guardrails?.input ?? [], text, { agent: name, model });
    if (found === undefined) return;
    const message = `The input of "${name}" was blocked: ${found.replace(/\.$/, "")}. Start a new turn with other input.`;
    throw new TuttiError("GUARDRAIL_BLOCKED", message);
  }

  /** Its next reply to `messages`. */
  speak(task: Task, messages: readonly Message[]): Promise<AssistantMessage> {
    const { instructions } = this.config;
    const isFixed = typeof instructions !== "function" && !this.hasPlugins(task);
    return isFixed ? this.reply(task, messages, this.own, instructions) : this.prepareReply(task, messages);
  }

  private async prepareReply(task: Task, messages: readonly Message[]): Promise<AssistantMessage> {
    const { instructions } = this.config;
    const toolbox = this.hasPlugins(task) ? await this.connect(task) : this.own;
    const own =
      typeof instructions === "function" ? await instructions(task.state as never, task as never) : instructions;
    return this.reply(task, messages, toolbox, own);
  }

  private reply(
    task: Task,
    messages: readonly Message[],
    toolbox: Toolbox,
    own: string | undefined,
  ): Promise<AssistantMessage> {
    const { name, model, output, settings, history, guardrails } = this.config;
    return getReply(task, {
      name: "model",
      agent: name,
      model,
      instructions: this.briefing ? paragraphs(own ?? "", this.briefing) : own,
      messages,
      toolbox,
      toolChoice: choiceAfter(messages, this.config),
      output,
      settings,
      history,
      review: guardrails?.output?.length ? this.review.bind(this, task) : undefined,
      repairs: guardrails?.retries,
    });
  }

  private review(task: Task, reply: AssistantMessage): Promise<string | undefined> {
    const { name, model, output, guardrails } = this.config;
    const given = output ? reply.output : reply.content;
    return objection(task, guardrails?.output ?? [], given as never, { agent: name, model });
  }

  /** Runs the calls of the last reply. The results end with a reply when a tool returns directly. */
  act(task: Task, messages: readonly Message[]): Promise<Message[]> {
    if (this.hasPlugins(task) || this.own.returnsDirectly) return this.actInFull(task, messages);
    return runCalls(task, lastReply(messages) ?? {}, this.own);
  }

  private async actInFull(task: Task, messages: readonly Message[]): Promise<Message[]> {
    const toolbox = this.hasPlugins(task) ? await this.connect(task) : this.own;
    const results = await runCalls(task, lastReply(messages) ?? {}, toolbox);
    const direct = results.find(({ name, isError }) => !isError && toolbox.byName.get(name)?.returnDirect);
    return direct ? [...results, ...(await this.asReply(task, direct))] : results;
  }

  /** A result that the schema or a guardrail rejects goes to the model like any other. */
  private async asReply(task: Task, result: ToolMessage): Promise<Message[]> {
    const { name, model, output, guardrails } = this.config;
    const content = typeof result.content === "string" ? result.content : resultText(result.content, Infinity);
    const checked = output ? await check(output, thaw(result.content)) : { value: content };
    if (checked.problem !== undefined) return [];
    if (await objection(task, guardrails?.output ?? [], checked.value as never, { agent: name, model })) return [];
    const replies = toMessages(
      { role: "assistant", content, author: name, ...(output && { output: checked.value }) },
      "The reply",
    );
    task.send({ type: "text", delta: content });
    task.send({ type: "message", message: replies[0] as Message });
    return replies;
  }

  private hasPlugins(task: Task): boolean {
    return Boolean((this.config.plugins ?? kernelOf(task).config.plugins)?.length);
  }

  private async connect(task: Task): Promise<Toolbox> {
    const kernel = kernelOf(task);
    const tools = await kernel.tools(this.config.plugins);
    const last = this.withPlugins;
    if (
      last?.kernel === kernel &&
      last.tools.length === tools.length &&
      tools.every((tool, at) => tool === last.tools[at])
    )
      return last.toolbox;
    this.withPlugins = { kernel, tools, toolbox: toolboxOf(this.equip([...(this.config.tools ?? []), ...tools])) };
    return this.withPlugins.toolbox;
  }
}

/** A tool that is forced on every call would never let the agent finish. */
function choiceAfter(messages: readonly Message[], { toolChoice, maxRounds }: AgentConfig): AgentConfig["toolChoice"] {
  if (toolChoice === "none" || messages[messages.length - 1]?.role !== "tool") return toolChoice;
  if (maxRounds === undefined) return undefined;
  const start = messages.findLastIndex((each) => each.role !== "tool" && !each.toolCalls);
  return messages.slice(start + 1).filter(({ role }) => role === "assistant").length >= maxRounds ? "none" : undefined;
}

/** What a final reply stands for: its typed value, or else its text. */
export const outputOf = (reply: AssistantMessage | undefined): unknown =>
  reply && "output" in reply ? thaw(reply.output) : (reply?.content ?? "");
