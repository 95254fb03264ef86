import type { JsonSchema } from "../engine/schema.ts";
import type { AssistantMessage, FilePart, Message } from "../journal/message.ts";
import type { CallUsage } from "../journal/usage.ts";

interface ProviderModel {
  readonly specificationVersion: "v3" | "v4";
  readonly provider: string;
  readonly modelId: string;
}

/** A language model of any AI SDK provider package. It is described by shape, so the package's version is free. */
export interface LanguageModel extends ProviderModel {
  doGenerate(options: never): PromiseLike<unknown>;
  doStream(options: never): PromiseLike<unknown>;
}

/** An embedding model of any AI SDK provider package. */
export interface EmbeddingModel extends ProviderModel {
  doEmbed(options: never): PromiseLike<unknown>;
}

/** An image model of any AI SDK provider package. */
export interface ImageModel extends ProviderModel {
  readonly maxImagesPerCall: unknown;
  doGenerate(options: never): PromiseLike<unknown>;
}

/** Dollars for a million tokens. */
export interface Price {
  readonly input: number;
  readonly output: number;
  /** Input that is read from the provider's cache; the same as `input` by default. */
  readonly cached?: number | undefined;
}

/** A model with what Tutti cannot know of it. */
export interface ModelSpec<M = LanguageModel> {
  readonly model: M | string;
  readonly price?: Price | undefined;
  /** How many tokens a request and its reply may hold together. */
  readonly contextWindow?: number | undefined;
  /** Calls wait for their turn. All runs of one kernel share the allowance. */
  readonly requestsPerMinute?: number | undefined;
  readonly tokensPerMinute?: number | undefined;
  /** How often a transient fault is tried again; 3 by default. */
  readonly retries?: number | undefined;
  /** How long a stream may be silent before it counts as broken; 300 by default. */
  readonly idleSeconds?: number | undefined;
}

/** A provider's model, `provider/model` or a kernel's service name. In a list, each stands in for the one before. */
export type Model<M = LanguageModel> = M | string | ModelSpec<M> | readonly (M | string | ModelSpec<M>)[];

/** What a kernel's `models` holds under one name. */
export type Service = Model | Model<EmbeddingModel> | Model<ImageModel>;

/** Options that only one provider knows, under its name: `{ openai: { reasoningEffort: "low" } }`. */
export type ProviderOptions = Readonly<Record<string, Readonly<Record<string, unknown>>>>;

/** How a model samples its reply. */
export interface Settings {
  readonly temperature?: number | undefined;
  readonly topP?: number | undefined;
  readonly topK?: number | undefined;
  /** The most tokens that one reply may have. */
  readonly maxTokens?: number | undefined;
  readonly presencePenalty?: number | undefined;
  readonly frequencyPenalty?: number | undefined;
  readonly stopSequences?: readonly string[] | undefined;
  readonly seed?: number | undefined;
  readonly providerOptions?: ProviderOptions | undefined;
  readonly headers?: Readonly<Record<string, string>> | undefined;
}

/** A tool that the provider runs itself, as `openai.tools.webSearch()` gives. */
export interface HostedTool {
  readonly type?: string | undefined;
  readonly id?: string | undefined;
  readonly args?: unknown;
  readonly inputSchema: unknown;
}

/** What a model is told of a tool that Tutti runs. */
export interface FunctionSpec {
  readonly name: string;
  readonly description: string;
  readonly inputSchema: JsonSchema;
  readonly maxResultChars?: number | undefined;
}

export type ToolSpec = FunctionSpec | HostedTool;

/** Whether the provider runs this tool itself. */
export const isHosted = (tool: object): tool is HostedTool => (tool as HostedTool).type === "provider";

/** Whether the model may, may not or must call a tool, or which one it must call. */
export type ToolChoice = "auto" | "none" | "required" | { readonly tool: string };

/** One call of a model, in no provider's terms. */
export interface ModelRequest {
  /** Undefined means the kernel's default. */
  readonly model: Model | undefined;
  /** Whose view of `messages` the model gets, and the author of the reply. */
  readonly agent: string;
  readonly instructions?: string | undefined;
  /** Neither the list nor a message changes once it has been sent, because their projection is kept. */
  readonly messages: readonly Message[];
  /** The same array on each call saves converting it again. */
  readonly tools?: readonly ToolSpec[] | undefined;
  readonly toolChoice?: ToolChoice | undefined;
  /** Asks for a final reply whose text is JSON of this schema. The caller validates it. */
  readonly output?: JsonSchema | undefined;
  readonly settings?: Settings | undefined;
}

/** How a call reports to the run that makes it. */
export interface CallHooks {
  /** It may be costly to make, so it is read only when something has to listen to it. */
  readonly signal: AbortSignal;
  /** With it the reply is streamed. `restart` says that the earlier deltas of this type are void. */
  onDelta?: ((type: "text" | "reasoning", delta: string, restart?: true) => void | Promise<void>) | undefined;
  /** Refuses a model whose price is not known. */
  readonly needsPrice: boolean;
  /** Told the model of each attempt, as `provider/model`. */
  trying?: ((label: string) => void) | undefined;
  /** Called once for each attempt that cost something. */
  spent(usage: CallUsage): void;
  /** Hands over a view of the attempt in flight, for a cancel to record, and takes it back afterwards. */
  inFlight(attempt: InFlight | undefined): void;
}

export interface InFlight {
  soFar(): { text: string; usage: CallUsage };
}

/** What a model answered, and why it stopped. */
export interface Reply {
  readonly message: AssistantMessage;
  readonly finish: "stop" | "tool-calls" | "length" | "refused";
}

/** One vector for each text, in order. */
export interface Embeddings {
  readonly vectors: number[][];
  readonly usage: CallUsage;
  /** As `provider/model`. Vectors of different models cannot be compared. */
  readonly model: string;
}

/** What kind of picture to make. */
export interface ImageOptions {
  readonly size?: `${number}x${number}` | undefined;
  readonly aspectRatio?: `${number}:${number}` | undefined;
  readonly seed?: number | undefined;
  readonly providerOptions?: ProviderOptions | undefined;
}

/** One generated picture. */
export interface Picture {
  readonly file: FilePart & { readonly data: Uint8Array };
  readonly usage: CallUsage;
  /** As `provider/model`. */
  readonly model: string;
}
