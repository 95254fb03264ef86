import { limitReached } from "../engine/ending.ts";
import type { Span } from "../engine/spans.ts";
import type { Task } from "../engine/task.ts";
import type { Limits } from "../journal/entries.ts";
import { TuttiError } from "../journal/error.ts";
import type { AssistantMessage } from "../journal/message.ts";
import { pushed } from "../journal/pushed.ts";
import type { CallUsage } from "../journal/usage.ts";
import { share } from "../journal/values.ts";
import { type CallHooks, type InFlight, isHosted, type ModelRequest } from "../models/types.ts";
import { NO_TOOLS } from "./toolbox.ts";

/** What the journal keeps of a request. */
export type Sent = Omit<ModelRequest, "model">;

/** Undefined when the turn can afford another model call now. Otherwise, ask again if it settles. */
export function afford(scope: Task): Promise<void> | undefined {
  const wait = scope.admit();
  const limit = wait ? undefined : exhausted(scope);
  return limit ? scope.session.halt(scope, limitReached(limit)) : wait;
}

function exhausted({ session }: Task): keyof Limits | undefined {
  const { limits } = session;
  const { usage } = session.log.turn;
  if (usage.modelCalls + session.modelCalls >= limits.modelCalls) return "modelCalls";
  if (usage.inputTokens + usage.outputTokens >= limits.tokens) return "tokens";
  return usage.costUsd >= limits.costUsd ? "costUsd" : undefined;
}

/** Records what one model call costs, however it ends. While it is open, the call counts against the limit. */
export class Meter implements CallHooks {
  readonly needsPrice: boolean;
  readonly onDelta: CallHooks["onDelta"];
  /** Both are set when the call is traced. */
  span: Span | undefined = undefined;
  trying: CallHooks["trying"] = undefined;
  private readonly scope: Task;
  private readonly request: Sent;
  private readonly lane: string | undefined;
  private open = true;
  private attempt: InFlight | undefined;

  constructor(scope: Task, request: Sent, lane: string | undefined, onDelta?: CallHooks["onDelta"]) {
    this.scope = scope;
    this.request = request;
    this.lane = lane;
    this.onDelta = onDelta;
    this.needsPrice = scope.session.limits.costUsd < Infinity;
    scope.session.modelCalls++;
  }

  get signal(): AbortSignal {
    return this.scope.signal;
  }

  spent(usage: CallUsage): void {
    const { scope, request, lane } = this;
    const { agent, messages } = request;
    this.close();
    this.span?.spend(usage);
    if (!scope.live) return;
    const { skip, keep, add } = scope.session.log.requestDelta(lane ?? agent, messages);
    scope.session.append({
      type: "usage",
      call: scope.address,
      agent,
      lane,
      usage,
      data: { skip, keep, add, setup: setupOf(request) },
    });
  }

  inFlight(attempt: InFlight | undefined): void {
    this.attempt = attempt;
    this.scope.onAbort = attempt && this;
  }

  failed(error: unknown): Promise<never> {
    const { scope } = this;
    this.close();
    if (!(error instanceof TuttiError && error.code === "PRICE_UNKNOWN")) throw error;
    // A limit that cannot hold is no matter for a calling agent to catch and work around.
    return scope.session.fail(scope.blame(error), scope);
  }

  close(): void {
    if (this.open) this.scope.session.modelCalls--;
    this.open = false;
  }

  /** An aborted call has cost something, and a reader has seen its text. */
  aborted(): void {
    const { text, usage } = (this.attempt as InFlight).soFar();
    const { session, frame } = this.scope;
    this.spent(usage);
    if (text === "" || !session.closing) return;
    const message: AssistantMessage = {
      role: "assistant",
      content: text,
      author: this.request.agent,
      usage,
      incomplete: true,
    };
    session.fragments = pushed(session.fragments, { message: share(message, "The reply"), nested: frame.depth > 0 });
  }
}

/** By list of tools, the text that was last made with it, and what else went into that. */
const setups = new WeakMap<object, Pick<Sent, "instructions" | "output"> & { choices: unknown; text: string }>();

/** All of a request but its messages, as JSON. Headers, provider options and hosted tools' arguments may hold keys. */
export function setupOf(request: Sent): string {
  const { instructions, tools = NO_TOOLS.specs, toolChoice, output } = request;
  const settings = request.settings && { ...request.settings, headers: undefined, providerOptions: undefined };
  // These two are the caller's own objects, which may have changed since the last call.
  const choices = settings || typeof toolChoice === "object" ? JSON.stringify([toolChoice, settings]) : toolChoice;
  const last = setups.get(tools);
  if (last && last.instructions === instructions && last.output === output && last.choices === choices)
    return last.text;
  const shown = tools.map((tool) => (isHosted(tool) ? { name: tool.id, hosted: true } : tool));
  const text = JSON.stringify({ instructions, tools: shown, toolChoice, output, settings });
  setups.set(tools, { instructions, output, choices, text });
  return text;
}
