import { TuttiError } from "../journal/error.ts";
import { choices } from "../journal/nearest.ts";
import { type Definition, type Edge, END, type NodeSpec, START } from "./definition.ts";
import { depthFirst } from "./loops.ts";

/** Refuses a definition that cannot run. Gives `START` and the nodes in depth-first order. */
export function validate(definition: Definition): string[] {
  const { kind, name, fields, nodes, edges } = definition;
  if (typeof name !== "string" || name.trim() === "") {
    throw new TuttiError("INVALID_DEFINITION", `Every ${kind} needs a \`name\`. Its threads are stored under it.`);
  }
  const refuse = (problem: string | undefined): void => {
    if (problem) throw new TuttiError("INVALID_DEFINITION", `In ${kind} "${name}", ${problem}`);
  };
  for (const [key, field] of Object.entries(fields)) {
    if (typeof field?.op !== "string") refuse(`state.${key} is not a field. Write field(initial) or field.list().`);
  }
  for (const [node, spec] of nodes) refuse(nodeProblem(node, spec));
  for (const [source, edge] of edges) refuse(edgeProblem(source, edge, nodes));
  if (!edges.has(START)) refuse("nothing leads from START. Add [START]: followed by the first node to `edges`.");
  const reached = new Set([END]);
  const order = depthFirst(START, (node) => edges.get(node)?.to ?? [], reached).pre;
  for (const node of nodes.keys()) {
    if (!reached.has(node)) refuse(`node "${node}" is unreachable from START. Add an edge to it, or remove it.`);
  }
  return order;
}

function nodeProblem(node: string, { run, retries = 0, timeoutSeconds = 1 }: NodeSpec): string | undefined {
  if (typeof run !== "function") return `node "${node}" must be a function, or an object with a \`run\` function.`;
  if (!Number.isInteger(retries) || retries < 0) return `\`retries\` of node "${node}" must be a whole number from 0.`;
  return timeoutSeconds > 0 ? undefined : `\`timeoutSeconds\` of node "${node}" must be above 0.`;
}

function edgeProblem(source: string, edge: Edge, nodes: Definition["nodes"]): string | undefined {
  const { to, pick, each, concurrency = 1 } = edge;
  const from = `the edge from ${source === START ? "START" : `"${source}"`}`;
  if (source !== START && !nodes.has(source)) {
    return `an edge leaves "${source}", which is not a node. ${choices(source, nodes.keys())}`;
  }
  if (to.length === 0) return `${from} has no target. List the nodes that it can lead to in \`to\`, or END.`;
  for (const target of to) {
    if (target === END || nodes.has(target)) continue;
    return `${from} leads to ${JSON.stringify(target)}, which is not a node. ${choices(String(target), nodes.keys())}`;
  }
  if ([pick, each].some((given) => given !== undefined && typeof given !== "function") || (pick && each)) {
    return `${from} takes one function: \`pick\` or \`each\`.`;
  }
  if (each && (to.length > 1 || to[0] === END)) return `${from} has \`each\`, so \`to\` must name one node.`;
  if (edge.concurrency !== undefined && !each) return `${from} has \`concurrency\`, which only an \`each\` takes.`;
  return concurrency >= 1 ? undefined : `\`concurrency\` on ${from} must be 1 or more.`;
}

/** Refuses an option that does not exist: a misspelt one would otherwise be ignored in silence. */
export function assertKnown(
  options: object,
  known: readonly string[],
  what: string,
  code: "INVALID_DEFINITION" | "INVALID_INPUT" = "INVALID_DEFINITION",
): void {
  if (typeof options !== "object" || options === null)
    throw new TuttiError(code, `${what} takes an object of options.`);
  for (const key in options) {
    if (!known.includes(key) && Object.hasOwn(options, key))
      throw new TuttiError(code, `${what} has no option "${key}". ${choices(key, known)}`);
  }
}
