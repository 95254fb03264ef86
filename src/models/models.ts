import { TuttiError } from "../journal/error.ts";
import { choices, nearest } from "../journal/nearest.ts";
import { callModel } from "./call.ts";
import { type Endpoint, endpointOf, type Route, type Tuning, tuningOf } from "./endpoint.ts";
import { areCurrent, env, type Readings, recordEnv } from "./env.ts";
import { embed, paint } from "./media.ts";
import { type Kind, locate } from "./providers.ts";
import { RateLimiter } from "./rate-limit.ts";
import type {
  CallHooks,
  EmbeddingModel,
  Embeddings,
  ImageModel,
  ImageOptions,
  Model,
  ModelRequest,
  ModelSpec,
  Picture,
  Reply,
  Service,
} from "./types.ts";
import type { WireEmbedder, WireModel, WirePainter } from "./wire.ts";

/** A provider's model or `provider/model`, with the options of the specs around it. */
type Choice = readonly [model: object | string, tuning: Tuning];

/** A route holds until one of these variables changes, so that a new key or address takes effect. */
interface Found {
  readonly route: Route;
  readonly readings: Readings;
}

const DEFAULT_VARIABLES = ["MODEL", "MODEL_NAME", "OPENAI_MODEL_NAME"];

/** For each kind, the service that stands in when no model is named, and a model to suggest. */
const DEFAULTS: Readonly<Record<Kind, readonly [service: string, example: string]>> = {
  languageModel: ["default", "openai/gpt-4o-mini"],
  embeddingModel: ["embedding", "openai/text-embedding-3-small"],
  imageModel: ["image", "openai/gpt-image-1"],
};

const OPENAI_NAME = /^(gpt-|o\d|chatgpt-|text-|dall-e|ft:)/;

/** A kernel's models: it finds them by name, calls them, and holds the rate limits that its runs share. */
export class Models {
  readonly #services: ReadonlyMap<string, Service>;
  /** The routes of language models, by what was given for them, so that calling one again awaits nothing else. */
  readonly #routes = new WeakMap<object, Found>();
  readonly #routesByName = new Map<string, Found>();
  readonly #named = new Map<string, Promise<object>>();
  readonly #limiters = new WeakMap<object, RateLimiter>();

  constructor(services: Readonly<Record<string, Service | undefined>> = {}) {
    const given = Object.entries(services).filter((entry): entry is [string, Service] => entry[1] !== undefined);
    this.#services = new Map(given);
  }

  /** Whether the kernel has a service of this name. */
  has(service: string): boolean {
    return this.#services.has(service);
  }

  /** One reply, after as many retries and fallbacks as it takes. */
  call(request: ModelRequest, hooks: CallHooks): Promise<Reply> {
    const route = this.#ready(request.model);
    return route ? callModel(route, request, hooks) : this.#findAndCall(request, hooks);
  }

  async #findAndCall(request: ModelRequest, hooks: CallHooks): Promise<Reply> {
    return callModel(await this.#route<WireModel>(request.model, "languageModel"), request, hooks);
  }

  /** Whether there is a model for a request that names none. */
  get hasDefault(): boolean {
    return this.has("default") || Boolean(env(DEFAULT_VARIABLES));
  }

  /** The smallest known window of a model and its fallbacks, in tokens. It gives a promise only when it must load. */
  contextWindow(model: Model | undefined): number | undefined | Promise<number | undefined> {
    const route = this.#ready(model);
    return route ? smallestWindow(route) : this.#route<WireModel>(model, "languageModel").then(smallestWindow);
  }

  /** A vector for each text. With no model, the service `embedding` is used. */
  async embed(
    model: Model<EmbeddingModel> | undefined,
    texts: readonly string[],
    signal?: AbortSignal,
  ): Promise<Embeddings> {
    return embed(await this.#route<WireEmbedder>(model, "embeddingModel"), texts, signal);
  }

  /** One picture. With no model, the service `image` is used. */
  async image(
    model: Model<ImageModel> | undefined,
    prompt: string,
    options: ImageOptions = {},
    signal?: AbortSignal,
  ): Promise<Picture> {
    return paint(await this.#route<WirePainter>(model, "imageModel"), prompt, options, signal);
  }

  #ready(model: Model | undefined): Route | undefined {
    const name = model ?? "default";
    const found = typeof name === "string" ? this.#routesByName.get(name) : this.#routes.get(name);
    return found && (found.readings.size === 0 || areCurrent(found.readings)) ? found.route : undefined;
  }

  async #route<M>(model: Service | undefined, kind: Kind): Promise<Route<M>> {
    const readings: Readings = new Map();
    const endpoints = recordEnv(readings, () =>
      this.#flatten(model ?? this.#fallback(kind), {}, []).map((choice) => this.#endpoint(choice, kind)),
    );
    const route = (await Promise.all(endpoints)) as unknown as Route;
    if (kind === "languageModel") this.#keep(model ?? "default", { route, readings });
    return route as Route<M>;
  }

  #keep(model: Service, found: Found): void {
    if (typeof model === "string") this.#routesByName.set(model, found);
    else this.#routes.set(model, found);
  }

  #fallback(kind: Kind): string {
    const [service, example] = DEFAULTS[kind];
    const name = this.has(service) ? service : kind === "languageModel" && env(DEFAULT_VARIABLES);
    if (name) return name;
    const pass = `kernel({ models: { ${service}: "${example}" } })`;
    const message =
      kind === "languageModel"
        ? `No model is configured. Set MODEL, as in MODEL=${example}, give the agent a \`model\`, or use ${pass}.`
        : `No ${service} model is configured. Name one, or use ${pass}.`;
    throw new TuttiError("MODEL_NOT_CONFIGURED", message);
  }

  /** `within` holds the services being expanded. Inside its own definition, a service's name is a model's. */
  #flatten(model: unknown, tuning: Tuning, within: readonly string[]): Choice[] {
    if (typeof model === "string") {
      if (this.has(model) && !within.includes(model)) {
        return this.#flatten(this.#services.get(model), tuning, [...within, model]);
      }
      if (model === "default" && !within.includes(model)) {
        return this.#flatten(this.#fallback("languageModel"), tuning, [...within, model]);
      }
      this.#assertNoSlip(model, within);
      return [[model, tuning]];
    }
    if (Array.isArray(model) && model.length > 0) return model.flatMap((each) => this.#flatten(each, tuning, within));
    if (typeof model === "object" && model !== null) {
      if ("specificationVersion" in model) return [[model, tuning]];
      const spec = model as ModelSpec;
      if ("model" in spec) return this.#flatten(spec.model, { ...tuningOf(spec), ...tuning }, within);
    }
    const message =
      'A model is "provider/model", the name of one of the kernel\'s models, a model from an AI SDK package such as ' +
      'openai("gpt-4o-mini"), { model, …options }, or a list of at least one of these.';
    throw new TuttiError("MODEL_NOT_CONFIGURED", message);
  }

  /** A misspelt service would otherwise be sent to OpenAI as the name of a model. */
  #assertNoSlip(name: string, within: readonly string[]): void {
    if (name.includes("/") || OPENAI_NAME.test(name) || !nearest(name, this.#services.keys())) return;
    const problem = within.includes(name)
      ? `The kernel's models name each other in a circle: ${[...within, name].join(" → ")}.`
      : `The kernel has no model ${JSON.stringify(name)}. ${choices(name, this.#services.keys())}`;
    throw new TuttiError("MODEL_NOT_CONFIGURED", `${problem} A provider's model is written "provider/model".`);
  }

  async #endpoint([choice, tuning]: Choice, kind: Kind): Promise<Endpoint<unknown>> {
    const located = typeof choice === "string" ? locate(choice, kind) : undefined;
    if (located && !this.#named.has(located.identity)) this.#named.set(located.identity, located.load());
    const model = (located ? await this.#named.get(located.identity) : choice) as object;
    const limiter = this.#limiters.get(model) ?? new RateLimiter();
    this.#limiters.set(model, limiter);
    return endpointOf(model, kind, tuning, limiter, located);
  }
}

function smallestWindow(route: Route): number | undefined {
  let least: number | undefined;
  for (let index = 0; index < route.length; index++) {
    const window = route[index]?.contextWindow;
    if (window && window < (least ?? Infinity)) least = window;
  }
  return least;
}
