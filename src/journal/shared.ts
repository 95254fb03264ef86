/**
 * Shared objects are sealed ones that keep their identity, so that the journal stores each once however often it is
 * written. The mark is a private field, which no comparison or copy sees. A `WeakSet` would do the same, but every
 * message would then outlive the garbage collector's cheap passes.
 */

class Itself {
  constructor(target: object) {
    // biome-ignore lint/correctness/noConstructorReturn: this is what puts the subclass's field on `target`.
    return target;
  }
}

/** One value that a `Memo` keeps on a shared object. An object has few, so they form a list. */
interface Note {
  readonly memo: object;
  value: unknown;
  readonly next: Note | undefined;
}

class Mark extends Itself {
  #notes: Note | undefined;

  static isOn(target: object): boolean {
    return #notes in target;
  }

  static noteOn(target: object, memo: object): Note | undefined {
    let note = (target as Mark).#notes;
    while (note && note.memo !== memo) note = note.next;
    return note;
  }

  static addNote(target: object, memo: object, value: unknown): void {
    (target as Mark).#notes = { memo, value, next: (target as Mark).#notes };
  }
}

export const isShared: (value: object) => boolean = Mark.isOn;

/** Marks a new object, before it is frozen. All that it holds must be sealed. */
export const markShared = <T extends object>(target: T): T => new Mark(target) as unknown as T;

/** Marks a new object and freezes it, where it needs no copy because all that it holds is sealed. */
export const freezeShared = <T extends object>(target: T): Readonly<T> => Object.freeze(markShared(target));

/** A `WeakMap` for what is worked out from messages, which keeps its values on those that are shared. */
export class Memo<Value> {
  private readonly others = new WeakMap<object, Value | undefined>();

  get(key: object): Value | undefined {
    return isShared(key) ? (Mark.noteOn(key, this)?.value as Value | undefined) : this.others.get(key);
  }

  set(key: object, value: Value | undefined): void {
    if (!isShared(key)) return void this.others.set(key, value);
    const note = Mark.noteOn(key, this);
    if (note) note.value = value;
    else Mark.addNote(key, this, value);
  }
}
