import type { Context } from "../engine/api.ts";
import { type Outcome, outcomeOf, call as record } from "../engine/call.ts";
import type { Checked } from "../engine/schema.ts";
import type { Task } from "../engine/task.ts";
import { fingerprint } from "../journal/fingerprint.ts";
import type { Message, ToolCall, ToolMessage } from "../journal/message.ts";
import { choices } from "../journal/nearest.ts";
import type { Trace } from "../journal/trace.ts";
import { seal, thaw } from "../journal/values.ts";
import type { Write } from "../journal/writes.ts";
import { resultText } from "../models/json.ts";
import { askApproval, denial, isGated } from "./approval.ts";
import { type ToolInvocation, through } from "./filter.ts";
import { kernelOf } from "./kernel.ts";
import type { Tool } from "./tool.ts";
import { callKey, failureMessage, resultMessage } from "./tool-message.ts";
import { checkInput, type Toolbox, type Tools, toolboxOf } from "./toolbox.ts";

/** Runs a reply's tool calls side by side, with their approvals, and gives one result for each, in call order. */
export async function runTools(
  ctx: Context,
  reply: Pick<Message, "toolCalls" | "author"> | undefined,
  tools: Tools,
): Promise<ToolMessage[]> {
  const task = ctx as Task;
  const toolCalls = seal(reply?.toolCalls, "The reply's tool calls");
  // A task may run the tools of many replies, in any order, and their ids may repeat.
  return (
    task.refuseCalls("runTools") ??
    runCalls(task, { ...reply, toolCalls }, toolboxOf(tools), `#${fingerprint(toolCalls)}`)
  );
}

export function runCalls(
  task: Task,
  { toolCalls = [], author }: Pick<Message, "toolCalls" | "author">,
  toolbox: Toolbox,
  suffix = "",
): Promise<ToolMessage[]> {
  const runs = new Array<ToolRun>(toolCalls.length);
  for (let index = 0; index < runs.length; index++) {
    runs[index] = new ToolRun(task, toolbox, toolCalls[index] as ToolCall, author, suffix);
  }
  // Most replies have one call, which needs no gathering.
  const all = runs.length === 1 ? (runs[0] as ToolRun).start() : Promise.all(runs.map(async (run) => run.start()));
  return all.then(() => runs.map(delivered));
}

const delivered = (run: ToolRun): ToolMessage => run.deliver();

/** One tool call, from the model's request to the message that answers it. */
class ToolRun {
  private readonly task: Task;
  private readonly toolbox: Toolbox;
  private readonly call: ToolCall;
  private readonly author: string | undefined;
  private readonly name: string;
  private readonly recorded: Trace | undefined;
  private readonly approval: Trace | undefined;
  /** Readers have not been told of it. */
  private readonly isNew: boolean;
  /** The input that is to run: the model's, or the one that a person saw or wrote. */
  private input: unknown;
  private gated: boolean;
  private note: string | undefined = undefined;
  private message: ToolMessage | undefined = undefined;
  private writes: readonly Write[] | undefined = undefined;

  constructor(task: Task, toolbox: Toolbox, call: ToolCall, author: string | undefined, suffix: string) {
    this.task = task;
    this.toolbox = toolbox;
    this.call = call;
    this.author = author;
    this.name = task.unique(`tool:${callKey(call)}${suffix}`);
    this.recorded = task.trace?.children?.get(this.name);
    this.approval = task.trace?.children?.get(this.approvalName);
    // A call that was once gated stays gated, whatever today's code says.
    this.gated = this.approval !== undefined;
    this.input = call.input;
    this.isNew = !this.recorded && !this.approval && !task.unclaimed;
  }

  private get approvalName(): string {
    return this.name.replace("tool", "approval");
  }

  /** Settles when it has its message. */
  start(): Promise<void> {
    const { task, call, recorded } = this;
    const tool = this.toolbox.byName.get(call.name);
    if (recorded?.result) return this.replay(outcomeOf(recorded.result));
    if (this.isNew && task.session.listening) task.send({ type: "tool-call", call });
    if (!tool) return this.refuse(`There is no tool "${call.name}". ${choices(call.name, this.toolbox.byName.keys())}`);
    const checked = checkInput(tool, call.input);
    if (checked instanceof Promise) return task.during(checked).then(this.clear.bind(this, tool));
    return this.clear(tool, checked);
  }

  /** Stages its writes, and gives its message. */
  deliver(): ToolMessage {
    if (this.writes) this.task.stage(this.writes);
    return this.message as ToolMessage;
  }

  private clear(tool: Tool, checked: Checked<unknown>): Promise<void> {
    if (checked.problem !== undefined)
      return this.refuse(`The input is not valid, so the tool was not run: ${checked.problem}.`);
    return this.gated || tool.needsApproval ? this.runIfApproved(tool, checked.value) : this.run(tool, checked.value);
  }

  private async runIfApproved(tool: Tool, value: unknown): Promise<void> {
    const { task, call, approvalName } = this;
    if (!this.gated && !this.recorded) this.gated = await task.during(isGated(tool, value, task));
    if (!this.gated) return this.run(tool, value);
    const { approved, reason, input } = await askApproval(task, approvalName, task.claim(approvalName), tool, call);
    if (!approved) return this.finish(failureMessage(call, this.author, denial(reason)), !this.approval?.answer);
    this.edit(input);
    if (input === undefined) return this.run(tool, value);
    return this.run(tool, ((await task.during(checkInput(tool, input))) as { value: unknown }).value);
  }

  private run(tool: Tool, value: unknown): Promise<void> {
    const { id, name } = this.call;
    return record(this.task, {
      name: this.name,
      title: `Tool "${name}"`,
      idempotent: tool.idempotent === true,
      about: { id, name, input: this.input },
      timeoutSeconds: tool.timeoutSeconds,
      perform: this.perform.bind(this, tool, value),
    }).then(this.conclude.bind(this));
  }

  private perform(tool: Tool, value: unknown, scope: Task): unknown {
    const isFiltered = kernelOf(scope).filters.tool.length > 0;
    return isFiltered ? this.filtered(tool, value, scope) : tool.run(value as never, scope as never);
  }

  private filtered(tool: Tool, value: unknown, scope: Task): unknown {
    const { id, name } = this.call;
    let ran = false;
    const invocation: ToolInvocation = { id, name, input: thaw(this.input), agent: scope.site.agent, ctx: scope };
    return through(kernelOf(scope).filters.tool, invocation, async ({ input }) => {
      const changed = fingerprint(seal(input, "The filtered input")) !== fingerprint(this.input);
      const checked = changed ? await checkInput(tool, input) : { value };
      if (checked.problem !== undefined) throw new Error(`A filter made the input invalid: ${checked.problem}.`);
      if (this.gated ? changed || ran : changed && (await isGated(tool, checked.value, scope))) {
        throw new Error("A filter asked for a call that no person has approved, so it was not run.");
      }
      ran = true;
      return tool.run(checked.value as never, scope as never);
    });
  }

  private async replay(outcome: Outcome): Promise<void> {
    this.task.claim(this.approvalName);
    this.task.claim(this.name);
    await this.task.turnOf(this.name);
    this.edit((this.approval?.answer?.value as { input?: unknown } | undefined)?.input);
    this.conclude(outcome);
  }

  private edit(input: unknown): void {
    if (input === undefined || fingerprint(input) === fingerprint(this.input)) return;
    this.input = seal(input, "The edited input");
    this.note = `A person changed the input of this call to ${resultText(input)} before it ran.`;
  }

  private conclude(outcome: Outcome): void {
    this.writes = outcome.writes;
    this.finish(resultMessage(this.call, this.author, outcome, this.note), outcome.fresh !== undefined);
  }

  /** Tells the model what is valid. If the call has records, they stay unclaimed, and the run is refused. */
  private async refuse(problem: string): Promise<void> {
    this.finish(failureMessage(this.call, this.author, problem), this.isNew);
  }

  private finish(result: ToolMessage, isNews: boolean): void {
    if (isNews && this.task.session.listening) this.task.send({ type: "tool-result", call: this.call, result });
    this.message = result;
  }
}
