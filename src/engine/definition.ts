/** What every builder compiles to, and all that the engine runs. */
import type { State } from "../journal/writes.ts";
import type { Field } from "./fields.ts";
import type { Outline } from "./outline.ts";
import type { Schema } from "./schema.ts";
import type { Task } from "./task.ts";

/** Where a run begins. */
export const START = "$start";
/** The end of a branch. */
export const END = "$end";

export interface NodeSpec {
  /** Gives a patch, nothing, or a promise of either. */
  run(state: State, ctx: Task): unknown;
  /** A field. With it, `run` gives the write to that field in place of a patch. */
  readonly writes?: string | undefined;
  /** How often to try again after a throw or a timeout. */
  readonly retries?: number | undefined;
  readonly timeoutSeconds?: number | undefined;
  /** A builder's bookkeeping: it is no step, counts against no limit, sends no event and is not drawn. */
  readonly quiet?: boolean | undefined;
  /** The agent that works here. Its events and usage carry the name. */
  readonly agent?: string | undefined;
  /** Its name in history, events and diagrams, where that differs from its key. */
  readonly label?: string | undefined;
}

/** All that leaves one node: to every target, to those that `pick` names, or once for each overlay of `each`. */
export interface Edge {
  readonly to: readonly string[];
  readonly pick?: ((state: State) => string | readonly string[]) | undefined;
  readonly each?: ((state: State) => readonly object[]) | undefined;
  /** How many tasks of an `each` run at once. */
  readonly concurrency?: number | undefined;
  /** What a diagram writes on the way to each target. */
  readonly labels?: Readonly<Record<string, string>> | undefined;
}

export interface Definition {
  readonly kind: "agent" | "graph" | "team" | "crew" | "flow" | "prompt";
  readonly name: string;
  readonly description?: string | undefined;
  /** Fields whose names start with `$` are the builder's own, and users do not see them. */
  readonly fields: Readonly<Record<string, Field>>;
  /** Fields that are not declared are plain ones, instead of mistakes. */
  readonly openState?: boolean | undefined;
  /** In declared order, which is the order in which the writes of parallel branches apply. */
  readonly nodes: ReadonlyMap<string, NodeSpec>;
  readonly edges: ReadonlyMap<string, Edge>;
  /** Nodes at which loops begin their rounds, outermost first, where the first one reached would be wrong. */
  readonly headers?: readonly string[] | undefined;
  /** What to draw, where the nodes and edges say too little of what the user wrote. */
  readonly outline?: Outline | undefined;
  /** The models that it is known to call, with undefined for the default one. Only `tutti check` reads them. */
  readonly models?: readonly unknown[] | undefined;
  /** `"messages"` for what takes text or messages; otherwise a schema that describes the input to models and forms. */
  readonly input: "messages" | Schema;
  /** Turns a run's input into the first patch of a turn, or a promise of it. It refuses bad input by throwing. */
  begin(input: unknown, state: State): unknown;
  /** The output of a finished run, from its state with the hidden fields in it. */
  output(state: State): unknown;
}
