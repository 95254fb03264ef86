import { addressPart } from "../journal/entries.ts";
import { type Opening, prepared } from "./begin.ts";
import { type Definition, type Edge, END, type NodeSpec, START } from "./definition.ts";
import { type Loop, peelLoops } from "./loops.ts";
import { type Slot, slotOf } from "./patch.ts";
import { validate } from "./validate.ts";

/** A node, the start, or the latch of a loop. */
export interface Vertex {
  readonly index: number;
  readonly name: string;
  /** The start of its tasks' addresses. */
  readonly key: string;
  /** How errors name it. */
  readonly title: string;
  /** Its place in the declared order. */
  readonly rank: number;
  readonly spec: NodeSpec | undefined;
  readonly edge: Edge | undefined;
  /** Where an arrival for each target of its edge goes: to that node, or to the latch of the loop that it heads. */
  readonly targets: Map<string, Vertex>;
  /** For each target, the route that leads to it alone. The journal keeps every route, so they share these. */
  readonly routes: ReadonlyMap<unknown, readonly string[]>;
  /** The vertices that wait for it to finish, or to be passed over. */
  readonly releases: Vertex[];
  /** For a latch: where the next round begins, and how many vertices each member of the loop then waits for. */
  round: { readonly header: Vertex; readonly members: number[]; readonly waits: number[] } | undefined;
}

/** A definition with all that can be worked out before a run. */
export interface Plan {
  readonly definition: Definition;
  /** Its path as the outermost run. */
  readonly path: readonly string[];
  readonly start: Vertex;
  /** How many vertices each one waits for at first. */
  readonly waits: readonly number[];
  readonly slots: ReadonlyMap<string, Slot>;
  /** What a run on a new thread has before its input, and how errors name that input. */
  readonly initial: Opening;
  readonly inputTitle: string;
  readonly hasReducers: boolean;
  /** The name of the field that holds the messages. */
  readonly transcript: string | undefined;
}

const plans = new WeakMap<Definition, Plan>();

/** Checks and compiles a definition, once. */
export function planOf(definition: Definition): Plan {
  return plans.get(definition) ?? compile(definition);
}

function compile(definition: Definition): Plan {
  const fields = Object.entries(definition.fields);
  const wiring = wire(definition, validate(definition));
  const slots = new Map(fields.map(([name, field]) => [name, slotOf(name, field)]));
  const plan: Plan = {
    definition,
    path: Object.freeze([definition.name]),
    ...wiring,
    slots,
    initial: prepared({ slots }),
    inputTitle: `The input of "${definition.name}"`,
    hasReducers: fields.some(([, field]) => field.reducer),
    transcript: fields.find(([, field]) => field.transcript)?.[0],
  };
  plans.set(definition, plan);
  return plan;
}

function wire(definition: Definition, names: readonly string[]): Pick<Plan, "start" | "waits"> {
  const indexes = new Map(names.map((name, index) => [name, index]));
  const indexOf = (name: string): number => indexes.get(name) as number;
  const targets = names.map((name) => definition.edges.get(name)?.to.filter((target) => target !== END) ?? []);
  const out = targets.map((list) => list.map(indexOf));
  const loops = peelLoops(out, definition.headers?.map(indexOf) ?? []);
  const ranks = new Map([...definition.nodes.keys()].map((name, rank) => [name, rank]));
  const vertices = out.map((_, index) => vertexOf(definition, index, names[index] ?? "", ranks));
  const at = (index: number): Vertex => vertices[index] as Vertex;
  const rounds = new Map([...new Set(loops)].map((loop) => [loop, new Map<number, number>()]));

  const waits = out.map(() => 0);
  const wired = new Set<number>();
  for (const [from, list] of out.entries()) {
    for (const [position, to] of list.entries()) {
      at(from).targets.set(targets[from]?.[position] as string, at(to));
      // A loop can send more down an edge that leaves it until its last round is over, so the target waits for that.
      let source = from;
      let around = loops[from];
      for (; around && !contains(around, loops[to]); around = around.parent) source = around.latch;
      if (wired.has(source * out.length + to)) continue;
      wired.add(source * out.length + to);
      at(source).releases.push(at(to));
      waits[to] = (waits[to] as number) + 1;
      for (; around; around = around.parent) {
        const again = rounds.get(around);
        again?.set(to, (again.get(to) ?? 0) + 1);
      }
    }
  }
  for (const [loop, again] of rounds) {
    if (loop)
      at(loop.latch).round = { header: at(loop.header), members: [...again.keys()], waits: [...again.values()] };
  }
  return { start: at(0), waits };
}

function vertexOf({ nodes, edges }: Definition, index: number, name: string, ranks: Map<string, number>): Vertex {
  const spec = nodes.get(name);
  return {
    index,
    name,
    key: `${addressPart(name)}#`,
    title: name === START ? "START" : `Node "${spec?.label ?? name}"`,
    rank: ranks.get(name) ?? -1,
    spec,
    edge: edges.get(name),
    targets: new Map(),
    routes: new Map(edges.get(name)?.to.map((target) => [target, [target]])),
    releases: [],
    round: undefined,
  };
}

function contains(loop: Loop, inner: Loop | undefined): boolean {
  for (let around = inner; around; around = around.parent) if (around === loop) return true;
  return false;
}
