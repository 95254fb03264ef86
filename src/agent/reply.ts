/** Gets one acceptable reply from a model. Each attempt is a recorded call, so none is paid for twice. */
import { type Call, call, type Outcome } from "../engine/call.ts";
import { failOnce } from "../engine/once.ts";
import { jsonSchemaOf, type Schema } from "../engine/schema.ts";
import type { Task } from "../engine/task.ts";
import { TuttiError } from "../journal/error.ts";
import type { AssistantMessage, Message } from "../journal/message.ts";
import type { Model, ModelRequest, Settings, ToolChoice } from "../models/types.ts";
import { exchange, modelFor, Voice } from "./exchange.ts";
import { type History, trimmed } from "./history.ts";
import { toMessages } from "./messages.ts";
import { exchangeFitted } from "./summary.ts";
import type { Toolbox } from "./toolbox.ts";
import { parseOutput } from "./typed-output.ts";

/** How often a reply that does not fit its schema, or that a review rejects, is asked for again. */
const REPAIRS = 2;

/** Why a reply may be rejected. */
const FAULTS = {
  calls: { wanted: "without a tool call", advice: "Answer now, from what you have." },
  schema: { wanted: "that fits its `output` schema", advice: "Reply again with only JSON that matches the schema." },
  guardrails: { wanted: "that passes its guardrails", advice: "Write it again, and put that right." },
};

type Fault = keyof typeof FAULTS;

export interface ReplyRequest {
  /** Its part of the address. */
  readonly name: string;
  readonly agent: string;
  /** Requests in one lane mostly extend each other, and are stored as their differences. The agent's own has none. */
  readonly lane?: string | undefined;
  readonly model: Model | undefined;
  readonly instructions: string | undefined;
  /** Sealed, as `toMessages` gives them. */
  readonly messages: readonly Message[];
  readonly toolbox: Toolbox;
  readonly toolChoice?: ToolChoice | undefined;
  readonly output?: Schema | undefined;
  readonly settings?: Settings | undefined;
  readonly history?: History | undefined;
  /** A decision of the framework's, such as a choice of speaker. Readers are not shown it as something said. */
  readonly silent?: boolean | undefined;
  /** Says what is wrong with a final reply. Its text is held back from readers until it has passed. */
  readonly review?: ((reply: AssistantMessage) => Promise<string | undefined>) | undefined;
  readonly repairs?: number | undefined;
  /** Says who gave no usable reply, where the schema is the framework's and not the agent's own. */
  readonly role?: string | undefined;
}

/** A reply that does not fit its schema, or that calls a tool when it may not. */
interface Misfit {
  readonly reply: AssistantMessage;
  readonly problem: string;
}

const NO_FEEDBACK: readonly Message[] = [];

export const getReply = (task: Task, request: ReplyRequest): Promise<AssistantMessage> =>
  new Asking(task, request).ask();

/** It is the `Call` of each of its attempts in turn. */
class Asking implements Call {
  name = "";
  readonly title = "The model call";
  readonly idempotent = true;
  private readonly task: Task;
  private readonly request: ReplyRequest;
  private readonly voice: Voice | undefined;
  private feedback = NO_FEEDBACK;
  private attempts = 0;

  constructor(task: Task, request: ReplyRequest) {
    this.task = task;
    this.request = request;
    this.voice = task.session.listening && !request.silent ? new Voice(task, request.agent) : undefined;
  }

  ask(): Promise<AssistantMessage> {
    this.attempts++;
    this.name = this.task.unique(this.request.name);
    return call(this.task, this).then(this.judge.bind(this));
  }

  perform(scope: Task): Promise<AssistantMessage | Misfit> {
    const { request, feedback } = this;
    const voice = request.review ? undefined : this.voice;
    const { agent, lane, toolChoice, output, history = "summary" } = request;
    // An earlier try may have left summaries. They are used if they are needed again, and not missed otherwise.
    scope.claimAll();
    const sent = {
      model: request.model,
      agent,
      instructions: request.instructions,
      // V8 copies a frozen array and reads the copy in less time than it takes to read the array once.
      messages: [...request.messages],
      tools: request.toolbox.specs,
      toolChoice,
      output: output && jsonSchemaOf(output),
      settings: request.settings,
    } satisfies ModelRequest;
    sent.model = modelFor(scope, sent);
    const replied =
      history === "summary"
        ? exchangeFitted(scope, sent, feedback, lane, voice)
        : exchange(scope, { ...sent, messages: trimmed(sent.messages, agent, history).concat(feedback) }, lane, voice);
    return output || toolChoice === "none" ? replied.then(fitted.bind(undefined, request)) : replied;
  }

  private judge(outcome: Outcome): AssistantMessage | Promise<AssistantMessage> {
    const given = this.task.unwrap(this.name, outcome) as AssistantMessage | Misfit;
    if ("problem" in given) return this.reject(given.reply, given.problem, given.reply.toolCalls ? "calls" : "schema");
    return this.request.review && !given.toolCalls ? this.review(given, outcome) : this.accept(given, outcome);
  }

  private async review(reply: AssistantMessage, outcome: Outcome): Promise<AssistantMessage> {
    const objection = await this.request.review?.(reply);
    return objection === undefined ? this.accept(reply, outcome) : this.reject(reply, objection, "guardrails");
  }

  private accept(message: AssistantMessage, { fresh }: Outcome): AssistantMessage {
    const { task } = this;
    if (!fresh || this.request.silent) return message;
    this.voice?.settle(message);
    if (task.session.listening) task.send({ type: "message", agent: message.author as string, message });
    return message;
  }

  /** Tells the model what is wrong and asks again, or fails when the attempts are used up. */
  private async reject(reply: AssistantMessage, objection: string, fault: Fault): Promise<AssistantMessage> {
    const { task, request } = this;
    const allowed = (request.repairs ?? REPAIRS) + 1;
    if (this.attempts % allowed === 0) await failOnce(task, givenUp(request, objection, fault, allowed));
    const { summary, ...rejected } = reply;
    const told = `Your reply was rejected: ${objection.replace(/\.$/, "")}. ${FAULTS[fault].advice}`;
    this.feedback = toMessages(reply.toolCalls ? told : [rejected, told], "feedback");
    return this.ask();
  }
}

async function fitted(request: ReplyRequest, reply: AssistantMessage): Promise<AssistantMessage | Misfit> {
  const { output: schema, toolChoice } = request;
  // Some servers ignore the choice, and `maxRounds` must hold on those too.
  if (reply.toolCalls && toolChoice === "none") return { reply, problem: "no more tools may be called" };
  if (reply.toolCalls || !schema) return reply;
  const checked = await parseOutput(schema, reply.content);
  return checked.problem === undefined ? { ...reply, output: checked.value } : { reply, problem: checked.problem };
}

function givenUp({ agent, role }: ReplyRequest, problem: string, fault: Fault, attempts: number): TuttiError {
  const what = role
    ? `The ${role} of "${agent}" gave no usable reply`
    : `"${agent}" gave no reply ${FAULTS[fault].wanted}`;
  const message =
    `${what} in ${attempts} ${attempts === 1 ? "attempt" : "attempts"}: ` +
    `${problem.replace(/\.$/, "")}. Resume the thread to try again, or change the instructions or the model.`;
  return new TuttiError(fault === "guardrails" ? "GUARDRAIL_BLOCKED" : "INVALID_OUTPUT", message);
}
