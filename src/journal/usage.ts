import { put } from "./values.ts";

/** What model calls consumed. Cached tokens are part of the input, and reasoning tokens part of the output. */
interface Spend {
  modelCalls: number;
  inputTokens: number;
  outputTokens: number;
  cachedTokens: number;
  reasoningTokens: number;
  /** Dollars at list prices. A model with no known price adds nothing. */
  costUsd: number;
}

/** The total of a turn or a thread, and each agent's share of it. */
export interface Usage extends Spend {
  byAgent: Record<string, Spend>;
}

/** What one model call consumed. */
export interface CallUsage {
  readonly inputTokens: number;
  readonly outputTokens: number;
  readonly cachedTokens?: number;
  readonly reasoningTokens?: number;
  /** Absent when the model's price is not known. */
  readonly costUsd?: number;
  /** The provider reported nothing, as when a call is aborted, so the tokens were estimated from the text. */
  readonly estimated?: true;
}

const nothing = (): Spend => ({
  modelCalls: 0,
  inputTokens: 0,
  outputTokens: 0,
  cachedTokens: 0,
  reasoningTokens: 0,
  costUsd: 0,
});

export const noUsage = (): Usage => Object.assign(nothing(), { byAgent: {} });

export function addCall(usage: Usage, agent: string, call: CallUsage): void {
  add(usage, 1, call);
  add(shareOf(usage, agent), 1, call);
}

/** Adds `more` to `usage`, and gives that. */
export function addUsage(usage: Usage, more: Usage): Usage {
  add(usage, more.modelCalls, more);
  for (const agent of Object.keys(more.byAgent)) {
    const spend = more.byAgent[agent] as Spend;
    add(shareOf(usage, agent), spend.modelCalls, spend);
  }
  return usage;
}

function shareOf({ byAgent }: Usage, agent: string): Spend {
  if (!Object.hasOwn(byAgent, agent)) put(byAgent, agent, nothing());
  return byAgent[agent] as Spend;
}

function add(spend: Spend, calls: number, more: CallUsage): void {
  spend.modelCalls += calls;
  spend.inputTokens += more.inputTokens;
  spend.outputTokens += more.outputTokens;
  spend.cachedTokens += more.cachedTokens ?? 0;
  spend.reasoningTokens += more.reasoningTokens ?? 0;
  spend.costUsd += more.costUsd ?? 0;
}
