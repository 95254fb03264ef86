import { z } from "zod";
import { fakeModel } from "../../fakes/model.mjs";

export const system = { role: "system", content: "Be helpful." };
export const user = (text) => ({ role: "user", content: [{ type: "text", text }] });

export const offer = ({ name, description, input }) => ({
  type: "function",
  name,
  description,
  inputSchema: z.toJSONSchema(input),
});

export function reply({ script, tools }) {
  const model = fakeModel(script);
  const byName = new Map(tools.map((tool) => [tool.name, tool]));
  const offered = tools.map(offer);
  return async (text) => {
    const prompt = [system, user(text)];
    while (true) {
      const { content } = await model.doGenerate({ prompt, tools: offered });
      if (content[0].type === "text") return content[0].text;
      const { toolCallId, toolName, input } = content[0];
      const tool = byName.get(toolName);
      const output = { type: "text", value: await tool.run(tool.input.parse(JSON.parse(input))) };
      prompt.push(
        { role: "assistant", content },
        { role: "tool", content: [{ type: "tool-result", toolCallId, toolName, output }] },
      );
    }
  };
}

export function stream(script) {
  const model = fakeModel(script);
  return async (text, onText) => {
    const response = await model.doStream({ prompt: [system, user(text)] });
    for await (const part of response.stream) if (part.type === "text-delta") onText(part.delta);
  };
}
