import type { Ending, Entry, Fragment, Limits, ListDelta, Question, StateEntry } from "./entries.ts";
import { UPDATE } from "./entries.ts";
import { walk } from "./lineage.ts";
import { pushed } from "./pushed.ts";
import { Trace } from "./trace.ts";
import { addCall, addUsage, noUsage, type Usage } from "./usage.ts";
import { thaw } from "./values.ts";
import { Draft, EMPTY, type State, type Write } from "./writes.ts";

/** Most turns have none of these, and share the empty ones. */
const NO_QUESTIONS: ReadonlyMap<string, Question> = new Map();
const NO_LIMITS: Readonly<Limits> = {};
const NONE: readonly never[] = [];

/** The current turn, which is all that a run needs in detail. */
export class Turn {
  readonly entries: Entry[] = [];
  /** The position of the first of `entries`. */
  readonly offset: number;
  /** The positions of edits made by `thread.update`. */
  updates: number[] | undefined = undefined;
  readonly usage: Usage = noUsage();
  limits = NO_LIMITS;
  steps = 0;
  ms = 0;
  private asked: Map<string, Question> | undefined;
  private index: Trace | undefined;
  private indexed = 0;

  constructor(offset: number) {
    this.offset = offset;
  }

  /** Open questions, by the address of the call that asks. */
  get questions(): ReadonlyMap<string, Question> {
    return this.asked ?? NO_QUESTIONS;
  }

  ask(call: string, question: Question): void {
    this.asked ??= new Map();
    this.asked.set(call, question);
  }

  settle(call: string): void {
    this.asked?.delete(call);
  }

  /** The turn's records by address. It is built on demand, so a run that is never resumed does not pay for it. */
  trace(): Trace {
    this.index ??= new Trace(this.offset);
    for (; this.indexed < this.entries.length; this.indexed++) {
      this.index.add(this.entries[this.indexed] as Entry, this.offset + this.indexed);
    }
    return this.index;
  }
}

/** What a thread's entries add up to. It runs none of the user's code. */
export class Fold {
  length = 0;
  turnNumber = 0;
  turn = new Turn(0);
  /** How the last run ended. Undefined while one runs, and after a crash. */
  ending: Ending | undefined;
  fragments: readonly Fragment[] = NONE;
  transcript: string | undefined;
  messageCount = 0;
  /** The messages of the latest request in each lane: an entry's `lane`, or else its agent. */
  readonly requests = new Map<string, unknown[]>();
  /** The state at the start of the turn. */
  private before = new Draft(EMPTY);
  private current: State | undefined = EMPTY;
  /** The usage of the turns before this one. */
  private earlier: Usage | undefined;

  /** The usage of the whole thread, as a copy. */
  get usage(): Usage {
    return addUsage(this.earlier ? thaw(this.earlier) : noUsage(), this.turn.usage);
  }

  entryAt(position: number): StateEntry {
    return this.turn.entries[position - this.turn.offset] as StateEntry;
  }

  apply(entry: Entry): number {
    const { type } = entry;
    if (type === "turn") this.beginTurn(entry.transcript);
    const { turn } = this;
    const position = this.length++;
    turn.entries.push(entry);
    if (type === "step" && entry.node === UPDATE) turn.updates = pushed(turn.updates, position);
    else if (this.ending && type !== "fields") {
      this.ending = undefined;
      this.fragments = NONE;
    }
    switch (type) {
      case "step":
      case "write":
      case "join":
      case "gather":
        if (type === "step" && !entry.item && entry.node !== UPDATE) turn.steps++;
        if (entry.nested) break;
        this.current = undefined;
        this.messageCount = this.countAfter(entry.data);
        break;
      case "usage":
        addCall(turn.usage, entry.agent, entry.usage);
        this.noteRequest(entry.lane ?? entry.agent, entry.data);
        break;
      case "question":
        turn.ask(entry.call, entry.data);
        break;
      case "answer":
      case "withdraw":
        turn.settle(entry.call);
        break;
      case "fields":
        this.before.applyAll(entry.data);
        this.current = undefined;
        break;
      case "limits":
        turn.limits = turn.limits === NO_LIMITS ? entry.data : { ...turn.limits, ...entry.data };
        break;
      case "end":
        this.ending = entry.ending;
        this.fragments = entry.data ?? NONE;
        turn.ms += entry.ms;
        break;
      case "snapshot":
        this.turn = new Turn(this.length);
        this.turnNumber = entry.turn;
        this.current = entry.data.state;
        this.before = new Draft(entry.data.state);
        this.earlier = thaw(entry.data.usage);
        this.requests.clear();
    }
    return position;
  }

  /** The length of the transcript once `writes` are applied. */
  countAfter(writes: readonly Write[]): number {
    let count = this.messageCount;
    if (this.transcript === undefined) return count;
    for (let index = 0; index < writes.length; index++) {
      const { 0: op, 1: path, 2: value } = writes[index] as Write;
      if (path[0] === this.transcript) count = (op === "append" ? count : 0) + (value as unknown[]).length;
    }
    return count;
  }

  /** The state with every finished step in it, as if all branches met now. */
  state(): State {
    this.current ??= this.replay(this.heads(), new Draft(this.startState())).finish();
    return this.current;
  }

  /** Takes the state from a run that has just worked it out. */
  remember(state: State): void {
    this.current = state;
  }

  startState(): State {
    return this.before.finish();
  }

  /** The state just after the entry at `position`, with its ancestors' writes only. */
  stateAt(position: number): State {
    const start = this.entryAt(position).nested ? EMPTY : this.startState();
    return this.replay([position], new Draft(start)).finish();
  }

  /** The ends of the thread's own branches, in declared order. */
  heads(): number[] {
    const heads = new Set<number>();
    this.turn.entries.forEach((entry, index) => {
      if (!("parents" in entry) || entry.nested) return;
      for (const parent of entry.parents) heads.delete(parent);
      heads.add(this.turn.offset + index);
    });
    return [...heads].sort((a, b) => {
      const [first, second] = [this.entryAt(a), this.entryAt(b)];
      return first.rank - second.rank || (first.item ?? 0) - (second.item ?? 0);
    });
  }

  /** How `messages` differ from the lane's previous request. Usually they only add to it. */
  requestDelta(lane: string, messages: readonly unknown[]): ListDelta {
    const previous: readonly unknown[] = this.requests.get(lane) ?? NONE;
    const skip = Math.max(0, previous.indexOf(messages[0]));
    let keep = 0;
    while (keep < messages.length && previous[skip + keep] === messages[keep]) keep++;
    const add = new Array<unknown>(messages.length - keep);
    for (let index = 0; index < add.length; index++) add[index] = messages[keep + index];
    return { skip, keep, add };
  }

  private noteRequest(lane: string, { skip, keep, add }: ListDelta): void {
    let messages = this.requests.get(lane);
    if (!messages) {
      messages = [];
      this.requests.set(lane, messages);
    }
    if (messages.length !== skip + keep) messages.length = skip + keep;
    if (skip > 0) messages.splice(0, skip);
    for (let index = 0; index < add.length; index++) messages.push(add[index]);
  }

  private beginTurn(transcript: string | undefined): void {
    if (this.turn.entries.length > 0) this.endTurn();
    this.turnNumber++;
    this.transcript = transcript;
    const messages = transcript === undefined ? undefined : this.before.get(transcript);
    this.messageCount = Array.isArray(messages) ? messages.length : 0;
  }

  private endTurn(): void {
    // One draft runs through all the turns of a load, so a transcript is not copied once for each.
    if (this.current) this.before = new Draft(this.current);
    else this.replay(this.heads(), this.before);
    this.earlier = addUsage(this.earlier ?? noUsage(), this.turn.usage);
    this.turn = new Turn(this.length);
  }

  private replay(heads: readonly number[], draft: Draft): Draft {
    for (const position of walk(heads, this)) draft.applyAll(this.entryAt(position).data);
    return draft;
  }
}
