/** Reads Semantic Kernel's prompt files into a prompt's config, and finds all that is wrong with them. */
import { basename, dirname, join, parse, resolve } from "node:path";
import { type Entry, readEntry, readText } from "../crew/files/entry.ts";
import { namesIn } from "../crew/files/locate.ts";
import type { Problem } from "../crew/files/problem.ts";
import { TuttiError } from "../journal/error.ts";
import { choices } from "../journal/nearest.ts";
import { compile } from "./compile.ts";
import { FORMATS, type Format, type PromptConfig, type Variable } from "./config.ts";
import { readExecution, schemaIn } from "./read-settings.ts";
import { Spellings, spelling, type Template, TemplateError } from "./template.ts";

const KEYS = [
  ...["name", "description", "template", "template_format", "input_variables", "execution_settings", "output_variable"],
  ...["schema", "type", "completion", "input", "default_services", "models", "allow_dangerously_set_content"],
];
const VARIABLE_KEYS = ["name", "description", "default", "defaultValue", "is_required", "json_schema", "type"];

/** A template, and where it is written. */
interface Text {
  readonly source: string;
  readonly file: string;
  readonly firstLine: number;
}

/** Whether a file's name is that of a YAML file. */
export const isYaml = (name: string): boolean => /\.ya?ml$/i.test(name);
/** Whether a file's name is that of the template in a prompt's folder. */
export const isTemplate = (name: string): boolean => name.toLowerCase() === "skprompt.txt";

/** `path` is a YAML file, a folder with `skprompt.txt` or with one YAML file, or a file of the pair. */
export async function readPrompt(path: string, problems: Problem[]): Promise<PromptConfig | undefined> {
  if (isYaml(path)) return fromYaml(path, problems);
  const folder = isTemplate(basename(path)) || /^config\.json$/i.test(basename(path)) ? dirname(path) : path;
  const names = await namesIn(folder);
  const template = names.find(isTemplate);
  const [yaml, ...others] = names.filter(isYaml);
  if (!template && yaml && others.length === 0) return fromYaml(join(folder, yaml), problems);
  if (!template) {
    const message = `There is no single prompt at ${path}. Name a YAML file, or a folder with skprompt.txt.`;
    throw new TuttiError("INVALID_INPUT", message);
  }
  const file = join(folder, template);
  const settings = names.find((name) => name.toLowerCase() === "config.json");
  const root = settings ? await readEntry(join(folder, settings), problems) : undefined;
  const source = await readText(file, problems);
  if (source === undefined) return undefined;
  return configOf(basename(resolve(folder)), root, { source, file, firstLine: 1 }, problems);
}

async function fromYaml(file: string, problems: Problem[]): Promise<PromptConfig | undefined> {
  const root = await readEntry(file, problems);
  if (!root) return undefined;
  const entry = root.get("template");
  if (typeof entry.value !== "string") {
    return entry.error('A prompt needs a "template" of text. Write it under "template: |".');
  }
  // A template of several lines is a block, which starts below its key.
  const firstLine = entry.line + Number(entry.value.includes("\n"));
  return configOf(parse(file).name, root, { source: entry.value, file, firstLine }, problems);
}

async function configOf(name: string, root: Entry | undefined, text: Text, problems: Problem[]) {
  root?.allow(KEYS);
  const format = root ? formatOf(root.get("template_format")) : "semantic-kernel";
  const template = format && (await parseTemplate(text, format, problems));
  const variables = root ? readVariables(root, template) : {};
  const execution = root && readExecution(root);
  if (!template) return undefined;
  const declared = Object.keys(variables);
  const inTemplate = new Spellings(template.variables);
  const known = new Spellings(declared);
  // Semantic Kernel leaves a missing value blank. A file that rightly lists what it needs is taken to rely on that.
  const isListed = declared.length > 0 && declared.every((each) => inTemplate.find(each));
  for (const used of template.variables) {
    if (known.find(used)) continue;
    known.add(used);
    // In the other two formats a missing value is how a template's conditions are told "no".
    variables[used] = { required: format === "semantic-kernel" && (!isListed || used.toLowerCase() === "input") };
  }
  const described = { name: root?.get("name").text() ?? name, description: root?.get("description").text() };
  return { ...described, template: text.source, format, variables, ...execution } satisfies PromptConfig;
}

function formatOf(entry: Entry): Format | undefined {
  const given = entry.text() ?? "semantic-kernel";
  const format = spelling(given, FORMATS) as Format | undefined;
  return format ?? entry.error(`The template format "${given}" is not supported. ${choices(given, FORMATS)}`);
}

async function parseTemplate(text: Text, format: Format, problems: Problem[]): Promise<Template | undefined> {
  const note = (severity: Problem["severity"], line: number, message: string): undefined => {
    problems.push({ file: text.file, line: text.firstLine + line - 1, severity, message });
  };
  if (text.source.trim() === "") return note("error", 1, "The template is empty.");
  try {
    const template = await compile(text.source, format);
    for (const name of new Set(template.functions.filter((each) => !each.includes("-")))) {
      const line = text.source.split("\n").findIndex((each) => new RegExp(`[{(~]\\s*${name}\\b`).test(each)) + 1;
      const hint = format === "semantic-kernel" ? ` For a variable, write {{$${name}}}.` : "";
      note("warning", line || 1, `"${name}" is called as a kernel function, with no plugin named.${hint}`);
    }
    return template;
  } catch (thrown) {
    if (!(thrown instanceof TemplateError)) throw thrown;
    return note("error", thrown.line, thrown.message);
  }
}

function readVariables(root: Entry, template: Template | undefined): Record<string, Variable> {
  const current = root.get("input_variables");
  const variables = new Map<string, Variable>();
  const inTemplate = new Spellings(template?.variables ?? []);
  for (const entry of (current.isSet ? current : root.get("input").get("parameters")).items()) {
    entry.allow([...VARIABLE_KEYS, "allow_dangerously_set_content"]);
    const name = (typeof entry.value === "string" ? entry : entry.get("name")).text()?.replace(/^\$/, "");
    if (name === undefined) {
      entry.error('An input variable needs a "name".');
      continue;
    }
    warnOfTrust(entry);
    const isUsed = !template || inTemplate.find(name) !== undefined;
    if (!isUsed && template.functions.length === 0) entry.warn(`The template never uses the variable "${name}".`);
    const fallback = entry.get("default", "defaultValue").value ?? undefined;
    variables.set(name, {
      description: entry.get("description").text(),
      default: fallback,
      required: isUsed && fallback === undefined && entry.get("is_required").flag() !== false,
      schema: schemaIn(entry.get("json_schema")),
    });
  }
  warnOfTrust(root);
  return Object.fromEntries(variables);
}

function warnOfTrust(parent: Entry): void {
  const entry = parent.get("allow_dangerously_set_content");
  if (entry.flag()) entry.warn(`"${entry.key}" is ignored: a value is always text, and cannot add a message.`);
}
