/** The floor's loop, which also keeps frozen messages and entries like Tutti's. It cannot pause, cancel, retry or resume. */
import { fakeModel } from "../../fakes/model.mjs";
import { offer, system, user } from "../floor/agent.mjs";

const { freeze } = Object;
const path = ["messages"];

function record(run, node, call, message) {
  const { entries } = run;
  const task = `${node}#${run.messages.length}`;
  const data = [["append", path, [message]]];
  run.messages = freeze([...run.messages, freeze(message)]);
  entries.push(
    { type: "result", call: `${task}/${call}`, data: message },
    { type: "step", task, node, at: Date.now(), messageCount: run.messages.length, parents: [entries.length], data },
    { type: "route", task, to: path },
  );
}

export function reply({ script, tools }) {
  const model = fakeModel(script);
  const byName = new Map(tools.map((tool) => [tool.name, tool]));
  const offered = tools.map(offer);
  return async (input) => {
    const prompt = [system, user(input)];
    const run = { entries: [], messages: [freeze({ role: "user", content: input })] };
    while (true) {
      const { content, usage: used } = await model.doGenerate({ prompt: [...prompt], tools: offered });
      const { text = "", toolCallId, toolName: name, input: json } = content[0];
      const usage = freeze({ inputTokens: used.inputTokens.total, outputTokens: used.outputTokens.total });
      const call = name && freeze({ id: toolCallId, name, input: freeze(JSON.parse(json)) });
      run.entries.push({ type: "usage", usage, data: { add: [...run.messages].slice(-2) } });
      record(run, "model", "model", { role: "assistant", content: text, usage, toolCalls: call && freeze([call]) });
      if (!call) return text;
      const tool = byName.get(name);
      const value = await tool.run(tool.input.parse(call.input));
      record(run, "tools", `tool:${name}:${toolCallId}`, { role: "tool", toolCallId, name, content: value });
      const result = { type: "tool-result", toolCallId, toolName: name, output: { type: "text", value } };
      prompt.push({ role: "assistant", content }, { role: "tool", content: [result] });
    }
  };
}
