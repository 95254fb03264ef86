/**
 * A node of the engine runs once in a round, whereas a step runs for each arrival at an `or` before it. So a step
 * becomes one node for each arrival that can come beside the others.
 */
import { depthFirst } from "../engine/loops.ts";
import { ALWAYS, both, type Condition, either, exclusive } from "./condition.ts";
import { type Outlet, outletsOf, refuse, refuseUnknown, type Script, type Step } from "./script.ts";
import { alternativesOf, type Combined, describe, namesIn, or, type Trigger } from "./trigger.ts";

const MAX_COPIES = 1000;

/** A copy of a step, or of the gate that pairs the arrivals of an `and`. */
export interface Node {
  readonly key: string;
  readonly step: Step | undefined;
  /** It fires when each of these has an arrival. A start has none, another step one, and a gate one for each part. */
  readonly inlets: readonly Inlet[];
  readonly when: Condition;
  readonly origin: Origin;
  /** The nodes that it leads to, loops aside. */
  readonly next: Node[];
}

/** One way in which a value leaves a node. */
export interface Source {
  readonly node: Node;
  readonly label: string | undefined;
  /** Its name in the record of an `and`. A gate has none: it gives a record of its own. */
  readonly name: string | undefined;
  readonly when: Condition;
}

/** Sources of which at most one fires in a round. */
interface Inlet {
  readonly sources: Source[];
  readonly origin: Origin;
}

/** Which arrival it follows at each `or` before it. An `and` pairs only what followed the same ones. */
type Origin = ReadonlyMap<string, string>;

/** One `and` in the user's code. */
export interface Join {
  readonly trigger: Combined;
  /** What waits for it, in words. */
  readonly who: string;
  readonly gates: readonly Node[];
}

/** A way back to an earlier node: by an `or`, which carries a value, or by `loop`, which does not. */
export interface Back {
  readonly source: Source;
  readonly target: Node;
  readonly carries: boolean;
}

/** A node and all that follows from it, loops aside. */
export const descendants = (node: Node): Node[] => depthFirst(node, ({ next }) => next, new Set()).pre;

/** The nodes of a flow, and the ways between them. */
export class Expansion {
  /** In declared order, each gate before what waits for it. */
  readonly nodes: Node[] = [];
  readonly joins: Join[] = [];
  readonly backs: Back[] = [];
  private readonly script: Script;
  private readonly outlets: Map<string, Outlet>;
  private readonly ranks: Map<Step, number>;
  private readonly copies = new Map<Step, Node[]>();
  private readonly returns: [way: Trigger, target: Step, carries: boolean][] = [];
  private surplus = 0;

  constructor(script: Script) {
    this.script = script;
    this.outlets = new Map(script.steps.flatMap(outletsOf).map((outlet) => [outlet.name, outlet]));
    this.ranks = new Map(script.steps.map((step, rank) => [step, rank]));
    for (const { name, trigger } of script.steps) if (trigger) this.assertDeclared(trigger, `step "${name}"`);
    for (const { trigger, target } of script.loops) {
      this.assertDeclared(trigger, `the loop to "${target}"`);
      this.returns.push([trigger, this.outlet(target).step, false]);
    }
    for (const step of script.steps) this.nodes.push(...new Set(this.copiesOf(step).flatMap(withGates)));
    const backs = this.returns.map(([way, target]) => this.inletsOf(way, `the loop to "${target.name}"`));
    for (const [index, [way, target, carries]] of this.returns.entries()) {
      for (const source of backs[index]?.flatMap((inlet) => inlet.sources) ?? []) {
        this.goBack(source, way, target, carries);
      }
    }
  }

  private assertDeclared(trigger: Trigger, who: string): void {
    for (const name of namesIn(trigger)) if (!this.outlets.has(name)) refuseUnknown(this.script, who, name);
  }

  private outlet(name: string): Outlet {
    return this.outlets.get(name) as Outlet;
  }

  private stepsIn(trigger: Trigger | undefined): Step[] {
    return trigger === undefined ? [] : namesIn(trigger).map((name) => this.outlet(name).step);
  }

  private copiesOf(step: Step): Node[] {
    let copies = this.copies.get(step);
    if (copies) return copies;
    const ways = step.trigger === undefined ? [] : alternativesOf(step.trigger);
    const onward = ways.filter((way) => !this.closesLoop(way, step));
    for (const way of ways) if (!onward.includes(way)) this.returns.push([way, step, true]);
    const who = `step "${step.name}"`;
    const inlets = ways.length === 0 ? [[]] : this.inletsOf(or(...new Set(onward)), who).map((inlet) => [inlet]);
    this.count(inlets.length - 1, who);
    copies = inlets.map((own, index) => nodeOf(index === 0 ? step.name : `$${index + 1}:${step.name}`, step, own));
    this.copies.set(step, copies);
    return copies;
  }

  /** Whether `way` names a later step that follows from `step`. */
  private closesLoop(way: Trigger, step: Step): boolean {
    const later = this.stepsIn(way).filter((source) => Number(this.ranks.get(source)) >= Number(this.ranks.get(step)));
    const seen = new Set<Step>();
    for (const source of later) depthFirst(source, ({ trigger }) => this.stepsIn(trigger), seen);
    return seen.has(step);
  }

  /** One inlet for each time that `trigger` can fire in a round. */
  private inletsOf(trigger: Trigger, who: string): Inlet[] {
    if (typeof trigger === "string") {
      const { step, label } = this.outlet(trigger);
      return this.copiesOf(step).map((node) => inletFrom(node, label, trigger));
    }
    // The copies after an `or` stand in the order of the steps that they follow, so that writes join as declared.
    const rank = (part: Trigger): number => Math.max(...this.stepsIn(part).map((step) => Number(this.ranks.get(step))));
    const ordered = trigger.kind === "or" ? trigger.parts.toSorted((a, b) => rank(a) - rank(b)) : trigger.parts;
    const parts = ordered.map((part) => this.inletsOf(part, who));
    if (trigger.kind === "and") return this.pair(trigger, parts, who).map((gate) => inletFrom(gate));
    return parts.length === 1 ? parts.flat() : merge(parts.flat(), trigger.parts.map(describe).sort().join());
  }

  private pair(trigger: Combined, parts: readonly Inlet[][], who: string): Node[] {
    let sets: Inlet[][] = [[]];
    for (const part of parts) {
      const before = sets.length;
      sets = sets.flatMap((set) => part.filter((inlet) => pairsWith(set, inlet)).map((inlet) => [...set, inlet]));
      this.count(sets.length - before, who);
    }
    const gates = sets.map((inlets, index) => nodeOf(`$and${this.joins.length}.${index}`, undefined, inlets));
    this.joins.push({ trigger, who, gates });
    return gates;
  }

  private goBack(source: Source, way: Trigger, step: Step, carries: boolean): void {
    const targets = this.copiesOf(step).filter((copy) => descendants(copy).includes(source.node));
    if (targets.length === 0) {
      refuse(
        this.script,
        `${describe(way)} leads back to "${step.name}", but can fire without following from it. ` +
          "Go back to a step that always comes before it.",
      );
    }
    if (!source.node.step) this.nodes.push(...withGates(source.node).filter((gate) => !this.nodes.includes(gate)));
    for (const target of targets) this.backs.push({ source, target, carries });
  }

  private count(copies: number, who: string): void {
    this.surplus += copies;
    if (this.surplus <= MAX_COPIES) return;
    refuse(
      this.script,
      `or() repeats what follows it for each arrival, and by ${who} that makes more than ${MAX_COPIES} repeats. ` +
        "Collect the branches with and(), or move what follows into a flow of its own and call it with ctx.run.",
    );
  }
}

function nodeOf(key: string, step: Step | undefined, inlets: readonly Inlet[]): Node {
  const when = inlets.map(({ sources }) => sources.map((source) => source.when).reduce(either)).reduce(both, ALWAYS);
  const node: Node = {
    key,
    step,
    inlets,
    when,
    origin: new Map(inlets.flatMap(({ origin }) => [...origin])),
    next: [],
  };
  for (const earlier of new Set(sourcesOf(node).map((source) => source.node))) earlier.next.push(node);
  return node;
}

/** All that can arrive at a node. */
export const sourcesOf = (node: Node): Source[] => node.inlets.flatMap((inlet) => inlet.sources);

const withGates = (node: Node): Node[] => [
  ...sourcesOf(node).flatMap((source) => (source.node.step ? [] : withGates(source.node))),
  node,
];

function inletFrom(node: Node, label?: string, name?: string): Inlet {
  const when = label === undefined ? node.when : both(node.when, new Map([[node, [label]]]));
  return { sources: [{ node, label, name, when }], origin: node.origin };
}

/** The inlets of an `or`. Those that exclude each other, as the labels of one router do, need no copy each. */
function merge(inlets: readonly Inlet[], name: string): Inlet[] {
  const merged: Inlet[] = [];
  for (const { sources, origin } of inlets) {
    const fits = (other: Inlet): boolean =>
      other.sources.every((a) => sources.every((b) => exclusive(a.when, b.when))) && same(origin, other.origin);
    const home = merged.find(fits);
    if (home) home.sources.push(...sources);
    else merged.push({ sources: [...sources], origin });
  }
  if (merged.length === 1) return merged;
  return merged.map(({ sources, origin }) => {
    const arrival = JSON.stringify(sources.map((source) => source.name).sort());
    return { sources, origin: new Map([...origin, [name, arrival]]) };
  });
}

/** What follows no `or` pairs with anything, which spares a wide `and` the test of each part against each other. */
const pairsWith = (set: readonly Inlet[], { origin }: Inlet): boolean =>
  origin.size === 0 || set.every((other) => agree(other.origin, origin));

const agree = (first: Origin, second: Origin): boolean =>
  [...first].every(([name, arrival]) => (second.get(name) ?? arrival) === arrival);

const same = (first: Origin, second: Origin): boolean =>
  first.size === second.size && [...first].every(([name, arrival]) => second.get(name) === arrival);
