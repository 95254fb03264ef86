import { TuttiError } from "../journal/error.ts";
import type { CallUsage } from "../journal/usage.ts";
import { Attempts } from "./attempts.ts";
import { containerFiles } from "./container-files.ts";
import type { Endpoint, Route } from "./endpoint.ts";
import { Interruption } from "./fault.ts";
import type { Ticket } from "./rate-limit.ts";
import { replyOf, unwrapReply } from "./reply.ts";
import { wireRequest } from "./request.ts";
import { isFailure, Streaming, type Surplus } from "./stream.ts";
import { estimateRequest, usageOf } from "./tokens.ts";
import type { CallHooks, InFlight, ModelRequest, Reply } from "./types.ts";
import type { WireModel, WireOptions, WireResult } from "./wire.ts";
import { wireSchema } from "./wire-schema.ts";
import { wireTools } from "./wire-tools.ts";

/** Calls the first model of a route, then again or the next, until one replies. */
export async function callModel(route: Route, request: ModelRequest, hooks: CallHooks): Promise<Reply> {
  if (hooks.needsPrice) assertPriced(route);
  const tools = wireTools(request.tools);
  const surplus: Surplus | undefined = hooks.onDelta && { text: "", reasoning: "" };
  let attempts: Attempts<WireModel> | undefined;
  for (;;) {
    const endpoint = attempts?.endpoint ?? route[0];
    hooks.trying?.(endpoint.label);
    const flight = new Flight(endpoint, request, hooks, surplus);
    const options = wireRequest(request, endpoint, tools, attempts?.refused, flight.stream ?? hooks);
    if (endpoint.rate) await flight.reserve(endpoint.rate);
    let result: WireResult;
    try {
      result = complete(await flight.send(options));
    } catch (thrown) {
      flight.failed(thrown);
      attempts ??= new Attempts(route);
      await attempts.recover(thrown, hooks.signal, request.settings?.headers);
      continue;
    }
    let reply = replyOf(result, request.agent, flight.landed(result), endpoint, tools);
    if (reply.message.sources && endpoint.dialect.api === "responses") reply = await flight.withFiles(reply, result);
    return request.output && options.responseFormat && wireSchema(request.output).wrapped ? unwrapReply(reply) : reply;
  }
}

function complete(result: WireResult): WireResult {
  const reason = result.finishReason;
  if (isFailure(reason)) throw new Interruption(`It ended with ${reason.raw ?? "an error"}`, result.usage);
  return result;
}

/** One attempt, and what it costs however it ends. */
class Flight implements InFlight {
  readonly stream: Streaming | undefined;
  private readonly endpoint: Endpoint;
  private readonly request: ModelRequest;
  private readonly hooks: CallHooks;
  private ticket: Ticket | undefined;

  constructor(endpoint: Endpoint, request: ModelRequest, hooks: CallHooks, surplus: Surplus | undefined) {
    this.endpoint = endpoint;
    this.request = request;
    this.hooks = hooks;
    this.stream = surplus && new Streaming(hooks, surplus);
  }

  /** Providers count the longest reply that is allowed against their limits, until the real one is known. */
  async reserve({ limiter, allowance }: NonNullable<Endpoint["rate"]>): Promise<void> {
    const tokens = estimateRequest(this.request) + (this.request.settings?.maxTokens ?? 0);
    this.ticket = await limiter.take(allowance, tokens, this.hooks.signal);
  }

  send(options: WireOptions): PromiseLike<WireResult> {
    const { model, idleSeconds } = this.endpoint;
    this.hooks.inFlight(this);
    return this.stream ? this.stream.run(model, options, idleSeconds) : model.doGenerate(options);
  }

  soFar(): { text: string; usage: CallUsage } {
    return { text: this.stream?.written("text") ?? "", usage: this.estimate(undefined) };
  }

  landed({ usage: reported, content }: WireResult): CallUsage {
    const usage = usageOf(reported, this.request, content, this.endpoint.tariff);
    this.settle(usage);
    return usage;
  }

  /** A request that was refused outright costs nothing. */
  failed(thrown: unknown): void {
    const begun = this.stream?.begun || thrown instanceof Interruption || Object(thrown).statusCode === 200;
    this.settle(begun ? this.estimate((thrown as Interruption)?.usage) : undefined);
  }

  /** Adds the files that a hosted tool has left in its container. */
  async withFiles(reply: Reply, { content }: WireResult): Promise<Reply> {
    const fetched = await containerFiles(content, this.endpoint.model, this.hooks.signal);
    if (fetched.length === 0) return reply;
    return { ...reply, message: { ...reply.message, files: [...(reply.message.files ?? []), ...fetched] } };
  }

  private estimate(reported: WireResult["usage"] | undefined): CallUsage {
    return usageOf(reported, this.request, this.stream?.content ?? [], this.endpoint.tariff);
  }

  private settle(usage: CallUsage | undefined): void {
    const { hooks, ticket } = this;
    hooks.inFlight(undefined);
    if (ticket) this.endpoint.rate?.limiter.settle(ticket, usage ? usage.inputTokens + usage.outputTokens : 0);
    if (usage) hooks.spent(usage);
  }
}

function assertPriced(route: Route): void {
  const unpriced = route.find(({ tariff }) => !tariff);
  if (!unpriced) return;
  const message =
    `A \`costUsd\` limit is set, but the price of ${unpriced.label} is not known. ` +
    "Give it as { model, price: { input, output } }, in dollars for a million tokens, or limit `tokens` instead.";
  throw new TuttiError("PRICE_UNKNOWN", message);
}
