/** Semantic Kernel's own format: `{{$variable}}`, `{{"literal"}}` and `{{plugin.function $x name='y'}}`. */
import { textOf } from "../crew/placeholders.ts";
import { lineAt, Spellings, type Template, TemplateError } from "./template.ts";

type Value = { readonly text: string } | { readonly variable: string };

interface Call {
  readonly name: string;
  readonly positional: Value[];
  readonly named: [string, Value][];
}

const QUOTED = String.raw`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`;
const NAME = String.raw`[\p{L}\p{N}_]+`;
const VALUE = String.raw`\$${NAME}|${QUOTED}`;
// A block starts at the last pair of braces before its end, so that `{{{$x}}}` is a value in braces.
const BLOCK = new RegExp(String.raw`\{\{((?:[^{}"'\\]|${QUOTED})*)\}\}`, "gsu");
const LONE_VALUE = new RegExp(`^(?:${VALUE})$`, "su");
const FUNCTION = new RegExp(`^${NAME}(?:[.-]${NAME})?`, "u");
const ARGUMENT = new RegExp(String.raw`\s+(?:(${NAME})\s*=\s*)?(${VALUE})`, "gsuy");

/** Parses a template, or throws a `TemplateError`. */
export function compile(source: string): Template {
  const parts: (Value | Call)[] = [];
  let end = 0;
  for (const match of source.matchAll(BLOCK)) {
    const code = (match[1] as string).trim();
    if (code === "") continue;
    const part = LONE_VALUE.test(code) ? parseValue(code) : parseCall(code);
    if (!part) {
      const forms = `Write {{$variable}}, {{plugin.function $x name='y'}}, or {{ "{{" }} for the braces themselves.`;
      throw new TemplateError(lineAt(source, match.index), `{{${code.slice(0, 60)}}} cannot be read. ${forms}`);
    }
    parts.push({ text: source.slice(end, match.index) }, part);
    end = match.index + match[0].length;
  }
  parts.push({ text: source.slice(end) });
  const values = parts.flatMap((part) =>
    "name" in part ? [...part.positional, ...part.named.map((n) => n[1])] : part,
  );
  return {
    variables: [...new Set(values.flatMap((value) => ("variable" in value ? value.variable : [])))],
    functions: parts.flatMap((part) => ("name" in part ? part.name : [])),
    async render(variables, call) {
      const keys = new Spellings(Object.keys(variables));
      const read = (value: Value): unknown => {
        if ("text" in value) return value.text;
        const key = keys.find(value.variable);
        return key === undefined ? undefined : variables[key];
      };
      let text = "";
      for (const part of parts) {
        if ("name" in part) {
          const named = Object.fromEntries(part.named.map(([name, value]) => [name, read(value)]));
          text += textOf(await call({ name: part.name, positional: part.positional.map(read), named }));
        } else text += textOf(read(part));
      }
      return text;
    },
  };
}

const parseValue = (code: string): Value =>
  code.startsWith("$") ? { variable: code.slice(1) } : { text: code.slice(1, -1).replace(/\\(["'\\])/g, "$1") };

function parseCall(code: string): Call | undefined {
  const [name] = FUNCTION.exec(code) ?? [];
  if (name === undefined) return undefined;
  const call: Call = { name: name.replace(".", "-"), positional: [], named: [] };
  let length = name.length;
  for (const [whole, key, value = ""] of code.slice(length).matchAll(ARGUMENT)) {
    if (key === undefined) call.positional.push(parseValue(value));
    else call.named.push([key, parseValue(value)]);
    length += whole.length;
  }
  return length === code.length ? call : undefined;
}
