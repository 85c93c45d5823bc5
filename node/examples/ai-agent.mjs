import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { generateText, stepCountIs, tool } from "ai";
import { ReadSet, Tools } from "drift-witness";
import { fileTools } from "drift-witness/ai";
import { z } from "zod";

/**
 * @param {import("ai").LanguageModel} model
 * @param {string} root
 * @param {string} prompt
 */
export function work(model, root, prompt) {
  const tools = new Tools(new ReadSet(root));
  const commit = tool({
    description: "Commit the changes to tracked files.",
    inputSchema: z.object({ message: z.string() }),
    async execute({ message }) {
      const check = await tools.verify();
      if (check.isError) throw new Error(check.text); // the model is told what has changed
      await promisify(execFile)("git", ["commit", "-am", message], { cwd: root });
      return "Committed.";
    },
  });
  return generateText({
    model,
    prompt,
    system: tools.instructions,
    tools: { ...fileTools(tools), commit },
    stopWhen: stepCountIs(20),
  });
}
