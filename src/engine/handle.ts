import { TuttiError } from "../journal/error.ts";
import type { Store } from "../journal/store.ts";
import type { ResumeOptions, Run, Step, Thread, ThreadView } from "./api.ts";
import { findThread, Hold } from "./hold.ts";
import { answerQuestion, resumeTurn } from "./launch.ts";
import { checkOptions, RESUME_OPTIONS } from "./limits.ts";
import type { Binding } from "./result.ts";
import { toRun } from "./run.ts";
import { cancelThread, deleteThread, forkThread, historyOf, readThread } from "./threads.ts";
import { appendUpdate } from "./turn.ts";

/** Gives a thread that is in a store its handle. */
export function bind(parts: Omit<Binding, "thread">): Binding {
  return Object.assign(parts, { thread: new Handle(parts as Binding) });
}

/** Its parts are private, so a result that is logged or sent as JSON shows the id alone. */
export class Handle implements Thread {
  readonly id: string;
  readonly #binding: Binding;

  static bindingOf(handle: Handle): Binding {
    return handle.#binding;
  }

  constructor(binding: Binding) {
    this.id = binding.id;
    this.#binding = binding;
  }

  async read(stepId?: string): Promise<ThreadView> {
    return readThread(await this.#store(), this.id, stepId);
  }

  answer(questionId: string, value: unknown, options: ResumeOptions = {}): Run {
    return toRun((channel) =>
      answerQuestion(this.#binding, channel, [questionId, value], checkOptions(options, RESUME_OPTIONS, "answer")),
    );
  }

  resume(options: ResumeOptions = {}): Run {
    return toRun((channel) => resumeTurn(this.#binding, channel, checkOptions(options, RESUME_OPTIONS, "resume")));
  }

  async history(options?: Parameters<Thread["history"]>[0]): Promise<Step[]> {
    return historyOf(await this.#store(), this.id, options);
  }

  async fork(stepId: string, options?: Parameters<Thread["fork"]>[1]): Promise<Thread> {
    const { plan, host, store, stored, deps } = this.#binding;
    const id = await forkThread(await this.#store(), this.id, stepId, options?.id);
    return bind({ plan, host, store, stored, id, deps }).thread;
  }

  async update(patch: unknown): Promise<void> {
    const { plan, store } = this.#binding;
    const hold = await Hold.take(store, this.id, plan.definition.name);
    if (!hold)
      throw new TuttiError("THREAD_BUSY", `Thread "${this.id}" is running. Wait for it, or cancel it, then edit it.`);
    try {
      appendUpdate(plan, hold, patch);
    } catch (error) {
      await hold.release();
      throw error;
    }
    await hold.release(hold.status);
  }

  async cancel(): Promise<void> {
    const { plan, store } = this.#binding;
    // A run that has only just been started has stored nothing yet.
    if (await store.info(this.id)) await findThread(store, this.id, plan.definition.name);
    return cancelThread(store, this.id);
  }

  async delete(): Promise<void> {
    return deleteThread(await this.#store(), this.id);
  }

  /** The store, once the thread is known to be this Runnable's. */
  async #store(): Promise<Store> {
    const { plan, store } = this.#binding;
    await findThread(store, this.id, plan.definition.name);
    return store;
  }
}
