/** A crew's agents at work on one run's inputs: who takes a task, and how they hand work to each other. */
import { agent } from "../agent/agent.ts";
import type { AgentConfig } from "../agent/agent-config.ts";
import { type MessagesInput, toMessages } from "../agent/messages.ts";
import { getReply } from "../agent/reply.ts";
import type { Tool } from "../agent/tool.ts";
import { NO_TOOLS } from "../agent/toolbox.ts";
import type { Context } from "../engine/api.ts";
import { call } from "../engine/call.ts";
import type { Task } from "../engine/task.ts";
import { TuttiError } from "../journal/error.ts";
import { instructionsOf, MANAGER, paragraphs, requestOf, rosterOf } from "./briefs.ts";
import type { CrewAgent, CrewConfig, CrewTask } from "./config.ts";
import type { Inputs } from "./placeholders.ts";

const MAX_ITER = 25;
const GUARDRAIL_RETRIES = 3;

/** An agent with its name. */
export type Member = readonly [name: string, agent: CrewAgent];

/** Every task asks for its crew's workers, so they are listed once. */
const rosters = new WeakMap<CrewConfig, readonly Member[]>();

/** The agents that do tasks, which is all but the manager. */
export function workersOf(config: CrewConfig): readonly Member[] {
  const workers = rosters.get(config) ?? Object.entries(config.agents).filter(([name]) => name !== config.manager);
  rosters.set(config, workers);
  return workers;
}

/** Who answers for a task. Undefined when a model has to pick. */
export function leadOf(config: CrewConfig, task: CrewTask): Member | undefined {
  const { agents, process, manager } = config;
  const workers = workersOf(config);
  const name = process === "hierarchical" ? manager : task.agent;
  if (name !== undefined) return [name, agents[name] as CrewAgent];
  if (process !== "hierarchical") return workers.length === 1 ? workers[0] : undefined;
  // The first agent's model is one that the crew is known to need, where a default one may not be set.
  return [Object.hasOwn(agents, "manager") ? "crew manager" : "manager", { ...MANAGER, model: workers[0]?.[1].model }];
}

/** Those to whom the lead of a task may hand work. */
export function coworkersOf(config: CrewConfig, task: CrewTask, [name, { allowDelegation }]: Member): Member[] {
  const { agents, process } = config;
  if (process !== "hierarchical" && !allowDelegation) return [];
  if (process === "hierarchical" && task.agent !== undefined && task.agent !== name)
    return [[task.agent, agents[task.agent] as CrewAgent]];
  return workersOf(config).filter(([other]) => other !== name);
}

/** Has a model choose the agent for a task. One that names nobody is asked again, and then overruled. */
export async function pick(ctx: Task, config: CrewConfig, name: string, inputs: Inputs): Promise<Member> {
  const workers = workersOf(config);
  const names = workers.map(([each]) => each);
  const perform = (scope: Task): Promise<unknown> =>
    getReply(scope, {
      name: "model",
      agent: config.name,
      lane: `${config.name}/${name}`,
      model: workers[0]?.[1].model,
      instructions: `Choose the agent best suited to the user's task. Do not do it.\n${rosterOf(workers, inputs)}`,
      messages: toMessages(requestOf(config.tasks[name] as CrewTask, inputs), "The task"),
      toolbox: NO_TOOLS,
      output: closed({ agent: { type: "string", enum: names } }),
      silent: true,
    }).then(
      ({ output }) => (output as { agent: string }).agent,
      (thrown) => (thrown instanceof TuttiError && thrown.code === "INVALID_OUTPUT" ? null : Promise.reject(thrown)),
    );
  const outcome = await call(ctx, {
    name: ctx.unique("pick"),
    title: "The choice of agent",
    idempotent: true,
    perform,
  });
  const chosen = workers.find(([each]) => each === ctx.unwrap("pick", outcome));
  // People tend to write their agents in the order of their tasks.
  const member = chosen ?? ((workers[Object.keys(config.tasks).indexOf(name)] ?? workers[0]) as Member);
  ctx.emit({ task: name, agent: member[0], ...(!chosen && { fallback: true }) });
  return member;
}

/** One attempt of `lead` at a task, with its delegations and its guardrails. */
export function attempt(ctx: Task, config: CrewConfig, task: CrewTask, lead: Member, messages: MessagesInput) {
  const inputs = ctx.state.inputs as Inputs;
  // Under a manager, a task's tools are for those who do the work.
  const [own, theirs] = config.process === "hierarchical" ? [undefined, task.tools] : [task.tools, undefined];
  const coworkers = coworkersOf(config, task, lead).map(([name, each]): Member => {
    return [name, { ...each, tools: theirs ?? each.tools }];
  });
  return work(ctx, lead, inputs, messages, {
    tools: [...(own ?? lead[1].tools ?? []), ...delegation(coworkers, inputs)],
    output: task.output,
    guardrails: { output: task.guardrails as never, retries: task.guardrailMaxRetries ?? GUARDRAIL_RETRIES },
  });
}

async function work(ctx: Task, member: Member, inputs: Inputs, messages: MessagesInput, extra?: Partial<AgentConfig>) {
  const [name, { model, settings, tools, plugins, maxIter = MAX_ITER, maxExecutionTime }] = member;
  const instructions = instructionsOf(...member, inputs);
  const worker = agent({ name, model, settings, instructions, tools, plugins, maxRounds: maxIter, ...extra });
  if (maxExecutionTime === undefined) return ctx.run(worker, messages);
  const record = ctx.unique("timed");
  const timed = { name: record, title: `Agent "${name}"`, idempotent: true, timeoutSeconds: maxExecutionTime };
  return ctx.unwrap(record, await call(ctx, { ...timed, perform: (scope) => scope.run(worker, messages) }));
}

/** A coworker gets no such tools in turn, so work cannot go round in a circle. */
function delegation(coworkers: readonly Member[], inputs: Inputs): Tool[] {
  if (coworkers.length === 0) return [];
  const make = (name: string, what: string, purpose: string): Tool => ({
    name,
    description: `${purpose} Your coworkers:\n${rosterOf(coworkers, inputs)}`,
    input: closed(
      {
        coworker: { type: "string", enum: coworkers.map(([each]) => each) },
        [what]: { type: "string" },
        context: { type: "string", description: "All that they need to know. They see nothing that you have seen." },
      },
      ["coworker", what],
    ),
    idempotent: true,
    run(given: Record<string, string>, ctx: Context) {
      const member = coworkers.find(([each]) => each === given.coworker) as Member;
      const message = paragraphs(given.context && `Context: ${given.context}`, `Your ${what}: ${given[what]}`);
      return work(ctx as Task, member, inputs, message);
    },
  });
  return [
    make("delegate_work", "task", "Has a coworker do a piece of work, and gives the result."),
    make("ask_question", "question", "Asks a coworker a question, and gives the answer."),
  ];
}

/** The JSON Schema of an object with these properties and no others. */
export const closed = (properties: object, required = Object.keys(properties)): Record<string, unknown> => {
  return { type: "object", properties, required, additionalProperties: false };
};
